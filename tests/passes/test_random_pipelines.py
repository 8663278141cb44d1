"""Any sequence of passes keeps the results of any program.

For a longer search: `python tests/passes/test_random_pipelines.py SECONDS [TEXT]`, with tests/ on
PYTHONPATH. Each pipeline then has a row of PASSES that holds TEXT.
"""

import random
import sys
import time
from functools import cache
from itertools import count

import pytest
import random_programs
from nests import outcome
from pass_rows import PASSES, run

from loopwright.dialects import parse

MAX_OPS = 1500  # a pipeline stops here, as unrolling again and again is slow and shows nothing new


@cache
def expected(seed):
    return outcomes(parse(random_programs.program(seed)))


def outcomes(module):
    return [outcome(module, random_programs.arguments(*sizes)) for sizes in random_programs.SIZES]


def check(seed, rows):
    """Returns the rows that fired."""
    module = parse(random_programs.program(seed))
    fired = [row for row in rows if len(module.walk()) < MAX_OPS and run(row, module)]
    if fired:
        assert outcomes(module) == expected(seed), f"program({seed}) after {','.join(rows)}"
    return fired


def random_pipeline(seed, focus=""):
    draw = random.Random(seed)
    rows = draw.choices(PASSES, k=draw.randint(1, 3))
    rows.insert(draw.randint(0, len(rows)), draw.choice([row for row in PASSES if focus in row]))
    return rows


@pytest.mark.parametrize("row", PASSES)
def test_each_pass_fires_and_keeps_results(row):
    assert any(check(seed, [row]) for seed in range(100))


@pytest.mark.parametrize("seeds", [range(start, start + 10) for start in range(0, 40, 10)], ids=str)
def test_random_pipelines_keep_results(seeds):
    fired = [row for seed in seeds for row in check(seed, random_pipeline(seed))]
    assert len(fired) >= 5


def search(seconds, focus=""):
    end = time.monotonic() + float(seconds)
    for seed in count(random.randrange(1 << 30)):
        rows = random_pipeline(seed, focus)
        print(seed, ",".join(rows), flush=True)
        check(seed, rows)
        if time.monotonic() > end:
            return


if __name__ == "__main__":
    search(*sys.argv[1:])
