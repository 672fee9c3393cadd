"""One cluster for a pytest session, started when a test first asks for it and shared by all xdist workers."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sqlite3
import sys
import tempfile
import uuid
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

from . import Cluster, _program

FOLDER = pytest.StashKey[Path]()
"""Where the session's processes keep the kubeconfig and the outcome of the start. It is made only if a test asks."""
NOTES = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("kind-config").addoption
    add("--kind-topology", action="append", metavar="FILE", help="The topology; repeat it for layers")
    add("--kind-reuse", action="store_true", help="Use the cluster of the topology's own name, and leave it running")
    add("--kind-keep", action="store_true", help="Do not delete the cluster")
    add("--kind-logs", metavar="DIR", help="Save the nodes' logs here if the cluster or a test fails")
    add("--kind-args", default="", metavar="FLAGS", help="More flags for `kind-config up`")
    parser.addini("kind_topology", "The topology and its layers. Default: topology.yaml in rootdir", type="paths")


def pytest_configure(config: pytest.Config) -> None:
    own = Path(tempfile.gettempdir(), f"kind-config-pytest-{uuid.uuid4().hex[:8]}")
    config.stash[FOLDER] = Path(getattr(config, "workerinput", {}).get("kind_config_folder", own))
    config.stash[NOTES] = []


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["kind_config_folder"] = str(node.config.stash[FOLDER])


@pytest.fixture(scope="session")
def kind_clusters(pytestconfig: pytest.Config) -> dict[str, Cluster]:
    """The started clusters of a topology that has `clusters`, by their keys."""
    folder = pytestconfig.stash[FOLDER]
    folder.mkdir(mode=0o700, exist_ok=True)
    # A lock that every system has, and that ends with its process.
    with closing(sqlite3.connect(folder / "lock", timeout=24 * 3600)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        if not (folder / "outcome.json").exists():
            (folder / "outcome.json").write_text(json.dumps(_start(pytestconfig, folder)))
    outcome = json.loads((folder / "outcome.json").read_text())
    if "error" in outcome:
        pytest.fail(outcome["error"], pytrace=False)
    return _clusters(outcome)


@pytest.fixture(scope="session")
def kind_cluster(kind_clusters: dict[str, Cluster]) -> Cluster:
    """The topology's started cluster, with its kubeconfig and pools."""
    if len(kind_clusters) != 1:
        pytest.fail("the topology has several clusters: ask for `kind_clusters`", pytrace=False)
    return next(iter(kind_clusters.values()))


def _start(config: pytest.Config, folder: Path) -> dict[str, Any]:
    files = config.option.kind_topology or config.getini("kind_topology") or [config.rootpath / "topology.yaml"]
    extra = shlex.split(config.option.kind_args)
    command = [_program.path(), "up", "--output=json", *(str(config.invocation_params.dir / file) for file in files)]
    if config.option.kind_reuse:
        command.append("--reuse")
    elif not any(flag.split("=")[0] == "--name" for flag in extra):
        command.append(f"--name={folder.name.removeprefix('kind-config-')}")
    if config.option.kind_keep:
        command.append("--retain")
    if config.option.kind_logs:
        command.append(f"--logs={config.option.kind_logs}")
    try:
        output, said = _program.run(
            [*command, f"--kubeconfig={folder / 'kubeconfig'}", *extra], config.invocation_params.dir
        )
    except _program.ProgramError as error:
        return {"error": str(error)}
    print(said, file=sys.stderr)
    return {"up": json.loads(output)}


def _clusters(outcome: dict[str, Any]) -> dict[str, Cluster]:
    if "up" not in outcome:
        return {}
    by_key = outcome["up"].get("clusters") or {outcome["up"]["name"]: outcome["up"]}
    return {key: Cluster.from_json(each) for key, each in by_key.items()}


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    """The controller outlives every worker, so it alone cleans up."""
    config, folder = session.config, session.config.stash[FOLDER]
    if hasattr(config, "workerinput") or not folder.exists():
        return
    outcome = folder / "outcome.json"
    clusters = _clusters(json.loads(outcome.read_text())) if outcome.exists() else {}
    logs = config.option.kind_logs if session.testsfailed else None
    is_any_left = False
    for key, cluster in clusters.items():
        is_kept = config.option.kind_keep or config.option.kind_reuse or cluster.json["reused"]
        try:
            _finish(cluster, is_kept, logs and (os.path.join(logs, key) if len(clusters) > 1 else logs), config)
        except _program.ProgramError as error:
            config.stash[NOTES].append(str(error))
            session.exitstatus = session.exitstatus or pytest.ExitCode.INTERNAL_ERROR
            is_kept = True
        if is_kept:
            is_any_left = True
            delete = f"kind-config down --name {cluster.name}"
            config.stash[NOTES].append(
                f"Cluster {cluster.name} is left, in {cluster.kubeconfig}; delete it with `{delete}`"
            )
    if not is_any_left:
        shutil.rmtree(folder, ignore_errors=True)


def _finish(cluster: Cluster, is_kept: bool, logs: str | None, config: pytest.Config) -> None:
    folder = config.invocation_params.dir
    try:
        if logs:
            # `down --logs` would not serve a cluster that stays.
            _program.run(
                [os.environ.get("KIND") or "kind", "export", "logs", f"--name={cluster.name}", "--", logs], folder
            )
            config.stash[NOTES].append(f"The logs of cluster {cluster.name} are in {logs}")
    except _program.ProgramError as error:
        config.stash[NOTES].append(f"The logs of cluster {cluster.name} were not all saved: {error}")
    if not is_kept:
        # Away from any topology.yaml, whose `clusters` would make a prefix of the name.
        down = [_program.path(), "down", f"--name={cluster.name}", f"--kubeconfig={cluster.kubeconfig}"]
        _program.run(down, config.stash[FOLDER])


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    for note in config.stash[NOTES]:
        terminalreporter.write_line(note)
