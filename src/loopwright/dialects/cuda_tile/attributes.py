"""The dialect's attributes, and the fields through which its ops spell them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from loopwright.dialects.fields import Choice, Draft, Property
from loopwright.ir.attributes import UNIT, Attribute, OpaqueAttr, UnitAttr
from loopwright.ir.types import I32
from loopwright.syntax.dialect import CustomAttr

from .dialect import DIALECT

if TYPE_CHECKING:
    from loopwright.dialects.base import Op
    from loopwright.dialects.declared import Declared
    from loopwright.syntax.attribute_printer import AttributePrinter
    from loopwright.syntax.lexer import Lexer
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

PREFIX = "#cuda_tile."
HINTS = "optimization_hints"
PREDICATES = ("div_by", "same_elements", "bounded")
RELATIONS = {  # with arith's short names
    "equal": "eq",
    "not_equal": "ne",
    "less_than": "lt",
    "less_than_or_equal": "le",
    "greater_than": "gt",
    "greater_than_or_equal": "ge",
}
ROUNDINGS = ("nearest_even", "zero", "negative_inf", "positive_inf", "nearest_int_to_zero")
ENUMERATIONS = {
    "comparison_ordering": ("unordered", "ordered"),
    "comparison_predicate": tuple(RELATIONS),
    "overflow": ("none", "no_signed_wrap", "no_unsigned_wrap", "no_wrap"),
    "rounding": (*ROUNDINGS, "approx", "full"),
    "signedness": ("unsigned", "signed"),
    "symbol_visibility": ("public", "private"),
}


@dataclass(frozen=True, slots=True)
class WordAttr(CustomAttr):
    enumeration: str
    word: str

    def print(self, printer: AttributePrinter) -> str:
        return f"{PREFIX}{self.enumeration}<{self.word}>"


def _parse_word(enumeration: str, parser: Lexer) -> WordAttr:
    parser.expect("<")
    word = parser.keyword(ENUMERATIONS[enumeration])
    parser.expect(">")
    return WordAttr(enumeration, word)


DIALECT.attributes |= {name: partial(_parse_word, name) for name in ENUMERATIONS}


class Word(Property[str]):
    """A word of an enumeration, written bare."""

    def __init__(self, enumeration: str, default: str | None = None) -> None:
        super().__init__(self._is_word, default=WordAttr(enumeration, default) if default else None)
        self.enumeration = enumeration

    def _is_word(self, value: Attribute) -> bool:
        return isinstance(value, WordAttr) and value.enumeration == self.enumeration

    def unpack(self, attribute: WordAttr) -> str:
        return attribute.word

    def parse_value(self, parser: Parser) -> Attribute:
        return WordAttr(self.enumeration, parser.keyword(ENUMERATIONS[self.enumeration]))

    def print(self, op: Declared, printer: Printer) -> str:
        return op.get(self.key, WordAttr).word


# The fields below may be left out, so each writes the space in front of itself.


class Mode(Word):
    """` rounding<zero>`, or nothing for the default."""

    def parse(self, parser: Parser, draft: Draft) -> None:
        if parser.accept(self.enumeration):
            draft.attributes[self.key] = _parse_word(self.enumeration, parser)

    def print(self, op: Declared, printer: Printer) -> str:
        return f" {self.enumeration}<{super().print(op, printer)}>" if self.is_present(op) else ""


class Visibility(Word):
    """` private`, or ` public`, which need not be said."""

    def __init__(self) -> None:
        super().__init__("symbol_visibility", "public")

    def parse(self, parser: Parser, draft: Draft) -> None:
        if parser.token in ENUMERATIONS[self.enumeration]:
            super().parse(parser, draft)

    def print(self, op: Declared, printer: Printer) -> str:
        return f" {super().print(op, printer)}" if self.is_present(op) else ""


class Flag(Property[Attribute | None]):
    """The property's own name, or nothing. Flags that stand together may come in any order."""

    def __init__(self, key: str = "") -> None:
        super().__init__(UnitAttr, key=key, optional=True)

    def __set_name__(self, owner: type, name: str) -> None:
        super().__set_name__(owner, name)
        flags = {name: field for name, field in vars(owner).items() if isinstance(field, Flag)}
        self.fellows = [field.key or name for name, field in flags.items()]

    def parse(self, parser: Parser, draft: Draft) -> None:
        while parser.token in self.fellows:
            draft.attributes[parser.advance()] = UNIT

    def print(self, op: Declared, printer: Printer) -> str:
        return f" {self.key}" if self.is_present(op) else ""


class Scope(Choice):
    """Which threads may use the same memory at the same time, or nothing."""

    def __init__(self) -> None:
        super().__init__(("tl_blk", "device", "sys"), I32)
        self.optional = True

    def parse(self, parser: Parser, draft: Draft) -> None:
        if parser.token in self.words:
            super().parse(parser, draft)

    def print(self, op: Declared, printer: Printer) -> str:
        return f" {super().print(op, printer)}" if self.is_present(op) else ""


class Predicate(Property[OpaqueAttr]):
    """A promise to NVIDIA's compiler, such as `div_by<16>`. We only pass it on."""

    def __init__(self) -> None:
        super().__init__(lambda value: any(_is_called(value, name) for name in PREDICATES))

    def parse_value(self, parser: Parser) -> Attribute:
        if parser.token.startswith("#"):
            return parser.attribute()
        return OpaqueAttr(PREFIX + parser.keyword(PREDICATES) + parser.bracketed_text())

    def print(self, op: Declared, printer: Printer) -> str:
        return op.get(self.key, OpaqueAttr).text.removeprefix(PREFIX)


class Hints(Property[OpaqueAttr | None]):
    def __init__(self) -> None:
        super().__init__(is_hints, optional=True)

    def parse(self, parser: Parser, draft: Draft) -> None:
        draft.attributes |= parse_hints(parser)

    def print(self, op: Declared, printer: Printer) -> str:
        return print_hints(op)


def is_hints(value: Attribute) -> bool:
    return _is_called(value, HINTS)


def parse_hints(parser: Parser) -> dict[str, Attribute]:
    """`optimization_hints=<sm_100 = {latency = 3}>`, or nothing. We only pass these on."""
    if not parser.accept(HINTS):
        return {}
    parser.expect("=")
    if parser.token != "<":
        return {HINTS: parser.attribute()}
    return {HINTS: OpaqueAttr(PREFIX + HINTS + parser.bracketed_text())}


def print_hints(op: Op) -> str:
    if HINTS not in op.properties:
        return ""
    return f" {HINTS}={op.get(HINTS, OpaqueAttr).text.removeprefix(PREFIX + HINTS)}"


def _is_called(value: Attribute, name: str) -> bool:
    return isinstance(value, OpaqueAttr) and value.text.startswith(f"{PREFIX}{name}<")
