//! The seam between the cluster commands and the machine. `tests/world` puts an in-memory machine behind it.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::Path;
use std::time::{Duration, Instant};

use super::{Interrupt, Invocation, Watcher};
use crate::base::common::Protocol;
use crate::base::error::Error;

/// External programs, the environment, the clock and the host's resources. Files are not behind it.
pub(crate) trait System: Sync {
    /// Runs a program to its end and returns its standard output. Setting `interrupt` stops it.
    fn run(
        &self,
        call: Invocation,
        interrupt: Interrupt<'_>,
        watcher: &mut Watcher<'_>,
    ) -> Result<String, Error>;
    fn env_var(&self, name: &str) -> Option<OsString>;
    fn now(&self) -> Instant;
    fn sleep(&self, duration: Duration);
    /// Whether independent calls may overlap. A seeded test needs them in a fixed order.
    fn is_parallel(&self) -> bool;
    fn has_host_name(&self, name: &str) -> bool;
    /// Why a port of the host cannot be listened on, if it cannot.
    fn bind_error(&self, address: &str, port: u16, protocol: Protocol) -> Option<ErrorKind>;
    fn can_connect(&self, address: SocketAddr) -> bool;
    fn free_bytes(&self, folder: &Path) -> Option<u64>;
    fn lacks_inotify_instances(&self, needed: usize) -> bool;
    fn own_pid(&self) -> u32;
    /// Tells apart machines and containers, in which one PID means different processes.
    fn pid_scope(&self) -> String;
    /// Returns when a process started, or `None` if none runs. The time is empty where the system does not say.
    fn start_time(&self, pid: u32) -> Option<String>;
}
