"""The formulas keep the error bounds that docs/fast-math.md states."""

import itertools
import math
import re

import numpy as np
import pytest
from oracles import ROOT, mlir_opt

import loopwright as lw
from loopwright.backends.interpreter import interpret
from loopwright.dialects import parse, to_text, verify
from loopwright.transforms.approximate.rewrite import FORMULAS
from loopwright.transforms.fast_math import use_fast_math

PAGE = (ROOT / "docs/fast-math.md").read_text()
STATED = {
    name: {"f32": float(single), "f64": float(double)}
    for name, single, double in re.findall(r"\| `math\.(\w+)` \| ([\d.]+) \| ([\d.]+) \|", PAGE)
}
TYPES = {"f32": np.float32, "f64": np.float64}
SAMPLES = 10_000

pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
    pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="no wider float to compare with"),
]
each_type = pytest.mark.parametrize("type_", TYPES)


def mapping(expression, type_):
    """A function that fills %out with an expression of %x and %y."""
    row = f"memref<?x{type_}>"
    return f"""func.func @f(%xs: {row}, %ys: {row}, %out: {row}, %n: index) {{
      affine.for %i = 0 to %n {{
        %x = affine.load %xs[%i] : {row}
        %y = affine.load %ys[%i] : {row}
        {expression} : {type_}
        affine.store %r, %out[%i] : {row}
      }}
      return
    }}"""


def rewritten(text):
    module = parse(text)
    use_fast_math(module)
    verify(module)
    return to_text(module)


def outputs(expression, type_, x, y=None):
    """The results with fused multiply-add, and without."""
    text = rewritten(mapping(f"{expression} fastmath<afn>", type_))
    assert not re.search(r"math\.(exp|log|tanh|erf|sin|cos|pow)", text)
    for variant in (text, text.replace(" fastmath<contract>", "")):
        out = np.empty_like(x)
        lw.compile(variant, optimize=False)(x, x if y is None else y, out, len(x))
        yield out


def edge_cases(type_):
    info = np.finfo(TYPES[type_])
    sizes = [0, info.smallest_subnormal, info.smallest_normal, info.eps, 0.5, 1, 2, 3, info.max]
    return np.array([*sizes, *(-np.array(sizes)), np.inf, -np.inf, np.nan], TYPES[type_])


def arguments(type_):
    """Any bits at all, each scale at which some function changes its ways, and the edge cases."""
    draw, element = np.random.default_rng(0), TYPES[type_]
    anything = np.frombuffer(draw.bytes(SAMPLES * np.dtype(element).itemsize), element)
    scales = [draw.uniform(-size, size, SAMPLES) for size in (0.1, 1, 2, 7, 20, 160, 1100)]
    subnormal = draw.uniform(-2, 2, SAMPLES) * np.finfo(element).smallest_normal
    near_one = 1 + draw.uniform(-1e-3, 1e-3, SAMPLES)
    parts = [anything, *scales, subnormal, near_one, edge_cases(type_)]
    return np.concatenate([part.astype(element) for part in parts])


def true_values(name, x):
    if name == "erf":
        return np.array([math.erf(each) for each in x.tolist()], np.longdouble)
    return getattr(np, name)(x.astype(np.longdouble))


def ulps(actual, true):
    """Infinity is one step past the largest float. A wrong NaN or sign is infinitely far off."""
    limit = np.longdouble(2) ** np.finfo(actual.dtype).maxexp
    nearest = true.astype(actual.dtype)
    errors = np.abs(np.clip(actual, -limit, limit) - np.clip(true, -limit, limit))
    errors /= np.spacing(np.minimum(np.abs(nearest), _below_max(actual)))
    errors[~np.isfinite(errors) | (np.signbit(actual) != np.signbit(nearest))] = np.inf
    errors[np.isinf(actual) & (actual == nearest) | np.isnan(actual) & np.isnan(nearest)] = 0
    return errors


def _below_max(array):
    return np.nextafter(np.finfo(array.dtype).max, array.dtype.type(0))


def test_the_page_states_a_bound_for_each_function_of_one_argument():
    assert {f"math.{name}" for name in [*STATED, "powf"]} == set(FORMULAS)


@each_type
@pytest.mark.parametrize("name", STATED)
def test_a_function_keeps_its_stated_bound(name, type_):
    x = arguments(type_)
    if name in ("sin", "cos"):
        x = x[~np.isfinite(x) | (np.abs(x) <= 100)]
    true = true_values(name, x)
    for out in outputs(f"%r = math.{name} %x", type_, x):
        errors = ulps(out, true)
        assert errors.max() <= STATED[name][type_], x[errors.argmax()]


@each_type
@pytest.mark.parametrize("name", ["sin", "cos"])
def test_a_large_angle_errs_no_more_than_its_own_rounding(name, type_):
    reach, element = {"f32": 4000, "f64": 1e8}[type_], TYPES[type_]
    angles = np.random.default_rng(0).uniform(-reach, reach, (3, SAMPLES)) * [[1], [30], [1000]]
    x = np.concatenate([angles.ravel().astype(element), arguments(type_)])
    x = x[np.isfinite(x)]
    moved = np.where(np.abs(x) > reach, 2 * np.spacing(np.minimum(np.abs(x), _below_max(x))), 0)
    for out in outputs(f"%r = math.{name} %x", type_, x):
        assert np.all(np.abs(out - true_values(name, x)) <= 3 * np.finfo(element).eps + moved)
        assert np.all(np.abs(out) <= 1)


@each_type
def test_a_power_keeps_its_stated_bound_and_the_rules_of_c(type_):
    draw = np.random.default_rng(0)
    drawn = np.stack([draw.uniform(-2, 10, SAMPLES), draw.uniform(-30, 30, SAMPLES)], axis=1)
    drawn[::2, 1] = drawn[::2, 1].round()
    edges = list(itertools.product(edge_cases(type_), repeat=2))
    x, y = np.concatenate([drawn, edges]).T.astype(TYPES[type_], order="C")
    true = np.power(x.astype(np.longdouble), y.astype(np.longdouble))
    growth = np.nan_to_num(np.abs(y * np.log(np.abs(x))), posinf=0)
    for out in outputs("%r = math.powf %x, %y", type_, x, y):
        wrong = ulps(out, true) > 2 + 3 * np.minimum(growth, 1000)
        assert not wrong.any(), (x[wrong], y[wrong], out[wrong])


@each_type
@pytest.mark.parametrize("exponent", [-4.0, -3.5, -0.5, 0.0, 1.5, 2.0, 3.0])
def test_a_small_constant_power_is_multiplied_out(exponent, type_):
    x = np.random.default_rng(0).uniform(-5, 100, SAMPLES).astype(TYPES[type_])
    expression = f"%e = arith.constant {exponent} : {type_}\n%r = math.powf %x, %e"
    assert "bitcast" not in rewritten(mapping(f"{expression} fastmath<afn>", type_))
    out = next(outputs(expression, type_, x))
    assert ulps(out, x.astype(np.longdouble) ** exponent).max() <= 4


@pytest.mark.parametrize(
    ("expression", "type_"),
    [
        ("%r = math.exp %x", "f32"),
        ("%r = math.exp %x fastmath<reassoc,nnan,ninf,nsz,arcp,contract>", "f64"),
        ("%r = math.exp %x fastmath<fast>", "f16"),
        ("%r = arith.divf %x, %y fastmath<fast>", "f32"),
    ],
)
def test_an_op_stays_without_its_flag_or_a_formula(expression, type_):
    text = mapping(expression, type_)
    assert rewritten(text) == to_text(parse(text))


def test_formulas_are_plain_mlir_that_the_interpreter_runs():
    text = rewritten(
        """func.func @f(%x: f32) -> vector<2x2xf32> {
          %v = vector.broadcast %x : f32 to vector<2x2xf32>
          %e = math.exp %v fastmath<afn> : vector<2x2xf32>
          %r = math.log %e fastmath<afn> : vector<2x2xf32>
          return %r : vector<2x2xf32>
        }"""
    )
    (lanes,) = interpret(parse(text), "f", [2.5])
    np.testing.assert_allclose(np.array(lanes, float), 2.5, rtol=3e-7)
    mlir_opt(text)


@pytest.mark.parametrize(("flags", "divides_in_loop"), [("arcp", False), ("afn,reassoc", True)])
def test_division_by_an_invariant_leaves_the_loop_under_arcp(flags, divides_in_loop):
    text = rewritten(
        f"""func.func @f(%x: memref<5xf64>, %d: f64) {{
          affine.for %i = 0 to 5 {{
            %a = affine.load %x[%i] : memref<5xf64>
            %b = arith.divf %a, %d fastmath<{flags}> : f64
            affine.store %b, %x[%i] : memref<5xf64>
          }}
          return
        }}"""
    )
    assert ("divf" in text.partition("affine.for")[2]) == divides_in_loop
    x = np.arange(5.0)
    interpret(parse(text), "f", [x, 3.0])
    np.testing.assert_allclose(x, np.arange(5) / 3, rtol=3e-16)
