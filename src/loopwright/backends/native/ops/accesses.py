"""Loads and stores. Each is checked, unless the optimizer has proved it in range."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from loopwright.backends import calling
from loopwright.dialects import memref, vector
from loopwright.dialects.base import MemoryAccess
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.core import Operation
from loopwright.transforms.annotations import AXES_IN_BOUNDS, IN_BOUNDS

from ..indices import Indices
from ..translator import Rule, Translator
from ..values import Descriptor, UnsupportedError, kind_of, stored
from ..writer import (
    FALSE,
    TRUE,
    WORD,
    Index,
    Kind,
    Operand,
    Writer,
    literal,
    vector_literal,
    word,
    zero,
)
from .affine import apply_map
from .general import accumulate
from .integers import in_all_lanes


def address(
    writer: Writer, array: Descriptor, subscripts: Sequence[Index], is_inside: bool = True
) -> Operand:
    indices = Indices(writer, "nsw" if is_inside else "")
    position = indices.dot(array.offset, subscripts, array.strides)
    return writer.advance(array.base, stored(array.element), position, "inbounds" * is_inside)


def read(writer: Writer, kind: Kind, pointer: Operand) -> Operand:
    form = stored(kind)
    value = writer.emit(form, f"load {form}, {pointer}, align {form.width // 8}")
    return _from_stored(writer, value, kind)


def _from_stored(writer: Writer, value: Operand, kind: Kind) -> Operand:
    """As in NumPy, any byte but zero is true."""
    return writer.compare("ne", value, 0) if kind.width == 1 else writer.resize(value, kind.scalar)


def write(writer: Writer, value: Operand, pointer: Operand) -> None:
    value = to_stored(writer, value)
    writer.do(f"store {value}, {pointer}, align {value.kind.width // 8}")


def to_stored(writer: Writer, value: Operand) -> Operand:
    return writer.resize(value, stored(value.kind).scalar, "zext")


def _subscripts(code: Translator, op: Any) -> list[Index]:
    if op.name.startswith("affine."):
        return apply_map(code, op, op.map, op.map_operands, "nsw" * (IN_BOUNDS in op.attributes))
    return list(map(code.index, op.indices))


def check_inside(
    code: Translator, op: Operation, array: Descriptor, subscripts: Sequence[Index]
) -> None:
    proved = op.attributes.get(AXES_IN_BOUNDS)
    bits = proved.value if isinstance(proved, IntegerAttr) else 0
    pairs = enumerate(zip(subscripts, array.sizes, strict=True))
    doubtful = (pair for axis, pair in pairs if not bits >> axis & 1)
    is_inside = code.all(code.indices.holds(index, "ult", size) for index, size in doubtful)
    code.check(is_inside, op, calling.out_of_range, subscripts, array.sizes)


def _checked_address(code: Translator, op: MemoryAccess | memref.AtomicRMW) -> Operand:
    array, subscripts = code.descriptor(op.memref), _subscripts(code, op)
    if IN_BOUNDS not in op.attributes:
        check_inside(code, op, array, subscripts)
    return address(code, array, subscripts)


def _load_element(code: Translator, op: MemoryAccess) -> Operand:
    return read(code, kind_of(op.result.type), _checked_address(code, op))


def _store_element(code: Translator, op: MemoryAccess) -> None:
    write(code, code.operand(op.stored), _checked_address(code, op))


def _update_element(code: Translator, op: memref.AtomicRMW) -> Operand:
    """It need not be atomic, since a loop runs on threads only if they share no element."""
    pointer, value = _checked_address(code, op), code.operand(op.value)
    old = read(code, value.kind, pointer)
    write(code, accumulate(code, op.kind, old, value), pointer)
    return old


# Vectors


class Lanes(NamedTuple):
    """The elements that a vector moves: on some axes, each lane has an offset from the start."""

    array: Descriptor
    start: Sequence[Index]
    offsets: Mapping[int, Operand]
    length: int

    @staticmethod
    def block(
        array: Descriptor, start: Sequence[Index], shape: Sequence[int], axes: Sequence[int | None]
    ) -> Lanes:
        """Each axis of the vector runs along one of the memref, or None if it repeats."""
        if not shape:
            return Lanes(array, start, {}, 1)
        steps = np.indices(shape).reshape(len(shape), -1)
        kind = WORD.times(steps.shape[1])
        pairs = zip(axes, steps.tolist(), strict=True)
        offsets = {axis: vector_literal(kind, step) for axis, step in pairs if axis is not None}
        return Lanes(array, start, offsets, kind.lanes)

    @property
    def is_run(self) -> bool:
        """Whether the lanes are neighbours in memory, along the last axis."""
        run = {len(self.start) - 1: vector_literal(WORD.times(self.length), range(self.length))}
        return self.offsets == run and self.array.strides[-1] == 1

    def subscripts(self, writer: Writer, axis: int) -> Operand:
        start = writer.splat(word(self.start[axis]), self.length)
        return writer.binary("add", start, self.offsets[axis]) if axis in self.offsets else start

    def inside(self, writer: Writer, axes: Sequence[int]) -> Operand:
        """Which lanes are in range on these axes."""
        sizes = (writer.splat(word(self.array.sizes[axis]), self.length) for axis in axes)
        pairs = zip(axes, sizes, strict=True)
        return writer.all(writer.compare("ult", self.subscripts(writer, a), n) for a, n in pairs)

    def pointers(self, writer: Writer) -> Operand:
        position = zero(WORD.times(self.length))
        for axis, offsets in self.offsets.items():
            stride = writer.splat(word(self.array.strides[axis]), self.length)
            position = writer.binary("add", position, writer.binary("mul", offsets, stride))
        first = address(writer, self.array, self.start, is_inside=False)
        return writer.advance(first, stored(self.array.element), position)


def _check(code: Translator, op: Operation, lanes: Lanes, mask: Operand) -> None:
    """Only the lanes that are on must be in range. The message names the first that is not."""
    if IN_BOUNDS in op.attributes or not lanes.start:
        return
    axes, sizes = range(len(lanes.start)), lanes.array.sizes

    def harmless() -> Operand:
        inside = lanes.inside(code, axes)
        return inside if mask is TRUE else code.select(mask, inside, 1)

    if mask is TRUE and lanes.is_run:
        last = code.indices.add(lanes.start[-1], lanes.length - 1)
        pairs = zip([*lanes.start, last], [*sizes, sizes[-1]], strict=True)
        holds = code.all(code.indices.holds(index, "ult", size) for index, size in pairs)
    else:
        holds = in_all_lanes(code, harmless())
    with code.unless(holds):
        faults = code.binary("xor", harmless(), 1)
        lane = code.call(WORD, "llvm.experimental.cttz.elts", faults, FALSE)
        subscripts = [code.lane(lanes.subscripts(code, axis), lane) for axis in axes]
        code.fail(op, calling.out_of_range, subscripts, sizes)


def _masked(code: Translator, lanes: Lanes, mask: Operand) -> tuple[str, Operand]:
    """The place and the mask, as LLVM's masked intrinsics take them."""
    if lanes.is_run:
        place = address(code, lanes.array, lanes.start, is_inside=False)
    else:
        place = lanes.pointers(code)
    aligned = f"{place.kind} align {lanes.array.itemsize} {place.text}"
    return aligned, literal(Kind("i1", lanes.length), 1) if mask is TRUE else mask


def _load(
    code: Translator, op: Operation, lanes: Lanes, mask: Operand, others: Operand | None = None
) -> Operand:
    """The lanes that are off take their values from `others`."""
    _check(code, op, lanes, mask)
    kind = kind_of(op.result.type)
    if mask is TRUE and lanes.is_run:
        return read(code, kind, address(code, lanes.array, lanes.start))
    intrinsic = "llvm.masked.load" if lanes.is_run else "llvm.masked.gather"
    others = to_stored(code, others or zero(kind))
    value = code.call(others.kind, intrinsic, *_masked(code, lanes, mask), others)
    return _from_stored(code, value, kind)


def _store(code: Translator, op: Operation, lanes: Lanes, mask: Operand, value: Operand) -> None:
    _check(code, op, lanes, mask)
    if mask is TRUE and lanes.is_run:
        write(code, value, address(code, lanes.array, lanes.start))
    else:
        intrinsic = "llvm.masked.store" if lanes.is_run else "llvm.masked.scatter"
        code.run(intrinsic, to_stored(code, value), *_masked(code, lanes, mask))


def _move(code: Translator, op: MemoryAccess, lanes: Lanes) -> Operand | None:
    mask = code.operand(op.mask) if op.mask else TRUE
    if op.is_write:
        _store(code, op, lanes, mask, code.operand(op.stored))
        return None
    return _load(code, op, lanes, mask, code.operand(op.operands[-1]) if op.mask else None)


def _block(code: Translator, op: MemoryAccess) -> Operand | None:
    array, start = code.descriptor(op.memref), _subscripts(code, op)
    if len(op.lanes) > len(start):
        raise UnsupportedError("its vector has more axes than its memref")
    axes = range(len(start) - len(op.lanes), len(start))
    return _move(code, op, Lanes.block(array, start, op.lanes, axes))


def _scattered(code: Translator, op: vector.Gather | vector.Scatter) -> Operand | None:
    return _along_row(code, op, code.resize(code.operand(op.offsets), "i64"))


def _packed(code: Translator, op: vector.ExpandLoad | vector.CompressStore) -> Operand | None:
    """A lane's offset is the number of lanes before it that are on: a prefix sum, by doubling."""
    own = total = code.resize(code.operand(op.mask), "i64", "zext")
    lanes = own.kind.lanes
    for power in range((lanes - 1).bit_length()):
        start = lanes - 2**power
        shifted = code.shuffle(range(start, start + lanes), zero(own.kind), total)
        total = code.binary("add", total, shifted)
    return _along_row(code, op, code.binary("sub", total, own))


def _along_row(code: Translator, op: MemoryAccess, offsets: Operand) -> Operand | None:
    array, start = code.descriptor(op.memref), _subscripts(code, op)
    if not start:
        raise UnsupportedError("its memref has no axis")
    return _move(code, op, Lanes(array, start, {len(start) - 1: offsets}, offsets.kind.lanes))


def _transfer(code: Translator, op: vector.TransferRead | vector.TransferWrite) -> Operand | None:
    """Lanes past the end of an axis that is not `in_bounds` are off, as if masked."""
    array, shape = code.descriptor(op.memref), op.vector_type.shape
    if kind_of(op.vector_type).scalar != array.element.scalar:
        raise UnsupportedError("its vector and its memref have different elements")
    lanes = Lanes.block(array, _subscripts(code, op), shape, op.axes)
    promises = zip(op.axes, op.in_bounds, strict=True)
    masks = [lanes.inside(code, [axis]) for axis, fits in promises if axis is not None and not fits]
    if op.mask:
        masks.append(_in_vector_order(code, code.operand(op.mask), shape, op.axes))
    if isinstance(op, vector.TransferWrite):
        _store(code, op, lanes, code.all(masks), code.operand(op.stored))
        return None
    padding = code.splat(code.operand(op.padding), lanes.length)
    return _load(code, op, lanes, code.all(masks), padding)


def _in_vector_order(
    writer: Writer, mask: Operand, shape: Sequence[int], axes: Sequence[int | None]
) -> Operand:
    """A transfer's mask has its axes in the memref's order, and lacks those that repeat."""
    order = sorted((axis, i) for i, axis in enumerate(axes) if axis is not None)
    steps = np.indices(shape, dtype=int)
    lanes = np.zeros(shape, int)
    for _, position in order:
        lanes = lanes * shape[position] + steps[position]
    return writer.shuffle(np.ravel(lanes).tolist(), mask)


RULES: dict[str, Rule] = {
    **dict.fromkeys(("affine.load", "memref.load"), _load_element),
    **dict.fromkeys(("affine.store", "memref.store"), _store_element),
    "memref.atomic_rmw": _update_element,
    **dict.fromkeys(("affine.vector_load", "affine.vector_store"), _block),
    **dict.fromkeys(("vector.load", "vector.store"), _block),
    **dict.fromkeys(("vector.maskedload", "vector.maskedstore"), _block),
    **dict.fromkeys(("vector.gather", "vector.scatter"), _scattered),
    **dict.fromkeys(("vector.expandload", "vector.compressstore"), _packed),
    **dict.fromkeys(("vector.transfer_read", "vector.transfer_write"), _transfer),
    **dict.fromkeys(("affine.prefetch", "memref.prefetch"), lambda code, op: None),
}
