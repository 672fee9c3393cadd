use super::{DOWN, up};
use crate::Existing;
use crate::world::fake::{Container, World};
use crate::world::invoke::{Command, Input};

const PRUNE: Command = Command::Down {
    logs: false,
    prune: true,
};
const SHARING: &str = "name: e2e
localRegistry: true
engine: {network: {name: own, subnets: [172.30.0.0/16]}, extraNetworks: {extra: {}}}";

#[test]
fn prune_removes_what_we_made_once_nothing_uses_it() {
    let (world, other) = (World::with(SHARING), Input::of("name: other"));
    world
        .engine()
        .create_network(None, "theirs", Vec::new(), Vec::new());
    world
        .engine()
        .containers
        .iter_mut()
        .for_each(|container| container.is_running = false);
    assert_eq!(world.invoke(&PRUNE, &other).ok(), [""; 0]);

    world
        .engine()
        .run(Container {
            name: "database".into(),
            networks: vec!["extra".into()],
            ..Container::default()
        })
        .unwrap();
    world.invoke(&DOWN, &Input::of(SHARING)).ok();
    assert_eq!(
        world.invoke(&PRUNE, &other).ok(),
        ["the registry kind-registry", "the network own"]
    );
    assert_eq!(
        world.engine().networks.keys().collect::<Vec<_>>(),
        ["bridge", "extra", "theirs"]
    );
}

#[test]
fn prune_leaves_what_a_starting_cluster_needs() {
    let (input, other) = (Input::of(SHARING), Input::of("name: other"));
    for seed in 0..40 {
        let world = World::new(seed);
        world.invoke(&up(Existing::Refuse), &input).ok();
        let mut both = world.invoke_all(&[
            (&up(Existing::Recreate), &input, None),
            (&PRUNE, &other, None),
            (&PRUNE, &other, None),
        ]);
        both.remove(0).ok();
        assert!(
            both.into_iter().all(|prune| prune.ok().is_empty()),
            "{seed}"
        );
        assert_eq!(world.engine().networks["own"].subnets, ["172.30.0.0/16"]);
    }
}
