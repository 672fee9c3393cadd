"""The start, the resets and the end of a pytest session's clusters. A folder carries the outcome from one to the other."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import pytest

from . import Cluster, _program

Outcome = dict[str, Any]
"""Either `up`, which is what that printed, with its `warnings`; or `error`."""


def outcome(folder: Path) -> Outcome | None:
    file = folder / "outcome.json"
    return json.loads(file.read_text()) if file.exists() else None


def clusters(up: dict[str, Any]) -> dict[str, Cluster]:
    return {key: Cluster.from_json(each) for key, each in (up.get("clusters") or {up["name"]: up}).items()}


def start(config: pytest.Config, folder: Path, owner: int) -> Outcome:
    # What the other workers find if this one is stopped.
    result: Outcome = {"error": "the start of the cluster was interrupted"}
    try:
        output, said = _program.run(_up_command(config, folder, owner), config.invocation_params.dir)
        print(said, file=sys.stderr)
        result = {"up": json.loads(output), "warnings": re.findall(r"^warning.*(?:\n *-->.*)?", said, re.MULTILINE)}
    except _program.ProgramError as error:
        result = {"error": with_headline(error)}
    finally:
        (folder / "outcome.json").write_text(json.dumps(result))
    return result


def with_headline(error: _program.ProgramError) -> str:
    """Puts the error before the progress, since pytest's summary shows the first line."""
    headline = re.search(r"\n(error.*)", str(error))
    return f"{headline[1]}\n\n{error}" if headline else str(error)


def description_from_run(config: pytest.Config) -> Path | None:
    """Returns the file that describes the clusters, if the session uses those of `run` or the GitHub Action."""
    file = os.environ.get("KIND_CONFIG_CLUSTER")
    return Path(file) if file and not config.option.kind_topology else None


def reset(config: pytest.Config, folder: Path, owner: int, cluster: Cluster) -> str:
    """Resets the cluster with the arguments that started it, and gives what the program said."""
    description = description_from_run(config)
    if description is None:
        arguments = _up_command(config, folder, owner)[2:]
        return _program.run([_program.path(), "up", "--only-reset", *arguments], config.invocation_params.dir)[1]
    # `run` and the GitHub Action leave their folder and their arguments here, each ended by a zero byte.
    file = description.with_name("arguments")
    if not file.exists():
        raise _program.ProgramError("only a cluster of pytest, `kind-config run` or the GitHub Action can be reset")
    directory, *arguments = (os.fsdecode(word) for word in file.read_bytes().split(b"\0")[:-1])
    variables = {"KIND_CLUSTER_NAME": cluster.name, "KUBECONFIG": str(_shared_kubeconfig(cluster))}
    return _program.run([_program.path(), "up", "--only-reset", *arguments], Path(directory), variables)[1]


def _up_command(config: pytest.Config, folder: Path, owner: int) -> list[str]:
    option = config.option
    stated = [file for file in option.kind_topology or [] if file]
    files = stated or config.getini("kind_topology") or [_root(config) / "topology.yaml"]
    flags = [f"--kubeconfig={_kubeconfig(config, folder)}"]
    flags.append("--reuse" if option.kind_reuse else f"--name={_unique_name(folder)}")
    if option.kind_keep:
        flags.append("--retain")
    elif not option.kind_reuse:
        # So that `down --orphans` finds the cluster if the session is killed.
        flags.append(f"--owner={owner}")
    if option.kind_logs:
        flags.append(f"--logs={option.kind_logs}")
    users = {flag.split("=")[0] for flag in option.kind_args}
    flags = [flag for flag in flags if flag.split("=")[0] not in users]
    paths = [str(config.invocation_params.dir / file) for file in files]
    return [_program.path(), "up", "--output=json", *paths, *flags, *option.kind_args]


def _root(config: Any) -> Path:
    """Returns pytest's rootdir, which is `rootpath` from pytest 6.1."""
    return Path(config.rootpath if hasattr(config, "rootpath") else config.rootdir)


def _unique_name(folder: Path) -> str:
    return folder.name.removeprefix("kind-config-")


def _kubeconfig(config: pytest.Config, folder: Path) -> Path:
    """Returns the kubeconfig's path. That of a reused cluster is in pytest's cache, which outlasts the session."""
    cache = getattr(config, "cache", None)
    if cache and config.option.kind_reuse:
        # pytest 7 renamed `makedir`.
        make_folder = cache.mkdir if hasattr(cache, "mkdir") else cache.makedir
        folder = Path(make_folder("kind-config"))
    return folder / "kubeconfig"


def finish(config: pytest.Config, folder: Path, has_failed: bool, notes: list[str]) -> bool:
    """Says whether all is deleted that was to be."""
    result, option = outcome(folder) or {}, config.option
    notes.extend(f"kind-config: {warning}" for warning in result.get("warnings", []))
    started = clusters(result["up"]) if "up" in result else {}
    needs_folder = not started and option.kind_keep and (folder / "kubeconfig").exists()
    if needs_folder:
        notes.append(f"What was started is left, in {folder / 'kubeconfig'}; `kind get clusters` lists it")
    if option.kind_logs and has_failed:
        for key, cluster in started.items():
            logs = os.path.join(option.kind_logs, key) if len(started) > 1 else option.kind_logs
            notes.append(_save_logs(cluster, logs, config.invocation_params.dir))
    keeps_all = option.kind_keep or option.kind_reuse
    if not keeps_all and not any(cluster.json["reused"] for cluster in started.values()):
        _tear_down(config, folder, started, notes)
    is_clean = True
    for cluster in started.values():
        kubeconfig = _shared_kubeconfig(cluster)
        if not (keeps_all or cluster.json["reused"]):
            try:
                # Away from any topology.yaml, whose `clusters` would make a prefix of the name.
                down = [_program.path(), "down", f"--name={cluster.name}", f"--kubeconfig={kubeconfig}"]
                _program.run(down, folder)
                continue
            except _program.ProgramError as error:
                notes.append(str(error))
                is_clean = False
        needs_folder = needs_folder or kubeconfig.parent == folder
        delete = f"kind-config down --name {cluster.name}"
        notes.append(f"Cluster {cluster.name} is left, in {kubeconfig}; delete it with `{delete}`")
    if not needs_folder:
        shutil.rmtree(folder, ignore_errors=True)
    return is_clean


def _shared_kubeconfig(cluster: Cluster) -> Path:
    """Returns the file in which `up` put the contexts of all clusters."""
    return Path(cluster.json.get("sharedKubeconfig", cluster.kubeconfig))


def _tear_down(config: pytest.Config, folder: Path, started: dict[str, Cluster], notes: list[str]) -> None:
    """Deletes clusters that have a `teardown` with the arguments that started them, since it needs the topology."""
    if not any(step["kind"] == "teardown" for cluster in started.values() for step in cluster.json["steps"]):
        return
    command = [_program.path(), "up", "--only-down", *_up_command(config, folder, os.getpid())[2:]]
    try:
        said = _program.run(command, config.invocation_params.dir)[1]
        notes.extend(f"kind-config: {warning}" for warning in re.findall(r"^warning.*", said, re.MULTILINE))
    except _program.ProgramError as error:
        notes.append(str(error))


def _save_logs(cluster: Cluster, logs: str, folder: Path) -> str:
    """`down --logs` would not serve a cluster that stays."""
    try:
        _program.run([os.environ.get("KIND") or "kind", "export", "logs", f"--name={cluster.name}", "--", logs], folder)
    except _program.ProgramError as error:
        return f"The logs of cluster {cluster.name} were not all saved: {error}"
    return f"The logs of cluster {cluster.name} are in {logs}"
