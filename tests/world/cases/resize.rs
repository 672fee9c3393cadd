use serde_json::json;

use super::{assert_has, up};
use crate::Existing;
use crate::world::fake::api_server::path_of;
use crate::world::fake::{Fault, FaultKind, World};
use crate::world::invoke::{Command, Input, StartFlags};

const ZONE: &str = "topology.kubernetes.io/zone";

fn apply(dry_run: bool) -> Command {
    Command::Apply {
        dry_run,
        taints: false,
        rerun: false,
    }
}

impl World {
    /// Lists each worker by the end of its name, with the value of a label.
    fn workers(&self, label: &str) -> String {
        let mut all = Vec::new();
        for node in self.object("/api/v1/nodes")["items"].as_array().unwrap() {
            if let Some(name) = node["metadata"]["name"]
                .as_str()
                .unwrap()
                .strip_prefix("kind-w")
            {
                all.push(format!(
                    "w{name}={}",
                    node["metadata"]["labels"][label].as_str().unwrap_or("")
                ));
            }
        }
        assert_eq!(all.len() + 1, self.engine().nodes("kind").len(), "{all:?}");
        all.join(" ")
    }
}

#[test]
fn a_pool_that_grows_renames_no_node_of_a_later_one_and_its_placeholders_have_the_real_names() {
    let topology = |count| {
        format!("allNodes: {{labels: {{id: '${{node.name}}'}}}}\npools: {{a: {count}, b: 1}}")
    };
    let world = World::with(&topology(1));
    let before = world.container_ids();
    assert_has(
        &world.reuse(&topology(2)).progress,
        "kind-worker3: add the node (pool a)",
    );
    assert_eq!(
        world.workers("kind-config/pool"),
        "worker=a worker2=b worker3=a"
    );
    assert_eq!(
        world.workers("id"),
        "worker=kind-worker worker2=kind-worker2 worker3=kind-worker3"
    );
    assert_eq!(world.container_ids()[..3], before);
    assert_eq!(world.verify(&topology(2)), [""; 0]);

    world
        .invoke(&apply(false), &Input::of("pools: {b: 1}"))
        .ok();
    assert_eq!(world.workers("kind-config/pool"), "worker2=b");
    assert_eq!(world.verify("pools: {b: 1}"), [""; 0]);
}

#[test]
fn nodes_keep_their_zones_unless_their_indexes_matter_and_then_the_change_is_named() {
    let topology =
        |count, rest| format!("pools: {{w: {{count: {count}, zones: [a, b, c], {rest}}}}}");
    let world = World::with(&topology(3, ""));
    world.reuse(&topology(6, ""));
    assert_eq!(
        world.workers(ZONE),
        "worker=a worker2=b worker3=c worker4=a worker5=b worker6=c"
    );

    let world = World::with(&topology(6, ""));
    assert!(!world.reuse(&topology(3, "")).progress.contains("label"));
    assert_eq!(world.workers(ZONE), "worker=a worker3=b worker5=c");

    let indexed = "labels: {i: '${node.index}'}";
    let world = World::with(&topology(6, indexed));
    for command in [apply(true), apply(false)] {
        let ran = world.invoke(&command, &Input::of(&topology(3, indexed)));
        assert_has(
            &ran.progress,
            &format!("kind-worker2: change label {ZONE}=a to {ZONE}=c"),
        );
        assert_has(
            &ran.progress,
            "kind-worker6: drain and remove the node (pool w, zone c)",
        );
    }
    assert_eq!(world.workers("i"), "worker=0 worker2=1 worker3=2");
}

#[test]
fn only_a_topology_that_has_had_a_node_removes_it() {
    let world = World::with("pools: {w: 2}");
    let other = |topology| Input {
        is_other_file: true,
        ..Input::of(topology)
    };
    for command in [
        up(Existing::Reuse),
        apply(false),
        apply(true),
        Command::Reset(StartFlags::reset()),
    ] {
        let ran = world.invoke(&command, &other("pools: {w: 1}"));
        assert_has(&ran.fails(), "made with other settings");
        assert_has(&ran.progress, "Not removing kind-worker2: only ");
    }
    assert_has(
        &world
            .invoke(
                &up(Existing::Reuse),
                &Input::of("name: ${N}\npools: {w: 1}"),
            )
            .fails(),
        "expands to nothing",
    );
    world
        .invoke(&up(Existing::Reuse), &other("pools: {w: 3}"))
        .ok();
    assert_has(
        &world
            .invoke(&apply(false), &Input::of("pools: {w: 2}"))
            .progress,
        "Not removing kind-worker3",
    );
    assert_eq!(world.engine().nodes("kind").len(), 4);
}

#[test]
fn what_a_running_cluster_cannot_change_is_refused_before_any_node_comes_or_goes() {
    let world = World::with("pools: {w: 2}");
    let before = world.container_ids();
    world.engine().host_ports.insert(8080);
    for (topology, cause) in [
        ("pools: {control-plane: 3, w: 1}", "other settings"),
        (
            "pools: {w: {count: 3, kubelet: {args: {v: '2'}}}}",
            "other settings",
        ),
        ("fastFailover: true\npools: {w: 1}", "other settings"),
        (
            "pools: {w: 1, web: {ports: ['8080:80']}}",
            "port 8080 of the host is in use",
        ),
        (
            "pools: {w: 1, own: {image: 'absent/node:v1.34.0'}}",
            "cannot be pulled",
        ),
    ] {
        for command in [up(Existing::Reuse), apply(false)] {
            assert_has(&world.invoke(&command, &Input::of(topology)).fails(), cause);
            assert_eq!(world.container_ids(), before);
        }
    }
}

#[test]
fn a_pool_that_takes_the_port_of_one_that_goes_comes_after_it() {
    let world = World::with("pools: {old: {ports: ['8080:80']}}");
    world.reuse("pools: {new: {ports: ['8080:80']}}");
    assert_eq!(world.workers("kind-config/pool"), "worker2=new");
}

#[test]
fn a_failed_join_leaves_nothing_and_removes_nothing() {
    let world = World::with("pools: {w: 1}");
    let before = (
        world.container_ids(),
        world.engine().api_servers["kind"]
            .objects
            .keys()
            .cloned()
            .collect::<Vec<_>>(),
    );
    let broken = Input::of("pools: {good: 1, bad: {kubelet: {args: {v: '9'}}}}");
    assert_has(
        &world.invoke(&up(Existing::Reuse), &broken).fails(),
        "the kubelet is not healthy",
    );
    assert_eq!(world.container_ids(), before.0);
    assert!(
        world.engine().api_servers["kind"]
            .objects
            .keys()
            .eq(&before.1)
    );
    assert_eq!(world.verify("pools: {w: 1}"), [""; 0]);
}

#[test]
fn a_resize_that_is_killed_at_any_moment_can_be_finished_or_taken_back() {
    let (old, new) = ("pools: {a: 2, b: 1}", "pools: {a: 1, b: 2}");
    let calls = World::with(old).reuse(new).calls.len();
    for (after_calls, next) in (0..calls).zip([new, old, new, old, old].into_iter().cycle()) {
        let world = World::with(old);
        let fault = Some(Fault {
            after_calls,
            kind: FaultKind::Kill,
        });
        world.invoke_all(&[(&up(Existing::Reuse), &Input::of(new), fault)]);
        world
            .invoke(&Command::Reset(StartFlags::reset()), &Input::of(next))
            .ok();
        assert_eq!(world.verify(next), [""; 0], "{after_calls}");
        assert_eq!(world.workers("kind-config/pool").matches('=').count(), 3);
    }
}

#[test]
fn a_node_that_cannot_be_drained_stays_and_takes_pods_again() {
    let world = World::with("pools: {w: 2}");
    let budget = json!({"kind": "PodDisruptionBudget", "metadata": {"name": "app"}});
    world
        .engine()
        .api_servers
        .get_mut("kind")
        .unwrap()
        .store(&path_of(&budget), budget);
    assert_has(
        &world
            .invoke(&apply(false), &Input::of("pools: {w: 1}"))
            .fails(),
        "disruption budget",
    );
    assert_eq!(
        world.object("/api/v1/nodes/kind-worker2")["spec"]["unschedulable"],
        false
    );
    assert_eq!(world.verify("pools: {w: 2}"), [""; 0]);
}

#[test]
fn a_new_node_gets_each_exec_step_once_and_a_reset_keeps_the_node() {
    let topology = |count| {
        format!(
            "pools: {{w: {count}}}\nsetup: [{{exec: [echo, '${{node.name}}']}}, {{run: [/bin/sh, later]}}]"
        )
    };
    let world = World::with(&topology(1));
    world.take_steps();
    let dry = world.invoke(&apply(true), &Input::of(&topology(2)));
    assert_has(&dry.progress, "(in kind-worker2)");
    assert_has(&dry.progress, "Skipped a step that already ran");
    world.reuse(&topology(2));
    assert_eq!(world.take_steps(), "echo kind-worker2");
    let before = world.container_ids();
    let ran = world.invoke(
        &Command::Reset(StartFlags::reset()),
        &Input::of(&topology(2)),
    );
    assert!(ran.is_ok() && !ran.progress.contains("Node"), "{ran:?}");
    assert_eq!(
        (world.take_steps(), world.container_ids()),
        (String::new(), before)
    );
}

#[test]
fn a_lone_control_plane_gains_and_loses_its_taint_as_in_a_new_cluster() {
    let world = World::with("{}");
    let taints = || {
        world.object("/api/v1/nodes/kind-control-plane")["spec"]["taints"]
            .as_array()
            .unwrap()
            .len()
    };
    world
        .invoke(&apply(false), &Input::of("pools: {w: 1}"))
        .ok();
    assert_eq!(taints(), 1);
    world.invoke(&apply(false), &Input::of("{}")).ok();
    assert_eq!(taints(), 0);
}

#[test]
fn a_cluster_with_no_inventory_is_resized_once_it_has_been_reused() {
    let world = World::new(0);
    let config = Input::of("pools: {w: 1}")
        .topology(&world)
        .compile()
        .unwrap();
    world.kind_create("kind", config.config());
    let ran = world.invoke(&up(Existing::Reuse), &Input::of("pools: {w: 2}"));
    assert_has(
        &ran.progress,
        "first run `up --reuse` with the topology that it was made from",
    );
    world.reuse("pools: {w: 1}");
    world.reuse("pools: {w: 2}");
    assert_eq!(world.workers("kind-config/pool"), "worker=w worker2=w");
}

#[test]
fn a_new_node_takes_the_name_of_our_simulated_node_but_not_of_someone_elses() {
    let world = World::with("pools: {w: 1, b: {simulated: true}}");
    let ran = world.reuse("pools: {w: 1, b: {nodeName: b}}");
    assert_has(&ran.progress, "b: remove the simulated node");
    assert_has(&ran.progress, "b: add the node");

    let theirs = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "c"}});
    let path = path_of(&theirs);
    world
        .engine()
        .api_servers
        .get_mut("kind")
        .unwrap()
        .store(&path, theirs);
    let before = world.container_ids();
    let ran = world.invoke(
        &up(Existing::Reuse),
        &Input::of("pools: {w: 1, c: {nodeName: c}}"),
    );
    assert_has(&ran.fails(), "needs the name of the Node c");
    assert_eq!(
        (
            world.container_ids(),
            &world.object(&path)["metadata"]["name"]
        ),
        (before, &json!("c"))
    );
}

#[test]
fn a_dry_run_does_not_warn_of_the_taint_that_the_resize_changes() {
    for (from, to, change) in [(0, 1, "add taint"), (1, 0, "remove taint")] {
        let world = World::with(&format!("pools: {{w: {from}}}"));
        let ran = world.invoke(&apply(true), &Input::of(&format!("pools: {{w: {to}}}")));
        assert_has(&ran.progress, change);
        assert_eq!(ran.progress.matches("taint").count(), 1, "{}", ran.progress);
    }
}
