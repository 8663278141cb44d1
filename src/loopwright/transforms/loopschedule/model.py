"""The scheduling problem of a straightened loop."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from loopwright.ir.core import Operation
from loopwright.scheduling.problem import Dependence, Problem, Schedule, Task
from loopwright.targets.operators import OperatorLibrary

from .hardware import Hardware, wire
from .straighten import StraightLoop


class Model(NamedTuple):
    problem: Problem
    test: Task  # of the loop's condition, which opens an iteration
    tasks: dict[Operation, Task]  # for each op of the body

    def starts(self, schedule: Schedule) -> dict[Operation, int]:
        opening = schedule.starts[self.test]
        return {op: schedule.starts[task] - opening for op, task in self.tasks.items()}


def model_of(straight: StraightLoop, library: OperatorLibrary) -> Model:
    loop = straight.loop
    hardware, test = Hardware(library, loop.walk()), wire("loop test", loop)
    tasks: dict[Operation, Task] = {}
    for op in loop.body.without_terminator():
        work = filter(None, map(hardware.task, op.walk()))  # perhaps under a predicate
        tasks[op] = next(work, None) or wire("register", op)
    dependences = [
        Dependence.of_value(tasks[straight.increment], test, distance=1),
        *(Dependence(test, task, latency=0) for task in tasks.values()),
        *_value_dependences(straight, tasks),
        *_memory_dependences(straight, tasks),
    ]
    all_tasks = [test, *tasks.values()]
    problem = Problem(all_tasks, dependences, True, library.clock_period, location=loop.location)
    return Model(problem, test, tasks)


def _value_dependences(
    straight: StraightLoop, tasks: dict[Operation, Task]
) -> Iterator[Dependence]:
    passed = dict(zip(straight.loop.body.arguments, straight.passed, strict=True))
    for op, task in tasks.items():
        for value in op.inputs():
            source = passed.get(value, value).op
            if source in tasks:
                yield Dependence.of_value(tasks[source], task, distance=int(value in passed))


def _memory_dependences(
    straight: StraightLoop, tasks: dict[Operation, Task]
) -> Iterator[Dependence]:
    """A load must wait for a store to finish. A store need only come a cycle after the other."""
    task_of = {inner: task for op, task in tasks.items() for inner in op.walk()}
    for source, target, distance in straight.orderings:
        latency = 1 if target.is_write else max(task_of[source].operator.latency, 1)
        yield Dependence(task_of[source], task_of[target], latency, distance)
