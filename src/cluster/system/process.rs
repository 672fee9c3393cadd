//! Runs a program from `PATH` as a child process, for a bounded time.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::sync::mpsc::{RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use super::{Interrupt, Invocation, Watcher, group};
use crate::base::error::Error;

const TICK: Duration = Duration::from_millis(50);

enum Line {
    Output(String),
    Error(String),
}

/// Setting `interrupt` stops the program, and those that it started.
pub(super) fn run(
    mut call: Invocation,
    interrupt: Interrupt<'_>,
    watcher: &mut Watcher<'_>,
) -> Result<String, Error> {
    let (sender, lines) = mpsc::channel();
    let mut child = spawn(&mut call, interrupt.is_handled(), sender)
        .map_err(|cause| missing(call.name, cause))?;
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
            Err(RecvTimeoutError::Timeout)
                if interrupt.is_handled() && group::waits_for_terminal(&child) =>
            {
                stop(&mut child, interrupt.is_handled());
                return Err(Error::Prompted(call.title));
            }
            Err(RecvTimeoutError::Timeout) => {
                verdict = watcher(None);
                // A program that it left running may hold the pipes open.
                if call.is_a_step {
                    child.try_wait().transpose()
                } else {
                    None
                }
            }
            Err(RecvTimeoutError::Disconnected) => {
                thread::sleep(Duration::from_millis(1));
                child.try_wait().transpose()
            }
        };
        if interrupt.is_set() {
            verdict = Err(Error::Interrupted);
        }
        if let Err(error) = verdict {
            stop(&mut child, interrupt.is_handled());
            return Err(error);
        }
        match (
            exit,
            call.timeout.filter(|timeout| started.elapsed() > *timeout),
        ) {
            (Some(Ok(status)), _) if status.success() => return Ok(output),
            (Some(Ok(status)), _) if errors.trim().is_empty() => {
                return Err(call.failure(&status.to_string()));
            }
            (Some(Ok(status)), _) if call.is_a_step => {
                return Err(call.failure(&format!("{errors}{status}")));
            }
            (Some(Ok(_)), _) => return Err(call.failure(&errors)),
            (Some(Err(error)), _) => return Err(call.failure(&error.to_string())),
            (None, Some(timeout)) => {
                stop(&mut child, interrupt.is_handled());
                return Err(call.failure(&format!("{errors}it gave no answer in {timeout:?}")));
            }
            (None, None) => {}
        }
    }
}

fn spawn(call: &mut Invocation, has_own_group: bool, sender: Sender<Line>) -> io::Result<Child> {
    let mut command = Command::new(renamed(call.name).unwrap_or_else(|| call.name.into()));
    if let Some((program, folder)) = &call.of_user {
        command = Command::new(program);
        command.current_dir(folder);
    }
    command.args(&call.arguments).envs(call.variables.drain(..));
    // A caller that handles interrupts decides what dies of them. Otherwise Ctrl-C must reach the child.
    if has_own_group {
        group::start_apart(&mut command);
    }
    let stdin = call
        .input_file
        .take()
        .map_or_else(Stdio::piped, Stdio::from);
    let mut child = command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let (stdin, input) = (child.stdin.take(), std::mem::take(&mut call.input));
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
    forward(
        child.stdout.take(),
        if call.is_a_step {
            Line::Error
        } else {
            Line::Output
        },
        sender.clone(),
    );
    forward(child.stderr.take(), Line::Error, sender);
    Ok(child)
}

fn stop(child: &mut Child, has_own_group: bool) {
    if has_own_group {
        group::kill(child);
    }
    // It may have ended already.
    let _ = child.kill();
    let _ = child.wait();
}

fn missing(program: &'static str, cause: io::Error) -> Error {
    let cause = match renamed(program) {
        Some(other) => io::Error::new(
            cause.kind(),
            format!(
                "{} names {}: {cause}",
                program.to_uppercase(),
                other.display()
            ),
        ),
        None => cause,
    };
    Error::MissingProgram { program, cause }
}

/// `KIND` and `KUBECTL` may name other programs for those two.
fn renamed(program: &str) -> Option<OsString> {
    let variable = match program {
        "kind" => "KIND",
        "kubectl" => "KUBECTL",
        _ => return None,
    };
    std::env::var_os(variable).filter(|other| !other.is_empty())
}

fn forward(
    stream: Option<impl Read + Send + 'static>,
    wrap: fn(String) -> Line,
    sender: Sender<Line>,
) {
    thread::spawn(move || {
        for line in stream
            .into_iter()
            .flat_map(|stream| BufReader::new(stream).split(b'\n'))
            .map_while(Result::ok)
        {
            if sender
                .send(wrap(String::from_utf8_lossy(&line).into_owned() + "\n"))
                .is_err()
            {
                break;
            }
        }
    });
}
