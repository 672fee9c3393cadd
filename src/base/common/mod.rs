//! Types that are the same in a topology, a layout and a kind config.

pub(crate) mod host_path;
mod json_patch;
mod mount;
mod networking;
mod node_path;
mod port;
mod role;

pub(crate) use json_patch::JsonPatch;
pub use mount::{Mount, Propagation};
pub(crate) use networking::{IpFamily, Networking, ProxyMode};
pub(crate) use node_path::NodePath;
pub use port::{PortMapping, Protocol};
pub use role::Role;

/// Numbers a name as kind does: `name`, `name2`, `name3`. `index` starts at 0.
pub(crate) fn numbered(name: &str, index: usize) -> String {
    if index == 0 {
        name.into()
    } else {
        format!("{name}{}", index + 1)
    }
}
