"""The section of an explanation that is about one hardware pipeline."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from loopwright.ir.diagnostics import Location
from loopwright.scheduling.bounds import RecurrenceBound, ResourceBound
from loopwright.scheduling.order import MAX_NAMED, spell_cycle
from loopwright.scheduling.problem import Resource, Schedule
from loopwright.scheduling.solve import Solution
from loopwright.targets.fpga import MULTIPLIES

from .document import Finding, Panel, Prose, Section, Table, Tone, listed, say, shelf
from .excerpt import excerpt
from .stages import stage_chart

MAX_RESOURCES = 12
MAX_SLOTS = 8


def report_pipeline(location: Location | None, solution: Solution, length: int) -> Section:
    """An iteration takes `length` cycles."""
    chart, lines = stage_chart(solution), excerpt([location])
    at_once = -(-length // chart.ii)
    caption = say("One iteration, of {} cycles. Up to {} are under way at once.", length, at_once)
    if chart.omitted:
        caption += say(" {} shorter operations are left out.", chart.omitted)
    bound, resources = solution.bound, _resources(solution.schedule)
    cycle = _cycle(bound, solution.schedule) if isinstance(bound, RecurrenceBound) else None
    shelves = [
        shelf([lines and Panel("Source", lines)], [Panel("Stages", chart, caption)]),
        shelf([Panel("Resources", resources)] * bool(resources.rows), [cycle]),
    ]
    place = f"line {location.line}" if location else ""
    return Section((f"A pipeline at II {chart.ii}",), place, list(_findings(solution)), shelves)


def _findings(solution: Solution) -> Iterator[Finding]:
    """An interval over 1 is no loss if it keeps all the multipliers busy."""
    ii, bound, held = solution.schedule.ii or 1, solution.bound, _reservations(solution.schedule)
    pools = [pool for pool in held if pool.name in MULTIPLIES and pool.limit > 1]
    full = [pool for pool in pools if len(held[pool]) == pool.limit * ii]
    tone: Tone = "note" if full else "slow"
    only = say("An iteration can start only every {} cycles", bound.ii if bound else 1)
    for name, limit in full:
        yield Finding("fast", say("All {} units for {} are busy in every cycle.", limit, name))
    if ii == 1:
        yield Finding("fast", say("An iteration starts in every cycle."))
    elif isinstance(bound, RecurrenceBound):
        user = "the next iteration" if bound.distance == 1 else f"the one {bound.distance} later"
        cycle = spell_cycle(bound.cycle)
        detail = say("{} takes {} cycles, and {} needs its result.", cycle, bound.latency, (user,))
        yield Finding(tone, (*only, ", because of a recurrence."), detail)
    elif isinstance(bound, ResourceBound):
        name, limit = bound.resource
        supply = say("there is one" if limit == 1 else f"there are {limit}")
        detail = say("Each needs one for {} cycles in all, and {}.", bound.demand, supply)
        yield Finding(tone, say("{}, for want of a {}.", only, name), detail)
    if ii > (bound.ii if bound else 1):
        proof = "There is no" if solution.is_ii_optimal else "The search found no"
        headline = say("Resources and recurrences together need {} cycles.", ii)
        yield Finding(tone, headline, (f"{proof} schedule with a shorter interval.",))


def _reservations(schedule: Schedule) -> dict[Resource, list[int]]:
    """For each resource, the cycle of every use that one iteration makes of it."""
    held: dict[Resource, list[int]] = {}
    for task, start in schedule.starts.items():
        for resource in task.resources:
            held.setdefault(resource, []).extend(range(start, start + task.operator.occupancy))
    return held


def _cycle(bound: RecurrenceBound, schedule: Schedule) -> Panel:
    rows = [
        [
            say("{}", task.name),
            (str(task.location.line) if task.location else "",),
            say("{}", schedule.starts[task]),
            say("{}", task.operator.latency),
        ]
        for task in bound.cycle[:MAX_NAMED]
    ]
    caption = say("Latency {} at distance {} needs II {}.", bound.latency, bound.distance, bound.ii)
    return Panel(
        "The cycle that limits II", Table(["Operation", "Line", "Starts", "Latency"], rows), caption
    )


def _resources(schedule: Schedule) -> Table:
    """The modulo reservation table, the busiest first. Resources used alike share a row."""
    ii = schedule.ii or 1
    alike: dict[tuple[int, int, tuple[int, ...]], list[str]] = {}
    for resource, held in _reservations(schedule).items():
        slots = tuple(sorted({cycle % ii for cycle in held}))
        alike.setdefault((len(held), resource.limit, slots), []).append(resource.name)
    busiest = sorted(alike.items(), key=lambda item: -item[0][0] / item[0][1])
    rows = [
        [listed(names), say("{} of {}", demand, limit * ii), _slots(slots)]
        for (demand, limit, slots), names in busiest[:MAX_RESOURCES]
    ]
    return Table(["Resource", "Slots in use", "In cycles, modulo II"], rows)


def _slots(slots: tuple[int, ...]) -> Prose:
    runs = [
        [slot for _, slot in run] for _, run in groupby(enumerate(slots), lambda p: p[1] - p[0])
    ]
    words = [f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return (", ".join(words[:MAX_SLOTS]) + ", ..." * (len(words) > MAX_SLOTS),)
