"""Constants and globals, whose contents are written `<i32: [1, 2]> : tile<2xi32>`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopwright.dialects.base import Memo, constant_of
from loopwright.dialects.declared import Properties, Types
from loopwright.dialects.fields import Draft, Integer, Property
from loopwright.dialects.scalars import integers
from loopwright.dialects.shape import flat_symbol
from loopwright.dialects.symbols import lookup_symbol
from loopwright.ir.attributes import (
    Attribute,
    DenseElementsAttr,
    IntegerAttr,
    OpaqueAttr,
    StringAttr,
    SymbolRefAttr,
)
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.types import I1, I64, IntegerType, Type
from loopwright.syntax import literals
from loopwright.syntax.attribute_printer import attribute_text, type_text

from .attributes import Flag, Visibility
from .base import PureTileOp, TileOp, tile_of
from .dialect import DIALECT
from .types import NUMBERS, POINTER, PREFIX, TileType, parse_type, unwrapped

if TYPE_CHECKING:
    from loopwright.dialects.declared import Declared
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer


class Contents(Property[Attribute]):
    """Stored as `dense<...> : type`: as text, if we hold no numbers of the element type."""

    def __init__(self) -> None:
        super().__init__(self._is_dense)

    @staticmethod
    def _is_dense(value: Attribute) -> bool:
        if isinstance(value, DenseElementsAttr):
            return NUMBERS.accepts(value.type)
        is_text = isinstance(value, OpaqueAttr) and value.text.startswith("dense<")
        return is_text and f"> : {PREFIX}tile<" in attribute_text(value)

    def parse(self, parser: Parser, draft: Draft) -> None:
        start, text = parser.offset, parser.bracketed_text()
        parser.expect(":")
        type_, end = parse_type(parser), parser.previous_end
        parser.seek(start)
        parser.expect("<")
        if not isinstance(type_, TileType) or parser.type() != type_.element:
            raise parser.error("expected a tile type with elements of this type", start)
        if literals.is_held(type_.element):
            draft.attributes[self.key] = literals.dense_literal(parser, type_, opening=":")
        else:
            elements = text.partition(":")[2].strip()
            draft.attributes[self.key] = OpaqueAttr(f"dense<{elements} : {type_text(type_)}")
        draft.types["contents"] = type_
        parser.seek(end)

    def print(self, op: Declared, printer: Printer) -> str:
        elements, _, type_ = printer.attribute(op.properties[self.key]).rpartition(f" : {PREFIX}")
        element = type_.removeprefix("tile<").removesuffix(">").lstrip("0123456789x")
        return f"<{element}: {elements.removeprefix('dense<')} : {type_}"


class SymbolName(Property[str]):
    """A string, written as the symbol that it defines."""

    def __init__(self) -> None:
        super().__init__(StringAttr)

    def unpack(self, attribute: StringAttr) -> str:
        return attribute.value

    def parse_value(self, parser: Parser) -> Attribute:
        return StringAttr(parser.symbol())

    def print(self, op: Declared, printer: Printer) -> str:
        return printer.symbol(op.string(self.key))


@DIALECT.op("constant")
class Constant(PureTileOp):
    __slots__ = ()
    value = Contents()
    result_kind = NUMBERS
    syntax = " $value attributes"
    is_constant = True

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"result": types["contents"]} if "contents" in types else {}

    def verify(self) -> None:
        has_type = attribute_text(self.value).endswith(f" : {type_text(self.result.type)}")
        self.require(has_type, "value must be a constant of the result's type")

    def result_name(self) -> str:
        element, number = tile_of(self.result).element, splat_integer(self.result)
        if number is None:
            return f"cst_{type_text(element)}"
        return str(bool(number)).lower() if element == I1 else f"cst_{number}_{type_text(element)}"


def constant(builder: Builder, number: int, type_: Type) -> Value:
    """A scalar tile of an integer."""
    element = unwrapped(type_)
    assert isinstance(element, IntegerType)
    value = DenseElementsAttr(type_, (IntegerAttr(integers.wrap(number, element.width), element),))
    return builder.add(Constant.assemble(result=type_, value=value)).result


def splat_integer(value: Value) -> int | None:
    """The integer in every element of a tile, if that is a constant."""
    match constant_of(value):
        case DenseElementsAttr(TileType(), (IntegerAttr(number),)):
            return number
    return None


class _Alignment(Integer):
    def __init__(self) -> None:
        super().__init__(I64)
        self.default = IntegerAttr(0)


@DIALECT.op("global")
class Global(TileOp):
    __slots__ = ()
    symbol_visibility = Visibility()
    constant = Flag()
    sym_name = SymbolName()
    alignment = _Alignment()
    value = Contents()
    syntax = "$symbol_visibility$constant $sym_name{ alignment = $alignment} attributes $value"


@DIALECT.op("get_global")
class GetGlobal(PureTileOp):
    __slots__ = ()
    symbol = Property[SymbolRefAttr](flat_symbol, key="name")
    result_kind = POINTER
    syntax = " $symbol attributes : type(result)"

    def verify_context(self, memo: Memo) -> None:
        found = lookup_symbol(self, self.symbol.name, memo)
        self.require(isinstance(found, Global), f"'{self.symbol.name}' does not name a global")
