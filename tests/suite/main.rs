//! Every test, in one binary. Those under `real` need kind, kubeadm or Docker, and are ignored by default.

mod cases;
mod check;
mod cluster_api;
mod commands;
mod docs;
mod embedded;
mod examples;
mod fast_failover;
mod fast_start;
mod files;
mod folders;
mod format;
mod harness;
mod import;
mod layers;
mod limits;
mod mending;
mod messages;
#[cfg(unix)]
mod mocked;
mod placement;
mod pulls;
mod quiet;
#[cfg(unix)]
mod real;
mod released;
mod schema;
mod simulated;
mod structure;
mod support;
mod values;
