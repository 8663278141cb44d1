"""Between vectors and their parts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.arith.constants import lanes_of, literal, splat_of
from loopwright.dialects.base import PureOp, constant_of, split_mixed
from loopwright.dialects.declared import Declared, Properties, Types
from loopwright.dialects.fields import MixedIndices, Operand, Operands
from loopwright.dialects.kinds import ANY_TYPE, VECTOR
from loopwright.dialects.shape import Shape, at_least
from loopwright.ir.attributes import Attribute
from loopwright.ir.core import Value
from loopwright.ir.types import Type, VectorType
from loopwright.syntax.attribute_printer import type_text

from .dialect import DIALECT
from .types import FIXED, Axis, axes_of, type_of, with_axes

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

POISON = -1  # as a position, it gives lanes that are undefined
MAX_RESULTS = 2**16  # of `to_elements`, where a short type could ask for any number


@DIALECT.op("broadcast")
class Broadcast(Declared, PureOp):
    __slots__ = ()
    source = Operand(ANY_TYPE)
    result_kind = VECTOR
    syntax = " $source attributes : type(source) to type(result)"

    @classmethod
    def build(cls, type_: VectorType, source: Value) -> Self:
        return cls.assemble(source, result=type_)

    def verify(self) -> None:
        source, result = self.source.type, type_of(self.result)
        element = source.element if isinstance(source, VectorType) else source
        self.require(element == result.element, "cannot change the element type")
        narrow, wide = axes_of(source), axes_of(result)
        pairs = zip(reversed(narrow), reversed(wide), strict=False)
        if len(narrow) > len(wide) or any(old not in (new, Axis(1)) for old, new in pairs):
            raise self.error(f"cannot broadcast '{type_text(source)}' to '{type_text(result)}'")

    def fold(self) -> Sequence[Value | Attribute] | None:
        if self.source.type == self.result.type:
            return [self.source]
        scalar = splat_of(self.source)
        return [literal([scalar], self.result.type)] if scalar else None


class AtPosition(Declared, PureOp):
    """An op on the part of `vector` that some leading subscripts pick."""

    __slots__ = ()
    vector = Operand(VECTOR)
    position = MixedIndices()

    @property
    def static_position(self) -> list[int] | None:
        """The position, if it is all integers and none is poison."""
        known = [item for item in self.position if isinstance(item, int) and item != POISON]
        return known if len(known) == len(self.position) else None

    @property
    def may_fail(self) -> bool:
        return bool(self.group("position"))

    def require_part(self, part: Value) -> None:
        vector, position = type_of(self.vector), self.position
        self.require(len(position) <= len(vector.shape), "position has more entries than axes")
        for item, size in zip(position, vector.shape, strict=False):
            is_inside = isinstance(item, Value) or POISON <= item < size
            self.require(is_inside, f"position {item} is out of bounds")
        wanted = part_type(vector, len(position))
        self.require(part.type == wanted, f"the part there has type '{type_text(wanted)}'")


def part_type(vector: VectorType, subscripts: int) -> Type:
    rest = axes_of(vector)[subscripts:]
    return with_axes(rest, vector.element) if rest else vector.element


@DIALECT.op("extract")
class Extract(AtPosition):
    __slots__ = ()
    result_kind = ANY_TYPE
    syntax = " $vector$position attributes : type(result) from type(vector)"

    @classmethod
    def build(cls, vector: Value, position: Sequence[int | Value]) -> Self:
        constants, values = split_mixed(position)
        type_ = part_type(type_of(vector), len(position))
        return cls.assemble(vector, values, result=type_, static_position=constants)

    def verify(self) -> None:
        self.require_part(self.result)

    def fold(self) -> Sequence[Value | Attribute] | None:
        position, type_, maker = self.static_position, self.result.type, self.vector.op
        if position is None:
            return None
        if self.vector.type == type_:
            return [self.vector]
        if isinstance(maker, Insert) and maker.static_position == position:
            return [maker.part]
        if isinstance(maker, Broadcast) and maker.source.type == type_:
            return [maker.source]
        lanes = _lanes_at(type_of(self.vector), position)
        if isinstance(maker, FromElements) and not isinstance(type_, VectorType):
            return maker.operands[lanes]
        known = lanes_of(constant_of(self.vector))
        return [literal(known[lanes] if len(known) > 1 else known, type_)] if known else None


def _lanes_at(vector: VectorType, position: Sequence[int]) -> slice:
    """The lanes of a part, counted in row-major order."""
    first = sum(item * math.prod(vector.shape[axis + 1 :]) for axis, item in enumerate(position))
    return slice(first, first + math.prod(vector.shape[len(position) :]))


@DIALECT.op("insert")
class Insert(AtPosition):
    __slots__ = ()
    part = Operand(ANY_TYPE)
    result_kind = VECTOR
    syntax = " $part, $vector $position attributes : type(part) into type(vector)"

    @classmethod
    def build(cls, part: Value, vector: Value, position: Sequence[int | Value]) -> Self:
        constants, values = split_mixed(position)
        return cls.assemble(part, vector, values, result=vector.type, static_position=constants)

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"result": types["vector"]}

    def verify(self) -> None:
        self.require_part(self.part)

    def fold(self) -> Sequence[Value] | None:
        if self.part.type == self.result.type:
            return [self.part]
        maker, position = self.part.op, self.static_position
        if isinstance(maker, Extract) and maker.vector is self.vector and position is not None:
            return [self.vector] if maker.static_position == position else None
        return None


@DIALECT.op("from_elements")
class FromElements(Declared, PureOp):
    __slots__ = ()
    elements = Operands(ANY_TYPE)
    result_kind = FIXED
    syntax = " $elements attributes : type(result)"

    @classmethod
    def build(cls, type_: VectorType, elements: Sequence[Value]) -> Self:
        return cls.assemble(elements, result=type_)

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"elements": types["result"].element}

    def verify(self) -> None:
        count = math.prod(type_of(self.result).shape)
        self.require(len(self.elements) == count, f"needs {count} elements")

    def fold(self) -> Sequence[Value | Attribute] | None:
        maker = self.elements[0].op
        if isinstance(maker, ToElements) and maker.results == self.elements:
            return [maker.vector] if maker.vector.type == self.result.type else None
        known = [scalar for element in self.elements if (scalar := splat_of(element))]
        return [literal(known, self.result.type)] if len(known) == len(self.elements) else None


@DIALECT.op("to_elements")
class ToElements(PureOp):
    __slots__ = ()
    shape = Shape(operands=1, results=at_least(1))

    @property
    def vector(self) -> Value:
        return self.operands[0]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        operand, attributes = parser.operand(), parser.attributes()
        parser.expect(":")
        offset, type_ = parser.offset, parser.type_of(VectorType)
        if (count := math.prod(type_.shape)) > MAX_RESULTS:
            raise parser.error(f"this has more than the limit of {MAX_RESULTS} elements", offset)
        return cls(
            name, [parser.resolve(operand, type_)], [type_.element] * count, None, attributes
        )

    def print(self, printer: Printer) -> str:
        vector = self.vector
        return f" {printer.value(vector)}{printer.attributes(self)} : {printer.type(vector.type)}"

    def verify(self) -> None:
        VECTOR.require(self, "source", self.vector.type)
        type_, count = type_of(self.vector), len(self.results)
        self.require(count == math.prod(type_.shape), "needs one result for each lane")
        self.require_types("results", self.results, [type_.element] * count)

    def fold(self) -> Sequence[Value] | None:
        maker = self.vector.op
        return maker.elements if isinstance(maker, FromElements) else None
