"""The rewrites that prepare a function or a nest for planning, each on its own."""

import re

import numpy as np
import pytest
from agreement import Both
from nests import SIZES, arguments, first_nest, function, nest_of, outcome, rescheduled

from loopwright.analysis.alias import memory_models
from loopwright.dialects import parse, to_text, verify
from loopwright.optimizer.irregular import parallelize_irregular
from loopwright.transforms.distribute import distribute
from loopwright.transforms.guard import guard
from loopwright.transforms.if_conversion import convert_branches
from loopwright.transforms.legalize import legalize
from loopwright.transforms.precompute import precompute
from loopwright.transforms.refusal import ScheduleError
from loopwright.transforms.reindex import reindex
from loopwright.transforms.scalar_replace import replace_scalars
from loopwright.transforms.variables import promote_variables
from loopwright.transforms.widen_indices import widen_indices


def rewritten(body, rewrite, sizes=SIZES):
    """The text after `rewrite(function, memory)`, having checked that results stay."""
    before, after = parse(function(body)), parse(function(body))
    rewrite(*memory_models(after, False).popitem())
    legalize(after)
    verify(after)
    for each in sizes:
        assert outcome(after, arguments(*each)) == outcome(before, arguments(*each)), each
    return to_text(after, local_scope=True, keep_names=True)


# If-conversion


def branching(branch):
    return f"""%zero = arith.constant 0.0 : f64
    affine.for %i = 0 to %n {{
      %v = affine.load %x[%i] : !R
      %is_large = arith.cmpf ogt, %v, %zero : f64
      scf.if %is_large {branch}
    }}"""


def convert(function, _):
    nest = first_nest(function.parent)
    assert guard(nest)
    convert_branches(nest)


@pytest.mark.parametrize(
    ("branch", "is_converted"),
    [
        ("{ affine.store %v, %y[%i] : !R } else { affine.store %zero, %y[%i] : !R }", True),
        ("{ affine.store %v, %y[0] : !R }", True),
        ("{ affine.store %v, %y[0] : !R } else { affine.store %v, %y[1] : !R }", True),
        ("{ affine.store %v, %y[%i] : !R }", False),
        ("{ affine.store %v, %y[1] : !R } else { affine.store %v, %y[%i] : !R }", False),
        (
            """{ affine.store %v, %y[0] : !R
                 %w = affine.load %y[%i] : !R
                 affine.store %w, %A[0, 0] : !M }""",
            False,
        ),
    ],
)
def test_a_branch_becomes_selects_only_if_its_stores_can_wait(branch, is_converted):
    assert ("arith.select" in rewritten(branching(branch), convert)) == is_converted


@pytest.mark.parametrize(
    "failing",
    [
        "%w = affine.load %y[%i + 20] : !R",
        "%k = arith.divsi %i, %m : index  %w = memref.load %y[%k] : !R",
        """%view = memref.subview %y[%n] [22] [1] : !R to memref<22xf64, strided<[1], offset: ?>>
           %w = affine.load %view[21] : memref<22xf64, strided<[1], offset: ?>>""",
    ],
    ids=["load", "division", "view"],
)
def test_what_would_fail_in_a_branch_fails_only_if_it_is_taken(failing):
    both = Both(
        function(branching(f"{{ {failing} affine.store %w, %A[0, 0] : !M }}")), optimize=True
    )
    a, b, c, x, y, n, m = arguments(9, 0)
    assert not isinstance(both(a, b, c, -abs(x), y, n, m), str)
    assert isinstance(both(a, b, c, abs(x), y, n, m), str)


# Variables


def test_variables_pass_through_loops_and_branches_as_values():
    body = """%zero = arith.constant 0.0 : f64
    %best = memref.alloca() : memref<f64>
    %last = memref.alloca() : memref<f64>
    memref.store %zero, %best[] : memref<f64>
    memref.store %zero, %last[] : memref<f64>
    affine.for %i = 0 to %n {
      affine.for %j = 0 to %m {
        %v = affine.load %A[%i, %j] : !M
        %old = memref.load %best[] : memref<f64>
        %is_better = arith.cmpf ogt, %v, %old : f64
        scf.if %is_better {
          memref.store %v, %best[] : memref<f64>
        } else {
          %before = memref.load %last[] : memref<f64>
          affine.store %before, %B[%i, %j] : !M
          memref.store %v, %last[] : memref<f64>
        }
      }
    }
    %result = memref.load %best[] : memref<f64>
    affine.store %result, %y[0] : !R"""
    assert "memref<f64>" not in rewritten(body, promote_variables)


def test_a_variable_is_not_touched_after_a_branch_that_frees_it():
    body = """%v = memref.alloc() : memref<f64>
    %first = affine.load %x[0] : !R
    %is_less = arith.cmpi slt, %n, %m : index
    scf.if %is_less {
      memref.store %first, %v[] : memref<f64>
      memref.dealloc %v : memref<f64>
    }
    %is_not_less = arith.cmpi sge, %n, %m : index
    scf.if %is_not_less {
      %kept = memref.load %v[] : memref<f64>
      affine.store %kept, %y[0] : !R
      memref.dealloc %v : memref<f64>
    }"""
    assert rewritten(body, promote_variables).count("memref.dealloc") == 2


# Narrow subscripts

NARROW = """%offset = arith.index_cast %m : index to i32
affine.for %i = 0 to %n {
  %short = arith.index_cast %i : index to i32
  %sum = arith.addi %short, %offset : i32
  %is_ahead = arith.cmpi sge, %sum, %short : i32
  scf.if %is_ahead {
    %v = affine.load %x[%i] : !R
    affine.store %v, %y[%i] : !R
  }
}"""


def test_a_narrow_sum_is_widened_and_still_wraps():
    text = rewritten(NARROW, widen_indices, [*SIZES, (9, 2**31 - 4), (9, 2**32 + 1), (9, -(2**31))])
    assert "%i_narrow" in text
    assert any("cmpi sge" in line and line.endswith(": index") for line in text.splitlines())


# Steps that rewrite statements

SCATTER = """affine.for %i = 0 to %n {
  affine.for %j = 0 to %m {
    %a = affine.load %A[%i, %j] : !M
    %count = arith.index_cast %j : index to i32
    %weight = arith.sitofp %count : i32 to f64
    %old = affine.load %y[(%i + %j) mod 24] : !R
    %term = arith.divf %weight, %a : f64
    %new = arith.addf %old, %term : f64
    affine.store %new, %y[(%i + %j) mod 24] : !R
  }
}"""
SUM = SCATTER.replace("(%i + %j) mod 24", "%i")


@pytest.mark.parametrize("factor", [1, -2])
def test_a_loop_can_count_from_an_outer_one(factor):
    assert "[%i, %j]" not in rescheduled(SCATTER, lambda nest: reindex(nest, "j", "i", factor))


def test_a_loop_cannot_count_from_an_inner_one():
    with pytest.raises(ScheduleError, match="j is not around it"):
        reindex(nest_of(SCATTER), "i", "j")


def test_terms_that_wait_for_nothing_can_leave_the_loop_of_their_sum():
    text = rescheduled(SUM, lambda nest: distribute(precompute(nest, "j"), "j", ["S1"], ["S0"]))
    assert "affine.for" in text[text.index("arith.divf") : text.index("arith.addf")]


def test_a_loop_without_a_chain_has_nothing_to_precompute():
    with pytest.raises(ScheduleError, match="no chain"):
        precompute(nest_of(SCATTER.replace("(%i + %j) mod 24", "%j")), "j")


# Loops that are no nests


def ragged(row):
    return f"""%zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %nine = arith.constant 9.0 : f64
    scf.for %i = %one to %n step %one {{
      %v = memref.load %x[%i] : !R
      %scaled = arith.mulf %v, %nine : f64
      %whole = arith.fptosi %scaled : f64 to i32
      %length = arith.index_cast %whole : i32 to index
      scf.for %j = %zero to %length step %one {{
        memref.store %v, %A[{row}, %j] : !M
      }}
    }}"""


@pytest.mark.parametrize(("row", "is_shared"), [("%i", True), ("%zero", False)])
def test_threads_share_ragged_rows_only_if_each_has_its_own(row, is_shared):
    text = rewritten(ragged(row), lambda *each: list(parallelize_irregular(*each)))
    assert ("affine.parallel" in text) == is_shared
    both = Both(function(ragged(row)), optimize=True, threads=2)
    for sizes in SIZES:
        assert isinstance(both(*arguments(*sizes))[0], np.ndarray)


# Single precision


@pytest.mark.parametrize("name", ["addf", "subf", "mulf", "divf"])
def test_arithmetic_that_is_rounded_back_to_single_precision_is_done_there(name):
    text = f"""func.func @f(%x: memref<64xf32>, %y: memref<64xf32>) {{
      affine.for %i = 0 to 64 {{
        %a = affine.load %x[%i] : memref<64xf32>
        %b = affine.load %y[%i] : memref<64xf32>
        %wide_a = arith.extf %a : f32 to f64
        %wide_b = arith.extf %b : f32 to f64
        %wide = arith.{name} %wide_a, %wide_b fastmath<ninf> : f64
        %c = arith.truncf %wide : f64 to f32
        affine.store %c, %x[%i] : memref<64xf32>
      }}
      return
    }}"""
    both = Both(text, optimize=True)
    # Without `ninf`, as the narrow result may overflow.
    assert re.search(rf"arith.{name} %\w+, %\w+ : f32", both.native.mlir)
    draw = np.random.default_rng(0)
    both(*(draw.uniform(1, 2, (2, 64)) * 2.0 ** draw.integers(-149, 127, 64)).astype(np.float32))


# Scalar replacement


def test_a_thread_whose_loop_is_empty_does_not_write_back_a_shared_variable():
    body = """%total = memref.alloca() : memref<f64>
    affine.parallel (%i) = (0) to (8) {
      affine.for %k = affine_map<(i) -> (i * 24)>(%i) to 24 {
        %old = affine.load %total[] : memref<f64>
        %v = affine.load %x[%k] : !R
        %new = arith.addf %old, %v : f64
        affine.store %new, %total[] : memref<f64>
      }
    }
    %result = affine.load %total[] : memref<f64>
    affine.store %result, %y[0] : !R"""
    module = parse(rewritten(body, replace_scalars))
    (parallel,) = (op for op in module.walk() if op.name == "affine.parallel")
    assert "affine.store" not in [op.name for op in parallel.body]
