"""The builtin dialect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from loopwright.ir.attributes import Attribute, StringAttr
from loopwright.ir.core import Block, Value
from loopwright.syntax.dialect import Dialect
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from .base import PureOp, types_of
from .shape import ANY, Shape, at_least
from .symbols import SymbolTable, symbol_of, visibility

DIALECT = Dialect("builtin")


@DIALECT.op("module")
class Module(SymbolTable):
    __slots__ = ()

    shape = Shape(regions=1, optional={"sym_name": StringAttr, "sym_visibility": visibility})
    default_dialect = "builtin"
    is_isolated = True
    is_affine_scope = True
    needs_terminators = False

    @property
    def body(self) -> Block:
        return self.regions[0].blocks[0]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        properties: dict[str, Attribute] = {}
        if parser.token.startswith("@"):
            properties["sym_name"] = StringAttr(parser.symbol())
        attributes = parser.keyword_attributes()
        region = parser.region()
        if not region.blocks:
            region.append(Block())
        return cls(name, (), (), properties, attributes, [region])

    def print(self, printer: Printer) -> str:
        symbol = symbol_of(self)
        name = "" if symbol is None else f" {printer.symbol(symbol)}"
        attributes = printer.keyword_attributes(self, "sym_visibility")
        return f"{name}{attributes} {printer.region(self.regions[0], arguments=False)}"

    def verify(self) -> None:
        is_plain = len(self.regions[0].blocks) == 1 and not self.body.arguments
        self.require(is_plain, "expects one block, with no arguments")
        for name in self.attributes:
            self.require("." in name, f"can only have dialect-prefixed attributes, not '{name}'")


@DIALECT.op("unrealized_conversion_cast")
class UnrealizedConversionCast(PureOp):
    __slots__ = ()

    shape = Shape(operands=ANY, results=at_least(1))

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        operands = parser.typed_values()
        parser.expect("to")
        return cls(name, operands, parser.separated(parser.type), None, parser.attributes())

    def print(self, printer: Printer) -> str:
        operands = printer.typed_values(self.operands)
        return f"{operands} to {printer.types_of(self.results)}{printer.attributes(self)}"

    def fold(self) -> Sequence[Value] | None:
        """A cast to the same types, or one that undoes another, changes nothing."""
        wanted = types_of(self.results)
        if types_of(self.operands) == wanted:
            return self.operands
        source = self.operands[0].op if self.operands else None
        undoes = isinstance(source, UnrealizedConversionCast) and source.results == self.operands
        return (
            source.operands if source and undoes and types_of(source.operands) == wanted else None
        )
