"""The cf dialect: branches between blocks, and assertions."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Self

from loopwright.ir.attributes import (
    Attribute,
    DenseArrayAttr,
    DenseElementsAttr,
    StringAttr,
)
from loopwright.ir.core import Block, Value
from loopwright.ir.types import I1, I32, IntegerType, VectorType
from loopwright.syntax import literals
from loopwright.syntax.attribute_printer import quoted
from loopwright.syntax.dialect import Dialect
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from .base import Op, PureOp, dense_integers, integers_in, types_of
from .shape import ANY, Shape, at_least, integers_of, segment_sizes

DIALECT = Dialect("cf")


@DIALECT.op("assert")
class Assert(Op):
    __slots__ = ()

    shape = Shape(operands=1, properties={"msg": StringAttr})

    @property
    def message(self) -> str:
        return self.string("msg")

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        condition = parser.value(I1)
        parser.expect(",")
        return cls(name, [condition], (), {"msg": StringAttr(parser.string())}, parser.attributes())

    def print(self, printer: Printer) -> str:
        return f" {printer.values(self.operands)}, {quoted(self.message)}{printer.attributes(self)}"

    def verify(self) -> None:
        self.require_types("the condition", self.operands, [I1])


class Branch(PureOp):
    """An op that goes on to one of its successors."""

    __slots__ = ()

    is_terminator = True

    @property
    def successor_operands(self) -> list[tuple[Value, ...]]:
        """For each successor, the values that its arguments take."""
        raise NotImplementedError

    @property
    def may_fail(self) -> bool:
        return True  # branches can form a loop that never ends

    def verify(self) -> None:
        for block, values in zip(self.successors, self.successor_operands, strict=True):
            self.require_types("the operands for a successor", values, types_of(block.arguments))

    def print_targets(self, printer: Printer) -> list[str]:
        return [
            printer.successor(block) + (f"({printer.typed_values(values)[1:]})" if values else "")
            for block, values in zip(self.successors, self.successor_operands, strict=True)
        ]


def _parse_target(parser: Parser) -> tuple[Block, list[Value]]:
    """`^block(%a, %b : f32, i32)`."""
    block, values = parser.successor(), []
    if parser.accept("("):
        values = parser.typed_values()
        parser.expect(")")
    return block, values


@DIALECT.op("br")
class Jump(Branch):
    __slots__ = ()

    shape = Shape(operands=ANY, successors=1)

    @property
    def successor_operands(self) -> list[tuple[Value, ...]]:
        return [self.operands]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        block, values = _parse_target(parser)
        return cls(name, values, (), None, parser.attributes(), (), [block])

    def print(self, printer: Printer) -> str:
        return f" {self.print_targets(printer)[0]}{printer.attributes(self)}"


@DIALECT.op("cond_br")
class CondBranch(Branch):
    __slots__ = ()

    shape = Shape(
        segments=(1, ANY, ANY), successors=2, optional={"branch_weights": integers_of(I32)}
    )

    @property
    def successor_operands(self) -> list[tuple[Value, ...]]:
        return [self.segment(1), self.segment(2)]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        condition = parser.value(I1)
        properties: dict[str, Attribute] = {}
        if parser.accept("weights"):
            parser.expect("(")
            weights = parser.delimited("[]", lambda: literals.integer(parser, I32))
            properties["branch_weights"] = DenseArrayAttr(I32, tuple(weights))
            parser.expect(")")
        parser.expect(",")
        if_true, true_values = _parse_target(parser)
        parser.expect(",")
        if_false, false_values = _parse_target(parser)
        properties |= segment_sizes([condition], true_values, false_values)
        operands = [condition, *true_values, *false_values]
        return cls(name, operands, (), properties, parser.attributes(), (), [if_true, if_false])

    def print(self, printer: Printer) -> str:
        text = printer.value(self.operands[0])
        if "branch_weights" in self.properties:
            text += f" weights({list(self.integers('branch_weights'))})"
        return f" {', '.join([text, *self.print_targets(printer)])}{printer.attributes(self)}"

    def verify(self) -> None:
        self.require_types("the condition", self.operands[:1], [I1])
        if "branch_weights" in self.properties:
            self.require(len(self.integers("branch_weights")) in (0, 2), "expects two weights")
        super().verify()


@DIALECT.op("switch")
class Switch(Branch):
    """The first successor is the default. Each of the others goes with one of `cases`."""

    __slots__ = ()

    shape = Shape(
        segments=(1, ANY, ANY),
        successors=at_least(1),
        properties={"case_operand_segments": integers_of(I32)},
        optional={"case_values": DenseElementsAttr},
    )

    @property
    def cases(self) -> Sequence[int]:
        if "case_values" not in self.properties:
            return ()
        return integers_in(self.get("case_values", DenseElementsAttr))

    @property
    def successor_operands(self) -> list[tuple[Value, ...]]:
        values, ends = (
            self.segment(2),
            accumulate(self.integers("case_operand_segments"), initial=0),
        )
        return [self.segment(1), *(values[start:end] for start, end in pairwise(ends))]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        flag_name = parser.operand()
        parser.expect(":")
        type_ = parser.type_of(IntegerType)
        flag = parser.resolve(flag_name, type_)
        for token in (",", "[", "default", ":"):
            parser.expect(token)
        cases, targets = [], [_parse_target(parser)]
        while parser.accept(","):
            cases.append(literals.integer(parser, type_))
            parser.expect(":")
            targets.append(_parse_target(parser))
        parser.expect("]")
        blocks, (default, *groups) = zip(*targets, strict=True)
        values = [value for group in groups for value in group]
        properties = segment_sizes([flag], default, values)
        properties["case_operand_segments"] = DenseArrayAttr(I32, tuple(map(len, groups)))
        if cases:
            properties["case_values"] = dense_integers(VectorType((len(cases),), type_), cases)
        return cls(name, [flag, *default, *values], (), properties, parser.attributes(), (), blocks)

    def print(self, printer: Printer) -> str:
        pairs = zip(("default", *self.cases), self.print_targets(printer), strict=True)
        lines = ",".join(f"{printer.newline}  {case}: {target}" for case, target in pairs)
        flag = printer.typed_values(self.operands[:1])
        end = printer.newline if self.cases else ""
        return f"{flag}, [{lines}{end}]{printer.attributes(self)}"

    def verify(self) -> None:
        type_, sizes = self.operands[0].type, self.integers("case_operand_segments")
        self.require(isinstance(type_, IntegerType), "expects an integer to switch on")
        count = len(self.successors) - 1
        fits = len(sizes) == count and min(sizes, default=0) >= 0
        self.require(fits and sum(sizes) == len(self.segment(2)), "has wrong operand segments")
        values = self.properties.get("case_values")
        found = values.type if isinstance(values, DenseElementsAttr) else None
        wanted = VectorType((count,), type_) if count else None
        self.require(found == wanted, "expects a case value of the flag's type for each case")
        super().verify()
