use super::{DOWN, ONE_NODE, assert_has, run, up};
use crate::Existing;
use crate::world::fake::{FaultKind, World};
use crate::world::invoke::Input;

const PAIR: &str = "clusters: {east: {}, west: {}}";

fn named(name: &str, topology: &str) -> Input {
    Input {
        name: Some(name.into()),
        ..Input::of(topology)
    }
}

#[test]
fn a_name_that_came_out_empty_deletes_nothing() {
    let inputs = [
        Input::of("name: ${N}"),
        Input::of("name: ${UNSET:-${N}}"),
        Input::of("name:\npools: {}"),
        Input::of("name: ${N}\nclusters: {east: {}}"),
        Input::of("clusters: {east: {name: '${N}'}}"),
        named("", "{}"),
        named("", "clusters: {east: {}}"),
        Input {
            ambient_name: Some(String::new()),
            ..Input::of("{}")
        },
    ];
    for input in inputs {
        for command in [
            DOWN,
            up(Existing::Recreate),
            up(Existing::ReuseOrRecreate),
            run(Existing::Recreate),
        ] {
            let world = World::new(0);
            world.kind_create("kind", ONE_NODE);
            world.kind_create("east", ONE_NODE);
            let before = world.container_ids();
            assert_has(
                &world.invoke(&command, &input).fails(),
                "error[invalid-name]",
            );
            assert_eq!(world.container_ids(), before, "{command:?} {input:?}");
        }
    }
}

#[test]
fn a_default_that_was_meant_is_deleted() {
    for input in [
        Input::of("{}"),
        Input::of("name: ${N:-}"),
        Input::of("name: ${N:-kind}"),
        named("", "name: kind"),
    ] {
        let world = World::with("{}");
        world.invoke(&up(Existing::Recreate), &input).ok();
        world.invoke(&DOWN, &input).ok();
        assert_eq!(world.clusters(), [""; 0], "{input:?}");
    }
}

#[test]
fn clusters_that_is_misspelt_or_misplaced_deletes_nothing() {
    for slip in [
        "clustres: {east: {}}",
        "Clusters: {east: {}}",
        "cluster: {east: {}}",
        "pools: {w: 1, clusters: {east: {}}}",
    ] {
        let world = World::with("name: e2e");
        assert_has(
            &world
                .invoke(&DOWN, &Input::of(&format!("name: e2e\n{slip}")))
                .fails(),
            "unknown field",
        );
        assert_eq!(world.clusters(), ["e2e"], "{slip}");
    }
}

#[test]
fn down_undoes_an_up_whose_name_ends_like_a_key() {
    let (world, input) = (World::new(0), named("us-east", PAIR));
    world.invoke(&up(Existing::Refuse), &input).ok();
    assert_eq!(world.clusters(), ["us-east-east", "us-east-west"]);
    world.invoke(&DOWN, &input).ok();
    assert_eq!(
        (world.clusters(), world.contexts("kubeconfig")),
        (Vec::new(), vec!["production".into()])
    );
}

#[test]
fn a_name_with_two_existing_readings_is_refused_and_each_has_its_own_way() {
    for name in ["us-east", "foo"] {
        let (world, input) = (World::new(0), named(name, PAIR));
        world.kind_create(name, ONE_NODE);
        world.invoke(&up(Existing::Refuse), &input).ok();
        assert_has(
            &world.invoke(&DOWN, &input).fails(),
            &format!("or the topology's {name}-east and {name}-west"),
        );
        assert_eq!(world.clusters().len(), 3);
        world
            .invoke(
                &DOWN,
                &Input {
                    names_the_file: true,
                    ..input.clone()
                },
            )
            .ok();
        assert_eq!(world.clusters(), [name]);
        world.invoke(&DOWN, &input).ok();
        assert_eq!(world.clusters(), [""; 0]);
    }
}

#[test]
fn down_goes_on_after_a_cluster_that_it_cannot_delete() {
    let (world, input) = (World::with(PAIR), Input::of(PAIR));
    let ran = world.invoke_with_fault(
        &World::with(PAIR),
        &DOWN,
        &input,
        "kind delete cluster",
        FaultKind::FailsBefore,
    );
    assert_has(&ran.fails(), "no luck");
    assert_has(&ran.progress, "cluster \"east\" may be left");
    assert_eq!(world.clusters(), ["east"]);
}

#[test]
fn two_clusters_of_one_name_are_refused() {
    let input = Input::of("clusters: {b-c: {name: a}, c: {name: a-b}}");
    assert_has(
        &World::new(0)
            .invoke(&up(Existing::Recreate), &input)
            .fails(),
        "are both named `a-b-c`",
    );
}
