"""A test suite as one could write it against this release, for a cluster `t` of one node."""

import dataclasses
from pathlib import Path

from kind_config import Cluster, Pool


def test_the_options(pytestconfig):
    for option in ["--kind-topology", "--kind-reuse", "--kind-keep", "--kind-logs", "--kind-args"]:
        pytestconfig.getoption(option)
    assert pytestconfig.getini("kind_topology") == []


def test_the_fixtures(kind_cluster, kind_clusters):
    assert kind_clusters == {"t": kind_cluster}
    assert (kind_cluster.name, kind_cluster.context) == ("t", "kind-t")
    assert isinstance(kind_cluster.kubeconfig, Path) and kind_cluster.kubeconfig.exists()
    assert "t-control-plane" in kind_cluster.kubectl("get", "--raw=/api/v1/nodes", input="")


def test_the_types(kind_cluster):
    pool = kind_cluster.pools["control-plane"]
    assert pool == Pool(["t-control-plane"], {"kind-config/pool": "control-plane"}, pool.tolerations)
    assert Cluster.from_json(kind_cluster.json) == kind_cluster
    names = [field.name for field in dataclasses.fields(Cluster)]
    assert names[:5] == ["name", "context", "kubeconfig", "pools", "json"]
