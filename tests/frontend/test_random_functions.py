"""Random functions of loops give what Python gives."""

import os

import numpy as np
import pytest
from python_functions import RandomFunction, Undefined, assert_same

import loopwright as lw

SEEDS = range(*map(int, os.environ.get("LOOPWRIGHT_SEEDS", "0:60").split(":")))


def run_both(seed):
    """The number of inputs for which Python had a result to compare with."""
    made, compared = RandomFunction(seed), 0
    jitted, watched = lw.jit(made.plain()), made.watched()
    for draw in range(3):
        theirs, ours = made.arguments(draw), made.arguments(draw)
        try:
            with np.errstate(all="ignore", divide="raise", invalid="raise"):
                expected = watched(*theirs)
        except (Undefined, ArithmeticError, ValueError):
            continue
        assert_same([jitted(*ours), ours], [expected, theirs])
        compared += 1
    return compared


@pytest.mark.parametrize("first", SEEDS[::10])
def test_random_functions_agree_with_python(first):
    compared = 0
    for seed in range(first, first + 10):
        try:
            compared += run_both(seed)
        except Exception as error:
            error.add_note(f"seed {seed}:\n{RandomFunction(seed).marked}")
            raise
    assert compared >= 10
