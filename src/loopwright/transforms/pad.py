"""Padding: giving loops constant ranges, and skipping the iterations that this adds.

    for i in range(8):                  for i in range(8):
        for j in range(i):      ->          for j in range(7):
            S(i, j)                             if j < i: S(i, j)

Such loops can be unrolled fully or coalesced, whatever their bounds were.
"""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.domain import Facts, greatest, least
from loopwright.dialects import affine
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.linear import Constraint, Linear


def hull(loop: ForLoop, facts: Facts) -> range | None:
    """All values that the variable takes in any run of the loop, if they have constant limits."""
    if facts.forms.range(loop) is None:
        return None
    values = facts.domain(loop.body).map([Linear.of(loop.iv)]).range()
    low, high = least(values), greatest(values)
    return None if low is None or high is None else range(low, high + 1)


def can_pad(loop: affine.For) -> bool:
    is_plain = loop.step == 1 and not loop.results and None not in (*loop.lower, *loop.upper)
    return is_plain or loop.constant_trips is not None


def pad(band: Sequence[affine.For], ranges: Sequence[range]) -> None:
    """Widen directly nested loops to `ranges`. One test in the innermost serves them all."""
    gaps: list[Linear] = []
    for loop, range_ in zip(band, ranges, strict=True):
        if loop.constant_trips is None:
            variable = Linear.of(loop.iv)
            gaps += [variable - lower for lower in loop.lower if lower]
            gaps += [upper - variable - 1 for upper in loop.upper if upper]
            loop.set_range([Linear.of(range_.start)], [Linear.of(range_.stop)])
    if gaps:
        body = band[-1].body
        ops = body.without_terminator()
        test = Builder.before(body.terminator).add(affine.If.build([*map(Constraint, gaps)]))
        inside = Builder(test.then_block, location=test.location)
        for op in [*ops, affine.Yield.build()]:
            inside.add(op)
