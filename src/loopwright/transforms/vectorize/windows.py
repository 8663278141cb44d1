"""Replacing vector loads that overlap by shuffles of one of them.

A register-wide load at an odd place spans two cache lines and costs as much as two. With a wide
enough vector, loading each element once and shifting the registers is cheaper.
"""

from __future__ import annotations

from collections.abc import Hashable

from loopwright.dialects import affine, vector
from loopwright.dialects.base import all_effects
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block
from loopwright.ir.linear import Linear
from loopwright.ir.types import ScalarType, VectorType, element_type

MIN_BITS = 2048  # four of the widest registers, against the one narrow load that this adds


def share_windows(block: Block) -> None:
    """`A[j + 2 : j + 34]` becomes a shuffle of `A[j : j + 32]` and `A[j + 32 : j + 34]`."""
    rows: dict[Hashable, dict[affine.VectorLoad, int]] = {}
    writes = 0
    for op in block:
        if isinstance(op, affine.VectorLoad) and _is_wide(op) and (last := op.subscripts[-1]):
            row = writes, op.memref, op.result.type, *op.subscripts[:-1], last - last.constant
            rows.setdefault(row, {})[op] = last.constant
        else:
            writes += any(effect.kind != "read" for effect in all_effects(op))
    for offsets in rows.values():
        span = max(offsets.values()) - min(offsets.values())
        if 0 < span <= next(iter(offsets)).lanes[0] // 4:
            _share(offsets, span)


def _is_wide(load: affine.VectorLoad) -> bool:
    element = element_type(load.result.type)
    is_row = len(load.lanes) == 1 and None not in load.subscripts
    return is_row and isinstance(element, ScalarType) and load.lanes[0] * element.width >= MIN_BITS


def _share(offsets: dict[affine.VectorLoad, int], span: int) -> None:
    builder = Builder.before(next(iter(offsets)))
    lowest, highest = min(offsets, key=offsets.__getitem__), max(offsets, key=offsets.__getitem__)
    *row, start = (form or Linear.of(0) for form in lowest.subscripts)
    (width,), base = lowest.lanes, builder.add(lowest.clone())
    narrow = VectorType((span,), element_type(base.result.type))
    rest = builder.add(affine.VectorLoad.build(narrow, base.memref, [*row, start + width]))
    rest.location, rest.attributes = highest.location, dict(highest.attributes)
    for load, offset in offsets.items():
        shift, here = offset - offsets[lowest], Builder.before(load)
        shuffle = vector.Shuffle.build(base.result, rest.result, range(shift, shift + width))
        load.replace(here.add(shuffle).results)
