"""Every arith and math op, on edge values, as scalars and in vectors."""

import itertools

import numpy as np
import pytest
from agreement import Both

from loopwright.backends.native.ops.rules import RULES
from loopwright.dialects import arith, math

DIVISIONS = ["divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui"]
INTEGER_BINARY = [f"{name}i" for name in ("add", "sub", "mul", "and", "or", "xor", "shl")]
INTEGER_BINARY += [f"{name}{sign}i" for name in ("max", "min", "shr") for sign in "su"]
FLOAT_BINARY = [f"{name}f" for name in ("add", "sub", "mul", "div", "rem")]
FLOAT_BINARY += ["maximumf", "minimumf", "maxnumf", "minnumf"]
ORDERS = ["lt", "le", "gt", "ge"]
INTEGER_TESTS = ["eq", "ne", *(sign + order for sign in "su" for order in ORDERS)]
FLOAT_TESTS = [nan + order for nan in "ou" for order in ["eq", "ne", *ORDERS]]
FLOAT_TESTS += ["false", "ord", "uno", "true"]
INTEGERS, FLOATS = ["i1", "i5", "i8", "i32", "i64"], ["f16", "bf16", "f32", "f64"]
LANES = 3


def integer_edges(type_):
    width = int(type_[1:])
    top = 1 << (width - 1)
    return [0, 1, -1, 2, -7, width - 1, width, top - 1, -top, -top + 1]


FLOAT_EDGES = [
    0.0,
    -0.0,
    1.0,
    -1.5,
    2.5,
    0.1,
    2.0,
    3e-8,
    1e-40,
    6e4,
    -3e38,
    np.inf,
    -np.inf,
    np.nan,
]
# Each lies just off a midpoint of f16 or bf16, which rounding through f32 would land on.
NEAR_TIES = [1 + 2**-11 + 2**-40, -(1 + 2**-8 + 2**-40), 1 + 3 * 2**-8 - 2**-40, 5e-324, 1e300]


def carrier(type_):
    return "f64" if type_ in FLOATS else "i64"


def program(operand_types, ops, count, lanes):
    """Applies each of `ops`, which are (text, result types), to columns of numbers."""

    def of(type_):
        return f"vector<{lanes}x{type_}>" if lanes else type_

    def convert(name, value, source, target):
        if source == target:
            return f"{name} = arith.bitcast {value} : {of(source)} to {of(target)}"
        how = {"f64": "truncf", "i64": "trunci"}.get(
            source, "extf" if source in FLOATS else "extsi"
        )
        return f"{name} = arith.{how} {value} : {of(source)} to {of(target)}"

    dialect, suffix = ("vector", ", {}") if lanes else ("memref", "")
    arrays, lines = [], []

    def access(type_):
        arrays.append(f"%m{len(arrays)}: memref<{count}x{type_}>")
        return f"%m{len(arrays) - 1}[%i] : memref<{count}x{type_}>{suffix.format(of(type_))}"

    for name, type_ in zip("abc", operand_types, strict=False):
        lines.append(f"%{name}0 = {dialect}.load {access(carrier(type_))}")
        lines.append(convert(f"%{name}", f"%{name}0", carrier(type_), type_))
    for n, (text, types) in enumerate(ops):
        names = [f"%r{n}_{k}" for k in range(len(types))]
        lines.append(f"{', '.join(names)} = {text.format(*map(of, [*operand_types, *types]))}")
        for name, type_ in zip(names, types, strict=True):
            lines.append(convert(f"{name}x", name, type_, carrier(type_)))
            lines.append(f"{dialect}.store {name}x, {access(carrier(type_))}")
    body = "\n".join(lines)
    return f"""func.func @f({", ".join(arrays)}) {{
      affine.for %i = 0 to {count} step {lanes or 1} {{ {body} }}
      return
    }}"""


def check(operand_types, ops, *columns, keep=lambda row: True):
    rows = list(filter(keep, itertools.product(*columns)))
    rows += rows[:1] * (-len(rows) % LANES)
    types = [*operand_types, *(type_ for _, types in ops for type_ in types)]
    arrays = [np.zeros(len(rows), float if type_ in FLOATS else np.int64) for type_ in types]
    for array, column in zip(arrays, zip(*rows, strict=True), strict=False):
        array[:] = column
    outcomes = [Both(program(operand_types, ops, len(rows), n))(*arrays) for n in (0, LANES)]
    return outcomes[0]


def is_nonzero(value, type_):
    return value % (1 << int(type_[1:])) != 0


@pytest.mark.parametrize("t", INTEGERS)
def test_integer_ops_agree_with_the_interpreter(t):
    ops = [(f"arith.{name} %a, %b : {{0}}", [t]) for name in INTEGER_BINARY]
    ops += [(f"arith.cmpi {name}, %a, %b : {{0}}", ["i1"]) for name in INTEGER_TESTS]
    ops += [(f"math.{name} %a : {{0}}", [t]) for name in ("absi", "ctlz", "cttz", "ctpop")]
    ops += [(f"arith.mul{sign}i_extended %a, %b : {{0}}", [t, t]) for sign in "su"]
    ops += [("arith.addui_extended %a, %b : {0}, {3}", [t, "i1"])]
    assert isinstance(check([t, t], ops, integer_edges(t), integer_edges(t)), list)


@pytest.mark.parametrize("t", INTEGERS)
def test_divisions_and_powers_agree_with_the_interpreter(t):
    ops = [(f"arith.{name} %a, %b : {{0}}", [t]) for name in DIVISIONS]
    ops += [("math.ipowi %b, %a : {0}", [t])]
    edges = integer_edges(t)
    assert isinstance(check([t, t], ops, edges, edges, keep=lambda r: is_nonzero(r[1], t)), list)


@pytest.mark.parametrize("op", ["arith.divsi %a, %b", "arith.remui %a, %b", "math.ipowi %b, %a"])
def test_division_by_zero_in_any_lane_is_an_error(op):
    assert "division by zero" in check(["i32"] * 2, [(op + " : {0}", ["i32"])], [-1], [1, 2, 0])


@pytest.mark.parametrize("t", FLOATS)
def test_float_ops_agree_with_the_interpreter(t):
    names = [f"arith.{name}" for name in FLOAT_BINARY] + list(math.Binary.meanings)
    ops = [(f"{name} %a, %b : {{0}}", [t]) for name in names]
    ops += [(f"arith.cmpf {name}, %a, %b : {{0}}", ["i1"]) for name in FLOAT_TESTS]
    assert isinstance(check([t, t], ops, FLOAT_EDGES, FLOAT_EDGES), list)


@pytest.mark.parametrize("t", FLOATS)
def test_functions_of_one_float_agree_with_the_interpreter(t):
    ops = [(f"{name} %a : {{0}}", [t]) for name in ["arith.negf", *math.Unary.meanings]]
    ops += [(f"{name} %a : {{0}}", ["i1"]) for name in math.Classification.meanings]
    ops += [("math.sincos %a : {0}", [t, t])]
    ops += [(f"arith.fpto{s}i %a : {{0}} to {{1}}", [i]) for s in "su" for i in INTEGERS]
    assert isinstance(check([t], ops, FLOAT_EDGES + NEAR_TIES), list)


@pytest.mark.parametrize("t", FLOATS)
def test_functions_of_three_floats_agree_with_the_interpreter(t):
    ops = [("math.fma %a, %b, %c : {0}", [t]), ("math.clampf %a to [%b, %c] : {0}", [t])]
    factors = [1 + 2**-4, -3.0, 0.0, np.inf, 0.1]
    assert isinstance(check([t] * 3, ops, factors, factors, [1e-30, -1e-30, -0.0, 0.3]), list)


@pytest.mark.parametrize("t", ["i1", "i8", "i64"])
def test_integers_convert_to_floats_with_one_rounding(t):
    ops = [(f"arith.{s}itofp %a : {{0}} to {{2}}", [f]) for s in "su" for f in FLOATS]
    ops += [("math.fpowi %b, %a : {1}, {0}", ["f32"])]
    near_ties = [sign * (2**60 + 2**shift + 1) for sign in (1, -1) for shift in (52, 36)]
    assert isinstance(check([t, "f32"], ops, integer_edges(t) + near_ties, [1.1]), list)


def test_every_op_but_the_microscaling_casts_has_a_rule():
    names = {*arith.DIALECT.ops, *math.DIALECT.ops}
    assert {name for name in names - RULES.keys() if "scaling" not in name} == set()


def test_llvm_does_not_replace_calls_of_libm():
    text = """func.func @f(%x: f64) -> (f64, f64) {
      %two = arith.constant 2.0 : f64
      %square = math.powf %x, %two : f64
      %power = math.powf %two, %x : f64
      return %square, %power : f64, f64
    }"""
    assert Both(text).native.llvm.count("call double @pow(") == 2


def test_multiply_and_add_are_fused_only_where_the_flags_say_so():
    text = """func.func @f(%a: f64, %c: f64) -> f64 {
      %p = arith.mulf %a, %a FLAGS : f64
      %s = arith.addf %p, %c FLAGS : f64
      return %s : f64
    }"""
    assert Both(text.replace("FLAGS", ""))(1 + 2**-30, -(1 + 2**-29)) == [0.0]
    assert "fadd contract" in Both(text.replace("FLAGS", "fastmath<contract>")).native.llvm
