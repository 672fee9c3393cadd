//! Applies patches to one document, as kind does.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::{Action, Edit, Release, operation};
use crate::base::diagnostic::{Code, Finding, Findings, Origin, quoted};
use crate::base::k8s::{Component, Document, KubeadmApi, key_of, parts};
use crate::base::yaml::{Budget, Size, Value, ValueKind};
use crate::kubeadm::arguments;
use crate::kubeadm::arguments::PORTABLE_ARGUMENTS;

const CERT_SANS: [&str; 2] = ["apiServer", "certSANs"];

pub(super) struct Patcher<'a> {
    pub any_current_api: bool,
    pub budget: Budget,
    pub findings: &'a mut Findings,
}

impl Patcher<'_> {
    /// Applies the matching edits to a document whose arguments are maps. On v1beta4 they are maps
    /// again afterwards. Returns `None` if the result exceeds a limit.
    pub fn apply<'e>(
        &mut self,
        tree: &mut Value,
        document: Document,
        release: Release,
        edits: impl Iterator<Item = &'e Edit>,
    ) -> Option<()> {
        let mut cert_sans = Union::default();
        // JSON pointers address arguments in kind's shape, so a run of operations keeps the lists.
        let mut has_lists = false;
        for edit in edits {
            self.spend(Size::text(""), edit.kind.origin)?;
            let api = edit.tried_on(release.api(), self.any_current_api);
            if !edit.matches(document, api) {
                continue;
            }
            if has_lists && !edit.is_json() {
                self.restore_maps(tree, release)?;
                has_lists = false;
            }
            match &edit.action {
                Action::Merge(body) => {
                    self.spend(Size::of(body), body.origin)?;
                    let cert_sans = if release.adds_cert_sans() {
                        Some(&mut cert_sans)
                    } else {
                        None
                    };
                    merge(tree, body, api, edit.api_version.is_some(), cert_sans);
                }
                Action::Add(body) => {
                    let mut body = body.clone();
                    arguments::normalize(&mut body);
                    let work = add(tree, &body, "");
                    self.spend(Size::of(&body).plus(work), body.origin)?;
                }
                Action::Operations(operations) => {
                    if api.has_argument_lists() && !has_lists {
                        has_lists = true;
                        arguments::reshape(tree, api);
                    }
                    self.apply_operations(tree, operations, release)?;
                    cert_sans = Union::default();
                }
            }
            if self.any_current_api && has_lists {
                has_lists = false;
                self.restore_maps(tree, release)?;
            } else if self.any_current_api {
                arguments::normalize(tree);
            }
        }
        if has_lists {
            self.restore_maps(tree, release)
        } else {
            Some(())
        }
    }

    fn restore_maps(&mut self, tree: &mut Value, release: Release) -> Option<()> {
        if !self.any_current_api {
            self.findings
                .extend(check_argument_shapes(tree, KubeadmApi::V1beta4, release));
        }
        arguments::normalize(tree);
        self.spend(Size::of(tree), tree.origin)
    }

    pub fn spend(&mut self, size: Size, origin: Origin) -> Option<()> {
        self.findings.accept(self.budget.spend(size, origin))
    }

    fn apply_operations(
        &mut self,
        tree: &mut Value,
        operations: &[Value],
        release: Release,
    ) -> Option<()> {
        for operation in operations {
            let mut outcome = operation::apply(tree, operation);
            if outcome.is_err() && self.any_current_api {
                arguments::normalize(tree);
                outcome = operation::apply(tree, operation);
            }
            let work = outcome.unwrap_or_else(|cause| {
                self.findings
                    .push(operation_error(operation, &cause, release));
                Size::of(tree)
            });
            self.spend(Size::of(operation).plus(work), operation.origin)?;
        }
        Some(())
    }
}

/// The set of a list's items. It is kept between patches, so that a patch costs only its own
/// length.
#[derive(Default)]
struct Union(HashSet<serde_json::Value>);

impl Union {
    fn add(&mut self, list: Option<Value>, more: &Value) -> Value {
        let mut items = match list.map(|list| list.value) {
            Some(ValueKind::List(items)) => items,
            _ => Vec::new(),
        };
        if items.len() != self.0.len() {
            self.0.clear();
            items.retain(|item| self.0.insert(item.to_json()));
        }
        items.extend(
            more.items()
                .iter()
                .filter(|item| self.0.insert(item.to_json()))
                .cloned(),
        );
        Value::new(ValueKind::List(items), more.origin)
    }
}

/// Applies a merge patch. From v0.32, kind merges `extraArgs` and `certSANs` by rules of its own.
fn merge(
    tree: &mut Value,
    body: &Value,
    api: KubeadmApi,
    is_pinned: bool,
    cert_sans: Option<&mut Union>,
) {
    let mut special_cases: Vec<(&[&str], Value)> = Vec::new();
    for path in Component::ALL.map(Component::args_path) {
        let Some(changes) = body.at(path) else {
            continue;
        };
        // An unpinned map merges as it does on every other version.
        let is_unpinned_map = !is_pinned && changes.as_map().is_some();
        if !api.has_argument_lists() || is_unpinned_map {
            continue;
        }
        let mut merged = tree
            .at_mut(path)
            .map_or(Value::empty_map(changes.origin), std::mem::take);
        if merged.as_map().is_none() {
            merged = arguments::to_map(&merged);
        }
        if changes.as_list().is_some() {
            merged.merge_patch(&arguments::to_map(changes));
        }
        special_cases.push((path, merged));
    }
    if let Some(known) = cert_sans
        && let Some(names) = body.at(&CERT_SANS)
    {
        let earlier = tree.at_mut(&CERT_SANS).map(std::mem::take);
        special_cases.push((&CERT_SANS, known.add(earlier, names)));
    }
    tree.merge_patch(body);
    for (path, value) in special_cases {
        tree.set(path, value);
    }
}

/// Reports arguments that are a map where `api` takes a list, or the reverse.
pub(super) fn check_argument_shapes(
    tree: &Value,
    api: KubeadmApi,
    release: Release,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for component in Component::ALL {
        let Some(arguments) = tree.at(component.args_path()) else {
            continue;
        };
        let wanted = match (&arguments.value, api.has_argument_lists()) {
            (ValueKind::Null, _) | (ValueKind::List(_), true) | (ValueKind::Map(_), false) => {
                continue;
            }
            (_, true) => "a list",
            (_, false) => "a map",
        };
        let message = format!(
            "kubeadm fails: its {api} takes arguments as {wanted}, not {}",
            arguments.describe()
        );
        findings.push(
            Finding::error(Code::ArgsShape, arguments.origin, message)
                .help(PORTABLE_ARGUMENTS)
                .assuming(release.api_assumption()),
        );
    }
    findings
}

/// Applies an [`Action::Add`], and returns the size of what it had to read again.
fn add(tree: &mut Value, body: &Value, key: &str) -> Size {
    match (&mut tree.value, &body.value) {
        (ValueKind::Map(map), ValueKind::Map(changes)) => {
            let mut work = Size::default();
            for (key, change) in changes.iter() {
                if change.is_null() {
                    map.swap_remove(key);
                } else {
                    work = work.plus(add(map.entry(key.clone()).or_default(), change, key));
                }
            }
            return work;
        }
        (ValueKind::List(_), ValueKind::List(items)) if !items.is_empty() => {
            *tree = Union::default().add(Some(std::mem::take(tree)), body);
        }
        (
            ValueKind::Text(old) | ValueKind::Plain(old),
            ValueKind::Text(new) | ValueKind::Plain(new),
        ) if arguments::COMMA_SEPARATED.contains(&key) => {
            let by_key: IndexMap<&str, &str> = parts(old)
                .chain(parts(new))
                .map(|part| (key_of(part), part))
                .collect();
            *tree = Value::text(
                by_key.into_values().collect::<Vec<_>>().join(","),
                body.origin,
            );
        }
        _ => tree.merge_patch(body),
    }
    Size::of(tree)
}

fn operation_error(operation: &Value, cause: &str, release: Release) -> Finding {
    let path = operation.get("path").unwrap_or(operation);
    let pointer = path.as_str().unwrap_or_default();
    let message = format!("kind fails on this operation: {cause}");
    if !pointer.contains("xtraArgs/") {
        let help = "`replace` and `remove` need the path to be there already, and `add` its parent; a merge patch needs neither";
        return Finding::error(Code::InvalidPatch, path.origin, message).help(help);
    }
    let shape = if release.api().has_argument_lists() {
        "a list"
    } else {
        "a map, or absent"
    };
    Finding::error(Code::ArgsShape, path.origin, message)
        .label(format!(
            "in kubeadm's {}, the arguments above {} are {shape}",
            release.api(),
            quoted(pointer.rsplit('/').next().unwrap_or_default())
        ))
        .help(PORTABLE_ARGUMENTS)
        .assuming(release.api_assumption())
}
