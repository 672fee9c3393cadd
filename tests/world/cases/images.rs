use std::io::Write;

use super::{assert_has, up};
use crate::Existing;
use crate::world::fake::World;
use crate::world::fake::node::archive;
use crate::world::invoke::Input;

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
