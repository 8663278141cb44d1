"""A modulo schedule as a chart: when each operation of one iteration runs, and what it holds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from loopwright.scheduling.bounds import RecurrenceBound, ResourceBound
from loopwright.scheduling.problem import Problem, Task
from loopwright.scheduling.solve import Solution

MAX_BARS = 48


class Bar(NamedTuple):
    name: str
    line: int | None
    start: int
    latency: int
    is_limiting: bool  # whether it is on the cycle, or holds the resource, that sets the interval


class StageChart(NamedTuple):
    ii: int
    bars: Sequence[Bar]
    omitted: int

    @property
    def cycles(self) -> int:
        return max([self.ii, *(bar.start + max(bar.latency, 1) for bar in self.bars)])


def stage_chart(problem: Problem, solution: Solution) -> StageChart:
    """Of too many operations, those that limit the interval are kept, and then the slowest."""
    starts, bound = solution.schedule.starts, solution.bound

    def is_limiting(task: Task) -> bool:
        if isinstance(bound, ResourceBound):
            return bound.resource in task.resources
        return isinstance(bound, RecurrenceBound) and task in bound.cycle

    work = [task for task in problem.tasks if task.operator.name != "wire" or is_limiting(task)]
    kept = set(sorted(work, key=lambda t: (not is_limiting(t), -t.operator.latency))[:MAX_BARS])
    bars = [
        Bar(t.name, t.location and t.location.line, starts[t], t.operator.latency, is_limiting(t))
        for t in sorted(work, key=starts.__getitem__)
        if t in kept
    ]
    return StageChart(solution.schedule.ii or 1, bars, len(work) - len(bars))
