"""scf.for and scf.while."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from loopwright.ir.attributes import UNIT, Attribute, UnitAttr
from loopwright.ir.core import Block, Value
from loopwright.ir.types import I1, INDEX
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from ..base import PureOp, types_of
from ..control import Terminator, check_body, empty_body, parse_body, print_body
from ..kinds import is_integer
from ..loops import ForLoop
from ..shape import ANY, Shape, at_least
from .dialect import DIALECT, Yield


@DIALECT.op("for")
class For(ForLoop):
    __slots__ = ()

    shape = Shape(operands=at_least(3), results=ANY, regions=1, optional={"unsignedCmp": UnitAttr})
    yield_op = Yield

    @classmethod
    def build(cls, lower: Value, upper: Value, step: Value, inits: Sequence[Value] = ()) -> Self:
        body = empty_body(types_of([lower, *inits]))
        return cls.create([lower, upper, step, *inits], types_of(inits), None, [body])

    @property
    def lower_bound(self) -> Value:
        return self.operands[0]

    @property
    def upper_bound(self) -> Value:
        return self.operands[1]

    @property
    def step(self) -> Value:
        return self.operands[2]

    @property
    def is_unsigned(self) -> bool:
        return "unsignedCmp" in self.properties

    @property
    def may_fail(self) -> bool:
        return (self.constant_step or 0) <= 0

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        properties: dict[str, Attribute] = (
            {"unsignedCmp": UNIT} if parser.accept("unsigned") else {}
        )
        iv, range_ = parser.operand(), []
        for token in ("=", "to", "step"):
            parser.expect(token)
            range_.append(parser.operand())
        iter_args, inits = cls.parse_iter_args(parser)
        type_ = parser.type() if parser.accept(":") else INDEX
        operands = parser.resolve_all(range_, [type_] * 3) + inits
        body = parse_body(parser, Yield, [(iv, type_), *iter_args])
        return cls(name, operands, types_of(inits), properties, parser.attributes(), [body])

    def print(self, printer: Printer) -> str:
        iv, lower, upper, step = map(printer.value, (self.iv, *self.operands[:3]))
        text = " unsigned" if self.is_unsigned else ""
        text += f" {iv} = {lower} to {upper} step {step}{self.print_iter_args(printer)}"
        if self.iv.type != INDEX:
            text += f"  : {printer.type(self.iv.type)}"
        return f"{text} {print_body(printer, self.regions[0])}{printer.attributes(self)}"

    def verify(self) -> None:
        type_ = self.lower_bound.type
        self.require(is_integer(type_), "expects bounds that are signless integers or indices")
        self.require_types("the bounds and the step", self.operands[:3], [type_] * 3)
        self.verify_body(type_, len(self.operands) - 3, Yield)


@DIALECT.op("while")
class While(PureOp):
    """Runs `before`, which decides whether to go on to `after` and round again."""

    __slots__ = ()

    shape = Shape(operands=ANY, results=ANY, regions=2)

    @property
    def before(self) -> Block:
        return self.regions[0].blocks[0]

    @property
    def after(self) -> Block:
        return self.regions[1].blocks[0]

    @property
    def may_fail(self) -> bool:
        return True

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        bound, initial = parser.assignments() if parser.token == "(" else ([], [])
        parser.expect(":")
        type_ = parser.function_type()
        inits = parser.resolve_all(initial, type_.inputs)
        before = parser.region(list(zip(bound, type_.inputs, strict=True)))
        parser.expect("do")
        after = parser.region()
        return cls(name, inits, type_.results, None, parser.keyword_attributes(), [before, after])

    def print(self, printer: Printer) -> str:
        text = (
            f" {printer.assignments(self.before.arguments, self.operands)}" if self.operands else ""
        )
        text += f" : {printer.signature(self)} {printer.region(self.regions[0], arguments=False)}"
        return f"{text} do {printer.region(self.regions[1])}{printer.keyword_attributes(self)}"

    def verify(self) -> None:
        carried, results = types_of(self.operands), types_of(self.results)
        check_body(self, self.regions[0], carried, Condition, [I1, *results])
        check_body(self, self.regions[1], results, Yield, carried)


@DIALECT.op("condition")
class Condition(Terminator):
    """The first operand says whether the loop goes on. The others go to `after`, or out."""

    __slots__ = ()

    shape = Shape(operands=at_least(1))
    parents = ("scf.while",)

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        parser.expect("(")
        condition = parser.value(I1)
        parser.expect(")")
        attributes = parser.attributes()
        return cls(name, [condition, *parser.typed_values()], (), None, attributes)

    def print(self, printer: Printer) -> str:
        condition, values = printer.value(self.operands[0]), printer.typed_values(self.operands[1:])
        return f"({condition}){printer.attributes(self)}{values}"
