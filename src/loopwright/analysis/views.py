"""Following subscripts through views, down to the buffer that they share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import prod

from loopwright.dialects import memref
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear, combine
from loopwright.ir.types import Extent, MemRefType

from .alias import root_of

Coordinates = tuple[Linear | None, ...]  # None is an unknown position along that axis


def locate(
    value: Value, subscripts: Sequence[Linear | None], form_of: Callable[[Value], Linear | None]
) -> tuple[Value, Coordinates]:
    """The same element, in the lowest memref in which its place can be worked out."""
    coordinates = tuple(subscripts)
    while isinstance(view := value.op, memref.View):
        source = root_of(value) if isinstance(view, memref.ReinterpretCast) else view.source
        if not isinstance(source.type, MemRefType) or not isinstance(value.type, MemRefType):
            break
        if (below := _through(view, source.type, value.type, coordinates, form_of)) is None:
            break
        value, coordinates = source, tuple(below)
    return value, coordinates


def _through(
    view: memref.View,
    source: MemRefType,
    result: MemRefType,
    at: Coordinates,
    form_of: Callable[[Value], Linear | None],
) -> Sequence[Linear | None] | None:
    def forms(items: Sequence[int | Value]) -> list[Linear | None]:
        return [Linear.of(item) if isinstance(item, int) else form_of(item) for item in items]

    if isinstance(view, memref.Cast | memref.AssumeAlignment | memref.MemorySpaceCast):
        return at
    if isinstance(view, memref.SubView):
        place, strides = forms(view.offsets), forms(view.strides)
        for axis, index in zip(view.kept_axes, at, strict=True):
            place[axis] = combine("+", place[axis], combine("*", index, strides[axis]))
        return place
    if isinstance(view, memref.ReinterpretCast) and source.layout is None:
        offset = combine("+", forms(view.offsets)[0], _dot(at, forms(view.strides)))
        return delinearize(offset, source.shape) if offset else None
    if isinstance(view, memref.Transpose):
        return [at[view.order.index(axis)] for axis in range(source.rank)]
    if isinstance(view, memref.ExpandShape) and source.rank:
        return [linearize(at[run], result.shape[run]) for run in _runs(view.reassociation)]
    if isinstance(view, memref.CollapseShape) and result.rank:
        runs = zip(at, _runs(view.reassociation), strict=True)
        parts = [delinearize(index, source.shape[run]) if index else None for index, run in runs]
        return [index for part in parts if part for index in part] if all(parts) else None
    return None


def _runs(groups: Sequence[Sequence[int]]) -> list[slice]:
    return [slice(axes[0], axes[-1] + 1) for axes in groups]


def _row_major_strides(shape: Sequence[Extent]) -> list[int] | None:
    inner = [extent for extent in shape[1:] if extent]
    if len(inner) != len(shape) - 1:
        return None
    return [prod(inner[axis:]) for axis in range(len(shape))]


def _dot(indices: Coordinates, strides: Sequence[Linear | None]) -> Linear | None:
    total: Linear | None = Linear.of(0)
    for index, stride in zip(indices, strides, strict=True):
        total = combine("+", total, combine("*", index, stride))
    return total


def linearize(indices: Coordinates, shape: Sequence[Extent]) -> Linear | None:
    strides = _row_major_strides(shape)
    return _dot(indices, [Linear.of(stride) for stride in strides]) if strides else None


def delinearize(offset: Linear, shape: Sequence[Extent]) -> list[Linear] | None:
    if not (strides := _row_major_strides(shape)):
        return None
    inner = pairwise(strides)
    return [offset // strides[0], *(offset % outer // stride for outer, stride in inner)]
