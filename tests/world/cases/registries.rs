//! Caches and mirrors.

use super::{DOWN, assert_has, up};
use crate::Existing;
use crate::world::fake::{FaultKind, World};
use crate::world::invoke::{Command, Input};

const CACHED: &str = "registries: {docker.io: {cache: true}}";

#[test]
fn a_cache_outlives_its_cluster_until_it_is_pruned() {
    let (world, input) = (World::with(CACHED), Input::of(CACHED));
    world.invoke(&DOWN, &input).ok();
    let cache = world.container_ids();
    assert_eq!(cache.len(), 1);
    world.invoke(&up(Existing::Refuse), &input).ok();
    assert!(world.container_ids().len() == 2 && world.container_ids().contains(&cache[0]));
    world
        .invoke(
            &Command::Down {
                logs: false,
                prune: true,
            },
            &input,
        )
        .ok();
    assert!(world.container_ids().is_empty());
}

#[test]
fn a_cache_that_cannot_start_is_a_warning_and_a_difference() {
    let (world, input) = (World::new(0), Input::of(CACHED));
    let ran = world.invoke_with_fault(
        &World::new(0),
        &up(Existing::Refuse),
        &input,
        "docker create",
        FaultKind::KeepsFailing,
    );
    assert_has(
        &ran.progress,
        "warning: the cache of docker.io did not start, so the nodes pull directly",
    );
    assert!(
        ran.is_ok() && !ran.progress.contains("start the cache"),
        "{ran:?}"
    );
    assert_eq!(
        world.verify(CACHED),
        ["not done: start the cache of docker.io"]
    );
}

#[test]
fn only_a_mirror_that_does_not_answer_gets_a_warning_which_shows_no_password() {
    let topology = "registries: {docker.io: {mirrors: ['http://good:5000', 'http://me:${TOKEN}@absent:5000']}}";
    let said = World::new(0).reuse(topology).progress;
    assert_has(
        &said,
        "the nodes cannot reach http://absent:5000, a mirror of docker.io",
    );
    assert!(!said.contains("good"), "{said}");
}
