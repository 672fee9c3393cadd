//! Builds a call to an external program. There is no shell, so each argument stays one.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Executor;
use crate::base::error::Error;

/// Gets each line of a program's standard error, and `None` while it is quiet. Its error stops the program.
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

pub(crate) struct Program<'a> {
    executor: Executor<'a>,
    call: Invocation,
}

impl<'a> Program<'a> {
    /// `help` says what to try if it fails.
    pub fn new(
        executor: Executor<'a>,
        name: &'static str,
        subcommand: &[&str],
        help: &'static str,
    ) -> Self {
        let title = [&[name], subcommand].concat().join(" ");
        Self {
            executor,
            call: Invocation {
                name,
                title,
                help,
                ..Invocation::default()
            },
        }
        .args(subcommand)
    }

    /// The program of a `run` step.
    pub fn of_user(executor: Executor<'a>, program: &Path, folder: &Path) -> Self {
        let mut own = Self::new(executor, "the step's program", &[], "");
        own.call.title = program.display().to_string();
        own.call.of_user = Some((program.into(), folder.into()));
        own.env("PWD", folder).merging_output()
    }

    /// Its standard output is taken as its standard error is.
    pub fn merging_output(mut self) -> Self {
        self.call.is_a_step = true;
        self
    }

    pub fn help(mut self, help: &'static str) -> Self {
        self.call.help = help;
        self
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.call.arguments.extend(
            arguments
                .into_iter()
                .map(|argument| argument.as_ref().into()),
        );
        self
    }

    /// One argument, `--name=value`, so that no value can pass for another flag.
    pub fn flag(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut argument = OsString::from(format!("--{name}="));
        argument.push(value);
        self.arg(argument)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.call
            .variables
            .push((name.into(), value.as_ref().into()));
        self
    }

    pub fn input(mut self, text: &str) -> Self {
        self.call.input = text.into();
        self
    }

    pub fn input_file(mut self, file: File) -> Self {
        self.call.input_file = Some(file);
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.call.timeout = Some(timeout);
        self
    }

    pub fn without_timeout(mut self) -> Self {
        self.call.timeout = None;
        self
    }

    /// The error that it would give if it failed with this output.
    pub fn failure(&self, output: &str) -> Error {
        self.call.failure(output)
    }

    /// Returns its standard output.
    pub fn run(self) -> Result<String, Error> {
        self.run_with(&mut |_| Ok(()))
    }

    pub fn run_with(self, watcher: &mut Watcher<'_>) -> Result<String, Error> {
        self.executor
            .system
            .run(self.call, self.executor.interrupt, watcher)
    }
}
