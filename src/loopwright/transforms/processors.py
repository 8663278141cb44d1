"""Dealing a loop's iterations out to a grid of processors, one at a time and in turn."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import islpy as isl

from loopwright.analysis.alias import MemoryModel
from loopwright.dialects import affine
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX

from .lower_affine import lower_op
from .new_order import Instances, check_new_order
from .refusal import Refusal, ScheduleError, carrying
from .remainder import check_step

ACTION = "map this loop onto processors"


def map_to_processors(
    loop: ForLoop, ids: Sequence[Value], extents: Sequence[Value], memory: MemoryModel
) -> None:
    """Leave the loop the share of the processor at `ids`, in a grid where all run this code.

    for i in range(n):    ->    for i in range(x * Y + y, n, X * Y):
        S(i)                        S(i)
    """
    if refusal := check_mapping(loop, memory):
        raise ScheduleError(ACTION, refusal)
    if isinstance(loop, affine.For):  # its step would have to be a constant
        body = loop.body
        lower_op(loop)
        assert isinstance(body.parent, ForLoop)
        loop = body.parent
    _keep_share(loop, ids, [loop.counter().read(extent) for extent in extents])


def spread_over_grid(loop: ForLoop, extents: Sequence[int], memory: MemoryModel) -> None:
    """Put the loop in a parallel loop over a grid, each point of which runs its share.

    for i in range(n):    ->    parallel for x in range(2), y in range(3):
        S(i)                        for i in range(3 * x + y, n, 6):
                                        S(i)
    """
    if refusal := _check_grid(loop, extents) or check_mapping(loop, memory):
        raise ScheduleError(ACTION, refusal)
    sizes = [Linear.of(extent) for extent in extents]
    lowers, uppers = [[Linear.of(0)]] * len(sizes), [[size] for size in sizes]
    grid = Builder.before(loop).add(affine.Parallel.build(lowers, uppers, [1] * len(sizes)))
    inside = Builder(grid.body, location=loop.location)
    inside.add(loop)
    inside.add(affine.Yield.build())
    _keep_share(loop, grid.ivs, sizes)
    if not isinstance(loop, affine.For):
        lower_op(grid)


def check_mapping(loop: ForLoop, memory: MemoryModel) -> Refusal | None:
    if loop.results:
        return Refusal("it carries a value", loop.location)
    if loop.iv.type != INDEX:
        return Refusal("its variable is not an index, as processor ids are", loop.location)

    def apart(source: Instances, target: Instances) -> isl.Map:
        return source.at(loop.iv).lex_lt_map(target.at(loop.iv))

    return check_step(loop) or check_new_order(
        [loop], memory, apart, lambda found, place: carrying(found, "this loop", place)
    )


def _check_grid(loop: ForLoop, extents: Sequence[int]) -> Refusal | None:
    if min(extents, default=0) < 1:
        return Refusal("the grid has no processors", loop.location)
    if prod(extents) * (loop.constant_step or 1) >= 1 << (INDEX.width - 1):
        return Refusal("a step for each processor is too long for an index", loop.location)
    return None


def _keep_share(loop: ForLoop, ids: Sequence[Value], extents: Sequence[Linear]) -> None:
    counter = loop.counter()
    number, total = Linear.of(0), Linear.of(1)
    for id_, extent in zip(ids, extents, strict=True):
        number = counter.product(number, extent) + Linear.of(id_)
        total = counter.product(total, extent)
    offset = counter.product(number, counter.step)
    lower = [start + offset for start in counter.starts]
    loop.set_range(lower, step=counter.product(total, counter.step))
