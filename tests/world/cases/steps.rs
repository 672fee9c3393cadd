use super::{assert_has, up};
use crate::Existing;
use crate::world::fake::World;
use crate::world::invoke::{Input, SECRET};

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
