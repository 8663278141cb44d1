"""The optimizer, and the passes that clean up and lower."""

from ..options import BOOLEAN, Option, choice, integer, list_of, text
from .hardware import LIBRARY
from .row import ANY_OP, MODULE, Pass

THREADS = Option("threads", integer(at_least=1), 1, "the number of threads to optimize for")
TARGET = Option("target", choice("cpu", "fpga"), "cpu", "what to optimize for")
MULTIPLIERS = Option("multipliers", integer(at_least=1), None, "an FPGA's budget (default 32)")

PASSES = (
    Pass(
        "optimize",
        MODULE,
        "tile, pack, vectorize and parallelize loop nests for this CPU, or design for an FPGA",
        "optimize.optimize",
        options=(THREADS, TARGET, MULTIPLIERS, LIBRARY),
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
)
