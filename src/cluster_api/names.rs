//! Names the objects. A name depends only on its own pool, so an edit elsewhere replaces no machine.

use std::collections::HashMap;

use super::group::MachineGroup;
use crate::base::diagnostic::{Code, Finding, Findings, Traced, quoted};
use crate::base::fingerprint::fingerprint;
use crate::base::k8s::is_dns_subdomain;
use crate::kind::DEFAULT_NAME;

/// The names of a Cluster and of a MachineDeployment become the values of labels.
const LONGEST: usize = 63;
const HASH_LENGTH: usize = 10;

/// Returns the cluster's name, or the default after reporting one that Cluster API refuses.
pub(super) fn cluster_name(
    name: Option<&Traced<String>>,
    findings: &mut Findings,
) -> Traced<String> {
    let default = Traced {
        value: DEFAULT_NAME.into(),
        ..Traced::default()
    };
    let Some(name) = name else { return default };
    let finding = if name.len() > LONGEST {
        let message = format!(
            "the name has {} characters, too many for a Cluster",
            name.len()
        );
        Finding::error(Code::NameTooLong, name.origin, message)
            .help(format!("use at most {LONGEST} characters"))
    } else if !is_dns_subdomain(name) {
        let message = format!("{} is not a valid name for a Cluster", quoted(name));
        Finding::error(Code::InvalidName, name.origin, message).help(
            "write lower-case letters, digits, `-` and `.`, with a letter or digit at each end",
        )
    } else {
        return name.clone();
    };
    findings.push(finding);
    default
}

/// Joins words into a valid name. If they must be changed or cut for that, a hash keeps it distinct.
pub(super) fn joined(words: &[&str]) -> String {
    let name = words.join("-");
    if name.len() <= LONGEST && is_dns_subdomain(&name) {
        return name;
    }
    let mut readable = name
        .to_lowercase()
        .replace(|each: char| !each.is_ascii_alphanumeric(), "-");
    readable.truncate(LONGEST - HASH_LENGTH - 1);
    with_hash(readable.trim_end_matches('-'), &name)
}

/// Appends a hash of `content`, so that other content gets another name.
pub(super) fn with_hash(name: &str, content: &str) -> String {
    format!("{name}-{}", &fingerprint([content])[..HASH_LENGTH])
}

/// Refuses two MachineDeployments of one name, such as those of the pools `web-a` and `web` in the zone `a`.
pub(super) fn check_distinct(groups: &[MachineGroup], findings: &mut Findings) {
    let mut taken = HashMap::new();
    for group in groups {
        if let Some(earlier) = taken.insert(&group.name, group.pool.origin) {
            let message = format!(
                "two MachineDeployments would be named {}",
                quoted(&group.name)
            );
            findings.push(
                Finding::error(Code::InvalidName, group.pool.origin, message)
                    .related(earlier, "this pool gives the same name")
                    .help("rename a pool, or a value that it is spread over"),
            );
        }
    }
}
