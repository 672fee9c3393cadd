//! `reset`, where it must refuse, and how it follows a topology that changes.

use serde_json::json;

use super::{ONE_NODE, assert_has, up};
use crate::Existing;
use crate::world::fake::{Fault, FaultKind, World};
use crate::world::invoke::{Command, Input, Ran, StartFlags};

const LITTER: &str = "/api/v1/namespaces/default/configmaps/litter";
const WORKER: &str = "/api/v1/nodes/kind-worker";
const TOPOLOGY: &str = "pools: {w: {count: 1, labels: {tier: a}}}";

impl World {
    pub(super) fn reset(&self, topology: &str) -> Ran {
        self.invoke(&Command::Reset(StartFlags::reset()), &Input::of(topology))
    }

    fn litter(&self) -> &Self {
        let object =
            json!({"kind": "ConfigMap", "metadata": {"name": "litter", "namespace": "default"}});
        let mut engine = self.engine();
        engine
            .api_servers
            .get_mut("kind")
            .unwrap()
            .store(LITTER, object);
        self
    }

    fn has_litter(&self) -> bool {
        self.engine().api_servers["kind"]
            .objects
            .contains_key(LITTER)
    }
}

#[test]
fn a_reset_says_what_it_undid() {
    let world = World::with(TOPOLOGY);
    let cordon = json!({"spec": {"unschedulable": true}});
    world
        .litter()
        .engine()
        .api_servers
        .get_mut("kind")
        .unwrap()
        .patch(WORKER, &cordon)
        .unwrap();
    let said = "Removed ConfigMap default/litter\nRestored Node kind-worker\n";
    assert_eq!(world.reset(TOPOLOGY).progress, said);
    assert_eq!(
        world.reset(TOPOLOGY).progress,
        "No object has changed since the baseline\n"
    );
}

#[test]
fn a_cluster_that_kind_made_has_no_baseline_until_one_is_saved() {
    let world = World::new(0);
    assert_has(&world.reset("{}").fails(), "kind has no cluster named kind");
    world.kind_create("kind", ONE_NODE);
    let input = Input::of("poolLabel: false");
    let refusal = world.litter().reset(&input.topology).fails();
    assert_has(
        &refusal,
        "it has no baseline; take its present state as the baseline with `kind-config reset --save`",
    );

    world.invoke(&Command::SaveBaseline, &input).ok();
    world.remove_object(LITTER);
    world.reset(&input.topology).ok();
    assert!(world.has_litter());
}

#[test]
fn a_reset_resumes_a_retained_cluster_at_the_step_that_failed() {
    let world = World::new(0);
    let topology = "setup: [{run: [/bin/sh, first]}, {apply: late.yaml}, {run: [/bin/sh, last]}]";
    let retaining = Command::Up(StartFlags {
        retain: true,
        ..StartFlags::reset()
    });
    world.write("late.yaml", "[");
    world.invoke(&retaining, &Input::of(topology)).fails();
    world.write("late.yaml", "{kind: ConfigMap, metadata: {name: late}}");
    assert_has(&world.litter().reset(topology).progress, "Saved a new");
    world.reset(topology).ok();
    assert!(!world.has_litter());
    assert_eq!(
        (world.take_steps().as_str(), world.verify(topology)),
        ("first; last", Vec::new())
    );
}

#[test]
fn a_cluster_of_another_topology_or_an_empty_name_is_left_as_it_is() {
    let world = World::with(TOPOLOGY);
    assert_has(
        &world
            .litter()
            .reset("pools: {control-plane: 3, w: 1}")
            .fails(),
        "made with other settings",
    );
    assert_has(
        &world.reset(&format!("name: ${{N}}\n{TOPOLOGY}")).fails(),
        "the name expands to nothing",
    );
    assert!(world.has_litter());
}

#[test]
fn the_baseline_follows_an_edit_to_the_topology_and_takes_no_litter_with_it() {
    let world = World::with(TOPOLOGY);
    let edited = TOPOLOGY.replace("tier: a", "tier: b");
    world
        .litter()
        .invoke(&up(Existing::Reuse), &Input::of(&edited))
        .ok();
    assert_has(
        &world.reset(&edited).progress,
        "change label tier=a to tier=b\nSaved a new baseline",
    );
    assert_eq!(
        world.reset(&edited).progress,
        "No object has changed since the baseline\n"
    );
    assert!(!world.has_litter());
}

#[test]
fn a_reset_that_is_killed_at_any_call_is_finished_by_the_next() {
    let (command, input) = (Command::Reset(StartFlags::reset()), Input::of(TOPOLOGY));
    for after_calls in 0.. {
        let world = World::with(TOPOLOGY);
        world.litter().remove_object(WORKER);
        let fault = Fault {
            after_calls,
            kind: FaultKind::Kill,
        };
        if !world.invoke_all(&[(&command, &input, Some(fault))])[0].has_met_its_fault {
            assert!(after_calls > 10);
            break;
        }
        world.reset(TOPOLOGY).ok();
        assert!(!world.has_litter());
        assert_eq!(world.invoke(&Command::Verify, &input).ok(), [""; 0]);
    }
}

#[test]
fn an_image_that_is_loaded_again_does_not_replace_the_baseline() {
    let topology = format!("{TOPOLOGY}\nloadImages: [app:dev]");
    let world = World::with(&topology);
    world
        .engine()
        .container("kind-worker")
        .unwrap()
        .images
        .clear();
    let said = world.reset(&topology).progress;
    assert_has(&said, "load app:dev");
    assert!(!said.contains("Saved"), "{said}");
}

#[test]
fn a_workload_that_never_gets_ready_is_waited_for_once() {
    let world = World::with(TOPOLOGY);
    let path = "/apis/apps/v1/daemonsets/kindnet";
    let stuck = json!({"status": {"desiredNumberScheduled": 2}});
    world
        .engine()
        .api_servers
        .get_mut("kind")
        .unwrap()
        .patch(path, &stuck)
        .unwrap();
    let input = Input::of(TOPOLOGY);
    world.invoke(&Command::SaveBaseline, &input).ok();
    assert_has(
        &world.reset(TOPOLOGY).progress,
        "later resets will not wait for: DaemonSet kube-system/kindnet",
    );

    world.invoke(&Command::SaveBaseline, &input).ok();
    assert_eq!(
        world.reset(TOPOLOGY).progress,
        "No object has changed since the baseline\n"
    );
}

#[test]
fn no_baseline_is_saved_if_a_later_cluster_has_other_settings() {
    let world = World::with("clusters: {east: {}, west: {}}");
    let changed = Input::of("clusters: {east: {}, west: {apiServer: {args: {v: 3}}}}");
    let ran = world.invoke(&Command::SaveBaseline, &changed);
    assert_has(&ran.fails(), "the cluster west differs");
    assert!(!ran.progress.contains("Saved"), "{}", ran.progress);
}
