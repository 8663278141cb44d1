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
ANY_OP = ()


class Pass(NamedTuple):
    flag: str
    anchors: tuple[str, ...]
    summary: str
    implementation: str  # `module.function`, in this folder
    options: tuple[Option, ...] = ()
    ignored: tuple[Option, ...] = ()  # upstream's options that have nothing to steer here


THREADS = Option("threads", integer(at_least=1), 1, "the number of threads to optimize for")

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
        "lower-affine",
        ANY_OP,
        "rewrite affine ops as arith, scf, memref and vector ops",
        "lowering.lower_affine",
    ),
    Pass(
        "allow-fast-math",
        ANY_OP,
        "mark every floating-point op fastmath<fast>",
        "lowering.allow_fast_math",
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
