"""How many cycles a plan takes, worked out from its loops' bounds.

A loop whose body always takes the same time is multiplied out. One whose variable decides bounds
or branches inside it is stepped through, and the innermost of those all at once, as an array.
"""

from __future__ import annotations

from collections.abc import Mapping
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


class _Clock:
    def __init__(self, run: Run, arguments: Mapping[Value, int]) -> None:
        self.known: dict[Value, Count] = dict(arguments)
        self.steps = 0
        self.counts: dict[tuple[object, ...], int] = {}
        self.cone = cache(self._cone)
        loops = [part for part in parts_of(run) if isinstance(part, Loop)]
        self.deciders = {loop.op: self._deciders(loop) for loop in loops}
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
                raise _UnknownError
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
            return ((trips - 1) * body.ii + body.length) * runs
        if op not in self.stepped:
            return trips * self.run(body)
        outer = [self.known.get(each) for each in self.deciders[op] if not op.defines(each)]
        if (key := (op, lower, upper, step, *outer)) not in self.counts:
            self.counts[key] = self._step_through(op, range(lower, upper, step), trips, body)
        return self.counts[key]

    def _step_through(self, loop: scf.For, values: range, trips: int, body: Run) -> int:
        is_innermost = not any(op is not loop and loop.contains(op) for op in self.stepped)
        self.steps += trips if is_innermost else trips * STEP_COST
        if self.steps > MAX_STEPS:
            raise _UnknownError
        variable, total = loop.iv, 0
        wrap = integers.wrapper(width_of(variable))
        if is_innermost:
            self.known[variable] = np.fromiter(map(wrap, values), object)
            return int((self.run(body) + np.zeros(trips, object)).sum())
        for self.known[variable] in map(wrap, values):
            total += self.run(body)
        return total

    def _deciders(self, loop: Loop) -> list[Value]:
        """The variables, arguments and data on which the time of the loop's body depends."""
        found: dict[Value, None] = {}
        for part in parts_of(loop.body):
            if isinstance(part, Loop | Branch):
                for value in part.op.control if isinstance(part, Loop) else part.op.operands:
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
        inputs, ops, seen = [], [], set[Value]()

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
