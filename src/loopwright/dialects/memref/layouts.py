"""Shapes, strides and offsets, and those that each kind of view makes of its source's."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from loopwright.ir.affine import AffineMap, Operator, evaluate
from loopwright.ir.attributes import IntegerAttr, StridedLayout
from loopwright.ir.core import Value
from loopwright.ir.types import Extent, MemRefType

Groups = Sequence[Sequence[int]]  # for each axis of the lower rank, the axes that it stands for
_Address = dict[int | None, Extent]  # each axis's stride, and under None the offset


def plus(a: Extent, b: Extent) -> Extent:
    return None if a is None or b is None else a + b


def times(a: Extent, b: Extent) -> Extent:
    if a == 0 or b == 0:
        return 0
    return None if a is None or b is None else a * b


def product(extents: Sequence[Extent]) -> Extent:
    return reduce(times, [1, *extents])


def may_equal(a: Sequence[Extent], b: Sequence[Extent]) -> bool:
    """Whether two lists agree wherever both are known."""
    return len(a) == len(b) and all(
        None in pair or pair[0] == pair[1] for pair in zip(a, b, strict=True)
    )


def space_of(memref: Value) -> int | None:
    """The number of a memory space, if it has one. That of the default space is 0."""
    space = type_of(memref).memory_space
    return space.value if isinstance(space, IntegerAttr) else 0 if space is None else None


def layout_of(memref: MemRefType) -> StridedLayout | None:
    """The strides and offset of a memref, also where an affine map spells them out."""
    map_ = memref.layout
    if map_ is None:
        inner = (memref.shape[axis + 1 :] for axis in range(memref.rank))
        return StridedLayout(tuple(None if None in sizes else product(sizes) for sizes in inner))
    if not isinstance(map_, AffineMap):
        return map_ if isinstance(map_, StridedLayout) else None
    if len(map_.results) != 1:
        return None
    leaves: list[_Address | None] = [{axis: 1} for axis in range(map_.dims)]
    leaves += [{None: None}] * map_.symbols
    address = evaluate(map_.results[0], leaves, map_.dims, lambda value: {None: value}, _combine)
    if address is None:
        return None
    strides = tuple(address.get(axis, 0) for axis in range(memref.rank))
    return StridedLayout(strides, address.get(None, 0))


def _combine(operator: Operator, left: _Address | None, right: _Address | None) -> _Address | None:
    if left is None or right is None or operator not in ("+", "*"):
        return None
    if operator == "+":
        return {key: plus(left.get(key, 0), right.get(key, 0)) for key in left | right}
    factor, scaled = (left, right) if list(left) == [None] else (right, left)
    return {key: times(value, factor.get(None)) for key, value in scaled.items()}


def sliced(
    source: StridedLayout, offsets: Sequence[Extent], steps: Sequence[Extent]
) -> StridedLayout:
    offset = reduce(plus, map(times, source.strides, offsets), source.offset)
    return StridedLayout(tuple(map(times, source.strides, steps)), offset)


def kept_axes(
    full: Sequence[tuple[Extent, Extent]], reduced: Sequence[tuple[Extent, Extent]]
) -> list[int] | None:
    """Which axes are left when some of size 1 are dropped. An axis is its size and its stride."""
    kept: list[int] = []
    for axis, (size, stride) in enumerate(full):
        if len(kept) < len(reduced) and reduced[len(kept)] == (size, stride):
            kept.append(axis)
        elif size != 1:
            return None
    return kept if len(kept) == len(reduced) else None


def expanded(source: StridedLayout, groups: Groups, shape: Sequence[Extent]) -> StridedLayout:
    """The layout after each axis is split into a group of the axes of `shape`."""
    strides = [
        times(stride, product(shape[axis + 1 : group[-1] + 1]))
        for stride, group in zip(source.strides, groups, strict=True)
        for axis in group
    ]
    return StridedLayout(tuple(strides or [1] * len(shape)), source.offset)


def collapsed(
    source: StridedLayout, groups: Groups, shape: Sequence[Extent]
) -> StridedLayout | None:
    """The layout after each group of axes is merged, or None if one surely has gaps."""
    strides = []
    for group in groups:
        moving = [axis for axis in group if shape[axis] != 1] or group[:1]
        # An innermost size that is unknown may turn out to be 1, and its stride meaningless.
        is_known = shape[moving[-1]] is not None or moving[-1] == group[0]
        stride = source.strides[moving[-1]] if is_known else None
        for axis in moving:
            expected = times(stride, product(shape[axis + 1 : group[-1] + 1]))
            if not may_equal([expected], [source.strides[axis]]):
                return None
        strides.append(stride)
    return StridedLayout(tuple(strides), source.offset)


def type_of(memref: Value) -> MemRefType:
    """The type of a value that is known to be a ranked memref."""
    assert isinstance(memref.type, MemRefType)
    return memref.type


def static_extents(items: Sequence[int | Value]) -> tuple[Extent, ...]:
    return tuple(item if isinstance(item, int) else None for item in items)


def strides_of(memref: Value) -> StridedLayout:
    """The layout of a value that is known to be a memref with strides."""
    layout = layout_of(type_of(memref))
    assert layout
    return layout
