"""The one interface of counted loops, so that a transformation is written once for all of them."""

from __future__ import annotations

from loopwright.ir.core import Block, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import Type
from loopwright.syntax.parser import Argument, Parser
from loopwright.syntax.printer import Printer

from .base import Op, PureOp, types_of
from .control import check_body


class ForLoop(PureOp):
    """`for iv in range(max(lower), min(upper), step)`, carrying values between iterations."""

    __slots__ = ()

    @property
    def lower(self) -> list[Linear | None]:
        """The loop starts at the greatest of these. None stands for one that is not linear."""
        raise NotImplementedError

    @property
    def upper(self) -> list[Linear | None]:
        """The loop stops short of the least of these."""
        raise NotImplementedError

    @property
    def constant_step(self) -> int | None:
        raise NotImplementedError

    @property
    def body(self) -> Block:
        return self.regions[0].blocks[0]

    @property
    def iv(self) -> Value:
        return self.body.arguments[0]

    @property
    def inits(self) -> tuple[Value, ...]:
        """The carried values ahead of the first iteration."""
        return self.operands[len(self.operands) - len(self.results) :]

    @property
    def iter_args(self) -> list[Value]:
        """The carried values as an iteration finds them."""
        return self.body.arguments[1:]

    @property
    def yielded(self) -> tuple[Value, ...]:
        """The carried values as an iteration leaves them."""
        return self.body.terminator.operands

    def carry(self, init: Value) -> tuple[Value, Value]:
        """Add a carried value, which the caller must yield. Returns its iter_arg and result."""
        self.set_operands([*self.operands, init])
        self.results += (Value(init.type, self, len(self.results)),)
        return self.body.add_argument(init.type), self.results[-1]

    @staticmethod
    def parse_iter_args(parser: Parser) -> tuple[list[Argument], list[Value]]:
        """`iter_args(%a = %init) -> (type)`, or nothing: the arguments and the inits."""
        if not parser.accept("iter_args"):
            return [], []
        bound, initial = parser.assignments()
        parser.expect("->")
        inits = parser.resolve_all(initial, parser.result_types())
        return list(zip(bound, types_of(inits), strict=True)), inits

    def print_iter_args(self, printer: Printer) -> str:
        if not self.results:
            return ""
        assignments = printer.assignments(self.iter_args, self.inits)
        return f" iter_args{assignments} -> ({printer.types_of(self.results)})"

    def verify_body(self, iv_type: Type, init_count: int, terminator: type[Op]) -> None:
        self.require(init_count == len(self.results), "must have a result for each carried value")
        carried = types_of(self.results)
        self.require_types("initial values", self.inits, carried)
        check_body(self, self.regions[0], [iv_type, *carried], terminator, carried)
