"""What the pytest fixtures `kind_cluster`, `clean_kind_cluster` and `kind_clusters` give."""

from __future__ import annotations

import json as _json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from . import _program
from ._program import ProgramError

__all__ = ["Cluster", "Pool", "ProgramError"]


@dataclass(frozen=True)
class Pool:
    """A pool's nodes, and what puts a pod on them."""

    nodes: list[str]
    node_selector: dict[str, str] | None
    """None where no labels tell the pool apart."""
    tolerations: list[dict[str, str]]


@dataclass(frozen=True)
class Cluster:
    """A cluster that is up."""

    name: str
    context: str
    kubeconfig: Path
    pools: dict[str, Pool]
    json: dict[str, Any] = field(repr=False)
    """All that `kind-config up -o json` printed."""

    @classmethod
    def from_json(cls, json: dict[str, Any]) -> Cluster:
        """Reads what `kind-config up -o json` prints, as in the file that `kind-config run` names."""
        pools = {
            name: Pool(pool["nodes"], pool["nodeSelector"], pool["tolerations"]) for name, pool in json["pools"].items()
        }
        return cls(json["name"], json["context"], Path(json["kubeconfig"]), pools, json)

    def kubectl(self, *arguments: str | os.PathLike[str], input: str | None = None) -> str:
        """Runs kubectl on this cluster, and gives its output. Raises CalledProcessError if it fails."""
        command = [
            os.environ.get("KUBECTL") or "kubectl",
            f"--kubeconfig={self.kubeconfig}",
            f"--context={self.context}",
        ]
        return subprocess.check_output([*command, *arguments], input=input, encoding="utf-8")

    @contextmanager
    def fail(
        self,
        *,
        node: str | Sequence[str] = (),
        pool: str | Sequence[str] = (),
        zone: str | Sequence[str] = (),
        selector: str | Sequence[str] = (),
        mode: Literal["partition", "kill", "pause", "kubelet"] = "partition",
    ) -> Iterator[list[str]]:
        """Makes nodes fail for the length of a `with` block, as `kind-config fail` does, and gives their names.

        The block begins once Kubernetes has noticed. However it ends, the nodes are recovered and waited for.
        Raises ProgramError if no node matches.
        """
        flags = [f"--mode={mode}", "--output=json"]
        for name, values in {"node": node, "pool": pool, "zone": zone, "selector": selector}.items():
            flags += [f"--{name}={value}" for value in ([values] if isinstance(values, str) else values)]
        names = [failed["node"] for failed in _json.loads(self._run("fail", *flags))]
        try:
            yield names
        finally:
            if names:
                self._run("recover", *(f"--node={name}" for name in names))

    def _run(self, command: str, *flags: str) -> str:
        # Away from any topology.yaml, whose `clusters` would make a prefix of the name.
        with tempfile.TemporaryDirectory() as folder:
            output, said = _program.run([_program.path(), command, f"--name={self.name}", *flags], Path(folder))
        print(said, file=sys.stderr)
        return output
