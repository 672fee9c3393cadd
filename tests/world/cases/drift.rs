use super::{ONE_NODE, assert_has, up};
use crate::Existing;
use crate::world::fake::World;
use crate::world::fake::node::{SETTINGS, SYSCTL_DEFAULT};
use crate::world::invoke::{Command, Input, Ran, StartFlags};

const MANIFEST: &str = "{kind: ConfigMap, metadata: {name: settings}, data: {mode: a}}";
const SEEDED: &str =
    "setup: [{apply: app.yaml}, {wait: configmap/settings}, {run: [/bin/sh, seed]}]";
const APPLY: Command = Command::Apply {
    dry_run: false,
    taints: false,
    rerun: false,
};

impl World {
    fn with_manifest(topology: &str) -> Self {
        let world = Self::new(0);
        std::fs::write(world.path("app.yaml"), MANIFEST).unwrap();
        world
            .invoke(&up(Existing::Refuse), &Input::of(topology))
            .ok();
        world
    }

    pub(super) fn reuse(&self, topology: &str) -> Ran {
        let ran = self.invoke(&up(Existing::Reuse), &Input::of(topology));
        assert!(ran.is_ok(), "{ran:?}");
        ran
    }

    pub(super) fn verify(&self, topology: &str) -> Vec<String> {
        self.invoke(&Command::Verify, &Input::of(topology)).ok()
    }

    fn mode(&self) -> Option<String> {
        let found = self.engine().api_servers["kind"].get(SETTINGS).ok()?;
        found["data"]["mode"].as_str().map(String::from)
    }
}

#[test]
fn a_reuse_with_nothing_to_change_says_only_what_it_skipped_and_writes_nothing() {
    let world = World::with_manifest(SEEDED);
    world.engine().journal.clear();
    assert_eq!(
        world.reuse(SEEDED).progress,
        "Skipped a step that already ran: run /bin/sh seed\n"
    );
    assert_eq!(world.engine().journal.len(), 0);
}

#[test]
fn drift_is_applied_again_and_only_an_edit_runs_the_later_programs_again() {
    let world = World::with_manifest(SEEDED);
    world.remove_object(SETTINGS);
    assert_has(
        &world.verify(SEEDED)[0],
        "app.yaml (configmap/settings is missing)",
    );
    world.reuse(SEEDED);
    assert_eq!(
        (world.mode().unwrap().as_str(), world.engine().steps.len()),
        ("a", 1)
    );

    std::fs::write(world.path("app.yaml"), format!("{MANIFEST} # a comment")).unwrap();
    assert_eq!(world.verify(SEEDED), [""; 0]);
    std::fs::write(
        world.path("app.yaml"),
        MANIFEST.replace("mode: a", "mode: b"),
    )
    .unwrap();
    let differences = world.verify(SEEDED);
    assert_has(&differences[0], "configmap/settings differs in data.mode");
    assert_eq!(differences[1], "not done: run /bin/sh seed");
    world.reuse(SEEDED);
    assert_eq!(
        (world.mode().unwrap().as_str(), world.engine().steps.len()),
        ("b", 2)
    );
}

#[test]
fn what_a_later_step_does_to_an_applied_object_is_no_drift() {
    for (verb, mode) in [("edit", Some("of the step")), ("delete", None)] {
        let topology = SEEDED.replace("seed", verb);
        let world = World::with_manifest(&topology);
        assert_eq!(world.verify(&topology), [""; 0]);
        world.reuse(&topology);
        assert_eq!(
            (world.mode().as_deref(), world.engine().steps.len()),
            (mode, 1)
        );
    }

    // To restore such an object takes the later step too.
    let topology = SEEDED.replace("seed", "edit");
    let world = World::with_manifest(&topology);
    world.remove_object(SETTINGS);
    world.reuse(&topology);
    assert_eq!(
        (world.mode().as_deref(), world.engine().steps.len()),
        (Some("of the step"), 2)
    );
}

#[test]
fn an_object_that_loses_what_a_later_step_did_gets_it_again() {
    let topology = SEEDED.replace("seed", "edit");
    let world = World::with_manifest(&topology);
    let reverted = serde_json::json!({"data": {"mode": "a"}});
    world
        .engine()
        .api_servers
        .get_mut("kind")
        .unwrap()
        .patch(SETTINGS, &reverted)
        .unwrap();
    assert_has(
        &world.verify(&topology)[0],
        "has lost what a later step did",
    );
    world.reuse(&topology);
    assert_eq!(world.mode().unwrap(), "of the step");
}

#[test]
fn the_last_manifest_wins_after_steps_are_moved_or_dropped() {
    let world = World::with_manifest("setup: [{apply: app.yaml}]");
    std::fs::write(world.path("b.yaml"), MANIFEST.replace("mode: a", "mode: b")).unwrap();
    for (steps, mode) in [
        ("{apply: app.yaml}, {apply: b.yaml}", "b"),
        ("{apply: b.yaml}, {apply: app.yaml}", "a"),
        ("{apply: b.yaml}", "b"),
        ("{apply: b.yaml}, {run: [/bin/sh, edit]}", "of the step"),
        ("{apply: b.yaml}", "b"),
    ] {
        let topology = format!("setup: [{steps}]");
        assert_ne!(world.verify(&topology), [""; 0], "{steps}");
        world.reuse(&topology);
        assert_eq!(world.mode().unwrap(), mode, "{steps}");
        assert_eq!(world.verify(&topology), [""; 0], "{steps}");
    }
}

#[test]
fn a_manifest_that_gives_way_to_another_is_named_and_an_edited_program_is_not() {
    let world = World::with_manifest(SEEDED);
    std::fs::write(world.path("b.yaml"), MANIFEST.replace("settings", "other")).unwrap();
    let topology = "setup: [{apply: b.yaml}, {run: [/bin/sh, other]}]";
    let warning = "the topology no longer has `apply app.yaml`, whose";
    assert_has(
        &world.invoke(&APPLY, &Input::of(topology)).progress,
        warning,
    );
    assert_has(&world.reuse(topology).progress, warning);
    assert!(!world.reuse(topology).progress.contains("no longer"));
}

#[test]
fn an_image_that_has_left_the_engine_hides_no_other_difference() {
    let topology = "loadImages: ['app:dev']";
    let world = World::with(topology);
    world.engine().images.remove("app:dev");
    assert_eq!(world.verify(topology), [""; 0]);
    let refusal = world
        .invoke(&up(Existing::Reuse), &Input::of(topology))
        .fails();
    assert_has(&refusal, "the engine has no image app:dev");
    world
        .engine()
        .container("kind-control-plane")
        .unwrap()
        .images
        .clear();
    assert_eq!(
        world.verify(topology),
        ["not done: kind-control-plane: load app:dev"]
    );
}

#[test]
fn another_checkout_of_the_same_files_has_nothing_to_do() {
    let world = World::with_manifest(SEEDED);
    let other = World::new(0);
    std::fs::write(other.path("app.yaml"), MANIFEST).unwrap();
    let (input, process) = (Input::of(SEEDED), world.process(None));
    let options = StartFlags::existing(Existing::Reuse).options(&input, &process);
    // The first run only notes in the inventory that the nodes are this checkout's too.
    for writes in [1, 0] {
        world.engine().journal.clear();
        crate::cluster::up::up_all(&process, &input.topology(&other), &options, &|_, _| {})
            .unwrap();
        assert_eq!(world.engine().journal.len(), writes);
    }
    assert_eq!(world.engine().steps.len(), 1);
}

#[test]
fn a_program_that_comes_back_after_another_runs_again() {
    let world = World::new(0);
    for version in ["v1", "v2", "v1"] {
        world.reuse(&format!("setup: [{{run: [/bin/sh, {version}]}}]"));
    }
    assert_eq!(world.engine().steps.concat(), ["v1", "v2", "v1"]);
}

#[test]
fn two_applies_at_once_run_a_program_once() {
    let input = Input::of("setup: [{run: [/bin/sh, seed]}]");
    for seed in 0..20 {
        let world = World::new(seed);
        world.kind_create("kind", ONE_NODE);
        for ran in world.invoke_all(&[(&APPLY, &input, None), (&APPLY, &input, None)]) {
            ran.ok();
        }
        assert_eq!(world.engine().steps.len(), 1, "{seed}");
    }
}

#[test]
fn what_the_topology_drops_is_undone_or_named() {
    let cases = [
        (
            "allNodes: {sysctls: {net.core.somaxconn: '0x40'}}",
            "set the sysctl net.core.somaxconn back to \"1024\"",
        ),
        (
            "engine: {extraNetworks: {data: {}}}",
            "leave the network data",
        ),
        ("pools: {many: {simulated: true}}", "stop the simulator"),
    ];
    for (topology, change) in cases {
        let world = World::with(topology);
        assert_eq!(world.verify(topology), [""; 0]);
        assert_has(&world.verify("{}").concat(), change);
        assert_has(&world.reuse("{}").progress, change);
        assert_eq!(world.verify("{}"), [""; 0]);
        let node = world
            .engine()
            .container("kind-control-plane")
            .unwrap()
            .clone();
        assert!(
            node.networks == ["kind"] && node.sysctls.values().all(|value| value == SYSCTL_DEFAULT)
        );
    }

    assert_has(
        &World::with_manifest(SEEDED).reuse("{}").progress,
        "`run /bin/sh seed`",
    );
    let other_image =
        World::with("localRegistry: true").reuse("localRegistry: {image: 'registry:2'}");
    assert_has(&other_image.progress, "runs registry:3, not registry:2");
}

#[test]
fn a_stopped_worker_is_a_difference_and_hides_no_other() {
    let topology =
        "loadImages: ['app:dev']\npools: {w: 1}\nallNodes: {sysctls: {net.core.somaxconn: 9}}";
    let world = World::with(topology);
    world.engine().container("kind-worker").unwrap().is_running = false;
    world
        .engine()
        .container("kind-control-plane")
        .unwrap()
        .images
        .clear();
    assert_eq!(
        world.verify(topology),
        [
            "kind-worker: the container is not running",
            "not done: kind-control-plane: load app:dev"
        ]
    );
}

#[test]
fn a_default_of_kubeadm_that_was_taken_off_is_named_and_left_so() {
    let (topology, path) = ("pools: {w: 1}", "/api/v1/nodes/kind-control-plane");
    let world = World::with(topology);
    assert_eq!(world.reuse(topology).progress, "");

    let role = "node-role.kubernetes.io/control-plane";
    let removal = serde_json::json!({"metadata": {"labels": {role: null}}, "spec": {"taints": []}});
    let mut engine = world.engine();
    let server = engine.api_servers.get_mut("kind").unwrap();
    server.patch(path, &removal).unwrap();
    engine.journal.clear();
    drop(engine);

    let warnings = world.reuse(topology).progress;
    assert_has(&warnings, &format!("label {role}= is missing; it is left"));
    assert_has(
        &warnings,
        &format!("{role}:NoSchedule is missing; it is left"),
    );
    assert_eq!(world.engine().journal.len(), 0);
    assert_eq!(world.verify(topology), [""; 0]);
}

#[test]
fn a_sysctl_that_the_kernel_refuses_is_not_retried() {
    let command = Command::Up(StartFlags {
        retries: 2,
        ..StartFlags::default()
    });
    let ran = World::new(0).invoke(
        &command,
        &Input::of("allNodes: {sysctls: {net.core.somaxconn: many}}"),
    );
    assert_has(&ran.fails(), "net.core.somaxconn=many: Invalid argument");
    assert_eq!(ran.progress.matches("Creating the cluster").count(), 1);
}

#[test]
fn a_cluster_that_kind_made_is_adopted_only_if_it_matches() {
    for (topology, is_adopted) in [
        ("allNodes: {labels: {a: b}}", true),
        ("pools: {w: 1}", false),
        ("kubernetesVersion: 1.33", false),
        ("image: mine/node:v1.34.0", false),
        ("allNodes: {ports: ['8080:80']}", false),
        ("allNodes: {mounts: ['/tmp:/data']}", false),
        ("engine: {network: {name: own}}", false),
    ] {
        let world = World::new(0);
        world.kind_create("kind", ONE_NODE);
        let before = world.engine().api_servers["kind"].clone();
        let ran = world.invoke(&up(Existing::Reuse), &Input::of(topology));
        assert_eq!(
            (ran.is_ok(), world.engine().api_servers["kind"] != before),
            (is_adopted, is_adopted),
            "{topology}"
        );
    }
}

#[test]
fn an_engine_without_network_connect_is_refused_first() {
    for topology in ["localRegistry: true", "engine: {network: {name: own}}"] {
        let world = World::new(0);
        world
            .engine()
            .variables
            .insert("KIND_EXPERIMENTAL_PROVIDER", "nerdctl".into());
        assert_has(
            &world
                .invoke(&up(Existing::Refuse), &Input::of(topology))
                .fails(),
            "use Docker or podman",
        );
        assert_eq!(world.container_ids().len(), 0);
    }
}
