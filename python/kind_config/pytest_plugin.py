"""One cluster for a pytest session, started when a test first asks for it and shared by all xdist workers."""

from __future__ import annotations

import json
import os
import shlex
import signal
import sqlite3
import sys
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import pytest

from . import Cluster, _program, _session


@dataclass
class _State:
    folder: Path
    """Where the session's processes keep the kubeconfig and the outcome of the start. It is made when a test asks."""
    owner: int
    """The process that deletes the cluster in the end: under xdist, the controller."""
    notes: list[str] = field(default_factory=list)
    """Lines for pytest's summary."""


# Not `config.stash`, which pytest 6 lacks. The plugin loads in every pytest run of its environment.
_STATES: WeakKeyDictionary[pytest.Config, _State] = WeakKeyDictionary()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("kind-config").addoption
    add("--kind-topology", action="append", metavar="FILE", help="The topology; repeat it for layers")
    add("--kind-reuse", action="store_true", help="Use the cluster of `kind-config up --reuse`, and leave it running")
    add("--kind-keep", action="store_true", help="Do not delete the cluster")
    add("--kind-logs", metavar="DIR", help="Save the nodes' logs here if the cluster or a test fails")
    add("--kind-args", type=shlex.split, default=[], metavar="FLAGS", help="More flags for `kind-config up`")
    paths: Any = "paths" if hasattr(pytest, "version_tuple") else "pathlist"  # Both came with pytest 7.
    parser.addini("kind_topology", "The topology and its layers. Default: topology.yaml in rootdir", type=paths)


def pytest_configure(config: pytest.Config) -> None:
    own = Path(tempfile.gettempdir(), f"kind-config-pytest-{uuid.uuid4().hex[:8]}")
    of_controller = getattr(config, "workerinput", {})
    _STATES[config] = _State(
        folder=Path(of_controller.get("kind_config_folder", own)),
        owner=of_controller.get("kind_config_owner", os.getpid()),
    )


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["kind_config_folder"] = str(_STATES[node.config].folder)
    node.workerinput["kind_config_owner"] = _STATES[node.config].owner
    # xdist's controller runs no fixture.
    _clean_up_on_signals(_STATES[node.config].folder)


@pytest.fixture(scope="session")
def kind_clusters(pytestconfig: pytest.Config) -> dict[str, Cluster]:
    """The started clusters of a topology that has `clusters`, by their keys."""
    of_run = _session.description_from_run(pytestconfig)
    if of_run:
        return _session.clusters(json.loads(of_run.read_text(encoding="utf-8")))
    folder = _STATES[pytestconfig].folder
    _clean_up_on_signals(folder)
    folder.mkdir(mode=0o700, exist_ok=True)
    # A lock that every system has, and that ends with its process.
    with closing(sqlite3.connect(folder / "lock", timeout=24 * 3600)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        outcome = _session.outcome(folder) or _session.start(pytestconfig, folder, _STATES[pytestconfig].owner)
    if "error" in outcome:
        pytest.fail(outcome["error"], pytrace=False)
    return _session.clusters(outcome["up"])


@pytest.fixture(scope="session")
def kind_cluster(kind_clusters: dict[str, Cluster]) -> Cluster:
    """The topology's started cluster, with its kubeconfig and pools."""
    if len(kind_clusters) != 1:
        pytest.fail("the topology has several clusters: ask for `kind_clusters`", pytrace=False)
    return next(iter(kind_clusters.values()))


@pytest.fixture
def clean_kind_cluster(pytestconfig: pytest.Config, kind_cluster: Cluster) -> Cluster:
    """The topology's cluster, which is reset to its baseline before the test."""
    state = _STATES[pytestconfig]
    try:
        said = _session.reset(pytestconfig, state.folder, state.owner, kind_cluster)
    except _program.ProgramError as error:
        pytest.fail(_session.with_headline(error), pytrace=False)
    print(said, file=sys.stderr)
    return kind_cluster


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Iterator[None]:
    """Under xdist, a test that resets the cluster has it to itself, and the other tests share it."""
    fixtures = getattr(item, "fixturenames", [])
    if not hasattr(item.config, "workerinput") or "kind_clusters" not in fixtures:
        yield
        return
    folder = _STATES[item.config].folder
    folder.mkdir(mode=0o700, exist_ok=True)
    with closing(sqlite3.connect(folder / "use", timeout=24 * 3600)) as lock:
        lock.execute("BEGIN EXCLUSIVE" if "clean_kind_cluster" in fixtures else "BEGIN")
        # A transaction takes its shared lock at its first read.
        lock.execute("SELECT count(*) FROM sqlite_master").fetchall()
        yield


def _clean_up_on_signals(folder: Path) -> None:
    """Ends on SIGTERM or SIGHUP as on Ctrl-C.

    A session that has no cluster, or has a handler of its own, ends as it would have.
    """

    has_begun_to_end = False

    def handle(number: int, _frame: object) -> None:
        nonlocal has_begun_to_end
        if not folder.exists():
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        # A terminal that closes sends SIGHUP more than once, and a second must not cut the cleanup short.
        elif not has_begun_to_end:
            has_begun_to_end = True
            raise KeyboardInterrupt

    if threading.current_thread() is threading.main_thread():
        for name in ("SIGTERM", "SIGHUP"):
            # Windows has no SIGHUP.
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, handle)


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    """The controller outlives every worker, so it alone cleans up."""
    config = session.config
    if hasattr(config, "workerinput") or not _STATES[config].folder.exists():
        return
    if not _session.finish(config, _STATES[config].folder, session.testsfailed > 0, _STATES[config].notes):
        session.exitstatus = session.exitstatus or pytest.ExitCode.INTERNAL_ERROR


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    for note in _STATES[config].notes:
        terminalreporter.write_line(note)
