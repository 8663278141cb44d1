"""Negative subscripts count from the end, and cost nothing in loops that have none."""

import numpy as np
import pytest
from python_functions import agrees, define

import loopwright as lw
from loopwright import dialects
from loopwright.transforms.annotations import FALLBACK


def loop(bounds, subscript):
    text = f"def f(a, out, k):\n    for i in range({bounds}):\n        out[i] += a[{subscript}]\n"
    return lw.jit(threads=1)(define(text))


def as_optimizer_sees(function, *arguments):
    return dialects.to_text(function.specialize(*arguments).prepared.input())


@pytest.mark.parametrize(
    ("bounds", "subscript"),
    [
        ("len(a)", "i - 1"),
        ("len(a)", "-1 - i"),
        ("len(a)", "i - k"),
        ("len(a)", "-k"),
        ("len(a)", "(i + k) % len(a)"),
        ("len(a)", "(i + 1) % len(a)"),
        ("len(a)", "(i - 1) % len(a)"),
        ("len(a)", "(i + 2) % len(a)"),
        ("len(a)", "i * k"),
        ("k, len(a)", "i"),
        ("len(a) - 1, k, -2", "i"),
        ("len(a)", "int(out[0]) % 3 - 1"),
    ],
)
def test_subscripts_of_either_sign_are_pythons(bounds, subscript):
    f = loop(bounds, subscript)
    for size in 0, 1, 3, 40:
        for k in -2, 0, 1, 5:
            arguments = np.arange(size) + 1.0, np.zeros(size), k
            try:
                f.py_func(np.arange(size) + 1.0, np.zeros(size), k)
            except IndexError:
                with pytest.raises(IndexError):
                    f(*arguments)
            else:
                agrees(f, *arguments)


@pytest.mark.parametrize("index", [4, -5, 1 << 62, -(1 << 63)])
def test_a_subscript_out_of_range_raises_with_its_line_after_the_earlier_writes(index):
    @lw.jit
    def scatter(out, where):
        for i in range(len(where)):
            out[where[i]] = i + 1

    out = np.zeros(4)
    with pytest.raises(IndexError, match=rf"(?s)\[{index}\].*out\[where\[i\]\] =") as caught:
        scatter(out, np.array([-1, index, 0]))
    assert caught.value.diagnostic.location.line == scatter.py_func.__code__.co_firstlineno + 3
    assert out.tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("bounds", "subscript"),
    [("1, len(a)", "i - 1"), ("len(a)", "-1 - i"), ("len(a) - 1, -1, -1", "i"), ("len(a)", "-1")],
)
def test_a_subscript_of_a_known_sign_needs_no_choice(bounds, subscript):
    text = as_optimizer_sees(loop(bounds, subscript), np.ones(3), np.ones(3), 0)
    assert "select" not in text
    assert FALLBACK not in text


@pytest.mark.parametrize(
    ("bounds", "subscript"),
    [
        ("k, len(a)", "i"),
        ("len(out)", "i + k"),
        ("len(a)", "i - 1"),
        ("len(a)", "(i + 1) % len(a)"),
    ],
)
def test_a_loop_whose_subscripts_may_be_negative_is_still_vectorized(bounds, subscript):
    f = loop(bounds, subscript)
    agrees(f, np.arange(40.0), np.zeros(40), 0)
    assert "vector<" in f.mlir


def test_a_shift_by_a_parameter_is_expected_to_wrap_round():
    text = as_optimizer_sees(loop("len(a)", "i - k"), np.ones(3), np.ones(3), 0)
    assert "arith.select" in text.partition("} else {")[0]


def test_a_float32_accumulator_carries_no_flags():
    @lw.jit
    def mean_products(a, b, c, alpha):
        for i in range(c.shape[0]):
            for j in range(c.shape[1]):
                total = 0.0
                for k in range(a.shape[1]):
                    total += a[i, k] * b[k, j]
                c[i, j] = max(alpha * total / a.shape[1], 0)

    text = as_optimizer_sees(mean_products, *np.ones((3, 2, 2), np.float32), 0.1)
    assert "-> (f32) {" in text
    assert text.count("arith.mulf") == 2
