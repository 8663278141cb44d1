"""Arithmetic has the values and the types that Python and NumPy 2 give it."""

import math
import operator
from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from python_functions import DTYPES, agrees, assert_same, define

import loopwright as lw
from loopwright.frontend.arithmetic import UFUNCS

FLOATS = [0.0, -0.0, 1.0, -1.0, 0.1, -2.5, 3.0, 7.5, 1e20, math.inf, -math.inf, math.nan]


def samples(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if np.dtype(dtype).kind == "f":
        return np.array(FLOATS, dtype)
    limits = np.iinfo(dtype)
    numbers = 0, 1, 2, 7, -1, -7, 65, limits.min, limits.max
    return np.array([number for number in numbers if number >= limits.min], dtype)


def table(expressions, first, second):
    """For each expression in `x` and `y` that NumPy defines, our values and its, on all samples."""
    pairs, expected = list(product(samples(first), samples(second))), {}
    for text in expressions:
        plain = define(f"f = lambda x, y: {text}")
        with np.errstate(all="ignore"), suppress(TypeError):
            expected[text] = np.array([plain(*pair) for pair in pairs])
    jitted = lw.jit(define(f"f = lambda x, y: ({', '.join(expected)},)"))
    columns = zip(*(jitted(*pair) for pair in pairs), strict=True)
    return zip(expected, map(np.array, columns), expected.values(), strict=True)


def assert_exact(rows):
    for text, actual, expected in rows:
        assert_same((text, actual), (text, expected))


OPERATIONS = [
    *(
        f"x {symbol} y"
        for symbol in [
            "+",
            "-",
            "*",
            "/",
            "&",
            "|",
            "^",
            "<<",
            ">>",
            "<",
            "<=",
            "==",
            "!=",
            ">",
            ">=",
        ]
    ),
    *(f"x {symbol} (y + (y == 0))" for symbol in ("//", "%")),
    *("-x", "~x", "abs(x)", "not x", "x * 3", "x + 0.1", "x // 3", "x % 3", "x < -1", "x == 300"),
]
PAIRS = [
    *zip(DTYPES, DTYPES, strict=True),
    *[("int8", "uint8"), ("int64", "uint64"), ("bool", "int16"), ("uint32", "int16")],
    *[("int16", "float32"), ("float32", "int32"), ("float64", "float32"), ("uint64", "float64")],
]


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_operators_are_numpys(first, second):
    assert_exact(table(OPERATIONS, first, second))


@pytest.mark.parametrize("dtype", ["bool", "int32", "uint64", "float32", "float64"])
def test_each_ufunc_is_numpys_but_for_the_last_digits_of_libm(dtype):
    divisions = (np.floor_divide, np.remainder, np.fmod, np.power)
    second = dict.fromkeys(divisions, "y % 4 + 1" if dtype != "bool" else "True")
    texts = [
        f"np.{ufunc.__name__}({'x' if ufunc.nin == 1 else 'x, ' + second.get(ufunc, 'y')})"
        for ufunc in sorted(UFUNCS, key=str)
        if ufunc is not np.reciprocal or dtype.startswith("float")
    ]
    for text, actual, expected in table(texts, dtype, dtype):
        assert actual.dtype == expected.dtype, text
        if expected.dtype.kind == "f":
            tolerance = 4 * np.finfo(expected.dtype).eps
            np.testing.assert_allclose(actual, expected, tolerance, err_msg=text)
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=text)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64", "float32"])
def test_casts_are_numpys(dtype):
    operand = "min(abs(x), 100) if x == x else x > 0" if dtype == "float32" else "x"
    texts = [f"np.{name}({operand})" for name in DTYPES]
    assert_exact(table([*texts, "float(x)", "bool(x)", f"int({operand})"], dtype, "bool"))


def test_the_functions_of_math_give_pythons_very_digits():
    names = "sin cos tan sinh cosh tanh asin acos atan asinh atanh exp exp2 expm1 log log2 log10"
    names += " log1p sqrt cbrt fabs degrees radians erf erfc floor ceil trunc isnan isinf isfinite"
    calls = [f"math.{name}(x)" for name in names.split()]
    calls += [f"math.{name}(x, y)" for name in ("atan2", "pow", "fmod", "copysign", "log")]
    calls += [
        "math.acosh(y)",
        "round(y)",
        "x ** y",
        "math.pow(x, 2)",
        "divmod(y, -x)",
        "math.pi * x",
    ]
    f = lw.jit(define(f"def f(x, y):\n    return {', '.join(calls)}\n"))
    for x in np.random.default_rng(0).uniform(0, 1, 200).tolist():
        assert list(map(type, agrees(f, x, 2.5))) == list(map(type, f.py_func(x, 2.5)))


def test_the_functions_of_math_on_integers_are_pythons():
    @lw.jit
    def f(n, k):
        counts = math.comb(abs(n), k), math.perm(abs(n) % 21, k), math.factorial(k)
        divisors = math.gcd(n, k, 12), math.lcm(n, k), np.gcd(n, np.int16(k)), np.lcm(np.int8(k), n)
        return counts, divisors, math.isqrt((3037000499 - k) ** 2 - abs(n))

    for n, k in product((0, 1, 6, -6, 9), (0, 1, 4, 12)):
        agrees(f, n, k)
    assert lw.jit(lambda n: math.comb(n, 33))(66) == math.comb(66, 33)
    with pytest.raises(OverflowError, match="64 bits") as caught:
        f(1, 21)
    assert "math.factorial(k)" in caught.value.__notes__[0]
    with pytest.raises(lw.CompileError, match="convert with int"):
        f(1.5, 2)


def test_the_functions_of_math_that_take_floats_apart_are_pythons():
    @lw.jit
    def hypot(x, y):
        parts = math.frexp(x), math.modf(x), math.ldexp(x, -3), math.nextafter(x, y)
        lengths = math.hypot(x, y), math.hypot(x, y, 2), np.hypot(x, y)
        return parts, lengths, math.isclose(x, y, rel_tol=0.5), math.remainder(3, abs(y) + 1)

    numbers = [*FLOATS, 1e300, 1e-300, *np.random.default_rng(0).normal(size=20).tolist()]
    for x, y in product(numbers, repeat=2):
        agrees(hypot, x, y)
    gammas = lw.jit(lambda x: (math.gamma(x), math.lgamma(x)))
    assert gammas(4.5) == pytest.approx(gammas.py_func(4.5), rel=1e-14)


@pytest.mark.parametrize("name", ["floordiv", "mod", "truediv"])
def test_pythons_own_numbers_divide_as_in_python(name):
    symbol = {"floordiv": "//", "mod": "%", "truediv": "/"}[name]
    f = lw.jit(define(f"def f(x, y):\n    return x {symbol} y\n"))
    for x in 7, -7, 0, 7.5, -7.5:
        for y in 2, -2, 0.3, True:
            expected = getattr(operator, name)(x, y)
            assert (f(x, y), type(f(x, y))) == (expected, type(expected))


@pytest.mark.parametrize("zero", [0, np.int32(0)])
def test_an_integer_division_by_zero_raises_at_its_line(zero):
    @lw.jit
    def ratio(x, y):
        return x // y

    with pytest.raises(ZeroDivisionError, match=r"return x // y"):
        ratio(1, zero)


@pytest.mark.parametrize(
    ("step", "most"),
    [
        ("x *= i", 20),
        ("x, y = y, x + y", 90),
        ("x = x << 1 | 1", 62),
        ("x = (x * 1_000_003 + 1) % (2**61 - 1)", 3),
        ("y = x = (x + 1) ** 2 if i % 2 else x", 10),
    ],
)
def test_an_int_that_outgrows_64_bits_round_a_loop_raises(step, most):
    text = f"def f(n):\n  x = y = 1\n  for i in range(1, n + 1):\n    {step}\n  return x, y\n"
    agrees(f := lw.jit(define(text)), most)
    with pytest.raises(OverflowError, match="more than 64 bits"):
        f(most + 1)


@pytest.mark.parametrize("text", ["3 ** n", "1 << n"])
def test_a_power_beyond_64_bits_raises(text):
    agrees(f := lw.jit(define(f"f = lambda n: {text}")), 39)
    with pytest.raises(OverflowError, match="more than 64 bits"):
        f(63)


def test_an_int_may_overflow_where_that_is_masked_off_or_does_not_run():
    def f(n):
        x = y = z = 1
        for _ in range(n):
            x = (x * 6364136223846793005 + 1442695040888963407) % 2**48
            y = (y * y ^ x) & (2**63 - 1)
            z = z * 2**40 if z < 100 else z // 3
        return x, y, z

    agrees(f, 100)


def test_a_constant_that_does_not_fit_raises_as_in_numpy():
    with pytest.raises(OverflowError, match="300"):
        lw.jit(lambda a: a[0] + 300)(np.zeros(1, np.uint8))


def test_a_sum_that_starts_as_pythons_zero_takes_the_type_of_its_terms():
    @lw.jit
    def total(a):
        s = 0
        for x in a:
            s += x
        return s

    assert agrees(total, np.full(5, 100, np.uint8)) == 500 % 256
    assert type(agrees(total, np.full(99, 0.1, np.float32))) is np.float32
    assert agrees(total, np.zeros(0, np.float32)) == 0


def test_a_number_that_is_a_float32_on_some_paths_stays_a_double_on_the_others():
    @lw.jit
    def smooth(a, out):
        level = 0.1
        for i in range(len(a)):
            out[i, 0] = level = level * 0.7 + a[i]
            out[i, 1] = max(a[i], 0.3) / 7
        return level

    a = np.random.default_rng(0).random(50, np.float32)
    agrees(smooth, a, np.zeros((50, 2)))
    assert agrees(smooth, a[:0], np.zeros((0, 2))) == 0.1


def test_a_number_that_is_a_python_int_on_some_paths_does_not_wrap_on_those():
    @lw.jit
    def scaled(a, out):
        best = 1000
        for i in range(len(a)):
            out[i] = max(a[i], 100) * 2 + best * 2
            best = a[i]

    @lw.jit
    def least(a):
        best = 1 << 40
        for x in a:
            best = min(best, x)
        return best

    agrees(scaled, np.array([120, 5, 110], np.int16) * 200, np.zeros(3, np.int64))
    assert agrees(least, np.array([3, -2], np.int8)) == -2
    assert agrees(least, np.zeros(0, np.int8)) == 1 << 40


def test_a_square_is_the_product_that_numpy_gives_for_an_array():
    @lw.jit
    def squares(a):
        for i in range(len(a)):
            a[i] = a[i] ** 2

    a = np.random.default_rng(0).random(20_000)
    squares(ours := a.copy())
    assert_same(ours, a**2)


def test_min_and_max_treat_nan_and_zeros_as_python_does():
    assert_exact(table(["min(x, y)", "max(x, y)", "max(x, y, -x)"], "float64", "float64"))
