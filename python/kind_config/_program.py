"""Finds and runs the kind-config program."""

from __future__ import annotations

import importlib.metadata
import os
import subprocess
from pathlib import Path


class ProgramError(Exception):
    """Holds what the program said."""


def path() -> str:
    """Returns the program that the wheel installed, or else the name to look up on the PATH."""
    try:
        files = importlib.metadata.files("kind-config") or []
    except importlib.metadata.PackageNotFoundError:
        # The plugin was loaded from PYTHONPATH, so there is no wheel.
        files = []
    found = [Path(file.locate()) for file in files if file.name in ("kind-config", "kind-config.exe")]
    return next((str(file) for file in found if file.is_file()), "kind-config")


def run(command: list[str], folder: Path, variables: dict[str, str] | None = None) -> tuple[str, str]:
    """Gives its standard output and its standard error."""
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **(variables or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise ProgramError(f"cannot run {command[0]}: {error}") from None
    try:
        output, errors = process.communicate()
    except BaseException:
        # After Ctrl-C or a test's timeout, it deletes what it has made. To kill it would leave that.
        process.terminate()
        process.communicate()
        raise
    if process.returncode != 0:
        raise ProgramError(errors.strip() or f"{command[0]} exited with {process.returncode}")
    return output, errors
