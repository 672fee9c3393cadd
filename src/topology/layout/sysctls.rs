//! Reads a pool's `sysctls`. A node shares the host's kernel, and has its own copy of only some
//! settings.

use std::collections::BTreeMap;

use super::provisioning::needs_apply;
use crate::base::diagnostic::{Code, Finding, Findings, quoted};
use crate::topology::PoolFields;

/// The prefixes of the sysctls of which each container has its own copy.
const NAMESPACED: [&str; 8] = [
    "net.",
    "kernel.shm",
    "kernel.msg",
    "kernel.sem",
    "kernel.hostname",
    "kernel.domainname",
    "fs.mqueue.",
    "user.",
];
/// The prefixes under `net` that apply to the whole machine nevertheless.
const GLOBAL: [&str; 7] = [
    "net.core.rmem_",
    "net.core.wmem_",
    "net.core.netdev_",
    "net.core.bpf_jit",
    "net.netfilter.nf_conntrack_max",
    "net.nf_conntrack_max",
    "net.ipv4.neigh.default.gc_",
];

pub(super) fn of(pool: &PoolFields, findings: &mut Findings) -> BTreeMap<String, String> {
    let mut sysctls = BTreeMap::new();
    for (name, value) in &pool.sysctls {
        let Some(value) = value else { continue };
        if sysctls.is_empty() {
            findings.push(needs_apply(name.origin, "a sysctl"));
        }
        let dotted = name.0.replace('/', ".");
        let is_in = |starts: &[&str]| starts.iter().any(|start| dotted.starts_with(start));
        if !is_in(&NAMESPACED) || is_in(&GLOBAL) {
            let message = format!(
                "a node has no {} of its own, so this changes the host, and outlasts the cluster",
                quoted(&name.0)
            );
            findings.push(
                Finding::warning(Code::HostSysctl, name.origin, message)
                    .help("remove it, or allow this code if the host may change"),
            );
        }
        sysctls.insert(name.0.clone(), value.clone());
    }
    sysctls
}
