"""The passes that rewrite a loop's range, or cut it into pieces."""

from ..options import BOOLEAN, Option, integer
from .row import GPU_OR_FUNCTION, KERNEL, Pass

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

PASSES = (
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
        upstream_flag="test-affine-loop-unswitch",
    ),
)
