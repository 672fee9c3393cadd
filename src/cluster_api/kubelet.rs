//! A pool's kubelet config. Cluster API has no field for it, so it is a patch that kubeadm applies.

use std::rc::Rc;

use super::context::Lowering;
use super::files::NodeFiles;
use super::jinja::has_jinja;
use crate::base::common::IpFamily;
use crate::base::diagnostic::{Code, Finding, Origin};
use crate::base::k8s::{Component, Document, Milestone};
use crate::base::yaml::Value;
use crate::kubeadm::list_flags::{add_items, gate_pairs};
use crate::kubeadm::{KUBELET_PATCH_FILE, PATCHES_FOLDER, Release, fast_failover, patch_text};
use crate::topology::layout::NodePool;

/// The fields that the Docker provider overrides, each with the flag that it adds unless it is given.
const SET_BY_DOCKER: [(&str, &str); 4] = [
    ("evictionHard", "eviction-hard"),
    ("imageGCHighThresholdPercent", "image-gc-high-threshold"),
    ("failSwapOn", "fail-swap-on"),
    ("cgroupRoot", "cgroup-root"),
];

impl Lowering<'_> {
    /// Returns the pool's patch, if it needs one, and adds its file to `files`.
    pub(super) fn kubelet_patch(
        &mut self,
        pool: &NodePool,
        release: Release,
        files: &mut NodeFiles,
    ) -> Option<Rc<Value>> {
        let mut patch = pool.kubelet.clone().unwrap_or_default();
        if self.layout.fast_failover {
            fast_failover::set_unless_set(&mut patch, Document::Kubelet);
        }
        let (first, _) = patch.entries().next()?;
        patch.origin = first.origin.or(self.target.origin_of(&["fastFailover"]));
        if !release.kubernetes.has(Milestone::PatchesOneKubelet) {
            let message = format!(
                "with Cluster API, the kubelet's config needs Kubernetes {} or later, and this is {}",
                Milestone::PatchesOneKubelet.first(),
                release.kubernetes
            );
            let finding = Finding::error(Code::NotInClusterApi, patch.origin, message);
            self.findings
                .push(finding.help("use `kubelet.args`, or a later Kubernetes"));
            return None;
        }
        if self.target.is_docker() {
            self.report_overridden(&patch, pool);
        }

        // The order in which the fields are written must not change a template's name.
        let mut sorted = patch.to_json();
        sorted.sort_all_objects();
        let text = patch_text(
            Document::Kubelet,
            Some(release.api),
            &Value::from_json(sorted, Origin::DEFAULT),
        );
        let path = format!("{PATCHES_FOLDER}/{KUBELET_PATCH_FILE}");
        files.write(&path, &text, patch.origin, self.findings);
        Some(Rc::new(patch))
    }

    fn report_overridden(&mut self, patch: &Value, pool: &NodePool) {
        for (field, flag) in SET_BY_DOCKER {
            if let Some(origin) = patch.key_origin(field)
                && !pool.kubelet_args.contains_key(flag)
            {
                let message = format!(
                    "this value of `{field}` does not hold: the Docker provider's flag `{flag}` wins"
                );
                let finding = Finding::warning(Code::OverriddenSetting, origin, message);
                self.findings
                    .push(finding.help(format!("set `{flag}` in `kubelet.args`")));
            }
        }
    }

    /// Warns of a flag that would give all machines of a pool the identity of one.
    pub(super) fn report_identity_flags(&mut self, pool: &NodePool) {
        if pool.nodes.len() < 2 {
            return;
        }
        for (flag, value) in &pool.kubelet_args {
            let is_identity =
                ["hostname-override", "node-ip", "provider-id"].contains(&flag.as_str());
            if is_identity && !["", "::", "0.0.0.0"].contains(&value.as_str()) && !has_jinja(value)
            {
                let message = format!("every machine of the pool gets this same `{}`", **flag);
                let help = "remove it, or write a Jinja template such as `{{ ds.meta_data.local_hostname }}`, which cloud-init fills in";
                self.findings
                    .push(Finding::warning(Code::ManagedArgument, flag.origin, message).help(help));
            }
        }
    }

    /// Adds the kubelet's flags that cluster-wide fields come to.
    pub(super) fn add_shared_flags(&self, registration: &mut Value, patch: Option<&Value>) {
        // A gate in the flag would override the pool's own config.
        let in_config = patch.and_then(|patch| patch.get("featureGates"));
        let gates = gate_pairs(&self.layout.feature_gates)
            .filter(|(gate, _)| in_config.is_none_or(|own| own.get(gate).is_none()));
        add_items(registration, Component::Kubelet, "feature-gates", gates);

        let node_ip = Component::Kubelet.arg_path("node-ip");
        if self.layout.networking.family() == IpFamily::Ipv6 && registration.at(&node_ip).is_none()
        {
            // Otherwise a machine that also has an IPv4 address registers with that.
            registration.set(&node_ip, Value::text("::", Origin::DEFAULT));
        }
    }
}
