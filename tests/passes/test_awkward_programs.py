"""Programs that the random generator does not write, each a known way to mislead a pass."""

import random
from pathlib import Path

import pytest
from nests import arguments, function, outcome
from oracles import mlir_opt
from pass_rows import PASSES, run

from loopwright.dialects import parse, to_text

BODIES = Path(__file__).with_name("awkward_bodies.mlir").read_text().split("// -----\n")
SIZES = [(0, 4), (5, -3), (1, 1), (3, 7), (7, 5)]
CONSTANTS = "".join(f"%c{number} = arith.constant {number} : index\n" for number in (0, 1, 3))
CONSTANTS += "%zero = arith.constant 0.0 : f64\n%one = arith.constant 1.0 : f64\n"
CALLEE = """
memref.global @g : memref<4xf64> = dense<1.0>
func.func @bump(%p: !R) {
  %g = memref.get_global @g : memref<4xf64>
  %a = affine.load %g[0] : memref<4xf64>
  %b = affine.load %p[2] : !R
  %c = arith.subf %a, %b : f64
  affine.store %c, %g[0] : memref<4xf64>
  affine.store %a, %p[2] : !R
  return
}"""
ROWS = [row.replace("size-arguments=7,6,7", "size-arguments=6,5,6") for row in PASSES]
ROWS_A_PROGRAM = 12


def outcomes(text):
    module = parse(text)
    return [outcome(module, arguments(*sizes)) for sizes in SIZES]


def check(body, rows):
    """Each row runs alone. Returns what those that fired printed."""
    text = function(CONSTANTS + body) + CALLEE
    expected, printed = outcomes(text), []
    for row in rows:
        if run(row, module := parse(text)):
            printed.append(to_text(module))
            assert outcomes(printed[-1]) == expected, row
    return printed


def title(body):
    return body.splitlines()[0].strip("/ .")


@pytest.mark.parametrize("body", BODIES, ids=title)
def test_passes_keep_the_results_of_an_awkward_program(body):
    printed = check(body, random.Random(body).sample(ROWS, ROWS_A_PROGRAM))
    assert printed
    mlir_opt("// -----\n".join(printed), "--split-input-file")


def test_a_condition_inside_its_twin_is_unswitched_and_split():
    (body,) = (body for body in BODIES if title(body).startswith("Conditions inside"))
    unswitched, split = check(body, ["loop-unswitch", "loop-split"])
    assert (unswitched.count("affine.if"), split.count("affine.if")) == (1, 0)
