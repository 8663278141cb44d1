"""The attributes of the ssp dialect, which its ops list in brackets: `[latency<3>, t<0>]`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from loopwright.ir.attributes import ArrayAttr, Attribute, FloatAttr, IntegerAttr
from loopwright.ir.types import F32
from loopwright.syntax.attribute_parser import AttributeParser
from loopwright.syntax.attribute_printer import AttributePrinter, quoted
from loopwright.syntax.dialect import CustomAttr, Dialect

from ..scalars.floats import rounder

DIALECT = Dialect("ssp")


@dataclass(frozen=True, slots=True)
class Property(CustomAttr):
    """One fact about a part of a problem, or of its solution."""

    name: str
    value: Attribute

    @staticmethod
    def of(name: str, number: float) -> Property:
        if _READERS[name] is _delay:
            return Property(name, FloatAttr(rounder(F32)(number), F32))
        return Property(name, IntegerAttr(int(number)))

    @staticmethod
    def parse(name: str, parser: AttributeParser) -> Property:
        parser.expect("<")
        value = _READERS[name](parser)
        parser.expect(">")
        return Property(name, value)

    def print(self, printer: AttributePrinter) -> str:
        return f"#ssp.{self.print_short(printer)}"

    def print_short(self, printer: AttributePrinter) -> str:
        value = self.value
        text = value.value if isinstance(value, IntegerAttr) else printer.attribute(value)
        return f"{self.name}<{text}>"


@dataclass(frozen=True, slots=True)
class DependenceAttr(CustomAttr):
    """More about operand `index` or, past the operands, a dependence on the op named `source`."""

    index: int
    source: str | None = None
    properties: tuple[Attribute, ...] = ()

    @staticmethod
    def parse(parser: AttributeParser) -> DependenceAttr:
        parser.expect("<")
        index, source = parser.natural(), None
        if parser.accept(","):
            source = parser.string() if parser.at_string else parser.symbol()
        properties = parse_properties(parser) if parser.accept(":") else ()
        parser.expect(">")
        return DependenceAttr(index, source, properties)

    def print(self, printer: AttributePrinter) -> str:
        text = str(self.index) + ("" if self.source is None else f", {quoted(self.source)}")
        if self.properties:
            text += f" : {printer.attribute(ArrayAttr(self.properties))}"
        return f"#ssp.dependence<{text}>"


def parse_properties(parser: AttributeParser) -> tuple[Attribute, ...]:
    """`[...]`, or nothing. Properties need no prefix there, and other attributes may join them."""

    def item() -> Attribute:
        if parser.token in _READERS:
            return Property.parse(parser.advance(), parser)
        return parser.attribute()

    return tuple(parser.delimited("[]", item)) if parser.token == "[" else ()


def print_properties(printer: AttributePrinter, properties: Iterable[Attribute]) -> str:
    items = [
        each.print_short(printer) if isinstance(each, Property) else printer.attribute(each)
        for each in properties
    ]
    return f" [{', '.join(items)}]" if items else ""


def find(properties: Iterable[Attribute], name: str) -> Attribute | None:
    return next((p.value for p in properties if isinstance(p, Property) and p.name == name), None)


def find_integer(properties: Iterable[Attribute], name: str) -> int | None:
    value = find(properties, name)
    return value.value if isinstance(value, IntegerAttr) else None


def find_delay(properties: Iterable[Attribute], name: str) -> float | None:
    value = find(properties, name)
    return value.value if isinstance(value, FloatAttr) else None


def parse_references(parser: AttributeParser) -> Attribute:
    return ArrayAttr(tuple(parser.delimited("[]", parser.symbol_ref)))


def _count(parser: AttributeParser) -> Attribute:
    if parser.token == "-":
        raise parser.expected("an integer that is not negative")
    return IntegerAttr(parser.integer())


def _delay(parser: AttributeParser) -> Attribute:
    offset = parser.offset
    if not isinstance(number := parser.attribute(), FloatAttr):
        raise parser.error("expected a floating-point number, such as 1.0", offset)
    return FloatAttr(rounder(F32)(number.value), F32)


_READERS: dict[str, Callable[[AttributeParser], Attribute]] = {
    **dict.fromkeys(["latency", "limit", "dist", "t", "II"], _count),
    **dict.fromkeys(["incDelay", "outDelay", "z"], _delay),
    "opr": AttributeParser.symbol_ref,
    "rsrcs": parse_references,
}

DIALECT.attributes |= {name: partial(Property.parse, name) for name in _READERS}
DIALECT.attributes["dependence"] = DependenceAttr.parse
