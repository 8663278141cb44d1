"""Views of memrefs, and questions about their shapes. A view must lie within its source."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any

from loopwright.backends import calling
from loopwright.dialects import memref
from loopwright.dialects.memref.layouts import type_of
from loopwright.ir.core import Operation
from loopwright.ir.types import MemRefType

from .machine import Frame, read, runs
from .memory import MemRef, row_major_strides
from .memref import result_shape


@runs("memref.dim")
def dim(op: memref.Dim, frame: Frame) -> Any:
    sizes, axis = frame[op.memref].sizes, frame[op.axis]
    if not 0 <= axis < len(sizes):
        raise calling.no_such_axis(op, axis, len(sizes))
    return sizes[axis]


@runs("memref.rank")
def rank(op: Operation, frame: Frame) -> int:
    return len(frame[op.operands[0]].sizes)


@runs("memref.extract_strided_metadata")
def metadata(op: Operation, frame: Frame) -> Any:
    source = frame[op.operands[0]]
    base = replace(source, offset=0, sizes=(), strides=())
    return base, source.offset, *source.sizes, *source.strides


@runs("memref.cast", "memref.memory_space_cast", "memref.assume_alignment")
def cast(op: memref.View, frame: Frame) -> Any:
    source, type_ = frame[op.source], op.result.type
    if not isinstance(type_, MemRefType):
        return source
    if not calling.fits(source.sizes, type_):
        raise calling.view_out_of_range(op, type_.shape, source.sizes)
    if not source.has_layout(type_):
        raise calling.view_out_of_range(op, source.sizes, source.sizes)
    return source


@runs("memref.subview")
def subview(op: memref.SubView, frame: Frame) -> MemRef:
    source: MemRef = frame[op.source]
    offsets, sizes, steps = (read(frame, items) for items in (op.offsets, op.sizes, op.strides))
    kept_sizes = [sizes[axis] for axis in op.kept_axes]
    for offset, size, step, extent in zip(offsets, sizes, steps, source.sizes, strict=True):
        last = offset + (size - 1) * step
        if 0 not in sizes and not (0 <= offset < extent and 0 <= last < extent):
            raise calling.view_out_of_range(op, kept_sizes, source.sizes)
    shift = sum(offset * stride for offset, stride in zip(offsets, source.strides, strict=True))
    strides = [steps[axis] * source.strides[axis] for axis in op.kept_axes]
    return source.view(op, source.offset + shift, kept_sizes, strides)


@runs("memref.reinterpret_cast")
def reinterpret_cast(op: memref.ReinterpretCast, frame: Frame) -> Any:
    (offset,) = read(frame, op.offsets)
    return frame[op.source].view(op, offset, read(frame, op.sizes), read(frame, op.strides))


@runs("memref.transpose")
def transpose(op: memref.Transpose, frame: Frame) -> Any:
    source = frame[op.source]
    sizes, strides = ([part[axis] for axis in op.order] for part in (source.sizes, source.strides))
    return source.view(op, source.offset, sizes, strides)


@runs("memref.expand_shape")
def expand_shape(op: memref.ExpandShape, frame: Frame) -> MemRef:
    source: MemRef = frame[op.source]
    sizes, strides = read(frame, op.output_shape), []
    for group, size, stride in zip(op.reassociation, source.sizes, source.strides, strict=True):
        parts = [sizes[axis] for axis in group]
        if math.prod(parts) != size:
            raise calling.view_out_of_range(op, sizes, source.sizes)
        strides += [stride * step for step in row_major_strides(parts)]
    return source.view(op, source.offset, sizes, strides or [1] * len(sizes))


@runs("memref.collapse_shape")
def collapse_shape(op: memref.CollapseShape, frame: Frame) -> MemRef:
    source: MemRef = frame[op.source]
    sizes = [math.prod(source.sizes[axis] for axis in group) for group in op.reassociation]
    strides = []
    for group in op.reassociation:
        axes = [axis for axis in group if source.sizes[axis] != 1] or group[-1:]
        for outer, inner in pairwise(axes):
            follows = source.strides[outer] == source.sizes[inner] * source.strides[inner]
            if not follows and 0 not in sizes:
                raise calling.view_out_of_range(op, sizes, source.sizes)
        strides.append(source.strides[axes[-1]])
    return source.view(op, source.offset, sizes, strides)


@runs("memref.reshape")
def reshape(op: memref.Reshape, frame: Frame) -> MemRef:
    source: MemRef = frame[op.source]
    sizes, type_ = frame[op.extents].to_array(op).tolist(), op.result.type
    is_typed = not isinstance(type_, MemRefType) or calling.fits(sizes, type_)
    if math.prod(sizes) != math.prod(source.sizes) or not is_typed:
        raise calling.view_out_of_range(op, sizes, source.sizes)
    return source.view(op, source.offset, sizes, row_major_strides(sizes))


@runs("memref.distinct_objects")
def distinct_objects(op: Operation, frame: Frame) -> Any:
    memrefs = read(frame, op.operands)
    return memrefs if len(memrefs) > 1 else memrefs[0]


@runs("memref.view")
def view_bytes(op: memref.View, frame: Frame) -> MemRef:
    source, shift = read(frame, op.operands[:2])
    sizes = result_shape(op, frame, op.operands[2:])
    dtype = calling.find_dtype(type_of(op.result).element)
    if dtype is None or source.element_at or not source.buffer.flags.c_contiguous:
        raise calling.cannot_run(op)
    stop = shift + math.prod(sizes) * dtype.itemsize
    if min(sizes, default=0) < 0 or not 0 <= shift <= stop <= source.sizes[0]:
        raise calling.view_out_of_range(op, sizes, source.sizes)
    buffer = source.buffer.reshape(-1)[source.offset :][shift:stop].view(dtype)
    return MemRef(buffer, source.lifetime, 0, sizes, row_major_strides(sizes))
