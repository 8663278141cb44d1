"""Printing, for test programs."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects.declared import Declared
from loopwright.dialects.fields import OptionalOperand, Property
from loopwright.dialects.kinds import instance
from loopwright.ir.attributes import StringAttr
from loopwright.ir.core import Effect
from loopwright.ir.types import INDEX, FloatType, IndexType, IntegerType, VectorType, element_type

from .dialect import DIALECT
from .words import Word, WordAttr

PRINTABLE = instance("a number or a vector", VectorType, IntegerType, IndexType, FloatType)


@DIALECT.op("print")
class Print(Declared):
    __slots__ = ()
    source = OptionalOperand(PRINTABLE)
    text = Property[StringAttr | None](StringAttr, key="stringLiteral", optional=True)
    punctuation = Word(default=WordAttr("punctuation", "newline"))
    syntax = "{ $source : type(source)}{ str $text}{ punctuation $punctuation} attributes"

    @property
    def fits_custom_form(self) -> bool:
        """A bare `vector.print` would take the next op's result for its operand."""
        is_bare = self.source is None and not self.text and self.punctuation == "newline"
        return not (is_bare and self.next and self.next.results)

    def verify(self) -> None:
        is_plain = self.source is None and self.punctuation == "newline"
        self.require(is_plain or not self.text, "takes no value or punctuation with a string")

    def effects(self) -> Sequence[Effect]:
        return (Effect("write"),)  # to any memory, which keeps output in order

    @property
    def is_unsigned(self) -> bool:
        """MLIR prints an index as unsigned, and other signless integers as signed."""
        lane = element_type(self.source.type) if self.source else None
        return lane == INDEX or (isinstance(lane, IntegerType) and lane.signedness == "u")
