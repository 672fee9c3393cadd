//! Compares a cluster's objects with the target, and orders the writes that undo the difference. It is pure.

use std::collections::HashSet;

use super::encoding;
use super::fields::ServiceSpec;
use super::object::{Object, Objects};
use super::snapshot::{Depths, namespace_key, uids};
use super::target::{Pass, survives};
use crate::cluster::clients::etcd::{Condition, Write};

const SLICE_MANAGER: &str = "endpointslice.kubernetes.io/managed-by";
const SLICE_CONTROLLERS: [&str; 2] = [
    "endpointslice-controller.k8s.io",
    "endpointslicemirroring-controller.k8s.io",
];

/// What is to happen to one key.
#[derive(Debug)]
pub(super) struct Change<'o> {
    pub key: &'o str,
    /// The object that is there now, if it is to be deleted.
    pub removed: Option<&'o Object>,
    /// The object of the target, if it is to be written.
    pub restored: Option<&'o Object>,
    /// The object that is there now, if it is written over.
    edited: Option<&'o Object>,
}

impl<'o> Change<'o> {
    fn remove(key: &'o str, object: &'o Object) -> Self {
        Self {
            key,
            removed: Some(object),
            restored: None,
            edited: None,
        }
    }

    fn restore(key: &'o str, object: &'o Object) -> Self {
        Self {
            key,
            removed: None,
            restored: Some(object),
            edited: None,
        }
    }

    pub fn title(&self) -> String {
        self.restored
            .or(self.removed)
            .map(Object::title)
            .unwrap_or_default()
    }
}

/// Returns the changes that make `current` like `target`, which [`adapt`](super::target::adapt) has seen.
pub(super) fn between<'o>(
    target: &'o Objects,
    current: &'o Objects,
    pass: Pass,
) -> Vec<Change<'o>> {
    let comparison = Comparison::new(target, current, pass);
    let mut changes = Vec::new();
    for (key, object) in current {
        let is_compared = target.contains_key(key) && !comparison.is_derived(key, object);
        if !is_compared && !comparison.may_stay(key, object) {
            changes.push(Change::remove(key, object));
        }
    }
    for (key, saved) in target {
        if !comparison.is_derived(key, saved) {
            changes.extend(comparison.restore(key, saved));
        }
    }
    changes
}

struct Comparison<'o> {
    target: &'o Objects,
    current: &'o Objects,
    pass: Pass,
    target_uids: HashSet<&'o str>,
    current_uids: HashSet<&'o str>,
    /// The UIDs of the pods that the target's workloads have made since the first pass.
    replacements: HashSet<&'o str>,
}

impl<'o> Comparison<'o> {
    fn new(target: &'o Objects, current: &'o Objects, pass: Pass) -> Self {
        let target_uids = uids(target);
        let mut replacements = HashSet::new();
        for object in current.values() {
            if !pass.is_first
                && !object.is_terminating()
                && !target_uids.contains(object.uid())
                && let Some(controller) = object.pod_controller()
                && target_uids.contains(controller.uid.as_str())
            {
                replacements.insert(object.uid());
            }
        }
        Self {
            target,
            current,
            pass,
            target_uids,
            current_uids: uids(current),
            replacements,
        }
    }

    /// Whether a controller writes the object from a Service's pods. It is never put back, since the addresses in it
    /// are old, and the controller stops working on a slice whose generation has gone backwards.
    fn is_derived(&self, key: &str, object: &Object) -> bool {
        match object.built_in_kind() {
            "EndpointSlice" => {
                let manager = object.metadata.labels.get(SLICE_MANAGER);
                manager.is_some_and(|name| SLICE_CONTROLLERS.contains(&name.as_str()))
            }
            "Endpoints" => {
                let service = self.target.get(&key.replacen("/endpoints/", "/specs/", 1));
                service.is_some_and(|service| service.spec::<ServiceSpec>().selects_pods())
            }
            _ => false,
        }
    }

    /// Whether an object stays, although it is not the target's.
    fn may_stay(&self, key: &str, object: &Object) -> bool {
        let is_owned_by = |all: &HashSet<&str>| object.owners().any(|uid| all.contains(uid));
        if object.is_terminating() {
            return false;
        }
        if self.is_derived(key, object) {
            if object.is("EndpointSlice") {
                return is_owned_by(&self.target_uids);
            }
            // Its controller does not notice an edit, and does notice a deletion.
            let saved = self.target.get(key);
            return !self.pass.is_first || saved.is_some_and(|saved| saved.value == object.value);
        }
        if object.is("Lease") && object.metadata.namespace == "kube-node-lease" {
            return is_owned_by(&self.target_uids);
        }
        if self.pass.is_starting && !self.pass.is_first {
            // Workloads that are starting may make anything. What the test's objects made at the last moment has
            // lost its owner or its namespace.
            let namespace = &object.metadata.namespace;
            return object.owners().all(|uid| self.current_uids.contains(uid))
                && (namespace.is_empty() || self.current.contains_key(&namespace_key(namespace)));
        }
        self.replacements.contains(object.uid()) || is_owned_by(&self.replacements)
    }

    fn restore(&self, key: &'o str, saved: &'o Object) -> Option<Change<'o>> {
        let current = self.current.get(key);
        let Some(current) = current.filter(|_| survives(saved, current, self.pass)) else {
            return Some(Change {
                removed: current,
                ..Change::restore(key, saved)
            });
        };
        let is_first = self.pass.is_first;
        if saved.is("Lease") || (self.pass.is_starting && !is_first) {
            return None;
        }
        let is_same = if saved.is("Pod") {
            // A pod whose spec a test has changed does not survive, and later only the scheduler changes it.
            saved.metadata == current.metadata
        } else if is_first && !keeps_status(saved) {
            saved.value == current.value
        } else {
            saved.is_same_but_for_status(current)
        };
        if is_same {
            return None;
        }
        Some(Change {
            edited: Some(current),
            ..Change::restore(key, saved)
        })
    }
}

/// The status of a pod or a Node says what is running, which a write to etcd does not change.
fn keeps_status(object: &Object) -> bool {
    object.is("Pod") || object.is("Node")
}

/// No write replaces an object by one with another UID, since the garbage collector would never forget the first.
fn put(key: &str, saved: &Object, edited: Option<&Object>) -> Write {
    let (value, condition) = match edited {
        None => (saved.value.clone(), Condition::Absent),
        Some(current) if keeps_status(saved) => (
            encoding::with_status_of(&saved.value, &current.value),
            Condition::ChangedIn(current.revisions.mod_revision.clone()),
        ),
        Some(current) => (
            saved.value.clone(),
            Condition::CreatedIn(current.revisions.create_revision.clone()),
        ),
    };
    Write::Put {
        key: key.into(),
        value,
        condition,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Delete,
    Put,
    /// Their replacements are then made from the restored templates.
    DeletePods,
    EmptyNamespaces,
}

/// The writes of a pass, in order.
#[derive(Debug, Default)]
pub(super) struct Writes {
    pub first: Vec<Write>,
    /// These empty the namespaces that have gone. No pod waits for that, so pods can start and stop meanwhile.
    pub last: Vec<Write>,
}

/// Orders the writes so that controllers see as little as can be that they would react to.
///
/// Owners come before what they own, or the garbage collector would delete that.
pub(super) fn writes(changes: &[Change<'_>], target: &Objects, current: &Objects) -> Writes {
    let (in_target, in_current) = (Depths::new(target), Depths::new(current));
    let owners: HashSet<&str> = current.values().flat_map(Object::owners).collect();
    let mut ordered = Vec::new();
    for change in changes {
        if let Some(object) = change.removed {
            let namespace = &object.metadata.namespace;
            let stage = if change.restored.is_some() || owners.contains(object.uid()) {
                Stage::Delete
            } else if object.is("Pod") {
                Stage::DeletePods
            } else if namespace.is_empty() || target.contains_key(&namespace_key(namespace)) {
                Stage::Delete
            } else {
                Stage::EmptyNamespaces
            };
            let order = (stage, in_current.of(object), rank(object));
            ordered.push((order, Write::Delete(change.key.into())));
        }
        if let Some(object) = change.restored {
            let write = put(change.key, object, change.edited);
            ordered.push(((Stage::Put, in_target.of(object), rank(object)), write));
        }
    }
    ordered.sort_by_key(|(order, _)| *order);
    let mut writes = Writes::default();
    for ((stage, ..), write) in ordered {
        match stage {
            Stage::EmptyNamespaces => writes.last.push(write),
            _ => writes.first.push(write),
        }
    }
    writes
}

/// Puts first what other objects are in, and last what needs other objects.
fn rank(object: &Object) -> u8 {
    match object.kind.as_str() {
        "Namespace" | "CustomResourceDefinition" => 0,
        "Pod" | "IPAddress" => 2,
        _ => 1,
    }
}
