"""The constants that ops carry. They are immutable and compare by structure."""

from __future__ import annotations

import struct

from .frozen import frozen
from .types import I64, Extent, FloatType, Type


class Attribute:
    __slots__ = ()


@frozen
class UnitAttr(Attribute):
    pass


@frozen
class IntegerAttr(Attribute):
    """`value` is signed, except that i1 holds 0 or 1 and an unsigned type is unsigned."""

    value: int
    type: Type = I64


@frozen
class FloatAttr(Attribute):
    """`value` is already rounded to `type`. Equality is of bits: 0.0 is not -0.0."""

    value: float
    type: FloatType

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FloatAttr) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[bytes, FloatType]:
        return struct.pack("d", self.value), self.type


@frozen
class StringAttr(Attribute):
    value: str


@frozen
class SymbolRefAttr(Attribute):
    name: str
    nested: tuple[str, ...] = ()


@frozen
class TypeAttr(Attribute):
    value: Type


@frozen
class ArrayAttr(Attribute):
    elements: tuple[Attribute, ...]


@frozen
class DictionaryAttr(Attribute):
    entries: tuple[tuple[str, Attribute], ...]  # sorted by name


@frozen
class DenseArrayAttr(Attribute):
    """`array<i32: 1, 2>`, for integers."""

    element: Type
    values: tuple[int, ...]


@frozen
class DenseElementsAttr(Attribute):
    """`dense<...>`: the elements in row-major order, or one that stands for all."""

    type: Type
    elements: tuple[IntegerAttr | FloatAttr, ...]


@frozen
class ResourceElementsAttr(DenseElementsAttr):
    """`dense_resource<name>`: elements that are written at the end of the file, as `blob`."""

    name: str
    blob: bytes


@frozen
class StridedLayout(Attribute):
    strides: tuple[Extent, ...]
    offset: Extent = 0


@frozen
class OpaqueAttr(Attribute):
    """An attribute that we only pass through, such as `#gpu.address_space<global>`."""

    text: str


UNIT = UnitAttr()
