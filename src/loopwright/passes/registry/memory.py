"""The passes that save, stage or overlap a loop's memory traffic."""

from ..options import BOOLEAN, Option, integer
from .row import FUNCTION, Pass

PASSES = (
    Pass(
        "affine-loop-invariant-code-motion",
        FUNCTION,
        "move what every iteration does alike ahead of the loop",
        "memory.hoist",
    ),
    Pass(
        "affine-scalrep",
        FUNCTION,
        "forward stores to loads, drop dead stores, and carry accumulators as iter_args",
        "memory.scalar_replace",
    ),
    Pass(
        "affine-data-copy-generate",
        FUNCTION,
        "stage what each nest reads and writes in a fast memory",
        "memory.copy",
        options=(
            Option("fast-mem-capacity", integer(at_least=0), None, "in KiB; by default unlimited"),
            Option("fast-mem-space", integer(at_least=0), 1, "the memory space of the buffers"),
            Option("generate-dma", BOOLEAN, False, "copy by DMA, not element by element"),
            Option("skip-non-unit-stride-loops", BOOLEAN, False, "copy inside loops over tiles"),
            Option("slow-mem-space", integer(at_least=0), 0, "copy the memrefs in this space"),
            Option("tag-mem-space", integer(at_least=0), 0, "the memory space of DMA tags"),
        ),
        ignored=(Option("min-dma-transfer", integer(at_least=0)),),
    ),
    Pass(
        "affine-data-copy",
        FUNCTION,
        "copy what each nest uses, or a part of it, into buffers in the same memory",
        "memory.copy_nests",
        options=(
            Option("capacity-kib", integer(at_least=0), None, "by default unlimited"),
            Option("for-memref-region", BOOLEAN, False, "only what the first load reads"),
            Option("memref-filter", BOOLEAN, False, "only the first load's memref"),
        ),
        upstream_flag="test-affine-data-copy",
    ),
    Pass(
        "affine-pipeline-data-transfer",
        FUNCTION,
        "double-buffer incoming DMA transfers, and start each an iteration early",
        "memory.pipeline_transfers",
    ),
    Pass(
        "scf-pipeline",
        FUNCTION,
        "overlap the iterations of each scf.for, with its loads some iterations ahead",
        "pipelining.automatic",
        options=(Option("stages", integer(2, at_most=64), 2, "how many iterations overlap"),),
    ),
    Pass(
        "test-scf-pipelining",
        FUNCTION,
        "pipeline each scf.for by the stages that its attributes give",
        "pipelining.annotated",
        options=(
            Option("annotate", BOOLEAN, False, "mark each op with its part of the pipeline"),
            Option("no-epilogue-peeling", BOOLEAN, False, "drain the pipeline inside the loop"),
        ),
    ),
)
