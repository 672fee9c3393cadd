//! `${node.name}` and its kin. Each is first a noncharacter, so that no variable's value can pass for one.

use std::collections::HashMap;

use super::simulated;
use crate::base::common::{Role, numbered};
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced, quoted};
use crate::base::yaml::{Budget, Size, Value, ValueKind};

const CLUSTER: char = '\u{fdd0}';
const POOL: char = '\u{fdd1}';
const NODE: char = '\u{fdd2}';
const INDEX: char = '\u{fdd3}';
const ALL: [(&str, char); 4] = [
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

/// What stands for a variable that we set, in a step's `field`. The caller's value of it would be about another cluster.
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

/// Whether text as it was typed has a variable, and not only placeholders.
pub(crate) fn has_variable(typed: &str) -> bool {
    typed
        .split("${")
        .skip(1)
        .any(|rest| rest.split('}').next().and_then(mark).is_none())
}

pub(super) fn mark(reference: &str) -> Option<char> {
    ALL.into_iter()
        .find(|(name, _)| *name == reference)
        .map(|(_, mark)| mark)
}

/// As it was typed.
pub(crate) fn shown(text: &str) -> String {
    let mut shown = text.to_owned();
    for (name, mark) in ALL.into_iter().chain(AT_RUN_TIME) {
        shown = shown.replace(mark, &format!("${{{name}}}"));
    }
    shown
}

/// An argument of an `exec` step, on one node.
pub(crate) fn on_node(text: &str, pool: &str, node: &str, index: usize, address: &str) -> String {
    text.replace(POOL, pool)
        .replace(NODE, node)
        .replace(INDEX, &index.to_string())
        .replace(NODE_IP, address)
}

/// An argument of a `run` step.
pub(crate) fn on_host(text: &str, kubeconfig: &str, cluster_file: &str) -> String {
    text.replace(KUBECONFIG, kubeconfig)
        .replace(CLUSTER_FILE, cluster_file)
}

/// Fills them in. Gives the fields of each node, for the pools whose nodes differ.
pub(super) fn resolve(
    root: &mut Value,
    findings: &mut Findings,
) -> Option<HashMap<String, Vec<Value>>> {
    let cluster = root.str_at(&["name"]).unwrap_or("kind").to_owned();
    let mut filler = Filler {
        budget: Budget::new("the placeholders"),
        findings,
    };
    filler.fill(root, CLUSTER, &cluster)?;
    // Each pool has its copy by now.
    if let Some(all_nodes) = root.get_mut("allNodes") {
        for field in ["taints", "ports", "mounts"] {
            if all_nodes.get(field).is_some_and(holds_any) {
                all_nodes.take(&[field]);
            }
        }
        take_out(all_nodes, &mut |_| {});
    }
    let mut budget = Budget::new("the pools with placeholders, once for each node,");
    let (mut per_node, mut counts) = (HashMap::new(), [0, 0]);
    for (name, pool) in root
        .get_mut("pools")
        .and_then(Value::as_map_mut)
        .into_iter()
        .flatten()
    {
        filler.fill(pool, POOL, name)?;
        for field in ["count", "role"] {
            if let Some(value) = pool.get_mut(field) {
                refuse(value, filler.findings);
            }
        }
        let is_control_plane = match pool.str_at(&["role"]) {
            Some(role) => role.eq_ignore_ascii_case(Role::ControlPlane.as_str()),
            None => **name == Role::ControlPlane.as_str(),
        };
        let role = if is_control_plane {
            Role::ControlPlane
        } else {
            Role::Worker
        };
        let (count, is_simulated) = (simulated::count(pool), simulated::is_simulated(pool));
        let before = counts[usize::from(is_control_plane)];
        if !is_simulated {
            counts[usize::from(is_control_plane)] += count;
        }
        if holds_any(pool) {
            filler
                .findings
                .accept(budget.spend(Size::of(pool).times(count), name.origin))?;
            if is_simulated && pool.str_at(&["nodeName"]).is_none_or(str::is_empty) {
                pool.set(&["nodeName"], Value::text(name.as_str(), name.origin));
            }
            let by_default = |index| {
                if is_simulated {
                    numbered(name, index)
                } else {
                    numbered(&format!("{cluster}-{}", role.as_str()), before + index)
                }
            };
            let nodes =
                (0..count.max(1)).map(|index| filler.one_node(pool, index, by_default(index)));
            let nodes: Vec<Value> = nodes.collect::<Option<_>>()?;
            *pool = nodes.first().cloned().unwrap_or_default();
            per_node.insert(name.value.clone(), nodes);
        }
    }
    refuse_the_rest(root, findings);
    Some(per_node)
}

/// An `exec` step keeps them until it meets each node.
fn refuse_the_rest(root: &mut Value, findings: &mut Findings) {
    for (key, value) in root.as_map_mut().into_iter().flatten() {
        let (ValueKind::List(steps), "setup") = (&mut value.value, key.as_str()) else {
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

fn refuse(node: &mut Value, findings: &mut Findings) {
    take_out(node, &mut |text| {
        let message = format!(
            "a placeholder in `{}` has no single value here",
            shown(text)
        );
        let help = "use those of a pool or a node in a pool, in `allNodes` or in an `exec` step";
        findings.push(Finding::error(Code::InvalidVariable, text.origin, message).help(help));
    });
}

fn is_marked(text: &str) -> bool {
    text.contains([CLUSTER, POOL, NODE, INDEX])
}

fn holds_any(node: &Value) -> bool {
    node.as_str().is_some_and(is_marked)
        || node.items().iter().any(holds_any)
        || node
            .entries()
            .any(|(key, value)| is_marked(key) || holds_any(value))
}

/// Takes out each key and value that has a placeholder. Says whether that was `node` itself.
fn take_out(node: &mut Value, found: &mut dyn FnMut(&Traced<String>)) -> bool {
    match &mut node.value {
        ValueKind::Map(map) => map.retain(|key, value| {
            if is_marked(key) {
                found(key);
            }
            !is_marked(key) && !take_out(value, found)
        }),
        ValueKind::List(items) => items.retain_mut(|item| !take_out(item, found)),
        ValueKind::Plain(text) | ValueKind::Text(text) if is_marked(text) => {
            found(&Traced::new(text.clone(), node.origin));
            node.value = ValueKind::Null;
            return true;
        }
        _ => {}
    }
    false
}

/// Fills placeholders in, within the limit on expansion. Past it, each method gives `None`.
struct Filler<'f> {
    budget: Budget,
    findings: &'f mut Findings,
}

impl Filler<'_> {
    fn one_node(&mut self, pool: &Value, index: usize, mut name: String) -> Option<Value> {
        let mut fields = pool.clone();
        if let Some(stated) = fields.get_mut("nodeName")
            && let Some(typed) = stated.as_str()
        {
            let text = self.replaced(typed, stated.origin, NODE, &name)?;
            name = if typed.contains([NODE, INDEX]) {
                text.replace(INDEX, &index.to_string())
            } else {
                numbered(&text, index)
            };
            *stated = Value::text(&name, stated.origin);
        }
        self.fill(&mut fields, NODE, &name)?;
        self.fill(&mut fields, INDEX, &index.to_string())?;
        Some(fields)
    }

    fn fill(&mut self, node: &mut Value, mark: char, value: &str) -> Option<()> {
        match &mut node.value {
            ValueKind::Plain(text) | ValueKind::Text(text) if text.contains(mark) => {
                *text = self.replaced(text, node.origin, mark, value)?;
            }
            ValueKind::List(items) => {
                for item in items.iter_mut() {
                    self.fill(item, mark, value)?;
                }
            }
            ValueKind::Map(map) => {
                for (key, mut child) in std::mem::take(&mut **map) {
                    self.fill(&mut child, mark, value)?;
                    let key =
                        Traced::new(self.replaced(&key, key.origin, mark, value)?, key.origin);
                    if let Some((earlier, _)) = map.get_key_value(&key) {
                        self.findings.extend(same_key(&key, earlier));
                    }
                    map.insert(key, child);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn replaced(&mut self, text: &str, origin: Origin, mark: char, value: &str) -> Option<String> {
        let bytes = text.matches(mark).count().saturating_mul(value.len());
        self.findings
            .accept(self.budget.spend(Size { values: 0, bytes }, origin))?;
        Some(text.replace(mark, value))
    }
}

/// A pool's own key takes the place of one from `allNodes`, as it does with no placeholder.
fn same_key(key: &Traced<String>, earlier: &Traced<String>) -> Option<Finding> {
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
