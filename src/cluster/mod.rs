//! A running cluster: a runner, its steps, and clients for the user's `kind`, `kubectl` and container engine.

mod apply;
mod diagnosis;
mod down;
mod engine;
mod harness;
mod inspect;
mod kind;
mod kubeconfig;
mod kubectl;
mod kubelet_config;
mod live;
mod matching;
mod parallel;
mod phases;
mod preflight;
mod progress;
mod rollback;
mod runner;
mod session;
mod steps;
mod up;
mod up_options;

pub use self::{
    apply::{ApplyOptions, apply, apply_with},
    down::{DownOptions, down, down_with},
    harness::Cluster,
    inspect::{Inspection, inspect, verify},
    progress::Progress,
    up::{Started, up},
    up_options::{Existing, UpOptions},
};
