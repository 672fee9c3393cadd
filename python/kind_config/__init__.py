"""What the pytest fixtures `kind_cluster`, `clean_kind_cluster` and `kind_clusters` give."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

__all__ = ["Cluster", "Pool"]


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
