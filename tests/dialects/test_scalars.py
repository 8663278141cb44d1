"""What arith and math compute, against NumPy, exact fractions and mlir-opt's folder."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from oracles import mlir_opt

from loopwright.dialects import arith, parse
from loopwright.dialects.base import constant_of
from loopwright.ir.diagnostics import ExecutionError

DTYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64}
INF, NAN = math.inf, math.nan


def compute(op, *types):
    """The function of an op on the values %a, %b and %c, which have these types."""
    arguments = ", ".join(f"%{name}: {type_}" for name, type_ in zip("abc", types, strict=False))
    return parse(f"func.func @f({arguments}) {{ {op}\n return }}").walk()[2].specialized()


def edges(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, info.eps, 0.1, 0.5, 1, 1 + info.eps, 2.5, 3]
    return [NAN] + [sign * float(dtype(x)) for x in [*sizes, info.max, INF] for sign in (1, -1)]


def same(a, b):
    return repr(float(a)) == repr(float(b))


@pytest.mark.parametrize("type_", DTYPES)
@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("arith.addf", np.add),
        ("arith.subf", np.subtract),
        ("arith.mulf", np.multiply),
        ("arith.divf", np.divide),
        ("arith.remf", np.fmod),
        ("math.copysign", np.copysign),
    ],
)
def test_binary_float_ops_agree_with_numpy(name, reference, type_):
    function, dtype = compute(f"{name} %a, %b : {type_}", type_, type_), DTYPES[type_]
    with np.errstate(all="ignore"):
        for a, b in itertools.product(edges(dtype), repeat=2):
            assert same(function(a, b), reference(dtype(a), dtype(b))), (a, b)


@pytest.mark.parametrize("type_", DTYPES)
@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("sqrt", np.sqrt),
        ("rsqrt", lambda x: 1 / np.sqrt(x)),
        ("absf", np.abs),
        ("floor", np.floor),
        ("ceil", np.ceil),
        ("trunc", np.trunc),
        ("roundeven", np.rint),
        ("isfinite", np.isfinite),
        ("isnormal", lambda x: np.finfo(x).tiny <= abs(x) < INF),
    ],
)
def test_exact_math_ops_agree_with_numpy(name, reference, type_):
    function, dtype = compute(f"math.{name} %a : {type_}", type_), DTYPES[type_]
    with np.errstate(all="ignore"):
        for x in edges(dtype):
            assert same(function(x), reference(dtype(x))), x


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p", "sin", "tanh", "acos", "erf"])
def test_transcendental_ops_are_libm_s(name):
    double, single = (compute(f"math.{name} %a : {t}", t) for t in ("f64", "f32"))
    assert double(0.75) == getattr(math, name)(0.75)
    assert single(0.75) == float(np.float32(single(0.75))) == pytest.approx(double(0.75))


@pytest.mark.parametrize(
    ("op", "types", "operands", "expected"),
    [
        ("math.log %a : f64", "f64", [0.0], -INF),
        ("math.log %a : f32", "f32", [-1.0], NAN),
        ("math.exp %a : f16", "f16", [12.0], INF),
        ("math.powf %a, %b : f64", "f64 f64", [-8.0, 0.5], NAN),
        ("math.round %a : f32", "f32", [-2.5], -3.0),
        ("math.fpowi %a, %b : f16, i32", "f16 i32", [-1.0, 4097], -1.0),
        ("math.clampf %a to [%b, %c] : f32", "f32 f32 f32", [5.0, 0.0, 1.0], 1.0),
        ("math.fma %a, %b, %c : f64", "f64 f64 f64", [1e308, 10.0, -INF], -INF),
        ("math.fma %a, %b, %c : f64", "f64 f64 f64", [-1e-300, 1e-300, 0.0], -0.0),
        ("math.fma %a, %b, %c : f32", "f32 f32 f32", [-1.0, 1.0, 1.0], 0.0),
        ("arith.shli %a, %b : i32", "i32 i32", [1, 32], 0),
        ("arith.shrui %a, %b : i32", "i32 i32", [-1, -1], 0),
        ("arith.shrsi %a, %b : i32", "i32 i32", [-8, 99], -1),
        ("arith.divsi %a, %b : i8", "i8 i8", [-128, -1], -128),
        ("arith.remsi %a, %b : i8", "i8 i8", [-128, -1], 0),
        ("arith.fptosi %a : f32 to i8", "f32", [1e10], 127),
        ("arith.fptoui %a : f32 to i8", "f32", [INF], -1),
        ("arith.fptoui %a : f32 to i8", "f32", [-3.0], 0),
        ("arith.fptosi %a : f32 to i8", "f32", [NAN], 0),
        # Through a double, this would round down twice.
        ("arith.sitofp %a : i64 to f32", "i64", [2**60 + 2**36 + 1], 2.0**60 + 2**37),
        ("arith.truncf %a : f64 to bf16", "f64", [1 + 2**-8 + 2**-40], 1 + 2**-7),
        ("arith.truncf %a toward_zero : f64 to f16", "f64", [1e9], 65504.0),
        ("arith.truncf %a upward : f64 to f16", "f64", [1e-30], 2**-24),
        ("arith.truncf %a downward : f64 to f16", "f64", [-1e9], -INF),
        ("arith.truncf %a to_nearest_away : f32 to f16", "f32", [2049.0], 2050.0),
    ],
)
def test_the_corners_have_their_fixed_meanings(op, types, operands, expected):
    assert same(compute(op, *types.split())(*operands), expected)


@pytest.mark.parametrize("name", sorted(arith.DIVISIONS))
def test_integer_division_by_zero_raises(name):
    with pytest.raises(ZeroDivisionError):
        compute(f"{name} %a, %b : i32", "i32", "i32")(1, 0)


def test_a_float_type_that_we_cannot_compute_in_is_an_error():
    with pytest.raises(ExecutionError, match="f80"):
        compute("arith.addf %a, %b : f80", "f80", "f80")


@pytest.mark.parametrize("type_", DTYPES)
def test_fma_gives_the_value_nearest_the_exact_one(type_):
    dtype, rng = DTYPES[type_], random.Random(0)
    fma = compute(f"math.fma %a, %b, %c : {type_}", type_, type_, type_)
    for _ in range(300):
        a, b, c = (float(dtype(rng.uniform(-2, 2) * 2 ** rng.randint(-12, 4))) for _ in "abc")
        exact, result = Fraction(a) * Fraction(b) + Fraction(c), dtype(fma(a, b, c))
        nearby = [result, np.nextafter(result, dtype(INF)), np.nextafter(result, dtype(-INF))]
        errors = [abs(Fraction(float(x)) - exact) for x in nearby]
        assert errors[0] == min(errors)


def test_a_signalling_nan_survives_bitcasts():
    there = compute("arith.bitcast %a : i32 to f32", "i32")
    back = compute("arith.bitcast %a : f32 to i32", "f32")
    assert back(there(0x7F800001)) == 0x7F800001


# Against mlir-opt's folder

INTEGERS = {
    "i1": [0, 1],
    "i7": [-64, -63, -2, -1, 0, 1, 3, 63],
    "i64": [-(2**63), -7, -1, 0, 2, 63, 2**53 + 1, 2**63 - 1],
    "i100": [-(2**99), -5, 0, 1, 2**70 + 3],
}
FLOATS = {
    "bf16": ["0x0001", "0x8000", "0.0", "1.0078125", "-3.0", "0x7F7F", "0x7F80", "0x7FC0"],
    "f64": ["-0.0", "0.0", "0.1", "-2.5", "65519.9", "1.0e-40", "0xFFF0000000000000"],
}
SAMPLES = INTEGERS | FLOATS
INTEGER_BINARY = [
    *(
        name
        for name, cls in arith.DIALECT.ops.items()
        if "Binary" in cls.__name__ and name[-1] == "i"
    ),
    "math.ipowi",
]
FLOAT_BINARY = [f"arith.{x}f" for x in ("add", "sub", "mul", "div", "minimum", "maximum")]


def folder_cases():
    """Each is an op, the type of its operands, and the types of its results."""
    for t in INTEGERS:
        yield from ((f"{name} %a, %b : {t}", t, [t]) for name in INTEGER_BINARY)
        yield from ((f"math.{x} %a : {t}", t, [t]) for x in ("absi", "ctlz", "cttz", "ctpop"))
        yield from ((f"arith.cmpi {p}, %a, %b : {t}", t, ["i1"]) for p in arith.CmpI.predicates)
        yield from ((f"arith.mul{s}i_extended %a, %b : {t}", t, [t, t]) for s in "su")
        yield f"arith.addui_extended %a, %b : {t}, i1", t, [t, "i1"]
        casts = [("extsi", "i128"), ("extui", "i128"), ("index_cast", "index")]
        casts += [(name, to) for name in ("sitofp", "uitofp") for to in ("f16", "bf16", "f32")]
        yield from ((f"arith.{name} %a : {t} to {to}", t, [to]) for name, to in casts)
    for t in FLOATS:
        yield from ((f"{name} %a, %b : {t}", t, [t]) for name in FLOAT_BINARY)
        yield from ((f"arith.cmpf {p}, %a, %b : {t}", t, ["i1"]) for p in arith.CmpF.predicates)
        yield from ((f"arith.{x} %a : {t} to i16", t, ["i16"]) for x in ("fptosi", "fptoui"))
    yield "arith.bitcast %a : bf16 to i16", "bf16", ["i16"]
    yield "arith.bitcast %a : i64 to f64", "i64", ["f64"]


def folder_program():
    functions = []
    for op, type_, results in folder_cases():
        returned = ", ".join(f"%r#{i}" for i in range(len(results)))
        for values in itertools.product(SAMPLES[type_], repeat=2 if "%b" in op else 1):
            pairs = zip("ab", values, strict=False)
            constants = "".join(f"%{name} = arith.constant {x} : {type_}\n" for name, x in pairs)
            functions.append(
                f"func.func @f{len(functions)}() -> ({', '.join(results)}) {{ {constants}"
                f"%r:{len(results)} = {op}\n return {returned} : {', '.join(results)} }}"
            )
    return "\n".join(functions)


def test_folding_agrees_with_mlir_opt_wherever_that_folds():
    text, compared = folder_program(), 0
    for ours, theirs in zip(
        parse(text).body, parse(mlir_opt(text, "--canonicalize")).body, strict=True
    ):
        op = ours.body.terminator.previous
        expected = [constant_of(value) for value in theirs.body.terminator.operands]
        is_undefined = op.name in arith.DIVISIONS and op.may_fail
        if all(expected) and not is_undefined:
            operands = [constant_of(operand) for operand in op.operands]
            assert repr(op.fold()) == repr(expected), (op.name, operands)
            compared += 1
    assert compared > 5000
