//! Runs a program from `PATH`, without a shell, for a bounded time.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io,
    io::{BufRead, BufReader, Read, Write},
    path::Path,
    process::{Child, Command, Stdio},
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc,
        mpsc::{RecvTimeoutError, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use super::group;
use crate::error::Error;

const TICK: Duration = Duration::from_millis(50);

pub(crate) struct Program<'a> {
    name: &'static str,
    /// The program and its subcommand, for messages.
    title: String,
    command: Command,
    help: &'static str,
    input: String,
    input_file: Option<File>,
    is_a_step: bool,
    timeout: Option<Duration>,
    interrupt: Option<&'a AtomicBool>,
}

pub(crate) type Watcher<'a> = dyn FnMut(Option<&str>) -> Result<(), Error> + 'a;

enum Line {
    Output(String),
    Error(String),
}

impl<'a> Program<'a> {
    /// `help` says what to try if it fails. `KIND` and `KUBECTL` may name other programs for those two.
    pub(crate) fn new(name: &'static str, subcommand: &[&str], help: &'static str) -> Self {
        let mut command = Command::new(renamed(name).unwrap_or_else(|| name.into()));
        command.args(subcommand);
        Self {
            name,
            title: [&[name], subcommand].concat().join(" "),
            command,
            help,
            input: String::new(),
            input_file: None,
            is_a_step: false,
            timeout: None,
            interrupt: None,
        }
    }

    /// A user's own program. All its output goes to the watcher, and what it leaves running is not waited for.
    pub(crate) fn of_user(program: &Path, folder: &Path) -> Self {
        let mut command = Command::new(program);
        command.current_dir(folder).env("PWD", folder);
        Self { command, title: program.display().to_string(), ..Self::new("the step's program", &[], "") }
            .merging_output()
    }

    /// Its standard output is taken as its standard error is.
    pub(crate) fn merging_output(self) -> Self {
        Self { is_a_step: true, ..self }
    }

    pub(crate) fn input_file(self, file: File) -> Self {
        Self { input_file: Some(file), ..self }
    }

    pub(crate) fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    pub(crate) fn without_timeout(self) -> Self {
        Self { timeout: None, ..self }
    }

    pub(crate) fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    /// One argument, `--name=value`, so that no value can pass for another flag.
    pub(crate) fn flag(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut argument = std::ffi::OsString::from(format!("--{name}="));
        argument.push(value);
        self.arg(argument)
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn input(mut self, text: &str) -> Self {
        self.input = text.into();
        self
    }

    pub(crate) fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Stops the program, and those that it started, once the flag is set.
    pub(crate) fn interrupt(mut self, flag: Option<&'a AtomicBool>) -> Self {
        self.interrupt = flag;
        self
    }

    /// Its standard output.
    pub(crate) fn run(self) -> Result<String, Error> {
        self.run_with(&mut |_| Ok(()))
    }

    /// The same, with a watcher that gets each line of its standard error, and `None` while it is quiet.
    /// The watcher's error stops the program.
    pub(crate) fn run_with(mut self, watcher: &mut Watcher<'_>) -> Result<String, Error> {
        let (sender, lines) = mpsc::channel();
        let mut child = self.spawn(sender).map_err(|cause| self.missing(cause))?;
        let (mut output, mut errors) = (String::new(), String::new());
        let started = Instant::now();
        loop {
            let mut verdict = Ok(());
            let exit = match lines.recv_timeout(TICK) {
                Ok(Line::Output(line)) => {
                    output.push_str(&line);
                    None
                }
                Ok(Line::Error(line)) => {
                    verdict = watcher(Some(line.trim_end()));
                    errors.push_str(&line);
                    None
                }
                Err(RecvTimeoutError::Timeout) if self.interrupt.is_some() && group::waits_for_terminal(&child) => {
                    self.stop(&mut child);
                    return Err(Error::Prompted(self.title));
                }
                Err(RecvTimeoutError::Timeout) => {
                    verdict = watcher(None);
                    // A program that it left running may hold the pipes open.
                    if self.is_a_step { child.try_wait().transpose() } else { None }
                }
                Err(RecvTimeoutError::Disconnected) => {
                    thread::sleep(Duration::from_millis(1));
                    child.try_wait().transpose()
                }
            };
            if self.interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                verdict = Err(Error::Interrupted);
            }
            if let Err(error) = verdict {
                self.stop(&mut child);
                return Err(error);
            }
            match (exit, self.timeout.filter(|timeout| started.elapsed() > *timeout)) {
                (Some(Ok(status)), _) if status.success() => return Ok(output),
                (Some(Ok(status)), _) if errors.trim().is_empty() => return Err(self.failure(&status.to_string())),
                (Some(Ok(status)), _) if self.is_a_step => return Err(self.failure(&format!("{errors}{status}"))),
                (Some(Ok(_)), _) => return Err(self.failure(&errors)),
                (Some(Err(error)), _) => return Err(self.failure(&error.to_string())),
                (None, Some(timeout)) => {
                    self.stop(&mut child);
                    return Err(self.failure(&format!("{errors}it gave no answer in {timeout:?}")));
                }
                (None, None) => {}
            }
        }
    }

    fn spawn(&mut self, sender: Sender<Line>) -> io::Result<Child> {
        // A caller that handles interrupts decides what dies of them. Otherwise Ctrl-C must reach the child.
        if self.interrupt.is_some() {
            group::start_apart(&mut self.command);
        }
        let stdin = self.input_file.take().map_or_else(Stdio::piped, Stdio::from);
        let mut child = self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (stdin, input) = (child.stdin.take(), std::mem::take(&mut self.input));
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        forward(child.stdout.take(), if self.is_a_step { Line::Error } else { Line::Output }, sender.clone());
        forward(child.stderr.take(), Line::Error, sender);
        Ok(child)
    }

    fn stop(&self, child: &mut Child) {
        if self.interrupt.is_some() {
            group::kill(child);
        }
        // It may have ended already.
        let _ = child.kill();
        let _ = child.wait();
    }

    fn missing(&self, cause: io::Error) -> Error {
        let cause = match renamed(self.name) {
            Some(other) => {
                io::Error::new(cause.kind(), format!("{} names {}: {cause}", self.name.to_uppercase(), other.display()))
            }
            None => cause,
        };
        Error::MissingProgram { program: self.name, cause }
    }

    fn failure(&self, output: &str) -> Error {
        Error::Program { command: self.title.clone(), output: output.trim().into(), help: self.help, was_shown: false }
    }
}

fn renamed(program: &str) -> Option<OsString> {
    let variable = match program {
        "kind" => "KIND",
        "kubectl" => "KUBECTL",
        _ => return None,
    };
    std::env::var_os(variable).filter(|other| !other.is_empty())
}

fn forward(stream: Option<impl Read + Send + 'static>, wrap: fn(String) -> Line, sender: Sender<Line>) {
    thread::spawn(move || {
        for line in stream.into_iter().flat_map(|stream| BufReader::new(stream).split(b'\n')).map_while(Result::ok) {
            if sender.send(wrap(String::from_utf8_lossy(&line).into_owned() + "\n")).is_err() {
                break;
            }
        }
    });
}
