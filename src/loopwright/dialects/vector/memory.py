"""Loads and stores of whole vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from loopwright.dialects.fields import Operand
from loopwright.dialects.kinds import VECTOR, with_element
from loopwright.dialects.memref.access import IndexedAccess, PlainAccess
from loopwright.dialects.memref.layouts import layout_of
from loopwright.dialects.memref.layouts import type_of as memref_type_of
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import I1, IndexType, IntegerType, VectorType

from .dialect import DIALECT
from .types import MASK, RANKED, type_of, vector_kind

OFFSETS = vector_kind(
    "a vector of integers", lambda type_: isinstance(type_.element, IntegerType | IndexType)
)


class VectorAccess(IndexedAccess):
    """The lanes lie along the last axes of the memref, unless its elements are such vectors."""

    __slots__ = ()

    @property
    def vector_type(self) -> VectorType:
        return type_of(self.stored if self.is_write else self.result)

    @property
    def lanes(self) -> tuple[int, ...]:
        is_one_element = memref_type_of(self.memref).element == self.vector_type
        return () if is_one_element else self.vector_type.shape


class Unmasked(VectorAccess, PlainAccess):
    __slots__ = ()

    def verify(self) -> None:
        super().verify()
        memref, vector = memref_type_of(self.memref), self.vector_type
        is_alike = memref.element in (vector, vector.element)
        self.require(is_alike, "vector and memref must have the same element type")
        self.require(len(self.lanes) <= memref.rank, "vector has more axes than the memref")
        layout = layout_of(memref)
        is_contiguous = layout and layout.strides[-1:] in ((), (1,))
        is_one_lane = set(vector.shape) <= {1} and not vector.scalable
        self.require(is_contiguous or is_one_lane, "memref's last axis must have stride 1")


@DIALECT.op("load")
class Load(Unmasked):
    __slots__ = ()
    result_kind = VECTOR
    syntax = " $memref[$indices] attributes : type(memref), type(result)"

    @classmethod
    def build(cls, type_: VectorType, memref: Value, indices: Sequence[Value]) -> Self:
        return cls.assemble(memref, indices, result=type_)


@DIALECT.op("store")
class Store(Unmasked):
    __slots__ = ()
    stored = Operand(VECTOR)
    syntax = " $stored, $memref[$indices] attributes : type(memref), type(stored)"
    is_write = True

    @classmethod
    def build(cls, value: Value, memref: Value, indices: Sequence[Value]) -> Self:
        return cls.assemble(value, memref, indices)


class Masked(VectorAccess):
    """Lanes that are off in the mask touch no memory."""

    __slots__ = ()
    mask = Operand(MASK)

    def verify(self) -> None:
        super().verify()
        vector = self.vector_type
        is_alike = memref_type_of(self.memref).element == vector.element
        self.require(is_alike, "vector and memref must have the same element type")
        self.require_types("mask", [self.mask], [with_element(vector, I1)])


class MaskedRead(Masked):
    __slots__ = ()
    passthru = Operand(RANKED)  # gives the lanes that are off
    result_kind = RANKED
    syntax = (
        " $memref[$indices], $mask, $passthru attributes"
        " : type(memref), type(mask), type(passthru) into type(result)"
    )

    def verify(self) -> None:
        super().verify()
        self.require_types("passthru", [self.passthru], [self.result.type])


class MaskedWrite(Masked):
    __slots__ = ()
    stored = Operand(RANKED)
    syntax = (
        " $memref[$indices], $mask, $stored attributes : type(memref), type(mask), type(stored)"
    )
    is_write = True


@DIALECT.op("maskedload")
class MaskedLoad(MaskedRead):
    __slots__ = ()

    @classmethod
    def build(cls, memref: Value, indices: Sequence[Value], mask: Value, passthru: Value) -> Self:
        return cls.assemble(memref, indices, mask, passthru, result=passthru.type)


@DIALECT.op("maskedstore")
class MaskedStore(MaskedWrite):
    __slots__ = ()

    @classmethod
    def build(cls, value: Value, memref: Value, indices: Sequence[Value], mask: Value) -> Self:
        return cls.assemble(memref, indices, mask, value)


class Irregular(Masked):
    """Where each lane lies is known only at run time."""

    __slots__ = ()

    @property
    def subscripts(self) -> list[Linear | None]:
        return [None] * len(self.indices)


@DIALECT.op("expandload")
class ExpandLoad(Irregular, MaskedRead):
    """Spreads consecutive elements over the lanes that are on."""

    __slots__ = ()


@DIALECT.op("compressstore")
class CompressStore(Irregular, MaskedWrite):
    """Packs the lanes that are on into consecutive elements."""

    __slots__ = ()


class Scattered(Irregular):
    __slots__ = ()
    offsets = Operand(OFFSETS)  # of each lane from `indices`, along the last axis

    def verify(self) -> None:
        super().verify()
        is_alike = with_element(self.offsets.type, I1) == self.mask.type
        self.require(is_alike, "needs one offset for each lane")


@DIALECT.op("gather")
class Gather(Scattered, MaskedRead):
    __slots__ = ()
    syntax = (
        " $memref[$indices] [$offsets], $mask, $passthru attributes"
        " : type(memref), type(offsets), type(mask), type(passthru) into type(result)"
    )

    @classmethod
    def build(
        cls, memref: Value, indices: Sequence[Value], offsets: Value, mask: Value, passthru: Value
    ) -> Self:
        return cls.assemble(memref, indices, offsets, mask, passthru, result=passthru.type)


@DIALECT.op("scatter")
class Scatter(Scattered, MaskedWrite):
    __slots__ = ()
    syntax = (
        " $memref[$indices] [$offsets], $mask, $stored attributes"
        " : type(memref), type(offsets), type(mask), type(stored)"
    )

    @classmethod
    def build(
        cls, value: Value, memref: Value, indices: Sequence[Value], offsets: Value, mask: Value
    ) -> Self:
        return cls.assemble(memref, indices, offsets, mask, value)
