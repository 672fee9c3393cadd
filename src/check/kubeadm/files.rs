//! Checks the files that a component is told to read: that it can reach them, and what they hold.

use super::{Subject, volumes};
use crate::base::common::NodePath;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, quoted};
use crate::base::k8s::Component;
use crate::base::k8s::flag_line::reads_a_file;
use crate::base::limits;
use crate::base::yaml::Value;
use crate::kubeadm::{KubeadmNode, paths};

const IN_ANY_CONTAINER: [&str; 2] = ["/dev", "/proc"];
/// The folders in which a node has files without any mount.
const IN_NODE_IMAGE: [&str; 7] = [
    "/etc/kubernetes",
    "/etc/ssl",
    "/etc/pki",
    "/etc/ca-certificates",
    "/usr",
    "/dev",
    "/proc",
];
/// The starts of the names that kubeadm writes in the certificates' folder.
const KUBEADM_CERTIFICATES: [&str; 5] = ["ca.", "sa.", "apiserver", "front-proxy-", "etcd/"];

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    for component in Component::CONTROL_PLANE {
        let flags = subject
            .config
            .cluster
            .at(component.args_path())
            .into_iter()
            .flat_map(|flags| flags.entries());
        for (flag, value) in flags
            .filter(|(flag, _)| reads_a_file(flag))
            .take(limits::DIAGNOSTICS)
        {
            findings.extend(unreachable(component, flag, value, subject));
        }
    }
    findings.extend(read_only_audit_log(subject));
    findings.extend(scheduler_without_kubeconfig(subject));
    for node in subject.hand_patched_nodes() {
        findings.extend(missing_patches(node));
    }
}

fn unreachable(
    component: Component,
    flag: &str,
    value: &Value,
    subject: &Subject<'_>,
) -> Option<Finding> {
    let text = value
        .as_str()
        .filter(|text| !text.is_empty() && !text.contains("$("))?;
    let (config, path) = (subject.config, NodePath::new(text));
    let help = |for_kind_config: String| {
        if subject.is_topology() {
            format!(
                "move it to `{}.files`, with the file's path on the host",
                component.field()
            )
        } else {
            for_kind_config
        }
    };
    let kubeadm_volumes = volumes::kubeadm_volumes(component, config);
    let is_in_pod_already = kubeadm_volumes
        .iter()
        .map(|own| own.path)
        .chain(IN_ANY_CONTAINER)
        .any(|folder| path.is_in(folder));
    let on_node = match paths::on_node(config.cluster, component, &path) {
        None if is_in_pod_already => Some(path),
        mounted => mounted,
    };
    let Some(on_node) = on_node else {
        let (code, cause) = if text.starts_with('/') {
            (Code::FileNotMounted, "no volume puts it in the pod")
        } else {
            (
                Code::RelativePath,
                "the path is one in its pod, and not on the host",
            )
        };
        // A patches directory may add volumes that cannot be seen from here.
        let may_be_patched = config.first().is_some_and(|first| {
            first.kubelet_patch.is_none() && first.registration.get("patches").is_some()
        });
        let message = format!(
            "{} cannot read the file of {}: {cause}",
            component.program(),
            quoted(flag)
        );
        let help = help(format!(
            "add it to `{}.extraVolumes`, and to `extraMounts` on every control plane",
            component.field()
        ));
        return Some(
            Finding::error(code, value.origin, message)
                .fatal_if(!may_be_patched)
                .help(help),
        );
    };
    if is_on_every_node(&on_node, subject) {
        return None;
    }
    let lacking = subject
        .nodes()
        .iter()
        .find(|node| node.is_control_plane() && paths::on_host(node.mounts, &on_node).is_none())?;
    let message = format!(
        "no mount puts the file of {} on {}",
        quoted(flag),
        lacking.hostname
    );
    let finding = Finding::warning(Code::FileNotMounted, value.origin, message)
        .related(lacking.origin, "this node lacks it");
    Some(finding.help(help(
        "add it to that node's `extraMounts`, unless its image has the file".into(),
    )))
}

/// Whether kubeadm or the node image may put a file at `path`, so that it needs no mount.
pub(in crate::check) fn is_on_every_node(path: &NodePath, subject: &Subject<'_>) -> bool {
    if let Some(name) = path.inside(volumes::certificates_folder(subject.config)) {
        return KUBEADM_CERTIFICATES
            .iter()
            .any(|start| name.starts_with(start));
    }
    IN_NODE_IMAGE.iter().any(|folder| path.is_in(folder))
        && (!path.is_in("/etc/kubernetes") || path.as_str().contains(".conf"))
}

/// Returns the text of a host file that is mounted in `node` at `path`.
pub(super) fn mounted_text(
    node: &KubeadmNode<'_>,
    path: &NodePath,
    origin: Origin,
    subject: &Subject<'_>,
) -> Option<String> {
    let places = subject
        .paths
        .places_of(&paths::on_host(node.mounts, path)?, origin);
    places
        .iter()
        .find_map(|place| subject.paths.host.text(place))
}

fn read_only_audit_log(subject: &Subject<'_>) -> Option<Finding> {
    let cluster = subject.config.cluster;
    let flag = cluster.at(&Component::ApiServer.arg_path("audit-log-path"))?;
    let path = NodePath::new(flag.as_str().filter(|path| path.starts_with('/'))?);
    let volumes = cluster.at(&["apiServer", "extraVolumes"])?.items().iter();
    let holders = volumes
        .filter_map(|volume| Some((volume, path.inside(volume.str_at(&["mountPath"])?)?.len())));
    let (innermost, _) = holders.min_by_key(|(_, rest)| *rest)?;
    let read_only = innermost
        .get("readOnly")
        .filter(|value| value.to_json() == true)?;
    let finding = Finding::warning(
        Code::ConflictingSettings,
        flag.origin,
        "kube-apiserver cannot write its audit log in a read-only volume",
    );
    Some(
        finding
            .related(read_only.origin, "read-only")
            .help("give the log a writable volume of its own"),
    )
}

fn scheduler_without_kubeconfig(subject: &Subject<'_>) -> Option<Finding> {
    let flag = subject
        .config
        .cluster
        .at(&Component::Scheduler.arg_path("config"))?;
    let on_node = paths::on_node(
        subject.config.cluster,
        Component::Scheduler,
        &NodePath::new(flag.as_str()?),
    )?;
    let text = mounted_text(subject.config.first()?, &on_node, flag.origin, subject)?;
    if text.lines().any(|line| {
        line.split('#')
            .next()
            .unwrap_or_default()
            .contains("kubeconfig")
    }) {
        return None;
    }
    let message =
        "kube-scheduler exits: with `config` it ignores `--kubeconfig`, and this file names none";
    let help = "add `clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}` to the file";
    Some(Finding::error(Code::MissingSetting, flag.origin, message).help(help))
}

fn missing_patches(node: &KubeadmNode<'_>) -> Option<Finding> {
    let directory = node.registration.at(&["patches", "directory"])?;
    let folder = NodePath::new(directory.as_str().filter(|folder| !folder.is_empty())?);
    let holds_a_mount = node
        .mounts
        .iter()
        .any(|mount| NodePath::new(&mount.container_path).is_in(folder.as_str()));
    if holds_a_mount || paths::on_host(node.mounts, &folder).is_some() {
        return None;
    }
    let message = format!(
        "kubeadm fails on a missing folder of patches, and no mount puts {folder} on {}",
        node.hostname
    );
    let may_be_there = node.has_own_image
        || ["/kind", "/tmp", "/etc"]
            .iter()
            .any(|usual| folder.is_in(usual));
    let finding =
        Finding::error(Code::FileNotMounted, directory.origin, message).fatal_if(!may_be_there);
    Some(
        finding
            .related(node.origin, "this node lacks it")
            .help("mount the folder in that node"),
    )
}
