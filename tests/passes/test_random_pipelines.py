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

from loopwright.dialects import parse, to_text
from loopwright.passes.context import Context
from loopwright.passes.manager import PassManager, Timings
from loopwright.passes.pipeline import parse_pipeline

# A row is written as in --pass-pipeline. Where a pass needs others to prepare the way, the row
# lists those first; it fires if its last pass changes the program.
PASSES = [
    "canonicalize",
    "cse",
    "lower-affine",
    "affine-loop-unroll{unroll-factor=3 cleanup-unroll}",
    "affine-loop-unroll{unroll-factor=-1 unroll-full-threshold=6}",
    "affine-loop-unroll{unroll-factor=2 unroll-num-reps=2 unroll-up-to-factor}",
    "lower-affine,scf-for-loop-unroll{unroll-factor=3}",
    "lower-affine,test-loop-unrolling{unroll-factor=2 loop-depth=1 annotate}",
    "affine-loop-unroll-jam{unroll-jam-factor=2}",
    "affine-loop-unroll-jam{unroll-jam-factor=3}",
    "affine-loop-coalescing",
    "lower-affine,affine-loop-coalescing",
    "affine-loop-normalize{promote-single-iter}",
    "promote-single-iteration-loops",
    "lower-affine,scf-for-loop-peeling{skip-partial=false}",
    "lower-affine,scf-for-loop-peeling{peel-front}",
    "affine-parametric-tile{size-arguments=7,6,7}",
    "map-loops-to-processors{grid=2,3}",
    "affine-loop-tile{tile-size=3}",
    "affine-loop-tile{tile-sizes=4,2 separate}",
    "affine-loop-tile{cache-size=1}",
    "affine-loop-strip-mine-and-sink{size=4}",
    "affine-loop-permute{permutation-map=1,0}",
    "affine-loop-sink-sequential",
    "affine-loop-skew{factor=2}",
    "affine-loop-body-skew{shifts=0,2}",
    "affine-loop-distribute",
    "affine-loop-fusion",
    "affine-loop-distribute,affine-loop-fusion{maximal}",
    "affine-parallelize{parallel-reductions}",
    "lower-affine,scf-pipeline",
    "lower-affine,scf-pipeline{stages=4}",
    "loop-split",
    "loop-unswitch",
    "affine-loop-invariant-code-motion",
    "affine-scalrep",
    "affine-super-vectorize{virtual-vector-size=4 vectorize-reductions}",
    "affine-super-vectorize{virtual-vector-size=3 test-fastest-varying=1}",
    "affine-data-copy-generate",
    "affine-data-copy-generate{fast-mem-capacity=1 fast-mem-space=0}",
    "affine-data-copy-generate{generate-dma fast-mem-capacity=1}",
    "affine-data-copy-generate{generate-dma skip-non-unit-stride-loops}",
    "affine-data-copy-generate{generate-dma fast-mem-capacity=1},affine-pipeline-data-transfer",
    "affine-loop-tile{tile-size=4},affine-data-copy-generate{generate-dma fast-mem-capacity=1},"
    "affine-pipeline-data-transfer",
    "affine-data-copy{memref-filter}",
    "affine-data-copy{for-memref-region}",
]
MAX_OPS = 1500  # a pipeline stops here, as unrolling again and again is slow and shows nothing new


@cache
def expected(seed):
    return outcomes(parse(random_programs.program(seed)))


def outcomes(module):
    return [outcome(module, random_programs.arguments(*sizes)) for sizes in random_programs.SIZES]


def run(row, module):
    """Whether the row fired. The manager verifies the IR after each pass."""
    manager = PassManager(Context(report=lambda _: None), Timings(), observe=lambda *_: None)
    *preparation, last = parse_pipeline(row)
    manager.run(preparation, module)
    before = to_text(module)
    manager.run([last], module)
    return to_text(module) != before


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
