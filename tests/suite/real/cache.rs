//! Three clusters in turn, which share a pull-through cache and each end in another way.

use super::live::{KUBERNETES, Live, free_port};
use crate::support::{Ran, assert_has};

const TOPOLOGY: &str = r#"
fastStart: true
engine: {network: {name: "${NAME}-own"}}
registries:
  upstream.test: {mirrors: ["http://${NAME}-upstream:5000"], cache: true}
  other.test: {mirrors: ["http://${NAME}-upstream:5999"]}
setup:
  - manifest: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: "upstream.test/app:1", command: [/none]}]}}
  - run: [timeout, "90", sh, -c, 'until kubectl get events | grep -q "Successfully pulled"; do sleep 0.5; done']
onFailure:
  - run: [sh, -c, 'echo onFailure >>hooks']
teardown:
  - run: ["false"]
  - run: [sh, -c, 'kubectl get pod a -o name >>hooks']
"#;

struct Upstream(Live);

impl Upstream {
    fn start() -> Self {
        let upstream = Self(Live::new("cache", KUBERNETES, TOPOLOGY));
        let image = format!("localhost:{}/app:1", free_port());
        let port = image.split([':', '/']).nth(1).unwrap();
        upstream.0.sh(&format!(
            "docker network create $NAME-own
            docker run --detach --name $NAME-upstream --network $NAME-own --publish 127.0.0.1:{port}:5000 registry:3
            tar -c topology.yaml | docker import - {image}
            for _ in $(seq 30); do docker push {image} && break; sleep 1; done
            docker rmi {image}"
        ));
        upstream
    }

    /// Counts the requests for layers and configs in its access log.
    fn downloads(&self) -> usize {
        let log = self.0.sh("docker logs $NAME-upstream 2>&1");
        log.matches("\"GET /v2/app/blobs/").count()
    }

    fn cache(&self) -> String {
        let plan = self.0.run("kind-config plan").stdout;
        let mut words = plan.split_whitespace();
        let name = words.find(|word| word.starts_with("kind-config-cache-"));
        name.unwrap_or_default().into()
    }

    /// Runs a script on a new cluster, which must be gone afterwards. Also returns what its hooks wrote.
    fn run(&self, script: &str) -> (Ran, String) {
        let ran = self.0.run(&format!(
            ": >hooks; exec kind-config run --name $NAME -- sh -c '{script}'"
        ));
        assert!(!self.0.exists(), "{}", ran.stderr);
        assert_has(&ran.stderr, "the step `run false` of `teardown` failed");
        (ran, self.0.sandbox.read("hooks"))
    }
}

impl Drop for Upstream {
    fn drop(&mut self) {
        self.0.run(&format!(
            "kind delete cluster --name $NAME; docker rm -fv $NAME-upstream {}; docker network rm $NAME-own",
            self.cache()
        ));
    }
}

#[test]
#[ignore = "needs Docker, kind, kubectl and the image registry:3"]
fn a_second_cluster_downloads_nothing_and_each_gets_its_teardown_however_it_ends() {
    let upstream = Upstream::start();
    assert_eq!(upstream.downloads(), 0);

    let (first, hooks) = upstream.run("true");
    assert_eq!(
        (first.status, hooks.as_str()),
        (Some(0), "pod/a\n"),
        "{}",
        first.stderr
    );
    assert_has(&first.stderr, ":5999, a mirror of other.test (");
    assert!(
        !first.stderr.contains("a mirror of upstream.test"),
        "{}",
        first.stderr
    );
    let downloads = upstream.downloads();
    assert!(downloads > 0);

    let (second, hooks) = upstream.run("exit 7");
    assert_eq!(
        (second.status, hooks.as_str(), upstream.downloads()),
        (Some(7), "onFailure\npod/a\n", downloads),
        "{}",
        second.stderr
    );

    // Someone else's container has the cache's name, so the cache cannot start.
    upstream.0.sh(&format!(
        "docker rm -fv {0} && docker create --name {0} registry:3",
        upstream.cache()
    ));
    let (third, hooks) = upstream.run("kill -INT $PPID; exec sleep 60");
    assert_eq!(
        (third.status, hooks.as_str()),
        (Some(130), "pod/a\n"),
        "{}",
        third.stderr
    );
    assert_has(&third.stderr, "did not start, so the nodes pull directly");
    assert!(upstream.downloads() > downloads);
}
