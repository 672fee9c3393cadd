//! Zones that fail, and control planes that stop.

use std::panic::{AssertUnwindSafe, catch_unwind};

use kind_config::{ExistingCluster, FailureMode, NodeSelector};
use serde_json::json;

use super::live::{KUBERNETES, Live, busybox, eventually};
use crate::support::assert_has;

const ZONES: &str = "
fastStart: true
fastFailover: true
pools: {w: {count: 3, zones: [a, b, c], sysctls: {net.ipv4.ip_unprivileged_port_start: 99}}}
setup: [{apply: web.json}, {wait: deployment/web}]
";

/// Asks the Service 20 times from a node of zone b, and so each of its pods.
const ASK_SERVICE: &str = r#"address=$(kubectl get service web -o jsonpath='{.spec.clusterIP}')
docker exec $NAME-worker2 sh -c "for n in \$(seq 20); do curl -fsS -m 2 http://$address/hostname || exit; done""#;

fn write_web(live: &Live) {
    let (image, program) = busybox();
    let labels = json!({"app": "web"});
    let server = format!("trap exit TERM; {program} httpd -f -p 8080 -h /etc & wait");
    let pod = json!({
        "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Honor", "labelSelector": {"matchLabels": labels}}],
        "containers": [{"name": "web", "image": image, "imagePullPolicy": "IfNotPresent", "command": [program, "sh", "-c", server], "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1}}],
    });
    let objects = json!({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 3, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}},
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]}},
    ]});
    std::fs::write(live.sandbox.path("web.json"), objects.to_string()).unwrap();
}

fn ready_nodes(live: &Live) -> usize {
    live.sh("kubectl get nodes --no-headers")
        .matches(" Ready ")
        .count()
}

/// Returns the address of a Ready pod in zone a, after it has put one there.
fn pod_in_zone_a(live: &Live) -> String {
    live.sh("kubectl scale deployment web --replicas 0 && kubectl wait --for=delete pods --all --timeout=120s");
    live.sh("kubectl scale deployment web --replicas 3 && kubectl rollout status deployment/web --timeout=120s");
    let address = live.sh("kubectl get pods --field-selector spec.nodeName=$NAME-worker -o jsonpath='{.items[0].status.podIP}'");
    eventually("the Service", || live.run(ASK_SERVICE).status == Some(0));
    address
}

#[test]
#[ignore = "needs Docker, kind, kubectl and a busybox image"]
fn a_deployment_keeps_answering_through_each_mode_of_failure_of_a_zone() {
    let live = Live::new("outage", KUBERNETES, ZONES);
    write_web(&live);
    live.sh("kind-config up");
    let addresses = live.addresses();
    let reaches = |from: &str, url: &str| {
        live.run(&format!("docker exec $NAME-{from} curl -ks -m 2 {url}"))
            .status
            == Some(0)
    };

    for (mode, undo) in [
        ("partition", "recover"),
        ("kill", "reset"),
        ("pause", "recover"),
        ("kubelet", "reset"),
    ] {
        let pod = format!("http://{}:8080", pod_in_zone_a(&live));
        assert!(reaches("worker2", &pod));
        live.sh(&format!("kind-config fail --zone a --mode {mode}"));
        assert_eq!(ready_nodes(&live), 3, "{mode}");
        assert_eq!(reaches("worker2", &pod), mode == "kubelet", "{mode}");
        // That has taken a moment, in which kube-proxy has heard of the failure too.
        live.sh(ASK_SERVICE);
        eventually("three pods in the other zones", || {
            let pods = live.sh("kubectl get pods -o wide --no-headers | grep -w 1/1 | grep -cv -e \"$NAME-worker \"; true");
            live.sh(ASK_SERVICE);
            pods.trim() == "3"
        });
        assert_has(
            &live.run("kind-config verify").stdout,
            &format!("-worker: the node was made to fail ({mode})"),
        );

        live.sh(&format!("kind-config {undo} && kind-config verify"));
        assert_eq!(
            (ready_nodes(&live), live.addresses()),
            (4, addresses.clone()),
            "{mode}"
        );
    }

    let cluster = ExistingCluster::named(&live.name);
    let test = catch_unwind(AssertUnwindSafe(|| {
        let zones = NodeSelector::new().zone("a").zone("b");
        let outage = cluster
            .fail(&zones, FailureMode::Partition, |_| {})
            .unwrap();
        let answers = ["worker2", "worker3"]
            .map(|to| reaches("worker", &format!("https://$NAME-{to}:10250")));
        live.sh("kind-config recover --node $NAME-worker2");
        let reaches_recovered = reaches("worker", "https://$NAME-worker2:10250");
        std::panic::panic_any((outage.nodes().len(), answers, reaches_recovered));
    }));
    let seen = test
        .unwrap_err()
        .downcast::<(usize, [bool; 2], bool)>()
        .unwrap();
    assert_eq!((*seen, ready_nodes(&live)), ((2, [true, false], false), 4));

    let ran = live.run(
        "kind-config fail --pool control-plane --mode kill -- sh -c 'kubectl get nodes || exit 7'",
    );
    assert_eq!(
        (ran.status, ready_nodes(&live), live.addresses()),
        (Some(7), 4, addresses)
    );
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn three_control_planes_survive_a_stop_a_restart_in_another_order_and_the_loss_of_one() {
    let live = Live::new(
        "three",
        KUBERNETES,
        "fastStart: true\nfastFailover: true\npools: {control-plane: {count: 3, schedulable: true}}",
    );
    live.sh("kind-config up");
    let addresses = live.addresses();
    let assert_works = |name: &str| {
        live.sh(&format!(
            "kubectl create serviceaccount {name} && kind-config verify"
        ));
        assert_eq!(
            (ready_nodes(&live), live.addresses()),
            (3, addresses.clone())
        );
    };

    live.sh("kind-config stop");
    assert_has(&live.sh("kind-config list | grep $NAME"), "stopped");
    // Of two containers, at least one gets an address of a control plane.
    let strangers = "$NAME-stranger1 $NAME-stranger2";
    let ran = live.run(&format!(
        "image=$(docker inspect --format '{{{{.Image}}}}' $NAME-control-plane)
        for name in {strangers}; do docker run --detach --rm --name $name --network kind --entrypoint sleep $image 60; done
        trap \"docker rm --force {strangers}\" EXIT; kind-config start"
    ));
    assert_has(
        &ran.stderr,
        &format!("which the container {}-stranger", live.name),
    );
    live.sh("mkdir elsewhere && cd elsewhere && kind-config start --name $NAME");
    assert_works("started");

    // An engine that restarts gives out the addresses in any order.
    let mut by_address: Vec<(&str, &str)> = addresses
        .lines()
        .filter_map(|line| line.split_once(' '))
        .collect();
    by_address.sort_by_key(|(_, address)| {
        std::cmp::Reverse(address.trim().parse::<std::net::Ipv4Addr>().unwrap())
    });
    let names: Vec<&str> = by_address
        .iter()
        .map(|(name, _)| name.trim_start_matches('/'))
        .collect();
    live.sh(&format!(
        "docker kill {0} && for name in {0}; do docker start $name; done",
        names.join(" ")
    ));
    assert_ne!(live.addresses(), addresses);
    live.sh("kind-config start");
    assert!(
        live.addresses()
            .lines()
            .filter(|line| line.contains("control-plane"))
            .all(|line| addresses.contains(line))
    );

    live.sh("kind-config fail --node $NAME-control-plane --mode kill");
    eventually("a write", || {
        live.run("kubectl create serviceaccount without-one").status == Some(0)
    });
    live.sh("kind-config recover");
    assert_works("recovered");
}
