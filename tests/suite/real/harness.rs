//! All that a harness needs, on real clusters. The registry and the networks have names of this process's own.

use super::live::{KUBERNETES, Live, free_port};
use crate::support::assert_has;

const MANIFEST: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: first}}
";

const EVERYTHING: &str = r#"
fastStart: true
localRegistry: {name: "${OWN}", port: "${PORT}"}
loadImages:
  - {image: "${OWN}:1", pools: [w]}
  - {archive: ./archive.tar}
  - {image: "${ABSENT:-}", optional: true}
engine:
  extraNetworks: {"${OWN}-extra": {}}
setup:
  - apply: ./widget.yaml
  - wait: widgets/first
  - wait: {resource: nodes, for: condition=Ready, timeout: 120s}
  - exec: [sh, -c, 'echo "$1 $NODE_NAME" >/said', sh, "${ODD} ${node.index}"]
    pools: [w]
  - run: [sh, -c, 'test -e go && kubectl get nodes && cp "$KIND_CONFIG_CLUSTER" seen.json && echo "$1" >>ran', sh, "${ODD}"]
pools:
  w:
    labels: {example.com/node: "${node.name}"}
    annotations: {example.com/pool: "${pool.name} of ${cluster.name}"}
    sysctls: {net.ipv4.ip_unprivileged_port_start: 99}
"#;

/// What a cluster of `EVERYTHING` has.
const CHECKS: &str = r#"
set -eux
worker=$KIND_CLUSTER_NAME-worker
test "$(docker exec "$worker" cat /said)" = "$ODD 0 $worker"
test "$(docker exec "$worker" sysctl -n net.ipv4.ip_unprivileged_port_start)" = 99
kubectl get node -l "example.com/node=$worker" -o yaml | grep -q "example.com/pool: w of $KIND_CLUSTER_NAME"
docker exec "$worker" ctr -n k8s.io images ls | grep -q "$OWN:1"
test -z "$(docker exec "$KIND_CLUSTER_NAME-control-plane" ctr -n k8s.io images ls | grep "$OWN:1")"
docker exec "$KIND_CLUSTER_NAME-control-plane" ctr -n k8s.io images ls | grep -q "$OWN:archived"
docker network inspect "$OWN-extra" | grep -q "$worker"
kubectl get configmap -n kube-public local-registry-hosting -o yaml | grep -q "localhost:$PORT"
docker tag "$OWN:1" "localhost:$PORT/pushed:1" && docker push "localhost:$PORT/pushed:1"
kubectl run pulled --image "localhost:$PORT/pushed:1" --command -- /none
timeout 60 sh -c 'until kubectl get events | grep -q "Successfully pulled.*pushed"; do sleep 0.5; done'
own=localhost:$PORT/$KIND_CLUSTER_NAME
tar -c topology.yaml | docker import - "$own" && docker push "$own"
digest=$(docker image inspect "$own" --format '{{index .RepoDigests 0}}')
kind-config load "$digest" && docker rmi "$own"
kubectl run pinned --image "$digest" --image-pull-policy Never --command -- /none
timeout 60 sh -c 'until kubectl get events | grep -q "Created container.* pinned"; do sleep 0.5; done'
"#;

struct Harnessed {
    live: Live,
    surroundings: String,
}

impl Harnessed {
    fn new(name: &str, topology: &str) -> Self {
        let live = Live::new(name, KUBERNETES, topology);
        let port = free_port();
        let surroundings = format!("export OWN=$NAME PORT={port} ODD='a \"b\" $(c)'");
        std::fs::write(live.sandbox.path("widget.yaml"), MANIFEST).unwrap();
        std::fs::write(live.sandbox.path("checks.sh"), CHECKS).unwrap();
        live.sh("tar -c checks.sh | docker import - $NAME:1 && tar -c widget.yaml | docker import - $NAME:archived && docker save -o archive.tar $NAME:archived");
        Self { live, surroundings }
    }

    fn run(&self, script: &str) -> crate::support::Ran {
        self.live.run(&format!("{}\n{script}", self.surroundings))
    }
}

impl Drop for Harnessed {
    fn drop(&mut self) {
        self.run("kind-config down; docker rm -fv $OWN; docker network rm $OWN-extra $OWN-own; docker rmi $OWN:1 $OWN:archived localhost:$PORT/pushed:1");
    }
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn two_runs_at_once_have_everything_and_share_the_registry() {
    let own_network = "extraNetworks:";
    let topology = EVERYTHING.replace(
        own_network,
        &format!(
            "network: {{name: \"${{OWN}}-own\", options: {{com.docker.network.driver.mtu: 1400}}}}\n  {own_network}"
        ),
    );
    let harness = Harnessed::new("run", &topology);
    let both = "touch go; for log in a b; do { kind-config run -- sh -c 'sh checks.sh && exit 7' >$log 2>&1 || echo $?; } & done; wait; cat a b >&2";
    let ran = harness.run(both);
    assert_eq!(ran.stdout, "7\n7\n", "{}", ran.stderr);
    let seen = harness.run("cat seen.json").json();
    assert_eq!(
        seen["network"]["name"],
        format!("{}-own", harness.live.name)
    );
    assert!(
        seen["network"]["subnets"][0].is_string() && seen["nodes"][1]["addresses"][0].is_string(),
        "{seen}"
    );
    assert_eq!(
        harness
            .run("docker ps --all --format '{{.Names}}' --filter name=$OWN")
            .ok(),
        format!("{}\n", harness.live.name)
    );
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn the_pipe_and_apply_give_the_same_and_resume_at_a_failed_step() {
    let harness = Harnessed::new("apply", EVERYTHING);
    harness
        .run("kind-config generate | kind create cluster --config -")
        .ok();
    assert_has(
        &harness.run("kind-config apply --dry-run").ok(),
        "wait widgets/first",
    );
    assert_has(
        &harness.run("kind-config apply >/dev/null").fails(3),
        "topology.yaml:18: the step `run sh",
    );
    assert_has(
        &harness.run("kind-config verify || true").ok(),
        "not done: run sh",
    );
    assert_eq!(
        harness
            .run("touch go; kind-config apply")
            .ok()
            .lines()
            .count(),
        1
    );
    assert_eq!(
        harness
            .run("kind-config verify && kind-config apply && kind-config load && cat ran")
            .ok(),
        "a \"b\" $(c)\n"
    );
    harness.run("KIND_CLUSTER_NAME=$NAME sh checks.sh").ok();

    // A cluster that kind made is adopted, unless it is seen to differ.
    std::fs::write(
        harness.live.sandbox.path("other.yaml"),
        "apiServer: {args: {v: 3}}",
    )
    .unwrap();
    let refusal = harness
        .run("kind-config up --reuse topology.yaml other.yaml")
        .fails(1);
    assert_has(&refusal, "apiServer.extraArgs.v");
    assert_has(
        &harness.run("kind-config up --reuse 2>&1").ok(),
        "Adopting cluster",
    );
    assert_eq!(harness.live.sandbox.read("ran").lines().count(), 1);
}

#[test]
#[ignore = "needs Docker, kind, kubectl and jq"]
fn two_clusters_reach_each_others_api_server() {
    let live = Live::new(
        "pair",
        KUBERNETES,
        r#"
fastStart: true
clusters: {east: {}, west: {}}
setup:
  - manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: own}, data: {key: "${cluster.key}${cluster.index}", range: "${network.freeRange}"}}
sharedSetup:
  - run: [sh, -c, 'kubectl config get-contexts -o name >>contexts']"#,
    );
    let script = r#"
        for pair in "east west" "west east"; do
            set -- $pair
            docker exec -i $NAME-$1-control-plane sh -c "cat >/both && kubectl --kubeconfig /both --context kind-$NAME-$2 get nodes -o jsonpath='{.items[0].spec.podCIDR} '" <"$KUBECONFIG"
        done
        for own in $(jq -r '.clusters[].kubeconfig' "$KIND_CONFIG_CLUSTER"); do
            kubectl --kubeconfig "$own" get configmap own -o jsonpath='{.data.key} {.data.range}{"\n"}' >>own
        done"#;
    std::fs::write(live.sandbox.path("reach.sh"), script).unwrap();
    assert_eq!(
        live.sh("kind-config run --name $NAME --kubeconfig-server container -- sh -ec '. ./reach.sh; kind-config verify'"),
        "10.245.0.0/24 10.244.0.0/24 "
    );
    assert_eq!(
        live.sandbox.read("contexts"),
        format!("kind-{0}-east\nkind-{0}-west\n", live.name)
    );
    let own = live.sandbox.read("own");
    let words: Vec<&str> = own.split_whitespace().collect();
    assert!(
        matches!(words[..], ["east0", one, "west1", other] if one != other),
        "{own}"
    );
    assert_eq!(live.sh("docker ps --all --quiet --filter name=$NAME"), "");
}
