//! A real kubelet judges what we say of its flags and its config.

use kind_config::Source;
use serde_json::{Value, json};

use super::live::{KUBERNETES, Live};
use crate::check::{config, kubelet_args};
use crate::support::{Ran, assert_has, plan, releases};

const TOPOLOGY: &str = "
fastStart: true
kubeadmConfigPatches: ['{kind: KubeletConfiguration, evictionHard: {nodefs.available: 1%}}']
allNodes:
  kubelet:
    config: {clusterDNS: [192.0.2.1], rotateCertificates: false, maxPods: 20, evictionPressureTransitionPeriod: 0s}
    args: {max-pods: 30}
pools:
  own:
    kubelet:
      args: {rotate-certificates: false}
      config: {evictionHard: {nodefs.available: 0%}, clusterDNS: !reset }
";

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn two_ups_at_once_leave_one_cluster_whose_kubelets_are_as_we_say() {
    let live = Live::new("kubelet", KUBERNETES, TOPOLOGY);
    let statuses =
        live.sh("for log in a b; do { kind-config up 2>$log && echo 0 || echo $?; } & done | sort");
    assert_eq!(statuses, "0\n1\n");
    let logs = live.sh("cat a b");
    for part in [
        "Waiting for another kind-config",
        "already exists",
        "`rotateCertificates` does not hold",
        "ignores `maxPods`",
    ] {
        assert_has(&logs, part);
    }
    live.assert_is_as_planned();

    let in_force = |node: &str| {
        let config = live
            .run(&format!(
                "kubectl get --raw /api/v1/nodes/$NAME-{node}/proxy/configz"
            ))
            .json()["kubeletconfig"]
            .take();
        let rotates = config["rotateCertificates"] == true;
        json!([
            config["evictionHard"]["nodefs.available"],
            config["clusterDNS"],
            rotates,
            config["maxPods"],
            config["evictionPressureTransitionPeriod"]
        ])
    };
    assert_eq!(
        in_force("control-plane"),
        json!(["1%", ["192.0.2.1"], true, 30, "5m0s"])
    );
    assert_eq!(
        in_force("worker"),
        json!(["0%", ["10.96.0.10"], false, 30, "5m0s"])
    );

    flags_arrive_as_we_say(&live);
}

/// kubeadm writes each flag for a kubelet, which runs unless we give an error.
fn flags_arrive_as_we_say(live: &Live) {
    let flags = [
        ("node-labels", "bare"),
        ("node-labels", r#"a="b""#),
        ("node-labels", r#"a="b"#),
        ("node-labels", "a=b\n"),
        ("node-labels", r#""a = b, c=d",,"#),
        ("node-labels", "a=b, c=d"),
        ("node-labels", "a=b --v 3"),
        ("node-labels", "a=b=c"),
        ("node-labels", "node-role.kubernetes.io/worker"),
        ("system-reserved", "cpu=100m, memory=1Gi"),
        ("system-reserved", r"cpu=100m,\ memory=1Gi"),
        ("register-with-taints", "a:NoSchedule,"),
        ("register-with-taints", "a:NoSchedule-"),
    ];
    let options = releases("0.31.0", KUBERNETES);
    for (flag, value) in flags {
        let arguments = json!({flag: value, "provider-id": "kind://a"});
        let ours = config(
            json!({"nodes": [{}, {"role": "worker", "patches": [kubelet_args("JoinConfiguration", &arguments)]}]}),
        );
        let report = kind_config::check(&[Source::new("kind.yaml", &ours)], &options);
        let Some(command_line) = restart_kubelet(live, &arguments) else {
            assert!(report.has_errors(), "the kubelet exits on {value:?}");
            continue;
        };
        assert!(
            !report.has_errors(),
            "the kubelet runs with {value:?}: {report}"
        );
        let labels = command_line
            .split('\0')
            .find_map(|word| word.strip_prefix("--node-labels="))
            .unwrap_or_default();
        let mut arrived: Vec<String> = labels
            .replace(' ', "")
            .split(',')
            .map(String::from)
            .collect();
        arrived.retain(|label| !label.is_empty());
        let planned = plan(&ours, &options).nodes.remove(1).labels;
        assert_eq!(
            arrived,
            planned
                .iter()
                .map(|(key, value)| format!("{key}={value}").trim_end_matches('=').to_owned())
                .collect::<Vec<_>>()
        );
    }
}

/// Its command line, if it comes to answer its health check.
fn restart_kubelet(live: &Live, arguments: &Value) -> Option<String> {
    let mut init = kubelet_args("InitConfiguration", arguments);
    init["apiVersion"] = "kubeadm.k8s.io/v1beta3".into();
    init["localAPIEndpoint"] = json!({"advertiseAddress": "192.0.2.1"});
    let cluster = json!({"apiVersion": init["apiVersion"], "kind": "ClusterConfiguration", "kubernetesVersion": KUBERNETES});
    let kubelet = json!({"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "failSwapOn": false, "cgroupRoot": "/kubelet"});
    std::fs::write(
        live.sandbox.path("kubeadm.yaml"),
        format!("{init}\n---\n{cluster}\n---\n{kubelet}\n"),
    )
    .unwrap();
    let in_node = "
        cat > /kubeadm.yaml; kubeadm init phase kubelet-start --config /kubeadm.yaml >&2 || exit 9
        process=$(systemctl show --property MainPID --value kubelet)
        until (: > /dev/tcp/127.0.0.1/10248) 2>/dev/null; do test -e /proc/$process/cmdline || exit 1; sleep 0.1; done
        cat /proc/$process/cmdline";
    let Ran {
        status,
        stdout,
        stderr,
    } = live.run(&format!(
        "timeout 60 docker exec -i $NAME-control-plane bash -c '{in_node}' < kubeadm.yaml"
    ));
    assert!(matches!(status, Some(0 | 1)), "{stderr}");
    (status == Some(0)).then_some(stdout)
}
