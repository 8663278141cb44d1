"""How many cycles a plan takes, worked out from its loops' bounds.

A loop whose body always takes the same time is multiplied out. One whose variable decides bounds
or branches inside it is stepped through, and the innermost of those all at once, as an array.
A `while` loop is stepped through, as long as its test needs no data.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from loopwright.dialects import arith, scf
from loopwright.dialects.base import constant_int
from loopwright.dialects.scalars import integers
from loopwright.ir.core import Operation, Value

from .plan import Branch, Datapath, Loop, Part, Run, While, parts_of
from .ranges import is_integer, width_of

MAX_STEPS = 10_000_000  # elements of arrays; a step on its own counts as `STEP_COST` of them
STEP_COST = 100

Count = Any  # an int, or an array with one for each iteration


class _UnknownError(Exception):
    """The count depends on data, or takes too long to find."""


def count_cycles(run: Run, arguments: Mapping[Value, int]) -> int | None:
    """From the cycle after `start` to the one before `done`, given some integer arguments."""
    try:
        return int(_Clock(run, arguments).run(run))
    except (_UnknownError, ZeroDivisionError, RecursionError):
        return None


def _control_of(part: Part) -> Sequence[Value]:
    """The values that decide how often its parts run."""
    match part:
        case Datapath():
            return ()
        case While(op):
            return *op.operands, *op.before.terminator.operands, *op.after.terminator.operands
    return part.op.control if isinstance(part, Loop) else part.op.operands


class _Clock:
    def __init__(self, run: Run, arguments: Mapping[Value, int]) -> None:
        self.known: dict[Value, Count] = dict(arguments)
        self.steps = 0
        self.counts: dict[tuple[object, ...], int] = {}
        self.cone = cache(self._cone)
        loops = [part for part in parts_of(run) if isinstance(part, Loop)]
        self.deciders = {loop.op: self._deciders(loop) for loop in loops}
        self.whiles = [part.op for part in parts_of(run) if isinstance(part, While)]
        self.stepped = {op for op, deciders in self.deciders.items() if op.iv in deciders}

    def run(self, run: Run) -> Count:
        return sum(map(self.part, run))

    def part(self, part: Part) -> Count:
        match part:
            case Datapath():
                return part.length
            case Branch():
                holds = self._evaluate(part.op.condition)
                sides = zip(part.sides, (holds, 1 - holds), strict=False)
                return sum(taken * self.run(side) for side, taken in sides if np.any(taken))
            case While():
                return self._repeat(part)
        op, body = part.op, part.body
        read = np.frompyfunc(integers.reader(width_of(op.iv), not op.is_unsigned), 1, 1)
        lower, upper, step = (read(self._evaluate(value)) for value in op.control)
        if np.any(step <= 0):
            raise _UnknownError
        runs = lower < upper
        if not np.any(runs):
            return 0
        trips = -((lower - upper) // step) * runs
        if isinstance(body, Datapath):
            return ((trips - 1) * (body.ii or 0) + body.length) * runs
        if op not in self.stepped:
            return trips * self.run(body)
        outer = [self.known.get(each) for each in self.deciders[op] if not op.defines(each)]
        if (key := (op, lower, upper, step, *outer)) not in self.counts:
            self.counts[key] = self._step_through(op, range(lower, upper, step), trips, body)
        return self.counts[key]

    def _step_through(self, loop: scf.For, values: range, trips: int, body: Run) -> int:
        others = (op for op in (*self.stepped, *self.whiles) if op is not loop)
        is_innermost = not any(map(loop.contains, others))
        self._spend(trips if is_innermost else trips * STEP_COST)
        variable, total = loop.iv, 0
        wrap = integers.wrapper(width_of(variable))
        if is_innermost:
            self.known[variable] = np.fromiter(map(wrap, values), object)
            return int((self.run(body) + np.zeros(trips, object)).sum())
        for self.known[variable] in map(wrap, values):
            total += self.run(body)
        return total

    def _repeat(self, loop: While) -> Count:
        op, total = loop.op, 0
        goes_on, *handed = op.before.terminator.operands
        self._pass(op.operands, op.before.arguments)
        while True:
            self._spend(STEP_COST)
            total += self.run(loop.before)
            if not self._evaluate(goes_on):
                self._pass(handed, op.results)
                return total
            self._pass(handed, op.after.arguments)
            total += self.run(loop.after)
            self._pass(op.after.terminator.operands, op.before.arguments)

    def _pass(self, sources: Sequence[Value], targets: Sequence[Value]) -> None:
        """Those that are data become unknown."""
        numbers = {}
        for source, target in zip(sources, targets, strict=True):
            with suppress(_UnknownError):
                numbers[target] = self._evaluate(source)
        for target in targets:
            self.known.pop(target, None)
        self.known |= numbers

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise _UnknownError

    def _deciders(self, loop: Loop) -> list[Value]:
        """The variables, arguments and data on which the time of the loop's body depends."""
        found: dict[Value, None] = {}
        for part in parts_of(loop.body):
            for value in _control_of(part):
                found |= dict.fromkeys(self.cone(value)[0])
        return list(found)

    def _evaluate(self, value: Value) -> Count:
        inputs, ops = self.cone(value)
        if not all(each in self.known for each in inputs):
            raise _UnknownError
        for compute, op in ops:
            self.known[op.result] = compute(*[self.known[operand] for operand in op.operands])
        return self.known[value]

    def _cone(self, value: Value) -> tuple[list[Value], list[tuple[Any, Operation]]]:
        """What a value is computed from, and the integer ops that do it, in order."""
        inputs, ops, seen = list[Value](), list[tuple[Any, Operation]](), set[Value]()

        def visit(each: Value) -> None:
            op = each.op
            seen.add(each)
            if (number := constant_int(each)) is not None:
                self.known[each] = number
            elif isinstance(op, arith.Elementwise) and len(op.results) == 1 and is_integer(each):
                for operand in op.operands:
                    if operand not in seen:
                        visit(operand)
                ops.append((np.frompyfunc(op.specialized(), len(op.operands), 1), op))
            else:
                inputs.append(each)

        visit(value)
        return inputs, ops
