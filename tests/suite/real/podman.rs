//! The pipe, `up`, images and the registry, with podman as kind's engine.

use super::adoption;
use super::live::{KUBERNETES, Live, PIPE, eventually, free_port};
use crate::support::{assert_has, items};

struct OnPodman(Live);

impl Drop for OnPodman {
    fn drop(&mut self) {
        self.0
            .run("podman rm -fv $NAME-registry; podman rmi example.test/$NAME:1 $NAME:short $NAME:built; podman network rm -f a-$NAME b-$NAME");
    }
}

#[test]
#[ignore = "needs rootful podman, kind and kubectl"]
fn the_pipe_gives_labelled_nodes_and_up_replaces_them_with_images_and_a_registry() {
    let registry_port = free_port();
    let mut guard = OnPodman(Live::new("podman", KUBERNETES, &adoption::topology()));
    guard.0.engine = "podman";
    let live = &guard.0;
    live.require_nothing_to_prune();
    live.sh(PIPE);
    live.wait_until_ready();
    live.assert_is_as_planned();
    assert_has(
        &live.sh("kubectl get nodes -l tier=web -o jsonpath='{.items[*].spec.providerID}'"),
        "kind://podman/",
    );
    adoption::assert_only_a_match_is_adopted(live);

    let piped = live.containers();
    let more = format!(
        "loadImages: [\"example.test/${{NAME}}:1\", \"${{NAME}}:short\"]\nengine: {{extraNetworks: {{\"a-${{NAME}}\": {{}}}}}}\nlocalRegistry: {{name: \"${{NAME}}-registry\", port: {registry_port}, image: docker.io/library/registry:3}}"
    );
    live.sh(&format!(
        "printf '\\n%s\\n' '{more}' >>topology.yaml && tar -c topology.yaml | podman import - example.test/$NAME:1 && podman tag example.test/$NAME:1 $NAME:short"
    ));
    assert_has(
        &live.run("echo 'allNodes: {mounts: [./absent:/x]}' | kind-config up --recreate topology.yaml -").fails(1),
        "there is no",
    );
    assert_eq!(live.containers(), piped);

    let progress = live.sh("kind-config up --recreate 2>&1 && kind-config verify");
    assert!(!progress.contains("default route"), "{progress}");
    assert_ne!(live.containers(), piped);
    live.assert_is_as_planned();
    live.sh("podman exec $NAME-worker ctr -n k8s.io images ls -q | grep example.test/$NAME:1");
    // podman calls this image `localhost/$NAME`, and a pod does not.
    live.sh(
        "podman exec $NAME-worker ctr -n k8s.io images ls -q | grep docker.io/library/$NAME:short",
    );
    let gateway =
        live.sh("podman network inspect kind --format '{{range .Subnets}}{{.Gateway}} {{end}}'");
    let route = live.sh("podman exec $NAME-worker ip route get 192.0.2.1");
    assert!(
        gateway
            .split_whitespace()
            .any(|address| route.contains(&format!("via {address} "))),
        "{route}"
    );
    let pushed = format!("localhost:{registry_port}/pushed:1");
    live.sh(&format!(
        "podman push --tls-verify=false example.test/$NAME:1 {pushed}"
    ));
    live.sh(&format!(r#"kubectl run pulled --image {pushed} --overrides '{{"spec": {{"tolerations": [{{"operator": "Exists"}}]}}}}' --command -- /none"#));
    eventually("the pull", || {
        live.sh("kubectl get events")
            .contains("Successfully pulled")
    });

    a_build_a_cache_and_a_free_range_work(live);

    a_worker_is_added_and_gets_its_address_back(live);

    // A network that someone else made has the same metric as kind's.
    live.sh("podman network create b-$NAME");
    assert_has(
        &live.sh(r#"echo 'engine: {extraNetworks: {"b-${NAME}": {}}}' | kind-config up --reuse topology.yaml - 2>&1"#),
        &format!("the network b-{} may take the nodes' default route", live.name),
    );

    let all = live.run("kind-config list -o json").json();
    let listed = items(&all)
        .iter()
        .find(|cluster| cluster["name"] == live.name)
        .unwrap();
    assert!(
        listed["state"] == "running" && listed["nodes"] == 2 && listed["created"].is_string(),
        "{listed}"
    );
    live.sh("kind-config down --prune");
    assert!(!live.exists());
}

fn a_build_a_cache_and_a_free_range_work(live: &Live) {
    let layer = r#"
loadImages: [{image: "${NAME}:built", build: .}]
registries: {cached.test: {mirrors: ["http://${NAME}-registry:5000"], cache: true}}
setup: [{exec: [echo, "range ${network.freeRange}"], pools: [control-plane]}]"#;
    std::fs::write(live.sandbox.path("layer.yaml"), layer).unwrap();
    let progress = live.sh(
        "printf 'FROM scratch\\nCOPY layer.yaml /\\n' >Dockerfile; kind-config apply topology.yaml layer.yaml 2>&1",
    );
    for part in ["start the cache of cached.test", ": range 10."] {
        assert_has(&progress, part);
    }
    live.sh(
        "podman exec $NAME-worker ctr -n k8s.io images ls -q | grep docker.io/library/$NAME:built",
    );
    assert_eq!(live.sh("kind-config apply topology.yaml layer.yaml"), "");
}

fn a_worker_is_added_and_gets_its_address_back(live: &Live) {
    let volumes = || live.sh("podman volume ls --quiet");
    let before = volumes();
    live.sh("echo 'pools: {more: 1}' >more.yaml && kind-config apply topology.yaml more.yaml && kind-config verify topology.yaml more.yaml");
    let address = || {
        live.sh(
            "podman inspect $NAME-worker2 --format '{{.NetworkSettings.Networks.kind.IPAddress}}'",
        )
    };
    let old = address();
    live.sh("podman kill $NAME-worker2 && kind-config start && kind-config verify topology.yaml more.yaml");
    assert_eq!(address(), old);
    live.sh("kind-config apply && kind-config verify");
    assert_eq!(volumes(), before);
}
