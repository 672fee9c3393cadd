//! A running cluster, through the user's `kind` and `kubectl`.

mod api_server;
mod apply;
mod harness;
mod kind;
mod kubeconfig;
mod matching;
mod parallel;
mod up;

pub use self::{
    apply::{ApplyOptions, apply, verify},
    harness::Cluster,
    up::{Existing, Progress, Started, UpOptions, down, up},
};
