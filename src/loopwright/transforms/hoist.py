"""Loop-invariant code motion, for ops that touch no memory."""

from __future__ import annotations

from loopwright.analysis.domain import Facts
from loopwright.dialects.base import is_pure, is_speculatable
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation


def hoist_invariants(root: Operation, facts: Facts | None = None) -> None:
    """Move each op out of all the loops in `root` in which it computes the same value every time.

    An op that may fail moves only where `facts` show that it would have run.
    """
    for loop in reversed(root.walk()):
        if not isinstance(loop, ForLoop):
            continue
        for op in loop.body.without_terminator():
            if any(value.block is loop.body for value in op.inputs()) or not is_pure(op):
                continue
            if is_speculatable(op) or (facts and facts.runs_once_at_least(loop)):
                Builder.before(loop).add(op)
