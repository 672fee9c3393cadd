//! A running cluster, through the user's `kind` and `kubectl`.

mod api_server;
mod apply;
mod difference;
mod harness;
mod kind;
mod kubeconfig;
mod parallel;
mod up;

pub use self::{
    apply::{ApplyOptions, apply, verify},
    difference::{Change, Difference},
    harness::Cluster,
    up::{Existing, Progress, Started, UpOptions, down, up},
};
