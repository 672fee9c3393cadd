//! What this machine has left. Where it cannot be asked, nothing is found lacking.

use std::io::ErrorKind;
use std::net::{TcpListener, UdpSocket};
use std::path::Path;

use crate::base::common::Protocol;

pub(crate) fn bind_error(address: &str, port: u16, protocol: Protocol) -> Option<ErrorKind> {
    let error = match protocol {
        Protocol::Tcp => TcpListener::bind((address, port)).err(),
        Protocol::Udp => UdpSocket::bind((address, port)).err(),
        Protocol::Sctp => None,
    };
    error.map(|error| error.kind())
}

#[cfg(unix)]
pub(crate) fn is_named(name: &str) -> bool {
    rustix::system::uname().nodename().to_bytes() == name.as_bytes()
}

#[cfg(not(unix))]
pub(crate) fn is_named(_: &str) -> bool {
    false
}

/// With what is reserved for root, as whom an engine writes.
#[cfg(unix)]
pub(crate) fn free_bytes(folder: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(folder)
        .ok()
        .filter(|disk| disk.f_blocks > 0)?;
    Some(disk.f_bfree.saturating_mul(disk.f_frsize))
}

#[cfg(not(unix))]
pub(crate) fn free_bytes(_: &Path) -> Option<u64> {
    None
}

/// The limit is for each user, and nodes run as root. So only root can try what is left of it.
#[cfg(target_os = "linux")]
pub(crate) fn lacks_inotify_instances(needed: usize) -> bool {
    use rustix::fs::inotify;
    use rustix::io::Errno;
    /// Far below the limit on open files, which gives the same error.
    const MOST_TRIED: usize = 32;

    let limit =
        std::fs::read_to_string("/proc/sys/fs/inotify/max_user_instances").unwrap_or_default();
    if limit
        .trim()
        .parse()
        .is_ok_and(|limit: usize| limit < needed)
    {
        return true;
    }
    let open_all = || {
        (0..needed.min(MOST_TRIED))
            .map(|_| inotify::init(inotify::CreateFlags::CLOEXEC))
            .collect::<Result<Vec<_>, _>>()
    };
    rustix::process::geteuid().is_root() && open_all().err() == Some(Errno::MFILE)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn lacks_inotify_instances(_: usize) -> bool {
    false
}
