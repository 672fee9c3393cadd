use serde_json::{Value, json};

use super::{ONE_NODE, assert_has, run, up};
use crate::api::test_cluster::start_on;
use crate::cluster::deletion::roll_back;
use crate::cluster::system::Executor;
use crate::cluster::up::up_all;
use crate::world::fake::{FaultKind, HARNESS, World};
use crate::world::invoke::{Command, Input, StartFlags};
use crate::{Existing, UpOptions};

const ORPHANS: Command = Command::DownOrphans {
    logs: false,
    prune: false,
};

fn e2e() -> Input {
    Input {
        name: Some("e2e".into()),
        ..Input::of("pools: {w: 1}")
    }
}

fn after_a_killed_run() -> World {
    let world = World::new(0);
    assert!(
        world
            .invoke_with_fault(
                &World::new(0),
                &run(Existing::Refuse),
                &e2e(),
                "the command",
                FaultKind::Kill
            )
            .outcome
            .is_none()
    );
    world
}

fn list(world: &World) -> Vec<Value> {
    world
        .invoke(&Command::List, &e2e())
        .ok()
        .iter()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn a_killed_run_is_listed_and_only_its_cluster_is_deleted() {
    let world = after_a_killed_run();
    world.kind_create("theirs", ONE_NODE);
    world
        .invoke(
            &Command::Up(StartFlags {
                has_owner: true,
                ..StartFlags::default()
            }),
            &Input::of("name: test"),
        )
        .ok();
    world.engine().container("e2e-worker").unwrap().is_running = false;
    world
        .engine()
        .container("theirs-control-plane")
        .unwrap()
        .is_running = false;
    let row = |name, state, nodes, owner: Option<u32>, orphaned| json!({"name": name, "state": state, "nodes": nodes, "created": "2026-01-01T10:00:00Z", "ownerPid": owner, "orphaned": orphaned, "failures": []});
    let rows = [
        row("e2e", "degraded", 2, None, true),
        row("test", "running", 1, Some(HARNESS), false),
        row("theirs", "stopped", 1, None, false),
    ];
    assert_eq!(list(&world), rows);
    assert_eq!(world.invoke(&ORPHANS, &e2e()).ok(), ["e2e"]);

    world.engine().end_harness();
    assert_eq!(world.invoke(&ORPHANS, &e2e()).ok(), ["test"]);
    assert_eq!(world.contexts("kubeconfig"), ["production", "kind-theirs"]);
}

#[test]
fn a_cluster_that_someone_has_since_taken_is_no_orphan() {
    let takers: [fn(&World); 5] = [
        |world| drop(world.invoke(&up(Existing::Reuse), &e2e()).ok()),
        |world| drop(world.invoke(&up(Existing::Recreate), &e2e()).ok()),
        |world| drop(world.invoke(&run(Existing::Reuse), &e2e()).ok()),
        |world| {
            world.kind_delete("e2e");
            world.kind_create("e2e", ONE_NODE);
        },
        // Its process may be alive where we cannot see it.
        |world| world.engine().pid_scope = "another container",
    ];
    for take in takers {
        let world = after_a_killed_run();
        take(&world);
        assert_eq!(list(&world)[0]["orphaned"], false);
        assert_eq!(
            (
                world.invoke(&ORPHANS, &e2e()).ok().len(),
                world.clusters().len()
            ),
            (0, 1)
        );
    }
}

#[test]
fn a_retained_cluster_is_no_orphan() {
    let world = World::new(0);
    let ran = world.invoke(
        &Command::Run {
            flags: StartFlags {
                retain: true,
                ..StartFlags::default()
            },
            succeeds: false,
        },
        &e2e(),
    );
    assert_has(&ran.progress, "Keeping cluster");
    assert_eq!(
        (
            world.invoke(&ORPHANS, &e2e()).ok().len(),
            world.clusters().len()
        ),
        (0, 1)
    );
}

#[test]
fn a_cluster_that_has_taken_the_name_of_ours_is_not_deleted_in_its_place() {
    let world = World::new(0);
    let replace = || {
        world.kind_delete("e2e");
        world.kind_create("e2e", ONE_NODE);
        true
    };
    let (process, topology) = (world.process(None), e2e().topology(&world));
    crate::cluster::commands::run::run(
        &process,
        &topology,
        &UpOptions::default(),
        &|_, _| {},
        |_| replace(),
    )
    .unwrap();
    assert_eq!(world.clusters(), ["e2e"]);

    let options = UpOptions {
        existing: Existing::Recreate,
        ..UpOptions::default()
    };
    let start = || {
        up_all(&process, &topology, &options, &|_, _| {})
            .unwrap()
            .remove(0)
    };
    let first = start();
    replace();
    assert!(!roll_back(&first, Executor::new(&process, None)).unwrap());
    assert!(roll_back(&start(), Executor::new(&process, None)).unwrap());
    assert_eq!(world.clusters(), [""; 0]);
}

#[test]
fn a_test_cluster_that_fails_and_is_kept_keeps_its_kubeconfig() {
    let world = World::new(0);
    world
        .engine()
        .variables
        .insert("KIND_CONFIG_KEEP", "1".into());
    let topology = Input::of("setup: [{exec: [fail]}]").topology(&world);
    start_on(&world.process(None), &topology, UpOptions::default()).unwrap_err();

    let prefix = format!("kind-config-{}-", world.clusters()[0]);
    let mut entries = std::env::temp_dir().read_dir().unwrap().flatten();
    let folder = entries
        .find(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))
        .unwrap()
        .path();
    assert_has(
        &std::fs::read_to_string(folder.join("kubeconfig")).unwrap(),
        &world.clusters()[0],
    );
    std::fs::remove_dir_all(folder).unwrap();
}
