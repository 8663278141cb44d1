"""A step that is refused says where, why, and what to try."""

import pickle
import re

import numpy as np
import pytest
from numpy.typing import NDArray
from oracles import ROOT

import loopwright as lw
from loopwright import ScheduleError

Bytes = NDArray[np.uint8]


@lw.jit
def smear(a):
    for i in range(1, a.shape[0]):
        for j in range(a.shape[1] - 1):
            a[i, j] = a[i - 1, j + 1] + 1


@lw.jit
def stepping(a, b):
    for i in range(len(a)):
        b[i] = 0
        for j in range(3, a.shape[1]):
            a[i, j] = a[i, j - 3] + b[i]
    for k in range(len(b)):
        if b[k] > 0:
            break
        b[k] = 1


@lw.jit
def seidel(a):
    for i in range(1, a.shape[0]):
        for j in range(1, a.shape[1]):
            for k in range(a.shape[2]):
                a[i, j, k] += a[i - 1, j, k] + a[i, j - 1, k]


@lw.jit
def running(a):
    for i in range(1, a.shape[0]):
        for j in range(1, a.shape[1]):
            a[i, j] = a[i - 1, j] + a[i, j - 1]


def total(a):
    s = 0
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            s += a[i, j]
    return s


def refusal_of(text):
    with pytest.raises(ScheduleError) as caught:
        eval(text)
    return caught.value


def test_interchange_refuses_to_reverse_a_dependence():
    with pytest.raises(ScheduleError, match="read before it is written") as caught:
        smear.interchange("i", "j")
    assert caught.value.refusal.dependence.vector == (1, -1)


@pytest.mark.parametrize("shape", [(0, 4), (1, 1), (3, 7), (8, 5)])
def test_skewing_makes_the_interchange_legal(shape):
    expected = np.random.default_rng(0).integers(100, size=shape)
    actual = expected.copy()
    smear.py_func(expected)
    smear.skew("j", by="i").interchange("i", "j")(actual)
    np.testing.assert_array_equal(actual, expected)


def test_the_error_shows_both_accesses_two_iterations_and_a_remedy(monkeypatch):
    monkeypatch.chdir(ROOT / "tests" / "api")
    error = refusal_of('smear.interchange("i", "j")')
    assert str(error).splitlines() == [
        "cannot interchange i and j: a value would be read before it is written",
        f"  test_refusals.py:{smear.py_func.__code__.co_firstlineno + 4}",
        "    a[i, j] = a[i - 1, j + 1] + 1",
        "    ^^^^^^^   ~~~~~~~~~~~~~~~ read here",
        "    written here",
        "  (i=1, j=1) writes a[1, 1] and (i=2, j=0) reads it; "
        "with j outermost the read comes first.",
        '  help: skew first: smear.skew("j", by="i").interchange("i", "j")',
    ]
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_iterations_of_a_loop_that_counts_down_are_the_users():
    @lw.jit
    def backwards(a):
        for i in range(9, 0, -2):
            a[i] = a[i + 2]

    with pytest.raises(ScheduleError, match=re.escape("(i=9) writes a[9] and (i=7) reads it")):
        backwards.parallelize("i")


def test_the_error_quotes_mlir_too():
    function = lw.compile((ROOT / "examples" / "diagonal.mlir").read_text(), optimize=False)
    with pytest.raises(ScheduleError) as caught:
        function.parallelize("i")
    assert re.search(r"affine.load .*\n *~+ read here", str(caught.value))
    assert re.search(r"affine.store .*\n *\^+ written here", str(caught.value))


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("smear.tile(i=4, j=4)", 'smear.skew("j", by="i").tile({"i": 4, "j": 4})'),
        ('smear.parallelize("i")', 'smear.parallelize("j")'),
        ('smear.unroll("j")', 'smear.unroll("j", 4)'),
        ('smear.vectorize("j", 4).parallelize("j")', '("j", 64).parallelize("j.outer")'),
        ('stepping.vectorize("j", 8)', 'stepping.vectorize("j", 3)'),
        ('stepping.interchange("i", "j")', '.distribute_fully("i").interchange("i", "j")'),
        ('stepping.distribute("i", ["S1"], ["S0"])', 'stepping.distribute_fully("i")'),
        ('seidel.interchange("i", "k")', 'seidel.permute("k", "j", "i")'),
        ('running.parallelize("i")', '.skew("j", by="i").interchange("i", "j").parallelize("i")'),
    ],
)
def test_the_help_is_python_that_works(text, remedy):
    help_line = str(refusal_of(text)).splitlines()[-1]
    assert help_line.endswith(remedy)
    assert eval(help_line.split(": ", 2)[2]).mlir


def test_there_is_no_help_where_nothing_helps():
    assert "help" not in str(refusal_of('smear.reverse("i")'))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('smear.reverse("x")', "cannot find x: there is no such loop; the function has i, j"),
        ('smear.skew("j", by="x")', "cannot find x: there is no such loop; the nest of j has i, j"),
        ('smear.strip_mine("j", 4).peel("j")', "has made it into j.outer and j.inner"),
        ('smear.interchange("i", "i")', "it names i twice"),
        ('stepping.reverse("k")', "one with a break or a return, takes no steps"),
        ('smear.shift("i", S7=1)', "it holds no statement S7"),
        ('smear.strip_mine("i", 0)', "the tile size must be at least 1"),
        ('smear.vectorize("j", 5000)', "at most 1024 iterations"),
        ('smear.pipeline("j", 1)', "the number of stages must be from 2"),
    ],
)
def test_a_step_that_does_not_fit_the_function_is_refused_at_once(text, message):
    assert message in str(refusal_of(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('smear.interchange("i")', "interchange(outer, inner): missing a required argument"),
        ('smear.interchange("i", 0)', "'inner' must be a name in quotes, not 0"),
        ('smear.unroll("j", 2.0)', "'factor' must be an integer"),
        ('smear.unroll("j", True)', "'factor' must be an integer"),
        ('smear.strip_mine("j", 2**70)', "'size' must be an integer within 2**20"),
        ("smear.permute()", "but there is none"),
        ("smear.tile({})", "must be a dict from one name or more to integers"),
        ('smear.distribute("i", "S0")', "each of 'parts' must be a list of one name or more"),
        ('smear.split("j", 4)', "strip_mine cuts a loop into tiles"),
        ('smear.peel("j").clear_boundaries()', "must be the first step"),
    ],
)
def test_a_bad_argument_is_a_usage_error(text, message):
    with pytest.raises(lw.UsageError, match=re.escape(message)):
        eval(text)


def test_a_step_is_checked_again_for_the_real_types():
    function = lw.jit(total)
    with pytest.raises(ScheduleError, match=r"(?s)fast_math=True allows it.*legal for integers"):
        function.interchange("i", "j")
    numbers = np.arange(12).reshape(3, 4)
    function(numbers)
    swapped = function.interchange("i", "j")
    assert swapped(numbers) == 66
    with pytest.raises(ScheduleError, match="cannot interchange i and j"):
        swapped(numbers / 2)


def test_types_are_guessed_from_annotations_defaults_and_uses():
    @lw.jit
    def cell(table, row):
        return table[row][0]

    @lw.jit
    def mixed(counts: Bytes, where, table, cube, n, x: np.float32, limit, step=2):
        rows, _, _ = cube.shape
        for i in range(0, n + rows, step):
            place = where[i]
            if i < limit:
                counts[place] += cell(table, i) > x

    types = "xi8>", "?xi64>", "?x?xf64>", "?x?x?xf64>", "index", "f32", "index", "index"
    assert re.search(", ".join(rf"%\w+: \S*?{re.escape(each)}" for each in types), mixed.mlir)


def test_where_types_cannot_be_guessed_the_first_call_checks():
    @lw.jit
    def fill(a, shape):
        rows, columns = shape
        for i in range(1, rows):
            for j in range(columns):
                a[i, j] = a[i - 1, j]

    with pytest.raises(ScheduleError, match="cannot reverse i"):
        fill.reverse("i")(np.zeros((3, 3)), (3, 3))
    with pytest.raises(lw.CompileError, match="call the function first"):
        _ = fill.mlir
