//! What is changed behind our back on a real cluster, and what a step or an image must not pass for.

use super::live::{KUBERNETES, Live, busybox, eventually};
use crate::support::assert_has;

const TOPOLOGY: &str = r#"
fastStart: true
engine:
  network: {name: "${NAME}-own"}
  extraNetworks: {"a-${NAME}": {}}
loadImages: ["docker.io/${NAME}:dev"]
allNodes:
  sysctls: {net.ipv4.ip_local_reserved_ports: "8080,8081", net.ipv4.ip_default_ttl: 0x41}
pools: {w: 1}
setup:
  - apply: app.yaml
  - apply: kustomized
  - apply: folder
  - wait: deployment/app
  - run: [sh, -c, 'echo ran >>ran; kubectl patch configmap/patched -p "{\"data\": {\"by\": \"step\"}}"']
"#;

const CUSTOM: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: silent}}
";

struct Drifting(Live);

impl Drifting {
    fn start() -> Self {
        let cluster = Self(Live::new("drift", KUBERNETES, TOPOLOGY));
        let sleeper = pod("sleep, '600'", "Always");
        let app = format!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: shop}}}}\n---\n\
             {{apiVersion: v1, kind: ConfigMap, metadata: {{name: settings, namespace: shop}}, data: {{mode: a}}}}\n---\n\
             {{apiVersion: v1, kind: Secret, metadata: {{name: token}}, stringData: {{token: s3cret}}}}\n---\n\
             {{apiVersion: batch/v1, kind: Job, metadata: {{name: brief}}, spec: {{ttlSecondsAfterFinished: 0, template: {}}}}}\n---\n\
             {{apiVersion: apps/v1, kind: Deployment, metadata: {{name: app}}, spec: {{selector: {{matchLabels: {{a: b}}}}, template: {sleeper}}}}}",
            pod("'true'", "Never")
        );
        cluster.write("app.yaml", &app);
        cluster.write("folder/a.yaml", &config_map("patched"));
        cluster.write("kustomized/.env", "level=1\n");
        cluster.write(
            "kustomized/kustomization.yaml",
            "{configMapGenerator: [{name: env, envs: [.env]}], generatorOptions: {disableNameSuffixHash: true}}",
        );
        cluster
            .0
            .sh("tar -c app.yaml | docker import - $NAME:dev && kind-config up");
        cluster
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.sandbox.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// Asserts that `verify` names a change and exits with 1, and that after `up --reuse` the check passes.
    #[track_caller]
    fn assert_is_repaired(&self, change: &str, difference: &str, check: &str) {
        self.0.sh(change);
        let verdict = self.0.run("kind-config verify");
        assert_eq!(verdict.status, Some(1), "{change}\n{}", verdict.stderr);
        assert_has(&verdict.stdout, difference);
        self.0.sh(&format!(
            "kind-config up --reuse; kind-config verify; {check}"
        ));
    }

    /// Applies a layer of steps, which must fail, and returns the error.
    fn failing(&self, steps: &str) -> String {
        self.write("steps.yaml", &format!("setup: !reset {steps}"));
        self.0
            .run("kind-config apply topology.yaml steps.yaml >/dev/null")
            .fails(3)
    }
}

impl Drop for Drifting {
    fn drop(&mut self) {
        self.0
            .run("kind-config down; docker network rm $NAME-own a-$NAME; docker rmi $NAME:dev");
    }
}

fn pod(arguments: &str, restart: &str) -> String {
    let (image, program) = busybox();
    let container = format!(
        "{{name: c, image: '{image}', imagePullPolicy: IfNotPresent, command: [{program}, {arguments}]}}"
    );
    format!(
        "{{metadata: {{labels: {{a: b}}}}, spec: {{restartPolicy: {restart}, terminationGracePeriodSeconds: 0, containers: [{container}]}}}}"
    )
}

fn config_map(name: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{by: manifest}}}}"
    )
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn verify_reports_drift_and_reuse_repairs_it() {
    let cluster = Drifting::start();
    let live = &cluster.0;
    eventually("the Job to expire", || {
        live.sh("kubectl get jobs -o name").is_empty()
    });
    let quiet = live
        .run("kind-config verify 2>/dev/null; kind-config up --reuse")
        .stderr;
    assert_eq!(quiet.lines().count(), 2, "{quiet}");
    assert_has(&quiet, "already ran");

    drift_is_repaired(&cluster);
    assert_eq!(
        live.sh("cat ran; kubectl get configmap patched -o jsonpath={.data.by}"),
        "ran\nstep"
    );
    edits_are_applied(&cluster);
    images_are_known_by_content(&cluster);
    a_restarted_node_keeps_its_own_network(&cluster);
    waits_judge_the_real_state(&cluster);
}

fn drift_is_repaired(cluster: &Drifting) {
    let images = "docker exec $NAME-worker ctr -n k8s.io images";
    let sysctl = "docker exec $NAME-worker sysctl";
    cluster.assert_is_repaired(
        "kubectl delete deployment app",
        "deployment/app is missing",
        "kubectl rollout status deployment/app --timeout=1s",
    );
    cluster.assert_is_repaired(
        r#"kubectl -n shop patch configmap settings -p '{"data": {"mode": "b"}}'"#,
        "configmap/settings in shop differs in data.mode",
        "test $(kubectl -n shop get configmap settings -o jsonpath={.data.mode}) = a",
    );
    cluster.0.sh(
        r#"kubectl -n shop patch configmap settings -p '{"data": {"mode": "b"}, "immutable": true}'"#,
    );
    assert_has(
        &cluster.0.run("kind-config verify").stdout,
        "field is immutable",
    );
    assert_has(
        &cluster.0.run("kind-config up --reuse").fails(3),
        "delete the object that is refused",
    );
    cluster
        .0
        .sh("kubectl -n shop delete configmap settings && kind-config up --reuse");
    cluster.assert_is_repaired(
        "kubectl delete namespace shop --wait=false",
        "app.yaml (",
        "kubectl -n shop get configmap settings",
    );
    cluster.assert_is_repaired(
        &format!("{images} rm docker.io/library/$NAME:dev"),
        "-worker: load docker.io/",
        &format!("{images} ls | grep docker.io/library/$NAME:dev"),
    );
    cluster.assert_is_repaired(
        &format!("{sysctl} -w net.ipv4.ip_default_ttl=9"),
        "-worker: set the sysctl net.ipv4.ip_default_ttl=0x41",
        &format!("test $({sysctl} -n net.ipv4.ip_default_ttl) = 65"),
    );
}

fn edits_are_applied(cluster: &Drifting) {
    cluster.assert_is_repaired(
        "echo level=2 >kustomized/.env",
        "configmap/env differs in data.level",
        "test $(kubectl get configmap env -o jsonpath={.data.level}) = 2",
    );
    cluster.write("folder/b.txt", &config_map("renamed"));
    cluster.assert_is_repaired(
        "mv folder/b.txt folder/b.yaml",
        "configmap/renamed is missing",
        "kubectl get configmap renamed",
    );
    cluster.assert_is_repaired(
        "sed -i.old 's/, net.ipv4.ip_default_ttl: 0x41//' topology.yaml",
        "net.ipv4.ip_default_ttl back to \"64\"",
        "test $(docker exec $NAME-worker sysctl -n net.ipv4.ip_default_ttl) = 64",
    );
    let copy = "mkdir copy; cp -R topology.yaml app.yaml folder kustomized copy; cd copy; kind-config up --reuse; test ! -e ran";
    assert_eq!(cluster.0.sh(&format!("({copy}) 2>&1")).lines().count(), 2);
    cluster.write("copy/folder/sub/c.yaml", &config_map("below"));
    assert_has(
        &cluster.0.sh("cd copy; kind-config verify 2>&1"),
        "does not enter subfolders",
    );
}

fn images_are_known_by_content(cluster: &Drifting) {
    let script = r#"
        digest() { docker exec $NAME-worker ctr -n k8s.io images ls | awk -v name=docker.io/library/$NAME:v '$1 == name { print $3 }'; }
        tar -c app.yaml | docker import - $NAME:v; docker save -o v1.tar $NAME:v
        tar -c folder | docker import - $NAME:v; docker save $NAME:v | gzip >v2.tar.gz
        kind-config load v1.tar; first=$(digest)
        kind-config load v2.tar.gz; test "$(digest)" != "$first"
        kind-config load v1.tar; test "$(digest)" = "$first"

        id=$(tar -c kustomized | docker import - $NAME:v)
        kind-config load $id; test "$(digest)" != "$first"; test -z "$(kind-config load $id)"
        tar -c ran | docker import --platform linux/s390x - $NAME:v
        kind-config load $NAME:v 2>refusal || echo refused; docker rmi $NAME:v"#;
    cluster.0.sh(script);
    assert_has(&cluster.0.sandbox.read("refusal"), "is for linux/s390x");
}

fn a_restarted_node_keeps_its_own_network(cluster: &Drifting) {
    let check = r#"
        gateway=$(docker network inspect $NAME-own --format '{{(index .IPAM.Config 0).Gateway}}')
        docker exec $NAME-worker ip route | grep "default via $gateway dev eth0""#;
    cluster.0.sh(check);
    cluster.assert_is_repaired(
        "docker stop -t 1 $NAME-worker; docker network disconnect a-$NAME $NAME-control-plane; docker network rm a-$NAME",
        "-worker: the container is not running",
        check,
    );
}

fn waits_judge_the_real_state(cluster: &Drifting) {
    let unready = pod("'false'", "Always")
        .replace("{a: b}", "{a: c}")
        .replace(
            "imagePull",
            "readinessProbe: {exec: {command: [none]}}, imagePull",
        );
    cluster.write(
        "more.yaml",
        &format!(
            "{CUSTOM}---\n\
             {{apiVersion: apps/v1, kind: ReplicaSet, metadata: {{name: unready}}, spec: {{selector: {{matchLabels: {{a: c}}}}, template: {unready}}}}}\n---\n\
             {{apiVersion: batch/v1, kind: Job, metadata: {{name: doomed}}, spec: {{backoffLimit: 0, template: {}}}}}",
            pod("'false'", "Never")
        ),
    );
    for (wait, message) in [
        ("{resource: replicaset/unready, timeout: 2s}", "and 0 ready"),
        (
            "{resource: widgets/silent, timeout: 2s}",
            "to report a status",
        ),
        (
            "{resource: deploymnet/app, for: delete}",
            "doesn't have a resource type",
        ),
        ("job/doomed", "job/doomed has failed (BackoffLimitExceeded"),
        (
            "{resource: job/doomed, for: condition=Complete}",
            "job/doomed has failed",
        ),
        (
            "{resource: deployment/app, for: 'jsonpath={.status}=x'}",
            "nested object",
        ),
    ] {
        assert_has(
            &cluster.failing(&format!("[{{apply: more.yaml}}, {{wait: {wait}}}]")),
            message,
        );
    }
}
