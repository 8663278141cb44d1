"""Whatever chain of methods is accepted keeps the results, in native code."""

import random
from contextlib import suppress

import numpy as np
import pytest
import random_programs
from campaign.schedules import random_call
from nests import outcome

import loopwright as lw
from loopwright.dialects import parse


def random_chain(draw, function):
    """Also the names of the methods that were accepted."""
    accepted = []
    for _ in range(10):
        if len(accepted) < 4 and "for " in (outline := function.loops):
            name, *arguments = random_call(draw, outline)
            with suppress(lw.ScheduleError):
                function = getattr(function, name)(*arguments)
                accepted.append(name)
    return function.optimize() if draw.random() < 0.25 else function, accepted


def check(seed):
    draw, text = random.Random(seed), random_programs.program(seed)
    function, accepted = random_chain(draw, lw.compile(text, threads=2, optimize=False))
    for sizes in random_programs.SIZES:
        values = random_programs.arguments(*sizes)
        returned = function(*values)
        results = () if returned is None else np.atleast_1d(returned)
        actual = [np.asarray(value).tobytes() for value in (*results, *values)]
        assert actual == outcome(parse(text), random_programs.arguments(*sizes)), function.schedule
    return accepted


@pytest.mark.parametrize("seeds", [range(8), range(8, 16)])
def test_random_chains_of_methods_keep_results(seeds):
    assert len({name for seed in seeds for name in check(seed)}) >= 8
