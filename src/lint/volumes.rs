//! The volumes of the control plane's pods, and flags that name a file outside them.

use std::path::Path;

use super::Subject;
use crate::{
    diagnostic::{Code, Finding, Findings, quoted},
    k8s::{Component, flag_line::reads_a_file, is_dns_subdomain},
    limits,
    yaml::Node,
};

/// What kubeadm mounts in the pods, or any container has.
const VISIBLE: [&str; 9] = [
    "/etc/kubernetes/pki",
    "/etc/kubernetes/controller-manager.conf",
    "/etc/kubernetes/scheduler.conf",
    "/etc/ssl",
    "/etc/pki",
    "/etc/ca-certificates",
    "/usr",
    "/dev",
    "/proc",
];

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let cluster = &subject.effect.cluster;
    let certificates = cluster.str_at(&["certificatesDir"]);
    let is_visible = |path: &Path| VISIBLE.into_iter().chain(certificates).any(|folder| path.starts_with(folder));
    for component in Component::CONTROL_PLANE {
        let volumes = cluster.at(&[component.field(), "extraVolumes"]).into_iter().flat_map(|volumes| volumes.items());
        findings.extend(volumes.filter_map(|volume| misnamed(component, volume)));
        let arguments = cluster.at(component.args_path()).into_iter().flat_map(|arguments| arguments.entries());
        let files = arguments.filter(|(name, value)| {
            reads_a_file(name)
                && value.as_str().is_some_and(|path| path.starts_with('/') && !is_visible(Path::new(path)))
        });
        for (name, value) in files.take(limits::DIAGNOSTICS) {
            findings.extend(unreachable(component, name, value, subject, &is_visible));
        }
    }
}

/// kubeadm takes any name, and the kubelet then refuses the pod.
fn misnamed(component: Component, volume: &Node) -> Option<Finding> {
    let name = volume.str_at(&["name"]).unwrap_or_default();
    (name.len() > 63 || name.contains('.') || !is_dns_subdomain(name)).then(|| {
        let message = format!("{} never starts with a volume named {}", component.program(), quoted(name));
        Finding::error(Code::InvalidName, volume.get("name").unwrap_or(volume).origin, message)
            .help("write a `name` of up to 63 lower-case letters, digits and `-`")
    })
}

fn unreachable(
    component: Component,
    flag: &str,
    value: &Node,
    subject: &Subject<'_>,
    is_visible: &dyn Fn(&Path) -> bool,
) -> Option<Finding> {
    let path = Path::new(value.as_str()?);
    let in_topology = format!("move it to `{}.files`, with the file's path on the host", component.field());

    let Some(on_node) = subject.effect.on_node(component, path) else {
        // A patches directory may add volumes that cannot be seen from here.
        let may_be_patched = subject
            .effect
            .first()
            .is_some_and(|first| first.node.kubelet_patch.is_none() && first.registration.get("patches").is_some());
        let help = if subject.is_topology() {
            in_topology
        } else {
            format!("add it to `{}.extraVolumes`, and to `extraMounts` on every control plane", component.field())
        };
        let finding = Finding::error(
            Code::FileNotMounted,
            value.origin,
            format!("{} cannot read the file of {}: no volume puts it in the pod", component.program(), quoted(flag)),
        );
        return Some(finding.fatal_if(!may_be_patched).help(help));
    };
    let lacking = subject
        .nodes()
        .iter()
        .filter(|node| node.node.is_control_plane() && !is_visible(&on_node))
        .find(|node| node.on_host(&on_node).is_none())?;
    let help = if subject.is_topology() {
        in_topology
    } else {
        "add it to that node's `extraMounts`, unless its image has the file".into()
    };
    let finding = Finding::warning(
        Code::FileNotMounted,
        value.origin,
        format!("no mount puts the file of {} on {}", quoted(flag), lacking.container),
    );
    Some(finding.related(lacking.node.origin, "this node lacks it").help(help))
}
