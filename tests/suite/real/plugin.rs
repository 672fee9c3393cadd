//! The pytest plugin, as the wheel installs it.

use super::live::{KUBERNETES, Live};
use crate::support::{assert_has, code_blocks, root};

/// The manual's recipes, and tests that each note the cluster and the worker that they got.
fn project(name: &str) -> Live {
    let page = std::fs::read_to_string(root().join("docs/harnesses.md")).unwrap();
    let live = Live::new(
        name,
        KUBERNETES,
        &format!(
            "fastStart: true\nfastFailover: true\n{}",
            code_blocks(&page, "yaml")[0]
        ),
    );
    let more = "
import pytest

# It is for every test, since xdist may give all tests of one kind to one worker.
@pytest.fixture(autouse=True)
def note(request, worker_id):
    if 'kind_cluster' in request.fixturenames:
        with open('seen', 'a') as seen:
            print(request.getfixturevalue('kind_cluster').name, worker_id, file=seen)

@pytest.mark.parametrize('number', range(4))
def test_shared(kind_cluster, number):
    assert kind_cluster.kubectl('get', 'nodes')

@pytest.mark.parametrize('number', range(2))
def test_clean(clean_kind_cluster, number):
    clean_kind_cluster.kubectl('create', 'namespace', 'same')
    assert 'same' in clean_kind_cluster.kubectl('get', 'namespaces')

def test_fails(kind_cluster):
    assert not kind_cluster.pools

def test_needs_none(tmp_path):
    assert tmp_path.is_dir()
";
    std::fs::write(
        live.sandbox.path("test_e2e.py"),
        code_blocks(&page, "python").concat() + more,
    )
    .unwrap();
    live
}

#[test]
#[ignore = "needs Docker, kind, kubectl, and pytest with xdist and the wheel"]
fn workers_share_one_cluster_that_goes_once_its_logs_are_saved() {
    let live = project("xdist");
    assert_has(
        &live.sh("KIND=/no/such/kind pytest -q -k needs_none"),
        "1 passed",
    );

    let ran = live.run("pytest -q -n 2 --kind-logs=logs");
    assert_has(&ran.stdout, "1 failed, 9 passed");
    assert_eq!(
        live.sh("cut -d ' ' -f 1 seen | sort -u | wc -l; cut -d ' ' -f 2 seen | sort -u")
            .trim(),
        "1\ngw0\ngw1"
    );
    live.sh("ls logs/*-worker/kubelet.log");
    let seen = live.sandbox.read("seen");
    let (cluster, _worker) = seen.split_once(' ').unwrap();
    assert!(!live.sh("kind get clusters").contains(cluster));
}

#[test]
#[ignore = "needs Docker, kind, kubectl, and pytest with xdist and the wheel"]
fn a_cluster_is_reused_or_kept_and_a_bad_topology_is_shown() {
    let live = project("reuse");
    assert_has(
        &live.sh("pytest -q -k gpu --kind-keep --kind-args=--name=$NAME"),
        "kind-config down --name",
    );
    let container = || live.sh("docker ps --quiet --filter name=$NAME-worker");
    let first = container();
    assert_has(
        &live.sh("pytest -q -k gpu --kind-reuse"),
        ".pytest_cache/d/kind-config/kubeconfig",
    );
    assert_has(
        &live.sh("KIND_CLUSTER_NAME=$NAME kind-config run --reuse -- env KIND=/no/such/kind pytest -q -k gpu"),
        "1 passed",
    );
    assert_has(
        &live.sh("mv topology.yaml other.yaml; kind-config run --reset other.yaml -- pytest -q -k clean; mv other.yaml topology.yaml"),
        "2 passed",
    );
    assert!(!first.is_empty() && container() == first);

    let ran = live.run("echo 'pools: {gpu: {lables: {}}}' >layer.yaml; pytest -q -k gpu --kind-topology topology.yaml --kind-topology layer.yaml");
    assert_has(&ran.stdout, "did you mean `labels`?");
}
