"""Copies that run in the background. Until one is waited for, it may touch any memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

from loopwright.dialects.base import Op
from loopwright.dialects.fields import Operand
from loopwright.dialects.kinds import MEMREF
from loopwright.dialects.shape import Shape, at_least
from loopwright.ir.core import ANY_EFFECT, Effect, Value

from .access import Indexed
from .dialect import DIALECT
from .layouts import space_of, type_of

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer
    from loopwright.syntax.scopes import Name


class Place(NamedTuple):
    memref: Value
    indices: tuple[Value, ...]


class Transfer(NamedTuple):
    source: Place
    target: Place
    length: Value
    tag: Place
    striding: tuple[Value, ...]  # nothing, or a stride and the number of elements in each


def is_scatter(source: Value, target: Value) -> bool:
    """Whether a transfer goes to the slower memory: that with the lower number for its space.

    Strides then apply to the target, and otherwise to the source.
    """
    return (space_of(target) or 0) < (space_of(source) or 0)


@DIALECT.op("dma_start")
class DmaStart(Op):
    __slots__ = ()
    shape = Shape(operands=at_least(4))

    @property
    def transfer(self) -> Transfer:
        """The operands by their roles. Only the ranks of the memrefs tell where each role ends."""
        rest = list(self.operands)

        def take(count: int) -> tuple[Value, ...]:
            self.require(len(rest) >= count, "has too few operands for the ranks of its memrefs")
            return tuple(rest.pop(0) for _ in range(count))

        def place(role: str) -> Place:
            (memref,) = take(1)
            MEMREF.require(self, role, memref.type)
            return Place(memref, take(type_of(memref).rank))

        return Transfer(place("source"), place("target"), take(1)[0], place("tag"), tuple(rest))

    def effects(self) -> Sequence[Effect]:
        return (*ANY_EFFECT, Effect("write", self.transfer.target.memref))

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        (source, source_at), (target, target_at) = _place(parser, ","), _place(parser, ",")
        length = parser.index()
        parser.expect(",")
        tag, tag_at = _place(parser)
        striding = parser.separated(parser.index) if parser.accept(",") else []
        attributes = parser.attributes()
        first, second, third = parser.resolve_all([source, target, tag], parser.colon_types())
        operands = [first, *source_at, second, *target_at, length, third, *tag_at, *striding]
        return cls(name, operands, (), None, attributes)

    def print(self, printer: Printer) -> str:
        def text(place: Place) -> str:
            return f"{printer.value(place.memref)}[{printer.values(place.indices)}]"

        source, target, length, tag, striding = self.transfer
        parts = [text(source), text(target), printer.value(length), text(tag)]
        parts += map(printer.value, striding)
        types = printer.types_of(place.memref for place in (source, target, tag))
        return f" {', '.join(parts)}{printer.attributes(self)} : {types}"

    @property
    def fits_custom_form(self) -> bool:
        """mlir-opt 22 cannot read attributes in this op's custom form."""
        return not self.attributes

    def verify(self) -> None:
        source, target, length, tag, striding = self.transfer
        self.require_indices([*source.indices, *target.indices, *tag.indices])
        self.require_indices([length, *striding], "lengths and strides")
        self.require(len(striding) in (0, 2), "takes two operands for striding, or none")


def _place(parser: Parser, separator: str = "") -> tuple[Name, list[Value]]:
    place = parser.operand(), parser.indices()
    if separator:
        parser.expect(separator)
    return place


@DIALECT.op("dma_wait")
class DmaWait(Indexed):
    __slots__ = ()
    length = Operand()
    syntax = " $memref[$indices], $length attributes : type(memref)"
