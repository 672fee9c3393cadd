//! Runs the user's command on our terminal, and passes our signals on to it.

use std::{io, process::Command};

#[cfg(unix)]
pub struct Signals(signal_hook::iterator::SignalsInfo<signal_hook::iterator::exfiltrator::WithRawSiginfo>);

#[cfg(unix)]
impl Signals {
    pub fn listen() -> io::Result<Self> {
        use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
        let hangup = (!crate::shared::ignores_hangup()).then_some(SIGHUP);
        signal_hook::iterator::SignalsInfo::new(
            [SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2].into_iter().chain(hangup),
        )
        .map(Self)
    }

    /// Gives its status as a shell would.
    pub fn run(mut self, command: &mut Command) -> io::Result<u8> {
        use std::os::unix::process::ExitStatusExt;

        use rustix::process::{Pid, Signal, kill_process};
        /// The code of a signal that the kernel sends for a key.
        const FROM_TERMINAL: i32 = if cfg!(target_os = "linux") { 0x80 } else { 0 };

        let mut child = command.spawn()?;
        loop {
            if let Some(status) = child.try_wait()? {
                let code = status.code().or(status.signal().map(|signal| 128 + signal));
                return Ok(code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1));
            }
            for received in self.0.wait() {
                let Some(signal) = Signal::from_named_raw(received.si_signo) else { continue };
                // Ctrl-C has reached the command already, and a second would cut its cleanup short.
                let has_it = received.si_code == FROM_TERMINAL && signal != Signal::HUP;
                if signal != Signal::CHILD && !has_it {
                    // It may have ended already.
                    let _ = kill_process(Pid::from_child(&child), signal);
                }
            }
        }
    }
}

#[cfg(not(unix))]
pub struct Signals;

#[cfg(not(unix))]
impl Signals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self)
    }

    pub fn run(self, command: &mut Command) -> io::Result<u8> {
        Ok(command.status()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
    }
}
