use serde_json::json;

use super::{assert_has, up};
use crate::Existing;
use crate::world::fake::World;
use crate::world::invoke::{Command, Input, SECRET, StartFlags};

#[test]
fn in_a_step_the_variables_that_we_set_have_our_values() {
    let world = World::new(0);
    let topology = r#"
name: ${KIND_CLUSTER_NAME}-e2e
setup:
  - run: [/bin/sh, "${KUBECONFIG}", "${UNSET:-${KUBECONFIG:-x}}", "${KIND_CONFIG_CLUSTER:?}", "${KUBECONFIG:+set}", "${KIND_CLUSTER_NAME}"]
  - exec: [echo, "${NODE_IP}:${NODE_NAME}", "${KIND_CLUSTER_NAME}"]"#;
    world
        .invoke(
            &up(Existing::Refuse),
            &Input {
                ambient_name: Some("ci".into()),
                ..Input::of(topology)
            },
        )
        .ok();
    let steps = world.engine().steps.clone();
    let file_names: Vec<&str> = steps[0]
        .iter()
        .map(|word| word.rsplit('/').next().unwrap())
        .collect();
    assert_eq!(
        file_names,
        [
            "step-kubeconfig",
            "step-kubeconfig",
            "cluster.json",
            "set",
            "ci-e2e"
        ]
    );
    assert_eq!(
        steps[1],
        ["echo", "172.18.0.2:ci-e2e-control-plane", "ci-e2e"]
    );
}

#[test]
fn a_step_is_shown_as_it_was_written_and_runs_again_if_its_value_changes() {
    let world = World::new(0);
    let mut input = Input::of("setup: [{run: [/bin/sh, '--token=${TOKEN}', '${N}']}]");
    for (value, runs) in [("a", 1), ("a", 1), ("fail", 2)] {
        input.variable = value.into();
        let ran = world.invoke(&up(Existing::Reuse), &input);
        let shown = format!("{}{:?}", ran.progress, ran.error());
        assert_has(&shown, "run /bin/sh --token=${TOKEN} ${N}");
        assert!(!shown.contains(SECRET), "{shown}");
        assert_eq!(world.engine().steps.len(), runs);
    }
}

#[test]
fn a_step_whose_pools_are_empty_runs_nowhere() {
    for pools in ["['${N}']", "'${N}'", "[]"] {
        assert!(
            World::with(&format!("setup: [{{exec: [reboot], pools: {pools}}}]"))
                .engine()
                .steps
                .is_empty(),
            "{pools}"
        );
    }
}

#[test]
fn a_step_runs_again_when_one_of_its_files_changes() {
    let world = World::new(0);
    for file in [
        "seed/a.sql",
        "seed/deep/b.sql",
        "seed/notes.txt",
        "script",
        "flagged",
        "mounted/fix.sh",
        "other",
    ] {
        world.write(file, "1");
    }
    let topology = "
allNodes: {mounts: ['./mounted:/host']}
setup:
  - {run: [/bin/sh, inputs], inputs: 'seed/**/*.sql'}
  - run: [/bin/sh, script, --file=flagged]
  - exec: [sh, /host/fix.sh]";
    let (exec, both) = ("sh /host/fix.sh", "script --file=flagged; sh /host/fix.sh");
    let all = format!("inputs; {both}");
    world.reuse(topology);
    assert_eq!(world.take_steps(), all);
    for (file, steps) in [
        ("other", ""),
        ("seed/notes.txt", ""),
        ("seed/deep/b.sql", &all),
        ("seed/new.sql", &all),
        ("script", both),
        ("flagged", both),
        ("mounted/fix.sh", exec),
    ] {
        world.write(file, "2");
        assert_eq!(
            world.verify(topology).is_empty(),
            steps.is_empty(),
            "{file}"
        );
        world.reuse(topology);
        world.reuse(topology);
        assert_eq!(world.take_steps(), steps, "{file}");
    }
    let rerun = StartFlags {
        rerun: true,
        ..StartFlags::existing(Existing::Reuse)
    };
    world.invoke(&Command::Up(rerun), &Input::of(topology)).ok();
    assert_eq!(world.take_steps(), all);
}

#[test]
fn an_input_that_matches_nothing_gets_a_warning() {
    let ran = World::new(0).reuse("setup: [{run: [/bin/sh], inputs: ['sead/**']}]");
    assert_has(
        &ran.progress,
        "topology.yaml:1: the input `sead/**` matches no file",
    );
}

#[test]
fn an_always_step_runs_alone_is_no_difference_and_leaves_the_baseline() {
    let topology = "setup: [{run: [/bin/sh, always], always: true}, {run: [/bin/sh, once]}]";
    let world = World::with(topology);
    assert!(!world.reset(topology).progress.contains("Saved"));
    world.reuse(topology);
    assert_eq!(
        (world.take_steps().as_str(), world.verify(topology)),
        ("always; once; always; always", Vec::new())
    );
}

#[test]
fn the_values_of_a_manifest_stay_text_in_a_namespace_that_is_made_for_it() {
    let world = World::new(0);
    let topology = r#"
setup:
  - namespace: shop
    manifest:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: a, labels: {version: 1.10}}
      data: {port: 80, flag: on}
      spec:
        plain: ${N}
        quoted: "${N}"
        typed: 0644"#;
    for (value, plain) in [
        ("3", json!(3)),
        ("010", json!("010")),
        ("", json!(null)),
        ("a\"\n- b: {c}", json!("a\"\n- b: {c}")),
    ] {
        let input = Input {
            variable: value.into(),
            ..Input::of(topology)
        };
        world.invoke(&up(Existing::Recreate), &input).ok();
        let object = world.object("/api/v1/namespaces/shop/configmaps/a");
        assert_eq!(
            (&object["spec"]["plain"], &object["spec"]["quoted"]),
            (&plain, &json!(value))
        );
        assert_eq!(object["spec"]["typed"], 0o644);
        assert_eq!(object["data"], json!({"port": "80", "flag": "on"}));
        assert_eq!(object["metadata"]["labels"]["version"], "1.10");
        assert!(world.object("/api/v1/namespaces/shop").is_object());
    }
}

#[test]
fn helm_runs_only_if_its_chart_its_values_or_its_objects_have_changed() {
    const RELEASE: &str = "/api/v1/namespaces/default/configmaps/web";
    let world = World::new(0);
    world.write("chart/Chart.yaml", "name: web");
    world.write("values.yaml", "a: 1");
    let topology = "setup: [{helm: {chart: chart, values: values.yaml, set: {a.b: 'c,d={e}', n: 3, v: 1.10, q: '3'}}}]";
    let upgrades = || {
        world
            .reuse(topology)
            .calls
            .iter()
            .filter(|call| *call == "helm upgrade")
            .count()
    };
    assert_eq!([upgrades(), upgrades()], [1, 0]);
    assert_eq!(
        world.object(RELEASE)["data"]["set"],
        r#"n=3 a.b="c,d={e}" v="1.10" q="3""#
    );
    for file in ["chart/templates/new.yaml", "values.yaml"] {
        world.write(file, "a: 2");
        assert_eq!(
            world.verify(topology),
            ["not done: helm web (its chart or its values have changed)"]
        );
        assert_eq!([upgrades(), upgrades()], [1, 0]);
    }
    world.remove_object(RELEASE);
    assert_eq!(
        world.verify(topology),
        ["not done: helm web (configmap/web is missing)"]
    );
    assert_eq!([upgrades(), upgrades()], [1, 0]);
}

#[test]
#[cfg(unix)]
fn a_file_that_a_step_cannot_use_is_refused_before_a_cluster_is_made() {
    use std::os::unix::fs::PermissionsExt;

    let world = World::new(0);
    world.write("chart/Chart.yaml", "name: a");
    world.write("torn.yaml", "a: [");
    world.write("plain.sh", "#!/bin/sh\n");
    world.write("windows.sh", "#!/bin/sh\r\n");
    std::fs::set_permissions(world.path("windows.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    for (step, message) in [
        ("apply: torn.yaml", "kubectl cannot read this manifest"),
        (
            "helm: {chart: ./chart, values: torn.yaml}",
            "torn.yaml is not YAML",
        ),
        ("run: [./plain.sh]", "./plain.sh is not executable"),
        ("run: [./windows.sh]", "has Windows line endings"),
    ] {
        let input = Input::of(&format!("setup: [{{{step}}}]"));
        let ran = world.invoke(&up(Existing::Refuse), &input);
        assert_has(&ran.fails(), message);
        assert!(!ran.calls.contains(&"kind create cluster".into()));
    }
}

#[test]
fn a_file_after_a_second_equals_sign_is_an_input_too() {
    let (world, topology) = (
        World::new(0),
        "setup: [{run: [/bin/sh, --from-file=key=a.txt]}]",
    );
    world.write("a.txt", "1");
    world.reuse(topology);
    world.write("a.txt", "2");
    assert_has(
        &world.reuse(topology).progress,
        "a file that it names has changed",
    );
}

#[test]
fn a_chart_that_helm_cannot_read_is_refused_before_a_cluster_is_made() {
    let world = World::new(0);
    world.write("chart/values.yaml", "");
    let ran = world.invoke(
        &up(Existing::Refuse),
        &Input::of("setup: [{helm: ./chart}]"),
    );
    assert_has(&ran.fails(), "topology.yaml:1: Helm cannot read this chart");
    assert!(!ran.calls.contains(&"kind create cluster".into()));
}
