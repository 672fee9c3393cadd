//! Turns a layout into the objects of Cluster API. Nothing of the config that kind writes is used here.

mod cluster_config;
mod context;
mod control_plane;
mod files;
mod group;
mod jinja;
mod kubelet;
mod limits;
mod lower;
mod machine_template;
mod manifests;
mod metadata;
mod names;
mod pools;
mod target;
mod unsupported;
mod versions;
mod workload;

pub(crate) use self::group::MachineGroup;
pub(crate) use self::lower::lower;
pub(crate) use self::manifests::manifests;
pub(crate) use self::target::Target;
pub(crate) use self::unsupported::leave_out_unsupported;
pub(crate) use self::workload::WorkloadCluster;
