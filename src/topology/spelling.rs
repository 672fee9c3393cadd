//! Gives a layer one spelling for each thing, so that what is the same merges as the same.

use std::collections::HashMap;

use super::reset::{is_removal, untagged};
use crate::base::diagnostic::{Code, Finding, Findings, Traced, quoted};
use crate::base::k8s::Component;
use crate::base::yaml::{Map, Value, ValueKind};

/// Remembers how each flag was first spelt: the components take `_` for `-`.
#[derive(Default)]
pub(super) struct Spelling {
    flags: HashMap<String, String>,
}

impl Spelling {
    pub fn unify(&mut self, layer: &mut Value, findings: &mut Findings) {
        for component in Component::CLUSTER {
            for field in ["args", "files"] {
                self.flags(within(layer, &[component.field(), field]), findings);
            }
        }
        if let Some(all_nodes) = layer.get_mut("allNodes") {
            self.node_fields(all_nodes, findings);
        }
        let Some(pools) = within(layer, &["pools"]) else {
            return;
        };
        for pool in pools.values_mut() {
            expand_count(pool);
            self.node_fields(pool, findings);
        }
    }

    fn node_fields(&mut self, pool: &mut Value, findings: &mut Findings) {
        for value in within(pool, &["labels"])
            .into_iter()
            .flat_map(Map::values_mut)
        {
            empty_if_null(value);
        }
        self.flags(within(pool, &["kubelet", "args"]), findings);
    }

    fn flags(&mut self, flags: Option<&mut Map>, findings: &mut Findings) {
        let Some(flags) = flags else { return };
        for (key, mut value) in std::mem::take(flags) {
            empty_if_null(&mut value);
            let bare = Some(key.trim_start_matches('-'))
                .filter(|bare| !bare.is_empty())
                .unwrap_or(&key);
            let name = self
                .flags
                .entry(bare.replace('_', "-"))
                .or_insert_with(|| bare.into());
            let first = flags.swap_remove_entry(name.as_str());
            // A map's own key replaces one that `<<` brought in.
            if let Some((first, _)) = first
                .filter(|(first, _)| first.origin.alias().is_none() || key.origin.alias().is_some())
            {
                let message = format!("the flag {} is given twice", quoted(name));
                let finding = Finding::error(Code::DuplicateKey, key.origin, message);
                findings.push(
                    finding
                        .related(first.origin, "first given here")
                        .help("remove one"),
                );
            }
            flags.insert(Traced::new(name.clone(), key.origin), value);
        }
    }
}

/// The map at `path`, through any `!reset`.
fn within<'a>(node: &'a mut Value, path: &[&str]) -> Option<&'a mut Map> {
    let found = path
        .iter()
        .try_fold(node, |node, key| untagged(node).get_mut(key))?;
    untagged(found).as_map_mut()
}

/// A label or a flag with no value has an empty one.
fn empty_if_null(value: &mut Value) {
    if value.is_null() {
        value.value = ValueKind::Text(String::new());
    }
}

/// `workers: 3` and `workers:` are maps.
fn expand_count(pool: &mut Value) {
    if is_removal(pool) {
        return;
    }
    let pool = untagged(pool);
    match pool.value {
        ValueKind::Null => *pool = Value::empty_map(pool.origin),
        ValueKind::Plain(_) | ValueKind::Text(_) => {
            *pool = Value::map([("count", pool.clone())], pool.origin)
        }
        _ => {}
    }
}
