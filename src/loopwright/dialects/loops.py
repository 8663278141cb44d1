"""The one interface of counted loops, so that a transformation is written once for all of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

from loopwright.ir.attributes import Attribute
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import Type
from loopwright.syntax.parser import Argument, Parser
from loopwright.syntax.printer import Printer

from .base import Op, PureOp, types_of
from .control import Conditional, Terminator, check_body, empty_body
from .counter import Counter

Bound = Sequence[Linear] | None  # the forms to take the max or min of; None leaves the bound as is


class ForLoop(PureOp):
    """`for iv in range(max(lower), min(upper), step)`, carrying values between iterations.

    The operands are the `control` and then the inits. Unless a subclass says otherwise, the control
    is a lower bound, an upper bound and a step of the variable's type. To cut a loop at `point`:

        first = loop.like(Builder.before(loop), upper=[point, loop.counter().stop])
        first.finish(loop.copy_body(Builder(first.body), first.iv, first.iter_args))
        loop.set_inits(first.results)
        loop.set_range(lower=[point, loop.counter().start])
    """

    __slots__ = ()

    yield_op: ClassVar[type[Terminator]]
    counter_class: ClassVar[type[Counter]] = Counter

    # The range

    @property
    def control(self) -> tuple[Value, ...]:
        """The operands that decide the range."""
        return self.operands[: len(self.operands) - len(self.results)]

    @property
    def is_unsigned(self) -> bool:
        return False

    @property
    def lower(self) -> list[Linear | None]:
        """The loop starts at the greatest of these. None stands for one that is not linear."""
        return [Linear.of(self.operands[0])]

    @property
    def upper(self) -> list[Linear | None]:
        """The loop stops short of the least of these."""
        return [Linear.of(self.operands[1])]

    @property
    def constant_step(self) -> int | None:
        return self.counter().step.as_constant

    @property
    def constant_trips(self) -> int | None:
        """The number of iterations, if that is a constant."""
        counter = self.counter()
        start, stop, step = (f.as_constant for f in (counter.start, counter.stop, counter.step))
        if start is None or stop is None or step is None or step <= 0:
            return None
        return max(0, -((start - stop) // step))

    def counter(self, builder: Builder | None = None) -> Counter:
        """The range and arithmetic on it, whose ops go to `builder` or else just ahead."""
        return self.counter_class(self, builder)

    def set_range(
        self, lower: Bound = None, upper: Bound = None, step: Linear | int | None = None
    ) -> None:
        """Change the parts that are given. The ops that compute them go just ahead of the loop."""
        counter, operands = self.counter(), list(self.operands)
        if lower:
            operands[0] = counter.value(counter.maximum(lower))
        if upper:
            operands[1] = counter.value(counter.minimum(upper))
        if step is not None:
            operands[2] = counter.value(step)
        self.set_operands(operands)

    # The body and the carried values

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

    @property
    def has_early_exit(self) -> bool:
        """Whether a branch may end the iteration, so that the body cannot be written out."""
        blocks = [self.body]
        for block in blocks:
            for op in block:
                if isinstance(op, Conditional):
                    if not all(isinstance(each.last, op.yield_op) for each in op.blocks()):
                        return True
                    blocks += op.blocks()
        return False

    def set_inits(self, inits: Sequence[Value]) -> None:
        self._set_operands(self.control, inits)

    def carry(self, init: Value) -> tuple[Value, Value]:
        """Add a carried value, which the caller must yield. Returns its iter_arg and result."""
        self.set_inits([*self.inits, init])
        self.results += (Value(init.type, self, len(self.results)),)
        return self.body.add_argument(init.type), self.results[-1]

    def delayed(self, value: Value, first: Value) -> Value:
        """What `value` was an iteration earlier, or else `first`: one stage of a shift register."""
        register, _ = self.carry(first)
        self.body.terminator.set_operands([*self.yielded, value])
        return register

    def _set_operands(self, control: Sequence[Value], inits: Sequence[Value]) -> None:
        self.set_operands([*control, *inits])

    # Making more of it

    def like(
        self,
        builder: Builder,
        lower: Bound = None,
        upper: Bound = None,
        step: Linear | int | None = None,
        inits: Sequence[Value] | None = None,
    ) -> Self:
        """Add a loop that is like this one in all that is not given, and has an empty body."""
        carried = self.inits if inits is None else inits
        types = types_of(carried)
        body = empty_body([self.iv.type, *types])
        parts = dict(self.properties), dict(self.attributes), [body]
        new = type(self)(self.name, (), types, *parts, location=self.location)
        new._set_operands(self.control, carried)
        builder.add(new).set_range(lower, upper, step)
        for copy, original in zip(new.body.arguments, self.body.arguments, strict=False):
            copy.name = original.name
        return new

    def finish(self, yielded: Sequence[Value] = ()) -> None:
        """End a body that has no terminator yet."""
        Builder(self.body, location=self.location).add(self.yield_op.build(yielded))

    def copy_body(
        self,
        builder: Builder,
        iv: Value,
        carried: Sequence[Value],
        marks: dict[str, Attribute] | None = None,
    ) -> list[Value]:
        """Write one iteration at `builder`, with `marks` on each op. Returns what it yields."""
        mapping = dict(zip(self.body.arguments, [iv, *carried], strict=True))
        for op in self.body.without_terminator():
            builder.add(op.clone(mapping)).attributes.update(marks or {})
        return [mapping.get(value, value) for value in self.yielded]

    # Syntax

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
