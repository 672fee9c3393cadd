//! Applies patches to one document, as kind does.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::{
    Change, Edit, Release,
    arguments::{self, PORTABLE_ARGUMENTS},
};
use crate::{
    diagnostic::{Code, Finding, Findings, Origin, quoted},
    k8s::{Component, Document, KubeadmApi, key_of, parts},
    limits,
    yaml::{Budget, Node, Size, Value},
};

const CERT_SANS: [&str; 2] = ["apiServer", "certSANs"];

pub(super) struct Patcher<'a> {
    pub any_current_api: bool,
    pub budget: Budget,
    pub findings: &'a mut Findings,
}

impl Patcher<'_> {
    /// Applies the edits that match, to a document whose arguments are maps and, on v1beta4, stay so.
    /// Gives `None` once they have grown past the limits.
    pub fn apply<'e>(
        &mut self,
        tree: &mut Node,
        document: Document,
        release: Release,
        edits: impl Iterator<Item = &'e Edit>,
    ) -> Option<()> {
        for edit in edits {
            self.spend(Size::text(""), edit.kind.origin)?;
            let api = edit.tried_on(release.api(), self.any_current_api);
            if !edit.matches(document, api) {
                continue;
            }
            match &edit.change {
                Change::Merge(body) => {
                    self.spend(Size::of(body), body.origin)?;
                    merge(tree, body, api, edit.api_version.is_some(), release);
                }
                Change::Add(body) => {
                    self.spend(Size::of(body), body.origin)?;
                    let mut body = body.clone();
                    arguments::normalize(&mut body);
                    add(tree, &body, "");
                }
                Change::Operations(operations) => self.operate(tree, operations, api, release)?,
            }
            if self.any_current_api {
                arguments::normalize(tree);
            }
        }
        Some(())
    }

    pub fn spend(&mut self, size: Size, origin: Origin) -> Option<()> {
        self.findings.accept(self.budget.spend(size, origin))
    }

    fn operate(&mut self, tree: &mut Node, operations: &[Node], api: KubeadmApi, release: Release) -> Option<()> {
        // A path is written for the shape that kind has.
        if api.has_argument_lists() {
            arguments::reshape(tree, api);
        }
        for operation in operations {
            self.spend(Size::of(tree).plus(Size::of(operation)), operation.origin)?;
            let mut outcome = operate(tree, operation);
            if outcome.is_err() && self.any_current_api {
                arguments::normalize(tree);
                outcome = operate(tree, operation);
            }
            match outcome {
                Ok(patched) => *tree = patched,
                Err(cause) => self.findings.push(failure(operation, &cause, release)),
            }
        }
        if api.has_argument_lists() {
            if !self.any_current_api {
                self.findings.extend(misshapen(tree, api, release));
            }
            arguments::normalize(tree);
        }
        Some(())
    }
}

/// A merge patch, but for the fields that kind merges in its own way from v0.32.
fn merge(tree: &mut Node, body: &Node, api: KubeadmApi, is_pinned: bool, release: Release) {
    let mut own_way: Vec<(&[&str], Node)> = Vec::new();
    for path in Component::ALL.map(Component::args_path).into_iter().filter(|_| api.has_argument_lists()) {
        // An unpinned map merges as it does on every other version.
        if let Some(changes) = body.at(path).filter(|changes| is_pinned || changes.as_map().is_none()) {
            let mut merged = tree.at(path).map_or(Node::empty_map(changes.origin), arguments::to_map);
            if changes.as_list().is_some() {
                merged.merge_patch(&arguments::to_map(changes));
            }
            own_way.push((path, merged));
        }
    }
    if let Some(names) = body.at(&CERT_SANS).filter(|_| release.adds_cert_sans()) {
        own_way.push((&CERT_SANS, union(tree.at(&CERT_SANS).unwrap_or(names), names)));
    }
    tree.merge_patch(body);
    for (path, value) in own_way {
        tree.set(path, value);
    }
}

/// Arguments in a shape that `api` does not take.
pub(super) fn misshapen(tree: &Node, api: KubeadmApi, release: Release) -> impl Iterator<Item = Finding> {
    let all = Component::ALL.into_iter().filter_map(|component| tree.at(component.args_path()));
    all.filter_map(move |arguments| {
        let wanted = match (&arguments.value, api.has_argument_lists()) {
            (Value::Null, _) | (Value::List(_), true) | (Value::Map(_), false) => return None,
            (_, true) => "a list",
            (_, false) => "a map",
        };
        let message = format!("kubeadm fails: its {api} takes arguments as {wanted}, not {}", arguments.describe());
        Some(
            Finding::error(Code::ArgsShape, arguments.origin, message)
                .help(PORTABLE_ARGUMENTS)
                .assuming(release.api_assumption()),
        )
    })
}

fn add(tree: &mut Node, body: &Node, key: &str) {
    match (&mut tree.value, &body.value) {
        (Value::Map(map), Value::Map(changes)) => {
            for (key, change) in changes.iter() {
                if change.is_null() {
                    map.shift_remove(key);
                } else {
                    add(map.entry(key.clone()).or_default(), change, key);
                }
            }
        }
        (Value::List(_), Value::List(items)) if !items.is_empty() => *tree = union(tree, body),
        (Value::Text(old) | Value::Plain(old), Value::Text(new) | Value::Plain(new))
            if arguments::COMMA_SEPARATED.contains(&key) =>
        {
            let by_key: IndexMap<&str, &str> = parts(old).chain(parts(new)).map(|part| (key_of(part), part)).collect();
            *tree = Node::text(by_key.into_values().collect::<Vec<_>>().join(","), body.origin);
        }
        _ => tree.merge_patch(body),
    }
}

fn union(old: &Node, new: &Node) -> Node {
    let mut seen = HashSet::new();
    let items = old.items().iter().chain(new.items()).filter(|item| seen.insert(item.to_json()));
    Node::list(items.cloned(), new.origin)
}

fn operate(tree: &Node, operation: &Node) -> Result<Node, String> {
    let parsed = serde_json::from_value(operation.to_json()).map_err(|error| error.to_string())?;
    let mut json = tree.to_json();
    json_patch::patch(&mut json, &[parsed]).map_err(|error| {
        let pointer = operation.str_at(&["path"]).unwrap_or_default();
        let mut ancestors = pointer.match_indices('/').map(|(at, _)| &pointer[..at]).chain([pointer]);
        let original = tree.to_json();
        match ancestors.find(|ancestor| original.pointer(ancestor).is_none_or(serde_json::Value::is_null)) {
            Some(missing) if matches!(error.kind, json_patch::PatchErrorKind::InvalidPointer) => {
                format!("there is no {}", quoted(missing))
            }
            _ => error.kind.to_string(),
        }
    })?;
    if depth(&json) > 2 * limits::DEPTH {
        return Err("the result is nested too deeply".into());
    }
    Ok(tree.updated(json, operation.get("value").unwrap_or(operation).origin))
}

fn depth(json: &serde_json::Value) -> usize {
    let children =
        json.as_array().into_iter().flatten().chain(json.as_object().into_iter().flat_map(|map| map.values()));
    children.map(depth).max().unwrap_or(0) + 1
}

fn failure(operation: &Node, cause: &str, release: Release) -> Finding {
    let path = operation.get("path").unwrap_or(operation);
    let pointer = path.as_str().unwrap_or_default();
    let message = format!("kind fails on this operation: {cause}");
    if !pointer.contains("xtraArgs/") {
        let help = "`replace` and `remove` need the path to be there already, and `add` its parent; a merge patch needs neither";
        return Finding::error(Code::InvalidPatch, path.origin, message).help(help);
    }
    let shape = if release.api().has_argument_lists() { "a list" } else { "a map, or absent" };
    Finding::error(Code::ArgsShape, path.origin, message)
        .label(format!(
            "in kubeadm's {}, the arguments above {} are {shape}",
            release.api(),
            quoted(pointer.rsplit('/').next().unwrap_or_default())
        ))
        .help(PORTABLE_ARGUMENTS)
        .assuming(release.api_assumption())
}
