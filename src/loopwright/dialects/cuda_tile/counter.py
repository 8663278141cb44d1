"""Arithmetic on the range of a cuda_tile.for, in scalar tiles."""

from __future__ import annotations

from loopwright.dialects.counter import Counter
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import I1, IntegerType, Type

from . import twins
from .constants import constant, splat_integer
from .types import scalar, unwrapped


class TileCounter(Counter):
    @property
    def width(self) -> int:
        element = unwrapped(self.type)
        assert isinstance(element, IntegerType)
        return element.width

    def read(self, value: Value) -> Linear:
        number = splat_integer(value)
        return Linear.of(value if number is None else self._wrap(number))

    def constant(self, number: int) -> Value:
        return constant(self.builder, number, self.type)

    def binary(self, mnemonic: str, left: Value, right: Value) -> Value:
        return twins.write(self.builder, mnemonic, [left, right], left.type)

    def compare(self, predicate: str, left: Value, right: Value) -> Value:
        return twins.write(self.builder, predicate, [left, right], scalar(I1))

    def convert(self, mnemonic: str, value: Value, type_: Type) -> Value:
        return twins.write(self.builder, mnemonic, [value], type_)

    def choose(self, condition: Value, then: Value, otherwise: Value) -> Value:
        return twins.write(self.builder, "select", [condition, then, otherwise], then.type)
