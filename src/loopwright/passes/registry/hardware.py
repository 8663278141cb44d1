"""The passes that schedule loops for hardware."""

from ..options import BOOLEAN, POSITIVE, Option, choice, integer, settings, text
from .row import ANY_OP, FUNCTION, MODULE, Pass

LIBRARY = Option("library", text("FILE"), None, "changes to the default operator library, in TOML")


PASSES = (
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
