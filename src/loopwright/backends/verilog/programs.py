"""Runs the outside programs that simulate and synthesize."""

from __future__ import annotations

import subprocess
from pathlib import Path

from loopwright.ir.diagnostics import LoopwrightError


def run_program(command: list[str], folder: Path, name: str) -> None:
    """What it prints is shown only if it fails. Messages call it `name`."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise LoopwrightError(f"cannot run {name}: {error.strerror}") from None
    if done.returncode:
        said = "\n".join((done.stderr or done.stdout).splitlines()[-20:])
        raise LoopwrightError(f"{name} failed with status {done.returncode}:\n{said}")
