"""The vector ops that touch no memory. A lane that MLIR leaves as poison is zero."""

from __future__ import annotations

import sys
from functools import reduce
from typing import Any

import numpy as np

from loopwright.backends import calling
from loopwright.backends.calling import Array
from loopwright.dialects import vector
from loopwright.dialects.scalars import conversions, floats
from loopwright.dialects.vector.types import type_of
from loopwright.dialects.vector.words import PUNCTUATION
from loopwright.ir.core import Operation
from loopwright.ir.types import FloatType, IntegerType, element_type

from .arith import combiner, lane_by_lane, vector_of
from .machine import Frame, read, runs
from .memory import zero

POISON = -1  # as a position, or in a shuffle's mask


def _shape(op: Operation) -> tuple[int, ...]:
    return type_of(op.result).shape


# Making vectors


@runs("vector.broadcast")
def broadcast(op: vector.Broadcast, frame: Frame) -> Array:
    return np.broadcast_to(np.asarray(frame[op.source], object), _shape(op))


@runs("vector.from_elements")
def from_elements(op: Operation, frame: Frame) -> Array:
    return vector_of(read(frame, op.operands), _shape(op))


@runs("vector.step")
def step(op: Operation, frame: Frame) -> Array:
    return vector_of(range(*_shape(op)), _shape(op))


@runs("vector.create_mask", "vector.constant_mask")
def mask(op: vector.CreateMask | vector.ConstantMask, frame: Frame) -> Array:
    sizes, lanes = read(frame, op.sizes), np.ndindex(_shape(op) or (1,))
    is_on = (all(i < size for i, size in zip(lane, sizes, strict=True)) for lane in lanes)
    return vector_of(map(int, is_on), _shape(op))


# Parts of vectors


def _position(op: vector.Extract | vector.Insert, frame: Frame) -> tuple[int, ...]:
    position, shape = read(frame, op.position), type_of(op.vector).shape
    if not all(0 <= i < size for i, size in zip(position, shape, strict=False)):
        raise calling.out_of_range(op, position, shape)
    return tuple(position)


@runs("vector.extract")
def extract(op: vector.Extract, frame: Frame) -> Any:
    return zero(op.result.type) if POISON in op.position else frame[op.vector][_position(op, frame)]


@runs("vector.insert")
def insert(op: vector.Insert, frame: Frame) -> Any:
    if POISON in op.position:
        return zero(op.result.type)
    result = frame[op.vector].copy()
    result[(*_position(op, frame), ...)] = frame[op.part]
    return result


@runs("vector.to_elements")
def to_elements(op: vector.ToElements, frame: Frame) -> Any:
    lanes = list(frame[op.vector].flat)
    return lanes if len(lanes) > 1 else lanes[0]


@runs("vector.extract_strided_slice")
def extract_slice(op: vector.ExtractStridedSlice, frame: Frame) -> Any:
    slices = (slice(first, first + size) for first, size in zip(op.offsets, op.sizes, strict=True))
    return frame[op.vector][tuple(slices)]


@runs("vector.insert_strided_slice")
def insert_slice(op: vector.InsertStridedSlice, frame: Frame) -> Any:
    result = frame[op.vector].copy()
    part = np.array(frame[op.part], ndmin=result.ndim)
    slices = (
        slice(first, first + size) for first, size in zip(op.offsets, part.shape, strict=True)
    )
    result[tuple(slices)] = part
    return result


# Rearrangements


@runs("vector.shape_cast")
def shape_cast(op: vector.ShapeCast, frame: Frame) -> Any:
    return frame[op.source].reshape(_shape(op))


@runs("vector.transpose")
def transpose(op: vector.Transpose, frame: Frame) -> Any:
    return frame[op.source].transpose(op.permutation)


@runs("vector.shuffle")
def shuffle(op: vector.Shuffle, frame: Frame) -> Array:
    both = np.concatenate([np.atleast_1d(part) for part in read(frame, op.operands)])
    result: Array = both[list(op.mask)]
    result[np.equal(op.mask, POISON)] = zero(element_type(op.result.type))
    return result


@runs("vector.interleave")
def interleave(op: Operation, frame: Frame) -> Array:
    return np.stack(read(frame, op.operands), axis=-1).reshape(_shape(op))


@runs("vector.deinterleave")
def deinterleave(op: vector.Deinterleave, frame: Frame) -> list[Array]:
    return [frame[op.source][..., parity::2] for parity in (0, 1)]


@runs("vector.bitcast")
def bitcast(op: vector.BitCast, frame: Frame) -> Array:
    """The first lane is the least significant, as on the machines that we compile for."""
    old: Any = element_type(op.source.type)
    new: Any = element_type(op.result.type)
    to_bits = conversions.reinterpret(old, IntegerType(old.width + 1))
    from_bits = conversions.reinterpret(IntegerType(new.width), new)
    lanes = frame[op.source].ravel()
    bits = sum(int(to_bits(lane)) << i * old.width for i, lane in enumerate(lanes))
    starts = range(0, len(lanes) * old.width, new.width)
    return vector_of((from_bits((bits >> i) % (1 << new.width)) for i in starts), _shape(op))


# Arithmetic


def _fma(op: Operation) -> Any:
    lane = element_type(op.result.type)
    if not isinstance(lane, FloatType) or lane not in floats.FORMATS:
        raise calling.cannot_run(op)
    return floats.fused_multiply_add(lane)


def _combiner(op: vector.Reduction | vector.MultiReduction | vector.OuterProduct) -> Any:
    return combiner(op.combiner, element_type(op.result.type))


@runs("vector.fma")
def fma(op: Operation, frame: Frame) -> Any:
    return lane_by_lane(_fma(op), *read(frame, op.operands))


@runs("vector.reduction")
def reduction(op: vector.Reduction, frame: Frame) -> Any:
    start = [frame[op.start]] if op.start else []
    return reduce(_combiner(op), [*start, *frame[op.vector].flat])


@runs("vector.multi_reduction")
def multi_reduction(op: vector.MultiReduction, frame: Frame) -> Any:
    combine, total = _combiner(op), frame[op.start]
    terms = np.moveaxis(frame[op.vector], sorted(op.axes), range(len(op.axes)))
    for position in np.ndindex(terms.shape[: len(op.axes)]):
        total = lane_by_lane(combine, total, terms[position])
    return total if total.ndim else total.item()


@runs("vector.outerproduct")
def outer_product(op: vector.OuterProduct, frame: Frame) -> Any:
    lane = element_type(op.result.type)
    left, right = frame[op.left], frame[op.right]
    left = left[:, None] if np.ndim(right) else left
    if op.start and op.combiner == "arith.addf":
        return lane_by_lane(_fma(op), left, right, frame[op.start])
    times = combiner("arith.mulf" if isinstance(lane, FloatType) else "arith.muli", lane)
    product = lane_by_lane(times, left, right)
    return lane_by_lane(_combiner(op), frame[op.start], product) if op.start else product


@runs("vector.print")
def print_(op: vector.Print, frame: Frame) -> None:
    """To standard error, as standard output is for results."""
    if op.text:
        sys.stderr.write(op.text.value)
    else:
        item = _spell(frame[op.source], op.is_unsigned) if op.source else ""
        sys.stderr.write(item + PUNCTUATION[op.punctuation])


def _spell(item: Any, is_unsigned: bool) -> str:
    if isinstance(item, np.ndarray):
        return f"( {', '.join(_spell(part, is_unsigned) for part in np.atleast_1d(item))} )"
    if isinstance(item, float):
        return f"{item:g}"
    return str(item % 2**64 if is_unsigned else item)
