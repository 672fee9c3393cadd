//! `coreDNS`.

use super::assert_has;
use crate::world::fake::World;
use crate::world::fake::api_server::COREFILE;

#[test]
fn coredns_restarts_for_each_edit_and_gets_its_corefile_back_when_the_field_is_removed() {
    let world = World::with("coreDNS: {hosts: {DB.test.: [10.0.0.5, 'fd00::5']}}");
    let corefile = || {
        world.object("/api/v1/namespaces/kube-system/configmaps/coredns")["data"]["Corefile"].take()
    };
    let template = || {
        world.object("/apis/apps/v1/namespaces/kube-system/deployments/coredns")["spec"]["template"]
            .take()
    };
    assert_has(
        corefile().as_str().unwrap(),
        "10.0.0.5 db.test\n        fd00::5 db.test\n",
    );
    for (topology, restarts) in [
        ("coreDNS: {forward: 1.1.1.1}", true),
        ("coreDNS: {forward: [1.1.1.1]}", false),
        ("{}", true),
        ("{}", false),
    ] {
        let before = template();
        world.reuse(topology);
        assert_eq!(template() != before, restarts, "{topology}");
    }
    assert_eq!(corefile(), COREFILE);
}
