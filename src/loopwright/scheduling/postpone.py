"""Starts tasks of a repeating schedule as late as their users allow.

Solvers start a task as soon as they can, and its result then waits in registers. In a filter of
n taps whose sum is a chain, those grow as n squared; with each product made just in time, as n.
"""

from __future__ import annotations

from collections.abc import Mapping

from .chaining import chain_breaks, with_offsets
from .problem import Dependence, Problem, Schedule, Task
from .verify import verify


def postpone(problem: Problem, schedule: Schedule, strides: Mapping[Task, int]) -> Schedule:
    """Move the tasks of `strides`, each by a multiple of its stride. The latency stays the same.

    The stride of a task that holds a resource must be the initiation interval.
    """
    starts = dict(schedule.starts)
    moved, end = Schedule(starts, schedule.ii), problem.latency(schedule)
    ahead: dict[Task, list[Dependence]] = {task: [] for task in problem.tasks}
    behind: dict[Task, list[Task]] = {task: [] for task in problem.tasks}
    for dependence in (*problem.dependences, *chain_breaks(problem)):
        if dependence.source is not dependence.target:
            ahead[dependence.source].append(dependence)
            behind[dependence.target].append(dependence.source)

    pending = dict.fromkeys(sorted(strides, key=starts.__getitem__))
    while pending:
        task, _ = pending.popitem()
        # A value for a later iteration keeps a cycle to spare, so that it needs no bypass.
        slacks = [moved.slack(d) - (d.carries_value and d.distance > 0) for d in ahead[task]]
        room = min(min(slacks, default=0), end - starts[task] - task.operator.latency)
        if room >= strides[task]:
            starts[task] += room - room % strides[task]
            pending |= dict.fromkeys(each for each in behind[task] if each in strides)
    result = with_offsets(problem, moved)
    verify(problem, result)
    return result
