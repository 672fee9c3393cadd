//! Turns a layout into a control plane and MachineDeployments.

use indexmap::{IndexMap, IndexSet};

use super::context::Lowering;
use super::files::NodeFiles;
use super::group::MachineGroup;
use super::target::Target;
use super::workload::WorkloadCluster;
use super::{limits, names};
use crate::base::common::{Networking, Role};
use crate::base::diagnostic::{Code, Finding, Findings, Traced};
use crate::base::yaml::Value;
use crate::kind::Releases;
use crate::kubeadm::skew;
use crate::topology::layout::{Layout, Paths};

/// Returns `None` if the manifests would exceed a limit.
pub(crate) fn lower(
    layout: &Layout,
    target: &Target,
    paths: &Paths<'_>,
    findings: &mut Findings,
) -> Option<WorkloadCluster> {
    let name = names::cluster_name(layout.name.as_ref(), findings);
    let mut lowering = Lowering {
        layout,
        target,
        paths,
        releases: Releases::resolve(layout, None, findings),
        shared_files: NodeFiles::of_registries(layout, paths, findings),
        component_files: NodeFiles::default(),
        component_mounts: Vec::new(),
        findings,
    };
    let config = lowering.cluster_config();
    limits::check_document(&config, lowering.findings);

    let zones = lowering.control_plane_zones();
    let labels_their_zone = lowering.can_label_zone(&zones);
    let groups = lowering.groups(&name, labels_their_zone)?;
    let (control_planes, deployments): (Vec<_>, Vec<_>) = groups
        .into_iter()
        .partition(|group| group.role == Role::ControlPlane);
    let mut control_plane = lowering.control_plane(control_planes)?;
    control_plane.name = names::joined(&[&name, Role::ControlPlane.as_str()]);
    names::check_distinct(&deployments, findings);

    for group in &deployments {
        findings.extend(version_skew(group, &control_plane, target));
    }
    let failure_domains = failure_domains(&zones, &control_plane, &deployments);
    if target.infrastructure.is_none() {
        findings.extend(limits::check_items(
            "zones",
            failure_domains.len(),
            target.origin_of(&["pools"]),
        ));
    }
    Some(WorkloadCluster {
        name,
        namespace: target.namespace.clone(),
        infrastructure: target.infrastructure.clone(),
        failure_domains,
        // The rules must not assume kindnet, nor judge an address that is left out.
        networking: Networking {
            disable_default_cni: Some(true),
            api_server_address: None,
            ..layout.networking.clone()
        },
        config,
        control_plane,
        deployments,
        no_document: Value::default(),
    })
}

/// Returns every zone, with whether it may have control planes.
fn failure_domains(
    control_plane_zones: &IndexSet<Traced<String>>,
    control_plane: &MachineGroup,
    deployments: &[MachineGroup],
) -> IndexMap<String, bool> {
    let mut domains = IndexMap::new();
    for zone in control_plane_zones.iter().filter(|zone| !zone.is_empty()) {
        domains.insert(zone.value.clone(), true);
    }
    for group in [control_plane].into_iter().chain(deployments) {
        if let Some(zone) = &group.spec.zone {
            domains
                .entry(zone.clone())
                .or_insert(group.role == Role::ControlPlane);
        }
    }
    domains
}

fn version_skew(
    group: &MachineGroup,
    control_plane: &MachineGroup,
    target: &Target,
) -> Option<Finding> {
    let (own, init) = (group.release.kubernetes, control_plane.release.kubernetes);
    let problem = skew::problem(group.role, own, init)?;
    let message = format!(
        "the pool {} has Kubernetes {own} and the control plane has {init}: {problem}",
        *group.pool
    );
    let origin = target.origin_of(&["pools", &group.pool, "image"]);
    let help = "give every pool the same image, or allow this code if the mix is what you test";
    Some(Finding::warning(Code::VersionSkew, origin, message).help(help))
}
