//! Checks the names of the cluster and its nodes.

use std::collections::HashMap;

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Traced, quoted};
use crate::base::k8s::is_dns_subdomain;
use crate::kind;
use crate::kind::{Config, DEFAULT_NAME};

const LONGEST_NAME: usize = 63;

/// Reports an invalid cluster name, and replaces it with the default. It must run before the
/// effective config is built, which copies the name for each node.
pub(crate) fn check_cluster_name(config: &mut Config, findings: &mut Findings) {
    let name = &config.name;
    let suffix = if config.control_planes().count() > 1 {
        "-external-load-balancer"
    } else {
        "-control-plane"
    };
    let longest = LONGEST_NAME - suffix.len();
    let finding = if name.len() > longest {
        let message = format!(
            "the name has {} characters, and kind hangs when NAME{suffix} passes {LONGEST_NAME}",
            name.len()
        );
        Finding::error(Code::NameTooLong, name.origin, message)
            .help(format!("use at most {longest} characters"))
    } else if !is_dns_subdomain(&format!("{}{suffix}", **name)) {
        invalid_cluster_name(name)
    } else {
        return;
    };
    findings.push(finding);
    config.name.value = DEFAULT_NAME.into();
}

/// Reports a name that no cluster can have.
pub(crate) fn unusable_cluster_name(name: &Traced<String>) -> Option<Finding> {
    if kind::is_cluster_name(name) {
        return None;
    }
    Some(invalid_cluster_name(name))
}

fn invalid_cluster_name(name: &Traced<String>) -> Finding {
    Finding::error(
        Code::InvalidName,
        name.origin,
        format!("{} is not a valid cluster name", quoted(name)),
    )
    .help("write lower-case letters, digits, `-` and `.`, and start with a letter or digit")
}

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let mut seen = HashMap::new();
    let real = subject
        .nodes()
        .iter()
        .map(|node| (&node.name, node.name.origin.or(node.node.origin)));
    let simulated = subject
        .simulated_pools()
        .iter()
        .flat_map(|pool| &pool.nodes)
        .filter_map(|node| node.name.as_ref());
    for (name, origin) in real.chain(simulated.map(|name| (name, name.origin))) {
        if !is_dns_subdomain(name) {
            let lead = if subject.simulated_pools().is_empty() {
                "write"
            } else {
                "give a `nodeName` of"
            };
            let help = format!(
                "{lead} lower-case letters, digits, `-` and `.`, with a letter or digit at each end"
            );
            findings.push(
                Finding::error(
                    Code::InvalidName,
                    origin,
                    format!("{} is not a valid node name", quoted(name)),
                )
                .help(help),
            );
        } else if name.len() > LONGEST_NAME {
            let message = format!(
                "the node name {} has {} characters, too many for its hostname label",
                quoted(name),
                name.len()
            );
            findings.push(
                Finding::error(Code::NameTooLong, origin, message).help(format!(
                    "use at most {LONGEST_NAME}, the node's number included"
                )),
            );
        }
        if let Some(earlier) = seen.insert(name.as_str(), origin) {
            let (main, other) = if name.origin.is_stated() {
                (origin, earlier)
            } else {
                (earlier, origin)
            };
            let finding = Finding::error(
                Code::DuplicateNodeName,
                main,
                format!("two nodes are named {}", quoted(name)),
            );
            findings.push(
                finding
                    .related(other, "this gives the same name")
                    .help("give each its own name"),
            );
        }
    }
}
