"""A modulo schedule as a chart: when each operation of one iteration runs, and what it holds."""

from __future__ import annotations

from collections.abc import Sequence
from os.path import commonprefix
from typing import NamedTuple

from loopwright.scheduling.bounds import Bound, RecurrenceBound, ResourceBound
from loopwright.scheduling.problem import Task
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


def stage_chart(solution: Solution) -> StageChart:
    """Copies of an operation that start together share a bar. What takes no time has none.

    Of too many bars, those that limit the interval are kept, and then the longest.
    """
    copies: dict[Bar, list[str]] = {}
    for task, start in solution.schedule.starts.items():
        is_limiting, line = _limits(task, solution.bound), task.location and task.location.line
        if task.operator.latency or is_limiting:
            bar = Bar(task.operator.name, line, start, task.operator.latency, is_limiting)
            copies.setdefault(bar, []).append(task.name)
    bars = [bar._replace(name=_shared_name(names)) for bar, names in copies.items()]
    kept = sorted(bars, key=lambda bar: (not bar.is_limiting, -bar.latency))[:MAX_BARS]
    kept.sort(key=lambda bar: (bar.start, bar.line or 0))
    return StageChart(solution.schedule.ii or 1, kept, len(bars) - len(kept))


def _limits(task: Task, bound: Bound | None) -> bool:
    if isinstance(bound, ResourceBound):
        return bound.resource in task.resources
    return isinstance(bound, RecurrenceBound) and task in bound.cycle


def _shared_name(names: Sequence[str]) -> str:
    name = commonprefix(names).rstrip(" %_")  # noqa: RUF071  (these are no paths)
    return name if len(names) == 1 else f"{name} \N{MULTIPLICATION SIGN}{len(names)}"
