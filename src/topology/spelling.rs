//! Normalises the spelling of a layer, so that `--max_pods` merges with `max-pods`, and `workers:
//! 3` with `workers: {count: 2}`.

use std::collections::HashMap;

use super::reset::{is_removal, untagged};
use crate::base::diagnostic::{Code, Finding, Findings, Traced, quoted};
use crate::base::k8s::Component;
use crate::base::yaml::{Map, Value, ValueKind};

/// The first spelling of each flag. The components take `_` for `-`.
#[derive(Default)]
pub(super) struct Spelling {
    flags: HashMap<String, String>,
}

impl Spelling {
    pub fn unify(&mut self, layer: &mut Value, findings: &mut Findings) {
        for component in Component::CLUSTER {
            for field in ["args", "files"] {
                self.flags(map_at(layer, &[component.field(), field]), findings);
            }
        }
        if let Some(all_nodes) = layer.get_mut("allNodes") {
            self.node_fields(all_nodes, findings);
        }
        let Some(pools) = map_at(layer, &["pools"]) else {
            return;
        };
        for pool in pools.values_mut() {
            expand_count(pool);
            self.node_fields(pool, findings);
        }
    }

    fn node_fields(&mut self, pool: &mut Value, findings: &mut Findings) {
        for value in map_at(pool, &["labels"])
            .into_iter()
            .flat_map(Map::values_mut)
        {
            empty_if_null(value);
        }
        self.flags(map_at(pool, &["kubelet", "args"]), findings);
    }

    fn flags(&mut self, flags: Option<&mut Map>, findings: &mut Findings) {
        let Some(flags) = flags else { return };
        for (key, mut value) in std::mem::take(flags) {
            empty_if_null(&mut value);
            let bare = match key.trim_start_matches('-') {
                "" => key.as_str(),
                bare => bare,
            };
            let name = self
                .flags
                .entry(bare.replace('_', "-"))
                .or_insert_with(|| bare.into());
            let first = flags.swap_remove_entry(name.as_str());
            // A map's own key replaces one that `<<` brought in.
            if let Some((first, _)) = first
                && (first.origin.alias().is_none() || key.origin.alias().is_some())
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

/// Returns the map at `path`, looking through any `!reset`.
fn map_at<'a>(mut value: &'a mut Value, path: &[&str]) -> Option<&'a mut Map> {
    for key in path {
        value = untagged(value).get_mut(key)?;
    }
    untagged(value).as_map_mut()
}

/// Gives a label or a flag with no value an empty one.
fn empty_if_null(value: &mut Value) {
    if value.is_null() {
        value.value = ValueKind::Text(String::new());
    }
}

/// Rewrites the short pools `workers: 3` and `workers:` as maps.
fn expand_count(pool: &mut Value) {
    if is_removal(pool) {
        return;
    }
    let pool = untagged(pool);
    match pool.value {
        ValueKind::Null => *pool = Value::empty_map(pool.origin),
        ValueKind::Plain(_) | ValueKind::Text(_) => {
            *pool = Value::map([("count", pool.clone())], pool.origin);
        }
        _ => {}
    }
}
