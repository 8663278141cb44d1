"""Chaining: tasks of no latency run one after another within a cycle, while the clock allows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from heapq import heappop, heappush

from .order import topological_order
from .problem import Dependence, Problem, Schedule, Task, exceeds


def chain_breaks(problem: Problem) -> list[Dependence]:
    """Dependences that hold just when no chain is longer than the clock period.

    A path of values fits into one cycle only if none of its dependences has slack. So to put a
    register somewhere on it is to ask one cycle more between its ends (Cong and Zhang, 2006).
    """
    if problem.clock_period is None:
        return []
    order = topological_order(problem)
    position = {task: i for i, task in enumerate(order)}
    readers = _readers(problem)

    def breaks(origin: Task, period: float) -> Iterator[Dependence]:
        # Only paths of the least distance to a task can be without slack, so those come first.
        pending: list[tuple[int, int, float]] = []
        reached = {origin} if origin.operator.latency == 0 else set()

        def extend(task: Task, distance: int, settled: float) -> None:
            for read in readers[task]:
                heappush(pending, (distance + read.distance, position[read.target], -settled))

        extend(origin, 0, origin.operator.outgoing_delay)
        while pending:
            distance, number, negated_arrival = heappop(pending)
            if (task := order[number]) in reached:
                continue
            reached.add(task)
            end = task.operator.incoming_delay - negated_arrival
            if exceeds(end, period):
                yield Dependence(origin, task, origin.operator.latency + 1, distance)
            elif task.operator.latency == 0:
                extend(task, distance, end)

    return [found for origin in order for found in breaks(origin, problem.clock_period)]


def with_offsets(problem: Problem, schedule: Schedule) -> Schedule:
    """The schedule, with each task as early in its cycle as its operands settle."""
    if problem.clock_period is None:
        return schedule
    readers = _readers(problem)
    offsets = dict.fromkeys(problem.tasks, 0.0)

    # A chain into the next iteration leads to an earlier start, so later starts go first.
    def rank(task: Task) -> tuple[bool, int]:
        return task.operator.latency == 0, -schedule.starts[task]

    for task in sorted(topological_order(problem), key=rank):
        settled = task.operator.outgoing_delay + (0 if task.operator.latency else offsets[task])
        for read in readers[task]:
            if schedule.slack(read) == 0:
                offsets[read.target] = max(offsets[read.target], settled)
    return replace(schedule, offsets=offsets)


def _readers(problem: Problem) -> Mapping[Task, list[Dependence]]:
    readers: dict[Task, list[Dependence]] = {task: [] for task in problem.tasks}
    for dependence in problem.dependences:
        if dependence.carries_value:
            readers[dependence.source].append(dependence)
    return readers
