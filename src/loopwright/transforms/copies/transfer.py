"""Moving a box of elements between a memref and its fast buffer: one by one, or by DMA."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from loopwright.analysis.footprint import Box
from loopwright.analysis.forms import Range
from loopwright.dialects import affine, memref
from loopwright.dialects.affine.counter import extreme
from loopwright.dialects.memref.layouts import type_of
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import I32, MemRefType, Type

from ..generation.indices import as_value
from .options import CopyOptions, space_attribute


class Stage(NamedTuple):
    """`fast` has these sizes, and holds the elements of `slow` from `origins` on."""

    slow: Value
    fast: Value
    origins: Sequence[Linear]
    sizes: Sequence[Linear]
    options: CopyOptions

    def in_buffer(self, subscripts: Sequence[Linear]) -> list[Linear]:
        return [form - origin for form, origin in zip(subscripts, self.origins, strict=False)]


class Burst(NamedTuple):
    """What one DMA moves: the box from `axis` on, with `elements` for each step along that axis."""

    axis: int
    elements: int
    striding: tuple[int, ...]  # nothing, or the stride in the slow memory and the elements in each


def transfer(builder: Builder, stage: Stage, box: Box, is_incoming: bool) -> None:
    # A DMA counts its way through row-major memory, so other layouts go element by element.
    if stage.options.use_dma and type_of(stage.slow).layout is None:
        _by_dma(builder, stage, box, is_incoming)
        return
    inside, at = _loops(builder, box)
    ends = (stage.slow, at), (stage.fast, stage.in_buffer(at))
    source, target = ends if is_incoming else reversed(ends)
    inside.add(affine.Store.build(inside.add(affine.Load.build(*source)).result, *target))


def allocate(builder: Builder, sizes: Sequence[Linear], element: Type, space: int) -> Value:
    shape = tuple(size.as_constant for size in sizes)
    dynamic = [as_value(builder, size) for size in sizes if size.terms]
    type_ = MemRefType(shape, element, memory_space=space_attribute(space))
    return builder.add(memref.Alloc.build(type_, dynamic)).result


def length(builder: Builder, range_: Range) -> Linear:
    """The number of values in a range, which may be empty."""
    if (constant := _constant_length(range_)) is not None:
        return Linear.of(constant)
    gaps = [upper - lower for lower in range_.lower for upper in range_.upper]
    return extreme(builder, "max", [extreme(builder, "min", gaps), Linear.of(0)])


def _constant_length(range_: Range) -> int | None:
    gaps = [(upper - lower).as_constant for lower in range_.lower for upper in range_.upper]
    return None if None in gaps else max(min(gap or 0 for gap in gaps), 0)


def _loops(builder: Builder, box: Box) -> tuple[Builder, list[Linear]]:
    """A place that runs once for each point of a box, and that point."""
    point = []
    for range_ in box:
        if len(range_.lower) == 1 and _constant_length(range_) == 1:
            point.append(range_.lower[0])
            continue
        loop = builder.add(affine.For.build(range_.lower, range_.upper))
        point.append(Linear.of(loop.iv))
        loop.finish()
        builder = Builder.before(loop.body.terminator)
    return builder, point


def _by_dma(builder: Builder, stage: Stage, box: Box, is_incoming: bool) -> None:
    """Start all the bursts, each with a tag of its own, and then wait for them."""
    burst = _longest_burst(stage, box)
    rows, rest = box[: burst.axis], box[burst.axis :]
    tagged = [axis for axis in range(burst.axis) if stage.sizes[axis].as_constant != 1]
    tag_sizes = [stage.sizes[axis] for axis in tagged] or [Linear.of(1)]
    tags = allocate(builder, tag_sizes, I32, stage.options.tag_space)
    tags.name = "tag"

    def tag(row: Sequence[Linear]) -> tuple[Value, list[Linear]]:
        return tags, [stage.in_buffer(row)[axis] for axis in tagged] or [Linear.of(0)]

    count = as_value(builder, length(builder, rest[0]) * burst.elements)
    striding = [as_value(builder, Linear.of(number)) for number in burst.striding]
    first = [extreme(builder, "max", range_.lower) for range_ in rest]
    inside, row = _loops(builder, rows)
    ends = (stage.slow, row + first), (stage.fast, stage.in_buffer(row + first))
    source, target = ends if is_incoming else reversed(ends)
    inside.add(affine.DmaStart.build([source, target, tag(row)], [count, *striding]))
    inside, row = _loops(builder, rows)
    inside.add(affine.DmaWait.build([tag(row)], [count]))
    builder.add(memref.Dealloc.build(tags))


def _longest_burst(stage: Stage, box: Box) -> Burst:
    """A burst is contiguous in the buffer, and has at most one stride in the slow memory."""
    shape, lengths = type_of(stage.slow).shape, [_constant_length(range_) for range_ in box]
    # The side that is strided is the one with the lower number for its memory space.
    may_stride = stage.options.slow_space < stage.options.fast_space
    burst = Burst(len(box) - 1, 1, ())
    while burst.axis:
        axis, count, extent = burst.axis, lengths[burst.axis], shape[burst.axis]
        if not count or extent is None or stage.sizes[axis].as_constant != count:
            break
        striding = burst.striding
        if count != extent and not all(each == 1 for each in lengths[:axis]):
            if striding or not may_stride:
                break
            striding = (extent * burst.elements, count * burst.elements)
        burst = Burst(axis - 1, count * burst.elements, striding)
    return burst
