//! Resets of one cluster, each after random damage.
//!
//! `KIND_CONFIG_RESETS` sets how many there are, and `KIND_CONFIG_SEED` which damage each gets.

mod damage;

use std::collections::BTreeSet;
use std::time::Instant;

use serde_json::{Value, json};

use self::damage::{BLOCK_ALL_WRITES, DAMAGES, LITTER};
use super::live::{KUBERNETES, Live, busybox, eventually};
use crate::support::{assert_has, items};

const TOPOLOGY: &str = "
fastStart: true
pools: {w: {count: 1, labels: {tier: web}}}
setup:
  - apply: baseline.yaml
  - wait: crd/widgets.example.com
  - apply: widget.yaml
  - wait: {resource: deployment/web, namespace: app}
  - wait: {resource: statefulset/db, namespace: app}
  - wait: {resource: pod/bare, namespace: app}
  - wait: {resource: job/once, namespace: app}";
const WIDGET: &str = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: first, namespace: app}, spec: {size: 1}}";

fn number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().unwrap())
}

#[test]
#[ignore = "needs Docker, kind, kubectl and a busybox image"]
fn each_reset_after_random_damage_leaves_the_same_objects_and_a_working_service() {
    let live = Live::new("reset", KUBERNETES, TOPOLOGY);
    let (image, program) = busybox();
    for (name, text) in [
        ("baseline.yaml", include_str!("baseline.yaml")),
        ("litter.yaml", include_str!("litter.yaml")),
        ("widget.yaml", WIDGET),
    ] {
        let text = text.replace("IMAGE", &image).replace("BUSYBOX", &program);
        std::fs::write(live.sandbox.path(name), text).unwrap();
    }
    live.sh("kind-config up");
    // A kubelet may create its Lease ten seconds after its Node, and a reset rightly keeps it.
    eventually("the Lease of each node", || {
        let leases = live.sh("kubectl -n kube-node-lease get leases -o name");
        leases.lines().count() == live.nodes().len()
    });
    let baseline = objects(&live);
    let reset_after = |damage: &str| {
        live.run(&format!("k='timeout 30 kubectl -n app'; set +e\n{damage}"));
        let started = Instant::now();
        let ran = live.run("kind-config reset --timeout 90s");
        let shown = damage.replace(BLOCK_ALL_WRITES, "block all writes");
        eprintln!("{shown}\n=> {:.1?}\n{}", started.elapsed(), ran.stderr);
        if ran.stderr.contains("   Waiting for") {
            eprintln!(
                "{}",
                live.sh(
                    "kubectl get events --all-namespaces --sort-by=.metadata.creationTimestamp"
                )
            );
        }
        assert_eq!(ran.status, Some(0));
        assert!(!ran.stderr.contains("warning"));
        assert_is_clean(&live, &baseline);
        ran.stderr
    };

    let said = reset_after(&format!("{LITTER}\n{BLOCK_ALL_WRITES}"));
    assert_has(&said, "and the data of 1 volume\n");
    let mut random = fastrand::Rng::with_seed(number("KIND_CONFIG_SEED", 1));
    let mut deck = Vec::new();
    for _ in 0..number("KIND_CONFIG_RESETS", 3) {
        // Every kind of damage has its turn before any has a second.
        let mut damage = Vec::new();
        for _ in 0..random.usize(2..=4) {
            if deck.is_empty() {
                deck = DAMAGES.to_vec();
                random.shuffle(&mut deck);
            }
            damage.extend(deck.pop());
        }
        if random.u32(..4) == 0 {
            damage.push(BLOCK_ALL_WRITES);
        }
        reset_after(&damage.join("\n"));
    }

    // This reset is killed once its first writes have arrived.
    let interrupted =
        "kind-config reset & until ! kubectl get namespace litter; do :; done; kill -KILL $!";
    reset_after(&format!(
        "{LITTER}\n$k delete deployment web\n{interrupted}"
    ));
    assert_has(
        &reset_after(""),
        "No object has changed since the baseline\n",
    );
    reset_after(&format!("{LITTER}\n{BLOCK_ALL_WRITES}"));
    live.sh("kind-config verify");
    // The garbage collector would hang here if it still knew an object that a reset had written over.
    live.sh("kubectl -n app delete deployment/web statefulset/db --cascade=orphan --timeout=30s");
}

/// Looks once at each thing, since all must hold as soon as `reset` returns.
#[track_caller]
fn assert_is_clean(live: &Live, baseline: &BTreeSet<String>) {
    let leftovers = live.sh(
        "docker exec $NAME-worker sh -c 'pgrep -af \"sleep 424[2]\"; iptables-save -t nat | grep 4242; ls /var/local-path-provisioner'",
    );
    assert_eq!(leftovers, "data\n");
    let (_, program) = busybox();
    let page = live.sh(&format!(
        "kubectl -n app exec bare -- {program} sh -c 'b={program}
            address=$($b nslookup -type=a web.app.svc.cluster.local | $b awk \"/^Address/ {{ last = \\$2 }} END {{ print last }}\")
            for try in 1 2 3 4; do $b timeout 3 $b wget -qO- http://$address; done'"
    ));
    assert_eq!(page, "hello\n".repeat(4));

    let now = objects(live);
    let extra: Vec<_> = now.difference(baseline).collect();
    let missing: Vec<_> = baseline.difference(&now).collect();
    assert!(now == *baseline, "extra: {extra:#?}\nmissing: {missing:#?}");
    let guarded = "echo '{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {guarded: \"yes\"}}}' | kubectl create -f -";
    assert_has(&live.run(guarded).stderr, "guard.example.com");
}

/// Describes every object that the API server lists, less what differs between two runs of the same thing.
fn objects(live: &Live) -> BTreeSet<String> {
    let list = live.run(
        "kubectl get -A -o json $(kubectl api-resources --verbs=list -o name | grep -v '^events\\|^componentstatuses' | paste -sd,)",
    );
    let list = list.json();
    let uids: Vec<&str> = items(&list["items"])
        .iter()
        .filter_map(|object| object["metadata"]["uid"].as_str())
        .collect();
    let mut all = BTreeSet::new();
    for object in items(&list["items"]) {
        let Some(description) = describe(object.clone()) else {
            continue;
        };
        // A reference to an object that exists is as good as any other.
        let mut text = description.to_string();
        for uid in &uids {
            if text.contains(uid) {
                text = text.replace(uid, "UID");
            }
        }
        while all.contains(&text) {
            text.push_str(" again");
        }
        all.insert(text);
    }
    all
}

fn describe(mut object: Value) -> Option<Value> {
    let status = object["status"].take();
    let metadata = &mut object["metadata"];
    for field in ["resourceVersion", "creationTimestamp"] {
        metadata[field].take();
    }
    let owner = metadata["ownerReferences"][0]["kind"].clone();
    let name = metadata["generateName"]
        .as_str()
        .or(metadata["name"].as_str());
    let name = json!([metadata["namespace"], name]);
    match object["kind"].as_str().unwrap() {
        // The kubelet shows a static pod when it gets round to it.
        "Pod" if owner == "Node" => None,
        "Lease" | "Endpoints" | "EndpointSlice" => Some(json!([object["kind"], name])),
        "Pod" => {
            let is_ready = status["containerStatuses"][0]["ready"].clone();
            let container = &object["spec"]["containers"][0];
            let metadata = &object["metadata"];
            Some(json!([
                name,
                metadata["labels"],
                metadata["ownerReferences"],
                metadata["deletionTimestamp"],
                container["image"],
                container["env"],
                is_ready,
            ]))
        }
        _ => Some(json!([object, status["phase"], status["readyReplicas"]])),
    }
}
