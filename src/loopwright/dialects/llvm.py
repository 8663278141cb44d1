"""The one op of the llvm dialect that C front ends leave in loop code."""

from __future__ import annotations

from typing import Self

from loopwright.syntax.dialect import Dialect
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from .base import PureOp
from .shape import Shape

DIALECT = Dialect("llvm")


@DIALECT.op("mlir.undef")
class Undef(PureOp):
    __slots__ = ()

    shape = Shape(results=1)

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        attributes = parser.attributes()
        return cls(name, (), [parser.colon_type()], None, attributes)

    def print(self, printer: Printer) -> str:
        return f"{printer.attributes(self)} : {printer.type(self.result.type)}"
