"""Replacing a loop by one over groups of lanes, with the last group masked."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.domain import Facts
from loopwright.dialects import affine, arith, vector
from loopwright.dialects.affine.counter import extreme
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Constraint, Linear
from loopwright.ir.types import I1

from ..generation.indices import as_value
from ..refusal import ScheduleError
from ..remainder import linear_bounds, only_group, peel_remainder
from .lanes import Lanes, check_lanes
from .widen import Widener


def vectorize_loop(loop: affine.For, width: int, facts: Facts) -> None:
    """Run `width` iterations at once, which the caller knows not to depend on each other.

    for j in range(n):            for j in range(0, n - 7, 8):
        B[j] = 2 * A[j]     ->        B[j : j + 8] = 2 * A[j : j + 8]
                                  the same once more, with the lanes from n on masked off

    Each lane does its own iteration's operations in their order, so no result changes.
    """
    lanes = Lanes(loop)
    if refusal := check_lanes(lanes):
        raise ScheduleError(f"vectorize {loop.iv.name}", refusal)
    start, (lower, _) = only_group(loop, width, facts), linear_bounds(loop)
    late_starts = [first for first in lower if start and not facts.proves(loop.body, start - first)]
    if start is None:
        groups, start = peel_remainder(loop, width)
        body = Builder(groups.body, location=loop.location)
        Widener(lanes, width, Linear.of(groups.iv), facts).write(body, None)
        body.add(affine.Yield.build())
    _write_partial_group(Widener(lanes, width, start, facts), loop, late_starts)
    loop.erase()


def _write_partial_group(widener: Widener, loop: affine.For, late_starts: list[Linear]) -> None:
    """`late_starts` are the lower bounds that may lie past the first lane."""
    builder, facts, start = Builder.before(loop), widener.facts, widener.start
    lower, upper = linear_bounds(loop)
    if not facts.runs_once_at_least(loop):
        tests = [Constraint(end - first - 1) for first in lower for end in upper]
        block = builder.add(affine.If.build(tests)).then_block
        builder = Builder.before(Builder(block, location=loop.location).add(affine.Yield.build()))

    def lanes_below(kind: str, bounds: Sequence[Linear]) -> Value:
        count = extreme(builder, kind, [bound - start for bound in bounds])
        type_ = widener.vector_of(I1)
        return builder.add(vector.CreateMask.build(type_, [as_value(builder, count)])).result

    mask = None
    if cuts := [end for end in upper if not facts.proves(loop.body, end - start - widener.width)]:
        mask = lanes_below("min", cuts)
    if late_starts:
        started = widener.negated(builder, lanes_below("max", late_starts))
        mask = arith.binary(builder, "andi", mask, started) if mask else started
    widener.write(builder, mask)
