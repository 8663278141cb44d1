"""The stages of a loop's ops, and how values pass between them.

Time is counted in beats. Iteration k runs an op of stage s in beat k + s, and within a beat ops
run in one fixed order. The last stage's number is the pipeline's depth.

    beat            0     1     2     3     4     5
    iteration 0   load  add   store
    iteration 1         load  add   store
    iteration 2               load  add   store
    iteration 3                     load  add   store
                  prologue  |   kernel  |  epilogue
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from loopwright.dialects import arith
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation, Value

# The stage of each of `staged_ops`, listed in the order in which they run within a beat.
Stages = Mapping[Operation, int]


def staged_ops(loop: ForLoop) -> list[Operation]:
    """The ops that need a stage. Constants need none, as they move out of the loop."""
    return [op for op in loop.body.without_terminator() if not isinstance(op, arith.Constant)]


def depth_of(stages: Stages) -> int:
    return max(stages.values(), default=0)


class Use(NamedTuple):
    """`user` reads the `value` of `distance` iterations before."""

    value: Value
    user: Operation
    distance: int

    @property
    def producer(self) -> Operation:
        assert self.value.op
        return self.value.op


def uses(loop: ForLoop) -> Iterator[Use]:
    """Those of one staged op's result by another, directly or through carried values."""
    ops = dict.fromkeys(staged_ops(loop))
    yielded = dict(zip(loop.iter_args, loop.yielded, strict=True))
    for user in ops:
        for value in user.inputs():
            distance = 0
            while value in yielded and distance < len(yielded):  # they may only trade places
                value, distance = yielded[value], distance + 1
            if value.op in ops:
                yield Use(value, user, distance)


class Register(NamedTuple):
    """What `value` was in the kernel `age` beats ago."""

    value: Value
    age: int


class Dataflow:
    """Where the kernel finds each value.

    A value of the body is at home in one stage, and a later stage reads it from a register that the
    kernel carries. A carried value is at home where it is computed for the next iteration.
    """

    def __init__(self, loop: ForLoop, stages: Stages) -> None:
        self.loop = loop
        self.stages = stages
        self.depth = depth_of(stages)
        self.yielded = dict(zip(loop.iter_args, loop.yielded, strict=True))
        self.homes = {result: stage for op, stage in stages.items() for result in op.results}
        self.homes |= {arg: self.homes.get(new, self.depth) for arg, new in self.yielded.items()}
        self.registers = self._registers()

    def source(self, value: Value, stage: int) -> tuple[Value, int]:
        """A stage that is ahead of a carried value reads what the iteration before it yields."""
        while value in self.yielded and stage < self.homes[value]:
            value, stage = self.yielded[value], stage + 1
        return value, stage

    def iteration(self, register: Register) -> int:
        """Whose value a register holds between beats, counting from the oldest one under way."""
        return self.depth - self.homes[register.value] - register.age

    def _registers(self) -> list[Register]:
        """The loop's own carried values, and then a queue for each value, oldest first."""
        reads = [(value, stage) for op, stage in self.stages.items() for value in op.inputs()]
        reads += [(new, self.homes[arg]) for arg, new in self.yielded.items()]
        ages: dict[Value, int] = {}
        for value, stage in (self.source(*read) for read in reads):
            if (age := stage - self.homes.get(value, stage)) > 0:
                ages[value] = max(age, ages.get(value, 0))
        queues = [Register(value, age) for value in ages for age in range(ages[value], 0, -1)]
        return [Register(arg, 0) for arg in self.yielded] + queues
