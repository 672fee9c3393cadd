//! A flag that Ctrl-C and other termination signals set, so that a command can clean up first.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result};

#[cfg(unix)]
pub fn flag() -> Result<Arc<AtomicBool>> {
    use signal_hook::consts::{SIGHUP, TERM_SIGNALS};
    let flag = Arc::new(AtomicBool::new(false));
    let mut signals = TERM_SIGNALS.to_vec();
    if !ignores_hangup() {
        signals.push(SIGHUP);
    }
    for signal in signals {
        signal_hook::flag::register(signal, flag.clone()).context("cannot handle signals")?;
    }
    Ok(flag)
}

/// Returns the flag; a process can call this only once. When the console closes, Windows ends the
/// process before any cleanup.
#[cfg(windows)]
pub fn flag() -> Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    let in_handler = flag.clone();
    ctrlc::set_handler(move || in_handler.store(true, std::sync::atomic::Ordering::Relaxed))
        .context("cannot handle Ctrl-C")?;
    Ok(flag)
}

/// Whether this runs under `nohup`, which a handler would undo.
#[cfg(unix)]
pub fn ignores_hangup() -> bool {
    use std::io::IsTerminal;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    match mask {
        Some(ignored) => ignored & 1 == 1,
        // Only Linux has that file. Elsewhere, assume `nohup` if neither stream is a terminal.
        None => !std::io::stdin().is_terminal() && !std::io::stderr().is_terminal(),
    }
}

/// Makes a write past `ulimit -f` fail with an error, which is cleaned up after, and not end the program.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
}
