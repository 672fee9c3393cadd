//! Builds a call to an external program. There is no shell, so each argument stays one.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::Path;
use std::time::Duration;

use super::{Executor, Invocation, Watcher};
use crate::base::error::Error;

pub(crate) struct Program<'a> {
    executor: Executor<'a>,
    call: Invocation,
}

impl<'a> Program<'a> {
    /// Starts a call to a program on `PATH`. `help` says what to try if it fails.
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

    /// Starts a call to the program of a `run` step.
    pub fn of_user(executor: Executor<'a>, program: &Path, folder: &Path) -> Self {
        let mut own = Self::new(executor, "the step's program", &[], "");
        own.call.title = program.display().to_string();
        own.call.of_user = Some((program.into(), folder.into()));
        own.env("PWD", folder).merging_output()
    }

    /// Sends its standard output to the watcher too, and does not wait for what it leaves running.
    pub fn merging_output(mut self) -> Self {
        self.call.is_a_step = true;
        self
    }

    /// Gives it some seconds to clean up if it has to be stopped.
    pub fn stopping_gently(mut self) -> Self {
        self.call.stops_gently = true;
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

    /// Adds `--name=value` as one argument, so that no value can pass for another flag.
    pub fn flag(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut argument = OsString::from(format!("--{name}="));
        argument.push(value);
        self.arg(argument)
    }

    /// Adds one value for a flag that the program reads as a line of CSV.
    pub fn list_flag(self, name: &str, value: &str) -> Self {
        if value.contains([',', '"']) {
            return self.flag(name, format!("\"{}\"", value.replace('"', "\"\"")));
        }
        self.flag(name, value)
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

    /// Returns the error that it would give if it failed with this output.
    pub fn failure(&self, output: &str) -> Error {
        self.call.failure(output)
    }

    /// Runs the program, and returns its standard output.
    pub fn run(self) -> Result<String, Error> {
        self.run_with(&mut |_| Ok(()))
    }

    pub fn run_with(self, watcher: &mut Watcher<'_>) -> Result<String, Error> {
        self.executor
            .system
            .run(self.call, self.executor.interrupt, watcher)
    }
}
