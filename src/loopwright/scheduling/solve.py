"""The solvers' front door: bounds first, then the heuristic, then exact search for what is left."""

from __future__ import annotations

from dataclasses import dataclass

from . import exact, heuristic
from .bounds import Bound, interval_bound, latency_bound
from .chaining import with_offsets
from .graph import Graph, Times
from .problem import Problem, Schedule, check
from .verify import verify

# The exact solver's allowances, in its deterministic seconds. A shorter interval saves time in
# every iteration and a shorter latency only once, so the first deserves more.
INTERVAL_WORK = 1.0
LATENCY_WORK = 0.05
MAX_EXACT_INTERVALS = 64


@dataclass(frozen=True)
class Solution:
    """A verified schedule, and how good it is known to be."""

    schedule: Schedule
    latency: int
    bound: Bound | None  # what forces the greatest lower bound on the interval, if that is over 1
    is_ii_optimal: bool
    is_latency_optimal: bool  # among the schedules with this interval

    @property
    def is_optimal(self) -> bool:
        return self.is_ii_optimal and self.is_latency_optimal

    def __str__(self) -> str:
        ii, proofs = self.schedule.ii, {True: "optimal", False: "not proved optimal"}
        text = f"latency {self.latency} ({proofs[self.is_latency_optimal]})"
        if ii is not None:
            text = f"II {ii} ({proofs[self.is_ii_optimal]}), {text}"
        return f"{text}; {self.bound} needs II {self.bound.ii}" if self.bound else text


def asap(problem: Problem) -> Solution:
    """Each task as soon as possible, at the least interval. That is optimal, without resources."""
    for resource in problem.users():
        raise problem.error(f"ASAP scheduling cannot respect the limit of '{resource.name}'")
    return solve(problem)


def solve(problem: Problem, *, use_exact: bool = True) -> Solution:
    """The best schedule that is found within a fixed amount of work."""
    check(problem)
    graph = Graph.of(problem)
    bound = interval_bound(problem, graph) if problem.repeats else None
    least_ii = (bound.ii if bound else 1) if problem.repeats else graph.serial_length

    ii, times = _by_heuristic(graph, least_ii)
    is_ii_optimal = ii == least_ii
    if use_exact and not is_ii_optimal:
        ii, times, is_ii_optimal = _lower_interval(graph, range(least_ii, ii), times)

    latencies = range(latency_bound(graph, ii), times[graph.end])
    is_latency_optimal = not latencies
    if use_exact and not is_latency_optimal:
        shorter, is_latency_optimal, _ = exact.find_shortest(graph, ii, latencies, LATENCY_WORK)
        times = heuristic.settle(graph, ii, shorter) if shorter else times

    starts = {graph.tasks[node]: times[node] for node in graph.nodes[:-1]}
    schedule = with_offsets(problem, Schedule(starts, ii if problem.repeats else None))
    verify(problem, schedule)
    return Solution(schedule, problem.latency(schedule), bound, is_ii_optimal, is_latency_optimal)


def _by_heuristic(graph: Graph, least_ii: int) -> tuple[int, Times]:
    """The first interval that works. One does: at the serial length, iterations do not meet."""
    if not graph.users:
        return least_ii, graph.earliest(least_ii)
    ii = least_ii
    while not (times := heuristic.place(graph, ii)):
        ii += 1 + (ii - least_ii) // 4  # far from the bound, take longer strides
    return ii, times


def _lower_interval(graph: Graph, intervals: range, times: Times) -> tuple[int, Times, bool]:
    """The least of `intervals` that is found to work, or else their end, which `times` solves.

    That one interval fails says nothing of the next, so a proof must rule out each. We go
    downwards, so that the gains are in hand before the hard cases use up the allowance.
    """
    best, work, unsettled = intervals.stop, INTERVAL_WORK, len(intervals)
    for ii in reversed(intervals[-MAX_EXACT_INTERVALS:]):
        answer = exact.find_any(graph, ii, work)
        if answer.times:
            best, times = ii, heuristic.settle(graph, ii, answer.times)
        unsettled -= answer.is_proved
        work -= answer.work
        if not answer.is_proved or work <= 0:
            break
    return best, times, not unsettled
