"""Making sure that a loop runs, so that what it would do anyway can be done ahead of it."""

from __future__ import annotations

from loopwright.analysis.domain import Facts
from loopwright.dialects import affine, arith, scf
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.linear import Constraint


def run_only_if_not_empty(loop: ForLoop, facts: Facts) -> bool:
    """Put a loop under a test of its range. Returns False if it never runs, or there is no test.

    for i in range(a, b):   ->    if a < b:
        ...                           for i in range(a, b):
    """
    if facts.never_runs(loop) or not (guard := _test(loop)):
        return False
    for old, new in zip(loop.results, guard.results, strict=True):
        old.replace_uses(new)
    inside = Builder(guard.then_block, location=loop.location)
    inside.add(guard.yield_op.build(inside.add(loop).results))
    if guard.else_block:
        Builder(guard.else_block, location=loop.location).add(guard.yield_op.build(loop.inits))
    return True


def _test(loop: ForLoop) -> affine.If | scf.If | None:
    builder, types = Builder.before(loop), [result.type for result in loop.results]
    if isinstance(loop, scf.For):
        predicate = "ult" if loop.is_unsigned else "slt"
        runs = builder.add(arith.CmpI.build(predicate, loop.lower_bound, loop.upper_bound))
        return builder.add(scf.If.build(runs.result, types, has_else=bool(types)))
    gaps = [upper and lower and upper - lower - 1 for lower in loop.lower for upper in loop.upper]
    if not isinstance(loop, affine.For) or None in gaps:
        return None
    tests = [Constraint(gap) for gap in gaps if gap]
    return builder.add(affine.If.build(tests, types, has_else=bool(types)))
