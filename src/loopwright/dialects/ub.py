"""The ub dialect: values and places that a correct program never depends on."""

from __future__ import annotations

from typing import Self

from loopwright.ir.attributes import Attribute, OpaqueAttr
from loopwright.syntax.dialect import Dialect
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from .base import Op, PureOp
from .shape import Shape

DIALECT = Dialect("ub")

POISON = OpaqueAttr("#ub.poison")


@DIALECT.op("poison")
class Poison(PureOp):
    __slots__ = ()

    shape = Shape(results=1, defaults={"value": POISON})

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        attributes = parser.attributes()
        properties: dict[str, Attribute] = {}
        if parser.accept("<"):
            properties["value"] = parser.attribute()
            parser.expect(">")
        return cls(name, (), [parser.colon_type()], properties, attributes)

    def print(self, printer: Printer) -> str:
        value = self.properties["value"]
        kind = "" if value == POISON else f" <{printer.attribute(value)}>"
        return f"{printer.attributes(self)}{kind} : {printer.type(self.result.type)}"


@DIALECT.op("unreachable")
class Unreachable(Op):
    __slots__ = ()

    shape = Shape()
    is_terminator = True

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        return cls(name, attributes=parser.attributes())

    def print(self, printer: Printer) -> str:
        return printer.attributes(self)
