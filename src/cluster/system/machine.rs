//! The real machine, as the pure core and the cluster commands each see it.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{Interrupt, Invocation, System, Watcher, capacity, process, processes};
use crate::base::common::Protocol;
use crate::base::error::Error;
use crate::base::host::Host;
use crate::base::limits;

/// The machine that we run on.
pub(crate) struct Machine;

impl Host for Machine {
    fn is_windows(&self) -> bool {
        cfg!(windows)
    }

    fn variable(&self, name: &str) -> Option<String> {
        std::env::var_os(name).map(|value| value.to_string_lossy().into())
    }

    fn exists(&self, path: &Path) -> bool {
        // What we may not look at, Docker may.
        path.try_exists()
            .unwrap_or_else(|error| error.kind() == std::io::ErrorKind::PermissionDenied)
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        if path.is_symlink() {
            path.canonicalize().ok()
        } else {
            None
        }
    }

    fn bytes(&self, path: &Path) -> Option<Vec<u8>> {
        path.metadata()
            .ok()
            .filter(|file| file.is_file() && file.len() <= limits::FILE_BYTES as u64)?;
        std::fs::read(path).ok()
    }

    fn working_folder(&self) -> Option<PathBuf> {
        std::env::current_dir().ok()
    }

    fn home_folder(&self) -> Option<PathBuf> {
        std::env::home_dir()
    }
}

impl System for Machine {
    fn run(
        &self,
        call: Invocation,
        interrupt: Interrupt<'_>,
        watcher: &mut Watcher<'_>,
    ) -> Result<String, Error> {
        process::run(call, interrupt, watcher)
    }

    fn env_var(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name)
    }

    fn now(&self) -> Instant {
        Instant::now()
    }

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }

    fn is_parallel(&self) -> bool {
        true
    }

    fn has_host_name(&self, name: &str) -> bool {
        capacity::is_named(name)
    }

    fn bind_error(&self, address: &str, port: u16, protocol: Protocol) -> Option<ErrorKind> {
        capacity::bind_error(address, port, protocol)
    }

    fn can_connect(&self, address: SocketAddr) -> bool {
        TcpStream::connect_timeout(&address, Duration::from_secs(1)).is_ok()
    }

    fn free_bytes(&self, folder: &Path) -> Option<u64> {
        capacity::free_bytes(folder)
    }

    fn lacks_inotify_instances(&self, needed: usize) -> bool {
        capacity::lacks_inotify_instances(needed)
    }

    fn own_pid(&self) -> u32 {
        std::process::id()
    }

    fn pid_scope(&self) -> String {
        processes::pid_scope()
    }

    fn start_time(&self, pid: u32) -> Option<String> {
        processes::start_time(pid)
    }
}

/// Returns a random number, for a name that no other cluster has.
pub(crate) fn random() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
}
