//! Fills in placeholders such as `${node.name}`.
//!
//! While variables are expanded, each placeholder becomes a marker: a Unicode noncharacter. So a
//! variable whose value is `${node.name}` is not taken for a placeholder.

use std::collections::HashMap;

use super::section::STEP_LISTS;
use super::simulated;
use crate::base::common::{Role, numbered};
use crate::base::diagnostic::{self, Code, Finding, Findings, Origin, Traced, quoted};
use crate::base::placement::Placement;
use crate::base::yaml::{Budget, Size, Value, ValueKind};

const CLUSTER: char = '\u{fdd0}';
const POOL: char = '\u{fdd1}';
const NODE: char = '\u{fdd2}';
const INDEX: char = '\u{fdd3}';
const PLACEHOLDERS: [(&str, char); 4] = [
    ("cluster.name", CLUSTER),
    ("pool.name", POOL),
    ("node.name", NODE),
    ("node.index", INDEX),
];

const KUBECONFIG: char = '\u{fdd4}';
const CLUSTER_FILE: char = '\u{fdd5}';
const NODE_IP: char = '\u{fdd6}';
/// The variables that we set for a step's program, and whose values are known only when it runs.
const AT_RUN_TIME: [(&str, char); 3] = [
    ("KUBECONFIG", KUBECONFIG),
    ("KIND_CONFIG_CLUSTER", CLUSTER_FILE),
    ("NODE_IP", NODE_IP),
];

const FREE_RANGE: char = '\u{fdd7}';
/// The placeholders whose values only a running cluster has, each with the fields of a step that may use it.
const IN_STEPS: [(&str, char, &[&str]); 3] = [
    ("cluster.kubeconfig", KUBECONFIG, &["run"]),
    ("node.ip", NODE_IP, &["exec"]),
    (
        "network.freeRange",
        FREE_RANGE,
        &["manifest", "helm.set", "run", "exec"],
    ),
];

/// These two are known before any layer is read, so they need no marker.
pub(super) const CLUSTER_KEY: &str = "cluster.key";
pub(super) const CLUSTER_INDEX: &str = "cluster.index";

/// Returns the marker for a variable that we set in a step's `field`. The caller's own value of it
/// would describe another cluster.
pub(super) fn step_variable(name: &str, field: &str) -> Option<char> {
    match (name, field) {
        (super::NAME_VARIABLE, _) => Some(CLUSTER),
        ("KUBECONFIG", "run") => Some(KUBECONFIG),
        ("KIND_CONFIG_CLUSTER", "run") => Some(CLUSTER_FILE),
        ("NODE_NAME", "exec") => Some(NODE),
        ("NODE_IP", "exec") => Some(NODE_IP),
        _ => None,
    }
}

fn names() -> impl Iterator<Item = &'static str> {
    let with_markers = PLACEHOLDERS.map(|(name, _)| name).into_iter();
    with_markers
        .chain(IN_STEPS.map(|(name, ..)| name))
        .chain([CLUSTER_KEY, CLUSTER_INDEX])
}

/// Whether unexpanded text has a variable, or a placeholder that only a running cluster can fill.
pub(crate) fn has_variable(typed: &str) -> bool {
    let is_filled = |name: &str| {
        names().any(|own| own == name) && IN_STEPS.iter().all(|(own, ..)| *own != name)
    };
    typed
        .split("${")
        .skip(1)
        .any(|rest| !rest.split('}').next().is_some_and(is_filled))
}

/// Suggests the placeholder that a reference such as `${network.freerange}` was meant to be.
pub(super) fn nearest(reference: &str) -> Option<String> {
    let name = reference.strip_prefix("${")?.strip_suffix('}')?;
    if !name.contains('.') {
        return None;
    }
    Some(format!(
        "did you mean `${{{}}}`?",
        diagnostic::nearest(name, names())?
    ))
}

/// Returns the marker if `reference` is a placeholder, and refuses one that `step_field` may not use.
pub(super) fn marker(
    reference: &str,
    step_field: Option<&str>,
    origin: Origin,
) -> Result<Option<char>, Box<Finding>> {
    if let Some((_, marker)) = PLACEHOLDERS
        .into_iter()
        .find(|(name, _)| *name == reference)
    {
        return Ok(Some(marker));
    }
    match IN_STEPS.into_iter().find(|(name, ..)| *name == reference) {
        None => Ok(None),
        Some((_, marker, fields)) if step_field.is_some_and(|field| fields.contains(&field)) => {
            Ok(Some(marker))
        }
        Some((name, _, fields)) => {
            let (placeholder, fields) = (
                format!("${{{name}}}"),
                fields.iter().map(|field| quoted(field)),
            );
            let message = format!("`{placeholder}` has no value here");
            let help = format!(
                "use it only in these fields of a step: {}",
                fields.collect::<Vec<_>>().join(", ")
            );
            Err(Finding::error(Code::InvalidVariable, origin, message)
                .focus(&placeholder)
                .help(help)
                .into())
        }
    }
}

pub(crate) fn has_index(text: &str) -> bool {
    text.contains(INDEX)
}

pub(crate) fn has_free_range(text: &str) -> bool {
    text.contains(FREE_RANGE)
}

/// Fills in `${network.freeRange}`. A range needs no escapes, so `text` may be JSON.
pub(crate) fn with_free_range(text: &str, range: &str) -> String {
    text.replace(FREE_RANGE, range)
}

/// Returns `text` with each marker written as its placeholder again.
pub(crate) fn shown(text: &str) -> String {
    let mut shown = text.to_owned();
    for (name, marker) in PLACEHOLDERS.into_iter().chain(AT_RUN_TIME) {
        shown = shown.replace(marker, &format!("${{{name}}}"));
    }
    shown.replace(FREE_RANGE, "${network.freeRange}")
}

/// Fills in an argument of an `exec` step for one node.
pub(crate) fn on_node(text: &str, pool: &str, value: &str, index: usize, address: &str) -> String {
    text.replace(POOL, pool)
        .replace(NODE, value)
        .replace(INDEX, &index.to_string())
        .replace(NODE_IP, address)
}

/// Fills in an argument of a `run` step.
pub(crate) fn on_host(text: &str, kubeconfig: &str, cluster_file: &str) -> String {
    text.replace(KUBECONFIG, kubeconfig)
        .replace(CLUSTER_FILE, cluster_file)
}

/// Fills in the placeholders of a topology. Returns the fields of each node, for the pools whose
/// nodes differ.
pub(super) fn resolve(
    root: &mut Value,
    placement: &Placement,
    findings: &mut Findings,
) -> Option<HashMap<String, Vec<Value>>> {
    let cluster = root.str_at(&["name"]).unwrap_or("kind").to_owned();
    let mut substitution = Substitution {
        budget: Budget::new("the placeholders"),
        findings,
    };
    substitution.fill(root, CLUSTER, &cluster)?;
    if let Some(all_nodes) = root.get_mut("allNodes") {
        clear_all_nodes(all_nodes);
    }

    let mut budget = Budget::new("the pools with placeholders, once for each node,");
    let mut per_node = HashMap::new();
    let (mut control_planes, mut workers) = (0, 0);
    let pools = root.get_mut("pools").and_then(Value::as_map_mut);
    for (name, pool) in pools.into_iter().flatten() {
        substitution.fill(pool, POOL, name)?;
        for field in ["count", "role"] {
            if let Some(value) = pool.get_mut(field) {
                refuse(value, substitution.findings);
            }
        }
        let count = simulated::count(pool);
        let is_simulated = simulated::is_simulated(pool);
        // kind numbers the containers of each role across all pools.
        let (prefix, first_number) = if is_simulated {
            (name.value.clone(), 0)
        } else {
            let role = role_of(name, pool);
            let total = if role == Role::ControlPlane {
                &mut control_planes
            } else {
                &mut workers
            };
            let first_number = *total;
            *total += count;
            (format!("{cluster}-{}", role.as_str()), first_number)
        };
        if !has_placeholder(pool) {
            continue;
        }

        let size = Size::of(pool).times(count);
        substitution
            .findings
            .accept(budget.spend(size, name.origin))?;
        if is_simulated && pool.str_at(&["nodeName"]).is_none_or(str::is_empty) {
            pool.set(&["nodeName"], Value::text(name.as_str(), name.origin));
        }
        let mut nodes = Vec::new();
        for index in 0..count.max(1) {
            let default_name = match placement.get(name.as_str()).and_then(|all| all.get(index)) {
                Some(slot) => slot.container.clone(),
                None => numbered(&prefix, first_number + index),
            };
            nodes.push(substitution.one_node(pool, index, default_name)?);
        }
        *pool = nodes.first().cloned().unwrap_or_default();
        per_node.insert(name.value.clone(), nodes);
    }
    refuse_the_rest(root, findings);
    Some(per_node)
}

/// The first places where a pool's settings use the placeholders of a node.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NodePlaceholders {
    pub name: Option<Origin>,
    pub index: Option<Origin>,
}

/// Finds them for each pool, but not in the fields that only describe a container.
pub(super) fn node_placeholders(root: &Value) -> HashMap<String, NodePlaceholders> {
    const OF_THE_CONTAINER: [&str; 3] = ["nodeName", "ports", "resources"];
    let mut all = HashMap::new();
    for (name, pool) in root
        .get("pools")
        .into_iter()
        .flat_map(|pools| pools.entries())
    {
        let find = |marker| {
            let mut fields = pool
                .entries()
                .filter(|(key, _)| !OF_THE_CONTAINER.contains(&key.as_str()));
            fields.find_map(|(_, field)| find_marker(field, marker))
        };
        all.insert(
            name.value.clone(),
            NodePlaceholders {
                name: find(NODE),
                index: find(INDEX),
            },
        );
    }
    all
}

fn find_marker(value: &Value, marker: char) -> Option<Origin> {
    if value.as_str().is_some_and(|text| text.contains(marker)) {
        return Some(value.origin);
    }
    if let Some((key, _)) = value.entries().find(|(key, _)| key.contains(marker)) {
        return Some(key.origin);
    }
    let fields = value.entries().map(|(_, field)| field);
    fields
        .chain(value.items())
        .find_map(|child| find_marker(child, marker))
}

/// Removes the placeholders from `allNodes`, of which each pool has its own copy by now.
fn clear_all_nodes(all_nodes: &mut Value) {
    for field in ["taints", "ports", "mounts"] {
        if all_nodes.get(field).is_some_and(has_placeholder) {
            all_nodes.take(&[field]);
        }
    }
    remove_placeholders(all_nodes, &mut |_| {});
}

fn role_of(name: &str, pool: &Value) -> Role {
    let control_plane = Role::ControlPlane.as_str();
    match pool.str_at(&["role"]) {
        Some(role) if role.eq_ignore_ascii_case(control_plane) => Role::ControlPlane,
        None if name == control_plane => Role::ControlPlane,
        _ => Role::Worker,
    }
}

/// Reports the placeholders that are left. Those of an `exec` step stay until it runs on each node.
fn refuse_the_rest(root: &mut Value, findings: &mut Findings) {
    for (key, value) in root.as_map_mut().into_iter().flatten() {
        let (ValueKind::List(steps), true) = (&mut value.value, STEP_LISTS.contains(&key.as_str()))
        else {
            refuse(value, findings);
            continue;
        };
        for (key, value) in steps.iter_mut().filter_map(Value::as_map_mut).flatten() {
            if **key != "exec" {
                refuse(value, findings);
            }
        }
    }
}

fn refuse(value: &mut Value, findings: &mut Findings) {
    remove_placeholders(value, &mut |text| {
        let message = format!(
            "a placeholder in `{}` has no single value here",
            shown(text)
        );
        let help = "use those of a pool or a node in a pool, in `allNodes` or in an `exec` step";
        findings.push(Finding::error(Code::InvalidVariable, text.origin, message).help(help));
    });
}

fn has_marker(text: &str) -> bool {
    text.contains([CLUSTER, POOL, NODE, INDEX])
}

fn has_placeholder(value: &Value) -> bool {
    value.as_str().is_some_and(has_marker)
        || value.items().iter().any(has_placeholder)
        || value
            .entries()
            .any(|(key, value)| has_marker(key) || has_placeholder(value))
}

/// Removes each key and scalar that has a placeholder, and passes it to `found`. Returns whether
/// that was `value` itself.
fn remove_placeholders(value: &mut Value, found: &mut dyn FnMut(&Traced<String>)) -> bool {
    match &mut value.value {
        ValueKind::Map(map) => map.retain(|key, value| {
            if has_marker(key) {
                found(key);
            }
            !has_marker(key) && !remove_placeholders(value, found)
        }),
        ValueKind::List(items) => items.retain_mut(|item| !remove_placeholders(item, found)),
        ValueKind::Plain(text) | ValueKind::Text(text) if has_marker(text) => {
            found(&Traced::new(text.clone(), value.origin));
            value.value = ValueKind::Null;
            return true;
        }
        _ => {}
    }
    false
}

/// Fills in placeholders within the limit on expansion. Each method returns `None` past that limit.
struct Substitution<'f> {
    budget: Budget,
    findings: &'f mut Findings,
}

impl Substitution<'_> {
    fn one_node(&mut self, pool: &Value, index: usize, mut name: String) -> Option<Value> {
        let mut fields = pool.clone();
        if let Some(node_name) = fields.get_mut("nodeName")
            && let Some(typed) = node_name.as_str()
        {
            let text = self.replaced(typed, node_name.origin, NODE, &name)?;
            name = if typed.contains([NODE, INDEX]) {
                text.replace(INDEX, &index.to_string())
            } else {
                numbered(&text, index)
            };
            *node_name = Value::text(&name, node_name.origin);
        }
        self.fill(&mut fields, NODE, &name)?;
        self.fill(&mut fields, INDEX, &index.to_string())?;
        Some(fields)
    }

    fn fill(&mut self, value: &mut Value, marker: char, with: &str) -> Option<()> {
        match &mut value.value {
            ValueKind::Plain(text) | ValueKind::Text(text) if text.contains(marker) => {
                *text = self.replaced(text, value.origin, marker, with)?;
            }
            ValueKind::List(items) => {
                for item in items.iter_mut() {
                    self.fill(item, marker, with)?;
                }
            }
            ValueKind::Map(map) => {
                for (key, mut child) in std::mem::take(&mut **map) {
                    self.fill(&mut child, marker, with)?;
                    let key =
                        Traced::new(self.replaced(&key, key.origin, marker, with)?, key.origin);
                    if let Some((earlier, _)) = map.get_key_value(&key) {
                        self.findings.extend(duplicate_key(&key, earlier));
                    }
                    map.insert(key, child);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn replaced(
        &mut self,
        text: &str,
        origin: Origin,
        marker: char,
        value: &str,
    ) -> Option<String> {
        let bytes = text.matches(marker).count().saturating_mul(value.len());
        self.findings
            .accept(self.budget.spend(Size { values: 0, bytes }, origin))?;
        Some(text.replace(marker, value))
    }
}

/// Reports two keys that are equal once filled in. A pool's own key may replace one from
/// `allNodes`, as it does without placeholders.
fn duplicate_key(key: &Traced<String>, earlier: &Traced<String>) -> Option<Finding> {
    if earlier.origin.is_inherited() && !key.origin.is_inherited() {
        return None;
    }
    let message = format!(
        "once placeholders are filled, two keys are {}",
        quoted(&shown(key))
    );
    let finding = Finding::error(Code::DuplicateKey, key.origin, message)
        .related(earlier.origin, "the other");
    Some(finding.help("remove one, or make them differ"))
}
