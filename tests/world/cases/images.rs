use std::io::Write;

use super::{assert_has, up};
use crate::Existing;
use crate::world::fake::World;
use crate::world::fake::node::archive;
use crate::world::invoke::{Command, Input, StartFlags};

fn loaded(world: &World) -> String {
    world
        .engine()
        .container("kind-control-plane")
        .unwrap()
        .images["docker.io/library/app:dev"]
        .clone()
}

#[test]
fn an_archive_is_known_by_its_images() {
    let world = World::new(0);
    std::fs::write(world.path("v1.tar"), archive(&[("app:dev", "sha256:01")])).unwrap();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&archive(&[("app:dev", "sha256:02")]))
        .unwrap();
    std::fs::write(world.path("v2.tar.gz"), gzip.finish().unwrap()).unwrap();

    for (files, id) in [
        ("v1.tar", "01"),
        ("v2.tar.gz", "02"),
        ("v1.tar", "01"),
        ("v1.tar, v2.tar.gz", "02"),
    ] {
        let topology = format!("loadImages: [{files}]");
        assert_has(&world.reuse(&topology).progress, "kind-control-plane: load");
        assert_eq!(
            (loaded(&world), world.verify(&topology)),
            (format!("sha256:{id}"), Vec::new())
        );
    }
}

#[test]
fn an_absent_optional_image_is_skipped_whatever_its_name() {
    World::with(
        "loadImages: [{image: 'kafka-connect:dev', optional: true}]\nengine: {extraNetworks: {interconnect: {}}}",
    );
    let ran = World::new(0).invoke(
        &up(Existing::Refuse),
        &Input::of("loadImages: ['kafka-connect:dev']"),
    );
    assert_has(&ran.fails(), "the engine has no image kafka-connect:dev");
}

const BUILT: &str = "
loadImages: [{image: 'app:dev', build: app}]
setup: [{manifest: {apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {containers: [{name: app, image: 'app:dev'}]}}}]";

#[test]
fn after_an_edit_each_command_builds_the_image_and_restarts_its_pod_once() {
    let world = World::new(0);
    let pod = || world.object("/api/v1/namespaces/default/pods/app");
    world.write("app/Dockerfile", "0");
    let run = Command::Run {
        flags: StartFlags::reset(),
        succeeds: true,
    };
    world.invoke(&run, &Input::of(BUILT)).ok();
    let apply = Command::Apply {
        dry_run: false,
        taints: false,
        rerun: false,
    };
    for (edit, command) in [run, up(Existing::Reuse), apply, Command::Load]
        .iter()
        .enumerate()
    {
        world.write("app/Dockerfile", &(edit + 1).to_string());
        world.invoke(command, &Input::of(BUILT)).ok();
        let restarted = pod();
        assert_eq!(
            restarted["status"]["containerStatuses"][0]["imageID"],
            format!("sha256:3{}", edit + 1)
        );
        world.invoke(command, &Input::of(BUILT)).ok();
        assert_eq!(
            pod()["metadata"]["uid"],
            restarted["metadata"]["uid"],
            "{command:?}"
        );
    }
}

#[test]
fn a_job_is_made_anew_by_its_step_once_for_each_edit() {
    let topology = "
loadImages: [{image: 'app:dev', build: app}]
setup:
  - manifest:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: seed}
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: 'app:dev'}]}}}";
    let world = World::new(0);
    world.write("app/Dockerfile", "0");
    world.reuse(topology);
    for edit in ["1", "0"] {
        world.write("app/Dockerfile", edit);
        world.invoke(&Command::Load, &Input::of(topology)).ok();
        let differences = world.verify(topology).join("\n");
        assert_has(&differences, "(the image of job/seed has changed)");
        for deletions in [1, 0] {
            let mut calls = world.reset(topology).calls;
            calls.retain(|call| call == "kubectl delete");
            assert_eq!(calls.len(), deletions);
        }
        world.object("/api/v1/namespaces/default/jobs/seed");
        assert_eq!(world.verify(topology), [""; 0]);
    }
}

#[test]
fn a_pod_that_always_pulls_gets_a_warning_and_no_restart() {
    let world = World::new(0);
    let topology = BUILT.replace(
        "image: 'app:dev'}]",
        "image: 'app:dev', imagePullPolicy: Always}]",
    );
    world.write("app/Dockerfile", "0");
    world.reuse(&topology);
    world.write("app/Dockerfile", "1");
    let said = world.reuse(&topology).progress;
    assert_has(
        &said,
        "pod/app pulls app:dev from a registry, and does not use the loaded image",
    );
    assert!(!said.contains("restart"), "{said}");
}

#[test]
fn an_image_that_cannot_be_built_or_pulled_is_refused_before_a_cluster_is_deleted() {
    let world = World::with("{}");
    world.write("empty/README", "");
    let before = world.container_ids();
    for (item, message) in [
        (
            "{image: 'a:1', build: empty}",
            "the step `build a:1` failed",
        ),
        ("{image: 'a:1', build: none}", "to build a:1 from"),
        (
            "{image: 'absent:1', pull: true}",
            "the engine cannot pull absent:1",
        ),
    ] {
        let input = Input::of(&format!("loadImages: [{item}]"));
        assert_has(
            &world.invoke(&up(Existing::Recreate), &input).fails(),
            message,
        );
        assert_eq!(world.container_ids(), before);
    }
}

#[test]
fn clusters_share_one_build_and_one_pull() {
    let world = World::new(0);
    world.write("app/Dockerfile", "0");
    let topology = "clusters: {east: {}, west: {}}\nloadImages: [{image: 'a:1', build: app}, {image: 'db:1', pull: true}]";
    for pulls in [1, 0] {
        let calls = world.reuse(topology).calls;
        let count = |title: &str| calls.iter().filter(|call| *call == title).count();
        assert_eq!([count("docker build"), count("docker pull")], [1, pulls]);
    }
    let input = Input::of(&topology.replace(
        "build: app",
        "build: {context: app, args: {A: '${cluster.key}'}}",
    ));
    assert_has(
        &world.invoke(&up(Existing::Reuse), &input).fails(),
        "makes a:1 in two ways",
    );
}
