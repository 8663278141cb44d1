"""Exact modulo scheduling, as a constraint program for CP-SAT.

Only the tasks that use resources are in the program; the others become the longest paths between
them. Work is limited by the solver's own count of its steps, never by a clock, so the same problem
gives the same schedule however busy the machine is.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from .graph import Graph, Times
from .problem import Resource

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import CpModel, IntervalVar, IntVar

# Larger programs take longer to build than we would spend on solving them.
MAX_USERS = 200
MAX_CYCLE = 1 << 30


class Answer(NamedTuple):
    """Times for the users of resources. If `is_proved`, none are better or, with none, exist."""

    times: Times | None
    is_proved: bool
    work: float = 0.0  # in CP-SAT's deterministic seconds


def find_any(graph: Graph, ii: int, work: float) -> Answer:
    """Times whose slots modulo `ii` belong to some schedule."""
    return _solve(graph.recurrences, ii, _floating_windows(graph, ii), work)


def find_shortest(graph: Graph, ii: int, latencies: range, work: float) -> Answer:
    """Times whose slots belong to a schedule with the least of these latencies."""
    heads, tails = graph.earliest(ii), graph.paths_to({graph.end: 0}, ii)
    windows = _floating_windows(graph, ii)
    for node in windows.keys() & tails.keys():
        windows[node] = range(heads[node], latencies.stop - tails[node])
    windows[graph.end] = latencies
    # What does not lead to the end can be delayed at will, so there only recurrences count.
    edges = [edge for edge in graph.edges if edge.target in tails] + graph.recurrences.edges
    return _solve(Graph(graph.tasks, edges), ii, windows, work)


def _floating_windows(graph: Graph, ii: int) -> dict[int, range]:
    """Put one user of each component in the first `ii` cycles. Its cycles tether the others."""
    cycles = graph.recurrences
    anchors = {graph.component[node]: node for node in graph.users}
    starts = dict.fromkeys(anchors.values(), 0)
    after, before = cycles.paths_from(starts, ii), cycles.paths_to(starts, ii)
    return {node: range(after[node], ii - before[node]) for node in graph.users}


def _solve(graph: Graph, ii: int, windows: dict[int, range], work: float) -> Answer:
    reach = max(ii, *(max(-window.start, window.stop) for window in windows.values()))
    if len(graph.users) > MAX_USERS or reach > MAX_CYCLE:
        return Answer(None, is_proved=False)
    from ortools.sat.python import cp_model

    model = cp_model.CpModel()
    times = {node: model.new_int_var(w.start, w.stop - 1, "") for node, w in windows.items()}
    for source in times:
        for target, gap in graph.paths_from({source: 0}, ii, stops=times).items():
            if target in times and windows[target].start < windows[source].stop + gap:
                model.add(times[target] >= times[source] + gap)
    _add_limits(model, graph, ii, {n: _slot(model, times[n], windows[n], ii) for n in graph.users})
    if graph.end in times:
        model.minimize(times[graph.end])

    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.max_deterministic_time = work
    solver.parameters.linearization_level = 0  # the relaxation knows nothing of slots
    solver.parameters.catch_sigint_signal = False
    status = solver.solve(model)
    is_found = status in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return Answer(
        {node: solver.value(time) for node, time in times.items()} if is_found else None,
        status in (cp_model.OPTIMAL, cp_model.INFEASIBLE),
        solver.response_proto.deterministic_time,  # OR-Tools 9.12 has it only there
    )


def _slot(model: CpModel, time: IntVar, window: range, ii: int) -> IntVar:
    slot = model.new_int_var(0, ii - 1, "")
    stage = model.new_int_var(window.start // ii, (window.stop - 1) // ii, "")
    model.add(time == stage * ii + slot)
    return slot


def _add_limits(model: CpModel, graph: Graph, ii: int, slots: dict[int, IntVar]) -> None:
    """A task holds one unit for each whole lap of the slots, and another for what is left over."""
    arcs: dict[Resource, list[IntervalVar]] = {}
    free: dict[Resource, int] = {}
    for node, slot in slots.items():
        task = graph.tasks[node]
        laps, rest = divmod(task.operator.occupancy, ii)
        # An arc that may run past the last slot is drawn again one lap earlier, to wrap round.
        starts = [slot, slot - ii][: min(rest, 2)]
        for resource in task.resources:
            free[resource] = free.get(resource, resource.limit) - laps
            arcs.setdefault(resource, []).extend(
                model.new_fixed_size_interval_var(start, rest, "") for start in starts
            )
    for resource, intervals in arcs.items():
        model.add_cumulative(intervals, [1] * len(intervals), min(free[resource], len(intervals)))
