//! The patches of `fastFailover`. They leave out what the user or `fastStart` sets.

use crate::base::k8s::Document;
use crate::base::yaml::Value;
use crate::kind::{Config, Patch};
use crate::kubeadm::{fast_failover, fast_start};
use crate::topology::layout::Layout;

pub(super) fn add_patches(layout: &Layout, config: &mut Config) {
    for document in [Document::Kubelet, Document::Cluster] {
        let user_paths = config.paths_set_in(document);
        let mut body = Value::default();
        for (own, path, text) in fast_failover::settings() {
            let dotted = path.join(".");
            let is_set = user_paths.contains(&dotted)
                || (layout.fast_start && path.last().is_some_and(|name| fast_start::sets(name)));
            if own != document || is_set {
                continue;
            }
            body.set(&path, fast_failover::value(document, text));
            config
                .fast_failover
                .push((format!("{}.{dotted}", document.kind()), text.into()));
        }
        if !body.is_null() {
            config.patches.insert(0, Patch::generated(document, body));
        }
    }
}
