//! A child together with the programs that it starts.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid,
};

/// Starts a program out of the reach of the terminal's Ctrl-C.
pub(super) fn start_apart(command: &mut Command) {
    command.process_group(0);
}

/// Asks the child alone to end, and returns whether that could be asked.
pub(super) fn terminate(child: &Child) -> bool {
    kill_process(Pid::from_child(child), Signal::TERM).is_ok()
}

pub(super) fn kill(child: &Child) {
    // They may have ended already.
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
}

/// Whether a program has turned to the terminal, which stops a process group in the background.
pub(super) fn waits_for_terminal(child: &Child) -> bool {
    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let signal = waitid(WaitId::Pid(Pid::from_child(child)), options)
        .ok()
        .flatten()
        .and_then(|status| status.stopping_signal());
    signal.is_some_and(|signal| signal == Signal::TTIN.as_raw() || signal == Signal::TTOU.as_raw())
}
