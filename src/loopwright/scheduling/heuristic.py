"""Iterative modulo scheduling (Rau, 1994).

Tasks are placed one by one, the most urgent first, each in the first cycle with room for it. One
that cannot fit evicts those in its way, and they queue again. Where nothing repeats, nothing is
ever evicted, and this is list scheduling.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from heapq import heapify, heappop, heappush

from .graph import Graph, Times
from .problem import Resource

PLACEMENTS_PER_TASK = 8


def place(graph: Graph, ii: int) -> Times | None:
    """Times that meet the dependences and limits at this interval, if some are found quickly."""
    heights = graph.paths_to(dict.fromkeys(graph.nodes, 0) | {graph.end: graph.serial_length}, ii)
    times = _iterate(graph, ii, heights) or _recurrences_first(graph, ii)
    return times and settle(graph, ii, times)


def settle(graph: Graph, ii: int, times: Times) -> Times:
    """Start each task as early as it can, given slots that suit the recurrences and limits."""
    times = graph.earliest(ii, {node: times[node] % ii for node in graph.users})
    table = _ReservationTable(graph, ii)
    for node in graph.users:
        table.add(node, times[node])
    for node in sorted(graph.nodes, key=times.__getitem__):
        table.remove(node, times[node])
        ready = _ready(graph, ii, node, times)
        times[node] = next(time for time in range(ready, ready + ii) if table.fits(node, time))
        table.add(node, times[node])
    return times


def _recurrences_first(graph: Graph, ii: int) -> Times | None:
    """Find slots for the tasks on cycles while all are free. The other tasks can take any."""
    cycles = graph.recurrences
    on_cycles = {edge.source: 1 for edge in cycles.edges}
    return _iterate(cycles, ii, dict.fromkeys(graph.nodes, 0) | cycles.paths_to(on_cycles, ii))


def _iterate(graph: Graph, ii: int, urgency: Times) -> Times | None:
    table = _ReservationTable(graph, ii)
    times: Times = {}
    tried: Times = {}
    queue = [(-urgency[node], node) for node in graph.nodes]
    heapify(queue)

    def evict(node: int) -> None:
        table.remove(node, times.pop(node))
        heappush(queue, (-urgency[node], node))

    for _ in range(PLACEMENTS_PER_TASK * len(graph.nodes)):
        _, node = heappop(queue)
        ready = _ready(graph, ii, node, times)
        time = next((time for time in range(ready, ready + ii) if table.fits(node, time)), None)
        if time is None:  # never the same cycle twice running, or two tasks would trade it forever
            time = max(ready, tried.get(node, -1) + 1)
            while rivals := table.rivals(node, time):
                evict(min(rivals, key=urgency.__getitem__))
        for _, target, latency, distance in graph.outgoing[node]:
            if target in times and times[target] + distance * ii < time + latency:
                evict(target)
        times[node] = tried[node] = time
        table.add(node, time)
        if not queue:
            return times
    return None


def _ready(graph: Graph, ii: int, node: int, times: Times) -> int:
    """The first cycle that the node's placed sources allow."""
    ready = 0
    for source, _, latency, distance in graph.incoming[node]:
        if source in times and source != node:
            ready = max(ready, times[source] + latency - distance * ii)
    return ready


class _ReservationTable:
    """Which nodes hold each resource in each cycle modulo the interval."""

    def __init__(self, graph: Graph, ii: int) -> None:
        self.tasks = graph.tasks
        self.ii = ii
        self.holders: dict[tuple[Resource, int], list[int]] = defaultdict(list)

    def add(self, node: int, time: int) -> None:
        for _, holders, _ in self._cells(node, time):
            holders.append(node)

    def remove(self, node: int, time: int) -> None:
        for _, holders, _ in self._cells(node, time):
            holders.remove(node)

    def fits(self, node: int, time: int) -> bool:
        return not self.rivals(node, time)

    def rivals(self, node: int, time: int) -> list[int]:
        """The holders of some resource that the node would need at that time and find full."""
        for resource, holders, own in self._cells(node, time):
            if len(holders) + own > resource.limit:
                return holders
        return []

    def _cells(self, node: int, time: int) -> Iterator[tuple[Resource, list[int], int]]:
        """Each use, with how many it makes in that cell: a long task meets its next iteration."""
        task = self.tasks[node]
        for resource in task.resources:
            for cycle in range(task.operator.occupancy):
                yield (
                    resource,
                    self.holders[resource, (time + cycle) % self.ii],
                    cycle // self.ii + 1,
                )
