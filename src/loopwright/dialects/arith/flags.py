"""What may follow the operands of arithmetic: `exact`, a rounding mode, `overflow`, `fastmath`."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from typing import TYPE_CHECKING, ClassVar, Self

from loopwright.dialects.scalars.floats import ROUNDING_MODES
from loopwright.ir.attributes import UNIT, Attribute, IntegerAttr
from loopwright.ir.types import I32
from loopwright.syntax.dialect import CustomAttr

from .dialect import DIALECT

if TYPE_CHECKING:
    from loopwright.syntax.attribute_printer import AttributePrinter
    from loopwright.syntax.lexer import Lexer

ROUNDINGS = tuple(ROUNDING_MODES)


class Flags(CustomAttr):
    """A set of flags, written `keyword<a, b>`."""

    __slots__ = ("names",)

    keyword: ClassVar[str]
    choices: ClassVar[tuple[str, ...]]
    separator: ClassVar[str]
    groups: ClassVar[Mapping[str, tuple[str, ...]]]  # words that stand for several flags, or none

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.names = frozenset(name for word in words for name in self.groups.get(word, [word]))

    @classmethod
    def parse(cls, parser: Lexer) -> Self:
        parser.expect("<")
        words = parser.separated(lambda: parser.keyword([*cls.choices, *cls.groups]))
        parser.expect(">")
        return cls(words)

    def print(self, printer: AttributePrinter) -> str:
        return f"#arith.{self}"

    def __str__(self) -> str:
        names = tuple(name for name in self.choices if name in self.names)
        words = [word for word, group in self.groups.items() if group == names] or names
        return f"{self.keyword}<{self.separator.join(words)}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.names == other.names

    def __hash__(self) -> int:
        return hash(self.names)


class FastMath(Flags):
    __slots__ = ()
    keyword = "fastmath"
    choices = ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn")
    separator = ","
    groups: ClassVar = {"none": (), "fast": choices}


class Overflow(Flags):
    __slots__ = ()
    keyword = "overflow"
    choices = ("nsw", "nuw")
    separator = ", "
    groups: ClassVar = {"none": ()}


DIALECT.attributes |= {"fastmath": FastMath.parse, "overflow": Overflow.parse}

NO_FASTMATH: Mapping[str, Attribute] = {"fastmath": FastMath()}
NO_OVERFLOW: Mapping[str, Attribute] = {"overflowFlags": Overflow()}


def parse_flags(parser: Lexer, allowed: Container[str]) -> dict[str, Attribute]:
    """The flags that come next, of those that are `allowed`, as properties."""
    flags: dict[str, Attribute] = {}
    if "isExact" in allowed and parser.accept("exact"):
        flags["isExact"] = UNIT
    if "roundingmode" in allowed and parser.token in ROUNDINGS:
        flags["roundingmode"] = IntegerAttr(ROUNDINGS.index(parser.advance()), I32)
    if "overflowFlags" in allowed and parser.accept("overflow"):
        flags["overflowFlags"] = Overflow.parse(parser)
    if "fastmath" in allowed and parser.accept("fastmath"):
        flags["fastmath"] = FastMath.parse(parser)
    return flags


def print_flags(properties: Mapping[str, Attribute], defaults: Container[str]) -> str:
    """Each flag with a leading space. Empty sets are left out if they are among the `defaults`."""
    text = " exact" if "isExact" in properties else ""
    if isinstance(mode := properties.get("roundingmode"), IntegerAttr):
        text += f" {ROUNDINGS[mode.value]}"
    for name, flags in properties.items():
        if isinstance(flags, Flags) and (flags.names or name not in defaults):
            text += f" {flags}"
    return text
