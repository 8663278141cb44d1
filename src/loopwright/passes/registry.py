"""Every pass, declared once. Flags, pipelines and --help all come from this table.

To add a pass, add a row here and a function `(op, context, **options)` in a module of this folder.
That module is imported only when the pass runs, so a pass costs nothing at start-up.
"""

from __future__ import annotations

from typing import NamedTuple

from .options import BOOLEAN, POSITIVE, Option, choice, integer, list_of, settings, text

# The ops that a pass can run on. Given any other op, it runs on each of these inside it.
MODULE = ("builtin.module",)
FUNCTION = ("func.func",)
KERNEL = ("func.func", "cuda_tile.entry")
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
)

PASSES = {pass_.flag: pass_ for pass_ in _PASSES}
