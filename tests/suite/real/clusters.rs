//! Real clusters. A test that starts a large one checks all that it can there.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use kind_config::{Cluster, Options, Pool, Topology};
use serde_json::{Value, json};

use super::live::{KUBERNETES, Live, PIPE, eventually, free_port};
use crate::support::{HEADER, Ran, Sandbox, assert_has, code_blocks, plan, root};

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn two_control_planes_and_two_workers() {
    let topology = "
allNodes: {labels: {env: ci}}
pools:
  gpu:
    nodeName: gpu
    labels: {flag: on, driver: 1.10, slot: 010}
    taints: ['gpu=true:NoSchedule', 'spot:NoExecute']
  first: {role: control-plane, nodeName: first, schedulable: true, taints: ['slow:PreferNoSchedule']}
  second:
    role: control-plane
    labels: {ingress-ready: true}
    taints: ['edge=yes:NoSchedule']
    kubeadmConfigPatches:
      - '{kind: JoinConfiguration, nodeRegistration: {kubeletExtraArgs: {register-with-taints: \"flag:NoSchedule\"}}}'
  general: {zones: [a], excludeFromLoadBalancers: true}
";
    let live = Live::new("ha", KUBERNETES, topology);
    live.sh(PIPE);
    live.wait_until_ready();
    live.assert_is_as_planned();
    assert_eq!(live.schedule("gpu"), "gpu");
    assert_eq!(
        live.schedule("second"),
        format!("{}-control-plane2", live.name)
    );
    assert_eq!(live.sh("kind-config verify && kind-config apply"), "");
    super::adoption::assert_credentials_are_kinds(&live);
    assert_has(&live.sh("kind-config up --reuse 2>&1"), "Adopting cluster");

    assert_has(&live.run("kind-config reset").fails(1), "has no baseline");
    // These pods have no image, and a reset would wait for them.
    live.sh("kubectl delete pods --all --force && kind-config reset --save");
    live.sh(
        "kubectl create namespace litter && kubectl label node first env- && kind-config reset",
    );
    // Each API server has its own cache of etcd.
    for node in ["control-plane", "control-plane2"] {
        let kubectl = format!(
            "docker exec $NAME-{node} kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://$NAME-{node}:6443"
        );
        let found = live.sh(&format!("{kubectl} --tls-server-name kubernetes get --raw '/api/v1/namespaces?resourceVersion=0'"));
        assert!(
            found.contains("kube-system") && !found.contains("litter"),
            "{found}"
        );
    }
    live.assert_is_as_planned();
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn one_node_with_a_taint_of_its_own() {
    let live = Live::new(
        "lone",
        KUBERNETES,
        "pools: {control-plane: {taints: ['dedicated=test:NoSchedule']}}",
    );
    live.sh(PIPE);
    live.wait_until_ready();
    live.assert_is_as_planned();
    assert_eq!(
        live.schedule("control-plane"),
        format!("{}-control-plane", live.name)
    );

    let config = format!(
        "{HEADER}name: {}\nnodes: [{{labels: {{lacking: x}}}}]",
        live.name
    );
    let differences = kind_config::verify(&plan(&config, &Options::default()), None).unwrap();
    assert_has(
        &differences[0].to_string(),
        "the label lacking=x is missing",
    );
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn features_and_the_life_cycle() {
    let port = free_port();
    let mirror = TcpListener::bind("0.0.0.0:0").unwrap();
    let topology = format!(
        "
apiServer:
  args: {{audit-log-path: /var/log/audit/audit.log}}
  files: {{audit-policy-file: ./policy.yaml}}
  mounts: ['./logs:/var/log/audit']
registries:
  registry.test:5000: {{mirrors: ['http://mirror.test:{}']}}
pools:
  control-plane:
    excludeFromLoadBalancers: false
    kubelet: {{config: {{maxPods: 77}}}}
  pinned:
    labels: {{node-role.kubernetes.io/pinned: '', alpha.kubernetes.io/cpu-policy: static}}
    taints: ['pinned:NoSchedule']
    ports: ['127.0.0.1:{port}:10255']
    kubelet: {{config: {{maxPods: 33, cpuManagerPolicy: static, reservedSystemCPUs: 0, readOnlyPort: 10255}}}}
  shared: 1
",
        mirror.local_addr().unwrap().port()
    );
    let live = Live::new("full", KUBERNETES, &topology);
    let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [{"level": "Metadata", "resources": [{"resources": ["nodes"]}]}]});
    std::fs::write(live.sandbox.path("policy.yaml"), policy.to_string()).unwrap();
    // The API server keeps the mode of a log that is already there, so that we may read it.
    live.sh("mkdir logs && touch logs/audit.log");
    let started = live.run("kind-config up -o json").json();
    assert_eq!(
        (&started["kubeconfig"], &started["context"]),
        (
            &json!(live.sandbox.path("kubeconfig")),
            &json!(format!("kind-{}", live.name))
        )
    );
    live.sh("kubectl run at-once --image=registry.test/none --dry-run=server");
    live.assert_is_as_planned();
    assert_has(
        &live.run("kind-config verify").stderr,
        "the kubelet's settings",
    );
    // As kind's own script for a local registry does.
    live.sh("docker exec $NAME-worker mkdir /etc/containerd/certs.d/localhost:5001");
    assert_has(
        &live.sh("kubectl get node $NAME-worker --no-headers | tr -s ' '"),
        "-worker Ready pinned ",
    );

    let capacities: Vec<Value> = live
        .nodes()
        .iter()
        .map(|node| node["status"]["capacity"]["pods"].clone())
        .collect();
    assert_eq!(capacities, ["77", "33", "110"]);
    let cpu_policy = |node: &str| {
        live.run(&format!(
            "docker exec $NAME-{node} cat /var/lib/kubelet/cpu_manager_state"
        ))
        .json()["policyName"]
            .take()
    };
    assert_eq!(
        [cpu_policy("worker"), cpu_policy("worker2")],
        ["static", "none"]
    );

    let mut connection = TcpStream::connect(("127.0.0.1", port)).unwrap();
    connection
        .write_all(b"GET /healthz HTTP/1.0\r\n\r\n")
        .unwrap();
    let mut answer = String::new();
    connection.read_to_string(&mut answer).unwrap();
    assert_has(&answer, "200 OK");

    a_pull_reaches_the_mirror(&live, mirror);
    apply_corrects_with_one_write_and_leaves_the_current_context_alone(&live);
    an_existing_cluster_is_refused_or_reused(&live);
}

fn a_pull_reaches_the_mirror(live: &Live, mirror: TcpListener) {
    let gateway =
        "$(docker inspect --format '{{.NetworkSettings.Networks.kind.Gateway}}' $NAME-worker2)";
    live.sh(&format!(
        "echo {gateway} mirror.test | docker exec -i $NAME-worker2 tee -a /etc/hosts"
    ));
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        let (mut connection, _) = mirror.accept().unwrap();
        sender
            .send(BufReader::new(&connection).lines().next().unwrap().unwrap())
            .unwrap();
        connection
            .write_all(b"HTTP/1.0 404 Not Found\r\n\r\n")
            .unwrap();
    });
    live.schedule("shared");
    assert_has(
        &requests.recv_timeout(Duration::from_secs(120)).unwrap(),
        " /v2/probe/manifests/1?ns=registry.test%3A5000 ",
    );
}

/// How often the API server has seen a Node written by kubectl, which is what kind-config runs.
fn writes(live: &Live) -> usize {
    let log = live.sandbox.read("logs/audit.log");
    let events = log
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    events
        .filter(|event| {
            event["userAgent"]
                .as_str()
                .is_some_and(|agent| agent.starts_with("kubectl"))
                && ["patch", "update"].contains(&event["verb"].as_str().unwrap())
        })
        .count()
}

fn apply_corrects_with_one_write_and_leaves_the_current_context_alone(live: &Live) {
    let other = Live::new(
        "other",
        KUBERNETES,
        "fastStart: true\npools: {control-plane: {schedulable: false, nodeName: solo}}",
    );
    other.sh(&format!(
        "kind-config up --kubeconfig '{0}' && cp '{0}' kubeconfig",
        live.sandbox.path("kubeconfig").display()
    ));
    other.assert_is_as_planned();
    assert_eq!(
        other.nodes()[0]["spec"]["taints"],
        json!([{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}])
    );
    assert_eq!(
        live.sh("kubectl config current-context").trim(),
        format!("kind-{}", other.name)
    );

    let own = "kubectl --context kind-$NAME";
    live.sh(&format!("{own} label node $NAME-worker alpha.kubernetes.io/cpu-policy- theirs=x && {own} taint node $NAME-worker pinned- theirs:PreferNoSchedule"));
    let verdict = live.run("kind-config verify -o json");
    let differences: Value = serde_json::from_str(&verdict.stdout).unwrap();
    let node = format!("{}-worker", live.name);
    assert_eq!(verdict.status, Some(1));
    assert_eq!(
        differences[0],
        json!({"kind": "label", "node": node, "key": "alpha.kubernetes.io/cpu-policy", "expected": "static", "found": null})
    );

    let before = writes(live);
    assert_eq!(
        live.sh("kind-config apply"),
        format!("{node}: add label alpha.kubernetes.io/cpu-policy=static\n")
    );
    assert_eq!(live.sh("kind-config apply"), "");
    assert_eq!(writes(live), before + 1);
    assert_eq!(
        live.sh("kind-config apply --taints && kind-config verify"),
        format!("{node}: add taint pinned:NoSchedule\n")
    );
    assert_eq!(writes(live), before + 2);

    // Each of these fails unless what someone else set is still there.
    live.sh(&format!(
        "{own} get node -l theirs=x -o name | grep worker && {own} taint node $NAME-worker theirs-"
    ));
    other.assert_is_as_planned();
}

fn an_existing_cluster_is_refused_or_reused(live: &Live) {
    let containers =
        || live.sh("docker ps --quiet --filter label=io.x-k8s.kind.cluster=$NAME | sort");
    let before = containers();
    assert_has(&live.run("kind-config up").fails(1), "already exists");
    assert_has(
        &live
            .run("echo 'pools: {control-plane: {count: 3}}' | kind-config up --reuse topology.yaml -")
            .fails(1),
        "pools.control-plane.count",
    );
    assert_eq!(
        live.run("kind-config up --reuse --kubeconfig fresh -o json")
            .json()["reused"],
        true
    );
    live.sh("kubectl --kubeconfig fresh get node $NAME-worker");
    live.sh("kubectl --kubeconfig fresh config unset users.kind-$NAME.client-key-data && kind-config up --reuse --kubeconfig fresh");
    live.sh("kubectl --kubeconfig fresh get node $NAME-worker");

    let reuse = "kind-config up --reuse --kubeconfig fresh topology.yaml";
    let kubectl = "kubectl --kubeconfig fresh";
    live.sh(&format!("echo 'pools: {{shared: {{labels: {{edited: x}}}}}}' | {reuse} - && {kubectl} get node -l edited=x -o name | grep ."));
    live.sh(&format!("{kubectl} taint node $NAME-worker pinned-"));
    live.sh(&format!(
        "echo '{{apiVersion: v1, kind: Node, metadata: {{name: foreign}}}}' | (echo ---; cat) | {kubectl} create -f -"
    ));
    live.sh(&format!(
        "docker stop --time 0 $NAME-worker2 $NAME-control-plane && {reuse} && {kubectl} get --raw /api/v1/nodes/$NAME-worker2/proxy/healthz"
    ));
    assert_eq!(
        live.sh(&format!("{kubectl} get node -l edited -o name")),
        ""
    );
    live.sh("kind-config apply --taints && kind-config verify");
    assert_eq!(containers(), before);

    live.sh("docker stop --time 0 $NAME-control-plane");
    assert_has(&live.run("kind-config verify").fails(3), "are not running");
    live.sh("kind-config down && kind-config down --name $NAME");
    assert!(!live.exists());
    assert_has(&live.run("kind-config apply").fails(3), "no cluster named");
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn an_interrupt_leaves_no_cluster() {
    let live = Live::new("stop", KUBERNETES, "pools: {w: 1}");
    let up = live
        .sandbox
        .shell("exec kind-config up")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually("a container", || live.exists());
    live.sh(&format!("kill -INT {}", up.id()));
    assert_has(
        &Ran::from(up.wait_with_output().unwrap()).fails(130),
        "interrupted",
    );
    assert!(!live.exists());
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn two_tests_start_clusters_at_once_and_both_are_deleted_even_in_a_panic() {
    let topology = Topology::new()
        .name("kind-config-test")
        .kubernetes_version(KUBERNETES)
        .set(["fastStart"], true)
        .pool(Pool::control_planes("main", 1).label("k8s.io/a", "b"));
    let shell = |script: String| Ran::of(&mut Sandbox::new().shell(&script)).ok();
    let (sender, started) = mpsc::channel();
    std::thread::scope(|scope| {
        let tests = [false, true].map(|panics| {
            let (topology, sender) = (&topology, sender.clone());
            scope.spawn(move || {
                let cluster = Cluster::start(topology).unwrap();
                let labelled = shell(format!(
                    "kubectl --kubeconfig '{}' get nodes -l k8s.io/a=b -o name",
                    cluster.kubeconfig().display()
                ));
                assert_eq!(
                    labelled.trim(),
                    format!("node/{}", cluster.pool("main").unwrap().nodes[0])
                );
                sender
                    .send((cluster.name().to_owned(), cluster.kubeconfig().to_owned()))
                    .unwrap();
                assert!(!panics, "this panic is part of the test");
            })
        });
        assert_eq!(tests.map(|test| test.join().is_ok()), [true, false]);
    });
    let started: Vec<_> = started.try_iter().collect();
    assert_ne!(started[0].0, started[1].0);
    for (name, kubeconfig) in started {
        assert!(!shell("kind get clusters".into()).contains(&name) && !kubeconfig.exists());
    }
}

#[test]
#[ignore = "needs Docker, kind, kubectl and jq"]
fn the_shell_recipe_runs() {
    let page = std::fs::read_to_string(root().join("docs/harnesses.md")).unwrap();
    let block = |language: &str| code_blocks(&page, language).remove(0);
    let sandbox = Sandbox::with(&format!(
        "kubernetesVersion: {KUBERNETES}\n{}",
        block("yaml")
    ))
    .file("e2e.sh", block("bash"));
    let run = |script: &str| Ran::of(&mut sandbox.shell(script)).ok();
    let table = run("bash e2e.sh");
    assert_has(&table, "a100");
    let node = table
        .split_whitespace()
        .find(|word| word.starts_with("e2e-"));
    let cluster = node.unwrap().strip_suffix("-worker").unwrap();
    assert!(!run("kind get clusters").lines().any(|name| name == cluster));
}
