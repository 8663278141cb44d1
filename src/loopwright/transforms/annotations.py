"""Attributes by which one stage of the compiler tells a later one what it has proved."""

from __future__ import annotations

from loopwright.ir.core import Operation

PREFIX = "loopwright."
IN_BOUNDS = f"{PREFIX}in_bounds"  # on an access that needs no check when it runs
AXES_IN_BOUNDS = f"{PREFIX}axes_in_bounds"  # the same for some of its axes, a bit for each
SCRATCH = f"{PREFIX}scratch"  # on an allocation that need not start as zeros
MODE = f"{PREFIX}mode."  # and a kind: on a generated loop that is yet to run side by side

# On a loop that seldom runs, and is not worth planning. It claims no proof, so it is not stripped.
FALLBACK = "loopwright_fallback"


def strip_annotations(root: Operation) -> None:
    """Proofs hold within one compilation: we neither accept them in input nor print them."""
    for op in root.walk():
        for name in [name for name in op.attributes if name.startswith(PREFIX)]:
            del op.attributes[name]


def planned_ops(root: Operation) -> list[Operation]:
    """All in `root` but for the fallbacks."""
    ops = root.walk()
    idle = {inner for op in ops if FALLBACK in op.attributes for inner in op.walk()}
    return [op for op in ops if op not in idle]
