"""A number that does not fit is an error, and checks stay out of the loops that need none."""

import math
import random

import numpy as np
import pytest
from python_functions import agrees, define

import loopwright as lw
from loopwright import dialects


def jitted(text):
    return lw.jit(define(text), threads=1)


def has_checks(function, *arguments):
    specialization = function.specialize(*arguments)
    return "divui" in dialects.to_text(specialization.prepared.source.parent)


@pytest.mark.parametrize(
    ("text", "fine", "too_large"),
    [
        ("n * n * n", 2**20, 2**21),
        ("n + n", 2**62 - 1, 2**62),
        ("-5 - n", 2**63 - 5, 2**63 - 4),
        ("n * n % 1_000_003", 3 * 10**9, 4 * 10**9),
        ("n ** 2", 2**31, 2**32),
        *((text, 1 - 2**63, -(2**63)) for text in ("-n", "abs(n)", "n // -1")),
        ("n << 40", 2**22, 2**23),
        ("math.lcm(n, n + 1)", 2**31, 2**32),
        ("int(n)", np.uint64(2**63 - 1), np.uint64(2**63)),
        ("math.floor(n)", -(2.0**63), 2.0**63),
    ],
)
def test_an_int_beyond_64_bits_raises_outside_loops(text, fine, too_large):
    agrees(f := jitted(f"f = lambda n: {text}"), fine)
    with pytest.raises(OverflowError, match="64 bits") as caught:
        f(too_large)
    assert text in caught.value.__notes__[0]


def test_a_sum_of_powers_is_checked_only_in_calls_that_could_overflow():
    f = jitted("def f(n):\n  s = 0\n  for i in range(n):\n    s += i * i * i\n  return s\n")
    assert not has_checks(f, 1)
    agrees(f, 100)
    agrees(f, 77_000)
    with pytest.raises(OverflowError, match="64 bits"):
        f(78_000)
    agrees(f.strip_mine("i", 4), 77_000)


def test_a_sum_of_exact_products_of_data_is_checked():
    f = jitted("def f(a):\n  s = 0\n  for x in a:\n    s += int(x) * int(x)\n  return s\n")
    agrees(f, np.full(1, 2**31 - 1, np.int32))
    with pytest.raises(OverflowError, match="64 bits"):
        f(np.full(3, 2**31 - 1, np.int32))
    assert not has_checks(f, np.zeros(1, np.int16))


@pytest.mark.parametrize(
    ("line", "dtype", "fine", "unfit"),
    [
        ("a[i] = a[i] + n", "uint8", 255, 256),
        ("a[i] = a[i] & n", "uint64", 0, -1),
        ("a[i] = i + n", "int8", 125, 126),
        ("a[i] = n", "int16", np.int64(-32768), np.int64(-32769)),
        ("a[i] = np.uint8(n - i)", "int64", 2, 1),
        ("a.fill(n)", "int8", 127, 128),
        ("a[i] = np.full(1, n, np.int8)[0]", "int64", 127, 128),
        ("a[i] = n if i else a[0]", "uint8", 255, 256),
        ("a[int(n)] += 1", "int64", 1.5, math.nan),
    ],
)
def test_a_number_that_numpy_refuses_is_refused(line, dtype, fine, unfit):
    f = jitted(f"def f(a, n):\n  for i in range(len(a)):\n    {line}\n")
    agrees(f, a := np.ones(3, dtype), fine)
    with pytest.raises((OverflowError, ValueError)) as theirs:
        f.py_func(a, unfit)
    with pytest.raises(theirs.type, match="does not fit"):
        f(a, unfit)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
def test_an_element_takes_the_numbers_that_it_takes_in_numpy(dtype):
    f = jitted("def f(a, x):\n  a[0] = x\n")
    floats = -129.0, -128.9, -1.0, -0.9, 127.9, 128.0, 255.9, 256.0, 2.0**63, 2.0**64, math.nan
    for x in *floats, -1, 300, np.int64(-200), np.uint64(2**63), np.float32(2**31):
        try:
            f.py_func(np.zeros(1, dtype), x)
        except (OverflowError, ValueError) as error:
            with pytest.raises(type(error)):
                f(np.zeros(1, dtype), x)
        else:
            agrees(f, np.zeros(1, dtype), x)


def test_a_branch_that_is_not_taken_does_not_raise():
    f = jitted("def f(a, n):\n  return (a[0] + n if n < 200 else a[0]), (n * n if n < 9 else 0)\n")
    agrees(f, np.ones(1, np.uint8), 2**40)


@pytest.mark.parametrize(
    ("line", "source", "target"),
    [
        ("b[i] = min(max(int(a[i] * 255) + 1, 0), 255)", "float64", "uint8"),
        ("b[i] = a[i] + 1", "int64", "int32"),
        ("b[i] = int(a[i]) + int(a[i]) - 1", "uint8", "uint8"),
        ("b[i] = a[i] * n + (i * n) % 7", "int32", "int32"),
    ],
)
def test_plain_loops_keep_their_vectors(line, source, target):
    f = jitted(f"def f(a, b, n):\n  for i in range(len(a)):\n    {line}\n")
    arguments = np.ones(40, source), np.ones(40, target), 3
    assert not has_checks(f, *arguments)
    agrees(f, *arguments)


@pytest.mark.parametrize("seed", range(12))
def test_random_int_arithmetic_is_exact_or_raises(seed):
    draw = random.Random(seed)

    def term(depth):
        if not depth:
            return draw.choice(["x", "y", "i", "j", "n", "3", "-7", "2**20"])
        a, b = term(depth - 1), term(draw.randrange(depth))
        forms = "({} + {})", "({} - {})", "({} * {})", "max({}, {})", "({} if j % 2 else {})"
        return draw.choice([*forms, "({} % 1000 + {})", "({} // 3 ^ {})"]).format(a, b)

    f = jitted(f"""def f(n, m):
    x = y = j = 1
    for i in range(m):
        for j in range(i):
            x += {term(2)}
        y = {term(1)} + y
    return x, y
""")
    for n in 0, -9, *(sign << bits for bits in range(14, 63, 4) for sign in (1, -1)):
        for m in 2, 3, 5:
            try:
                result = f(n, m)
            except OverflowError:
                assert (n, m) != (0, 2)
            else:
                assert result == f.py_func(n, m)


def test_ints_beyond_53_bits_are_not_rounded_before_a_division_or_a_comparison():
    f = jitted(
        "f = lambda a, b: (a / b, a < float(b), float(b) == a, a >= float(a), a != float(a))"
    )
    draw = random.Random(0)
    ends = [-(2**63), 2**63 - 1, 2**53 + 1, 2**53, -1, 3]
    numbers = ends + [draw.randrange(-(2**63), 2**63) >> draw.randrange(12) for _ in range(30)]
    for a in 0, *numbers:
        for b in numbers:
            assert f(a, b) == f.py_func(a, b)


def test_an_int_becomes_a_float32_by_way_of_a_double_as_in_numpy():
    agrees(jitted("f = lambda n: (np.float32(n), np.float32(0) + n)"), 2**53 + 2**29 + 1)


@pytest.mark.parametrize("text", ["s * n", "s & -n", "s // n", "s * 1000"])
def test_an_empty_sum_is_a_python_int_that_takes_any_operand(text):
    agrees(
        jitted(f"def f(a, n):\n  s = 0\n  for x in a: s += x\n  return {text}\n"),
        np.ones(0, np.uint8),
        999,
    )


@pytest.mark.parametrize("x", [np.uint8(4), np.int8(-9), np.uint64(7), np.float32(2.5), 400])
def test_clip_ignores_the_bounds_that_numpy_ignores(x):
    text = "np.clip(x, a, b), np.clip(x, -500, 300), np.clip(x, None, 3), np.clip(x, 5, None)"
    agrees(jitted(f"f = lambda x, a, b: ({text})"), x, -500, 300)


def test_a_sum_of_float32_is_compared_with_a_plain_constant_in_one_type():
    f = jitted("def f(a, b):\n  s = 0.0\n  for x in a: s += x\n  b[0] = min(max(s, -1.0), 1.5)\n")
    for a in np.ones(0, np.float32), np.ones(1, np.float32), np.ones(3, np.float32):
        agrees(f, a, np.ones(1, np.float32))
    assert "f64" not in f.mlir


def test_a_check_is_explained_as_one_and_not_as_a_division():
    f = jitted("def f(a, b):\n  for i in range(len(a)):\n    b[i] = int(a[i]) * 3\n")
    a = np.full(10_000, 2**62)
    assert ("slow", "Each i checks that a number fits its type.") in f.explain(a, a + 0).findings
    assert "S0: b[i] = a[i] * 3" in str(f.loops)
    with pytest.raises(OverflowError, match="64 bits"):
        f.tune(a, a + 0, seconds=30)
