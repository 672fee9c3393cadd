//! The edges of the rules, on topologies. Each code's plain case is in `docs/diagnostics.md`.

use kind_config::Options;

use crate::support::findings;

#[track_caller]
fn assert_cases(cases: &[(&str, &[&str])]) {
    for (topology, expected) in cases {
        assert_eq!(findings(topology, &Options::default()), *expected, "\n{topology}");
    }
}

#[test]
fn host_ports() {
    assert_cases(&[
        ("pools: {a: {ports: ['80:80']}, b: {ports: ['127.0.0.1:80:81/TCP']}}", &["error port-conflict"]),
        (
            "pools: {a: {ports: ['127.0.0.1:80:80', '80:80/udp']}, b: {ports: ['127.0.0.2:80:80', '[::]:80:80/udp']}}",
            &[],
        ),
        ("networking: {apiServerPort: 6443}\npools: {a: {ports: ['6443:80']}}", &["error port-conflict"]),
        ("allNodes: {ports: [80, {containerPort: 80, hostPort: -1}]}\npools: {a: 2}", &[]),
        ("pools: {a: {count: 3, ports: ['80-81:80']}}", &["error invalid-port"]),
        (
            "allNodes: {ports: [{containerPort: 70000}, {containerPort: 1, listenAddress: localhost}]}",
            &["error invalid-port"; 2],
        ),
    ]);
}

#[test]
fn subnets() {
    assert_cases(&[
        ("networking: {serviceSubnet: 10.0.0.0/11}", &["error invalid-subnet"]),
        ("networking: {serviceSubnet: 10.0.0.0/12, podSubnet: 11.0.0.0/8}", &[]),
        ("networking: {podSubnet: 12.0.0.0/7}", &["error invalid-subnet"]),
        ("networking: {podSubnet: 10.1.0.0/25}", &["error invalid-subnet"]),
        (
            "networking: {podSubnet: 10.1.0.0/25}\ncontrollerManager: {args: {node-cidr-mask-size-ipv4: 26}}\npools: {a: 1}",
            &[],
        ),
        ("networking: {podSubnet: 10.1.0.0/25}\ncontrollerManager: {args: {allocate-node-cidrs: false}}", &[]),
        ("networking: {podSubnet: 10.96.0.0/14}", &["warning invalid-subnet"]),
        ("networking: {podSubnet: 'fd00::/56'}", &["error invalid-subnet"]),
        ("networking: {ipFamily: dual, podSubnet: '10.1.0.0/16,10.2.0.0/16'}", &["error invalid-subnet"]),
        ("networking: {ipFamily: ipv6, serviceSubnet: 'fd00::/64'}", &["error invalid-subnet"]),
        ("pools: {a: 256}", &["warning invalid-subnet"]),
    ]);
}

#[test]
fn only_checked_releases_give_errors() {
    assert_cases(&[
        ("kubernetesVersion: 1.34\nfeatureGates: {SidecarContainers: false}", &["error feature-gate"]),
        ("kubernetesVersion: 1.34\nfeatureGates: {SidecarContainers: true}", &[]),
        ("kubernetesVersion: 1.25\nscheduler: {args: {feature-gates: ImageVolume=true}}", &["error feature-gate"]),
        ("kubernetesVersion: 1.27\nfeatureGates: {EphemeralContainers: true}", &["warning feature-gate"]),
        ("featureGates: {EphemeralContainers: true}", &["warning feature-gate"]),
        ("kubernetesVersion: 1.34\napiServer: {args: {insecure-port: 0}}", &["error unknown-flag"]),
        ("kubernetesVersion: 1.36\napiServer: {args: {insecure-port: 0}}", &["warning unknown-flag"]),
        ("kubernetesVersion: 1.27\napiServer: {args: {logtostderr: true, log_flush_frequency: 5s}}", &[]),
    ]);
}

#[test]
fn kubelet_config() {
    assert_cases(&[
        ("allNodes: {kubelet: {config: {maxPod: 5}}}", &["warning unknown-field"]),
        ("pools: {a: {kubelet: {config: {maxPods: many, syncFrequency: 10}}}}", &["error invalid-value"; 2]),
        ("allNodes: {kubelet: {config: {cpuManagerPolicy: static}, args: {kube-reserved: cpu=500m}}}", &[]),
        (
            "allNodes: {kubelet: {config: {kubeReserved: {cpu: 0}}, args: {cpu-manager-policy: static}}}",
            &["error cpu-policy-needs-reservation"],
        ),
        ("kubernetesVersion: 1.24\npools: {a: {kubelet: {config: {maxPods: 5}}}}", &["error kubelet-config-leaks"]),
        (
            "kubernetesVersion: 1.28.0\npools: {control-plane: {kubelet: {config: {maxPods: 5}}}, a: 1}",
            &["warning kubelet-config-leaks"],
        ),
        ("kubernetesVersion: 1.28.7\npools: {control-plane: {kubelet: {config: {maxPods: 5}}}, a: 1}", &[]),
        ("networking: {kubeProxyMode: none}\nkubeProxy: {oomScoreAdj: 1}", &["warning patch-matches-nothing"]),
    ]);
}

#[test]
fn a_raw_patch_may_not_undo_the_topology() {
    assert_cases(&[
        (
            "pools: {a: {kubeadmConfigPatches: ['{kind: JoinConfiguration, nodeRegistration: {kubeletExtraArgs: {node-labels: a=b}}}']}}",
            &["error labels-overwritten"],
        ),
        (
            "kubeadmConfigPatches: ['{kind: InitConfiguration, nodeRegistration: {kubeletExtraArgs: {node-labels: a=b}}}']",
            &["error labels-overwritten"],
        ),
        (
            "pools: {a: {taints: ['a:NoSchedule'], kubeadmConfigPatches: ['{kind: JoinConfiguration, nodeRegistration: {taints: []}}']}}",
            &["error patch-overwrites"],
        ),
        (
            "pools: {a: {taints: ['a:NoSchedule'], kubeadmConfigPatches: ['{kind: JoinConfiguration, nodeRegistration: {kubeletExtraArgs: {register-with-taints: \"b:NoSchedule\"}}}']}}",
            &["error patch-overwrites"],
        ),
        (
            "pools: {control-plane: {schedulable: true, kubeadmConfigPatches: ['{kind: InitConfiguration, nodeRegistration: {taints: null}}']}, a: 1}",
            &["error patch-overwrites"],
        ),
        (
            "apiServer: {args: {v: 1}}\nkubeadmConfigPatchesJSON6902: [{kind: ClusterConfiguration, patch: '[{op: remove, path: /apiServer/extraArgs}]'}]",
            &["error patch-overwrites"],
        ),
        (
            "apiServer: {args: {v: 1}}\nkubeadmConfigPatches: ['{kind: ClusterConfiguration, apiServer: {extraArgs: {v: \"1\", profiling: \"false\"}}}']",
            &[],
        ),
    ]);
}

#[test]
fn names_labels_and_taints() {
    let name = |length: usize, control_planes: usize| {
        format!("name: {}\npools: {{control-plane: {control_planes}, w: 1}}", "a".repeat(length))
    };
    assert_cases(&[
        (&name(49, 1), &[]),
        (&name(50, 1), &["error name-too-long"]),
        (&name(40, 3), &[]),
        (&name(41, 3), &["error name-too-long"]),
        ("pools: {a: {nodeName: kind-control-plane}}", &["error duplicate-node-name"]),
        ("pools: {a: {labels: {kind-config/pool: b}}}", &["error duplicate-key"]),
        ("pools: {a: {zones: [a], labels: {topology.kubernetes.io/zone: b}}}", &["error duplicate-key"]),
        ("allNodes: {labels: {topology.kubernetes.io/zone: b}}\npools: {a: {zones: [a]}}", &[]),
        ("pools: {a: {labels: {notkubernetes.io/a: b, a.kubelet.kubernetes.io/b: c, kubernetes.io/os: linux}}}", &[]),
        ("pools: {a: {labels: {kubernetes.io/arch: arm64}}}", &["warning reserved-label"]),
        ("pools: {a: {taints: ['a=1:NoSchedule', 'a=2:NoSchedule', 'a=2:NoExecute']}}", &["error invalid-taint"]),
        ("pools: {a: {schedulable: false}}", &["error invalid-value"]),
        ("allNodes: {taints: ['a:NoExecute']}", &["warning nothing-schedulable"]),
    ]);
}

#[test]
fn one_field_that_undoes_another() {
    assert_cases(&[
        (
            "registries: {a.test: {}}\ncontainerdConfigPatches: ['plugins.cri.registry.config_path = \"/other\"']",
            &["error patch-overwrites"],
        ),
        (
            "allNodes: {kubelet: {args: {max-pods: 200}}}\npools: {a: {kubelet: {config: {maxPods: 10}}}}",
            &["warning duplicate-key"],
        ),
        ("allNodes: {kubelet: {config: {maxPods: 10}}}\npools: {a: {kubelet: {args: {max-pods: 200}}}}", &[]),
        ("networking: {kubeProxyMode: nftables}\nkubeProxy: {mode: ipvs}", &["warning duplicate-key"]),
        ("apiServer: {args: {service-cluster-ip-range: 10.3.0.0/16}}", &["warning managed-argument"]),
        (
            "networking: {ipFamily: dual}\ncontrollerManager: {args: {node-cidr-mask-size: 25}}",
            &["warning invalid-subnet"],
        ),
    ]);
}

#[test]
fn values_that_stop_a_component() {
    assert_cases(&[
        ("allNodes: {kubelet: {args: {max-pods: abc, cpu-manager-policy: Static}}}", &["error invalid-value"; 2]),
        (
            "allNodes: {kubelet: {config: {topologyManagerPolicy: single-numa, systemReserved: {memory: 1GB}}}}",
            &["error invalid-value"; 2],
        ),
        ("allNodes: {kubelet: {config: {cpuManagerPolicy: Static, kubeReserved: {cpu: 0.5, memory: 1Gi}}}}", &[]),
        (
            "kubeadmConfigPatches: ['{kind: ClusterConfiguration, scheduler: {extraVolumes: [{name: A_b, pathType: directory}]}}']",
            &["error invalid-name", "error invalid-value"],
        ),
    ]);
}

#[test]
fn files_and_mounts() {
    assert_cases(&[
        ("etcd: {dataDir: \"/a\\x7F\"}", &["error invalid-value"]),
        ("apiServer: {files: {oidc-ca-file: /no/such/file}}", &["error mount-source"]),
        ("registries: {a.test: {ca: /no/such/file}}", &["error mount-source"]),
        ("allNodes: {mounts: ['/usr:/a', '/etc:/a/']}", &["error invalid-mount"]),
        ("allNodes: {mounts: ['/usr:/a']}\npools: {a: {mounts: ['/usr:/a']}}", &[]),
        ("apiServer: {args: {audit-policy-file: /audit/p.yaml}, mounts: ['/usr:/audit']}", &[]),
    ]);
}
