"""The ops of the ssp dialect.

ssp.instance of "CyclicProblem" [II<3>] {
  library { operator_type @mul [latency<3>] }
  graph { %0 = operation<@mul> @square(@square [dist<1>]) [t<0>] }
}
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from typing import Self

from loopwright.ir.attributes import ArrayAttr, Attribute, StringAttr, SymbolRefAttr
from loopwright.ir.core import Block, Region, Value
from loopwright.ir.types import OpaqueType
from loopwright.syntax.attribute_printer import attribute_text
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from ..base import Memo, Op
from ..shape import ANY, Shape, array_of
from ..symbols import SymbolTable, lookup_symbol, symbol_of
from .properties import (
    DIALECT,
    DependenceAttr,
    Property,
    find,
    parse_properties,
    parse_references,
    print_properties,
)

NONE = OpaqueType("none")
MAX_RESULTS = 1024
LISTED = "sspProperties"
ENTRY_OF = {"ssp.library": "ssp.operator_type", "ssp.resource": "ssp.resource_type"}


class Part(Op):
    """What the ops share: a name, a list of properties, a block. Each has some of them."""

    __slots__ = ()

    default_dialect = "ssp"
    needs_terminators = False

    @property
    def listed(self) -> tuple[Attribute, ...]:
        return self.get(LISTED, ArrayAttr).elements if LISTED in self.properties else ()

    @property
    def body(self) -> Block:
        return self.regions[0].blocks[0]

    def put(self, new: Property) -> None:
        """List a property, in the place of any of the same name."""
        listed = [new if find([old], new.name) is not None else old for old in self.listed]
        self.properties[LISTED] = ArrayAttr(tuple(listed if new in listed else [*listed, new]))

    def print_name(self, printer: Printer) -> str:
        symbol = symbol_of(self)
        return "" if symbol is None else f" {printer.symbol(symbol)}"

    def print_body(self, printer: Printer) -> str:
        return f" {printer.region(self.regions[0], arguments=False)}{printer.attributes(self)}"

    def verify_body(self, *allowed: str) -> None:
        is_plain = len(self.regions[0].blocks) == 1 and not self.body.arguments
        self.require(is_plain, "expects one block, with no arguments")
        for op in self.body:
            self.require(op.name in allowed, f"cannot hold '{op.name}'")

    def verify_parent(self, name: str) -> None:
        self.require(self.parent and self.parent.name == name, f"expects parent op '{name}'")


def _parse_name(parser: Parser, key: str = "sym_name") -> dict[str, Attribute]:
    return {key: StringAttr(parser.symbol())} if parser.token[:1] == "@" else {}


def _as_list(key: str, items: Iterable[Attribute]) -> dict[str, Attribute]:
    elements = tuple(items)
    return {key: ArrayAttr(elements)} if elements else {}


def _parse_body(parser: Parser) -> list[Region]:
    region = parser.region()
    return [region if region.blocks else Region([Block()])]


@DIALECT.op("instance")
class Instance(Part, SymbolTable):
    """One problem: a library of operator types, perhaps one of resource types, and a graph."""

    __slots__ = ()

    shape = Shape(
        regions=1,
        properties={"problemName": StringAttr},
        optional={"sym_name": StringAttr, LISTED: ArrayAttr},
    )
    is_isolated = True

    @property
    def kind(self) -> str:
        return self.string("problemName")

    @property
    def graph(self) -> Graph:
        return next(op for op in self.body if isinstance(op, Graph))

    def catalog(self, name: str) -> Catalog | None:
        return next((op for op in self.body if isinstance(op, Catalog) and op.name == name), None)

    def resolve(self, reference: SymbolRefAttr, catalog: str, memo: Memo) -> Entry | None:
        """The entry meant: in our own catalog, or by a path from here or from the table around."""
        own = self.catalog(catalog)
        for scope in [own] if not reference.nested else [self, self.parent]:
            for name in reference.name, *reference.nested:
                member = next(scope.blocks()).first if isinstance(scope, SymbolTable) else None
                scope = member and lookup_symbol(member, name, memo)
            if isinstance(scope, Entry) and scope.name == ENTRY_OF[catalog]:
                return scope
        return None

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        properties = _parse_name(parser)
        parser.expect("of")
        properties["problemName"] = StringAttr(parser.string())
        properties |= _as_list(LISTED, parse_properties(parser))
        regions = _parse_body(parser)
        return cls(name, (), (), properties, parser.attributes(), regions)

    def print(self, printer: Printer) -> str:
        kind = printer.attribute(self.properties["problemName"])
        head = f"{self.print_name(printer)} of {kind}{print_properties(printer, self.listed)}"
        return head + self.print_body(printer)

    def verify(self) -> None:
        self.verify_body(*ENTRY_OF, "ssp.graph")
        names = [op.name for op in self.body]
        self.require(
            names.count("ssp.library") == names.count("ssp.graph") == 1,
            "must contain exactly one 'library' op and one 'graph' op",
        )
        self.require(
            names.index("ssp.library") < names.index("ssp.graph"),
            "must contain the 'library' op followed by the 'graph' op",
        )
        self.require(names.count("ssp.resource") <= 1, "must contain at most one 'resource' op")


@DIALECT.op("library", "resource")
class Catalog(Part, SymbolTable):
    """Operator types or resource types, in an instance or on their own for several to share."""

    __slots__ = ()

    shape = Shape(regions=1, optional={"sym_name": StringAttr})

    @property
    def entries(self) -> list[Entry]:
        return [op for op in self.body if isinstance(op, Entry)]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        properties, regions = _parse_name(parser), _parse_body(parser)
        return cls(name, (), (), properties, parser.attributes(), regions)

    def print(self, printer: Printer) -> str:
        return self.print_name(printer) + self.print_body(printer)

    def verify(self) -> None:
        self.verify_body(ENTRY_OF[self.name])


@DIALECT.op("operator_type", "resource_type")
class Entry(Part):
    __slots__ = ()

    shape = Shape(properties={"sym_name": StringAttr}, optional={LISTED: ArrayAttr})

    @property
    def symbol(self) -> str:
        return self.string("sym_name")

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        properties: dict[str, Attribute] = {"sym_name": StringAttr(parser.symbol())}
        properties |= _as_list(LISTED, parse_properties(parser))
        return cls(name, (), (), properties, parser.attributes())

    def print(self, printer: Printer) -> str:
        listed = print_properties(printer, self.listed)
        return self.print_name(printer) + listed + printer.attributes(self)

    def verify(self) -> None:
        self.verify_parent(next(owner for owner, entry in ENTRY_OF.items() if entry == self.name))


@DIALECT.op("graph")
class Graph(Part):
    __slots__ = ()

    shape = Shape(regions=1)

    @property
    def nodes(self) -> list[Node]:
        return [op for op in self.body if isinstance(op, Node)]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        regions = _parse_body(parser)
        return cls(name, (), (), None, parser.attributes(), regions)

    def print(self, printer: Printer) -> str:
        return self.print_body(printer)

    def verify(self) -> None:
        self.verify_parent("ssp.instance")
        self.verify_body("ssp.operation")

    def verify_context(self, memo: Memo) -> None:
        labels: set[str] = set()
        for node in self.nodes:
            if node.label is not None:
                node.require(node.label not in labels, f"has the name @{node.label} of another")
                labels.add(node.label)
        for node in self.nodes:
            for source in (each.source for each in node.dependences if each.source is not None):
                fault = f"Auxiliary dependence references invalid source operation: @{source}"
                node.require(source in labels, fault)


@DIALECT.op("operation")
class Node(Part):
    """It depends on the ops that define its operands, and on any others that it names."""

    __slots__ = ()

    shape = Shape(
        operands=ANY,
        results=ANY,
        optional={"name": StringAttr, "dependences": array_of(DependenceAttr), LISTED: ArrayAttr},
    )

    @property
    def label(self) -> str | None:
        return self.string("name") if "name" in self.properties else None

    @property
    def operator(self) -> SymbolRefAttr | None:
        reference = find(self.listed, "opr")
        return reference if isinstance(reference, SymbolRefAttr) else None

    @property
    def resources(self) -> list[SymbolRefAttr]:
        references = find(self.listed, "rsrcs")
        elements = references.elements if isinstance(references, ArrayAttr) else ()
        return [each for each in elements if isinstance(each, SymbolRefAttr)]

    @property
    def dependences(self) -> list[DependenceAttr]:
        """Those that are spelled out. An operand with no properties needs none."""
        spelled = self.properties.get("dependences")
        elements = spelled.elements if isinstance(spelled, ArrayAttr) else ()
        return [each for each in elements if isinstance(each, DependenceAttr)]

    def sources(self) -> list[tuple[Value | str, tuple[Attribute, ...]]]:
        """Each operand and then each op named, with the properties of the dependence on it."""
        properties = {each.index: each.properties for each in self.dependences}
        named = [each.source for each in self.dependences if each.source is not None]
        sources: list[Value | str] = [*self.operands, *named]
        return [(source, properties.get(i, ())) for i, source in enumerate(sources)]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        operands: list[Value] = []
        dependences: list[DependenceAttr] = []
        indices = count()

        def source() -> None:
            label = None if parser.at_operand else parser.symbol()
            if label is None:
                operands.append(parser.value(NONE))
            dependence = DependenceAttr(next(indices), label, parse_properties(parser))
            if label is not None or dependence.properties:
                dependences.append(dependence)

        if parser.result_count > MAX_RESULTS:
            raise parser.error(f"an operation may have at most {MAX_RESULTS} results")
        results = [NONE] * parser.result_count
        parser.expect("<")
        listed = [] if parser.token == ">" else [Property("opr", parser.symbol_ref())]
        parser.expect(">")
        properties = _parse_name(parser, "name")
        parser.delimited("()", source)
        if parser.accept("uses"):
            listed.append(Property("rsrcs", parse_references(parser)))
        properties |= _as_list("dependences", dependences)
        properties |= _as_list(LISTED, [*listed, *parse_properties(parser)])
        return cls(name, operands, results, properties, parser.attributes())

    def print(self, printer: Printer) -> str:
        sources = ", ".join(
            (printer.value(source) if isinstance(source, Value) else printer.symbol(source))
            + print_properties(printer, properties)
            for source, properties in self.sources()
        )
        operator = printer.attribute(self.operator) if self.operator else ""
        label = "" if self.label is None else f" {printer.symbol(self.label)}"
        uses = f" uses{printer.attribute(ArrayAttr(tuple(self.resources)))}" * bool(self.resources)
        rest = [each for each in self.listed if not (find([each], "opr") or find([each], "rsrcs"))]
        listed = print_properties(printer, rest)
        return f"<{operator}>{label}({sources}){uses}{listed}{printer.attributes(self)}"

    def verify(self) -> None:
        self.verify_parent("ssp.graph")
        values = [*self.operands, *self.results]
        self.require_types("operands and results", values, [NONE] * len(values))
        previous = -1
        for dependence in self.dependences:
            self._verify_index(dependence, previous)
            previous = dependence.index

    def _verify_index(self, dependence: DependenceAttr, previous: int) -> None:
        index, operands = dependence.index, len(self.operands)
        if dependence.source is None:
            self.require(
                index < operands, "Operand index is out of bounds for def-use dependence attribute"
            )
            self.require(
                index > previous,
                "Def-use operand indices in dependence attribute are not monotonically increasing",
            )
            return
        self.require(
            index >= operands,
            f"Auxiliary dependence from @{dependence.source} is interleaved with SSA operands",
        )
        self.require(
            index == max(previous + 1, operands),
            "Auxiliary operand indices in dependence attribute are not consecutive",
        )

    def verify_context(self, memo: Memo) -> None:
        instance = self.parent.parent if self.parent else None
        assert isinstance(instance, Instance)
        operators = [self.operator] if self.operator else []
        links = ("operator", "ssp.library", operators), ("resource", "ssp.resource", self.resources)
        for word, catalog, references in links:
            for reference in references:
                if not instance.resolve(reference, catalog, memo):
                    fault = f"references invalid {word} type: {attribute_text(reference)}"
                    raise self.error(f"Linked {word} type property {fault}")
