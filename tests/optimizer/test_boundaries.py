"""The optimizer clears boundary conditions out of loops before it plans them."""

import pytest
from nests import SIZES, arguments, function, outcome

from loopwright.dialects import parse, to_text, verify
from loopwright.optimizer.driver import Options, optimize

CONSTANTS = """%c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.subi %m, %c1 : index"""
ON_THE_EDGE = """%first = arith.cmpi eq, %j, %c0 : index
  %final = arith.cmpi eq, %j, %last : index
  %c = arith.ori %first, %final : i1"""
BRANCH = """scf.if %c {
    %a = memref.load %A[%i, %j] : !M
    memref.store %a, %B[%i, %j] : !M
  } else {
    %k = arith.subi %j, %c1 : index
    %a = memref.load %A[%i, %k] : !M
    memref.store %a, %B[%i, %j] : !M
  }"""
CLAMP = """%left = arith.subi %j, %c1 : index
  %k = arith.select %c, %j, %left : index
  %a = memref.load %A[%i, %k] : !M
  memref.store %a, %B[%i, %j] : !M"""
CLAMP_BY_MAX = CLAMP.replace("select %c, %j, %left", "maxsi %left, %c0")


def optimized(body):
    loops = f"scf.for %i = %c0 to %n step %c1 {{ scf.for %j = %c0 to %m step %c1 {{ {body} }} }}"
    before, after = (parse(function(f"{CONSTANTS}\n{loops}")) for _ in range(2))
    remarks = optimize(after, Options())
    verify(after)
    for sizes in SIZES:
        assert outcome(after, arguments(*sizes)) == outcome(before, arguments(*sizes)), sizes
    return to_text(after), " ".join(remark.message for remark in remarks)


@pytest.mark.parametrize("use", [BRANCH, CLAMP, CLAMP_BY_MAX])
def test_the_inside_of_a_stencil_is_vectorized(use):
    text, remarks = optimized(f"{ON_THE_EDGE}\n{use}")
    assert "split into" in remarks
    assert "vector<" in text
    assert "arith.ori" not in text


def test_a_filter_over_a_padded_row_is_vectorized_away_from_the_edges():
    text, _ = optimized("""affine.for %k = -1 to 2 {
      %place = arith.addi %j, %k : index
      %low = arith.maxsi %place, %c0 : index
      %clamped = arith.minsi %low, %last : index
      %a = memref.load %A[%i, %clamped] : !M
      %b = memref.load %B[%i, %j] : !M
      %sum = arith.addf %a, %b : f64
      memref.store %sum, %B[%i, %j] : !M }""")
    assert "vector<" in text


def test_a_cut_that_would_move_with_an_outer_loop_is_not_made():
    _, remarks = optimized(f"%c = arith.cmpi sle, %j, %i : index\n{CLAMP}")
    assert "split into" not in remarks
