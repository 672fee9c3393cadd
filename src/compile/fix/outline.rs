//! A file's YAML tree with its patches parsed too, for finding the value at a byte offset.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use crate::base::diagnostic::{Findings, Source, Traced};
use crate::base::yaml::{Reader, Value, ValueKind};
use crate::compile::pipeline::kind_config_in;

pub(super) const PATCHES: &str = "kubeadmConfigPatches";

pub(super) struct Outline {
    /// The file's tree, in which each patch's text is replaced by the list of its documents.
    root: Value,
    /// The byte ranges that aliases repeat.
    shared: Vec<Range<usize>>,
    /// A cache of each searched collection's members, as sorted pairs of start offset and index.
    starts: RefCell<HashMap<usize, Vec<(usize, usize)>>>,
}

/// One entry of a map or item of a list, with its parent.
#[derive(Clone, Copy)]
pub(super) struct Link<'a> {
    pub parent: &'a Value,
    pub index: usize,
    /// The entry's key, or `None` for an item of a list.
    pub key: Option<&'a Traced<String>>,
    pub value: &'a Value,
}

impl Outline {
    pub fn new(sources: &[Source], layer: usize) -> Option<Self> {
        let mut reader = Reader::new(sources);
        let documents = reader.file(layer, &mut Findings::default())?;
        let mut root = kind_config_in(&documents).or(documents.first())?.clone();
        parse_patches(&mut root, &mut reader);
        let mut shared = Vec::new();
        collect_shared(&root, &mut shared);
        Some(Self {
            root,
            shared,
            starts: RefCell::default(),
        })
    }

    pub fn is_shared(&self, offset: usize) -> bool {
        self.shared.iter().any(|range| range.contains(&offset))
    }

    /// Returns the links from the root to the key or value that holds `offset`.
    pub fn path_to(&self, offset: usize) -> Vec<Link<'_>> {
        let (mut path, mut parent) = (Vec::new(), &self.root);
        while let Some(link) = self.last_child_before(parent, offset) {
            path.push(link);
            parent = link.value;
        }
        path
    }

    fn last_child_before<'n>(&self, parent: &'n Value, offset: usize) -> Option<Link<'n>> {
        let mut cache = self.starts.borrow_mut();
        let starts = cache
            .entry(std::ptr::from_ref(parent).addr())
            .or_insert_with(|| {
                let mut starts: Vec<_> = children(parent)
                    .map(|link| (link.start(), link.index))
                    .collect();
                starts.sort_unstable();
                starts
            });
        let (_, index) = *starts[..starts.partition_point(|(start, _)| *start <= offset)].last()?;
        match parent.as_map() {
            Some(map) => map.get_index(index).map(|(key, value)| Link {
                parent,
                index,
                key: Some(key),
                value,
            }),
            None => parent.items().get(index).map(|value| Link {
                parent,
                index,
                key: None,
                value,
            }),
        }
    }
}

impl Link<'_> {
    pub fn start(&self) -> usize {
        self.key
            .map_or(self.value.origin, |key| key.origin)
            .shown()
            .start
    }

    pub fn is_under(&self, key: &str) -> bool {
        self.key.is_some_and(|own| own.as_str() == key)
    }
}

pub(super) fn children(parent: &Value) -> impl Iterator<Item = Link<'_>> {
    let entries = parent.entries().map(|(key, value)| (Some(key), value));
    let all = entries.chain(parent.items().iter().map(|item| (None, item)));
    all.enumerate().map(move |(index, (key, value))| Link {
        parent,
        index,
        key,
        value,
    })
}

fn parse_patches(tree: &mut Value, reader: &mut Reader<'_>) {
    match &mut tree.value {
        ValueKind::List(items) => items
            .iter_mut()
            .for_each(|item| parse_patches(item, reader)),
        ValueKind::Reset(inner) => {
            parse_patches(inner, reader);
            *tree = std::mem::take(inner);
        }
        ValueKind::Map(map) => {
            for (key, value) in map.iter_mut() {
                parse_patches(value, reader);
                let (PATCHES, ValueKind::List(patches)) = (key.as_str(), &mut value.value) else {
                    continue;
                };
                for patch in patches {
                    let text =
                        Traced::new(patch.as_str().unwrap_or_default().to_owned(), patch.origin);
                    patch.value = ValueKind::List(reader.embedded(&text, &mut Findings::default()));
                }
            }
        }
        _ => {}
    }
}

fn collect_shared(tree: &Value, shared: &mut Vec<Range<usize>>) {
    for link in children(tree) {
        if let Some(key) = link.key
            && key.origin.alias().is_some()
        {
            shared.push(key.origin.shown());
        }
        if link.value.origin.alias().is_some() {
            shared.push(link.value.origin.shown());
        } else {
            collect_shared(link.value, shared);
        }
    }
}
