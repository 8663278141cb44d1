"""Replacing a loop by one over groups of lanes, with the last group masked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.carried import Reduction, reduction_in
from loopwright.analysis.domain import Facts
from loopwright.dialects import affine, arith, vector
from loopwright.dialects.affine.counter import extreme
from loopwright.dialects.arith.flags import FastMath
from loopwright.dialects.base import types_of
from loopwright.dialects.reductions import arith_op, partial_start
from loopwright.dialects.vector.words import FLOAT_COMBINERS, INTEGER_COMBINERS
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Constraint, Linear
from loopwright.ir.types import I1, FloatType, VectorType

from ..generation.indices import as_value
from ..refusal import Refusal, ScheduleError
from ..remainder import linear_bounds, only_group, peel_remainder
from .columns import Columns, find_blocks, unroll_along_rows
from .lanes import Lanes, check_lanes
from .widen import Widener
from .windows import share_windows

NO_BLOCKS: Mapping[Operation, Columns] = MappingProxyType({})


def vectorize_loop(loop: affine.For, width: int, facts: Facts, memory: MemoryModel) -> None:
    """Run `width` iterations at once, which the caller knows not to depend on each other.

    for j in range(n):            for j in range(0, n - 7, 8):
        B[j] = 2 * A[j]     ->        B[j : j + 8] = 2 * A[j : j + 8]
                                  the same once more, with the lanes from n on masked off

    Each lane does its own iteration's operations in their order, so no result changes. The loop
    may carry only reductions whose terms may be reordered.
    """
    lanes = Lanes(loop, may_scatter=True)
    found = [reduction_in(loop, slot) for slot in range(len(loop.inits))]
    refusal = Refusal("it carries a value", loop.location) if None in found else check_lanes(lanes)
    if refusal:
        raise ScheduleError(f"vectorize {loop.iv.name}", refusal)
    if unroll_along_rows(lanes, width, memory):
        lanes = Lanes(loop, may_scatter=True)
    widen_loop(
        lanes, width, facts, [each for each in found if each], find_blocks(lanes, width, memory)
    )


def widen_loop(
    lanes: Lanes,
    width: int,
    facts: Facts,
    reductions: Sequence[Reduction],
    blocks: Mapping[Operation, Columns] = NO_BLOCKS,
) -> None:
    """The rewrite itself. Each lane gathers its share of the carried values' `reductions`."""
    loop, builder = lanes.loop, Builder.before(lanes.loop)
    partials = []
    for (kind, _), init in zip(reductions, loop.inits, strict=True):
        lane, type_ = partial_start(builder, kind, init), VectorType((width,), init.type)
        partials.append(builder.add(vector.Broadcast.build(type_, lane)).result)
    start, (lower, _) = only_group(loop, width, facts), linear_bounds(loop)
    late_starts = [first for first in lower if start and not facts.proves(loop.body, start - first)]
    if start is None:
        groups, start = peel_remainder(loop, width, partials)
        widener = Widener(lanes, width, Linear.of(groups.iv), facts, blocks)
        body = Builder(groups.body, location=loop.location)
        groups.finish(widener.write(body, None, groups.iter_args))
        share_windows(groups.body)
        partials = list(groups.results)
    if loop.constant_trips != 0:
        widener = Widener(lanes, width, start, facts, blocks)
        partials = _write_partial_group(widener, late_starts, partials)
    totals = zip(reductions, partials, loop.inits, strict=True)
    loop.replace([builder.add(_total(*parts)).result for parts in totals])


def _total(reduction: Reduction, partials: Value, init: Value) -> Operation:
    kind, steps = reduction
    words = FLOAT_COMBINERS if isinstance(init.type, FloatType) else INTEGER_COMBINERS
    (word,) = (word for word, name in words.items() if f"arith.{name}" == arith_op(kind))
    total = vector.Reduction.build(word, partials, init)
    flags = [step.fastmath for step in steps if isinstance(step, arith.Elementwise)]
    total.properties["fastmath"] = FastMath(frozenset.intersection(*flags))
    return total


def _write_partial_group(
    widener: Widener, late_starts: list[Linear], carried: list[Value]
) -> list[Value]:
    """`late_starts` are the lower bounds that may lie past the first lane."""
    loop = widener.lanes.loop
    builder = Builder.before(loop)
    if widener.facts.runs_once_at_least(loop):
        return widener.write(builder, _mask(builder, widener, late_starts), carried)
    lower, upper = linear_bounds(loop)
    tests = [Constraint(end - first - 1) for first in lower for end in upper]
    branch = builder.add(affine.If.build(tests, types_of(carried), has_else=bool(carried)))
    inside = Builder(branch.then_block, location=loop.location)
    yielded = widener.write(inside, _mask(inside, widener, late_starts), carried)
    inside.add(affine.Yield.build(yielded))
    if branch.else_block:
        Builder(branch.else_block, location=loop.location).add(affine.Yield.build(carried))
    return list(branch.results)


def _mask(builder: Builder, widener: Widener, late_starts: list[Linear]) -> Value | None:
    loop, facts, start = widener.lanes.loop, widener.facts, widener.start
    _, upper = linear_bounds(loop)

    def lanes_below(kind: str, bounds: Sequence[Linear]) -> Value:
        count = extreme(builder, kind, [bound - start for bound in bounds])
        type_ = widener.vector_of(I1)
        return builder.add(vector.CreateMask.build(type_, [as_value(builder, count)])).result

    mask = None
    if cuts := [end for end in upper if not facts.proves(loop.body, end - start - widener.width)]:
        mask = lanes_below("min", cuts)
        counts = [Linear.of(widener.width), *(end - start for end in cuts)]
        widener.counts[mask] = extreme(builder, "min", counts)
    if late_starts:
        started = widener.negated(builder, lanes_below("max", late_starts))
        mask = arith.binary(builder, "andi", mask, started) if mask else started
    return mask
