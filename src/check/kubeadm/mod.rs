//! Holds the rules that need only kubeadm's configuration, and so judge the output of every format.

mod apis;
pub(super) mod arguments;
mod characters;
mod cpu_policy;
mod fields;
pub(super) mod files;
mod gates;
mod issuer;
mod metadata;
mod mounts;
mod networking;
mod nodes;
mod overridden;
mod patches_folder;
mod subject;
mod values;
mod volumes;

pub(crate) use self::subject::Subject;
use crate::base::diagnostic::Findings;

const RULES: &[fn(&Subject<'_>, &mut Findings)] = &[
    apis::check,
    arguments::check,
    characters::check,
    cpu_policy::check,
    fields::check,
    files::check,
    gates::check,
    issuer::check,
    metadata::check,
    mounts::check,
    networking::check,
    nodes::check,
    overridden::check,
    patches_folder::check,
    // After `arguments` and `fields`, whose findings it does not repeat.
    values::check,
    volumes::check,
];

pub(crate) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    for rule in RULES {
        rule(subject, findings);
    }
}
