use std::{
    borrow::Borrow,
    hash::{Hash, Hasher},
    ops::{Deref, Range},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Code, Finding};
use crate::limits;

/// The text of a topology or a kind config, with the name that diagnostics call it by.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) name: Arc<str>,
    pub(crate) text: Arc<str>,
    /// What relative paths in the text start from; itself relative to the working folder.
    pub(crate) folder: PathBuf,
    /// Why the text is not the file's, if it is not.
    pub(crate) fault: Option<Box<Finding>>,
}

impl Source {
    /// Text that comes from no file. Its relative paths start from the working folder.
    pub fn new(name: &str, text: &str) -> Self {
        Self::from_bytes(name, text.as_bytes())
    }

    /// Makes relative paths in the text start from `folder`.
    #[must_use]
    pub fn in_folder(mut self, folder: impl AsRef<Path>) -> Self {
        self.folder = folder.as_ref().into();
        self
    }

    pub(crate) fn from_bytes(name: &str, bytes: &[u8]) -> Self {
        if bytes.len() > limits::FILE_BYTES {
            let message = format!("the file is over the limit of {} MiB", limits::FILE_BYTES >> 20);
            let fault = Finding::error(Code::LimitExceeded, Span::NOWHERE, message)
                .help("check that this is the right file; pools and `allNodes` keep a topology short");
            return Self::faulty(name, "", Some(fault));
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        let fault = text.find(['\0', '\u{fffd}']).filter(|_| malformed || text.contains('\0')).map(|at| {
            Finding::error(Code::UnreadableFile, Span::new(0, at..at), "the file is not UTF-8 text")
                .help("save it as UTF-8")
        });
        Self::faulty(name, &text, fault)
    }

    pub(crate) fn line_of(&self, span: Span) -> usize {
        line_after(self.text.get(..span.range().start).unwrap_or_default())
    }

    pub(crate) fn faulty(name: &str, text: &str, fault: Option<Finding>) -> Self {
        Self { name: name.into(), text: text.into(), folder: PathBuf::new(), fault: fault.map(Box::new) }
    }
}

/// The number of the line that `before` ends in, whether lines end in LF, CRLF or CR.
pub(super) fn line_after(before: &str) -> usize {
    before.matches('\n').count().max(before.matches('\r').count()) + 1
}

/// A range of bytes in one of a run's sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Span {
    source: u32,
    start: u32,
    end: u32,
}

impl Span {
    /// The place of what no one wrote, such as kind's defaults.
    pub const NOWHERE: Self = Self { source: u32::MAX, start: 0, end: 0 };

    pub fn new(source: usize, range: Range<usize>) -> Self {
        let narrow = |number: usize| u32::try_from(number).unwrap_or(u32::MAX);
        Self { source: narrow(source), start: narrow(range.start), end: narrow(range.end) }
    }

    pub fn source(self) -> usize {
        self.source as usize
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn is_written(self) -> bool {
        self.source != u32::MAX
    }

    /// This span, or `other` if no one wrote this one.
    pub fn or(self, other: Self) -> Self {
        if self.is_written() { self } else { other }
    }

    /// From the start of this span to the end of `other`, if that follows in the same source.
    pub fn to(self, other: Self) -> Self {
        if other.source == self.source { Self { end: self.end.max(other.end), ..self } } else { self }
    }

    pub fn to_parts(self) -> [u32; 3] {
        [self.source, self.start, self.end]
    }

    pub fn from_parts([source, start, end]: [u32; 3]) -> Self {
        Self { source, start, end }
    }
}

impl Default for Span {
    fn default() -> Self {
        Self::NOWHERE
    }
}

/// A value and where it was written. It compares and hashes as the value alone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Spanned<T> {
    pub fn new(value: T, span: Span) -> Self {
        Self { value, span }
    }
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: PartialEq> PartialEq for Spanned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Eq> Eq for Spanned<T> {}

impl<T: Hash> Hash for Spanned<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

impl Borrow<str> for Spanned<String> {
    fn borrow(&self) -> &str {
        &self.value
    }
}
