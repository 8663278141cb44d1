"""Buffers that live as long as the program."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from loopwright.dialects.base import Memo, Op, PureOp
from loopwright.dialects.declared import Declared
from loopwright.dialects.fields import Property, is_alignment
from loopwright.dialects.kinds import TypeKind
from loopwright.dialects.shape import Shape, flat_symbol
from loopwright.dialects.symbols import VISIBILITIES, lookup_symbol
from loopwright.ir.attributes import (
    UNIT,
    Attribute,
    DenseElementsAttr,
    OpaqueAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    UnitAttr,
)
from loopwright.ir.types import MemRefType, TensorType
from loopwright.syntax import literals
from loopwright.syntax.attribute_printer import type_text

from .dialect import DIALECT

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

STATIC_MEMREF = TypeKind(
    "a memref of static shape",
    lambda type_: isinstance(type_, MemRefType) and None not in type_.shape,
)


@DIALECT.op("global")
class Global(Op):
    __slots__ = ()
    shape = Shape(
        properties={"sym_name": StringAttr, "type": TypeAttr},
        optional={
            "sym_visibility": StringAttr,
            "constant": UnitAttr,
            "initial_value": Attribute,
            "alignment": is_alignment,
        },
    )

    @property
    def symbol(self) -> str:
        return self.string("sym_name")

    @property
    def type(self) -> MemRefType:
        type_ = self.get("type", TypeAttr).value
        assert isinstance(type_, MemRefType)
        return type_

    @property
    def is_read_only(self) -> bool:
        return "constant" in self.properties

    @property
    def initial_value(self) -> Attribute | None:
        """The elements; `UNIT` if uninitialized; None if the buffer is defined elsewhere."""
        return self.properties.get("initial_value")

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        properties: dict[str, Attribute] = {}
        if parser.at_string:
            properties["sym_visibility"] = StringAttr(parser.string())
        if parser.accept("constant"):
            properties["constant"] = UNIT
        properties["sym_name"] = StringAttr(parser.symbol())
        parser.expect(":")
        type_ = parser.type_of(MemRefType)
        properties["type"] = TypeAttr(type_)
        if parser.accept("="):
            properties["initial_value"] = _parse_contents(parser, _as_tensor(type_))
        return cls(name, (), (), properties, parser.attributes())

    def print(self, printer: Printer) -> str:
        visibility = self.properties.get("sym_visibility")
        text = f" {printer.attribute(visibility)}" if visibility else ""
        text += " constant" if self.is_read_only else ""
        text += f" {printer.symbol(self.symbol)} : {printer.type(self.type)}"
        if self.initial_value:
            text += f" = {_contents_text(printer, self.initial_value, _as_tensor(self.type))}"
        return text + printer.attributes(self, "alignment")

    def verify(self) -> None:
        STATIC_MEMREF.require(self, "type", self.get("type", TypeAttr).value)
        if "sym_visibility" in self.properties:
            is_known = self.string("sym_visibility") in VISIBILITIES
            self.require(is_known, f"visibility must be one of {', '.join(VISIBILITIES)}")
        contents, tensor = self.initial_value, _as_tensor(self.type)
        if isinstance(contents, OpaqueAttr):
            fits = contents.text.endswith(f" : {type_text(tensor)}")
        elif isinstance(contents, DenseElementsAttr):
            fits = contents.type == tensor
        else:
            fits = contents in (None, UNIT)
        self.require(fits, f"initial value must be elements of type '{type_text(tensor)}'")


def _as_tensor(memref: MemRefType) -> TensorType:
    return TensorType(memref.shape, memref.element)


def _parse_contents(parser: Parser, type_: TensorType) -> Attribute:
    word = parser.keyword(("uninitialized", "dense", "dense_resource", "sparse"))
    if word == "uninitialized":
        return UNIT
    if word == "dense":
        return literals.dense_literal(parser, type_)
    if word == "dense_resource":
        return literals.resource_literal(parser, type_)
    return OpaqueAttr(f"{word}{parser.bracketed_text()} : {type_text(type_)}")


def _contents_text(printer: Printer, contents: Attribute, type_: TensorType) -> str:
    if isinstance(contents, OpaqueAttr):
        return contents.text.removesuffix(f" : {type_text(type_)}")
    if isinstance(contents, DenseElementsAttr):
        return printer.elements(contents)
    return "uninitialized"


@DIALECT.op("get_global")
class GetGlobal(Declared, PureOp):
    __slots__ = ()
    reference = Property[SymbolRefAttr](flat_symbol, key="name")
    result_kind = STATIC_MEMREF
    syntax = " $reference : type(result) attributes"

    @property
    def symbol(self) -> str:
        return self.reference.name

    def verify_context(self, memo: Memo) -> None:
        target = lookup_symbol(self, self.symbol, memo)
        if not isinstance(target, Global):
            raise self.error(f"'{self.symbol}' does not reference a valid global memref")
        self.require_types("result", self.results, [target.type])
