//! Runs a program from `PATH` as a child process, for a bounded time.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::{Interrupt, Invocation, Watcher, group};
use crate::base::error::Error;

const TICK: Duration = Duration::from_millis(50);
/// How long a step's output is read after it has exited, if a program that it left running holds the pipe open.
const LAST_OUTPUT: Duration = Duration::from_millis(200);

const GRACE_PERIOD: Duration = Duration::from_secs(5);

enum Line {
    Output(String),
    Error(String),
}

/// Runs a program to its end. Setting `interrupt` stops it, and the programs that it started.
pub(super) fn run(
    mut call: Invocation,
    interrupt: Interrupt<'_>,
    watcher: &mut Watcher<'_>,
) -> Result<String, Error> {
    let (sender, lines) = mpsc::channel();
    let (mut child, step_pipe) = spawn(&mut call, interrupt.is_handled(), sender)
        .map_err(|cause| missing(call.name, cause))?;
    let mut printed = Printed {
        lines,
        output: String::new(),
        errors: String::new(),
    };
    let status = match wait(&mut child, &call, interrupt, &mut printed, watcher) {
        Ok(status) => status,
        Err(error) => {
            if call.stops_gently {
                ask_to_end(&mut child);
            }
            stop(&mut child, interrupt.is_handled());
            return Err(error);
        }
    };
    if let Some(pipe) = step_pipe {
        printed.read_the_rest(pipe, watcher)?;
    }
    let Printed { output, errors, .. } = printed;
    if status.success() {
        Ok(output)
    } else if errors.trim().is_empty() || call.is_a_step {
        Err(call.failure(&format!("{errors}{status}")))
    } else {
        Err(call.failure(&errors))
    }
}

/// What a program has printed so far.
struct Printed {
    lines: Receiver<Line>,
    output: String,
    errors: String,
}

impl Printed {
    fn add(&mut self, line: Line, watcher: &mut Watcher<'_>) -> Result<(), Error> {
        match line {
            Line::Output(line) => self.output.push_str(&line),
            Line::Error(line) => {
                self.errors.push_str(&line);
                watcher(Some(line.trim_end()))?;
            }
        }
        Ok(())
    }

    /// Reads what a step printed before it exited.
    fn read_the_rest(&mut self, pipe: PipeReader, watcher: &mut Watcher<'_>) -> Result<(), Error> {
        let started = Instant::now();
        let mut rest = Vec::new();
        loop {
            match self.lines.recv_timeout(TICK) {
                Ok(line) => rest.push(line),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if started.elapsed() > LAST_OUTPUT {
                keep_open(pipe);
                break;
            }
        }
        for line in rest {
            self.add(line, watcher)?;
        }
        Ok(())
    }
}

/// Waits until a program has exited and closed its output. For a step, it is enough that it has exited.
fn wait(
    child: &mut Child,
    call: &Invocation,
    interrupt: Interrupt<'_>,
    printed: &mut Printed,
    watcher: &mut Watcher<'_>,
) -> Result<ExitStatus, Error> {
    let started = Instant::now();
    loop {
        let mut may_have_ended = call.is_a_step;
        match printed.lines.recv_timeout(TICK) {
            Ok(line) => printed.add(line, watcher)?,
            Err(RecvTimeoutError::Timeout)
                if interrupt.is_handled() && group::waits_for_terminal(child) =>
            {
                return Err(Error::Prompted(call.title.clone()));
            }
            Err(RecvTimeoutError::Timeout) => watcher(None)?,
            Err(RecvTimeoutError::Disconnected) => {
                thread::sleep(Duration::from_millis(1));
                may_have_ended = true;
            }
        }
        if interrupt.is_set() {
            return Err(Error::Interrupted);
        }
        if may_have_ended
            && let Some(status) = child
                .try_wait()
                .map_err(|error| call.failure(&error.to_string()))?
        {
            return Ok(status);
        }
        if let Some(timeout) = call.timeout
            && started.elapsed() > timeout
        {
            return Err(call.failure(&format!(
                "{}it gave no answer in {timeout:?}",
                printed.errors
            )));
        }
    }
}

/// Starts a program. A step writes both its streams to one pipe, which is returned too.
fn spawn(
    call: &mut Invocation,
    has_own_group: bool,
    sender: Sender<Line>,
) -> io::Result<(Child, Option<PipeReader>)> {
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
    command.stdin(
        call.input_file
            .take()
            .map_or_else(Stdio::piped, Stdio::from),
    );
    let mut step_pipe = None;
    if call.is_a_step {
        let (reader, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?).stderr(writer);
        forward(Some(reader.try_clone()?), Line::Error, sender.clone());
        step_pipe = Some(reader);
    } else {
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
    }
    let mut child = command.spawn()?;
    let (stdin, input) = (child.stdin.take(), std::mem::take(&mut call.input));
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
    forward(child.stdout.take(), Line::Output, sender.clone());
    forward(child.stderr.take(), Line::Error, sender);
    Ok((child, step_pipe))
}

/// Hands a pipe to a program that discards what it reads, and that ends with the pipe's last writer.
///
/// A port-forward that a step left running would otherwise die at its first write after we have exited.
fn keep_open(pipe: PipeReader) {
    let (program, arguments): (&str, &[&str]) = if cfg!(windows) {
        ("findstr", &["^"])
    } else {
        ("cat", &[])
    };
    let mut command = Command::new(program);
    command
        .args(arguments)
        .stdin(pipe)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    group::start_apart(&mut command);
    if let Ok(mut reader) = command.spawn() {
        thread::spawn(move || reader.wait());
    }
}

fn ask_to_end(child: &mut Child) {
    let started = Instant::now();
    if group::terminate(child) {
        while started.elapsed() < GRACE_PERIOD && matches!(child.try_wait(), Ok(None)) {
            thread::sleep(TICK);
        }
    }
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

/// Returns the program that `KIND`, `KUBECTL` or `HELM` names in place of the usual one.
fn renamed(program: &str) -> Option<OsString> {
    let variable = match program {
        "kind" => "KIND",
        "kubectl" => "KUBECTL",
        "helm" => "HELM",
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
