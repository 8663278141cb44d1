"""Ops that move lanes about, or read them anew."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from loopwright.dialects.arith.constants import lanes_of, literal
from loopwright.dialects.base import PureOp, constant_of
from loopwright.dialects.declared import Declared, Properties, Types
from loopwright.dialects.fields import Integers, Operand
from loopwright.dialects.kinds import VECTOR
from loopwright.ir.attributes import Attribute, DenseArrayAttr
from loopwright.ir.core import Value
from loopwright.ir.types import I64, ScalarType, VectorType

from .dialect import DIALECT
from .lanes import POISON
from .types import FIXED, RANKED, Axis, axes_of, row_bits, type_of, vector_kind, with_axes

OF_NUMBERS = vector_kind("a vector of numbers", lambda type_: isinstance(type_.element, ScalarType))


@DIALECT.op("shuffle")
class Shuffle(Declared, PureOp):
    """Picks along the first axis of two vectors laid end to end."""

    __slots__ = ()
    first = Operand(FIXED)
    second = Operand(FIXED)
    mask = Integers()
    result_kind = RANKED
    syntax = " $first, $second $mask attributes : type(first), type(second)"

    @classmethod
    def build(cls, first: Value, second: Value, mask: Sequence[int]) -> Self:
        picks = DenseArrayAttr(I64, tuple(mask))
        result = cls.implied_types({"first": first.type}, {"mask": picks})["result"]
        return cls.assemble(first, second, result=result, mask=picks)

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        first, mask = types["first"], properties["mask"]
        assert isinstance(mask, DenseArrayAttr)
        return {"result": VectorType((len(mask.values), *first.shape[1:]), first.element)}

    def _lengths(self) -> list[int]:
        return [math.prod(type_of(vector).shape[:1]) for vector in self.operands]

    def verify(self) -> None:
        first, second = type_of(self.first), type_of(self.second)
        is_alike = len(first.shape) == len(second.shape) and first.shape[1:] == second.shape[1:]
        self.require(
            is_alike and first.element == second.element, "operands may differ only in length"
        )
        self.require(self.mask, "needs a mask that is not empty")
        total = sum(self._lengths())
        self.require(all(POISON <= pick < total for pick in self.mask), "mask is out of range")

    def fold(self) -> Sequence[Value] | None:
        start = 0
        for vector, length in zip(self.operands, self._lengths(), strict=True):
            if vector.type == self.result.type and self.mask == tuple(range(start, start + length)):
                return [vector]
            start += length
        return None


class Reinterpretation(Declared, PureOp):
    """The same bits as another type."""

    __slots__ = ()
    source = Operand(VECTOR)
    result_kind = VECTOR
    syntax = " $source attributes : type(source) to type(result)"

    @classmethod
    def build(cls, type_: VectorType, source: Value) -> Self:
        return cls.assemble(source, result=type_)

    def fold(self) -> Sequence[Value | Attribute] | None:
        maker = self.source.op
        origins = [self.source, maker.source] if isinstance(maker, type(self)) else [self.source]
        return next(([origin] for origin in origins if origin.type == self.result.type), None)


@DIALECT.op("shape_cast")
class ShapeCast(Reinterpretation):
    __slots__ = ()

    def verify(self) -> None:
        source, result = type_of(self.source), type_of(self.result)
        self.require(source.element == result.element, "cannot change the element type")
        sizes = [(math.prod(type_.shape), len(type_.scalable)) for type_ in (source, result)]
        self.require(sizes[0] == sizes[1], "cannot change the number of elements")

    def fold(self) -> Sequence[Value | Attribute] | None:
        known = lanes_of(constant_of(self.source))
        return [literal(known, self.result.type)] if known else super().fold()


@DIALECT.op("bitcast")
class BitCast(Reinterpretation):
    __slots__ = ()
    source = Operand(OF_NUMBERS)
    result_kind = OF_NUMBERS

    def verify(self) -> None:
        source, result = type_of(self.source), type_of(self.result)
        is_alike = len(source.shape) == len(result.shape) and source.shape[:-1] == result.shape[:-1]
        self.require(is_alike, "can change only the last axis")
        self.require(row_bits(source) == row_bits(result), "cannot change the number of bits")


@DIALECT.op("transpose")
class Transpose(Declared, PureOp):
    __slots__ = ()
    source = Operand(VECTOR)
    permutation = Integers()  # for each axis of the result, the axis of the source that it is
    result_kind = VECTOR
    syntax = " $source, $permutation attributes : type(source) to type(result)"

    @classmethod
    def build(cls, source: Value, permutation: Sequence[int]) -> Self:
        order = DenseArrayAttr(I64, tuple(permutation))
        return cls.assemble(source, result=_permuted(source, permutation), permutation=order)

    def verify(self) -> None:
        is_permutation = sorted(self.permutation) == list(range(len(type_of(self.source).shape)))
        self.require(is_permutation, "expected a permutation of the source's axes")
        self.require_types("result", self.results, [_permuted(self.source, self.permutation)])

    def fold(self) -> Sequence[Value] | None:
        source, order = self.source, list(self.permutation)
        if order != sorted(order) and isinstance(maker := source.op, Transpose):
            source, order = maker.source, [maker.permutation[axis] for axis in order]
        return [source] if order == sorted(order) else None


def _permuted(vector: Value, permutation: Sequence[int]) -> VectorType:
    axes = axes_of(vector.type)
    return with_axes([axes[axis] for axis in permutation], type_of(vector).element)


@DIALECT.op("interleave")
class Interleave(Declared, PureOp):
    """Takes lanes from each vector in turn, along the last axis."""

    __slots__ = ()
    first = Operand(VECTOR)
    second = Operand(VECTOR)
    result_kind = RANKED
    syntax = " $first, $second attributes : type(first) -> type(result)"

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"second": types["first"]}

    def verify(self) -> None:
        self.require_types("result", self.results, [_doubled(self.first)])


@DIALECT.op("deinterleave")
class Deinterleave(Declared, PureOp):
    """The even lanes and the odd lanes of the last axis."""

    __slots__ = ()
    source = Operand(RANKED)
    result_kind = RANKED
    result_count = 2
    syntax = " $source attributes : type(source) -> type(result)"

    def verify(self) -> None:
        is_halved = all(_doubled(result) == self.source.type for result in self.results)
        self.require(is_halved, "results must each be half of the source's last axis")


def _doubled(vector: Value) -> VectorType:
    *outer, last = axes_of(vector.type) or [Axis(1)]
    return with_axes([*outer, last._replace(size=2 * last.size)], type_of(vector).element)
