//! Pods that run and reach each other.

use serde_json::{Value, json};

use super::live::{KUBERNETES, Live, busybox, eventually};
use crate::support::assert_has;

/// A pod's spec that runs a shell script, in which `$b` is busybox.
fn running(script: &str, pool: &str) -> Value {
    let (image, program) = busybox();
    let command = [&program, "sh", "-c", &format!("b={program}; {script}")];
    json!({
        "nodeSelector": {"kind-config/pool": pool},
        "tolerations": [{"operator": "Exists"}],
        "terminationGracePeriodSeconds": 1,
        "containers": [{"name": "c", "image": image, "imagePullPolicy": "IfNotPresent", "command": command}],
    })
}

fn pod(name: &str, spec: &Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app": name}}, "spec": spec})
}

fn write(live: &Live, file: &str, objects: &[Value]) {
    std::fs::write(
        live.sandbox.path(file),
        json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
    )
    .unwrap();
}

#[test]
#[ignore = "needs Docker with IPv6, kind, kubectl and a busybox image"]
fn after_a_fast_start_a_new_pod_reaches_services_of_both_families_on_another_node() {
    let topology = "fastStart: true\nnetworking: {ipFamily: dual}\npools: {w: 1}";
    let live = Live::new("service", KUBERNETES, topology);
    live.sh("kind-config up");

    // The pods follow at once, and the client tries its first look-up only once.
    let client = "$b nslookup -type=a kubernetes.default.svc.cluster.local || exit
        for address in $ADDRESSES; do until $b timeout 3 $b wget -qO- http://$address; do $b sleep 0.2; done; done";
    let mut client = running(client, "w");
    client["restartPolicy"] = "Never".into();
    client["containers"][0]["env"] =
        json!([{"name": "ADDRESSES", "value": "10.96.0.80 [fd00:10:96::80]"}]);
    let server = running(
        "$b mkdir /www; $b hostname >/www/index.html; exec $b httpd -f -p 8080 -h /www",
        "control-plane",
    );
    let service = json!({
        "selector": {"app": "server"},
        "ports": [{"port": 80, "targetPort": 8080}],
        "ipFamilyPolicy": "RequireDualStack",
        "clusterIP": "10.96.0.80",
        "clusterIPs": ["10.96.0.80", "fd00:10:96::80"],
    });
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "server"}, "spec": service});
    write(
        &live,
        "pods.json",
        &[pod("client", &client), pod("server", &server), service],
    );
    live.sh("kubectl create -f pods.json");
    eventually("the client's end", || {
        let phase = live.sh("kubectl get pod client -o jsonpath='{.status.phase}'");
        phase == "Succeeded" || phase == "Failed"
    });
    assert_has(&live.sh("kubectl logs client"), "server\nserver\n");
    live.assert_is_as_planned();

    assert_has(
        &live.sh("docker exec $NAME-control-plane cat /etc/kubernetes/pki/ca.key"),
        "BEGIN EC PRIVATE KEY",
    );
    assert_has(
        &live.sh("docker exec $NAME-control-plane pgrep -af kube-controller-manager"),
        "--leader-elect=false",
    );
}

#[test]
#[ignore = "needs Docker with IPv6, kind, kubectl and a busybox image"]
fn a_cni_that_setup_installs_makes_a_dual_stack_node_ready() {
    let topology = r#"
networking: {ipFamily: dual, disableDefaultCNI: true}
setup:
  - run: [sh, -c, 'kubectl --kubeconfig "$1" get nodes >before', sh, "${KUBECONFIG}"]
  - apply: cni.json
  - wait: nodes
  - wait: pod/user"#;
    let live = Live::new("cni", KUBERNETES, topology);
    let ranges = json!([[{"subnet": "10.244.0.0/24"}], [{"subnet": "fd00:10:244::/64"}]]);
    let config = json!({"cniVersion": "0.3.1", "name": "own", "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "ranges": ranges}}]});
    let mut installer = running(
        &format!(
            "echo '{config}' >/cni/new && $b mv /cni/new /cni/10-own.conflist && $b sleep 999"
        ),
        "control-plane",
    );
    installer["hostNetwork"] = true.into();
    installer["volumes"] = json!([{"name": "cni", "hostPath": {"path": "/etc/cni/net.d"}}]);
    installer["containers"][0]["volumeMounts"] = json!([{"name": "cni", "mountPath": "/cni"}]);
    write(
        &live,
        "cni.json",
        &[
            pod("installer", &installer),
            pod("user", &running("$b sleep 999", "control-plane")),
        ],
    );

    live.sh("KUBECONFIG=$PWD/production kind-config up --kubeconfig kubeconfig");
    assert_has(&live.sandbox.read("before"), " NotReady ");
    assert_has(&live.sh("kubectl get nodes"), " Ready ");
    assert_eq!(
        live.nodes()[0]["spec"]["podCIDRs"],
        json!(["10.244.0.0/24", "fd00:10:244::/64"])
    );
    let addresses = live.sh("kubectl get pod user -o jsonpath='{.status.podIPs[*].ip}'");
    assert!(
        addresses.starts_with("10.244.0.") && addresses.contains(" fd00:10:244::"),
        "{addresses}"
    );
}
