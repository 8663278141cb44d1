"""Constants, and the way between attributes and the numbers in their lanes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.base import PureOp, constant_of
from loopwright.dialects.kinds import is_signless
from loopwright.dialects.scalars import floats, integers
from loopwright.dialects.shape import Shape
from loopwright.ir.attributes import (
    Attribute,
    DenseElementsAttr,
    FloatAttr,
    IntegerAttr,
    OpaqueAttr,
)
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.diagnostics import ParseError, Source
from loopwright.ir.types import (
    I1,
    INDEX,
    FloatType,
    IndexType,
    IntegerType,
    Type,
    VectorType,
    element_type,
)
from loopwright.syntax.attribute_printer import type_text

from .dialect import DIALECT

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

Scalar = IntegerAttr | FloatAttr
Literal = Scalar | DenseElementsAttr


@DIALECT.op("constant")
class Constant(PureOp):
    __slots__ = ()
    shape = Shape(results=1, properties={"value": Attribute})
    is_constant = True

    @classmethod
    def build(cls, attribute: Attribute) -> Self:
        assert isinstance(attribute, Literal)
        return cls.create((), [attribute.type], {"value": attribute})

    @property
    def value(self) -> Attribute:
        return self.properties["value"]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        attributes = parser.attributes()
        offset, value = parser.offset, parser.attribute()
        if isinstance(value, Literal):
            type_ = value.type
        elif isinstance(value, OpaqueAttr) and " : " in value.text:
            type_ = _trailing_type(value, parser, offset)
        else:
            raise parser.error("expected a constant with a type, such as '1 : i32'", offset)
        return cls(name, (), [type_], {"value": value}, attributes)

    def print(self, printer: Printer) -> str:
        return f"{printer.attributes(self)} {printer.attribute(self.value)}"

    def result_name(self) -> str:
        value = self.value
        if not isinstance(value, IntegerAttr):
            return "cst"
        if value.type == I1:
            return "true" if value.value else "false"
        return f"c{value.value}" + ("" if value.type == INDEX else f"_{type_text(value.type)}")

    def verify(self) -> None:
        value, type_ = self.value, self.result.type
        if isinstance(value, OpaqueAttr):
            has_type = value.text.endswith(f" : {type_text(type_)}")
        else:
            has_type = isinstance(value, Literal) and value.type == type_
        self.require(has_type, "value must be a constant of the result's type")
        if isinstance(type_, IntegerType):
            self.require(is_signless(type_), "integer return type must be signless")
        if isinstance(type_, VectorType) and type_.scalable and not isinstance(value, OpaqueAttr):
            self.require(len(lanes_of(value)) == 1, "a scalable vector's lanes must all be equal")


def _trailing_type(value: OpaqueAttr, parser: Parser, offset: int) -> Type:
    """The type of a value that we pass through, such as `dense_resource<x> : tensor<4xf32>`."""
    text = value.text.rpartition(" : ")[2]
    try:
        return type(parser)(Source(text), parser.find_dialect).type()
    except ParseError:
        raise parser.error("cannot tell the type of this constant", offset) from None


def constant(builder: Builder, number: float, type_: Type) -> Value:
    """A scalar, or a vector with `number` in every lane."""
    return builder.add(Constant.build(splat(number, type_))).result


def splat(number: float, type_: Type) -> Literal:
    """The constant with `number` in every lane, wrapped or rounded to fit."""
    element = element_type(type_)
    if isinstance(element, FloatType):
        return literal([FloatAttr(floats.rounder(element)(float(number)), element)], type_)
    assert isinstance(element, IntegerType | IndexType)
    return literal([IntegerAttr(integers.wrap(int(number), element.width), element)], type_)


def literal(lanes: Sequence[Scalar], type_: Type) -> Literal:
    """The constant with these lanes, in row-major order."""
    if element_type(type_) is type_:
        return lanes[0]
    return DenseElementsAttr(type_, tuple(lanes[:1] if len(set(lanes)) == 1 else lanes))


def lanes_of(attribute: Attribute | None) -> Sequence[Scalar]:
    """The lanes of a constant, or one that stands for all. None are known of anything else."""
    if isinstance(attribute, DenseElementsAttr):
        return attribute.elements
    return [attribute] if isinstance(attribute, Scalar) else []


def splat_of(value: Value) -> Scalar | None:
    """What is in every lane of `value`, if that is one constant."""
    lanes = lanes_of(constant_of(value))
    return lanes[0] if len(lanes) == 1 else None
