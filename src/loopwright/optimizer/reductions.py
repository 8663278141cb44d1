"""The plan for an inner loop that gathers totals, when their terms may be taken in any order.

Lanes share out the terms, and are folded into the total after the loop. That pays unless the loop
is so short that overlapping several runs of it, each in order, costs less than the folding.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import log2

from loopwright.analysis.accumulation import accumulation
from loopwright.analysis.nest import Leaf, Loop, leaves
from loopwright.targets.cpu import Cpu
from loopwright.transforms.side_by_side import jam, vectorize_reduction

from . import cost
from .cost import Walk
from .plan import Plan

MAX_VECTORS = 4  # of partial totals, for each total
FORMULA_STALL = 0.2  # the share by which one formula's chain, alone, leaves pipelines idle
FORMULA_REGISTERS = 4  # that a vector holds while it is in a formula such as exp's
ROWS = 4  # runs of the loop that share what they all load
MAX_JAMMED_CYCLES = 4  # a longer body gains too little from that


def vectorize_totals(plan: Plan, loop: Loop, can_interleave: Callable[[], bool]) -> bool:
    """Returns whether the loop, which is fit for vectors but for its totals, now runs in them."""
    group, depth = leaves(loop), plan.nest.depth(loop)
    totals = count_totals(group, depth)
    if not totals:
        return False
    cpu, trips = plan.cpu, max(cost.trips(leaf, depth) for leaf in group)
    step = sum(cost.cycles(leaf, cpu) for leaf in group)
    lanes = min(cost.lanes(group, cpu), cost.power_of_two(trips))
    interleaves = can_interleave()
    in_order = trips * (step if interleaves else max(step, cpu.latency))
    formulas = cost.formulas(group)
    most = cpu.vector_registers // (2 * totals + FORMULA_REGISTERS * formulas)
    stall = FORMULA_STALL * bool(formulas)
    cycles, vectors = min(
        (_cycles(trips, step * (1 + stall / vectors), totals, lanes, vectors, cpu), vectors)
        for vectors in (1, 2, MAX_VECTORS)
        if vectors <= max(most, 1)
    )
    if cycles >= in_order:
        return False
    jams = interleaves and step <= MAX_JAMMED_CYCLES and _shares_loads(group, depth)
    if jams:
        vectors = min(vectors, 2 if 2 * ROWS * totals <= cpu.vector_registers // 2 else 1)
    with plan.attempt():
        plan.apply(vectorize_reduction, loop.name, vectors * lanes)
        if jams:
            with plan.attempt():
                plan.apply(jam, plan.nest.path(plan.nest.loop(loop.name))[-1].name, ROWS)
        return True
    return False


def count_totals(group: Sequence[Leaf], depth: int) -> int:
    """How many of the statements add to one element all through the loop at `depth`."""
    return sum(
        cost.walks(leaf, depth)[found.write] is Walk.STAYS
        for leaf in group
        if (found := accumulation(leaf.statement))
    )


def _cycles(trips: int, step: float, totals: int, lanes: int, vectors: int, cpu: Cpu) -> float:
    """Of one run of the loop. `step` is for one vector of iterations, if nothing waits."""
    groups = -(-trips // (lanes * vectors))
    folding = totals * (2 * log2(lanes) + vectors) / cpu.operations_per_cycle
    return groups * max(vectors * step, cpu.latency) + folding + log2(lanes) * cpu.latency / 2


def _shares_loads(group: Sequence[Leaf], depth: int) -> bool:
    """Whether each run of the loop reads a row that the last run read too."""
    return any(
        walk is Walk.FORWARD and cost.walks(leaf, depth - 1)[access] is Walk.STAYS
        for leaf in group
        for access, walk in cost.walks(leaf, depth).items()
    )
