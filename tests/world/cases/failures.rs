use std::net::Ipv4Addr;

use super::{assert_has, up};
use crate::world::fake::{Container, World};
use crate::world::invoke::{Command, Input, Ran};
use crate::{Existing, FailureMode, NodeSelector};

const ZONES: &str =
    "pools: {w: {count: 2, zones: [a, b]}, many: {simulated: true, count: 2, zones: [a, c]}}";
const SEVERAL: &str = "pools: {control-plane: 3, w: 1}";

impl World {
    /// Runs a command that has only `--name`.
    fn by_name(&self, command: &Command) -> Ran {
        self.invoke(
            command,
            &Input {
                name: Some("kind".into()),
                ..Input::default()
            },
        )
    }

    fn fail(&self, selector: NodeSelector, mode: FailureMode) -> Ran {
        self.by_name(&Command::Fail(selector, mode))
    }

    fn unhealthy(&self) -> String {
        let engine = self.engine();
        let down = engine
            .nodes("kind")
            .into_iter()
            .filter(|node| !node.is_healthy());
        down.map(|node| node.name.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn addresses(&self) -> Vec<Option<Ipv4Addr>> {
        self.engine()
            .nodes("kind")
            .iter()
            .map(|node| node.address)
            .collect()
    }

    fn run_stranger(&self, name: &str) {
        let networks = vec!["kind".into()];
        self.engine()
            .run(Container {
                name: name.into(),
                networks,
                ..Container::default()
            })
            .unwrap();
    }
}

#[test]
fn a_selector_that_matches_no_real_node_changes_nothing() {
    let world = World::with(ZONES);
    let any = NodeSelector::new;
    for (selector, cause) in [
        (any(), "no condition"),
        (
            any().zone("a").zone("z"),
            "--zone `z`: the cluster has no such zone; it has `a`, `b` and `c`",
        ),
        (any().pool("gpu"), "no such pool"),
        (any().node("worker"), "no such node"),
        (any().labels("disk=ssd"), "no node matches it"),
        (any().labels(""), "not a valid label selector"),
        (
            any().pool("control-plane").zone("a"),
            "no node matches all of these",
        ),
        (any().zone("c"), "only simulated nodes match"),
        (any().labels("kind-config/pool"), "this is every node"),
    ] {
        world.engine().journal.clear();
        assert_has(&world.fail(selector, FailureMode::Partition).fails(), cause);
        assert!(world.engine().journal.is_empty());
    }
    let ran = world.fail(any().zone("a"), FailureMode::Partition);
    assert_has(&ran.progress, "Skipped 1 simulated node");
    assert_eq!(ran.ok(), ["kind-worker"]);
}

#[test]
fn failures_add_up_and_each_can_be_recovered_alone_even_with_the_control_plane_down() {
    let world = World::with(ZONES);
    let zone = |name| NodeSelector::new().zone(name);
    world
        .fail(
            NodeSelector::new().pool("control-plane"),
            FailureMode::Pause,
        )
        .ok();
    world.fail(zone("a"), FailureMode::Kubelet).ok();
    world.fail(zone("b"), FailureMode::Kill).ok();
    assert_eq!(world.fail(zone("b"), FailureMode::Kill).ok(), [""; 0]);
    assert_has(
        &world.fail(zone("b"), FailureMode::Pause).fails(),
        "already been made to fail (kill)",
    );
    assert_eq!(world.verify(ZONES).len(), 3);

    world
        .by_name(&Command::Recover(Some(vec!["kind-worker2".into()])))
        .ok();
    assert_eq!(world.unhealthy(), "kind-control-plane kind-worker");
    world.by_name(&Command::Recover(None)).ok();
    assert_eq!(
        (world.unhealthy(), world.verify(ZONES)),
        (String::new(), Vec::new())
    );
}

#[test]
fn a_cluster_with_a_failure_is_neither_resized_by_apply_nor_saved_as_a_baseline() {
    let world = World::with("pools: {w: 2}");
    world
        .fail(
            NodeSelector::new().node("kind-worker"),
            FailureMode::Kubelet,
        )
        .ok();
    let apply = Command::Apply {
        dry_run: false,
        taints: false,
        rerun: false,
    };
    for (command, topology) in [
        (apply, "pools: {w: 1}"),
        (Command::SaveBaseline, "pools: {w: 2}"),
    ] {
        assert_has(
            &world.invoke(&command, &Input::of(topology)).fails(),
            "`kind-config recover` undoes",
        );
    }
    world.reuse("pools: {w: 1}");
    assert_eq!(
        (world.unhealthy(), world.engine().nodes("kind").len()),
        (String::new(), 2)
    );
}

#[test]
fn start_gives_back_the_addresses_and_the_sysctls_with_no_topology() {
    let world = World::new(0);
    world
        .engine()
        .create_network(None, "kind", Vec::new(), Vec::new());
    world.run_stranger("gone");
    let topology =
        format!("{SEVERAL}\nallNodes: {{sysctls: {{net.ipv4.ip_unprivileged_port_start: 80}}}}");
    world
        .invoke(&up(Existing::Refuse), &Input::of(&topology))
        .ok();
    let before = world.addresses();
    world.by_name(&Command::Stop).ok();
    world.engine().remove(None, "gone").unwrap();
    world.by_name(&Command::Start).ok();
    assert_eq!(
        (world.addresses(), world.engine().containers.len()),
        (before, 4)
    );
    assert_eq!(world.verify(&topology), [""; 0]);
}

#[test]
fn control_planes_that_the_engine_restarted_at_other_addresses_get_their_own_back() {
    for command in [Command::Start, up(Existing::Reuse)] {
        let world = World::with(SEVERAL);
        let before = world.addresses();
        let names: Vec<String> = world
            .engine()
            .containers
            .iter()
            .map(|node| node.name.clone())
            .collect();
        world
            .engine()
            .containers
            .iter_mut()
            .for_each(Container::halt);
        for name in names.iter().rev() {
            world.engine().start(name).unwrap();
        }
        assert_ne!(world.addresses(), before);
        world.invoke(&command, &Input::of(SEVERAL)).ok();
        assert_eq!(world.addresses(), before);
    }
}

#[test]
fn the_container_that_has_an_old_address_is_named_and_left_alone() {
    let world = World::with(SEVERAL);
    world.by_name(&Command::Stop).ok();
    world.run_stranger("database");
    world.engine().journal.clear();
    assert_has(
        &world.by_name(&Command::Start).fails(),
        "kind-control-plane: etcd knows it at 172.18.1.2, which the container database now has",
    );
    assert!(world.engine().journal.is_empty());

    let world = World::with("pools: {w: 1}");
    world.by_name(&Command::Stop).ok();
    world.run_stranger("database");
    let ran = world.by_name(&Command::Start);
    assert_has(
        &ran.progress,
        "kind-control-plane has a new address, since the container database has 172.18.1.2",
    );
    assert!(
        ran.is_ok() && !ran.progress.contains("kind-worker has"),
        "{ran:?}"
    );
}

#[test]
fn a_node_that_stays_partitioned_is_cut_off_from_those_that_return() {
    let world = World::with("pools: {w: 3}");
    let node = |name| NodeSelector::new().node(name);
    world.fail(node("kind-worker3"), FailureMode::Kill).ok();
    world
        .fail(
            node("kind-worker").node("kind-worker2"),
            FailureMode::Partition,
        )
        .ok();
    world.run_stranger("database");
    let is_dropped = |name| {
        let mut engine = world.engine();
        let rule = format!(
            "saddr {} drop",
            engine.container(name).unwrap().address.unwrap()
        );
        engine
            .container("kind-worker")
            .unwrap()
            .rules
            .contains(&rule)
    };
    assert!(!is_dropped("kind-worker2"));
    for name in ["kind-worker2", "kind-worker3"] {
        world
            .by_name(&Command::Recover(Some(vec![name.into()])))
            .ok();
        assert!(is_dropped(name), "{name}");
    }
}

#[test]
fn recover_refuses_an_unknown_name_and_warns_of_a_container_that_is_gone() {
    let world = World::with("pools: {w: 1, db: {nodeName: db}}");
    let recover = |name: &str| world.by_name(&Command::Recover(Some(vec![name.into()])));
    world
        .fail(NodeSelector::new().pool("w"), FailureMode::Kill)
        .ok();
    assert_has(
        &recover("worker").fails(),
        "--node `worker`: no node of that name",
    );
    recover("db").ok();
    world
        .engine()
        .containers
        .retain(|container| container.name != "kind-worker");
    assert_has(
        &recover("kind-worker").progress,
        "kind-worker is not back, since its container was removed",
    );
    world.reuse("pools: {renamed: 1, db: {nodeName: db}}");
}
