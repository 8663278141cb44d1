"""Ops that move many elements: vector loads and stores, and DMA. They go one element at a time,
in order, and only those that are really moved must be in range."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from loopwright.backends import calling
from loopwright.backends.calling import Array
from loopwright.dialects import affine, memref, vector
from loopwright.dialects.memref.dma import is_scatter
from loopwright.dialects.memref.layouts import type_of
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import MemRefType, VectorType

from .affine import applied
from .machine import Frame, Machine, Step, prepares, read, runs
from .memory import MemRef
from .memref import load, store, subscripts_of

Lane = tuple[int, ...]
Places = Iterator[tuple[Lane, list[int]]]  # the lanes that are on, each with its subscripts


def _move(op: Any, frame: Frame, places: Places, others: Any) -> Array | None:
    """Store the lanes, or load them over `others`."""
    memory: MemRef = frame[op.memref]
    if op.is_write:
        for lane, subscripts in places:
            memory.store(op, subscripts, frame[op.stored][lane])
        return None
    result = np.full(op.result.type.shape, others, object)
    for lane, subscripts in places:
        result[lane] = memory.load(op, subscripts)
    return result


def _shifted(start: Sequence[int], axes: Sequence[int | None], lane: Sequence[int]) -> list[int]:
    offsets = dict(zip(axes, lane, strict=True))
    return [first + offsets.get(axis, 0) for axis, first in enumerate(start)]


@prepares("vector.load", "vector.store", "affine.vector_load", "affine.vector_store")
@prepares("vector.maskedload", "vector.maskedstore", "vector.gather", "vector.scatter")
@prepares("vector.expandload", "vector.compressstore")
def access(op: Any, machine: Machine) -> Step:
    type_ = type_of(op.memref)
    if isinstance(type_.element, VectorType) and not op.mask:
        return (store if op.is_write else load)(op, machine)
    start_of = subscripts_of(op)

    def offsets(frame: Frame, lane: Lane, count: int) -> Sequence[int]:
        """Along the last axes, for a lane that follows `count` others which are on."""
        if isinstance(op, vector.Gather | vector.Scatter):
            return [frame[op.offsets][lane]]
        return [count] if isinstance(op, vector.ExpandLoad | vector.CompressStore) else lane

    def places(frame: Frame) -> Places:
        start, rank = start_of(frame), type_.rank
        lanes = (lane for lane in np.ndindex(op.lanes) if not op.mask or frame[op.mask][lane])
        for count, lane in enumerate(lanes):
            steps = offsets(frame, lane, count)
            if any(steps[: -rank or None]):
                raise calling.cannot_run(op)  # the vector has more axes than the memref
            yield lane, _shifted(start, range(rank - len(steps), rank), steps)

    def run(frame: Frame) -> None:
        others = frame[op.passthru] if op.mask and not op.is_write else None
        loaded = _move(op, frame, places(frame), others)
        frame.update(dict.fromkeys(op.results, loaded))

    return run


@runs("vector.transfer_read", "vector.transfer_write")
def transfer(op: vector.TransferRead | vector.TransferWrite, frame: Frame) -> Array | None:
    """Lanes beyond an axis that is not promised to be `in_bounds` are off, as if masked."""
    type_, axes = op.memref.type, op.axes
    if not isinstance(type_, MemRefType) or type_.element != op.vector_type.element:
        raise calling.cannot_run(op)
    start, sizes = read(frame, op.indices), frame[op.memref].sizes
    moving = sorted((axis, i) for i, axis in enumerate(axes) if axis is not None)
    clipped = [axis for axis, i in moving if not op.in_bounds[i]]

    def places() -> Places:
        for lane in np.ndindex(op.vector_type.shape):
            subscripts = _shifted(start, axes, lane)
            is_on = not op.mask or frame[op.mask][tuple(lane[i] for _, i in moving)]
            if is_on and all(0 <= subscripts[axis] < sizes[axis] for axis in clipped):
                yield lane, subscripts

    padding = frame[op.padding] if isinstance(op, vector.TransferRead) else None
    return _move(op, frame, places(), padding)


# DMA


@runs("affine.dma_start")
def affine_dma(op: affine.DmaStart, frame: Frame) -> None:
    ends = [(end.memref, applied(end.map, end.operands)(frame)) for end in op.elements[:2]]
    _dma(op, frame, ends, *read(frame, op.sizes))


@runs("memref.dma_start")
def memref_dma(op: memref.DmaStart, frame: Frame) -> None:
    source, target, count, _, striding = op.transfer
    ends = [(end.memref, read(frame, end.indices)) for end in (source, target)]
    _dma(op, frame, ends, *read(frame, (count, *striding)))


def _dma(
    op: Operation,
    frame: Frame,
    ends: Sequence[tuple[Value, list[int]]],
    count: int,
    stride: int = 1,
    per_stride: int = 1,
) -> None:
    """Copy `count` elements in row-major order."""
    (source, source_start), (target, target_start) = ends
    if count > 0 and per_stride == 0:
        raise calling.division_by_zero(op)
    scatters = is_scatter(source, target)
    for i in range(count):
        strided = i // per_stride * stride + i % per_stride
        taken, put = (i, strided) if scatters else (strided, i)
        element = frame[source].load(op, _advanced(op, frame[source], source_start, taken))
        frame[target].store(op, _advanced(op, frame[target], target_start, put), element)


def _advanced(op: Operation, memory: MemRef, start: Sequence[int], distance: int) -> list[int]:
    """The subscripts so many elements after `start`, carrying from each axis to the one before."""
    subscripts = list(start)
    for axis in reversed(range(len(start))):
        distance, subscripts[axis] = divmod(start[axis] + distance, memory.sizes[axis] or 1)
    if distance:
        first = subscripts[0] + distance * memory.sizes[0] if start else distance
        raise calling.out_of_range(op, [first, *subscripts[1:]], memory.sizes)
    return subscripts
