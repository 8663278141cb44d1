"""Vector ops that touch no memory. Most are one shuffle, which NumPy works out on lane numbers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from loopwright.backends import calling
from loopwright.backends.calling import Array
from loopwright.dialects import vector
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import VectorType

from ..translator import Rule, Translator
from ..values import kind_of, row_major
from ..writer import Index, Kind, Operand, Writer, vector_literal, word, zero
from .floats import compute, flags_of
from .general import bitcast, combine

POISON = -1  # as a position or a lane; it reads as zero


def shape_of(value: Value) -> tuple[int, ...]:
    return value.type.shape if isinstance(value.type, VectorType) else ()


def _numbered(value: Value) -> Array:
    """The lanes' numbers, in the value's shape."""
    shape = shape_of(value)
    return np.arange(math.prod(shape)).reshape(shape)


def _pick(code: Translator, value: Value, lanes: Array) -> Operand:
    return code.shuffle(np.ravel(lanes).tolist(), code.operand(value))


def _mix(writer: Writer, lanes: Array, first: Operand, second: Operand) -> Operand:
    """A shuffle of two vectors of any lengths, laid end to end."""
    length = max(first.kind.lanes, second.kind.lanes)
    lanes = np.where(lanes < first.kind.lanes, lanes, lanes - first.kind.lanes + length)
    padded = (writer.shuffle([i % x.kind.lanes for i in range(length)], x) for x in (first, second))
    return writer.shuffle(np.ravel(lanes).tolist(), *padded)


def _stretch(code: Translator, value: Value, shape: Sequence[int], new_axes: int = 0) -> Operand:
    """Broadcast a value to a shape, after giving it some trailing axes."""
    if not isinstance(value.type, VectorType):
        return code.splat(code.operand(value), math.prod(shape))
    lanes = _numbered(value).reshape(shape_of(value) + (1,) * new_axes)
    return _pick(code, value, np.broadcast_to(lanes, shape))


def _transpose(code: Translator, op: vector.Transpose) -> Operand:
    return _pick(code, op.source, _numbered(op.source).transpose(op.permutation))


def _shuffle(code: Translator, op: vector.Shuffle) -> Operand:
    a, b = (np.atleast_1d(_numbered(value)) for value in op.operands)
    mask = np.array(op.mask)
    mixed = _mix(code, np.concatenate([a, a.size + b])[mask], *map(code.operand, op.operands))
    is_kept = np.repeat(mask != POISON, mixed.kind.lanes // len(mask)).astype(int)
    return code.select(vector_literal(mixed.kind.of("i1"), is_kept), mixed, zero(mixed.kind))


def _interleave(code: Translator, op: vector.Interleave) -> Operand:
    lanes = np.arange(kind_of(op.result.type).lanes).reshape(2, -1).T
    return _mix(code, lanes, code.operand(op.first), code.operand(op.second))


def _deinterleave(code: Translator, op: vector.Deinterleave) -> list[Operand]:
    return [_pick(code, op.source, _numbered(op.source)[..., parity::2]) for parity in (0, 1)]


def _from_elements(code: Translator, op: Operation) -> Operand:
    return _with_lanes(code, zero(kind_of(op.result.type)), 0, map(code.operand, op.operands))


def lanes_of(writer: Writer, value: Operand) -> list[Operand]:
    return [writer.lane(value, lane) for lane in range(value.kind.lanes)]


def _with_lanes(
    code: Translator, whole: Operand, first: Index, lanes: Iterable[Operand]
) -> Operand:
    for position, lane in enumerate(lanes):
        whole = code.with_lane(whole, code.indices.add(first, position), lane)
    return whole


# Parts of vectors


def _first_lane(code: Translator, op: vector.Extract | vector.Insert) -> Index:
    """Where the part at an op's position begins."""
    position, shape = list(map(code.index, op.position)), shape_of(op.vector)
    inside = (code.indices.holds(i, "ult", n) for i, n in zip(position, shape, strict=False))
    code.check(code.all(inside), op, calling.out_of_range, position, shape)
    return code.indices.dot(0, position, row_major(code.indices, shape)[: len(position)])


def _extract(code: Translator, op: vector.Extract) -> Operand:
    whole, kind = code.operand(op.vector), kind_of(op.result.type)
    if POISON in op.position:
        return zero(kind)
    first = _first_lane(code, op)
    lanes = [code.lane(whole, code.indices.add(first, i)) for i in range(kind.lanes or 1)]
    return _with_lanes(code, zero(kind), 0, lanes) if kind.lanes else lanes[0]


def _insert(code: Translator, op: vector.Insert) -> Operand:
    whole, part = code.operand(op.vector), code.operand(op.part)
    if POISON in op.position:
        return zero(whole.kind)
    return _with_lanes(code, whole, _first_lane(code, op), lanes_of(code, part) or [part])


def _window(op: vector.ExtractStridedSlice | vector.InsertStridedSlice, part: Value) -> Array:
    """The lanes of the whole vector that a slice takes."""
    sizes = (1,) * (len(shape_of(op.vector)) - len(shape_of(part))) + shape_of(part)
    return _numbered(op.vector)[
        tuple(slice(a, a + n) for a, n in zip(op.offsets, sizes, strict=False))
    ]


def _insert_slice(code: Translator, op: vector.InsertStridedSlice) -> Operand:
    lanes, window = _numbered(op.vector).ravel(), _window(op, op.part).ravel()
    lanes[window] = lanes.size + np.arange(window.size)
    return _mix(code, lanes, code.operand(op.vector), code.operand(op.part))


# Masks


def _mask(code: Translator, op: vector.CreateMask | vector.ConstantMask) -> Operand:
    counts = map(code.index, op.sizes)
    shape = shape_of(op.result) or (1,)
    steps = np.indices(shape).reshape(len(shape), -1).tolist()
    return code.all(_below(code, *axis) for axis in zip(steps, counts, strict=True))


def _below(code: Translator, steps: list[int], count: Index) -> Operand:
    """Which steps are less than `count`, in lanes so narrow that one register holds them."""
    limit = max(steps) + 1
    kind = Kind("i8" if limit < 128 else "i16", len(steps))
    clamped = word(code.indices.least(code.indices.greatest(count, 0), limit))
    narrow = code.splat(code.resize(clamped, kind.scalar), kind.lanes)
    return code.compare("slt", vector_literal(kind, steps), narrow)


def _step(code: Translator, op: Operation) -> Operand:
    kind = kind_of(op.result.type)
    return vector_literal(kind, range(kind.lanes))


# Arithmetic


def _reduce(code: Translator, op: vector.Reduction) -> Operand:
    value, *start = map(code.operand, op.operands)
    name, flags = op.combiner, flags_of(op.fastmath, op.combiner)
    if name not in ("arith.addf", "arith.mulf") or "reassoc" in flags:
        while (lanes := value.kind.lanes) % 2 == 0:  # the order is free, so fold it in halves
            low, high = (code.shuffle(range(at, at + lanes // 2), value) for at in (0, lanes // 2))
            value = combine(code, name, low, high, flags)
    return reduce(lambda a, b: combine(code, name, a, b, flags), start + lanes_of(code, value))


def _reduce_axes(code: Translator, op: vector.MultiReduction) -> Operand:
    total, count = code.operand(op.start), len(op.axes)
    lanes = np.moveaxis(_numbered(op.vector), sorted(op.axes), range(count))
    for row in lanes.reshape(-1, total.kind.lanes or 1):
        term = _pick(code, op.vector, row)
        total = combine(code, op.combiner, total, term if total.kind.lanes else code.lane(term, 0))
    return total


def _outer_product(code: Translator, op: vector.OuterProduct) -> Operand:
    shape = shape_of(op.result)
    left, right = _stretch(code, op.left, shape, len(shape) - 1), _stretch(code, op.right, shape)
    if op.start and op.combiner == "arith.addf":
        return compute(code, "math.fma", [left, right, code.operand(op.start)])
    product = combine(code, "arith.mulf" if left.kind.is_float else "arith.muli", left, right)
    return combine(code, op.combiner, code.operand(op.start), product) if op.start else product


RULES: dict[str, Rule] = {
    "vector.broadcast": lambda code, op: _stretch(code, op.source, shape_of(op.result)),
    "vector.transpose": _transpose,
    "vector.shuffle": _shuffle,
    "vector.interleave": _interleave,
    "vector.deinterleave": _deinterleave,
    "vector.shape_cast": lambda code, op: code.operand(op.source),
    "vector.bitcast": bitcast,
    "vector.from_elements": _from_elements,
    "vector.to_elements": lambda code, op: lanes_of(code, code.operand(op.vector)),
    "vector.extract": _extract,
    "vector.insert": _insert,
    "vector.extract_strided_slice": lambda code, op: _pick(code, op.vector, _window(op, op.result)),
    "vector.insert_strided_slice": _insert_slice,
    **dict.fromkeys(("vector.create_mask", "vector.constant_mask"), _mask),
    "vector.step": _step,
    "vector.reduction": _reduce,
    "vector.multi_reduction": _reduce_axes,
    "vector.outerproduct": _outer_product,
    "vector.fma": lambda code, op: compute(code, "math.fma", list(map(code.operand, op.operands))),
}
