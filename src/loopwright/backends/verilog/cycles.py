"""How many cycles a plan takes, worked out from its loops' bounds."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from loopwright.dialects import arith, scf
from loopwright.dialects.base import constant_int
from loopwright.dialects.scalars import integers
from loopwright.ir.core import Value

from .plan import Branch, Datapath, Loop, Part, Run, While, parts_of
from .ranges import is_integer, width_of

# Loops whose variable decides the bounds of others are stepped through, up to so many steps.
MAX_STEPS = 300_000


class _UnknownError(Exception):
    """The count depends on data, or takes too long to find."""


def count_cycles(run: Run, arguments: Mapping[Value, int]) -> int | None:
    """From the cycle after `start` to the one before `done`, given some integer arguments."""
    try:
        return _Clock(arguments).run(run)
    except (_UnknownError, ZeroDivisionError, RecursionError):
        return None


class _Clock:
    def __init__(self, arguments: Mapping[Value, int]) -> None:
        self.known = dict(arguments)
        self.steps = 0
        self.counts: dict[tuple[object, ...], int] = {}
        self.deciders: dict[scf.For, list[Value]] = {}
        self.evaluator = cache(self._evaluator)
        self.leaves = cache(self._leaves)

    def run(self, run: Run) -> int:
        return sum(map(self.part, run))

    def part(self, part: Part) -> int:
        match part:
            case Datapath():
                return part.length
            case Branch():
                side = 1 - self.evaluator(part.op.condition)()
                return self.run(part.sides[side]) if side < len(part.sides) else 0
            case While():
                raise _UnknownError
        iterations, body = self._iterations(part.op), part.body
        trips = max(-((iterations.start - iterations.stop) // iterations.step), 0)
        if not trips:
            return 0
        if isinstance(body, Datapath):
            return (trips - 1) * (body.ii or 0) + body.length
        if part.op.iv not in (deciders := self._deciders(part)):
            return trips * self.run(body)
        outer = [self.known.get(each) for each in deciders if not part.op.defines(each)]
        if (key := (part.op, iterations, *outer)) not in self.counts:
            self.counts[key] = self._step_through(part.op.iv, iterations, trips, body)
        return self.counts[key]

    def _step_through(self, variable: Value, iterations: range, trips: int, body: Run) -> int:
        self.steps += trips
        if self.steps > MAX_STEPS:
            raise _UnknownError
        total = 0
        for self.known[variable] in iterations:
            total += self.run(body)
        return total

    def _iterations(self, loop: scf.For) -> range:
        read = integers.reader(width_of(loop.iv), not loop.is_unsigned)
        lower, upper, step = (read(self.evaluator(value)()) for value in loop.control)
        if step <= 0:
            raise _UnknownError
        return range(lower, upper, step)

    def _deciders(self, loop: Loop) -> list[Value]:
        """The variables and arguments on which the time of the loop's body depends."""
        if loop.op not in self.deciders:
            found: set[Value] = set()
            for part in parts_of(loop.body):
                if isinstance(part, Loop | Branch):
                    control = part.op.control if isinstance(part, Loop) else part.op.operands
                    found.update(*map(self.leaves, control))
            self.deciders[loop.op] = list(found)
        return self.deciders[loop.op]

    def _leaves(self, value: Value) -> frozenset[Value]:
        if isinstance(value.op, arith.Elementwise | arith.Constant):
            return frozenset[Value]().union(*map(self.leaves, value.op.operands))
        return frozenset([value])

    def _evaluator(self, value: Value) -> Callable[[], Any]:
        """A function that gives the value in the current iteration."""
        order = self._cone(value)
        ops = [(op.specialized(), op.operands, op.result) for op in order]
        inputs = {each for op in order for each in op.operands} | {value}
        constants = {each: n for each in inputs if (n := constant_int(each)) is not None}
        self.known.update(constants)
        known = self.known

        def evaluate() -> Any:
            try:
                for compute, operands, result in ops:
                    known[result] = compute(*[known[operand] for operand in operands])
                return known[value]
            except KeyError:
                raise _UnknownError from None

        return evaluate

    @staticmethod
    def _cone(value: Value) -> list[arith.Elementwise]:
        """The integer ops behind a value, each after those that it needs."""
        order: dict[arith.Elementwise, None] = {}

        def visit(each: Value) -> None:
            op = each.op
            is_plain = isinstance(op, arith.Elementwise) and len(op.results) == 1
            if (
                isinstance(op, arith.Elementwise)
                and is_plain
                and is_integer(each)
                and op not in order
            ):
                for operand in op.operands:
                    visit(operand)
                order[op] = None

        visit(value)
        return list(order)
