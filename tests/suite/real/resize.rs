//! Pools that grow and shrink. The nodes that kind itself made are the judges of those that we add.

use serde_json::{Value, json};

use super::live::{KUBERNETES, Live, busybox};
use crate::support::assert_has;

const TOPOLOGY: &str = r#"
fastStart: true
networking: {ipFamily: dual}
containerdConfigPatches: ["[debug]\nlevel = 'warn'"]
allNodes: {sysctls: {net.ipv4.ip_unprivileged_port_start: 99}}
setup: [{exec: [sh, -c, 'echo "$NODE_NAME" >>/ran']}]
pools:
  web:
    count: ${WEB}
    labels: {tier: web, node-role.kubernetes.io/web: ""}
  db:
    count: ${DB}
    taints: ["db=yes:NoSchedule"]
    kubelet: {config: {maxPods: 33}, args: {image-gc-high-threshold: "99"}}
    resources: {example.com/disk: 2}
    mounts: ["./data:/data:ro"]
    ports: ["127.0.0.1::80"]
"#;

/// What a node's container has, without what differs from one node to the next. Docker lists the mounts in any order.
const IN_CONTAINER: &str = r"
docker inspect $node --format '{{range .HostConfig.Binds}}{{println .}}{{end}}' | sort
docker inspect $node --format '{{json .HostConfig.Tmpfs}} {{json .HostConfig.Sysctls}} {{.HostConfig.Privileged}}
{{json .HostConfig.RestartPolicy}} {{.HostConfig.CgroupnsMode}} {{json .HostConfig.SecurityOpt}} {{.Config.Image}} {{.Config.Tty}} {{json .Config.Volumes}}'
docker port $node | sed 's/:[0-9]*$//'
docker exec $node sh -c 'sysctl -n net.ipv4.ip_unprivileged_port_start; cat /ran; containerd config dump'
docker exec $node cat /var/lib/kubelet/kubeadm-flags.env | sed -E 's/--node-ip=[0-9.]+,[0-9a-f:]+/--node-ip=BOTH/'
";

fn describe(live: &Live, ending: &str) -> String {
    let name = format!("{}-{ending}", live.name);
    let node = live.run(&format!("kubectl get node {name} -o json")).json();
    let config = live
        .run(&format!(
            "kubectl get --raw /api/v1/nodes/{name}/proxy/configz"
        ))
        .json();
    let all: Value = json!([
        node["metadata"]["labels"],
        node["spec"]["taints"],
        node["spec"]["providerID"],
        node["status"]["allocatable"],
        config
    ]);
    let container = live.sh(&format!("set -e; node={name}{IN_CONTAINER}"));
    format!("{all:#}\n{container}").replace(&name, "NODE")
}

#[test]
#[ignore = "needs Docker with IPv6, kind, kubectl and a busybox image"]
fn two_pools_grow_and_shrink_in_turn_and_a_new_node_is_like_one_of_a_new_cluster() {
    let live = Live::new("resize", KUBERNETES, TOPOLOGY);
    let resize = |command: &str, web: u8, db: u8| {
        live.sh(&format!(
            "export WEB={web} DB={db}; kind-config {command} 2>&1 && kind-config verify"
        ))
    };
    live.sh("mkdir data");
    resize("up", 1, 1);
    let (web, db) = (describe(&live, "worker"), describe(&live, "worker2"));
    let first_start = || {
        live.sh("docker inspect --format '{{.State.StartedAt}}' $NAME-control-plane $NAME-worker")
    };
    let started = first_start();
    // kind's token has gone, as it has after 24 hours.
    live.sh("kubectl delete secret --namespace kube-system bootstrap-token-abcdef && kind-config reset --save --var WEB=1 --var DB=1");

    assert_has(
        &resize("up --reuse", 2, 1),
        "-worker3: add the node (pool web)",
    );
    assert_has(&resize("apply", 2, 2), "-worker4: add the node (pool db)");
    assert_eq!(describe(&live, "worker3"), web);
    assert_eq!(describe(&live, "worker4"), db);
    let containers = live.containers();
    resize("reset", 2, 2);
    assert_eq!(
        (live.containers(), describe(&live, "worker4")),
        (containers, db)
    );

    a_node_that_goes_is_drained_first(&live);
    assert_has(
        &resize("up --reuse", 1, 0),
        "-worker2: drain and remove the node (pool db)",
    );
    a_failed_join_leaves_nothing(&live);
    assert_eq!((first_start(), live.nodes().len()), (started, 2));
}

fn a_node_that_goes_is_drained_first(live: &Live) {
    let (image, program) = busybox();
    live.sh(&format!(
        "set -e; kubectl cordon $NAME-worker
        kubectl create deployment app --image {image} -- {program} sh -c 'trap exit TERM; {program} sleep 999 & wait'
        kubectl patch deployment app --type json --patch '[{{\"op\": \"add\", \"path\": \"/spec/template/spec/containers/0/imagePullPolicy\", \"value\": \"IfNotPresent\"}}]'
        kubectl rollout status deployment/app --timeout=120s; kubectl uncordon $NAME-worker
        kubectl create poddisruptionbudget app --selector app=app --min-available 1"
    ));
    let shrink = "WEB=1 DB=2 kind-config up --reuse";
    assert_has(
        &live.run(&format!("{shrink} --timeout 3s")).fails(3),
        "disruption budget",
    );
    assert!(
        !live
            .sh("kubectl get node $NAME-worker3")
            .contains("SchedulingDisabled")
    );

    let planned =
        live.sh("kubectl delete poddisruptionbudget app; WEB=1 DB=2 kind-config apply --dry-run");
    assert_has(&planned, "-worker3: drain and remove the node (pool web)");
    live.sh(&format!("{shrink} && WEB=1 DB=2 kind-config verify && kubectl rollout status deployment/app --timeout=120s"));
    assert!(
        !live
            .sh("kubectl get pods --all-namespaces -o wide")
            .contains("-worker3")
    );
}

fn a_failed_join_leaves_nothing(live: &Live) {
    let state = || {
        live.containers()
            + &live
                .sh("docker volume ls --quiet; kubectl get nodes,secrets --all-namespaces -o name")
    };
    let before = state();
    // No machine has this CPU, and only a kubelet that starts can tell.
    let layer = "pools: {bad: {kubelet: {args: {reserved-cpus: \"4000\"}}}}";
    let ran = live.run(&format!(
        "echo '{layer}' | WEB=1 DB=0 kind-config up --reuse --logs logs topology.yaml -"
    ));
    assert_has(
        &ran.fails(3),
        &format!("kubelet fails on {}-worker2", live.name),
    );
    assert_eq!(state(), before);
    live.sh("test -s logs/$NAME-worker2/kubelet.log && WEB=1 DB=0 kind-config verify");
}
