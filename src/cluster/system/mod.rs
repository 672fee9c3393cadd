//! The machine that we run on: its programs, files, locks and processes, behind a seam that tests can replace.

mod capacity;
mod executor;
mod folders;
mod generated_files;
#[cfg_attr(unix, path = "group/unix.rs")]
#[cfg_attr(windows, path = "group/windows.rs")]
mod group;
mod invocation;
mod lock;
mod machine;
mod process;
mod processes;
mod program;
mod seam;
mod state_files;
mod user_files;

pub(crate) use self::executor::{AT_ONCE, Executor};
pub(crate) use self::folders::{check_folder, private_folder, private_folder_named, write_error};
pub(crate) use self::generated_files::write_generated_folder;
pub(crate) use self::invocation::{Interrupt, Invocation, Watcher};
pub(crate) use self::lock::{LOCKS_VARIABLE, Lock};
pub(crate) use self::machine::{Machine, random};
pub(crate) use self::program::Program;
pub(crate) use self::seam::System;
pub(crate) use self::state_files::{own_kubeconfig_path, owners_path};
pub use self::user_files::{IfExists, is_stream, write_files};
