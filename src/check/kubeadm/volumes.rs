//! Checks the `extraVolumes` of the control plane's pods.

use std::collections::HashMap;

use super::Subject;
use crate::base::common::NodePath;
use crate::base::diagnostic::{Code, Finding, Findings, quoted};
use crate::base::k8s::{Component, is_dns_subdomain, rows};
use crate::base::yaml::Value;
use crate::kubeadm::KubeadmConfig;

/// A volume that kubeadm gives a pod, at the same path as on the node.
pub(super) struct KubeadmVolume<'a> {
    name: &'a str,
    pub path: &'a str,
    is_always_there: bool,
}

pub(super) fn certificates_folder<'a>(config: &'a KubeadmConfig<'_>) -> &'a str {
    config
        .cluster
        .str_at(&["certificatesDir"])
        .unwrap_or("/etc/kubernetes/pki")
}

pub(super) fn kubeadm_volumes<'a>(
    component: Component,
    config: &'a KubeadmConfig<'_>,
) -> Vec<KubeadmVolume<'a>> {
    let mut all = Vec::new();
    for [programs, name, path, when] in rows(include_str!("../../base/data/pod-mounts.tsv")) {
        if programs.contains(component.program()) {
            all.push(KubeadmVolume {
                name,
                path,
                is_always_there: when == "always",
            });
        }
    }
    if component != Component::Scheduler {
        all.push(KubeadmVolume {
            name: "k8s-certs",
            path: certificates_folder(config),
            is_always_there: true,
        });
    }
    all
}

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    for component in Component::CONTROL_PLANE {
        let Some(volumes) = subject
            .config
            .cluster
            .at(&[component.field(), "extraVolumes"])
        else {
            continue;
        };
        let mut own = kubeadm_volumes(component, subject.config);
        // One of the same name takes the place of kubeadm's.
        own.retain(|own| {
            volumes
                .items()
                .iter()
                .all(|volume| volume.str_at(&["name"]) != Some(own.name))
        });
        let (mut names, mut paths) = (HashMap::new(), HashMap::new());
        for volume in volumes.items() {
            findings.extend(
                misnamed(component, volume).or_else(|| misplaced(component, volume, &own, subject)),
            );
            let (Some(name), Some(path)) = (volume.get("name"), volume.get("mountPath")) else {
                continue;
            };
            if let Some(earlier) = names.insert(name.as_str(), name.origin) {
                let finding = Finding::warning(
                    Code::DuplicateKey,
                    name.origin,
                    "kubeadm keeps only the last volume of a name",
                );
                findings.push(
                    finding
                        .related(earlier, "this one is lost")
                        .help("give each its own name"),
                );
            } else if let Some(earlier) = paths.insert(path.as_str(), path.origin) {
                let message = format!(
                    "{} never starts with two volumes at {}",
                    component.program(),
                    path.describe()
                );
                let finding = Finding::error(Code::InvalidMount, path.origin, message)
                    .related(earlier, "the other volume");
                findings.push(finding.help("give each its own path in the pod"));
            }
        }
    }
}

/// Reports an invalid volume name, which kubeadm accepts and for which the kubelet then refuses the
/// pod.
fn misnamed(component: Component, volume: &Value) -> Option<Finding> {
    let name = volume.str_at(&["name"]).unwrap_or_default();
    if name.len() <= 63 && !name.contains('.') && is_dns_subdomain(name) {
        return None;
    }
    let message = format!(
        "{} never starts with a volume named {}",
        component.program(),
        quoted(name)
    );
    let origin = volume.get("name").unwrap_or(volume).origin;
    Some(
        Finding::error(Code::InvalidName, origin, message)
            .help("write a `name` of up to 63 lower-case letters, digits and `-`"),
    )
}

fn misplaced(
    component: Component,
    volume: &Value,
    own: &[KubeadmVolume<'_>],
    subject: &Subject<'_>,
) -> Option<Finding> {
    let program = component.program();
    for field in ["hostPath", "mountPath"] {
        let (path, origin) = (
            volume.str_at(&[field]).unwrap_or_default(),
            volume.get(field).unwrap_or(volume).origin,
        );
        if path.is_empty() {
            let message = format!("{program} never starts with a volume that has no `{field}`");
            return Some(
                Finding::error(Code::MissingField, origin, message)
                    .help(format!("add `{field}:` here")),
            );
        }
        if field == "hostPath" && !path.starts_with('/') {
            let message = format!(
                "a volume's `hostPath` is a path in the node, and {} is not absolute",
                quoted(path)
            );
            let help = "mount it in each control plane with `extraMounts`, and write its `containerPath` here";
            return Some(Finding::warning(Code::RelativePath, origin, message).help(help));
        }
    }
    let target = volume.get("mountPath")?;
    let taken = own.iter().find(|own| target.as_str() == Some(own.path))?;
    let help = if subject.is_topology() {
        "mount it at another path, or mount single files inside that folder".into()
    } else {
        format!(
            "mount it at another path, or name it `{}` to replace kubeadm's",
            taken.name
        )
    };
    let message = format!(
        "kubeadm mounts {} in {program}'s pod too, which makes the pod invalid",
        NodePath::new(taken.path)
    );
    Some(
        Finding::error(Code::ReservedMount, target.origin, message)
            .fatal_if(taken.is_always_there)
            .help(help),
    )
}
