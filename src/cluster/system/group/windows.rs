//! A child together with the programs that it starts.

use std::os::windows::process::CommandExt;
use std::process::{Child, Command};

/// Starts a program out of the reach of the console's Ctrl-C.
pub(super) fn start_apart(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// Windows has no signal that asks one program to end.
pub(super) fn terminate(_: &Child) -> bool {
    false
}

/// `child` holds the process open, so its number is no other's.
pub(super) fn kill(child: &Child) {
    // They may have ended already.
    let _ = Command::new("taskkill")
        .args(["/T", "/F", "/PID", &child.id().to_string()])
        .output();
}

/// Any process of a console may read from it.
pub(super) fn waits_for_terminal(_: &Child) -> bool {
    false
}
