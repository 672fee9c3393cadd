//! Builds a group of machines that are alike: the control plane, or one MachineDeployment.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Value as Json, json};

use super::context::Lowering;
use super::jinja::without_templated_flags;
use super::limits;
use super::machine_template::MachineTemplate;
use super::metadata::MachineMetadata;
use crate::base::common::{Mount, Role};
use crate::base::diagnostic::Traced;
use crate::base::k8s::{Taint, label};
use crate::base::yaml::Value;
use crate::kubeadm::{DesiredNode, Registration, Release, arguments, metadata};
use crate::topology::layout::{NodePool, PoolNode};

pub(crate) struct MachineGroup {
    /// The name of its KubeadmControlPlane or MachineDeployment.
    pub name: String,
    pub pool: Traced<String>,
    pub role: Role,
    pub replicas: usize,
    /// Its values of `zones` and `spread`.
    pub(super) spread: Vec<(String, Traced<String>)>,
    pub spec: MachineSpec,

    // The rules and the plan read the rest.
    pub desired: DesiredNode,
    pub(super) release: Release,
    /// What its `InitConfiguration` and `JoinConfiguration` share, with flags as a map.
    pub registration: Value,
    /// The same, without the flags whose values cloud-init fills in.
    pub(super) known_registration: Value,
    pub(super) kubelet_patch: Option<Rc<Value>>,
    /// The labels that its kubelets and kubeadm set.
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Traced<Taint>>,
    /// The folders of the host that it mounts.
    pub mounts: Vec<Traced<Mount>>,
    /// Those mounts, and the files that cloud-init writes.
    pub(super) sources: Vec<Traced<Mount>>,
}

/// All that the manifests say of a machine.
#[derive(PartialEq)]
pub(crate) struct MachineSpec {
    pub version: String,
    pub zone: Option<String>,
    pub metadata: MachineMetadata,
    pub(super) template: MachineTemplate,
    /// The `joinConfiguration`, which may be empty.
    pub(super) join: Json,
    /// The `files` and `preKubeadmCommands`, if there are any.
    pub(super) cloud_init: Json,
}

impl Lowering<'_> {
    /// Returns a group of machines of `pool`, with these values of `zones` and `spread`.
    pub(super) fn group(
        &mut self,
        name: String,
        pool: &NodePool,
        spread: Vec<(String, Traced<String>)>,
        replicas: usize,
    ) -> MachineGroup {
        let version = self.version(pool);
        let (release, kubernetes) = (version.release, version.release.kubernetes);
        let (template, mounts) = self.machine_template(pool, &version.image);

        let mut files = self.shared_files.clone();
        if pool.role == Role::ControlPlane {
            files.append(&self.component_files);
        }
        let sysctl_origin = |name: &str| {
            self.target
                .origin_of(&["pools", &pool.name, "sysctls", name])
        };
        files.add_sysctls(&pool.sysctls, &sysctl_origin, self.findings);
        let kubelet_patch = self.kubelet_patch(pool, release, &mut files);

        let node = PoolNode {
            container: None,
            name: None,
            labels: spread,
            ports: Vec::new(),
        };
        let desired = DesiredNode::new(pool, &node, kubernetes);
        let (for_kubeadm, machine) = self.divide_metadata(pool, &desired, kubernetes);
        let mut registration = Registration {
            pool,
            node: &node,
            desired: &for_kubeadm,
            kubernetes,
            kubelet_patch: kubelet_patch.as_ref().map(|patch| patch.origin),
        }
        .patch();
        self.add_shared_flags(&mut registration, kubelet_patch.as_deref());
        self.report_identity_flags(pool);
        limits::check_document(&registration, self.findings);

        let mut cloud_init = json!({});
        if !files.files.is_empty() {
            files
                .files
                .sort_by(|one, other| one["path"].as_str().cmp(&other["path"].as_str()));
            cloud_init["files"] = files.files.into();
        }
        if !files.commands.is_empty() {
            cloud_init["preKubeadmCommands"] = files.commands.into();
        }
        let zone = desired
            .labels
            .get(label::ZONE)
            .filter(|zone| !zone.is_empty());
        MachineGroup {
            name,
            pool: pool.name.clone(),
            role: pool.role,
            replicas,
            spread: node.labels,
            spec: MachineSpec {
                version: version.text,
                zone: zone.map(|zone| zone.value.clone()),
                metadata: machine,
                template,
                join: in_a_fixed_order(&registration),
                cloud_init,
            },
            desired,
            release,
            labels: metadata::labels(pool.role, &registration, kubernetes),
            taints: metadata::taints(pool.role, &registration, None, kubernetes),
            known_registration: without_templated_flags(&registration),
            registration,
            kubelet_patch,
            sources: [&mounts[..], &files.sources].concat(),
            mounts,
        }
    }
}

impl MachineGroup {
    /// Returns the kind of the object that makes its machines.
    pub fn kind(&self) -> &'static str {
        if self.role == Role::ControlPlane {
            "KubeadmControlPlane"
        } else {
            "MachineDeployment"
        }
    }
}

/// Returns a registration as Cluster API takes it. The order in which it was written must not change a template's name.
fn in_a_fixed_order(registration: &Value) -> Json {
    let mut json = arguments::as_sorted_lists(registration).to_json();
    if let Some(Json::Array(taints)) = json.pointer_mut("/nodeRegistration/taints") {
        taints.sort_by_cached_key(Json::to_string);
    }
    json
}
