"""The plan for all other loops: walk memory in order, then use vectors or else hide latency."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from loopwright.analysis.dependence import carried_dependences
from loopwright.analysis.nest import Leaf, Loop, leaves, statements
from loopwright.ir.linear import Linear
from loopwright.transforms.distribute import distribute, finest_parts
from loopwright.transforms.index_sets import pivots, split_at_pivot
from loopwright.transforms.precompute import precompute
from loopwright.transforms.side_by_side import jam, vectorize
from loopwright.transforms.skew import skew
from loopwright.transforms.tile import separate_full_tiles, tile
from loopwright.transforms.wavefront import wavefront

from . import cost
from .cost import Walk
from .outer_loops import vectorize_rows
from .plan import Plan
from .reductions import count_totals, vectorize_totals

STRIP = 256  # iterations whose temporaries are kept at once, to move a loop inwards
TRANSPOSE_TILE = 32
VECTORS_PER_ITERATION = 4
MAX_LAG = 8  # iterations by which a chain may trail its neighbour
HEAVY_BODY = 10  # operations, from which vectors pay even if a chain must follow them
TERMS = 64  # few enough that the chain of one strip overlaps the vectors of the next
MIN_WAVE_ROWS = 16
CHAINS = 8  # of dependent operations, to keep the pipelines full


def set_totals_apart(plan: Plan) -> None:
    """A total over a whole table, such as its best score, would chain each row to the last."""
    for names in [statements(loop) for loop in plan.innermost_loops()]:
        group = [plan.leaf(name) for name in names]
        outer = len(group[0].times) - 2
        if outer < 0 or plan.is_in_lanes(group[0]):
            continue
        others = [leaf.statement.name for leaf in group if not _is_total(leaf, outer)]
        chains = carried_dependences(plan.nest, plan.nest.path(group[0])[-1])
        if 0 < len(others) < len(names) and any(
            each.source.statement.name in others for each in chains
        ):
            with plan.attempt():
                plan.isolate(others, outer)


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


def _is_total(leaf: Leaf, outer: int) -> bool:
    walks = (item for depth in (outer, outer + 1) for item in cost.walks(leaf, depth).items())
    return all(walk is Walk.STAYS for access, walk in walks if access.is_write)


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
        if cost.trips(group[0], depth) >= 4 or not depths:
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
    path = plan.nest.path(loop)
    if plan.is_in_lanes(loop):
        return
    if width := _vector_width(plan, loop):
        if vectorize_totals(plan, loop, lambda: _can_interleave(plan, loop)):
            return
        with plan.attempt():
            _vectorize(plan, loop, width)
            return
    if _can_interleave(plan, loop):
        if vectorize_rows(plan, path[-1]) or _run_as_wave(plan, path[-1], loop):
            return
        with plan.attempt():
            _interleave(plan, path[-1], loop)
            return
    if width and _has_work_beside_its_chain(plan, loop):
        with plan.attempt():
            _vectorize_beside_chain(plan, loop, width)


def _has_work_beside_its_chain(plan: Plan, loop: Loop) -> bool:
    group = leaves(loop)
    is_slow = any(map(cost.slow_operations, group))
    is_heavy = len({op for leaf in group for op in cost.operations(leaf)}) >= HEAVY_BODY
    return (is_slow or is_heavy) and cost.trips(group[0], plan.nest.depth(loop)) >= 2 * TERMS


def _vectorize_beside_chain(plan: Plan, loop: Loop, width: int) -> None:
    """A strip of terms is computed in lanes, and then the chain takes them in, in order."""
    chained = {found.target.statement.name for found in carried_dependences(plan.nest, loop)}
    plan.apply(precompute, loop.name)
    names = statements(plan.nest.loop(loop.name))
    free = [name for name in names if name not in chained]
    _, strip = plan.strip_mine(loop.name, TERMS)
    plan.apply(distribute, strip, free, [name for name in names if name in chained])
    plan.apply(separate_full_tiles, plan.path(min(chained))[-1].name)
    plan.apply(vectorize, plan.path(free[0])[-1].name, min(width, TERMS))


def _vectorize(plan: Plan, loop: Loop, width: int) -> None:
    depth, parts = plan.nest.depth(loop), [loop.name]
    if any(pivots(leaf, depth) for leaf in leaves(loop)) and any(
        carried_dependences(plan.nest, loop)
    ):
        before = {each.name for each in plan.innermost_loops()}
        plan.apply(split_at_pivot, loop.name)
        parts = [each.name for each in plan.innermost_loops() if each.name not in before]
    for name in parts:
        plan.apply(vectorize, name, width)


def _run_as_wave(plan: Plan, outer: Loop, inner: Loop) -> bool:
    group, depth, names = leaves(inner), plan.nest.depth(outer), statements(inner)
    rows = max(cost.lanes(group, plan.cpu), MIN_WAVE_ROWS)
    operations = [op for leaf in group for op in cost.operations(leaf)]
    if (
        all(cost.has_vector_form(op) and not op.regions for op in operations)
        and all(access.is_exact for leaf in group for access in leaf.statement.accesses)
        and all(leaf.domain is group[0].domain for leaf in group)
        and cost.trips(group[0], depth) >= 4 * rows
        and cost.trips(group[0], depth + 1) >= 8 * rows
        and any(carried_dependences(plan.nest, outer))
    ):
        with plan.attempt():
            plan.isolate(names, depth)
            plan.apply(wavefront, plan.path(names[0])[depth].name, rows)
            return True
    return False


def _interleave(plan: Plan, outer: Loop, inner: Loop) -> None:
    """Overlap the chains of several runs of `inner`. If each needs the last, it trails that one."""
    depth, chains, names = plan.nest.depth(outer), _chains(inner), statements(inner)
    carried = list(carried_dependences(plan.nest, outer, chains))
    lags = [found.distances[depth + 1].least for found in carried if found.depth > depth + 1]
    is_long = inner.step == 1 and cost.trips(leaves(inner)[0], depth + 1) >= 4 * CHAINS
    if lags and is_long and all(lag is not None and abs(lag) <= MAX_LAG for lag in lags):
        plan.strip_mine(outer.name, CHAINS)
        plan.isolate(names, depth + 1)
        outer, inner = plan.path(names[0])[-2:]
        plan.apply(skew, inner.name, outer.name, 1 - min(0, *filter(None, lags), 0))
        plan.order([inner.name, outer.name])
        chains = CHAINS
    plan.apply(jam, outer.name, chains)


def _vector_width(plan: Plan, loop: Loop) -> int | None:
    group, depth = leaves(loop), plan.nest.depth(loop)
    walks = {walk for leaf in group for walk in cost.walks(leaf, depth).values()}
    operations = [op for leaf in group for op in cost.operations(leaf)]
    if loop.step != 1 or not walks <= {Walk.STAYS, Walk.FORWARD}:
        return None
    if Walk.FORWARD not in walks and not count_totals(group, depth):
        return None
    trips, lanes = max(cost.trips(leaf, depth) for leaf in group), cost.lanes(group, plan.cpu)
    if trips < 4 or lanes < 2 or not all(map(cost.has_vector_form, operations)):
        return None
    whole = 1 << (trips - 1).bit_length()
    return min(whole, VECTORS_PER_ITERATION * lanes)


def _can_interleave(plan: Plan, loop: Loop) -> bool:
    path = plan.nest.path(loop)
    return bool(path) and not path[-1].mode and _waits_for_itself(plan, loop)


def _waits_for_itself(plan: Plan, loop: Loop) -> bool:
    """Whether the loop is a chain, and its runs are alike enough to be interleaved."""
    depth = plan.nest.depth(loop)
    return (
        all(leaf.iterator(depth - 1) and cost.trips(leaf, depth - 1) >= 2 for leaf in leaves(loop))
        and not any(cost.bounds_depend(leaf, depth, depth - 1) for leaf in leaves(loop))
        and any(found.kind == "flow" for found in carried_dependences(plan.nest, loop))
    )


def _chains(loop: Loop) -> int:
    """A longer body has more to overlap by itself, and needs more registers."""
    accesses = sum(len(leaf.statement.accesses) for leaf in leaves(loop))
    return CHAINS if accesses <= 4 else CHAINS // 2
