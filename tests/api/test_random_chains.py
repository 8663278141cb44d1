"""Whatever chain of methods is accepted keeps the results, in native code."""

import random
import re
from contextlib import suppress

import numpy as np
import pytest
import random_programs
from nests import outcome

import loopwright as lw
from loopwright.dialects import parse

ROW = re.compile(r"^( *)(?:for (\S+) in|(S\d+):)", re.MULTILINE)


def random_call(draw, outline):
    """A method's name and arguments that have a fair chance of being accepted."""
    rows = [(len(indent), loop, statement) for indent, loop, statement in ROW.findall(outline)]
    at = draw.choice([i for i, (_, loop, _) in enumerate(rows) if loop])
    depth, loop, _ = rows[at]
    end = next((i for i in range(at + 1, len(rows)) if rows[i][0] <= depth), len(rows))
    inner = [name for _, name, _ in rows[at + 1 : end] if name] or [loop]
    held = list(dict.fromkeys(name for *_, name in rows[at + 1 : end] if name))
    later = next((name for d, name, _ in rows[end:] if name and d == depth), loop)
    size, cut, some = draw.choice([2, 3, 4]), draw.randrange(len(held)), draw.choice(inner)
    plain = "reverse trim separate split_at_pivot distribute_fully sink_sequential parallelize"
    plain += " separate_full_tiles peel split unswitch unroll"
    sized = "strip_mine vectorize vectorize_reduction jam unroll pipeline tile_time wavefront"
    return draw.choice(
        [
            *((name, loop) for name in plain.split()),
            *((name, loop, size) for name in sized.split()),
            *((name, loop, inner[0]) for name in ("interchange", "coalesce")),
            ("permute", *draw.sample([loop, *inner[:2]], len(inner[:2]) + 1)),
            ("tile", {loop: size, inner[0]: 2}),
            ("skew", some, loop, draw.choice([-1, 1, 2])),
            ("sink", loop, some),
            ("strip_mine_and_sink", loop, size, some),
            ("fuse", loop, later),
            ("shift", loop, {draw.choice(held): draw.choice([-1, 1, 2])}),
            ("distribute", loop, *filter(None, draw.sample([held[:cut], held[cut:]], 2))),
            ("expand", loop, draw.choice(held)),
            ("pack", loop, draw.choice([[some], [loop], [some, loop]]), draw.random() < 0.5),
            ("tile_elements", loop, draw.choices([-3, 2, 4], k=draw.randint(1, 2))),
        ]
    )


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
