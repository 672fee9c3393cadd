//! Tests in which real programs judge the output. `docs/contributing.md` says how to run them.

mod action;
mod adoption;
mod cache;
mod cluster_api;
mod clusters;
mod conformance;
mod corpus;
mod daily_loop;
mod deletions;
mod drift;
mod failures;
mod harness;
mod kubelet;
mod live;
mod networking;
mod old_release;
mod outage;
mod plugin;
mod podman;
mod pulls;
mod recipe;
mod recording;
mod reset;
mod resize;
mod scheduling;
mod tutorial;
mod values;

use std::path::PathBuf;

/// A path that the caller must pass in.
fn from_variable(name: &str) -> PathBuf {
    std::env::var_os(name)
        .unwrap_or_else(|| panic!("set {name}; see docs/contributing.md"))
        .into()
}
