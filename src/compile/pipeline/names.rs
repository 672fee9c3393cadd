//! A cluster's name, read without the rest of its topology, so that a mistake elsewhere cannot stop a `down`.

use super::run::variable;
use super::{Run, detect};
use crate::base::diagnostic::{Code, Finding, Origin, nearest, quoted};
use crate::base::yaml::Value;
use crate::kind::Target;
use crate::{check, kind, topology};

impl Run<'_> {
    /// The name of the cluster. A valid one that is stated is enough, unless a mistake may have hidden a part of it.
    pub fn name(&mut self, files: Vec<Value>) -> Option<String> {
        self.read_name(files).map(|(name, _)| name)
    }

    /// Returns the name, and whether it is a default: `kind`, or the bare key of one of `clusters`.
    fn read_name(&mut self, files: Vec<Value>) -> Option<(String, bool)> {
        let (options, host) = (self.options, self.paths.host);
        if options.name.as_ref().is_none_or(String::is_empty) {
            self.findings.extend(misspelt_name(&files));
        }
        self.findings
            .extend(files.iter().filter_map(detect::foreign_header));
        let layers = self.flags.over(files.clone(), self.cluster.clone());
        let stated = topology::read_name(
            layers,
            &|name| variable(name, options, host),
            &mut self.findings,
        );
        if !self.findings.has_errors() {
            self.findings.extend(
                stated
                    .as_ref()
                    .map_or_else(|| empty_variable(&files), check::unusable_cluster_name),
            );
        }
        if self.findings.has_errors() {
            return None;
        }
        let needs_a_valid_topology = stated.is_none() || files.iter().any(has_stray_clusters);
        let is_default = stated
            .as_ref()
            .is_none_or(|name| Some(&name.value) == self.cluster.as_ref());
        let name = stated.map_or(kind::DEFAULT_NAME.into(), |name| name.value);
        if needs_a_valid_topology {
            self.topology(files, Target::default(), |_, _| Some(()))?;
        }
        Some((name, is_default))
    }

    /// The name of a cluster that may be deleted. Where a name was meant and came out empty, the default that
    /// takes its place is someone else's cluster.
    pub fn explicit_name(&mut self, mut files: Vec<Value>) -> Option<String> {
        let (name, is_default) = self.read_name(files.clone())?;
        if !is_default {
            return Some(name);
        }
        let options = self.options;
        if let Some(key) = &self.cluster {
            let own: Vec<Value> = files
                .iter()
                .filter_map(|file| file.at(&["clusters", key]))
                .cloned()
                .collect();
            files.extend(own);
        }
        let left_blank =
            last_name(&files).filter(|name| name.is_null() && name.origin.shown().is_empty());
        let (origin, source) = if let Some(finding) = empty_variable(&files) {
            return self.refuse(finding);
        } else if let Some(blank) = left_blank {
            (blank.origin, "`name`")
        } else if options.name.as_deref() == Some("") {
            (Origin::DEFAULT, "--name")
        } else if options.ambient_name.as_deref() == Some("") && last_name(&files).is_none() {
            (Origin::DEFAULT, topology::NAME_VARIABLE)
        } else {
            return Some(name);
        };
        let message = format!(
            "{source} is empty, so the cluster {} is left alone",
            quoted(&name)
        );
        self.refuse(
            Finding::error(Code::InvalidName, origin, message)
                .help("give it the name that you mean, or leave it out"),
        )
    }
}

/// A key that was probably meant to give the name, after the last layer that does.
fn misspelt_name(layers: &[Value]) -> Option<Finding> {
    let last_named = layers.iter().rposition(|layer| layer.get("name").is_some());
    let mut keys = layers
        .iter()
        .skip(last_named.map_or(0, |last| last + 1))
        .flat_map(|layer| layer.entries())
        .map(|(key, _)| key);
    let key =
        keys.find(|key| !key.starts_with("x-") && nearest(key, ["name", "clusterName"]).is_some())?;
    let finding = Finding::error(
        Code::UnknownField,
        key.origin,
        format!("unknown field {}", quoted(key)),
    );
    Some(finding.help("did you mean `name`?"))
}

fn last_name(layers: &[Value]) -> Option<&Value> {
    layers.iter().rev().find_map(|layer| layer.get("name"))
}

/// For a topology with no name: a variable that was to give it, with no `:-}` to say that it may be empty.
fn empty_variable(layers: &[Value]) -> Option<Finding> {
    let name = last_name(layers)?;
    if name.as_str()?.contains(":-}") {
        return None;
    }
    let finding = Finding::error(
        Code::InvalidName,
        name.origin,
        "the name expands to nothing",
    );
    Some(finding.help("set the variable, or give it a default, as in `${NAME:-kind}`"))
}

/// Whether `clusters` may be misspelt or indented too far. It would have made other names.
fn has_stray_clusters(file: &Value) -> bool {
    fn holds_the_key(node: &Value) -> bool {
        node.items().iter().any(holds_the_key)
            || node
                .entries()
                .any(|(key, value)| **key == "clusters" || holds_the_key(value))
    }
    let mut fields = file
        .entries()
        .filter(|(key, _)| key.as_str() != "clusters" && !key.starts_with("x-"));
    fields.any(|(key, value)| nearest(key, ["clusters"]).is_some() || holds_the_key(value))
}
