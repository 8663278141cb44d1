"""Each loop pass, with options that make it fire, for tests that try them all."""

from loopwright.dialects import to_text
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


def run(row, module):
    """Whether the row fired. The manager verifies the IR after each pass."""
    manager = PassManager(Context(report=lambda _: None), Timings(), observe=lambda *_: None)
    *preparation, last = parse_pipeline(row)
    manager.run(preparation, module)
    before = to_text(module)
    manager.run([last], module)
    return to_text(module) != before
