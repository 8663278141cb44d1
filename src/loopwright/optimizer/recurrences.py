"""Sums that read earlier results, as in factorizations, solvers and dynamic programming.

The result is finished a tile at a time. Most of each element's sum then reads only finished tiles.
That bulk is a plain contraction, which the next planner finds; the rest keeps the source's order.
"""

from __future__ import annotations

from math import isqrt

from loopwright.analysis.dependence import dependences, local_dependences
from loopwright.analysis.nest import Leaf, Loop, band, leaves
from loopwright.analysis.ownership import owned_elements
from loopwright.transforms.index_sets import separate
from loopwright.transforms.tile_elements import tile_elements

from . import cost
from .cost import Walk
from .plan import Plan

# The part of each sum that is within its own tile runs slowly, so tiles are narrow. They are tall,
# as all their rows share one packed copy of the operands.
COLUMNS = 32
ROW_GROUP = 12  # whole register tiles, of any usual height
CHAINS = 8  # sums to interleave, if the result has one axis
MIN_EXTENT = 64


def block_recurrences(plan: Plan) -> None:
    root = plan.nest.body[0]
    for top in band(root) if isinstance(root, Loop) else ():
        sums = [leaf for leaf in owned_elements(top) or () if _is_recurrent_sum(plan, top, leaf)]
        deepest = cost.deepest(sums)
        if deepest and (sizes := _tile_sizes(plan, top, deepest[0])):
            with plan.attempt():
                _block(plan, top, [leaf.statement.name for leaf in reversed(deepest)], sizes)
            return


def _sum_level(plan: Plan, top: Loop, leaf: Leaf) -> int | None:
    """The depth of the innermost loop all through which a statement updates one element."""
    for depth in reversed(range(plan.nest.depth(top), len(leaf.times))):
        if all(walk is Walk.STAYS for a, walk in cost.walks(leaf, depth).items() if a.is_write):
            return depth
    return None


def _other_levels(plan: Plan, top: Loop, leaf: Leaf) -> list[int]:
    level = _sum_level(plan, top, leaf)
    return [depth for depth in range(plan.nest.depth(top), len(leaf.times)) if depth != level]


def _is_recurrent_sum(plan: Plan, top: Loop, leaf: Leaf) -> bool:
    """Whether the statement is a sum, of a length that varies, over what the nest computes."""
    level, others = _sum_level(plan, top, leaf), _other_levels(plan, top, leaf)
    if level is None or not any(cost.bounds_depend(leaf, level, other) for other in others):
        return False
    # An elimination, which updates a whole matrix at each step, has its sum outermost.
    is_elimination = level < others[-1]
    walks = cost.walks(leaf, level)
    written = {access.buffer for access in leaf.statement.accesses if access.is_write}
    incoming = dependences(plan.nest, leaves(top), [leaf])
    return any(
        each.kind == "flow"
        and walks[each.target_access] is not Walk.STAYS
        and (not is_elimination or (len(others) == 2 and each.target_access.buffer in written))
        for each in local_dependences(plan.nest, incoming, plan.nest.depth(top))
    )


def _tile_sizes(plan: Plan, top: Loop, leaf: Leaf) -> list[int] | None:
    """For the axes along which the other loops around a sum run, if those are the last ones."""
    elements = owned_elements(top) or {}
    levels = _other_levels(plan, top, leaf)
    element = elements[leaf][-len(levels) :]
    if len(levels) > 2 or len(element) < len(levels):
        return None
    directions = [next(filter(None, (leaf.slope(f, d) for d in levels)), 0) for f in element]
    extent = cost.trips(leaf, levels[0])
    if not set(directions) <= {1, -1} or extent < MIN_EXTENT:
        return None
    if len(levels) == 1:
        return [CHAINS * directions[0]]
    summed = _sum_level(plan, top, leaf) or 0
    is_cut_twice = all(cost.bounds_depend(leaf, summed, level) for level in levels)
    # Packing costs as 1 / rows, and the slow part as rows / extent, so the best grows as the root.
    rows = ROW_GROUP * max(2, isqrt(extent) // (12 if is_cut_twice else 5))
    return [rows * directions[0], COLUMNS * directions[1]]


def _block(plan: Plan, top: Loop, sums: list[str], sizes: list[int]) -> None:
    levels = [(_sum_level(plan, top, plan.leaf(name)) or 0) + len(sizes) for name in sums]
    inside = plan.nest.depth(top) + len(sizes)
    plan.apply(tile_elements, top.name, sizes)
    for statement, level in zip(sums, levels, strict=True):
        plan.apply(separate, plan.path(statement)[level].name)
        plan.isolate([statement], inside)
