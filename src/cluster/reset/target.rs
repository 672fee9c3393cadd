//! Adapts the baseline to what has happened since, for not every object can come back as it was.
//!
//! The garbage collector, the controllers and the kubelets remember the UIDs of deleted objects. So an object that has
//! gone comes back with a new UID, and a pod that has a controller is left for that to replace.

use std::collections::HashMap;

use super::encoding;
use super::fields::PodStatus;
use super::object::{Object, Objects};
use super::snapshot::drop_with_dependents;

const UID_LENGTH: usize = 36;
/// Where the first dash of a UID is.
const FIRST_DASH: usize = 8;

/// Running pods have tokens for their ServiceAccount's UID, and a volume's name and folder have its claim's.
const KINDS_THAT_KEEP_UIDS: [&str; 2] = ["PersistentVolumeClaim", "ServiceAccount"];
/// kubeadm's signature for a bootstrap token is in this ConfigMap, and goes when the token does.
const CLUSTER_INFO: &str = "/registry/configmaps/kube-public/cluster-info";

/// One reading of the cluster, and the writes that follow from it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pass {
    /// The first pass undoes everything. Later ones leave what the controllers have made of the restored objects.
    pub is_first: bool,
    /// Whether the baseline was saved while some of its workloads were still starting.
    pub is_starting: bool,
}

/// Changes `target` to what can be restored. `new_uid` makes a UID that no object has had.
pub(super) fn adapt(
    target: &mut Objects,
    current: &Objects,
    pass: Pass,
    mut new_uid: impl FnMut() -> String,
) {
    let has_lost_token = target
        .iter()
        .any(|(key, object)| object.is_bootstrap_token() && !current.contains_key(key));
    if has_lost_token && let Some(unsigned) = current.get(CLUSTER_INFO) {
        target.insert(CLUSTER_INFO.into(), unsigned.clone());
    }
    drop_with_dependents(target, |key, object| {
        let is_replaced = object.pod_controller().is_some() && !object.has_finished();
        (is_replaced || object.expires()) && !survives(object, current.get(key), pass)
    });

    let mut renewed = HashMap::new();
    for (key, object) in target.iter_mut() {
        if survives(object, current.get(key), pass) {
            continue;
        }
        if object.uid().len() == UID_LENGTH
            && !KINDS_THAT_KEEP_UIDS.contains(&object.built_in_kind())
        {
            let uid = match current.get(key) {
                // A controller made it before we could, and would again if it were deleted.
                Some(made) if !pass.is_first && can_stand_in(made) => made.uid().into(),
                _ => new_uid(),
            };
            renewed.insert(object.uid().as_bytes().to_vec(), uid);
        }
        if object.is("Pod") && !object.has_finished() {
            let not_started = PodStatus {
                phase: "Pending".into(),
                conditions: Vec::new(),
                ..object.status()
            };
            object.value = encoding::with_status(&object.value, &not_started);
        }
    }
    for (key, object) in target.iter_mut() {
        if let Some(value) = replace_uids(&object.value, &renewed) {
            *object = Object::new(key, value);
        }
    }
}

fn can_stand_in(object: &Object) -> bool {
    !object.is("Pod") && !object.is_terminating() && object.uid().len() == UID_LENGTH
}

/// Whether the object that the cluster has now is still the baseline's, and can be corrected in place.
pub(super) fn survives(saved: &Object, current: Option<&Object>, pass: Pass) -> bool {
    let Some(current) = current else {
        return false;
    };
    // Its holder writes a Lease anew if it has gone, and would lose it to an older one.
    if saved.is("Lease") {
        return !current.is_terminating();
    }
    if current.uid() != saved.uid() || current.is_terminating() {
        return false;
    }
    if !saved.is("Pod") || !pass.is_first {
        return true;
    }
    if !current.has_same_spec(saved) {
        return false;
    }
    if saved.has_finished() {
        return true;
    }
    // A pod that has turned unready may back off for minutes. One that was starting has written things since, which
    // are about to be undone, so it must start again.
    !current.has_finished()
        && current.is_ready_pod() == saved.is_ready_pod()
        && (saved.is_ready_pod() || !pass.is_starting)
}

/// Replaces UIDs wherever they are, such as in owner references and in a Job's labels. Since the length stays the
/// same, this works in protobuf too. Returns `None` if the value has none of them.
fn replace_uids(value: &[u8], renewed: &HashMap<Vec<u8>, String>) -> Option<Vec<u8>> {
    if renewed.is_empty() {
        return None;
    }
    let mut replaced = None;
    for dash in memchr::memchr_iter(b'-', value) {
        let start = dash.saturating_sub(FIRST_DASH);
        let place = start..start + UID_LENGTH;
        if let Some(uid) = value.get(place.clone()).and_then(|old| renewed.get(old)) {
            replaced
                .get_or_insert_with(|| value.to_vec())
                .splice(place, uid.bytes());
        }
    }
    replaced
}

/// Writes 128 random bits as a UUID of version 4.
pub(super) fn uid(high: u64, low: u64) -> String {
    let digits = format!("{high:016x}{low:016x}");
    let part = |start: usize, end: usize| digits.get(start..end).unwrap_or_default();
    format!(
        "{}-{}-4{}-8{}-{}",
        part(0, 8),
        part(8, 12),
        part(13, 16),
        part(17, 20),
        part(20, 32)
    )
}
