//! Edit, rebuild and test with one command, on the project in `tests/operator`. It has no shell script.

use serde_json::json;

use super::live::{KUBERNETES, Live, busybox};
use crate::support::{Ran, assert_has, root};

const NOTE: &str = r#"a, b={c} "d" \e: {{ f }}"#;
const ASK: &str = "kubectl get --raw /api/v1/namespaces/shop/services/web:8080/proxy/";

struct Project(Live);

impl Project {
    fn new() -> Self {
        let live = Live::new("loop", KUBERNETES, "");
        let source = root().join("tests/operator");
        live.sh(&format!(
            "cp -R '{0}/app' '{0}/chart' . && cat '{0}/topology.yaml' >>topology.yaml",
            source.display()
        ));
        Self(live)
    }

    fn run(&self, script: &str) -> Ran {
        let (image, program) = busybox();
        self.0.run(&format!(
            "export BUSYBOX_IMAGE={image} BUSYBOX={program} NOTE='{NOTE}'\n{script}"
        ))
    }

    /// Runs the daily command, and returns the server's answer and the progress.
    #[track_caller]
    fn test(&self) -> (String, String) {
        let ran = self.run(&format!("kind-config run --reset -- {ASK}"));
        let progress = ran.stderr.clone();
        (ran.ok(), progress)
    }

    /// Applies a layer with one more step, which must fail, and returns the error.
    #[track_caller]
    fn failing(&self, steps: &str) -> String {
        std::fs::write(self.0.sandbox.path("more.yaml"), format!("setup: {steps}")).unwrap();
        // A wait that did not end early would be stopped, with another status.
        self.run("timeout 200 kind-config up --reuse --timeout 1h topology.yaml more.yaml")
            .fails(3)
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        self.run("kind-config down; docker rmi $NAME:dev");
    }
}

#[test]
#[ignore = "needs Docker, kind, kubectl, helm and a busybox image"]
fn one_command_tests_the_current_code_on_a_clean_cluster() {
    let project = Project::new();
    assert_eq!(project.test().0, "one\n");
    let containers = project.0.containers();
    project.run("kind-config up --reuse").ok();
    the_steps_have_done_their_work(&project);

    project.0.sh("kubectl create configmap leftover");
    let (answer, progress) = project.test();
    assert_eq!(answer, "one\n");
    let leftover = project.run("kubectl get configmap leftover");
    assert_has(&leftover.fails(1), "NotFound");
    assert!(
        !progress.contains("restart") && !progress.contains("the chart"),
        "{progress}"
    );

    project.0.sh("echo two >app/index.html");
    let (answer, progress) = project.test();
    assert_eq!(answer, "two\n");
    assert_has(&progress, "restart deployment/web in shop");

    // The pod that a reset makes anew has the new code too.
    project
        .0
        .sh("echo three >app/index.html; kubectl delete -n shop deployment web");
    assert_eq!(project.test().0, "three\n");
    assert_eq!(
        project
            .run(&format!(
                "echo four >app/index.html; kind-config load >&2; kind-config verify; {ASK}"
            ))
            .ok(),
        "four\n"
    );
    assert_eq!(project.0.containers(), containers);

    jobs_run_again_with_the_new_code(&project);
    a_pod_that_cannot_recover_ends_its_step_and_is_described(&project);
}

fn jobs_run_again_with_the_new_code(project: &Project) {
    let jobs = r#"
setup:
  - helm: {chart: ./chart, release: jobs, set: {image: "${cluster.name}:dev", busybox: "${BUSYBOX}", migrate: true}}
  - manifest:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: seed}
      spec:
        backoffLimit: 0
        template:
          spec:
            restartPolicy: Never
            containers: [{name: c, image: "${cluster.name}:dev", command: ["${BUSYBOX}", grep, good, /www/index.html]}]
  - wait: job/seed"#;
    std::fs::write(project.0.sandbox.path("jobs.yaml"), jobs).unwrap();
    let up = "kind-config up --reuse topology.yaml jobs.yaml";
    assert_has(&project.run(up).fails(3), "the step `wait job/seed` failed");
    let logs = project.run(&format!(
        "echo good >app/index.html; {up} && kubectl logs job/migrate && kubectl logs job/seed"
    ));
    assert_eq!(logs.ok(), "good\ngood\n");
}

fn the_steps_have_done_their_work(project: &Project) {
    let mut settings = project
        .run("kubectl get -n shop configmap settings -o jsonpath='{.data}'")
        .json();
    let range = settings.as_object_mut().unwrap().remove("range").unwrap();
    assert_eq!(settings, json!({"note": NOTE, "version": "1.10"}));
    assert_eq!(
        project
            .run("kubectl get -n shop deployment web -o jsonpath='{.metadata.annotations.note}'")
            .ok(),
        NOTE
    );

    let started = project.run("kind-config up --reuse -o json").json();
    let subnets = crate::support::items(&started["network"]["subnets"]);
    let (first, last) = range.as_str().unwrap().split_once('-').unwrap();
    for address in [first, last] {
        let address: std::net::IpAddr = address.parse().unwrap();
        let mut subnets = subnets.iter().map(|subnet| subnet.as_str().unwrap());
        assert!(
            subnets.any(|subnet| subnet.parse::<ipnet::IpNet>().unwrap().contains(&address)),
            "{range}"
        );
    }

    let look_up = "kubectl exec -n shop deployment/web -- $BUSYBOX nslookup -type=a db.test.";
    assert_has(&project.run(look_up).ok(), "Address: 10.0.0.5");

    assert_has(
        &project.run("kubectl get namespace optional").fails(1),
        "NotFound",
    );
    project
        .run("OPTIONAL=yes kind-config apply && kubectl get namespace optional")
        .ok();

    project.0.sh("kubectl delete -n shop service web");
    assert_has(
        &project.run("kind-config verify || true").ok(),
        "the chart (service/web in shop is missing)",
    );
    project.run("kind-config apply && kind-config verify").ok();
}

fn a_pod_that_cannot_recover_ends_its_step_and_is_described(project: &Project) {
    let error = project.failing(
        r#"[{helm: {chart: ./chart, release: broken, set: {image: "${cluster.name}:dev", busybox: "${BUSYBOX}", folder: /absent}}}]"#,
    );
    for part in [
        "more.yaml:1: the step `helm broken` failed",
        "since it keeps crashing",
        "container web exited with code 1 (Error), and has had ",
        "| httpd: can't change directory to '/absent'",
        "event BackOff: ",
    ] {
        assert_has(&error, part);
    }

    let error = project.failing(
        "[{manifest: {apiVersion: v1, kind: Pod, metadata: {name: typo}, spec: {containers: [{name: c, image: 'App::1'}]}}}, {wait: pod/typo}]",
    );
    assert_has(
        &error,
        "gave up on pod/typo, since the name of its image is not valid",
    );
}
