"""The wheel holds all that the product needs, and does its main jobs away from the checkout."""

import ast
import os
import re
import subprocess
import sys
import tomllib
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder
from oracles import ROOT

PACKAGE = ROOT / "src" / "loopwright"

MAIN_JOBS = """
import numpy as np
import loopwright as lw
from loopwright.cli.main import main

assert lw.__file__.startswith(SITE)
for command in [
    "examples",
    "opt -O examples/transpose.mlir -o fast.mlir",
    "run examples/dot.mlir [1,2,3] [4,5,6]",
    "emit verilog examples/dot.mlir x=8 -O0 --library ecp5 -o dot.v",
    "explain examples/dot.mlir --html dot.html",
]:
    assert main(command.split()) == 0, command

@lw.jit(threads=2)
def doubled(a):
    b = np.empty_like(a)
    for i in range(len(a)):
        b[i] = 2 * a[i]
    return b

print(doubled(np.arange(3)))
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the wheel unpacked in it, as pip would leave it."""
    folder = tmp_path_factory.mktemp("site")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def files_in(folder):
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix() for path in paths if path.is_file()}


def test_the_wheel_holds_the_package_with_its_data_and_the_examples(site):
    examples = {f"examples/{name}" for name in files_in(ROOT / "examples")}
    assert files_in(site / "loopwright") == files_in(PACKAGE) | examples | {"py.typed"}


def test_the_main_jobs_run_from_the_wheel(site, tmp_path):
    (tmp_path / "jobs.py").write_text(f"SITE = {str(site)!r}\n{MAIN_JOBS}")
    done = subprocess.run(
        [sys.executable, "jobs.py"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout) == (0, "32.0\n[0 2 4]\n"), done.stderr
    assert "func.func @transpose" in (tmp_path / "fast.mlir").read_text()
    assert "module lw_float_add" in (tmp_path / "dot.v").read_text()
    assert "<style>" in (tmp_path / "dot.html").read_text()


def test_the_dependencies_are_just_the_libraries_that_are_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {re.match(r"\w+", line)[0] for line in project["dependencies"]}
    imported = set()
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Import(names):
                    imported |= {alias.name.partition(".")[0] for alias in names}
                case ast.ImportFrom(module, level=0):
                    imported.add(module.partition(".")[0])
    assert imported - sys.stdlib_module_names == declared | {"loopwright"}
