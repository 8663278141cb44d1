"""The plan for all other loops: walk memory in order, and use vectors where nothing waits."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from loopwright.analysis.dependence import carried_dependences
from loopwright.analysis.nest import Leaf, Loop, leaves
from loopwright.ir.linear import Linear
from loopwright.transforms.distribute import distribute, finest_parts
from loopwright.transforms.index_sets import pivots, split_at_pivot
from loopwright.transforms.side_by_side import vectorize
from loopwright.transforms.tile import tile

from . import cost
from .chains import can_interleave, speed_up_chain
from .cost import Walk
from .outer_loops import vectorize_rows
from .plan import Plan
from .reductions import count_totals, vectorize_totals

STRIP = 256  # iterations whose temporaries are kept at once, to move a loop inwards
TRANSPOSE_TILE = 32
VECTORS_PER_ITERATION = 4


def part_by_range(plan: Plan) -> None:
    """Statements that cover different stretches of a loop get loops of their own, and no masks."""
    for name in [loop.name for loop in plan.innermost_loops()]:
        loop = plan.nest.loop(name)
        if not (plan.is_in_lanes(loop) or loop.mode or loop.core):
            with plan.attempt():
                _part_by_range(plan, loop)


def _part_by_range(plan: Plan, loop: Loop) -> None:
    ranges = {leaf.statement.name: _range(leaf) for leaf in leaves(loop)}
    if len(set(ranges.values())) == 1 or not _vector_width(plan, loop):
        return
    if not any(carried_dependences(plan.nest, loop)):
        runs = groupby(finest_parts(plan.nest, loop), lambda part: {ranges[s] for s in part})
        if len(parts := [[s for part in run for s in part] for _, run in runs]) > 1:
            plan.apply(distribute, loop.name, *parts)


def _range(leaf: Leaf) -> frozenset[Linear]:
    ticks, bounds = leaf.outline
    return frozenset(leaf.at_times(bound) for bound in bounds if ticks[-1] in bound.terms)


def order_inner_loops(plan: Plan, statements: Sequence[str]) -> None:
    """Make the loop that jumps about least the innermost, for the statements of one loop."""
    group = [plan.leaf(name) for name in statements]
    innermost = len(group[0].times) - 1
    jumps = {depth: _jumps(group, depth) for depth in _movable(plan, group)}
    if not jumps.get(innermost):
        return
    best = min(reversed(jumps), key=jumps.__getitem__)
    with plan.attempt():
        if best != innermost:
            _sink(plan, statements, best)
    group = [plan.leaf(name) for name in statements]
    if _transposes(plan, group):
        with plan.attempt():
            outer, inner = plan.path(statements[0])[-2:]
            plan.apply(tile, {outer.name: TRANSPOSE_TILE, inner.name: TRANSPOSE_TILE})
            vectorize_rows(plan, plan.path(statements[0])[-2])


def _movable(plan: Plan, group: Sequence[Leaf]) -> list[int]:
    """The depths of the loops that could be made innermost, outermost first."""
    path, depths = plan.nest.path(group[0]), list[int]()
    for depth in reversed(range(len(path))):
        if (
            path[depth].mode
            or path[depth].tile_size
            or not all(leaf.iterator(depth) for leaf in group)
        ):
            break
        if cost.trips(group[0], depth) >= cost.MIN_LANES or not depths:
            depths.insert(0, depth)
    return depths


def _jumps(group: Sequence[Leaf], depth: int) -> int:
    walks = [item for leaf in group for item in cost.walks(leaf, depth).items()]
    return len({(a.buffer, a.coordinates, a.is_write) for a, walk in walks if walk is Walk.JUMPS})


def _sink(plan: Plan, statements: Sequence[str], depth: int) -> None:
    path = plan.path(statements[0])
    if set(plan.family(statements, path[depth])) != set(statements):
        if depth < len(path) - 2:
            raise plan.refuse("move inwards", "its temporaries would grow too large", path[depth])
        plan.strip_mine(path[depth].name, STRIP)
        depth += 1
    plan.isolate(statements, depth)
    names = [loop.name for loop in plan.path(statements[0])[depth:]]
    plan.order([*names[1:], names[0]])


def _transposes(plan: Plan, group: Sequence[Leaf]) -> bool:
    """Whether an access that jumps with the innermost loop would walk with the one around it."""
    path = plan.nest.path(group[0])
    inner = len(path) - 1
    if inner - 1 not in _movable(plan, group) or path[-2].body != (path[-1],):
        return False
    return cost.trips(group[0], inner) > 4 * TRANSPOSE_TILE and any(
        walk is Walk.JUMPS and cost.walks(leaf, inner - 1)[access] is Walk.FORWARD
        for leaf in group
        for access, walk in cost.walks(leaf, inner).items()
    )


def speed_up_inner_loop(plan: Plan, name: str) -> None:
    loop = plan.nest.loop(name)
    if plan.is_in_lanes(loop):
        return
    if width := _vector_width(plan, loop):
        if vectorize_totals(plan, loop, lambda: can_interleave(plan, loop)):
            return
        with plan.attempt():
            _vectorize(plan, loop, width)
            return
    speed_up_chain(plan, loop, width)


def _vectorize(plan: Plan, loop: Loop, width: int) -> None:
    depth, parts = plan.nest.depth(loop), [loop.name]
    has_pivot = any(pivots(leaf, depth) for leaf in leaves(loop))
    if has_pivot and any(carried_dependences(plan.nest, loop)):
        before = {each.name for each in plan.innermost_loops()}
        plan.apply(split_at_pivot, loop.name)
        parts = [each.name for each in plan.innermost_loops() if each.name not in before]
    for name in parts:
        plan.apply(vectorize, name, width)


def _vector_width(plan: Plan, loop: Loop) -> int | None:
    group, depth = leaves(loop), plan.nest.depth(loop)
    walks = {
        Walk.FORWARD if plan.cpu.has_masks and cost.is_strided(leaf, access, depth) else walk
        for leaf in group
        for access, walk in cost.walks(leaf, depth).items()
    }
    operations = [op for leaf in group for op in cost.operations(leaf)]
    if loop.step != 1 or not walks <= {Walk.STAYS, Walk.FORWARD}:
        return None
    if Walk.FORWARD not in walks and not count_totals(group, depth):
        return None
    trips, lanes = max(cost.trips(leaf, depth) for leaf in group), cost.lanes(group, plan.cpu)
    if trips < cost.MIN_LANES or lanes < 2 or not all(map(cost.has_vector_form, operations)):
        return None
    return min(cost.power_of_two(trips), VECTORS_PER_ITERATION * lanes)
