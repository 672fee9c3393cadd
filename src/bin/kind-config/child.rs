//! Runs the user's command on our terminal, and passes our signals on to it.

use std::ffi::OsStr;
use std::io;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use kind_config::Error;

use crate::output::{self, Failure};

/// A shell's status for a command that it cannot find.
const NOT_FOUND: u8 = 127;

/// Fails as a shell would if there is no such program.
pub fn require(program: &OsStr) -> Result<()> {
    if which::which(program).is_err() {
        output::error(&format!(
            "there is no program {} that can be run; check its name and your PATH",
            program.display()
        ));
        bail!(Failure::Exited(NOT_FOUND));
    }
    Ok(())
}

pub fn command(program: &OsStr) -> Command {
    // Windows itself finds only an `.exe`, and not a script such as `npm.cmd`.
    match which::which(program) {
        Ok(script) if cfg!(windows) => Command::new(script),
        _ => Command::new(program),
    }
}

/// Runs a command unless `interrupt` is set. Any status but 0 becomes an error with which we exit too.
pub fn run(command: &mut Command, interrupt: &AtomicBool) -> Result<()> {
    let signals = Signals::listen()?;
    if interrupt.load(Ordering::Relaxed) {
        bail!(Error::Interrupted);
    }
    match signals.run(command) {
        Ok(0) => Ok(()),
        Ok(status) => bail!(Failure::Exited(status)),
        Err(error) => {
            output::error(&format!(
                "cannot run {}: {error}",
                command.get_program().display()
            ));
            bail!(Failure::Exited(NOT_FOUND))
        }
    }
}

#[cfg(unix)]
struct Signals(
    signal_hook::iterator::SignalsInfo<signal_hook::iterator::exfiltrator::WithRawSiginfo>,
);

#[cfg(unix)]
impl Signals {
    fn listen() -> io::Result<Self> {
        use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
        let mut signals = vec![SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
        if !crate::interrupt::ignores_hangup() {
            signals.push(SIGHUP);
        }
        signal_hook::iterator::SignalsInfo::new(signals).map(Self)
    }

    /// Runs the command, and returns its exit status as a shell would.
    fn run(mut self, command: &mut Command) -> io::Result<u8> {
        use std::os::unix::process::ExitStatusExt;

        use rustix::process::{Pid, Signal, kill_process};
        /// The code of a signal that Linux sends for a key. macOS does not tell it from one that a process sent.
        const FROM_KERNEL: i32 = 0x80;
        let is_from_terminal = |code: i32| {
            if cfg!(target_os = "linux") {
                code == FROM_KERNEL
            } else {
                io::IsTerminal::is_terminal(&io::stdin())
            }
        };
        let mut child = command.spawn()?;
        loop {
            if let Some(status) = child.try_wait()? {
                let code = status.code().or(status.signal().map(|signal| 128 + signal));
                return Ok(code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1));
            }
            for received in self.0.wait() {
                let Some(signal) = Signal::from_named_raw(received.si_signo) else {
                    continue;
                };
                // Ctrl-C has reached the command already, and a second would cut its cleanup short.
                let already_received = [Signal::INT, Signal::QUIT].contains(&signal)
                    && is_from_terminal(received.si_code);
                if signal != Signal::CHILD && !already_received {
                    // It may have ended already.
                    let _ = kill_process(Pid::from_child(&child), signal);
                }
            }
        }
    }
}

/// A console's Ctrl-C reaches the command by itself, and `interrupt::flag` keeps it from ending us.
#[cfg(windows)]
struct Signals;

#[cfg(windows)]
#[expect(clippy::unnecessary_wraps, clippy::unused_self, reason = "as on Unix")]
impl Signals {
    fn listen() -> io::Result<Self> {
        Ok(Self)
    }

    fn run(self, command: &mut Command) -> io::Result<u8> {
        const ENDED_BY_CTRL_C: u32 = 0xC000_013A;
        Ok(match command.status()?.code().map(i32::cast_unsigned) {
            Some(ENDED_BY_CTRL_C) => 130,
            code => code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1),
        })
    }
}
