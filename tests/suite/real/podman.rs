//! The pipe, `up`, images and the registry, with podman as kind's engine.

use super::live::{KUBERNETES, Live, PIPE, eventually, free_port};
use crate::support::{assert_has, items};

struct OnPodman(Live);

impl Drop for OnPodman {
    fn drop(&mut self) {
        self.0
            .run("podman rm -fv $NAME-registry; podman rmi example.test/$NAME:1");
    }
}

#[test]
#[ignore = "needs rootful podman, kind and kubectl"]
fn the_pipe_gives_labelled_nodes_and_up_replaces_them_with_images_and_a_registry() {
    let (port, registry_port) = (free_port(), free_port());
    let pools = format!(
        "fastStart: true\npools: {{w: {{labels: {{tier: web}}, zones: [a], taints: ['web:NoSchedule'], ports: ['127.0.0.1:{port}:80']}}}}"
    );
    let mut guard = OnPodman(Live::new("podman", KUBERNETES, &pools));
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

    let piped = live.containers();
    let more = format!(
        "loadImages: [\"example.test/${{NAME}}:1\"]\nlocalRegistry: {{name: \"${{NAME}}-registry\", port: {registry_port}, image: docker.io/library/registry:3}}"
    );
    live.sh(&format!(
        "printf '\\n%s\\n' '{more}' >>topology.yaml && tar -c topology.yaml | podman import - example.test/$NAME:1"
    ));
    assert_has(
        &live.run("echo 'allNodes: {mounts: [./absent:/x]}' | kind-config up --recreate topology.yaml -").fails(1),
        "there is no",
    );
    assert_eq!(live.containers(), piped);

    live.sh("kind-config up --recreate && kind-config verify");
    assert_ne!(live.containers(), piped);
    live.assert_is_as_planned();
    live.sh("podman exec $NAME-worker ctr -n k8s.io images ls -q | grep example.test/$NAME:1");
    let pushed = format!("localhost:{registry_port}/pushed:1");
    live.sh(&format!(
        "podman push --tls-verify=false example.test/$NAME:1 {pushed}"
    ));
    live.sh(&format!(r#"kubectl run pulled --image {pushed} --overrides '{{"spec": {{"tolerations": [{{"operator": "Exists"}}]}}}}' --command -- /none"#));
    eventually("the pull", || {
        live.sh("kubectl get events")
            .contains("Successfully pulled")
    });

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
