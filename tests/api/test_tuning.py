"""Tuning: the search, with a pretended clock, and the whole, with a real one."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

import loopwright as lw
from loopwright.api.tuning.moves import neighbours
from loopwright.api.tuning.search import search
from loopwright.api.tuning.stopwatch import Stopwatch

SCRIPT = """
import sys, numpy as np, loopwright as lw

@lw.jit(threads=1)
def double(a):
    for i in range(len(a)):
        a[i] *= 2

if sys.argv[1] == "no fork":
    del sys.modules["os"].fork
print(double.unroll("i", 2).tune(np.ones(1000), seconds=60).schedule)
"""


@lw.jit(threads=1)
def bump(a):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            a[i, j] += 1


@lw.jit(threads=1)
def spin(a):
    while a[0] >= 0:
        a[0] = (a[0] + 1) % 5


def test_sizes_that_belong_together_change_together():
    tiled = bump.tile(i=4, j=8).vectorize("j.inner", 8).jam("i.inner", 4)
    found = {
        " ".join(re.findall(r"\d+", repr(steps)))
        for group in neighbours(tiled.recipe.steps)
        for steps in group
    }
    assert {"5 8 8 5", "4 16 16 4", "2 16 16 2", "4 8 8", "4 8 4"} <= found
    assert "4 8 16 4" not in found


def test_packing_goes_along_with_the_steps_on_its_loops():
    packed = bump.pack("j", ["j"]).vectorize("j.pack", 4).parallelize("i")
    plainer = [repr(steps) for steps in neighbours(packed.recipe.steps)[-1]]
    assert plainer[:2] == ['(pack("j", ["j"]), vectorize("j.pack", 4))', '(parallelize("i"),)']


def test_the_search_climbs_to_the_fastest_schedule(monkeypatch):
    start = bump.unroll("j", 2)._prepare()
    monkeypatch.setattr(type(start), "kernel", lambda prepared: repr(prepared.recipe.steps))

    def time(steps):
        factor = re.search(r"\d+", steps)
        return 1 + abs(int(factor[0]) - 12) if factor else 50

    *_, best = search(start, time)
    assert repr(best.steps) == '(unroll("j", 12),)'
    assert best.speedup == pytest.approx(11)


def test_each_timed_call_gets_a_fresh_copy_that_is_laid_out_alike():
    view, seen = np.arange(24.0).reshape(4, 6)[::-1, 1::2], set()

    def spoil(array):
        seen.add((array.strides, array.ctypes.data % 64, array.tobytes()))
        array[...] = -1

    Stopwatch([view]).time(spoil)
    assert seen == {(view.strides, view.ctypes.data % 64, view.tobytes())}
    assert view.min() == 1


def test_tuning_leaves_the_arguments_alone_even_in_shared_memory(tmp_path):
    a = np.memmap(tmp_path / "a", np.float32, "w+", shape=(30, 50))
    start = bump.as_written()  # which has no neighbours, so the search ends with one timing
    tuned = start.tune(a, seconds=60)
    assert tuned is not start
    assert not a.any()
    tuned(a)
    assert (a == 1).all()


def test_tuning_stops_a_call_that_never_ends():
    assert spin.tune(np.zeros(1), seconds=0.5) is spin


def test_the_winner_is_kept_for_other_processes_and_a_terminal_sees_a_bar(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    first, second = (
        subprocess.run(
            [sys.executable, tmp_path / "script.py", mode],
            env={**os.environ, "FORCE_COLOR": "1", "TERM": "xterm"},
            capture_output=True,
            text=True,
            check=True,
        )
        for mode in ("search", "no fork")
    )
    assert first.stdout == second.stdout
    assert first.stdout.startswith("double.")
    assert re.search(r"tuning double.*\d+ timed", first.stderr)


def test_an_error_in_the_call_reaches_the_caller():
    with pytest.raises(IndexError, match=r"test_tuning\.py"):
        spin.tune(np.zeros(0), seconds=60)


@pytest.mark.parametrize("seconds", [0, -1, "1", float("nan"), float("inf")])
def test_the_time_must_be_positive(seconds):
    with pytest.raises(lw.UsageError, match="seconds must be a positive number"):
        bump.tune(np.zeros((2, 2)), seconds=seconds)
