//! Whether a process still runs. A doubt counts as yes, since the answer decides on a deletion.

/// Names the set of processes that share our numbers: the machine and, on Linux, the PID namespace.
#[cfg(unix)]
pub(super) fn pid_scope() -> String {
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!(
        "{} {}",
        rustix::system::uname().nodename().to_string_lossy(),
        namespace.display()
    )
}

#[cfg(windows)]
pub(super) fn pid_scope() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}

/// `None` if the process has ended. Only Linux gives the time, which is empty elsewhere.
#[cfg(unix)]
pub(super) fn start_time(pid: u32) -> Option<String> {
    use rustix::io::Errno;
    use rustix::process::{Pid, test_kill_process};
    /// Its place among the fields of `stat` that follow the program's name.
    const START_TIME: usize = 19;

    if test_kill_process(Pid::from_raw(pid.try_into().ok()?)?) == Err(Errno::SRCH) {
        return None;
    }
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let fields: Vec<&str> = stat
        .rsplit(')')
        .next()
        .unwrap_or_default()
        .split_whitespace()
        .collect();
    // A zombie has ended, and in a container nothing may ever reap it.
    if fields.first() == Some(&"Z") {
        return None;
    }
    Some(fields.get(START_TIME).copied().unwrap_or_default().into())
}

#[cfg(windows)]
pub(super) fn start_time(pid: u32) -> Option<String> {
    let list = std::process::Command::new("tasklist")
        .args(["/NH", "/FO", "CSV", "/FI", &format!("PID eq {pid}")])
        .output();
    match list {
        Ok(list)
            if list.status.success()
                && !String::from_utf8_lossy(&list.stdout).contains(&format!("\"{pid}\"")) =>
        {
            None
        }
        _ => Some(String::new()),
    }
}
