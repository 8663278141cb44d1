"""Lower bounds on the initiation interval, each with its cause, and on the latency."""

from __future__ import annotations

from collections.abc import Mapping
from heapq import heappop, heappush
from typing import NamedTuple

from .graph import Edge, Graph
from .order import spell_cycle
from .problem import Problem, Resource, Task


class RecurrenceBound(NamedTuple):
    """A cycle of dependences, which takes `latency` cycles and spans `distance` iterations."""

    cycle: tuple[Task, ...]
    latency: int
    distance: int

    @property
    def ii(self) -> int:
        return -(-self.latency // self.distance)

    def __str__(self) -> str:
        span = f"latency {self.latency}, distance {self.distance}"
        return f"the recurrence {spell_cycle(self.cycle)} ({span})"


class ResourceBound(NamedTuple):
    """A resource that each iteration holds for `demand` cycles in all."""

    resource: Resource
    demand: int

    @property
    def ii(self) -> int:
        return -(-self.demand // self.resource.limit)

    def __str__(self) -> str:
        name, limit = self.resource
        return f"the resource '{name}' (demand {self.demand}, limit {limit})"


Bound = RecurrenceBound | ResourceBound


def interval_bound(problem: Problem, graph: Graph) -> Bound | None:
    """What forces the greatest initiation interval, or None if nothing forces more than 1."""
    demands = [
        ResourceBound(resource, sum(task.operator.occupancy for task in users))
        for resource, users in problem.users().items()
    ]
    busiest = max((each for each in demands if each.ii > 1), key=lambda each: each.ii, default=None)
    return _longest_recurrence(graph.recurrences, busiest.ii if busiest else 1) or busiest


def _longest_recurrence(graph: Graph, least: int) -> RecurrenceBound | None:
    """By bisection, the one that needs the greatest interval, if that is over `least`."""
    longest, trial, enough = None, least, graph.serial_length
    while least < enough:
        if cycle := _cycle_longer_than(graph, trial):
            longest = RecurrenceBound(
                tuple(graph.tasks[edge.source] for edge in cycle),
                sum(edge.latency for edge in cycle),
                sum(edge.distance for edge in cycle),
            )
            least = longest.ii
        else:
            enough = trial
        trial = (least + enough) // 2
    return longest


def _cycle_longer_than(graph: Graph, ii: int) -> list[Edge] | None:
    """Bellman and Ford: the edges that last raised each time close up only round such a cycle."""
    times = [0 for _ in graph.nodes]
    raised_by: dict[int, Edge] = {}
    while True:
        before = list(times)
        for node in graph.nodes:
            for edge in graph.outgoing[node]:
                time = times[node] + edge.latency - edge.distance * ii
                if time > times[edge.target]:
                    times[edge.target], raised_by[edge.target] = time, edge
        if times == before:
            return None
        if cycle := _cycle_among(raised_by):
            return cycle


def _cycle_among(edge_into: Mapping[int, Edge]) -> list[Edge] | None:
    walk_of: dict[int, int] = {}
    for start in edge_into:
        node = start
        while node in edge_into and node not in walk_of:
            walk_of[node] = start
            node = edge_into[node].source
        if walk_of.get(node) == start:
            cycle = [edge_into[node]]
            while cycle[-1].source != node:
                cycle.append(edge_into[cycle[-1].source])
            cycle.reverse()
            first = cycle.index(min(cycle))
            return cycle[first:] + cycle[:first]
    return None


def latency_bound(graph: Graph, ii: int) -> int:
    """The longest path, or the least time in which some resource's users can queue for it."""
    heads, tails = graph.earliest(ii), graph.paths_to({graph.end: 0}, ii)
    queues: dict[Resource, list[tuple[int, int]]] = {}
    for node in graph.users:
        if node in tails:
            for resource in graph.tasks[node].resources:
                queues.setdefault(resource, []).append((heads[node], tails[node]))
    return max([heads[graph.end], *(_serve(jobs, each.limit) for each, jobs in queues.items())])


def _serve(jobs: list[tuple[int, int]], servers: int) -> int:
    """Jackson's rule, exact for jobs of one cycle: the longest tail that is ready goes first."""
    unreleased = sorted(jobs, reverse=True)
    waiting: list[int] = []
    time = finish = 0
    while unreleased or waiting:
        if not waiting:
            time = max(time, unreleased[-1][0])
        while unreleased and unreleased[-1][0] <= time:
            heappush(waiting, -unreleased.pop()[1])
        for _ in range(min(servers, len(waiting))):
            finish = max(finish, time - heappop(waiting))
        time += 1
    return finish
