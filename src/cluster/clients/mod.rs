//! Clients for the user's `kind`, `kubectl` and container engine. They return typed data and typed failures.

pub(super) mod addresses;
pub(super) mod archive;
pub(super) mod builder;
pub(super) mod containerd;
pub(super) mod containers;
pub(super) mod credentials;
pub(super) mod documents;
pub(super) mod engine;
pub(super) mod error;
pub(super) mod etcd;
pub(super) mod free_range;
pub(super) mod helm;
pub(super) mod image_reference;
pub(super) mod kind;
pub(super) mod kubeconfig;
pub(super) mod kubectl;
pub(super) mod leftovers;
pub(super) mod manifests;
pub(super) mod networks;
pub(super) mod node;
pub(super) mod node_files;
pub(super) mod pod_network;
pub(super) mod pods;
pub(super) mod registry_probe;
pub(super) mod status;
pub(super) mod workers;
