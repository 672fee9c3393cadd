//! Builds the `ClusterConfiguration`. It starts from nothing, and not from the one that kind writes.

use super::context::Lowering;
use super::files::plain_name;
use crate::base::diagnostic::Origin;
use crate::base::k8s::{Component, Document};
use crate::base::yaml::Value;
use crate::kubeadm::list_flags::{add_items, gate_pairs};
use crate::kubeadm::{ClusterPatch, fast_failover, prepend_cert_sans};

/// The names by which the host reaches the Docker provider's load balancer.
const DOCKER_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "0.0.0.0"];

impl Lowering<'_> {
    /// Returns the document, and records the files and mounts that its components need.
    pub(super) fn cluster_config(&mut self) -> Value {
        let layout = self.layout;
        let patch = ClusterPatch::with_file_names(layout, plain_name);
        for mount in patch.mounts {
            if patch.files.contains(&mount) {
                self.component_files.copy(mount, self.paths, self.findings);
            } else {
                self.component_mounts.push(mount);
            }
        }

        let mut config = patch.body;
        if config.str_at(&["etcd", "local", "dataDir"]) == Some("") {
            config.take(&["etcd", "local", "dataDir"]);
        }
        for component in Component::CONTROL_PLANE {
            add_items(
                &mut config,
                component,
                "feature-gates",
                gate_pairs(&layout.feature_gates),
            );
        }
        let apis = layout
            .runtime_config
            .iter()
            .map(|(api, on)| (api, on.as_str()));
        add_items(&mut config, Component::ApiServer, "runtime-config", apis);
        if self.target.is_docker() {
            let path = ["apiServer", "certSANs"];
            let mut names = config.at(&path).cloned().unwrap_or_default();
            prepend_cert_sans(&mut names, &DOCKER_NAMES, Origin::DEFAULT);
            config.set(&path, names);
        }
        if layout.fast_failover {
            fast_failover::set_unless_set(&mut config, Document::Cluster);
        }
        for (field, subnet) in [
            ("podSubnet", layout.networking.pods()),
            ("serviceSubnet", layout.networking.services()),
        ] {
            config.set(
                &["networking", field],
                Value::text(subnet.value, subnet.origin),
            );
        }
        config
    }
}
