"""Outside tools and data that tests compare with. A test skips where its oracle is absent."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def tool(name):
    """The path of an oracle. With LOOPWRIGHT_REQUIRE_ORACLES set, its absence is a failure."""
    path = shutil.which(name)
    if path is None:
        give_up = pytest.fail if os.environ.get("LOOPWRIGHT_REQUIRE_ORACLES") else pytest.skip
        give_up(f"{name} is not installed")
    return path


def mlir_opt(text, *flags):
    """What mlir-opt 22 prints for `text`. Fails the test if it rejects the text."""
    command = [tool("mlir-opt-22"), "--allow-unregistered-dialect", *flags]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


# CIRCT's wheel has no circt-opt. Running a pass is its only way to load the dialects that we need.
_CIRCT_OPT = """
import sys, circt
from circt.ir import Context, Module
from circt.passmanager import PassManager
with Context() as context:
    circt.register_dialects(context)
    passes = "func.func(memory-banking,convert-affine-to-loopschedule)"
    passes += ",kanagawa-add-operator-library"
    PassManager.parse(f"builtin.module({passes})").run(Module.parse("").operation)
    print(Module.parse(sys.stdin.read()).operation.get_asm(print_generic_op_form=True))
"""


def circt_generic(text):
    """The generic form that CIRCT prints for `text`. Fails the test if it rejects the text."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    command = [tool(str(cache / "loopwright-peers/bin/python")), "-c", _CIRCT_OPT]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def shared_files(folder):
    """Parameters for each .mlir file of a shared data folder, or one skip if it is absent."""
    files = sorted((SHARED / "data" / folder).rglob("*.mlir"))
    absent = pytest.param(None, marks=pytest.mark.skip(reason=f"no shared data in {folder}"))
    return [pytest.param(path, id=path.stem) for path in files] or [absent]
