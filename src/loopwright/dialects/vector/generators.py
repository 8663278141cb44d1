"""Vectors that are made from the positions of their lanes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from loopwright.dialects.arith.constants import splat
from loopwright.dialects.base import PureOp, constant_int
from loopwright.dialects.declared import Declared
from loopwright.dialects.fields import Integers, Operands
from loopwright.ir.attributes import Attribute, DenseArrayAttr
from loopwright.ir.core import Value
from loopwright.ir.types import I64, INDEX, VectorType

from .dialect import DIALECT
from .types import MASK, Axis, axes_of, vector_kind


@DIALECT.op("step")
class Step(Declared, PureOp):
    """0, 1, 2 and so on."""

    __slots__ = ()
    result_kind = vector_kind(
        "a vector of index with one axis",
        lambda type_: len(type_.shape) == 1 and type_.element == INDEX,
    )
    syntax = " attributes : type(result)"

    @classmethod
    def build(cls, type_: VectorType) -> Self:
        return cls.assemble(result=type_)


class Mask(Declared, PureOp):
    """True in the lanes whose position is below a given size on every axis."""

    __slots__ = ()
    result_kind = MASK

    @property
    def axes(self) -> list[Axis]:
        """A mask of rank 0 takes one size, as if it had one lane."""
        return axes_of(self.result.type) or [Axis(1)]

    def require_count(self, sizes: Sequence[object]) -> None:
        self.require(
            len(sizes) == len(self.axes), f"needs {len(self.axes)} sizes, one for each axis"
        )

    def fold_uniform(self, sizes: Sequence[int | None]) -> Sequence[Attribute] | None:
        if any(size is not None and size <= 0 for size in sizes):
            return [splat(0, self.result.type)]
        pairs = zip(sizes, self.axes, strict=True)
        is_full = all(size and size >= axis.size and not axis.is_scalable for size, axis in pairs)
        return [splat(1, self.result.type)] if is_full else None


@DIALECT.op("create_mask")
class CreateMask(Mask):
    __slots__ = ()
    sizes = Operands()
    syntax = " $sizes attributes : type(result)"

    @classmethod
    def build(cls, type_: VectorType, sizes: Sequence[Value]) -> Self:
        return cls.assemble(sizes, result=type_)

    def verify(self) -> None:
        self.require_count(self.sizes)

    def fold(self) -> Sequence[Attribute] | None:
        return self.fold_uniform([constant_int(size) for size in self.sizes])


@DIALECT.op("constant_mask")
class ConstantMask(Mask):
    __slots__ = ()
    sizes = Integers(key="mask_dim_sizes")
    syntax = " $sizes attributes : type(result)"

    @classmethod
    def build(cls, type_: VectorType, sizes: Sequence[int]) -> Self:
        return cls.assemble(result=type_, mask_dim_sizes=DenseArrayAttr(I64, tuple(sizes)))

    def verify(self) -> None:
        self.require_count(self.sizes)
        for size, axis in zip(self.sizes, self.axes, strict=True):
            self.require(0 <= size <= axis.size, f"size {size} is out of bounds")
            is_whole = size in (0, axis.size)
            self.require(is_whole or not axis.is_scalable, "sets all of a scalable axis, or none")
        self.require(all(self.sizes) or not any(self.sizes), "sizes must all be zero if one is")

    def fold(self) -> Sequence[Attribute] | None:
        return self.fold_uniform(self.sizes)
