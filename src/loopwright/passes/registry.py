"""Every pass, declared once. Flags, pipelines and --help all come from this table.

To add a pass, add a row here and a function `(op, context, **options)` in a module of this folder.
That module is imported only when the pass runs, so a pass costs nothing at start-up.
"""

from __future__ import annotations

from typing import NamedTuple

from .options import (
    BOOLEAN,
    NON_NEGATIVE,
    POSITIVE,
    Option,
    choice,
    integer,
    list_of,
    settings,
    text,
)

# The ops that a pass can run on. Given any other op, it runs on each of these inside it.
MODULE = ("builtin.module",)
FUNCTION = ("func.func",)
KERNEL = ("func.func", "cuda_tile.entry")
GPU_OR_FUNCTION = ("func.func", "gpu.func")
ANY_OP = ()


class Pass(NamedTuple):
    flag: str
    anchors: tuple[str, ...]
    summary: str
    implementation: str  # `module.function`, in this folder
    options: tuple[Option, ...] = ()
    ignored: tuple[Option, ...] = ()  # upstream's options that have nothing to steer here


THREADS = Option("threads", integer(at_least=1), 1, "the number of threads to optimize for")
LIBRARY = Option("library", text("FILE"), None, "changes to the default operator library, in TOML")

_FACTOR = integer(at_least=-1)._replace(
    description="a positive integer, or -1 for all iterations",
    convert=lambda text: integer(at_least=-1).convert(text) or None,
)
_UP_TO_FACTOR = Option("unroll-up-to-factor", BOOLEAN, False, "unroll shorter loops fully")
_SCF_UNROLL = (
    _UP_TO_FACTOR,
    Option("loop-depth", integer(at_least=0), 0, "how many scf.for are around those to unroll"),
    Option("annotate", BOOLEAN, False, "mark each op with the number of its copy"),
)
_TILE_SIZE = integer(at_least=1, at_most=1 << 24)
_OFFSET = integer(at_least=-(1 << 16), at_most=1 << 16)
_PERMUTATION = Option(
    "permutation-map", list_of(integer(at_least=0)), (), "the new place of each loop, from 0"
)

_PASSES = (
    Pass(
        "optimize",
        MODULE,
        "tile, pack, vectorize and parallelize loop nests for this CPU",
        "optimize.optimize",
        options=(THREADS,),
    ),
    Pass(
        "canonicalize",
        ANY_OP,
        "fold constants, simplify maps, loops and ifs, and remove dead code",
        "cleanup.canonicalize",
        ignored=(
            Option("top-down", BOOLEAN),
            Option("region-simplify", choice("disabled", "normal", "aggressive")),
            Option("max-iterations", integer(at_least=-1)),
            Option("max-num-rewrites", integer(at_least=-1)),
            Option("test-convergence", BOOLEAN),
            Option("disable-patterns", list_of(text())),
            Option("enable-patterns", list_of(text())),
        ),
    ),
    Pass("cse", ANY_OP, "compute each pure value, and load each element, only once", "cleanup.cse"),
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
    *(
        Pass(
            flag,
            FUNCTION,
            "copy what each nest uses, or a part of it, into buffers in the same memory",
            "memory.copy_nests",
            options=(
                Option("capacity-kib", integer(at_least=0), None, "by default unlimited"),
                Option("for-memref-region", BOOLEAN, False, "only what the first load reads"),
                Option("memref-filter", BOOLEAN, False, "only the first load's memref"),
            ),
        )
        for flag in ("affine-data-copy", "test-affine-data-copy")
    ),
    Pass(
        "affine-pipeline-data-transfer",
        FUNCTION,
        "double-buffer incoming DMA transfers, and start each an iteration early",
        "memory.pipeline_transfers",
    ),
    Pass(
        "affine-super-vectorize",
        FUNCTION,
        "run one loop of each nest in the lanes of vectors, where dependences allow",
        "vectors.vectorize",
        options=(
            Option("virtual-vector-size", list_of(integer(at_least=1)), (), "the number of lanes"),
            Option(
                "test-fastest-varying",
                list_of(integer(at_least=0)),
                (),
                "the axis that lanes must run along; 0 is the last",
            ),
            Option("vectorize-reductions", BOOLEAN, False, "also loops that carry reductions"),
        ),
    ),
    Pass(
        "lower-affine",
        ANY_OP,
        "rewrite affine ops as arith, scf, memref and vector ops",
        "lowering.lower_affine",
    ),
    Pass(
        "loop-split",
        KERNEL,
        "cut loops where a condition on the induction variable changes",
        "splitting.split",
        options=(
            Option(
                "split-threshold",
                integer(at_least=0),
                1,
                "the ops that a branch must hold, unless one is heavy; 0 turns splitting off",
            ),
            Option("extended", BOOLEAN, False, "split cuda_tile loops in all the ways we know"),
        ),
    ),
    Pass(
        "loop-unswitch",
        KERNEL,
        "test loop-invariant conditions once, ahead of the loop",
        "splitting.unswitch",
    ),
    Pass("test-affine-loop-unswitch", KERNEL, "the same as --loop-unswitch", "splitting.unswitch"),
    Pass(
        "allow-fast-math",
        ANY_OP,
        "mark every floating-point op fastmath<fast>",
        "lowering.allow_fast_math",
    ),
    Pass(
        "convert-affine-to-loopschedule",
        FUNCTION,
        "turn each innermost affine loop into a hardware pipeline, at the least II",
        "loopschedule.convert",
        options=(
            LIBRARY,
            Option("forward-stores", BOOLEAN, False, "do not load what the iteration has stored"),
            Option("keep-accumulators", BOOLEAN, False, "keep a fixed element in a register"),
            Option("reuse-loads", BOOLEAN, False, "keep a window of elements in a shift register"),
            Option("flatten", BOOLEAN, False, "make one pipeline of a perfect nest"),
            Option("banking", choice("cyclic", "block"), None, "split memories that lack ports"),
            Option("banks", integer(at_least=2, at_most=64), 2, "into how many banks"),
            Option("bank-axis", integer(at_least=-64), -1, "along which axis; -1 is the last"),
        ),
    ),
    Pass(
        "verify-loopschedule",
        ANY_OP,
        "check each pipeline's II, latencies and ports against an operator library",
        "loopschedule.verify",
        options=(LIBRARY,),
    ),
    Pass(
        "affine-loop-unroll",
        GPU_OR_FUNCTION,
        "unroll innermost affine loops",
        "ranges.unroll_affine",
        options=(
            Option("unroll-factor", _FACTOR, 4, "copies of the body; -1 unrolls fully"),
            _UP_TO_FACTOR,
            Option(
                "unroll-full-threshold",
                integer(at_least=0),
                None,
                "with factor -1: unroll the loops of at most this many iterations, at any depth",
            ),
            Option("unroll-num-reps", integer(at_least=0), 1, "how many times to do it"),
            Option("cleanup-unroll", BOOLEAN, False, "unroll a cleanup loop of known length fully"),
        ),
    ),
    Pass(
        "scf-for-loop-unroll",
        GPU_OR_FUNCTION,
        "unroll the scf.for loops at one depth",
        "ranges.unroll_scf",
        options=(Option("unroll-factor", _FACTOR, 4, "copies; -1 unrolls fully"), *_SCF_UNROLL),
    ),
    Pass(
        "test-loop-unrolling",
        GPU_OR_FUNCTION,
        "upstream's name for scf-for-loop-unroll",
        "ranges.unroll_scf",
        options=(Option("unroll-factor", _FACTOR, 1, "copies; -1 unrolls fully"), *_SCF_UNROLL),
    ),
    Pass(
        "promote-single-iteration-loops",
        GPU_OR_FUNCTION,
        "replace each loop that runs once by its body, and remove those that never run",
        "ranges.promote",
    ),
    Pass(
        "affine-loop-unroll-jam",
        GPU_OR_FUNCTION,
        "unroll outermost affine loops, and fuse the copies of the loops inside them",
        "interleaving.jam",
        options=(Option("unroll-jam-factor", integer(at_least=1), 4, "iterations to interleave"),),
    ),
    Pass(
        "affine-loop-coalescing",
        GPU_OR_FUNCTION,
        "replace nested affine or scf loops by one",
        "ranges.coalesce",
    ),
    Pass(
        "affine-loop-normalize",
        GPU_OR_FUNCTION,
        "make affine loops count from zero in steps of one",
        "ranges.normalize",
        options=(Option("promote-single-iter", BOOLEAN, False, "remove loops that run once"),),
    ),
    Pass(
        "scf-for-loop-peeling",
        GPU_OR_FUNCTION,
        "give the last, partial step of each scf.for a loop of its own",
        "ranges.peel",
        options=(
            Option("peel-front", BOOLEAN, False, "peel the first iteration instead"),
            Option("skip-partial", BOOLEAN, True, "leave alone the loops inside a partial step"),
        ),
    ),
    Pass(
        "affine-parametric-tile",
        GPU_OR_FUNCTION,
        "tile perfect nests by sizes that the function takes as arguments",
        "interleaving.tile",
        options=(
            Option(
                "size-arguments",
                list_of(integer(at_least=0)),
                None,
                "their positions, outermost loop first; by default the first arguments",
            ),
        ),
    ),
    Pass(
        "test-affine-parametric-tile",
        GPU_OR_FUNCTION,
        "upstream's name for affine-parametric-tile",
        "interleaving.tile",
    ),
    Pass(
        "map-loops-to-processors",
        GPU_OR_FUNCTION,
        "deal the iterations of outermost loops out to a parallel grid of processors",
        "interleaving.spread",
        options=(Option("grid", list_of(integer(at_least=1)), (2,), "the extent of each axis"),),
    ),
    Pass(
        "test-mapping-to-processing-elements",
        GPU_OR_FUNCTION,
        "leave top-level loops the share of the ids that 'new_processor_id_and_range' ops give",
        "interleaving.map_to_given_ids",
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
    Pass(
        "ssp-schedule",
        MODULE,
        "solve the scheduling problems written in the ssp dialect",
        "ssp.schedule",
        options=(
            Option(
                "scheduler",
                choice("simplex", "lp", "cpsat", "asap", "heuristic"),
                "simplex",
                "the first three all give our best schedule",
            ),
            Option(
                "options",
                settings(
                    "the scheduler",
                    Option("last-op-name", text("NAME")),
                    Option("cycle-time", POSITIVE),
                ),
                {},
                "the op whose start is the latency, and the clock period",
            ),
        ),
    ),
    Pass(
        "ssp-roundtrip",
        MODULE,
        "copy shared libraries into each ssp instance, and check it if asked",
        "ssp.roundtrip",
        options=(
            Option("check", BOOLEAN, False, "check the problem"),
            Option("verify", BOOLEAN, False, "check the problem and its solution"),
        ),
    ),
    Pass("ssp-print", MODULE, "draw each ssp instance for Graphviz, on stderr", "ssp.print_graphs"),
    Pass(
        "affine-loop-tile",
        GPU_OR_FUNCTION,
        "tile the outermost band of each nest",
        "reordering.tile_bands",
        options=(
            Option("cache-size", integer(at_least=0), 512, "the KiB that a tile's data may take"),
            Option("separate", BOOLEAN, False, "give full tiles code of their own"),
            Option("tile-size", _TILE_SIZE, None, "one size for all loops"),
            Option("tile-sizes", list_of(_TILE_SIZE), (), "a size for each loop, outermost first"),
        ),
    ),
    Pass(
        "affine-loop-strip-mine-and-sink",
        GPU_OR_FUNCTION,
        "tile each outermost loop, and sink the loop within a tile into the inner loops",
        "reordering.strip_mine_and_sink",
        options=(
            Option("size", _TILE_SIZE, 32, "the number of iterations in a tile"),
            Option("depth", integer(at_least=1), None, "how deep to sink; by default all the way"),
        ),
    ),
    Pass(
        "affine-loop-permute",
        GPU_OR_FUNCTION,
        "reorder the innermost loops of each perfect nest",
        "reordering.permute",
        options=(_PERMUTATION,),
    ),
    Pass(
        "test-loop-permutation",
        GPU_OR_FUNCTION,
        "upstream's name for affine-loop-permute",
        "reordering.permute",
        options=(_PERMUTATION,),
        ignored=(Option("check-validity", BOOLEAN),),
    ),
    Pass(
        "affine-loop-sink-sequential",
        GPU_OR_FUNCTION,
        "in each perfect nest, move the loops that dependences cross inside the others",
        "reordering.sink_sequential",
    ),
    Pass(
        "affine-loop-skew",
        GPU_OR_FUNCTION,
        "start inner loops later with each iteration of an outer one",
        "reordering.skew_loops",
        options=(
            Option("depth", integer(at_least=1), 1, "that of the loops to skew; 0 is outermost"),
            Option("by", integer(at_least=0), 0, "the depth of the outer loop"),
            Option("factor", _OFFSET, 1, "by how many iterations"),
        ),
    ),
    Pass(
        "affine-loop-body-skew",
        GPU_OR_FUNCTION,
        "delay the ops of a body by whole iterations, with a prologue and an epilogue",
        "reordering.skew_bodies",
        options=(Option("shifts", list_of(_OFFSET), (), "a delay for each op with an effect"),),
    ),
    Pass(
        "affine-loop-distribute",
        GPU_OR_FUNCTION,
        "split each loop into as many loops as its dependences allow",
        "reordering.distribute",
    ),
    Pass(
        "affine-loop-fusion",
        GPU_OR_FUNCTION,
        "fuse loops that share data, and shrink the buffers between them",
        "reordering.fuse",
        options=(
            Option("fast-mem-space", integer(at_least=0), None, "the space for small buffers"),
            Option("local-buf-threshold", integer(at_least=0), 0, "the KiB that count as small"),
            Option("maximal", BOOLEAN, False, "fuse even where no data is used any sooner"),
            Option("mode", choice("greedy", "producer", "sibling"), "greedy", "greedy is both"),
        ),
        ignored=(Option("compute-tolerance", NON_NEGATIVE),),
    ),
    Pass(
        "test-loop-fusion",
        GPU_OR_FUNCTION,
        "upstream's name for maximal affine-loop-fusion",
        "reordering.fuse_all",
        options=(Option("test-loop-fusion-utilities", BOOLEAN, False, "fuse"),),
    ),
    Pass(
        "affine-parallelize",
        GPU_OR_FUNCTION,
        "turn loops whose iterations are independent into affine.parallel",
        "reordering.parallelize",
        options=(
            Option("max-nested", integer(at_least=0), None, "how many may be inside each other"),
            Option("parallel-reductions", BOOLEAN, False, "also loops that only accumulate"),
        ),
    ),
)

PASSES = {pass_.flag: pass_ for pass_ in _PASSES}
