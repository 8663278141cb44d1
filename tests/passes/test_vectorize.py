"""affine-super-vectorize."""

import re

import numpy as np
import pytest
from nests import function
from oracles import mlir_opt
from rewrites import rewrite

from loopwright.ir.diagnostics import UsageError

RANGES = ["0 to %m", "%n to %m", "0 to 8", "1 to 3", "2 to 11"]


def vectorized(text, options="", **context):
    return rewrite(text, f"affine-super-vectorize{{virtual-vector-size=4 {options}}}", **context)


def nest(source, target, range_="0 to %m"):
    return function(f"""affine.for %i = 0 to %n {{ affine.for %j = {range_} {{
      %v = affine.load {source} : !M
      %w = arith.mulf %v, %v : f64
      affine.store %w, {target} : !M }} }}""")


@pytest.mark.parametrize("range_", RANGES)
@pytest.mark.parametrize(
    ("source", "op"),
    [
        ("%A[%i, %j]", "load"),
        ("%A[%j, %i]", "transfer_read"),
        ("%A[%i, 22 - %j]", "gather|shuffle"),
    ],
)
def test_lanes_run_along_rows_down_columns_and_backwards(source, op, range_):
    text = mlir_opt(vectorized(nest(source, "%B[0, %j]", range_)).keeps_arrays().text)
    assert re.search(op, text)
    assert "vector<4xf64>" in text


@pytest.mark.parametrize(("stride", "op"), [(2, "vector.maskedstore"), (5, "vector.scatter")])
def test_a_strided_store_is_masked_or_scattered(stride, op):
    text = nest("%A[0, %j]", f"%B[0, %j * {stride}]", f"0 to {22 // stride + 1}")
    assert op in vectorized(text).keeps_arrays().text


def test_the_loop_with_neighbouring_lanes_wins_unless_an_axis_is_named():
    text = nest("%A[%j, %i]", "%B[%j, %i]")
    assert "transfer" not in vectorized(text).keeps_arrays().text
    assert "transfer_write" in vectorized(text, "test-fastest-varying=1").keeps_arrays().text


def test_whole_groups_need_no_mask():
    assert "mask" not in vectorized(nest("%A[%i, %j]", "%B[%i, %j]", "0 to 8")).text


def test_a_dependence_matters_only_within_one_vector():
    vectorized(nest("%A[0, %j]", "%A[0, %j + 4]", "0 to 19")).keeps_arrays()
    done = vectorized(nest("%A[0, %j]", "%A[0, %j + 3]", "0 to 19"))
    assert done.is_refused("iterations of j depend on each other")


def reduction(op, type_):
    return f"""func.func @f(%x: memref<24x{type_}>, %init: {type_}, %n: index) -> {type_} {{
      %r = affine.for %i = 1 to %n iter_args(%s = %init) -> {type_} {{
        %v = affine.load %x[%i] : memref<24x{type_}>
        %t = arith.{op} %s, %v : {type_}
        affine.yield %t : {type_}
      }}
      return %r : {type_} }}"""


@pytest.mark.parametrize(
    "op", ["addi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"]
)
def test_integer_reductions_are_exact_in_lanes(op):
    numbers = np.random.default_rng(0).integers(-99, 99, 24, dtype=np.int32) | 65
    done = vectorized(reduction(op, "i32"), "vectorize-reductions")
    done.keeps(*((numbers, 77, n) for n in (-3, 1, 2, 5, 9, 24)))
    assert "vector.reduction" in mlir_opt(done.text)


@pytest.mark.parametrize("op", ["addf", "mulf", "maximumf"])
def test_float_reductions_that_round_need_fast_math(op):
    text = reduction(op, "f64")
    assert vectorized(text, "vectorize-reductions").fired == (op == "maximumf")
    whole = np.arange(24.0) % 3 + 1  # so that no order rounds
    done = vectorized(text, "vectorize-reductions", fast_math=True)
    done.keeps((whole, 2.0, 23), (whole, -0.0, 0))


def test_reductions_are_left_alone_unless_asked_for():
    assert vectorized(reduction("addi", "i32")).is_refused("it carries a value")


def test_a_recurrence_is_no_reduction():
    done = vectorized(reduction("subi", "i32"), "vectorize-reductions")
    assert done.is_refused("not a reduction")


@pytest.mark.parametrize(
    ("size", "message"), [("0", "at least 1"), ("4,8", "one dimension"), ("5000", "at most")]
)
def test_a_bad_size_is_an_error(size, message):
    with pytest.raises(UsageError, match=message):
        rewrite(reduction("addi", "i32"), f"affine-super-vectorize{{virtual-vector-size={size}}}")
