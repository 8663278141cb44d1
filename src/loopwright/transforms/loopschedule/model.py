"""The scheduling problem of a straightened loop, or of straightened ops outside any."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from loopwright.analysis.distances import Ordering
from loopwright.ir.core import Operation, Value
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
    test, tasks = wire("loop test", loop), _tasks_of(loop.body.without_terminator(), library)
    passed = dict(zip(loop.body.arguments, straight.passed, strict=True))
    dependences = [
        Dependence.of_value(tasks[straight.increment], test, distance=1),
        *(Dependence(test, task, latency=0) for task in tasks.values()),
        *_value_dependences(passed, tasks),
        *_memory_dependences(straight.orderings, tasks),
    ]
    all_tasks = [test, *tasks.values()]
    problem = Problem(all_tasks, dependences, True, library.clock_period, location=loop.location)
    return Model(problem, test, tasks)


def model_of_run(
    ops: Sequence[Operation], orderings: Iterable[Ordering], library: OperatorLibrary
) -> Model:
    """For straightened ops that run once, and so do not overlap their next run."""
    entry, tasks = wire("entry", ops[0]), _tasks_of(ops, library)
    dependences = [
        *(Dependence(entry, task, latency=0) for task in tasks.values()),
        *_value_dependences({}, tasks),
        *_memory_dependences(orderings, tasks),
    ]
    problem = Problem([entry, *tasks.values()], dependences, False, library.clock_period)
    return Model(problem, entry, tasks)


def _tasks_of(ops: Sequence[Operation], library: OperatorLibrary) -> dict[Operation, Task]:
    hardware = Hardware(library, (inner for op in ops for inner in op.walk()))
    tasks = {}
    for op in ops:
        work = filter(None, map(hardware.task, op.walk()))  # perhaps under a predicate
        tasks[op] = next(work, None) or wire("register", op)
    return tasks


def _value_dependences(
    passed: dict[Value, Value], tasks: dict[Operation, Task]
) -> Iterator[Dependence]:
    for op, task in tasks.items():
        for value in op.inputs():
            source = passed.get(value, value).op
            if source in tasks:
                yield Dependence.of_value(tasks[source], task, distance=int(value in passed))


def _memory_dependences(
    orderings: Iterable[Ordering], tasks: dict[Operation, Task]
) -> Iterator[Dependence]:
    """A load must wait for a store to finish. A store need only come a cycle after the other."""
    task_of = {inner: task for op, task in tasks.items() for inner in op.walk()}
    for source, target, distance in orderings:
        latency = 1 if target.is_write else max(task_of[source].operator.latency, 1)
        yield Dependence(task_of[source], task_of[target], latency, distance)
