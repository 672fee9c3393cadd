//! Flattens a document into settings, to tell which of a patch's settings take effect.

use std::collections::HashMap;

use super::{Action, Edit};
use crate::base::diagnostic::{Origin, quoted};
use crate::base::k8s::{Component, NODE_LABELS, REGISTER_WITH_TAINTS, key_of, parts};
use crate::base::limits;
use crate::base::yaml::{Value, ValueKind};
use crate::kubeadm::arguments;
use crate::kubeadm::listed_taint;

/// Paths are cut here, so that a long key costs its length once and not for each value under it.
const LONGEST_PATH: usize = 300;

#[derive(Clone, Debug)]
pub(crate) struct Setting {
    /// The setting's keys, joined with dots.
    pub path: String,
    /// The item's identity, if the setting is an item of a list or of a comma-separated argument.
    pub member: Option<String>,
    /// The value, or `None` if a patch removes the setting.
    pub value: Option<String>,
    pub origin: Origin,
}

impl Setting {
    /// The component and the argument that this sets.
    pub fn argument(&self) -> Option<(Component, &str)> {
        Component::ALL.into_iter().find_map(|component| {
            let mut name = self.path.as_str();
            for key in component.args_path() {
                name = name.strip_prefix(key)?.strip_prefix('.')?;
            }
            Some((component, name))
        })
    }

    pub fn is_argument(&self, name: &str) -> bool {
        self.argument()
            .is_some_and(|(_, argument)| argument == name)
    }

    pub fn is_taint(&self) -> bool {
        self.member.is_some()
            && (self.path == "nodeRegistration.taints" || self.is_argument(REGISTER_WITH_TAINTS))
    }

    /// Describes the setting for a message, such as "the label a=b".
    pub fn describe(&self) -> String {
        let Some(value) = &self.value else {
            return format!("the removal of {}", quoted(&self.path));
        };
        match (self.argument(), &self.member) {
            (Some((_, NODE_LABELS)), _) => format!("the label {value}"),
            (Some((_, "feature-gates")), _) => format!("the feature gate {value}"),
            _ if self.is_taint() => format!("the taint {value}"),
            (Some((component, name)), _) => format!("{} --{name}={value}", component.program()),
            (None, Some(member)) => format!("{} in {}", quoted(member), self.path),
            (None, None) => quoted(&format!("{}: {value}", self.path)),
        }
    }
}

/// The settings of a document whose arguments are maps.
pub(crate) fn settings(document: &Value) -> Vec<Setting> {
    let mut all = Vec::new();
    collect(document, "", "", &mut all);
    all
}

fn collect(tree: &Value, path: &str, key: &str, all: &mut Vec<Setting>) {
    let setting = |member: Option<&str>, value: Option<&str>, origin: Origin| Setting {
        path: path.into(),
        member: member.map(Into::into),
        value: value.map(Into::into),
        origin,
    };
    match &tree.value {
        ValueKind::Map(map) => {
            for (key, child) in map.iter() {
                let path: String = [path, if path.is_empty() { "" } else { "." }, key].concat();
                let cut = (LONGEST_PATH..path.len())
                    .find(|at| path.is_char_boundary(*at))
                    .unwrap_or(path.len());
                collect(child, &path[..cut], key, all);
            }
        }
        ValueKind::List(items) if items.is_empty() => {
            all.push(setting(None, Some("[]"), tree.origin));
        }
        ValueKind::List(items) => all.extend(items.iter().map(|item| {
            let (member, value) = identify(item, key);
            setting(Some(&member), Some(&value), item.origin)
        })),
        ValueKind::Plain(text) | ValueKind::Text(text)
            if arguments::COMMA_SEPARATED.contains(&key) =>
        {
            all.extend(
                parts(text).map(|part| setting(Some(key_of(part)), Some(part), tree.origin)),
            );
        }
        other => all.push(setting(None, other.as_str(), tree.origin)),
    }
}

/// Returns the identity of a list's item, which tells it from the other items, and its whole value.
fn identify(item: &Value, list: &str) -> (String, String) {
    if list == "taints"
        && let Ok(taint) = listed_taint(item)
    {
        let identity = format!("{}:{}", taint.key, taint.effect.as_str());
        return (identity, taint.to_string());
    }
    let value = if let Some(text) = item.as_str() {
        text.to_owned()
    } else {
        let mut json = item.to_json();
        json.sort_all_objects();
        json.to_string()
    };
    let identity = item.str_at(&["name"]).unwrap_or(&value).to_owned();
    (identity, value)
}

impl Edit {
    /// Returns the settings that the edit tries to make.
    pub fn settings(&self) -> Vec<Setting> {
        let of_body = |mut body: Value| {
            arguments::normalize(&mut body);
            settings(&body)
        };
        match &self.action {
            Action::Merge(body) | Action::Add(body) => of_body(body.clone()),
            Action::Operations(operations) => operations
                .iter()
                .filter_map(as_merge_patch)
                .flat_map(of_body)
                .collect(),
        }
    }
}

/// The merge patch that sets what an operation does, if there is one.
fn as_merge_patch(operation: &Value) -> Option<Value> {
    let is_index = |key: &str| key == "-" || key.parse::<isize>().is_ok();
    let pointer = operation
        .str_at(&["path"])?
        .split('/')
        .skip(1)
        .take(limits::DEPTH);
    let keys: Vec<String> = pointer
        .map(|key| key.replace("~1", "/").replace("~0", "~"))
        .collect();
    let mut keys: Vec<&str> = keys.iter().map(String::as_str).collect();
    let value = match operation.str_at(&["op"])? {
        "add" | "replace" if keys.pop_if(|key| is_index(key)).is_some() => {
            Value::list([operation.get("value")?.clone()], operation.origin)
        }
        "add" | "replace" => operation.get("value")?.clone(),
        "remove" => Value::new(ValueKind::Null, operation.origin),
        _ => return None,
    };
    if keys.iter().any(|key| is_index(key)) {
        return None;
    }
    let mut body = Value::default();
    body.set(&keys, value);
    Some(body)
}

/// An index of the settings that are in effect.
#[derive(Default)]
pub(crate) struct InEffect {
    by_path: HashMap<String, HashMap<Option<String>, String>>,
}

impl InEffect {
    pub fn new(settings: impl IntoIterator<Item = Setting>) -> Self {
        let mut all = Self::default();
        for Setting {
            path,
            member,
            value,
            ..
        } in settings
        {
            if let Some(value) = value {
                all.by_path.entry(path).or_default().insert(member, value);
            }
        }
        all
    }

    fn find(&self, setting: &Setting) -> Option<&String> {
        self.by_path.get(&setting.path)?.get(&setting.member)
    }

    /// Whether the setting is there, with any value.
    pub fn mentions(&self, setting: &Setting) -> bool {
        self.find(setting).is_some()
    }

    pub fn holds(&self, setting: &Setting) -> bool {
        match &setting.value {
            Some(value) => self.find(setting).is_some_and(|found| found == value),
            None => !self.by_path.contains_key(&setting.path),
        }
    }
}
