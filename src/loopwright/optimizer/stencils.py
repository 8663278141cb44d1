"""Sweeps over large arrays, repeated in time: several steps share one trip through memory."""

from __future__ import annotations

from math import prod

from loopwright.analysis.dependence import carried_dependences
from loopwright.analysis.nest import Leaf, Loop, leaves, loops
from loopwright.analysis.ownership import owned_elements
from loopwright.transforms.tile_elements import tile_time, wave_lags

from . import cost
from .plan import Plan

MAX_THREADS = 3  # a wave runs on one thread; more than these do better by sharing each sweep
MIN_STEPS, MAX_STEPS = 4, 16
STRIP_BYTES = 4096  # how far a wave moves at a time along a row


def tile_stencils(plan: Plan, threads: int) -> bool:
    """Returns whether the nest now runs as waves."""
    count = len(plan.steps)
    if threads <= MAX_THREADS and len(plan.nest.body) == 1:
        (top,) = plan.nest.body
        if isinstance(top, Loop) and _repeats_sweeps(plan, top):
            with plan.attempt():
                _tile(plan, top)
    return len(plan.steps) > count


def _repeats_sweeps(plan: Plan, top: Loop) -> bool:
    """Whether each iteration writes the same elements anew, as fast as memory lets it."""
    elements = owned_elements(top) or {}
    return (
        len(set(map(len, elements.values()))) == 1
        and all(leaf.slope(form, 0) == 0 for leaf, element in elements.items() for form in element)
        and all(len(leaf.times) <= len(element) + 1 for leaf, element in elements.items())
        and not any(loop.mode for loop in loops(top))
        and cost.trips(leaves(top)[0], 0) > 1
        and not any(any(carried_dependences(plan.nest, loop)) for loop in plan.innermost_loops())
    )


def _tile(plan: Plan, top: Loop) -> None:
    elements = owned_elements(top) or {}
    largest = max(elements, key=lambda leaf: cost.instances(leaf, 1))
    rows, *others = (largest.domain.extent(f) or cost.TYPICAL_EXTENT for f in elements[largest])
    point = cost.element_bytes(elements) * _arrays(leaves(top), len(others) + 1)
    room = plan.cpu.l2 * 5 // 8
    if not others and largest.domain.extent(elements[largest][0]) is None:
        rows = room  # a row of unknown length: strips cost it little if it is short
    if point * rows * prod(others) <= room:
        return
    slope = max(1, wave_lags(plan.nest, top, elements, 0)[0])
    strip = STRIP_BYTES // cost.element_bytes(elements)
    if not others:
        plan.apply(tile_time, top.name, MAX_STEPS, [2 * strip])
    elif (steps := (room // (point * prod(others)) - 2) // slope) >= MIN_STEPS:
        plan.apply(tile_time, top.name, min(steps, MAX_STEPS))
    else:  # the rows in flight would not fit, so the wave is cut into bands as well
        band = room // (point * prod(others[1:]) * (slope * MIN_STEPS + 2))
        plan.apply(tile_time, top.name, MIN_STEPS, [1, max(band, 4 * MIN_STEPS)])


def _arrays(group: list[Leaf], rank: int) -> int:
    accesses = [access for leaf in group for access in leaf.statement.accesses]
    return len({access.buffer for access in accesses if len(access.forms) >= rank})
