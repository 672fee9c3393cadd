//! An in-memory machine: a container engine, kind, and an API server for each cluster. Only files are real.
//!
//! It knows nothing of the library's model of kind. A call that it does not know panics.

pub mod api_server;
mod docker;
mod engine;
mod etcd;
mod helm;
mod kind;
mod kubeadm;
mod kubectl;
pub mod node;
mod process;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

pub use self::engine::{CLUSTER_LABEL, Container, Engine, Event, HARNESS, Pid, Subject, Verb};
pub use self::process::{Fault, FaultKind, Process};

/// What a program printed, on success or on failure.
type Answer = Result<String, String>;

/// The kubeconfig of the user's shell, which has the context of a cluster that is none of our business.
pub const PRODUCTION: &str = "apiVersion: v1\nkind: Config\ncurrent-context: production\nclusters: [{name: production}]\ncontexts: [{name: production}]\nusers: [{name: production}]\n";

pub struct World {
    folder: TempDir,
    engine: Mutex<Engine>,
    turns: process::Turns,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let world = Self {
            folder: TempDir::new().unwrap(),
            engine: Mutex::new(Engine::new()),
            turns: process::Turns::new(seed),
        };
        std::fs::create_dir(world.path("locks")).unwrap();
        std::fs::write(world.path("kubeconfig"), PRODUCTION).unwrap();
        world
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A process that is killed unwinds, so poison means nothing here.
    pub fn engine(&self) -> MutexGuard<'_, Engine> {
        self.engine.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A command line, with its `--name=value` flags apart from its other words.
struct Arguments<'a> {
    words: Vec<&'a str>,
    flags: Vec<(&'a str, &'a str)>,
}

impl<'a> Arguments<'a> {
    fn new(all: &'a [String]) -> Self {
        let (mut words, mut flags) = (Vec::new(), Vec::new());
        for argument in all {
            match argument.strip_prefix("--") {
                Some(flag) => flags.push(flag.split_once('=').unwrap_or((flag, ""))),
                None => words.push(argument.as_str()),
            }
        }
        Self { words, flags }
    }

    fn all(&self, name: &str) -> Vec<&'a str> {
        self.flags
            .iter()
            .filter(|(flag, _)| *flag == name)
            .map(|(_, value)| *value)
            .collect()
    }

    fn get(&self, name: &str) -> Option<&'a str> {
        self.all(name).pop()
    }
}
