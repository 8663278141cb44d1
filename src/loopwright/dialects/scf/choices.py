"""The ops that run one of their regions, once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Self

from loopwright.ir.attributes import UNIT, Attribute, DenseArrayAttr, UnitAttr
from loopwright.ir.core import Value
from loopwright.ir.types import I1, I64, Type
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from ..base import PureOp, types_of
from ..control import Conditional, check_body, parse_body, print_body
from ..shape import ANY, Shape, at_least, integers_of
from .dialect import DIALECT, Yield


@DIALECT.op("if")
class If(Conditional):
    __slots__ = ()

    shape = Shape(operands=1, results=ANY, regions=2)
    yield_op = Yield

    @classmethod
    def build(
        cls, condition: Value, result_types: Iterable[Type] = (), has_else: bool = False
    ) -> Self:
        return cls.create([condition], result_types, None, cls.empty_branches(has_else))

    @property
    def condition(self) -> Value:
        return self.operands[0]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        condition, types = parser.value(I1), parser.arrow_types()
        branches = cls.parse_branches(parser)
        return cls(name, [condition], types, None, parser.attributes(), branches)

    def print(self, printer: Printer) -> str:
        results = f" -> ({printer.types_of(self.results)})" if self.results else ""
        return f" {printer.value(self.condition)}{results} {self.print_branches(printer)}"

    def verify(self) -> None:
        self.require_types("the condition", self.operands, [I1])
        super().verify()


@DIALECT.op("index_switch")
class IndexSwitch(PureOp):
    """The first region is the default. Each of the others goes with one of `cases`."""

    __slots__ = ()

    shape = Shape(
        operands=1, results=ANY, regions=at_least(1), properties={"cases": integers_of(I64)}
    )

    @property
    def cases(self) -> tuple[int, ...]:
        return self.integers("cases")

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        flag, attributes = parser.index(), parser.attributes()
        types = parser.separated(parser.type) if parser.accept("->") else []
        cases, regions = [], []
        while parser.accept("case"):
            cases.append(parser.integer())
            regions.append(parse_body(parser, Yield))
        parser.expect("default")
        regions.insert(0, parse_body(parser, Yield))
        properties: dict[str, Attribute] = {"cases": DenseArrayAttr(I64, tuple(cases))}
        return cls(name, [flag], types, properties, attributes, regions)

    def print(self, printer: Printer) -> str:
        results = f" -> {printer.types_of(self.results)}" if self.results else ""
        lines = [f" {printer.values(self.operands)}{printer.attributes(self)}{results} "]
        for case, region in zip(self.cases, self.regions[1:], strict=True):
            lines.append(f"case {case} {printer.region(region)}")
        lines.append(f"default {print_body(printer, self.regions[0])}")
        return printer.newline.join(lines)

    def verify(self) -> None:
        self.require_indices(self.operands, "the operand")
        self.require(len(self.cases) == len(self.regions) - 1, "expects a region for each case")
        self.require(len(set(self.cases)) == len(self.cases), "has a duplicate case value")
        for region in self.regions:
            check_body(self, region, (), Yield, types_of(self.results))


@DIALECT.op("execute_region")
class ExecuteRegion(PureOp):
    __slots__ = ()

    shape = Shape(results=ANY, regions=1, optional={"no_inline": UnitAttr})

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        types = parser.arrow_types()
        properties: dict[str, Attribute] = {"no_inline": UNIT} if parser.accept("no_inline") else {}
        region = parser.region()
        return cls(name, (), types, properties, parser.attributes(), [region])

    def print(self, printer: Printer) -> str:
        results = printer.arrow_types(types_of(self.results))
        no_inline = " no_inline" if "no_inline" in self.properties else ""
        return f"{results}{no_inline} {printer.region(self.regions[0])}{printer.attributes(self)}"

    def verify(self) -> None:
        blocks = self.regions[0].blocks
        self.require(blocks and not blocks[0].arguments, "expects an entry block with no arguments")
        for block in blocks:
            if isinstance(last := block.terminator, Yield):
                last.require_types("operands", last.operands, types_of(self.results))
