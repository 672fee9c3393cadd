//! A call to a program as data, and what watches and stops it.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::base::error::Error;

/// A callback that gets each line of a program's standard error, and `None` while it is quiet. Its error stops the program.
pub(crate) type Watcher<'a> = dyn FnMut(Option<&str>) -> Result<(), Error> + 'a;

/// A call to a program, as data.
#[derive(Debug, Default)]
pub(crate) struct Invocation {
    /// The program's usual name, such as `kind`.
    pub name: &'static str,
    /// For a user's own program: its path, and the folder to run it in.
    pub of_user: Option<(PathBuf, PathBuf)>,
    /// The program and its subcommand, for messages.
    pub title: String,
    /// What to try if it fails.
    pub help: &'static str,
    pub arguments: Vec<OsString>,
    pub variables: Vec<(String, OsString)>,
    pub input: String,
    pub input_file: Option<File>,
    /// Whether all its output goes to the watcher, and what it leaves running is not waited for.
    pub is_a_step: bool,
    /// Whether it is asked to end before it is killed.
    pub stops_gently: bool,
    pub timeout: Option<Duration>,
}

impl Invocation {
    /// The error for a call that failed with this output.
    pub fn failure(&self, output: &str) -> Error {
        Error::Program {
            command: self.title.clone(),
            output: output.trim().into(),
            help: self.help,
            was_shown: false,
        }
    }
}

/// The flags that stop a command's programs.
#[derive(Clone, Copy)]
pub(crate) struct Interrupt<'a> {
    pub(super) by_caller: Option<&'a AtomicBool>,
    /// Set when another of the topology's clusters has failed.
    pub(super) by_sibling: Option<&'a AtomicBool>,
}

impl Interrupt<'_> {
    pub fn is_set(self) -> bool {
        [self.by_caller, self.by_sibling]
            .into_iter()
            .flatten()
            .any(|flag| flag.load(Ordering::Relaxed))
    }

    /// Whether the caller handles signals. If it does not, the terminal's Ctrl-C must reach each program.
    pub fn is_handled(self) -> bool {
        self.by_caller.is_some()
    }
}
