//! `stored.json` has the objects that release 22dc9c4 left in a real cluster of `stored.yaml`. The files
//! beside it have what its `up` and `verify` printed there.

#[path = "../../released/compare.rs"]
mod compare;

use compare::assert_only_grew;
use serde_json::{Value, json};

use super::{assert_has, up};
use crate::Existing;
use crate::base::fingerprint::fingerprint;
use crate::world::fake::World;
use crate::world::fake::api_server::path_of;
use crate::world::fake::node::SETTINGS;
use crate::world::invoke::{Command, Input};

const TOPOLOGY: &str = include_str!("../../released/22dc9c4/stored.yaml");
const OBJECTS: &str = include_str!("../../released/22dc9c4/stored.json");

fn as_the_release_left_it() -> World {
    let (start, rest) = TOPOLOGY.split_once("setup:").unwrap();
    // The steps are for the stored hashes to account for.
    let world = World::with(&format!(
        "{start}{}",
        &rest[rest.find("\npools:").unwrap()..]
    ));
    // That release kept no inventory.
    let mut engine = world.engine();
    let files = &mut engine.container("stored-control-plane").unwrap().files;
    files.retain(|path, _| !path.contains("inventory"));
    drop(engine);
    for object in serde_json::from_str::<Vec<Value>>(OBJECTS).unwrap() {
        world
            .engine()
            .api_servers
            .get_mut("stored")
            .unwrap()
            .store(&path_of(&object), object);
    }
    world
}

fn input(topology: &str) -> Input {
    // The release had no value for this variable.
    Input::of(&topology.replace("${TOKEN:-", "${UNSET:-"))
}

#[test]
fn its_cluster_agrees_and_is_reused_with_no_step_run_again() {
    let world = as_the_release_left_it();
    let before = world.container_ids();
    assert_eq!(
        world.invoke(&Command::Verify, &input(TOPOLOGY)).ok(),
        [""; 0]
    );
    for _ in 0..2 {
        let ran = world.invoke(&up(Existing::ReuseOrRecreate), &input(TOPOLOGY));
        assert_has(&ran.progress, "steps that already ran");
        ran.ok();
    }
    assert_eq!(
        (world.container_ids(), world.engine().steps.len()),
        (before, 0)
    );
}

#[test]
fn what_its_programs_did_to_an_applied_object_is_kept() {
    let world = World::with("{}");
    let manifest = "{kind: ConfigMap, metadata: {name: settings}, data: {mode: a}}";
    std::fs::write(world.path("app.yaml"), manifest).unwrap();
    let apply = format!("apply {}", world.path("app.yaml").display());
    let hashes = [
        fingerprint([apply.as_str(), &fingerprint([manifest])]),
        fingerprint(["run /bin/sh edit", ""]),
    ];
    for object in [
        json!({"kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "default"}, "data": {"mode": "of the step"}}),
        json!({"kind": "ConfigMap", "metadata": {"name": "kind-config-setup", "namespace": "kube-system"}, "data": {"done": hashes.join("\n")}}),
    ] {
        world
            .engine()
            .api_servers
            .get_mut("kind")
            .unwrap()
            .store(&path_of(&object), object);
    }
    let topology = "setup: [{apply: app.yaml}, {run: [/bin/sh, edit]}]";
    assert_eq!(world.verify(topology), [""; 0]);
    assert_has(
        &world.reuse(topology).progress,
        "differs in data.mode, and is left so",
    );
    assert!(!world.reuse(topology).progress.contains("left so"));
    let settings = world.engine().api_servers["kind"].get(SETTINGS).unwrap();
    assert_eq!(settings["data"]["mode"], "of the step");
    assert_eq!(world.engine().steps.len(), 0);
}

#[test]
fn what_it_gave_can_be_taken_back() {
    let edited = TOPOLOGY
        .replace("    labels: {example.com/node: \"${node.name}\"}\n", "")
        .replace(
            "    annotations: {example.com/pool: \"${pool.name}\"}\n",
            "",
        )
        .replace(", example.com/gpu: 2", "")
        .replace("count: 2, zones: [a, b]", "count: 1");
    let ran = as_the_release_left_it().invoke(&up(Existing::Reuse), &input(&edited));
    for change in [
        "stored-worker2: remove label example.com/node",
        "stored-worker2: remove annotation example.com/pool",
        "stored-worker3: remove resource example.com/gpu",
        "remove 1 simulated node: many2",
        "many: remove label topology.kubernetes.io/zone",
    ] {
        assert_has(&ran.progress, change);
    }
    ran.ok();
}

#[test]
fn a_change_to_its_split_pool_is_still_seen() {
    let edited = input(&TOPOLOGY.replace(
        "    count: 2\n",
        "    count: 2\n    kubelet: {args: {v: 2}}\n",
    ));
    assert_has(
        &as_the_release_left_it()
            .invoke(&up(Existing::Reuse), &edited)
            .fails(),
        "differs",
    );
}

#[test]
fn up_and_verify_print_all_that_they_did() {
    let world = World::new(0);
    let manifest = world.path("settings.yaml");
    std::fs::write(&manifest, "{kind: ConfigMap, metadata: {name: settings}}").unwrap();
    let topology = input(&TOPOLOGY.replace("http://127.0.0.1:8099", ".")).topology(&world);
    let process = world.process(None);
    let started = crate::cluster::up::up_all(
        &process,
        &topology,
        &crate::UpOptions::default(),
        &|_, _| {},
    )
    .unwrap()
    .remove(0);
    let then = serde_json::from_str(include_str!("../../released/22dc9c4/stored-up.json")).unwrap();
    assert_only_grew(&then, &json!(started), "up");

    let damage = json!({
        "metadata": {"labels": {"example.com/node": null}, "annotations": {"example.com/pool": null}},
        "spec": {"taints": []},
    });
    world
        .engine()
        .api_servers
        .get_mut("stored")
        .unwrap()
        .patch("/api/v1/nodes/stored-worker", &damage)
        .unwrap();
    world
        .engine()
        .api_servers
        .get_mut("stored")
        .unwrap()
        .objects
        .remove("/api/v1/nodes/many2");
    let found = crate::cluster::commands::verify::inspect(
        crate::cluster::system::Executor::new(&process, None),
        &started.plan,
    )
    .unwrap();
    let then =
        serde_json::from_str(include_str!("../../released/22dc9c4/stored-verify.json")).unwrap();
    assert_only_grew(&then, &json!(found.differences), "verify");
}
