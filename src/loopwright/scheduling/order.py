"""The order in which the tasks of one iteration can run, or the cycle that shows there is none."""

from __future__ import annotations

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush

from loopwright.ir.diagnostics import note

from .problem import Problem, Task

MAX_NAMED = 12


def topological_order(problem: Problem) -> list[Task]:
    """Sources before their targets of the same iteration, and otherwise as the tasks are listed."""
    position = {task: i for i, task in enumerate(problem.tasks)}
    sorter = TopologicalSorter[Task](dict.fromkeys(problem.tasks, ()))
    for dependence in problem.dependences:
        if not dependence.distance:
            sorter.add(dependence.target, dependence.source)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle: list[Task] = error.args[1][:-1]
        raise problem.error(
            f"problem is infeasible: dependence cycle detected: {spell_cycle(cycle)}",
            *(note(f"{task.name} is on the cycle", task.location) for task in cycle[:MAX_NAMED]),
        ) from None
    order: list[Task] = []
    ready: list[int] = []
    while sorter.is_active():
        for task in sorter.get_ready():
            heappush(ready, position[task])
        order.append(problem.tasks[heappop(ready)])
        sorter.done(order[-1])
    return order


def spell_cycle(cycle: Sequence[Task]) -> str:
    names = [task.name for task in cycle[:MAX_NAMED]]
    if len(cycle) > MAX_NAMED:
        names.append(f"({len(cycle) - MAX_NAMED} more)")
    return " -> ".join([*names, names[0]])
