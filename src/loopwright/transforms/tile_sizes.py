"""Choosing the size of tiles from the capacity of a cache."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from loopwright.analysis.nest import Leaf, Loop, Nest, leaves
from loopwright.analysis.statement import Access
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import MemRefType

from .copies.options import bytes_in

SIZES = (256, 128, 64, 32, 16, 8, 4, 2, 1)  # larger tiles would reuse little more
ASSUMED_EXTENT = 1024  # of a range that is known only at run time
ASSUMED_BYTES = 8  # of an element whose type we do not know


def fitting_size(nest: Nest, band: Sequence[Loop], capacity: int) -> int:
    """The largest of the SIZES for which the data of one tile takes at most `capacity` bytes."""
    return next((size for size in SIZES if _tile_bytes(nest, band, size) <= capacity), 1)


def _tile_bytes(nest: Nest, band: Sequence[Loop], size: int) -> int:
    """Accesses that differ only by constant offsets touch nearly the same box, and count once."""
    boxes: dict[object, int] = {}
    top = nest.depth(band[0])
    for leaf in leaves(band[0]):
        # How far each loop moves its variable during one tile.
        spans = [leaf.domain.extent(time) or ASSUMED_EXTENT for time in leaf.times]
        spans[:top] = [1] * top
        for depth, loop in enumerate(band, start=top):
            spans[depth] = min(spans[depth], size * loop.step)
        for access in leaf.statement.accesses:
            if isinstance(access.buffer, Value):
                key = access.buffer, *(form - form.constant for form in access.forms)
                boxes[key] = max(boxes.get(key, 0), _box_bytes(leaf, access, spans))
    return sum(boxes.values())


def _box_bytes(leaf: Leaf, access: Access, spans: Sequence[int]) -> int:
    type_ = access.buffer.type if isinstance(access.buffer, Value) else None
    if not isinstance(type_, MemRefType):
        return 0

    def reach(form: Linear) -> int:
        slopes = (leaf.slope(form, depth) for depth in range(len(spans)))
        steps = (1 if slope is None else abs(slope) for slope in slopes)
        return 1 + sum(step * (span - 1) for step, span in zip(steps, spans, strict=True))

    elements = prod(map(reach, access.forms)) * prod(access.lanes)
    return elements * (bytes_in(type_.element) or ASSUMED_BYTES)
