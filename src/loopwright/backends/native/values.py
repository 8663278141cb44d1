"""How MLIR's types and constants are held in LLVM.

A vector of any rank is one flat LLVM vector, in row-major order. A memref is a `Descriptor`.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from loopwright.dialects.memref.layouts import layout_of
from loopwright.dialects.scalars.floats import FORMATS
from loopwright.ir.attributes import (
    Attribute,
    DenseElementsAttr,
    FloatAttr,
    IntegerAttr,
)
from loopwright.ir.core import Value
from loopwright.ir.types import (
    Extent,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    Type,
    VectorType,
)

from .indices import Indices
from .writer import POINTER, WORD, Index, Kind, Operand, literal, vector_literal, word

MAX_LANES = 4096  # LLVM's time grows faster than a vector's length
MAX_WIDTH = 128  # LLVM aborts on some conversions of wider integers


class UnsupportedError(Exception):
    """Says why the op at hand cannot be compiled. The translator adds the place."""


def kind_of(type_: Type) -> Kind:
    match type_:
        case IndexType():
            return WORD
        case IntegerType(width) if 0 < width <= MAX_WIDTH:
            return Kind(f"i{width}")
        case FloatType(name) if type_ in FORMATS:
            return Kind(name)
        case VectorType(shape, element, scalable=()):
            if math.prod(shape) > MAX_LANES:
                raise UnsupportedError(f"a vector may have at most {MAX_LANES} lanes")
            return kind_of(element).times(math.prod(shape))
    raise UnsupportedError(
        f"native code has integers of up to {MAX_WIDTH} bits, f16, bf16, f32 and f64, "
        "and fixed vectors and ranked memrefs of them"
    )


def stored(kind: Kind) -> Kind:
    """The form in memory, where every scalar fills a power of two of bytes, as in NumPy."""
    return kind if kind.is_float else kind.of(f"i{max(8, 1 << (kind.width - 1).bit_length())}")


def constant(attribute: Attribute) -> Operand:
    match attribute:
        case IntegerAttr(value, type_) | FloatAttr(value, type_):
            return number(kind_of(type_), value)
        case DenseElementsAttr(type_, (only,)):
            return number(kind_of(type_), only.value)
        case DenseElementsAttr(type_, elements):
            return vector_literal(kind_of(type_), (constant(lane).text for lane in elements))
    raise UnsupportedError("its value is neither a number nor a dense vector")


def number(kind: Kind, value: float) -> Operand:
    """A constant, which `kind` must be able to hold exactly."""
    match kind.scalar:
        case "f64":
            return literal(kind, "0x" + struct.pack(">d", value).hex())
        case "f32":  # spelled as the double of equal value
            return literal(kind, "0x" + struct.pack(">d", _through_f32(value)).hex())
        case "f16":
            return literal(kind, "0xH" + struct.pack(">e", value).hex())
        case "bf16":
            return literal(kind, int.from_bytes(struct.pack(">f", value)[:2]))
    return literal(kind, int(value))


def _through_f32(value: float) -> float:
    """Drops the bits of a NaN that a float lacks."""
    return float(struct.unpack("f", struct.pack("f", value))[0])


class Descriptor(NamedTuple):
    """A memref, whose element `i` lies `offset + i . strides` elements after `base`.

    The buffer under it, which views may reinterpret, runs from `first` to `end` bytes after `base`.
    """

    element: Kind
    base: Operand
    first: Index
    end: Index
    offset: Index
    sizes: tuple[Index, ...]
    strides: tuple[Index, ...]

    @property
    def itemsize(self) -> int:
        return stored(self.element).width // 8

    @property
    def layout(self) -> tuple[Index, ...]:
        return self.offset, *self.sizes, *self.strides

    def with_layout(self, layout: Sequence[Index]) -> Descriptor:
        rank = len(layout) // 2
        sizes, strides = tuple(layout[1 : rank + 1]), tuple(layout[rank + 1 :])
        return self._replace(offset=layout[0], sizes=sizes, strides=strides)


Held = Operand | Descriptor


def memref_type(value: Value) -> MemRefType:
    if not isinstance(value.type, MemRefType):
        raise UnsupportedError("a memref must have a rank")
    return value.type


def element_kind(type_: MemRefType) -> Kind:
    kind = kind_of(type_.element)
    if kind.lanes:
        raise UnsupportedError("the elements of a memref must be scalars")
    return kind


def static_layout(type_: MemRefType) -> tuple[Extent, ...]:
    """What the type says of a descriptor's `layout`."""
    layout = layout_of(type_)
    if layout is None:
        raise UnsupportedError("the layout of a memref must be row-major or strided")
    return layout.offset, *type_.shape, *layout.strides


def row_major(indices: Indices, sizes: Sequence[Index]) -> tuple[Index, ...]:
    strides: list[Index] = [1]
    for size in reversed(sizes[1:]):
        strides.append(indices.multiply(strides[-1], size))
    return tuple(reversed(strides)) if sizes else ()


def settle_strides(
    indices: Indices, type_: MemRefType, sizes: Sequence[Index]
) -> tuple[Index, ...]:
    """The type's strides. Each that it leaves open steps over all that is settled so far."""
    static = static_layout(type_)[1 + type_.rank :]
    strides: list[Index] = [stride or 0 for stride in static]
    for axis in reversed(range(type_.rank)):
        if static[axis] is None:
            low, high = reach(indices, 0, sizes, strides)
            strides[axis] = indices.add(indices.subtract(high, low), 1)
    return tuple(strides)


def reach(
    indices: Indices, offset: Index, sizes: Sequence[Index], strides: Sequence[Index]
) -> tuple[Index, Index]:
    """The lowest and the highest position in a strided layout that is not empty."""
    down: Index = 0
    up: Index = 0
    for size, stride in zip(sizes, strides, strict=True):
        span = indices.multiply(indices.subtract(size, 1), stride)
        down = indices.add(down, indices.least(span, 0))
        up = indices.add(up, indices.greatest(span, 0))
    return indices.add(offset, down), indices.add(offset, up)


# Across calls and branches, a value travels as the parts of it that its type leaves open.


def part_kinds(type_: Type) -> list[Kind]:
    if not isinstance(type_, MemRefType):
        return [kind_of(type_)]
    return [POINTER, WORD, WORD] + [WORD] * static_layout(type_).count(None)


def take_apart(type_: Type, held: Held) -> list[Operand]:
    if isinstance(held, Operand):
        return [held]
    assert isinstance(type_, MemRefType)
    pairs = zip(held.layout, static_layout(type_), strict=True)
    unknown = [index for index, static in pairs if static is None]
    return [held.base, *map(word, (held.first, held.end, *unknown))]


def put_together(type_: Type, parts: Iterator[Operand]) -> Held:
    if not isinstance(type_, MemRefType):
        return next(parts)
    buffer = Descriptor(element_kind(type_), next(parts), next(parts), next(parts), 0, (), ())
    layout = [next(parts) if static is None else static for static in static_layout(type_)]
    return buffer.with_layout(layout)
