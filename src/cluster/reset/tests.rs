//! The rules of a reset, on objects in JSON. The real-cluster test covers protobuf and the controllers' reactions.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::baseline::{Baseline, Volumes};
use super::changes;
use super::object::{Object, Objects};
use super::target::{self, Pass};
use super::workloads::Workloads;
use crate::cluster::clients::etcd::Write;

const FIRST: Pass = Pass {
    is_first: true,
    is_starting: false,
};
const LATER: Pass = Pass {
    is_first: false,
    is_starting: false,
};

fn uid(number: u64) -> String {
    target::uid(number, number)
}

fn object(kind: &str, name: &str, number: u64) -> Json {
    json!({"kind": kind, "metadata": {"name": name, "uid": uid(number)}})
}

fn with(mut object: Json, patch: &Json) -> Json {
    json_patch::merge(&mut object, patch);
    object
}

fn owned(object: Json, owner: &Json) -> Json {
    let reference = json!({"apiVersion": "apps/v1", "kind": owner["kind"], "uid": owner["metadata"]["uid"], "controller": true});
    with(
        object,
        &json!({"metadata": {"ownerReferences": [reference]}}),
    )
}

fn ready_pod(name: &str, number: u64) -> Json {
    let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    with(object("Pod", name, number), &json!({"status": status}))
}

fn terminating(object: Json) -> Json {
    with(
        object,
        &json!({"metadata": {"deletionTimestamp": "2026-01-01T10:00:00Z"}}),
    )
}

fn all(list: &[&Json]) -> Objects {
    let mut objects = Objects::new();
    for object in list {
        let (kind, name) = (&object["kind"], &object["metadata"]["name"]);
        let resource = kind.as_str().unwrap().to_lowercase();
        let key = format!("/registry/{resource}s/{}", name.as_str().unwrap());
        objects.insert(key.clone(), Object::new(&key, object.to_string().into()));
    }
    objects
}

/// Returns each write as `put NAME` or `delete NAME`, and the objects that are put. New UIDs count from 100.
fn pass(baseline: &[&Json], current: &[&Json], pass: Pass) -> (Vec<String>, Vec<Json>) {
    let (mut target, current, mut number) = (all(baseline), all(current), 99);
    target::adapt(&mut target, &current, pass, || {
        number += 1;
        uid(number)
    });
    let writes = changes::writes(
        &changes::between(&target, &current, pass),
        &target,
        &current,
    );
    let (mut lines, mut objects) = (Vec::new(), Vec::new());
    for write in writes.first.iter().chain(&writes.last) {
        let (verb, key) = match write {
            Write::Put { key, value, .. } => {
                objects.push(serde_json::from_slice(value).unwrap());
                ("put", key.as_str())
            }
            Write::Delete(key) => ("delete", key.as_str()),
            Write::DeleteFolder(folder) => ("delete", *folder),
        };
        lines.push(format!("{verb} {}", key.rsplit('/').next().unwrap()));
    }
    (lines, objects)
}

#[test]
fn deleted_owners_come_back_first_with_new_uids_and_make_their_own_pods() {
    let deployment = object("Deployment", "z", 1);
    let set = owned(object("ReplicaSet", "a", 2), &deployment);
    let pod = owned(ready_pod("pod", 3), &set);
    let (lines, put) = pass(
        &[&deployment, &set, &pod],
        &[&terminating(pod.clone())],
        FIRST,
    );
    assert_eq!(lines, ["put z", "put a", "delete pod"]);
    assert_eq!(put[0]["metadata"]["uid"], uid(100));
    assert_eq!(put[1]["metadata"]["ownerReferences"][0]["uid"], uid(100));
    assert_eq!(put[1]["metadata"]["uid"], uid(101));
}

#[test]
fn a_bare_pod_is_made_anew_unless_only_its_metadata_has_changed() {
    let pod = ready_pod("pod", 1);
    let changes = [
        json!({"spec": {"activeDeadlineSeconds": 1}}),
        json!({"status": {"conditions": []}}),
        json!({"metadata": {"uid": uid(2)}}),
    ];
    for change in changes {
        let (lines, put) = pass(&[&pod], &[&with(pod.clone(), &change)], FIRST);
        assert_eq!(lines, ["delete pod", "put pod"], "{change}");
        assert_eq!(put[0]["metadata"]["uid"], uid(100));
        assert_eq!(put[0]["status"]["phase"], "Pending");
    }

    let status = json!({"status": {"podIP": "10.244.0.9"}});
    let relabelled = with(
        with(pod.clone(), &status),
        &json!({"metadata": {"labels": {"a": "b"}}}),
    );
    assert_eq!(pass(&[&pod], &[&relabelled], FIRST).1, [with(pod, &status)]);
}

#[test]
fn later_passes_keep_what_controllers_make_of_the_baseline_and_no_more() {
    let set = object("ReplicaSet", "set", 1);
    let reported = with(set.clone(), &json!({"status": {"replicas": 1}}));
    let replacement = owned(ready_pod("replacement", 2), &set);
    let orphan = owned(ready_pod("orphan", 3), &object("ReplicaSet", "gone", 4));
    let current = [&reported, &replacement, &orphan];
    assert_eq!(pass(&[&set], &current, LATER).0, ["delete orphan"]);
    assert_eq!(
        pass(&[&set], &current, FIRST).0,
        ["put set", "delete orphan", "delete replacement"]
    );
}

#[test]
fn an_object_that_a_controller_made_first_keeps_its_uid() {
    let (saved, made) = (
        object("ReplicaSet", "set", 1),
        object("ReplicaSet", "set", 2),
    );
    let made = with(made, &json!({"spec": {"replicas": 9}}));
    let (lines, put) = pass(&[&saved], &[&made], LATER);
    assert_eq!(lines, ["put set"]);
    assert_eq!(put, [object("ReplicaSet", "set", 2)]);
}

#[test]
fn what_has_expired_is_not_put_back() {
    let done = json!({"status": {"conditions": [{"type": "Complete", "status": "True"}]}});
    let kept = with(object("Job", "kept", 1), &done);
    let brief = with(
        with(object("Job", "brief", 2), &done),
        &json!({"spec": {"ttlSecondsAfterFinished": 5}}),
    );
    let pod = owned(
        with(
            object("Pod", "pod", 3),
            &json!({"status": {"phase": "Succeeded"}}),
        ),
        &brief,
    );
    let token = object("Secret", "bootstrap-token-abcdef", 4);
    assert_eq!(
        pass(&[&kept, &brief, &pod, &token], &[], FIRST).0,
        ["put kept"]
    );
}

#[test]
fn a_baseline_that_was_still_starting_may_gain_objects_but_no_orphans() {
    let starting = Pass {
        is_starting: true,
        ..LATER
    };
    let certificate = object("Secret", "certificate", 1);
    let homeless = with(
        object("Secret", "homeless", 2),
        &json!({"metadata": {"namespace": "gone"}}),
    );
    assert_eq!(
        pass(&[], &[&certificate, &homeless], starting).0,
        ["delete homeless"]
    );
}

#[test]
fn a_custom_kind_is_not_taken_for_the_built_in_one_of_its_name() {
    let value = object("Job", "job", 1).to_string();
    let key = "/registry/batch.example.com/jobs/default/job";
    let objects = Objects::from([(key.into(), Object::new(key, value.into()))]);
    assert!(Workloads::new(&objects).unready().is_empty());
}

#[test]
fn a_restored_status_does_not_make_a_workload_ready() {
    let fields = json!({"spec": {"replicas": 1}, "status": {"readyReplicas": 1}});
    let set = with(object("ReplicaSet", "set", 1), &fields);
    let [one, two] = [("one", 2), ("two", 3)].map(|(name, uid)| owned(ready_pod(name, uid), &set));
    let is_ready = |list: &[&Json]| Workloads::new(&all(list)).unready().is_empty();
    assert!(is_ready(&[&set, &one]));
    assert!(!is_ready(&[&set]));
    assert!(!is_ready(&[&set, &one, &two]));
}

#[test]
fn what_is_being_deleted_stays_out_of_a_baseline() {
    let namespace = terminating(object("Namespace", "old", 1));
    let inside = with(
        object("Secret", "inside", 2),
        &json!({"metadata": {"namespace": "old"}}),
    );
    let objects = all(&[&namespace, &inside, &object("Secret", "kept", 3)]);
    let baseline = Baseline::new(objects, Volumes::new(), BTreeSet::new());
    assert_eq!(
        baseline.objects.keys().collect::<Vec<_>>(),
        ["/registry/secrets/kept"]
    );
}

#[test]
fn a_baseline_of_the_first_version_opens_and_one_of_a_later_version_does_not() {
    let text = r#"{"version": 1, "neverReady": ["k"], "volumes": {"n": ["data"]}, "objects": {"/registry/minions/n": "eyJraW5kIjoiTm9kZSJ9"}}"#;
    let baseline = Baseline::parse(text).unwrap();
    assert!(baseline.never_ready.contains("k") && baseline.volumes["n"].contains("data"));
    assert!(baseline.objects["/registry/minions/n"].is("Node"));
    assert!(Baseline::parse(&text.replace(": 1,", ": 2,")).is_none());
}
