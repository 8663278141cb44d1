"""A problem as the solvers see it: numbered nodes, and edges that bound the gaps between them.

At an interval `ii`, an edge asks `time[target] - time[source] >= latency - distance * ii`.
The least times that meet all such demands are the lengths of longest paths.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from .chaining import chain_breaks
from .order import topological_order
from .problem import Operator, Problem, Task

Times = dict[int, int]  # by node


class Edge(NamedTuple):
    source: int
    target: int
    latency: int
    distance: int


class Graph:
    """Edges of distance 0 lead to higher nodes. The time of the highest, `end`, is the latency."""

    def __init__(self, tasks: Sequence[Task], edges: Iterable[Edge]) -> None:
        self.tasks = tasks
        self.nodes = range(len(tasks))
        self.end = self.nodes[-1]
        self.edges = list(dict.fromkeys(edges))
        self.outgoing: list[list[Edge]] = [[] for _ in tasks]
        self.incoming: list[list[Edge]] = [[] for _ in tasks]
        for edge in self.edges:
            self.outgoing[edge.source].append(edge)
            self.incoming[edge.target].append(edge)
        self.users = [node for node in self.nodes if tasks[node].resources]

    @staticmethod
    def of(problem: Problem) -> Graph:
        tasks = topological_order(problem)
        node, end = {task: i for i, task in enumerate(tasks)}, len(tasks)
        edges = [
            Edge(node[source], node[target], latency, distance)
            for source, target, latency, distance, _ in (
                *problem.dependences,
                *chain_breaks(problem),
            )
        ]
        if problem.last:
            edges.append(Edge(node[problem.last], end, 0, 0))
        else:
            edges += [Edge(node[task], end, task.operator.latency, 0) for task in tasks]
        return Graph([*tasks, Task("end", Operator("end", 0))], edges)

    @cached_property
    def serial_length(self) -> int:
        """Cycles enough to run the tasks one at a time. At this interval nothing overlaps."""
        return sum(
            max([task.operator.occupancy, *(edge.latency for edge in edges)])
            for task, edges in zip(self.tasks, self.outgoing, strict=True)
        )

    # Longest paths. `ii` must be at least the recurrence bound, or they have no end.

    def earliest(self, ii: int, slots: Mapping[int, int] | None = None) -> Times:
        """The least times, with the nodes of `slots` in those cycles modulo `ii`."""
        slots = slots or {}
        return self.paths_from({node: slots.get(node, 0) for node in self.nodes}, ii, slots=slots)

    def paths_from(
        self, starts: Times, ii: int, stops: Container[int] = (), slots: Container[int] = ()
    ) -> Times:
        """The least times of all that `starts` reach without going on from any of `stops`.

        The nodes of `slots` move only by multiples of `ii`.
        """
        times, changed = dict(starts), set(starts)
        while changed:
            for node in range(min(changed), len(self.nodes)):
                if node not in changed:
                    continue
                changed.remove(node)
                for _, target, latency, distance in self.outgoing[node]:
                    time = times[node] + latency - distance * ii
                    if target not in times or time > times[target]:
                        wait = (times[target] - time) % ii if target in slots else 0
                        times[target] = time + wait
                        if target not in stops:
                            changed.add(target)
        return times

    def paths_to(self, ends: Times, ii: int) -> Times:
        """For each node that reaches `ends`, its longest path to one, plus that end's number."""
        lengths = self._mirror.paths_from({self.end - n: t for n, t in ends.items()}, ii)
        return {self.end - node: length for node, length in lengths.items()}

    @cached_property
    def _mirror(self) -> Graph:
        end = self.end
        edges = [Edge(end - target, end - source, *rest) for source, target, *rest in self.edges]
        return Graph(self.tasks[::-1], edges)

    # Recurrences

    @cached_property
    def component(self) -> dict[int, int]:
        """For each node, a node that stands for its strongly connected component (Kosaraju)."""
        leaders: dict[int, int] = {}
        for leader in reversed(self._postorder()):
            pending = [leader]
            while pending:
                if (node := pending.pop()) not in leaders:
                    leaders[node] = leader
                    pending += [edge.source for edge in self.incoming[node]]
        return leaders

    @cached_property
    def recurrences(self) -> Graph:
        """The graph with only the edges that lie on cycles.

        The others do not limit the interval: any of them is met by delaying all that follows it
        by some iterations, which leaves the use of resources as it was.
        """
        component = self.component
        return Graph(
            self.tasks, (e for e in self.edges if component[e.source] == component[e.target])
        )

    def _postorder(self) -> list[int]:
        order: list[int] = []
        seen: set[int] = set()
        pending = [(node, False) for node in self.nodes]
        while pending:
            node, is_finished = pending.pop()
            if is_finished:
                order.append(node)
            elif node not in seen:
                seen.add(node)
                pending.append((node, True))
                pending += [(edge.target, False) for edge in self.outgoing[node]]
        return order
