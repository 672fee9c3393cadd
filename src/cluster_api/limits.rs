//! Refuses what is past the limits of Cluster API's schemas, and warns of text that cloud-init would change.

use super::jinja;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, quoted};
use crate::base::k8s::{Component, NODE_LABELS};
use crate::base::yaml::Value;
use crate::kubeadm::TAINTS_PATH;

/// The items of a list of flags, taints, volumes, names or failure domains.
const ITEMS: usize = 100;
const FILES: usize = 200;
const FILE_CONTENT: usize = 10_240;
const PATH: usize = 512;
const FLAG_NAME: usize = 256;
const FLAG_VALUE: usize = 1_024;
const CERTIFICATE_NAME: usize = 253;
/// `kubectl apply` keeps a copy of an object in an annotation, and those may hold 256 KiB together.
const SPEC_BYTES: usize = 200 << 10;

fn check(what: &str, size: usize, limit: usize, origin: Origin, help: &str) -> Option<Finding> {
    if size <= limit {
        return None;
    }
    let message = format!("Cluster API takes at most {limit} {what}, and here there are {size}");
    Some(Finding::error(Code::LimitExceeded, origin, message).help(help))
}

fn check_length(
    what: &str,
    text: &str,
    limit: usize,
    origin: Origin,
    help: &str,
) -> Option<Finding> {
    let length = text.chars().count();
    check(
        &format!("characters in {what}"),
        length,
        limit,
        origin,
        help,
    )
}

pub(super) fn check_items(what: &str, count: usize, origin: Origin) -> Option<Finding> {
    check(what, count, ITEMS, origin, "use fewer")
}

pub(super) fn check_file(path: &str, content: &str, cause: Origin, findings: &mut Findings) {
    let help = "shorten it, or put it in the machine's image";
    let too_long = check_length("a file", content, FILE_CONTENT, cause, help);
    findings.extend(too_long.or(check_length(
        "a path",
        path,
        PATH,
        cause,
        "use a shorter name",
    )));
}

/// Checks the size of one pool's `KubeadmConfigSpec`.
pub(super) fn check_spec(files: usize, bytes: usize, pool: Origin) -> Option<Finding> {
    if bytes > SPEC_BYTES {
        let message = format!(
            "this pool's config has {} KiB, too much for `kubectl apply`",
            bytes >> 10
        );
        let help = format!(
            "keep it within {} KiB, by putting files in the machine's image",
            SPEC_BYTES >> 10
        );
        return Some(Finding::error(Code::LimitExceeded, pool, message).help(help));
    }
    check(
        "files on a machine",
        files,
        FILES,
        pool,
        "use fewer files and registries",
    )
}

/// Checks a `ClusterConfiguration`, `InitConfiguration` or `JoinConfiguration` whose flags are maps.
pub(super) fn check_document(document: &Value, findings: &mut Findings) {
    for component in Component::ALL {
        if let Some(flags) = document.at(component.args_path()) {
            check_flags(flags, findings);
        }
        if let Some(volumes) = document.at(&[component.field(), "extraVolumes"]) {
            findings.extend(check_items(
                "files and mounts of a component",
                volumes.items().len(),
                volumes.origin,
            ));
            for (_, field) in volumes.items().iter().flat_map(|volume| volume.entries()) {
                findings.extend(check_text("a path", field, PATH, "use a shorter one"));
            }
        }
    }
    if let Some(taints) = document.at(&TAINTS_PATH) {
        findings.extend(check_items("taints", taints.items().len(), taints.origin));
    }
    if let Some(names) = document.at(&["apiServer", "certSANs"]) {
        findings.extend(check_items(
            "names for a certificate",
            names.items().len(),
            names.origin,
        ));
        for name in names.items() {
            findings.extend(check_text(
                "a name",
                name,
                CERTIFICATE_NAME,
                "use a shorter one",
            ));
        }
    }
    if let Some(folder) = document.at(&["etcd", "local", "dataDir"]) {
        findings.extend(check_text("a path", folder, PATH, "use a shorter one"));
    }
}

fn check_flags(flags: &Value, findings: &mut Findings) {
    findings.extend(check_items(
        "flags of a program",
        flags.entries().count(),
        flags.origin,
    ));
    for (name, value) in flags.entries() {
        findings.extend(check_length(
            "a flag's name",
            name,
            FLAG_NAME,
            name.origin,
            "correct it",
        ));
        let (what, help) = if **name == NODE_LABELS {
            (
                "the labels that a kubelet sets".into(),
                "use fewer or shorter labels",
            )
        } else {
            (
                format!("the flag {}", quoted(name)),
                "shorten it, or use a config file",
            )
        };
        findings.extend(check_text(&what, value, FLAG_VALUE, help));
    }
}

fn check_text(what: &str, value: &Value, limit: usize, help: &str) -> Option<Finding> {
    check_length(what, value.as_str()?, limit, value.origin, help)
        .or_else(|| jinja::check(what, value))
}
