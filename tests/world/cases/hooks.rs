//! `sharedSetup`, `onFailure` and `teardown`.

use super::{DOWN, assert_has, up};
use crate::Existing;
use crate::world::fake::{Fault, FaultKind, World};
use crate::world::invoke::{Command, Input, StartFlags};

const HOOKS: &str = "
onFailure: [{run: [/bin/sh, dump]}]
teardown: [{run: [/bin/sh, fail]}, {exec: [clean]}]";

fn run(succeeds: bool) -> Command {
    Command::Run {
        flags: StartFlags::default(),
        succeeds,
    }
}

#[test]
fn teardown_runs_whenever_a_cluster_is_deleted_and_its_failure_keeps_none() {
    let failing_step = format!("{HOOKS}\nsetup: [{{run: [/bin/sh, fail, first]}}]");
    for (command, topology, steps) in [
        (run(true), HOOKS, "fail; clean"),
        (run(false), HOOKS, "dump; fail; clean"),
        (
            up(Existing::Refuse),
            &failing_step,
            "fail first; dump; fail; clean",
        ),
    ] {
        let world = World::new(0);
        let ran = world.invoke(&command, &Input::of(topology));
        assert_eq!(
            (world.take_steps().as_str(), world.clusters()),
            (steps, Vec::new())
        );
        assert_has(
            &ran.progress,
            "topology.yaml:3: the step `run /bin/sh fail` of `teardown` failed",
        );
        assert_eq!(ran.is_ok(), topology == HOOKS);
    }
    for command in [DOWN, up(Existing::Recreate)] {
        let world = World::with(HOOKS);
        world.invoke(&command, &Input::of(HOOKS)).ok();
        assert_eq!(world.take_steps(), "fail; clean");
    }
}

#[test]
fn after_ctrl_c_at_any_moment_a_cluster_that_was_begun_gets_its_teardown_and_no_on_failure() {
    let input =
        Input::of("onFailure: [{run: [/bin/sh, dump]}]\nteardown: [{run: [/bin/sh, clean]}]");
    let calls = World::new(0).invoke(&run(true), &input).calls;
    let first = calls
        .iter()
        .position(|call| call == "kind create cluster")
        .unwrap();
    for (after_calls, call) in calls.iter().enumerate().skip(first) {
        let (world, fault) = (
            World::new(0),
            Fault {
                after_calls,
                kind: FaultKind::Interrupt,
            },
        );
        world.invoke_all(&[(&run(true), &input, Some(fault))]);
        assert_eq!(
            (world.take_steps().as_str(), world.clusters()),
            ("clean", Vec::new()),
            "{call}"
        );
    }
}

#[test]
fn a_cluster_that_is_kept_gets_no_teardown_and_only_a_deleted_one_gets_the_advice_to_retain() {
    let input = Input::of(&format!("{HOOKS}\nsetup: [{{run: [/bin/sh, fail]}}]"));
    let world = World::new(0);
    assert_has(
        &world.invoke(&up(Existing::Refuse), &input).fails(),
        "the cluster was deleted, and --retain",
    );
    world.take_steps();
    for flags in [
        StartFlags {
            retain: true,
            ..StartFlags::default()
        },
        StartFlags::existing(Existing::Reuse),
    ] {
        assert!(
            !world
                .invoke(&Command::Up(flags), &input)
                .fails()
                .contains("--retain")
        );
        assert_eq!(world.take_steps(), "fail; dump");
    }
}

#[test]
fn down_with_only_a_name_runs_no_teardown_that_its_cluster_was_not_set_up_with() {
    let named = |topology: &str, names_the_file| Input {
        name: Some("theirs".into()),
        names_the_file,
        ..Input::of(topology)
    };
    for (made_from, names_the_file, steps) in [
        ("{}", false, ""),
        ("{}", true, "fail; clean"),
        (HOOKS, false, "fail; clean"),
    ] {
        let world = World::new(0);
        world
            .invoke(&up(Existing::Refuse), &named(made_from, false))
            .ok();
        world.invoke(&DOWN, &named(HOOKS, names_the_file)).ok();
        assert_eq!(
            (world.take_steps().as_str(), world.clusters()),
            (steps, Vec::new())
        );
    }
}

#[test]
fn a_topology_with_an_error_is_still_deleted_and_its_teardown_is_said_to_be_missed() {
    let world = World::with("name: a");
    let ran = world.invoke(
        &DOWN,
        &Input::of("name: a\nteardown: [{run: ['${UNSET}']}]"),
    );
    assert_has(
        &ran.progress,
        "`teardown` does not run, since the topology has an error",
    );
    assert!(world.clusters().is_empty());
}

const SHARED: &str = "
clusters: {east: {}, west: {}}
setup: [{run: [/bin/sh, '${cluster.key}', '${cluster.index}', '${network.freeRange}']}]
sharedSetup: [{apply: shared.yaml}, {run: [/bin/sh, shared]}]";

fn with_shared_setup() -> World {
    let world = World::new(0);
    std::fs::write(
        world.path("shared.yaml"),
        "{kind: ConfigMap, metadata: {name: shared}}",
    )
    .unwrap();
    world.reuse(SHARED);
    world
}

#[test]
fn shared_setup_runs_once_after_all_clusters_and_again_if_one_is_new() {
    let world = with_shared_setup();
    let (east, west) = (
        "east 0 172.18.1.245-172.18.1.254",
        "west 1 172.18.1.235-172.18.1.244",
    );
    assert_eq!(world.take_steps(), format!("{east}; {west}; shared"));
    world.reuse(SHARED);
    assert!(!world.reset(SHARED).progress.contains("Removed"));
    assert_eq!(
        (world.take_steps(), world.verify(SHARED)),
        (String::new(), Vec::new())
    );

    let only_west = Input {
        cluster: Some("west".into()),
        ..Input::of(SHARED)
    };
    assert_has(
        &world.invoke(&up(Existing::Recreate), &only_west).progress,
        "Skipped `sharedSetup`",
    );
    world.reuse(SHARED);
    assert_eq!(world.take_steps(), format!("{west}; shared"));
}

#[test]
fn a_failure_of_shared_setup_leaves_no_cluster() {
    let world = World::new(0);
    let topology = "clusters: {east: {}, west: {}}\nsharedSetup: [{run: [/bin/sh, fail]}]\nonFailure: [{run: [/bin/sh, '${cluster.key}']}]";
    assert_has(
        &world
            .invoke(&up(Existing::Refuse), &Input::of(topology))
            .fails(),
        "topology.yaml:2",
    );
    assert_eq!(
        (world.take_steps().as_str(), world.clusters()),
        ("fail; east; west", Vec::new())
    );
}
