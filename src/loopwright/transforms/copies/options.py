"""The memories between which copies are made."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod

from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.types import ScalarType, Type, VectorType


@dataclass(frozen=True)
class CopyOptions:
    slow_space: int = 0  # only memrefs in this memory space are copied
    fast_space: int = 1
    tag_space: int = 0
    capacity: int | None = None  # of the fast memory, in bytes
    use_dma: bool = False
    skip_tile_loops: bool = False  # copy inside them, even if more would fit


def space_attribute(space: int) -> IntegerAttr | None:
    return IntegerAttr(space) if space else None


def bytes_in(type_: Type) -> int | None:
    """The size of one element of a memref, if we know it."""
    if isinstance(type_, VectorType) and not type_.scalable:
        lane = bytes_in(type_.element)
        return lane and lane * prod(type_.shape)
    return -(-type_.width // 8) if isinstance(type_, ScalarType) else None
