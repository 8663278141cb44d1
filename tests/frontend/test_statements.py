"""Loops, branches, jumps, calls and new arrays do what they do in Python."""

import os
import re
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from python_functions import agrees, define

import loopwright as lw

RAMP = np.arange(7.0)


@lw.jit
def visited(start, stop, step):
    count = last = total = 0
    for last in range(start, stop, step):
        count += 1
        total = total * 3 + last
    return count, last, total


def test_a_range_may_have_any_bounds_and_any_step():
    for bounds in product((-4, 0, 5), (-5, 0, 1, 6), (-7, -2, -1, 1, 3)):
        agrees(visited, *bounds)
    with pytest.raises(ValueError, match="must not be zero"):
        visited(0, 1, 0)


@pytest.mark.parametrize("size", [0, 1, 7])
def test_loops_run_over_arrays_tuples_and_iterators(size):
    def f(a, m):
        total = 0.0
        for i, (x, k) in enumerate(zip(reversed(a), range(9, 0, -2), strict=False), 1):
            total = total * 2 + i * x - k
        for row in m:
            for x in row:
                total += x * len(row)
        for dy, dx in (0, 1), (-1, 2):
            total += dy - dx
        return total

    agrees(f, RAMP[:size], np.ones((size, 3)))


def test_jumps_leave_the_loop_that_they_are_in():
    @lw.jit
    def search(m, wanted):
        skipped = 0
        for i in range(m.shape[0]):
            for j in range(m.shape[1]):
                if m[i, j] % 3 == 0:
                    skipped += 1
                    continue
                if m[i, j] > 2 * wanted:
                    break
                if m[i, j] == wanted:
                    return i, j, skipped
            else:
                skipped += 100
        return -1, -1, skipped

    for wanted in 0, 3, 4, 11, 50:
        agrees(search, np.arange(12).reshape(3, 4), wanted)


def test_while_loops_test_anew_what_their_bodies_change():
    def insertion_sort(a):
        for i in range(1, len(a)):
            while i > 0 and a[i - 1] > a[i]:
                a[i - 1], a[i] = a[i], a[i - 1]
                i -= 1

    def collatz(n):
        steps = 0
        while True:
            if n == 1:
                return steps
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1

    agrees(insertion_sort, np.random.default_rng(0).random(30))
    assert agrees(collatz, 27) == 111


def test_conditions_stop_early_and_give_their_operands():
    @lw.jit
    def f(a, i):
        return (
            0 <= i < len(a) and a[i] > 2,
            i or 9,
            i != 0 and 10 // i,
            i in (1, 3),
            a.shape == (7,),
        )

    for i in -1, 0, 3, 7:
        agrees(f, RAMP, i)


def test_a_variable_that_no_iteration_assigned_is_unbound():
    @lw.jit
    def last(a):
        for x in a:
            found = x
        return found

    assert last(RAMP) == 6
    with pytest.raises(UnboundLocalError, match="'found'"):
        last(RAMP[:0])


def test_raise_and_assert_give_their_exception_and_the_line():
    @lw.jit
    def f(n):
        assert n != 1, "one: not allowed"
        if n < 0:
            raise ValueError("negative")
        return n

    assert f(2) == 2
    with pytest.raises(AssertionError, match="one: not allowed"):
        f(1)
    with pytest.raises(ValueError, match="negative") as caught:
        f(-1)
    assert 'raise ValueError("negative")' in caught.value.__notes__[0]


def test_new_arrays_have_numpys_shapes_and_types():
    def f(a, n):
        scratch = np.empty((2, n), dtype=a.dtype)
        scratch.fill(3)
        alike = np.zeros_like(a), np.ones_like(a, float), np.empty_like(a).shape, a.copy()
        return np.zeros(n), np.ones((n, 2), np.uint8), np.full(a.shape, n), scratch, alike

    for n in 0, 3:
        agrees(f, np.arange(6, dtype=np.uint16).reshape(2, 3), n)


def test_an_array_made_in_each_iteration_starts_as_zeros_and_does_not_stop_the_optimizer():
    @lw.jit(threads=1)
    def product(a, b, out, width):
        for i in range(a.shape[0]):
            row = np.zeros(width + 1)
            for k in range(a.shape[1]):
                for j in range(width):
                    row[j] += a[i, k] * b[k, j]
            for j in range(width):
                out[i, j] = row[j]

    a, b, out = np.random.default_rng(0).random((3, 13, 13))
    agrees(product, a, b, out, 11)
    agrees(product, a[:0], b, out, -5)
    assert ".pack(" in str(product.schedule)


def test_rows_unpack_and_are_filled_and_lists_stand_for_tuples():
    @lw.jit
    def f(points):
        out = np.ones([len(points), 2])
        for i, (x, y, z) in enumerate(points):
            out[i, :] = x * y - z
            for k in [1, 2]:
                out[i, 0] += k in [2, 3]
        points[:] = 7
        return out

    agrees(f, np.arange(12).reshape(4, 3))
    with pytest.raises(ValueError, match="length is not 3"):
        f(np.arange(12).reshape(3, 4))


def test_an_argument_that_is_returned_is_the_same_object():
    assert lw.jit(lambda a: (1, a))(RAMP)[1] is RAMP


@lw.jit
def shifted(a, by=1, *, scale=2.0):
    out = np.empty_like(a)
    for i in range(len(a)):
        out[i] = a[i - by] * scale
    return out


def test_jitted_functions_call_each_other_with_keywords_and_defaults():
    def f(a):
        return shifted(shifted(a), scale=0.5, by=3)

    agrees(f, RAMP)
    agrees(shifted, RAMP, scale=3)
    agrees(shifted, by=2, a=RAMP)


def test_none_strings_and_functions_select_a_version():
    @lw.jit
    def f(a, weights=None, mode="plain", then=abs):
        x = a[1] if weights is None else a[1] * weights[2]
        return then(-x if mode == "negated" else x)

    results = f(RAMP), f(RAMP, RAMP), f(RAMP, None, "negated", float), f(RAMP, then=np.exp2)
    assert results == (1, 2, -1, 2)
    g = lw.jit(lambda a, b, c: c if b is None else a)
    assert [g(1, None, 2), g(3, None, 4), g(5, 6, None), g(7, 8, None)] == [2, 4, 5, 7]


@pytest.mark.parametrize("steps", [0, 1, 4, 5])
def test_arrays_are_swapped_and_replaced_round_loops(steps):
    def f(a, steps):
        first, u, v = a, a.copy(), np.zeros_like(a)
        for t in range(steps):
            u, v = v, u
            if t % 2:
                u = v = shifted(v)
            k = 0
            while k < t:
                first, k = shifted(first), k + 1
            u[0] += v[1] + first[2]
        return u, v, first

    agrees(f, RAMP, steps)


def test_a_loop_that_makes_an_array_each_step_frees_the_last(tmp_path):
    script = tmp_path / "steps.py"
    script.write_text("""
import resource, numpy as np, loopwright as lw

@lw.jit(threads=1)
def evolve(u, steps):
    for _ in range(steps):
        new = u.copy()
        new[0] += 1
        u = new
    return u

evolve(np.ones(1 << 17), 1)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
assert evolve(np.ones(1 << 17), 300)[0] == 301
assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 1.5 * before
""")
    subprocess.run([sys.executable, script], check=True)


def test_a_change_to_a_global_or_a_closure_is_seen():
    scale, table = 2, np.zeros(3)

    @lw.jit
    def closure(i):
        return table[i] * scale

    f = lw.jit(define("def f(x):\n    return inner(x) + OFFSET\n", OFFSET=1, inner=closure))
    assert f(0) == 1
    table[0] = 5
    assert f(0) == 11
    scale = 3
    assert f(0) == 16
    f.py_func.__globals__["OFFSET"] = 0.5
    assert f(0) == 15.5


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("b = [1, 2]", "use a tuple, or an array"),
        ("print(n)", "print it outside"),
        ("b = a + 1", "loop over its elements"),
        ("a[1:] = 0", "loop over the range"),
        ("b = a.sum()", "write a loop"),
        ("b = np.sum(a)", "accumulate in a loop"),
        ("b = a[n / 2]", "or // for /"),
        ("b = a[0, 0]", "too many subscripts"),
        ("b = plain(n)", "decorate it with @lw.jit"),
        ("b = nowhere", "'nowhere' is not defined"),
        ("b = a if n else 0", "give it one type"),
        ("b = 1j * n", "expected a number"),
        ("b, c = a.shape", "cannot unpack a tuple of 1 into 2"),
        ("b = LIST[0]", "make it a tuple or an array"),
        ("b = a[0] & 1", "convert with int or float"),
        ("b = os.getpid()", "call it outside"),
        ("import sys", "import outside"),
        ("yield n", "fill an array"),
        ("return range(n)", "can be returned"),
        ("b = f(a, n)", "write the recursion as a loop"),
    ],
)
def test_unsupported_code_is_shown_with_what_to_write(line, advice):
    text = f"@lw.jit\ndef f(a, n):\n    n += 1\n    {line}\n"
    f = define(text, plain=lambda x: x, LIST=[1], os=os)
    with pytest.raises(lw.CompileError, match=re.escape(advice)) as caught:
        f(RAMP, 1)
    assert caught.value.diagnostic.location.line == 4
    assert line in str(caught.value)


def test_an_error_in_a_callee_shows_the_call_too():
    with pytest.raises(lw.CompileError, match=r"(?s)empty_like.*shifted is called here"):
        lw.jit(lambda n: shifted(n))(1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a[0] = a[1]", "not a 1-dimensional array"),
        ("return len(range(3))", "not a range"),
        ("x, *y = a.shape", "name each part"),
        ("for i, j in np.ndindex(a.shape): pass", "nest loops"),
    ],
)
def test_a_refusal_speaks_of_what_was_written(line, message):
    with pytest.raises(lw.CompileError, match=message):
        lw.jit(define(f"def f(a):\n  {line}\n"))(np.ones((2, 2)))
