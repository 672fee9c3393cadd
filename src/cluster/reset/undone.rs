//! The account of what a reset undid.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::changes::Change;
use super::object::{Object, Objects};
use crate::base::diagnostic::{counted, listed};

/// Kubernetes keeps these for other objects, which are reported in their place.
const BOOKKEEPING: [&str; 5] = [
    "Endpoints",
    "EndpointSlice",
    "IPAddress",
    "Lease",
    "RangeAllocation",
];
/// Up to so many objects are named, and more are counted by kind.
const MOST_NAMED: usize = 3;
const MOST_KINDS: usize = 5;

#[derive(Default)]
pub(super) struct Undone {
    /// The kind and the title of each object, by its key.
    removed: BTreeMap<String, (String, String)>,
    restored: BTreeMap<String, (String, String)>,
    pub volumes: usize,
}

impl Undone {
    /// Notes the changes of the first pass. Those of later passes only correct what controllers did meanwhile.
    pub fn add(&mut self, changes: &[Change<'_>], baseline: &Objects) {
        for change in changes {
            match (baseline.get(change.key), change.removed) {
                (Some(saved), _) => note(&mut self.restored, change.key, saved),
                (None, Some(removed)) => note(&mut self.removed, change.key, removed),
                (None, None) => {}
            }
        }
    }

    /// Notes the pods of the baseline that have gone, and that their controllers replace.
    pub fn add_replaced_pods(&mut self, baseline: &Objects, target: &Objects) {
        for (key, object) in baseline {
            if object.is("Pod") && !object.has_finished() && !target.contains_key(key) {
                note(&mut self.restored, key, object);
            }
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let data = format!("the data of {}", counted(self.volumes, "volume"));
        match (self.removed.is_empty(), self.volumes) {
            (true, 0) => {}
            (true, _) => lines.push(format!("Removed {data}")),
            (false, 0) => lines.push(format!("Removed {}", describe(&self.removed))),
            (false, _) => lines.push(format!("Removed {}, and {data}", describe(&self.removed))),
        }
        if !self.restored.is_empty() {
            lines.push(format!("Restored {}", describe(&self.restored)));
        }
        if lines.is_empty() {
            lines.push("No object has changed since the baseline".into());
        }
        lines
    }
}

fn note(all: &mut BTreeMap<String, (String, String)>, key: &str, object: &Object) {
    if !BOOKKEEPING.contains(&object.built_in_kind()) {
        all.insert(key.into(), (object.kind.clone(), object.title()));
    }
}

fn describe(objects: &BTreeMap<String, (String, String)>) -> String {
    if objects.len() <= MOST_NAMED {
        return listed(objects.values().map(|(_, title)| title));
    }
    let mut by_kind: BTreeMap<&str, usize> = BTreeMap::new();
    for (kind, _) in objects.values() {
        *by_kind.entry(kind).or_default() += 1;
    }
    let mut counts = Vec::from_iter(by_kind);
    if let [(kind, count)] = counts[..] {
        return format!("{count} {kind} objects");
    }
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let mut parts = Vec::new();
    let mut others = 0;
    for (index, (kind, count)) in counts.into_iter().enumerate() {
        if index < MOST_KINDS {
            parts.push(format!("{count} {kind}"));
        } else {
            others += count;
        }
    }
    if others > 0 {
        parts.push(counted(others, "other"));
    }
    format!("{} objects ({})", objects.len(), parts.join(", "))
}
