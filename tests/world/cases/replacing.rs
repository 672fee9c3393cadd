use super::{assert_has, run, up};
use crate::Existing;
use crate::world::fake::{Container, FaultKind, World};
use crate::world::invoke::{Command, Input, StartFlags};

fn stranger(world: &World, name: &str) {
    world
        .engine()
        .run(Container {
            name: name.into(),
            image: "postgres:17".into(),
            ..Container::default()
        })
        .unwrap();
}

#[test]
fn every_check_comes_before_the_deletion_of_any_cluster() {
    let cases = [
        (
            "pools: {control-plane: {ports: ['8080:80']}}",
            "port 8080 of the host is in use",
        ),
        (
            "networking: {apiServerPort: 8080}",
            "port 8080 of the host is in use",
        ),
        (
            "pools: {control-plane: {ports: ['192.0.2.1:81:80']}}",
            "this machine has no address 192.0.2.1",
        ),
        (
            "pools: {w: 1}",
            "needs the name of the container west-worker",
        ),
        ("image: absent/node:v1.34.0", "cannot be pulled"),
        (
            "loadImages: [absent:dev], fastStart: true",
            "the engine has no image",
        ),
        ("setup: [{run: [/no/such/program]}]", "there is no program"),
        ("setup: [{apply: junk}], fastStart: true", "error parsing"),
        (
            "loadImages: [{archive: junk}], fastStart: true",
            "no tar archive",
        ),
        #[cfg(target_os = "linux")]
        ("allNodes: {mounts: [./junk/below:/x]}", "the mount at /x"),
        ("localRegistry: {name: west-worker}", "is no registry"),
        (
            "allNodes: {resources: {cpu: 9}}",
            "more `cpu` than a node can have",
        ),
    ];
    for (fields, cause) in cases {
        for existing in [Existing::Recreate, Existing::ReuseOrRecreate] {
            let world = World::with("clusters: {east: {}, west: {}}");
            world.engine().host_ports.insert(8080);
            std::fs::write(world.path("junk"), "not: [yaml").unwrap();
            stranger(&world, "west-worker");
            let before = world.container_ids();
            let input = Input::of(&format!(
                "clusters: {{east: {{fastStart: true}}, west: {{{fields}}}}}"
            ));
            assert_has(&world.invoke(&up(existing), &input).fails(), cause);
            assert_eq!(world.container_ids(), before, "{fields}");
        }
    }
}

#[test]
fn arguments_that_kind_refuses_are_found_before_the_deletion() {
    for (kind_args, is_refused) in [
        (vec!["--bogus"], true),
        (vec!["--retain", "stray"], true),
        (vec!["--wait=1s"], false),
    ] {
        let world = World::with("{}");
        let before = world.container_ids();
        let ran = world.invoke(
            &Command::Up(StartFlags {
                kind_args,
                ..StartFlags::existing(Existing::Recreate)
            }),
            &Input::of("{}"),
        );
        assert_eq!(
            (ran.error().is_some(), world.container_ids() == before),
            (is_refused, is_refused)
        );
    }
}

#[test]
fn a_port_of_a_replaced_cluster_is_free_unless_another_has_taken_it() {
    let with_port = |key: &str, other: &str| {
        format!("clusters: {{{key}: {{allNodes: {{ports: ['8080:80']}}}}, {other}: {{}}}}")
    };
    let world = World::with(&with_port("east", "west"));
    let moved = Input::of(&with_port("west", "east"));
    world.invoke(&up(Existing::Recreate), &moved).ok();

    world
        .engine()
        .container("west-control-plane")
        .unwrap()
        .is_running = false;
    world.engine().host_ports.insert(8080);
    assert_has(
        &world.invoke(&up(Existing::Recreate), &moved).fails(),
        "port 8080",
    );
    assert_eq!(world.clusters(), ["east", "west"]);
}

#[test]
fn a_placeholder_that_comes_or_goes_changes_a_pool_in_place() {
    let pool = |labels: &str| {
        format!(
            "pools: {{w: {{count: 2, nodeName: n, ports: ['8080-8081:80'], kubelet: {{config: {{maxPods: 9}}}}, labels: {{{labels}}}}}}}"
        )
    };
    let world = World::with(&pool(""));
    let before = world.container_ids();
    for (labels, change) in [
        ("id: '${node.name}'", "n2: add label id=n2"),
        ("", "n2: remove label id=n2"),
    ] {
        assert_has(
            &world
                .invoke(&up(Existing::ReuseOrRecreate), &Input::of(&pool(labels)))
                .progress,
            change,
        );
        assert_eq!(world.container_ids(), before);
    }
    let differing = Input::of(&pool("").replace("maxPods: 9", "maxPods: '1${node.index}'"));
    assert_has(
        &world.invoke(&up(Existing::Reuse), &differing).fails(),
        "differs",
    );
}

#[test]
fn a_stranger_with_a_nodes_name_is_named_and_leaves_no_half_made_cluster() {
    let (command, input) = (up(Existing::Refuse), Input::of("name: e2e\npools: {w: 1}"));
    let worlds = [(); 2].map(|()| World::new(0));
    for world in &worlds {
        stranger(world, "e2e-worker");
    }
    assert_has(
        &worlds[0].invoke(&command, &input).fails(),
        "needs the name of the container e2e-worker",
    );
    assert_eq!(worlds[0].container_ids().len(), 1);

    // Here the stranger comes only after the check.
    worlds[1].engine().containers.clear();
    let process = worlds[1].process(None);
    let options = StartFlags::default().options(&input, &process);
    let outcome = crate::cluster::up::up_all(
        &process,
        &input.topology(&worlds[1]),
        &options,
        &|_, progress| {
            if matches!(progress, crate::Progress::Began("Creating the cluster")) {
                stranger(&worlds[1], "e2e-worker");
            }
        },
    );
    assert_has(
        &outcome.unwrap_err().to_string(),
        "needs the name of the container e2e-worker",
    );
    assert_eq!(
        (worlds[1].clusters().len(), worlds[1].container_ids().len()),
        (0, 1)
    );
}

#[test]
fn an_engine_that_cannot_be_asked_keeps_the_old_cluster() {
    let (world, command) = (World::with("{}"), up(Existing::Recreate));
    let before = world.container_ids();
    world
        .invoke_with_fault(
            &World::with("{}"),
            &command,
            &Input::of("{}"),
            "docker ps",
            FaultKind::KeepsFailing,
        )
        .fails();
    assert_eq!(world.container_ids(), before);
}

#[test]
fn of_two_runs_neither_deletes_the_cluster_under_the_other_and_none_is_left() {
    let input = Input::of("name: e2e");
    let mut seen = String::new();
    for (seed, existing) in
        (0..30).flat_map(|seed| [(seed, Existing::Reuse), (seed, Existing::Recreate)])
    {
        let (world, command) = (World::new(seed), run(existing));
        for ran in world.invoke_all(&[(&command, &input, None), (&command, &input, None)]) {
            seen.extend([ran.progress.clone(), format!("{:?}", ran.error())]);
        }
        assert!(
            world
                .engine()
                .journal
                .iter()
                .all(|event| event.users.is_empty()
                    || event.verb != crate::world::fake::Verb::Delete)
        );
        assert_eq!(world.clusters(), [""; 0], "{seed}");
    }
    assert_has(&seen, "since another command is using it");
    assert_has(&seen, "so it is not replaced");
}
