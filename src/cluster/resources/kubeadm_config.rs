//! The kubeadm config that kind wrote in each node: the components' flags, the feature gates and the subnets.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::base::difference::Difference;
use crate::base::k8s::{NODE_LABELS, REGISTER_WITH_TAINTS};
use crate::cluster::clients::documents::yaml_objects;
use crate::cluster::clients::error::ErrorKind;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::{FlatSettings, Plan, PlannedNode, flatten};
use crate::kind::defaults::OWN_KUBELET_ARGS;

const READ: &str = "cat /kind/kubeadm.conf";

/// The starts of paths that kind fills from the machine, or that have changed between its releases.
const KINDS_OWN: [&str; 13] = [
    "apiVersion",
    "kind",
    "metadata",
    "clusterName",
    "controlPlaneEndpoint",
    "kubernetesVersion",
    "cgroupDriver",
    "cgroupRoot",
    "failSwapOn",
    "conntrack.tcp",
    "featureGates.KubeletInUserNamespace",
    "featureGates.IPv6DualStack",
    "controllerManager.extraArgs.configure-cloud-routes",
];

pub(super) struct KubeadmConfig {
    /// Whether a setting that the topology leaves out must have its default.
    pub is_exact: bool,
}

impl KubeadmConfig {
    fn is_read(&self, plan: &Plan, node: &PlannedNode) -> bool {
        let has_cluster_settings = runs_init(node)
            && plan
                .spec
                .documents
                .iter()
                .any(|document| !document.explicit.is_empty());
        self.is_exact || has_cluster_settings || !node.kubelet_args.is_empty()
    }
}

impl Resource for KubeadmConfig {
    /// The documents of each node that was asked, by its place in the plan. A node that cannot be read has none.
    type State = Vec<(usize, Vec<Json>)>;
    type Action = ();

    fn step(&self) -> Step {
        Step::silent("compare")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        let mut asked: Vec<_> = cluster.plan.nodes.iter().enumerate().collect();
        asked.retain(|(_, node)| self.is_read(cluster.plan, node));
        let answers = cluster.executor.each(&asked, |(_, node)| {
            cluster.engine.script(&node.container, READ, &[]).call()
        });
        let mut state = Vec::new();
        for ((index, _), answer) in asked.into_iter().zip(answers) {
            let text = match answer {
                Ok(text) => text,
                // A cluster is not adopted for want of an answer that the next attempt may get.
                Err(failure) if self.is_exact && failure.kind != ErrorKind::NotRun => {
                    return Err(failure.into());
                }
                Err(_) => String::new(),
            };
            state.push((index, yaml_objects(&text)));
        }
        Ok(state)
    }

    fn diff(&self, plan: &Plan, state: Self::State) -> Diff {
        let mut diff = Diff::default();
        for (index, documents) in state {
            let node = &plan.nodes[index];
            if documents.is_empty() {
                diff.warnings.push(format!(
                    "the kubeadm config of {} cannot be read, so it was not compared",
                    node.name
                ));
                continue;
            }
            diff.compared.push("the kubeadm config");
            let of_kind = |kind: &str| {
                documents
                    .iter()
                    .find(|document| document["kind"] == kind)
                    .unwrap_or(&Json::Null)
            };
            self.compare_kubelet_args(node, of_kind(node.kubeadm), &mut diff);
            if !runs_init(node) {
                continue;
            }
            for wanted in &plan.spec.documents {
                let found = flatten(of_kind(wanted.kind));
                let mut paths: BTreeSet<&String> = wanted.explicit.iter().collect();
                if self.is_exact {
                    paths.extend(
                        wanted
                            .all
                            .keys()
                            .chain(found.keys())
                            .filter(|path| !is_kinds_own(path)),
                    );
                }
                compare(node, wanted.kind, paths, &wanted.all, &found, &mut diff);
            }
        }
        if self.is_exact && plan.spec.has_containerd_patches {
            diff.warnings
                .push("`containerdConfigPatches` cannot be compared with a running cluster".into());
        }
        diff
    }
}

impl KubeadmConfig {
    fn compare_kubelet_args(&self, node: &PlannedNode, document: &Json, diff: &mut Diff) {
        let mut found = flatten(&document["nodeRegistration"]["kubeletExtraArgs"]);
        found.retain(|name, _| ![NODE_LABELS, REGISTER_WITH_TAINTS].contains(&name.as_str()));
        found.retain(|name, _| !OWN_KUBELET_ARGS.contains(&name.as_str()));
        let mut names: BTreeSet<&String> = node.kubelet_args.keys().collect();
        if self.is_exact {
            names.extend(found.keys());
        }
        compare(
            node,
            "kubelet.args",
            names,
            &node.kubelet_args,
            &found,
            diff,
        );
    }
}

fn compare(
    node: &PlannedNode,
    prefix: &str,
    paths: BTreeSet<&String>,
    wanted: &FlatSettings,
    found: &FlatSettings,
    diff: &mut Diff,
) {
    for path in paths {
        let [expected, found] = [wanted, found].map(|settings| match settings.get(path) {
            Some(value) if !value.is_empty() => value.as_str(),
            _ => "unset",
        });
        if expected != found {
            diff.add_conflict(Difference::setting(
                &node.name,
                &format!("{prefix}.{path}"),
                expected,
                found,
            ));
        }
    }
}

fn runs_init(node: &PlannedNode) -> bool {
    node.kubeadm == "InitConfiguration"
}

fn is_kinds_own(path: &str) -> bool {
    KINDS_OWN.iter().any(|start| path.starts_with(start))
}
