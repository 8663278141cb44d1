import math

import numerics
import numpy as np
import pytest
from nests import first_nest, outcome
from oracles import mlir_opt
from translation import to_mlir

import loopwright as lw
from loopwright.dialects import parse, to_text, verify
from loopwright.optimizer.driver import Options, optimize
from loopwright.targets.cpu import Cpu
from loopwright.transforms.refusal import ScheduleError
from loopwright.transforms.side_by_side import vectorize_reduction

TYPES = {"i8": np.int8, "i32": np.int32, "f32": np.float32, "f64": np.float64}
# Empty, reversed, one-trip, odd, and longer than several vectors.
RANGES = [(0, 0), (5, 2), (4, 5), (0, 32), (3, 74)]


def carried(step, type_):
    """`step` makes %next of %total and %term."""
    return f"""func.func @f(%x: memref<?x{type_}>, %s: memref<1x{type_}>, %a: index, %b: index) {{
      %first = affine.load %s[0] : memref<1x{type_}>
      %last = affine.for %i = %a to %b iter_args(%total = %first) -> {type_} {{
        %term = affine.load %x[%i] : memref<?x{type_}>
        {step}
        affine.yield %next : {type_}
      }}
      affine.store %last, %s[0] : memref<1x{type_}>
      return
    }}"""


def in_memory(step, type_):
    return f"""func.func @f(%x: memref<?x{type_}>, %s: memref<1x{type_}>, %a: index, %b: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      scf.for %i = %a to %b step %c1 {{
        %total = memref.load %s[%c0] : memref<1x{type_}>
        %term = memref.load %x[%i] : memref<?x{type_}>
        {step}
        memref.store %next, %s[%c0] : memref<1x{type_}>
      }}
      return
    }}"""


def by(op, type_, flags=""):
    return f"%next = arith.{op} %total, %term {flags} : {type_}"


def optimized(text, **options):
    module = parse(text)
    optimize(module, Options(cpu=Cpu(), **options))
    verify(module)
    return module


def runs_in_lanes(text, type_, **options):
    """Checks results too, on small powers of two, whose sums and products are exact."""
    module = optimized(text, **options)
    for ends in RANGES:

        def arguments(ends=ends):
            terms = np.random.default_rng(1).choice([-2, -1, 1, 1, 2], 80)
            return [terms.astype(TYPES[type_]), np.array([-3], TYPES[type_]), *ends]

        assert outcome(module, arguments()) == outcome(parse(text), arguments()), ends
    return "vector.reduction" in to_text(module)


each_form = pytest.mark.parametrize("form", [carried, in_memory])


@each_form
@pytest.mark.parametrize(
    ("op", "type_"),
    [
        *((op, "i32") for op in ("addi", "subi", "muli", "andi", "xori", "maxsi", "minui")),
        *[("addi", "i8"), ("maximumf", "f32"), ("minimumf", "f64")],
    ],
)
def test_an_exact_reduction_needs_no_permission(op, type_, form):
    assert runs_in_lanes(form(by(op, type_), type_), type_)


@each_form
@pytest.mark.parametrize("op", ["addf", "subf", "mulf", "maxnumf"])
def test_a_rounding_reduction_needs_reassoc(op, form):
    assert not runs_in_lanes(form(by(op, "f64", "fastmath<contract,afn,arcp>"), "f64"), "f64")
    assert runs_in_lanes(form(by(op, "f64", "fastmath<reassoc>"), "f64"), "f64")


@each_form
def test_a_float_comparison_and_select_is_a_maximum_only_under_fast_math(form):
    step = "%c = arith.cmpf ogt, %term, %total : f32\n%next = arith.select %c, %term, %total : f32"
    assert not runs_in_lanes(form(step, "f32"), "f32")
    assert runs_in_lanes(form(step, "f32"), "f32", fast_math=True)


@pytest.mark.parametrize("special", [np.nan, np.inf, -0.0, 0.0])
def test_an_exact_maximum_minds_nan_and_the_sign_of_zero(special):
    kernel = lw.compile(carried(by("maximumf", "f32"), "f32"))
    for place in (0, 70, 200):
        x, total = np.full(201, -0.0, np.float32), np.array([-1], np.float32)
        x[place] = special
        kernel(x, total, 0, len(x))
        assert str(total[0]) == str(special)


POSITIVE = "%zero = arith.constant 0 : i32\n%c = arith.cmpi sgt, %term, %zero : i32\n"


def branches(first, second):
    def side(op):
        step = f"%new = arith.{op} %total, %term : i32\n" if op else ""
        return f"{{ {step} scf.yield {'%new' if op else '%total'} : i32 }}"

    return f"{POSITIVE} %next = scf.if %c -> i32 {side(first)} else {side(second)}"


@pytest.mark.parametrize(
    ("step", "is_reduction"),
    [
        (branches("addi", None), True),
        (branches(None, "minsi"), True),
        (branches("addi", "subi"), True),
        (branches("addi", "muli"), False),
        (
            POSITIVE
            + "%new = arith.muli %term, %total : i32\n%next = arith.select %c, %new, %total : i32",
            True,
        ),
        (
            "%c = arith.cmpi slt, %total, %term : i32\n%new = arith.addi %term, %total : i32\n"
            "%next = arith.select %c, %new, %total : i32",
            False,
        ),
        ("%next = arith.subi %term, %total : i32", False),
        (by("addi", "i32", "overflow<nsw>"), False),
        (by("addi", "i32") + "\naffine.store %next, %x[%i] : memref<?xi32>", False),
    ],
)
def test_a_step_runs_in_lanes_just_if_it_only_gathers(step, is_reduction):
    assert runs_in_lanes(carried(step, "i32"), "i32") == is_reduction


def test_the_step_refuses_a_float_sum_that_has_no_flag():
    with pytest.raises(ScheduleError, match="iterations of i depend on each other"):
        vectorize_reduction(first_nest(parse(carried(by("addf", "f32"), "f32"))), "i", 8)


def test_the_step_refuses_totals_that_move_with_the_loop():
    @lw.jit
    def pairs(x, out):
        for i in range(len(x)):
            out[i // 2] += x[i]

    pairs(np.arange(40), np.zeros(20, np.int64))  # so that it is known to add integers
    with pytest.raises(ScheduleError, match="depend on each other"):
        pairs.vectorize_reduction("i", 8)


def test_the_step_takes_any_width():
    @lw.jit
    def total(x):
        s = 0
        for i in range(len(x)):
            s += x[i]
        return s

    assert total(np.arange(3)) == 3
    by_sixes = total.vectorize_reduction("i", 6)
    assert [by_sixes(np.arange(n)) for n in (0, 1, 6, 41)] == [0, 0, 15, 820]
    assert "vector<6xi64>" in by_sixes.mlir


@pytest.mark.parametrize(("length", "is_in_lanes"), [(4, False), (300, True)])
def test_short_sums_stay_in_order_as_folding_lanes_would_cost_more(length, is_in_lanes):
    text = f"""func.func @f(%x: memref<500x{length}xf32>, %s: memref<500xf32>) {{
      affine.for %i = 0 to 500 {{
        affine.for %j = 0 to {length} {{
          %total = affine.load %s[%i] : memref<500xf32>
          %term = affine.load %x[%i, %j] : memref<500x{length}xf32>
          %next = arith.addf %total, %term : f32
          affine.store %next, %s[%i] : memref<500xf32>
        }}
      }}
      return
    }}"""
    printed = to_text(optimized(text, fast_math=True))
    assert ("vector.reduction" in printed) == is_in_lanes
    mlir_opt(printed)


def entropy(x):
    total, count = 0.0, 0
    for i in range(len(x)):
        if x[i] > 0:
            total -= x[i] * math.log(x[i])
            count += 1
    return total + count


def peak(x):
    most = -1.0
    for i in range(len(x)):
        most = np.maximum(most, x[i])
    return most


def series(x):
    total = 0.0
    for i in range(len(x)):
        total += 1 / (i + 1.0)
    return total


@pytest.mark.parametrize("function", [entropy, peak, series])
def test_python_loops_run_in_lanes_under_fast_math(function):
    fast = lw.jit(function, fast_math=True)
    for length in (0, 1, 333):
        x = np.random.default_rng(0).uniform(-1, 1, length)
        assert fast(x) == pytest.approx(function(x), rel=1e-14)
    assert "vector.reduction" in fast.mlir


@pytest.mark.parametrize("name", numerics.KERNELS)
def test_the_benchmark_kernels_run_in_vectors_and_stay_close(name):
    function = numerics.KERNELS[name]
    expected, actual = (
        [each[(slice(37),) * each.ndim].copy() for each in numerics.inputs(name)] for _ in "ab"
    )
    function(*expected)
    fast = lw.jit(function, fast_math=True, threads=1)
    fast(*actual)
    assert "vector<" in fast.mlir
    for ours, theirs in zip(actual, expected, strict=True):
        tolerance = 50 * np.finfo(ours.dtype).eps * np.abs(theirs).max()
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)


def test_totals_that_share_a_root_compute_it_once():
    module = optimized(to_mlir(numerics.n_body, numerics.inputs("n_body"), dynamic=False))
    roots = [op for op in module.walk() if op.name == "math.sqrt"]
    assert {len(op.parent.results) for op in roots} == {3}
