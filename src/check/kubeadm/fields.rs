//! Checks the names and types of the fields that patches set.

use std::collections::HashSet;
use std::rc::Rc;

use indexmap::IndexMap;

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Fix, Traced, quoted};
use crate::base::k8s::fields::{Field, Type};
use crate::base::k8s::{Document, fields, misplaced, support};
use crate::base::yaml::{Value, ValueKind};
use crate::kubeadm::Release;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let config = subject.config;
    let mut check = |document: Document, tree: &Value, release: Release| {
        FieldChecker {
            document,
            release,
            api_assumption: config.api_assumption.as_deref(),
            findings,
        }
        .check_value(tree, document.kind(), fields::of(document));
    };
    for (document, tree) in config.shared_documents() {
        if config.edited.contains(&document) {
            check(document, tree, config.release);
        }
    }
    for node in subject.hand_patched_nodes() {
        check(node.reads, node.registration, node.release);
    }
    let mut seen = HashSet::new();
    for node in subject.nodes() {
        if let Some(patch) = node
            .kubelet_patch
            .filter(|patch| seen.insert(Rc::as_ptr(patch)))
        {
            check(Document::Kubelet, patch, node.release);
        }
    }
}

struct FieldChecker<'a> {
    document: Document,
    release: Release,
    api_assumption: Option<&'a str>,
    findings: &'a mut Findings,
}

impl FieldChecker<'_> {
    fn check_value(&mut self, value: &Value, name: &str, of_type: &Type) {
        match (of_type, &value.value) {
            (_, ValueKind::Null) | (Type::Arguments, _) => {}
            (Type::List(item_type), ValueKind::List(items)) => {
                for item in items {
                    self.check_value(item, name, item_type);
                }
            }
            (Type::Map(entry_type), ValueKind::Map(map)) => {
                for (key, entry) in map.iter() {
                    self.check_value(entry, key, entry_type);
                }
            }
            (Type::Struct { fields, open }, ValueKind::Map(map)) => {
                for (key, each) in map.iter() {
                    match fields.get(key.as_str()) {
                        Some(field)
                            if field.exists_in(self.release.api) || !key.origin.is_stated() =>
                        {
                            self.findings.extend(self.too_new(key, field));
                            self.check_value(each, key, &field.of_type);
                        }
                        Some(_) => self.findings.push(
                            self.ignored(key, name)
                                .help(format!(
                                    "kubeadm's {} lacks it; remove it",
                                    self.release.api
                                ))
                                .assuming(self.api_assumption.map(Into::into)),
                        ),
                        None if *open || self.findings.is_full(Code::UnknownField) => {}
                        None => self.findings.push(self.unknown(key, name, fields)),
                    }
                }
            }
            _ if !value.origin.is_stated() || fits(value, of_type) => {}
            _ => {
                let finding = wrong_type(value, name, of_type);
                self.findings
                    .push(finding.assuming(choices_assumption(of_type, self.release)));
            }
        }
    }

    fn too_new(&self, key: &Traced<String>, field: &Field) -> Option<Finding> {
        let (first, minor) = (field.first?, self.release.kubernetes.without_patch());
        if minor >= first || support::checked_around(minor).any(|checked| checked >= first) {
            return None;
        }
        let message = format!(
            "Kubernetes {minor} has no field {} yet, so it is ignored",
            quoted(key)
        );
        let help = if support::is_checked(first) {
            format!("remove it, or use Kubernetes {first} or later")
        } else {
            format!("remove it, or use a release that has it: none before {first} does")
        };
        Some(Finding::warning(Code::UnknownField, key.origin, message).help(help))
    }

    fn unknown(
        &self,
        key: &Traced<String>,
        parent: &str,
        fields: &IndexMap<&'static str, Field>,
    ) -> Finding {
        let holder = fields.iter().find(|(_, field)| {
            matches!(field.of_type, Type::Struct { .. }) && field.of_type.child(key).is_some()
        });
        let help = misplaced::fix(key, &fields.keys().copied().collect::<Vec<_>>())
            .or_else(|| {
                holder.map(|(name, _)| format!("is it meant to be indented under `{name}`?").into())
            })
            .unwrap_or_else(|| {
                "check its spelling and indentation; allow this code if the field is new".into()
            });
        let finding = self.ignored(key, parent).help(help);
        // A version of kubeadm's API is closed, but the kubelet and kube-proxy gain fields with each release.
        if self.document.is_kubeadms() {
            finding.loses(format!("{} is lost", quoted(key)))
        } else {
            finding
        }
    }

    fn ignored(&self, key: &Traced<String>, parent: &str) -> Finding {
        let place = if parent == self.document.kind() {
            parent.into()
        } else {
            format!("{} of {}", quoted(parent), self.document.kind())
        };
        Finding::warning(
            Code::UnknownField,
            key.origin,
            format!("{place} has no field {}, so it is ignored", quoted(key)),
        )
    }
}

/// Returns the assumption behind an unknown keyword, on a release that our table does not cover.
pub(super) fn choices_assumption(of_type: &Type, release: Release) -> Option<String> {
    let minor = release.kubernetes.without_patch();
    let is_guess = matches!(of_type, Type::Keyword(_))
        && release.kubernetes_is_known
        && !support::is_checked(minor);
    if !is_guess {
        return None;
    }
    Some(format!(
        "this assumes that Kubernetes {minor} has no other choice"
    ))
}

fn wrong_type(value: &Value, name: &str, of_type: &Type) -> Finding {
    let (wanted, found, help) = match &value.value {
        ValueKind::Plain(text) if of_type.takes(text) => {
            let sort = if value.to_json().is_boolean() {
                "the boolean "
            } else {
                "the number "
            };
            (&Type::String, sort, Fix::Quote(text.clone()))
        }
        ValueKind::Text(text) if fits(&Value::plain(text, value.origin), of_type) => {
            (of_type, "the string ", Fix::unquote(text))
        }
        _ => (of_type, "", of_type.fix(value.as_str().unwrap_or_default())),
    };
    let message = format!(
        "{} must be {}, not {found}{}",
        quoted(name),
        wanted.describe(),
        value.describe()
    );
    Finding::error(Code::InvalidValue, value.origin, message).help(help)
}

fn fits(value: &Value, of_type: &Type) -> bool {
    if value.as_str().is_none() {
        return false;
    }
    let json = value.to_json();
    match of_type {
        Type::Boolean => json.is_boolean(),
        Type::Integer => json.is_i64(),
        Type::Number => json.is_number(),
        _ => json.as_str().is_some_and(|text| of_type.takes(text)),
    }
}
