//! The pytest plugin, as the wheel installs it, for the ways in which a session can end.

use super::Mock;
use crate::released::fixture;
use crate::support::{assert_has, root};

const SIGNALS_ITSELF: &str = "
import os, signal, time

def test_signal(kind_cluster):
    for pid in dict.fromkeys([int(os.environ['SESSION']), os.getpid()]):
        os.kill(pid, getattr(signal, os.environ['SIGNAL']))
    time.sleep(3)
";

fn signalled(signal: &str, flags: &str) -> (Mock, String) {
    let mock = Mock::new();
    mock.write("test_e2e.py", SIGNALS_ITSELF)
        .write("layer.yaml", "pools: {control-plane: {zones: [a, b]}}");
    let mut node = super::whole_node();
    node["metadata"]["labels"]["topology.kubernetes.io/zone"] = "a".into();
    let pytest = format!(
        "pytest -q {flags} --kind-args=--name=t --kind-topology=topology.yaml --kind-topology=layer.yaml"
    );
    let script = format!(
        "TMPDIR=$PWD/tmp SIGNAL={signal} SESSION=$$ exec env --default-signal=HUP {pytest}"
    );
    let output = mock.write("patched.json", &node).shell(&script).stdout;
    (mock, output)
}

#[test]
#[ignore = "needs pytest with xdist and the wheel"]
fn a_session_that_is_told_to_end_shows_its_warnings_and_deletes_its_cluster() {
    for (signal, workers) in [
        ("SIGTERM", "-n0"),
        ("SIGTERM", "-n1"),
        ("SIGHUP", "-n0"),
        ("SIGHUP", "-n1"),
    ] {
        let (mock, output) = signalled(signal, workers);
        assert_has(&output, "kind-config: warning[unused-spread]");
        assert_eq!(
            (mock.calls("kind create"), mock.has("cluster")),
            (1, false),
            "{signal} {workers}"
        );
    }
}

#[test]
#[ignore = "needs pytest with xdist and the wheel"]
fn a_session_that_is_killed_leaves_an_orphan_unless_it_was_to_keep_its_cluster() {
    for (flags, is_kept) in [("-n0", false), ("-n1", false), ("--kind-keep", true)] {
        let (mock, _) = signalled("SIGKILL", flags);
        assert!(mock.has("cluster"), "{flags}");
        mock.shell("kind-config down --orphans").ok();
        assert_eq!(mock.has("cluster"), is_kept, "{flags}");
    }
}

#[test]
#[ignore = "needs pytest with xdist and the wheel"]
fn tests_for_the_released_plugin_still_pass() {
    let mock = Mock::new();
    mock.write(
        "test_plugin.py",
        &std::fs::read_to_string(fixture("22dc9c4/test_plugin.py")).unwrap(),
    );
    assert_has(
        &mock.shell("pytest -q --kind-args=--name=t").ok(),
        "3 passed",
    );
    assert!(!mock.has("cluster"));
}

#[test]
#[ignore = "needs pytest with xdist and the wheel"]
fn the_plugin_works_from_pythonpath_with_no_package_metadata() {
    let mock = Mock::new();
    let conftest = "
import importlib.metadata

def files(name):
    raise importlib.metadata.PackageNotFoundError(name)

importlib.metadata.files = files
";
    mock.write("conftest.py", conftest)
        .write("pytest.ini", "[pytest]\nkind_topology = topology.yaml")
        .write("test_e2e.py", "def test_up(kind_cluster): pass");
    let script = format!(
        "PYTHONDONTWRITEBYTECODE=1 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH='{}' pytest -q -p kind_config.pytest_plugin --kind-reuse",
        root().join("python").display()
    );
    assert_has(&mock.shell(&script).ok(), "1 passed");
}

#[test]
#[ignore = "needs pytest with xdist and the wheel"]
fn no_worker_resets_the_cluster_while_a_test_of_another_uses_it() {
    let tests = "
import time
from pathlib import Path

import pytest

def assert_no_reset_happens():
    before = Path('etcd-writes').read_text()
    time.sleep(0.5)
    assert Path('etcd-writes').read_text() == before

@pytest.mark.parametrize('number', range(3))
def test_clean(clean_kind_cluster, number):
    assert_no_reset_happens()

@pytest.mark.parametrize('number', range(3))
def test_shared(kind_cluster, number):
    assert_no_reset_happens()
";
    for pytest in [
        "pytest -q -n2 --kind-args=--name=t",
        "kind-config run --name t -- pytest -q -n2",
    ] {
        let mock = Mock::new();
        mock.write("test_e2e.py", tests).write("etcd-writes", "");
        assert_has(&mock.shell(pytest).stdout, "6 passed");
        assert_eq!(mock.0.read("etcd-writes").lines().count(), 3);
        assert_eq!((mock.calls("kind create"), mock.has("cluster")), (1, false));
    }
}

#[test]
#[ignore = "needs pytest with xdist and the wheel"]
fn teardown_runs_unless_the_cluster_is_kept() {
    for (flags, is_kept) in [("-n0", false), ("-n1", false), ("--kind-keep", true)] {
        let mock = Mock::new();
        let teardown = "teardown: [{run: [/bin/sh, -c, 'test -e cluster && touch torn']}]";
        mock.write("topology.yaml", &format!("{}\n{teardown}", super::TOPOLOGY))
            .write("test_e2e.py", "def test_up(kind_cluster): pass");
        mock.shell(&format!("pytest -q --kind-args=--name=t {flags}"))
            .ok();
        assert_eq!(
            (mock.has("torn"), mock.has("cluster")),
            (!is_kept, is_kept),
            "{flags}"
        );
    }
}
