"""The one model of a scheduling problem, and what a solution to it is.

The usual kinds of problem are this one with parts left out:

                         repeats   limited resources   clock period
    acyclic
    cyclic                  x
    shared operators                       x
    modulo                  x              x
    chaining                                                x
    chaining cyclic         x                               x
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from loopwright.ir.diagnostics import Diagnostic, Location, LoopwrightError

MAX_OCCUPANCY = 1024


class SchedulingError(LoopwrightError):
    """A problem makes no sense or has no solution, or a schedule does not solve it."""


class Operator(NamedTuple):
    """A kind of work. Latency and occupancy count cycles; delays are in the clock period's unit."""

    name: str
    latency: int
    incoming_delay: float = 0.0  # from the operands to the first register
    outgoing_delay: float = 0.0  # from the last register to the result
    occupancy: int = 1  # how long it holds its resources: 1 if it is fully pipelined


class Resource(NamedTuple):
    """Something of which tasks can hold only `limit` at a time."""

    name: str
    limit: int


@dataclass(frozen=True, eq=False, slots=True)
class Task:
    """What is given a start time. It holds one of each resource listed."""

    name: str
    operator: Operator
    resources: tuple[Resource, ...] = ()
    location: Location | None = None


class Dependence(NamedTuple):
    """`target` starts at least `latency` cycles after `source` did `distance` iterations before."""

    source: Task
    target: Task
    latency: int
    distance: int = 0
    carries_value: bool = False  # if so, delays add up along it within a cycle

    @staticmethod
    def of_value(source: Task, target: Task, distance: int = 0) -> Dependence:
        """`target` reads the result of `source`."""
        return Dependence(source, target, source.operator.latency, distance, carries_value=True)


@dataclass(frozen=True)
class Schedule:
    """Iteration k starts a task in cycle `k * ii + starts[task]`, `offsets[task]` into it."""

    starts: Mapping[Task, int]
    ii: int | None = None  # the initiation interval, if the problem repeats
    offsets: Mapping[Task, float] = field(default_factory=dict)  # if it has a clock period

    def slack(self, dependence: Dependence) -> int:
        """The cycles by which the target could start sooner. Negative if it starts too soon."""
        gap = self.starts[dependence.target] - self.starts[dependence.source]
        return gap + dependence.distance * (self.ii or 0) - dependence.latency


@dataclass(frozen=True)
class Problem:
    """Find the least initiation interval, if the tasks repeat, and then the least latency.

    The latency is the start of `last` or, without one, the cycle by which all tasks have ended.
    """

    tasks: Sequence[Task]
    dependences: Sequence[Dependence]
    repeats: bool = False
    clock_period: float | None = None  # None ignores delays; infinity adds them up with no limit
    last: Task | None = None
    location: Location | None = None

    def latency(self, schedule: Schedule) -> int:
        if self.last:
            return schedule.starts[self.last]
        return max((schedule.starts[t] + t.operator.latency for t in self.tasks), default=0)

    def users(self) -> dict[Resource, list[Task]]:
        found: dict[Resource, list[Task]] = {}
        for task in self.tasks:
            for resource in task.resources:
                found.setdefault(resource, []).append(task)
        return found

    def error(self, message: str, *notes: Diagnostic) -> SchedulingError:
        return SchedulingError(message, self.location, *notes)


def exceeds(time: float, limit: float) -> bool:
    """Whether a sum of delays is over a limit by more than single precision's rounding."""
    return time > limit * (1 + 1e-6)


def check(problem: Problem) -> None:
    """Raise a SchedulingError if the problem makes no sense. It may still have no solution."""
    tasks = set(problem.tasks)
    if len(tasks) < len(problem.tasks):
        raise problem.error("a task is listed twice")
    if problem.last and problem.last not in tasks:
        raise problem.error(f"the last task, {problem.last.name}, is not in the problem")
    if problem.clock_period is not None and not problem.clock_period > 0:
        raise problem.error("the clock period must be positive")
    for operator in dict.fromkeys(task.operator for task in problem.tasks):
        if fault := operator_fault(operator, problem.clock_period):
            raise problem.error(fault)
    for resource in problem.users():
        if resource.limit < 1:
            raise problem.error(f"Resource type '{resource.name}' needs a limit of at least 1")
    for task in problem.tasks:
        if len(set(task.resources)) < len(task.resources):
            raise SchedulingError(f"{task.name} lists a resource twice", task.location)
    for dependence in problem.dependences:
        if fault := _dependence_fault(dependence, tasks, problem.repeats):
            ends = f"from {dependence.source.name} to {dependence.target.name}"
            raise SchedulingError(f"the dependence {ends} {fault}", dependence.target.location)


def operator_fault(operator: Operator, clock_period: float | None) -> str | None:
    """What is wrong with an operator. The capitalized phrases are those that CIRCT's users know."""
    name, delays = operator.name, (operator.incoming_delay, operator.outgoing_delay)
    if operator.latency < 0:
        return f"Operator type '{name}' has a negative latency"
    if not 1 <= operator.occupancy <= MAX_OCCUPANCY:
        return f"Operator type '{name}' needs an occupancy from 1 to {MAX_OCCUPANCY}"
    if clock_period is None:
        return None
    if not all(delay >= 0 for delay in delays):
        return f"Negative delays for operator type '{name}'"
    if operator.latency == 0 and operator.incoming_delay != operator.outgoing_delay:
        return f"Incoming & outgoing delay must be equal for zero-latency operator type '{name}'"
    if exceeds(max(delays), clock_period):
        return f"Delays of operator type '{name}' exceed maximum cycle time {clock_period:g}"
    return None


def _dependence_fault(dependence: Dependence, tasks: set[Task], repeats: bool) -> str | None:
    if dependence.source not in tasks or dependence.target not in tasks:
        return "names a task that is not in the problem"
    if dependence.latency < 0 or dependence.distance < 0:
        return "has a negative latency or distance"
    if dependence.carries_value and dependence.latency != dependence.source.operator.latency:
        return "carries a value, so must have the latency of its source"
    if dependence.distance and not repeats:
        return "has a distance, but the problem does not repeat"
    return None
