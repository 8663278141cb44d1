"""The interpreter gives the numbers that upstream's own lowering and JIT give."""

import re
import subprocess
from functools import cache
from pathlib import Path

import pytest
from oracles import mlir_opt, tool

from loopwright.backends.interpreter import interpret
from loopwright.dialects import parse

CASES = [
    pytest.param(path, name, int(expected), id=name)
    for path in sorted(Path(__file__).with_name("programs").glob("*.mlir"))
    for expected, name in re.findall(r"// EXPECT: (\S+)\nfunc.func @(\w+)", path.read_text())
]
LOWERING = """
    --convert-vector-to-scf=full-unroll --affine-expand-index-ops --lower-affine
    --expand-strided-metadata --lower-affine --scf-forall-to-for --convert-scf-to-cf
    --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts
"""


@cache
def lowered(path):
    return mlir_opt(path.read_text(), *LOWERING.split())


@pytest.mark.parametrize(("path", "name", "expected"), CASES)
def test_the_interpreter_gives_the_expected_number(path, name, expected):
    assert interpret(parse(path.read_text()), name, []) == [expected]


@pytest.mark.parametrize(("path", "name", "expected"), CASES)
def test_mlir_runner_gives_the_same_number(path, name, expected):
    command = [tool("mlir-runner-22"), "-e", name, "--entry-point-result=i64"]
    assert int(subprocess.check_output(command, input=lowered(path), text=True)) == expected
