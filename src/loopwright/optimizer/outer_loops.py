"""Running a loop in lanes where it stands, with all the loops and statements inside it.

Each lane keeps its own sums in registers from their start to their last use, so a filter, a
polynomial or a sum of forces takes one trip through memory. If the lanes are rows of an array,
the vectorizer transposes them a block at a time.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from loopwright.analysis.dependence import carried_dependences
from loopwright.analysis.nest import Leaf, Loop, leaves, loops
from loopwright.analysis.statement import Access, Temporary
from loopwright.transforms.side_by_side import jam, vectorize

from . import cost
from .blocking import blockings_in
from .cost import Walk
from .plan import Plan

SHORT = 16  # iterations: too few for vectors of their own, or to stream from memory
MAX_VECTORS = 8
MIN_ROWS = 8  # in the lanes, to hide the latency of one chain as well as jamming would


def vectorize_around_sums(plan: Plan) -> None:
    """Wherever lanes lie side by side in memory, and a contraction's blocking would add nothing."""
    for name in [loop.name for loop in plan.innermost_loops()]:
        inner = plan.nest.loop(name)
        if plan.is_in_lanes(inner) or not _needs_lanes_from_outside(plan, inner):
            continue
        outers = (loop for loop in reversed(plan.nest.path(inner)) if _is_uniform(plan, loop))
        outer = next((loop for loop in outers if _lanes_are_neighbours(plan, loop)), None)
        if outer and not _wants_blocking(plan, outer):
            with plan.attempt():
                _vectorize(plan, outer)


def vectorize_rows(plan: Plan, outer: Loop) -> bool:
    """Returns whether `outer`, whose inner loops are chains along rows, now runs in lanes."""
    group, depth = leaves(outer), plan.nest.depth(outer)
    lanes = max(cost.lanes(group, plan.cpu), MIN_ROWS)
    streams = [
        (leaf, access) for leaf, access in _hot_accesses(outer) if _jumps(leaf, access, depth)
    ]
    if (
        _is_uniform(plan, outer)
        and cost.lanes(group, plan.cpu) >= MIN_ROWS
        and cost.trips(group[0], depth) >= MIN_ROWS
        and all(_is_transposable(leaf, access, depth) for leaf, access in streams)
        and all(cost.trips(leaf, len(leaf.times) - 1) >= MIN_ROWS for leaf, _ in streams)
    ):
        with plan.attempt():
            plan.apply(vectorize, outer.name, min(lanes, _whole(cost.trips(group[0], depth))))
            return True
    return False


def _needs_lanes_from_outside(plan: Plan, inner: Loop) -> bool:
    depth = plan.nest.depth(inner)
    is_short = all(cost.trips(leaf, depth) < 4 for leaf in leaves(inner))
    return is_short or any(each.kind == "flow" for each in carried_dependences(plan.nest, inner))


def _is_uniform(plan: Plan, loop: Loop) -> bool:
    """Whether all iterations do the same work, and vectors can do it."""
    depth = plan.nest.depth(loop)
    return (
        loop.step == 1
        and not any(inner.mode or inner.rewrite for inner in loops(loop))
        and all(
            leaf.iterator(depth)
            and cost.trips(leaf, depth) >= 4
            and all(map(cost.has_vector_form, cost.operations(leaf)))
            and not any(
                cost.bounds_depend(leaf, d, depth) for d in range(depth + 1, len(leaf.times))
            )
            and all(_is_reachable(leaf, access, depth) for access in leaf.statement.accesses)
            for leaf in leaves(loop)
        )
    )


def _jumps(leaf: Leaf, access: Access, depth: int) -> bool:
    return cost.walks(leaf, depth)[access] not in (Walk.STAYS, Walk.FORWARD)


def _is_reachable(leaf: Leaf, access: Access, depth: int) -> bool:
    """Whether the lanes touch one element, or lie along one axis. A temporary is in registers."""
    if isinstance(access.buffer, Temporary) or not _jumps(leaf, access, depth):
        return True
    slopes = [leaf.slope(form, depth) if form else None for form in access.coordinates or [None]]
    *outer, last = slopes
    is_in_row = last is not None and not any(slope != 0 for slope in outer)
    return is_in_row or [slope for slope in slopes if slope != 0] == [1]


def _hot_accesses(loop: Loop) -> list[tuple[Leaf, Access]]:
    """Those that move with the innermost loops, and so cannot be kept in registers."""
    return [
        (leaf, access)
        for inner in loops(loop)
        if loops(inner) == [inner]
        for leaf in leaves(inner)
        for access, walk in cost.walks(leaf, len(leaf.times) - 1).items()
        if walk is not Walk.STAYS and not _is_private(leaf, access)
    ]


def _is_private(leaf: Leaf, access: Access) -> bool:
    return isinstance(access.buffer, Temporary) and access.forms == leaf.times


def _lanes_are_neighbours(plan: Plan, loop: Loop) -> bool:
    depth = plan.nest.depth(loop)
    jumping = [(leaf, a) for leaf, a in _hot_accesses(loop) if _jumps(leaf, a, depth)]
    return all(cost.is_strided(leaf, a, depth) for leaf, a in jumping) and not any(
        carried_dependences(plan.nest, loop)
    )


def _is_transposable(leaf: Leaf, access: Access, depth: int) -> bool:
    along = cost.walks(leaf, len(leaf.times) - 1)[access]
    return (
        along in (Walk.FORWARD, Walk.BACKWARD)
        and not isinstance(access.buffer, Temporary)
        and leaf.slope(access.forms[-1], depth) == 0
    )


def _wants_blocking(plan: Plan, loop: Loop) -> bool:
    """Whether rows could share what they load, or a sum runs down the columns of a large array."""
    for blocking in blockings_in(plan, loop):
        found = blocking.contraction
        steps = prod(map(found.trips, found.reductions))
        shares = blocking.rows > 1 and found.column_loads and steps > SHORT
        loads = found.column_loads + found.streamed_loads
        streams = any(
            found.trips(depth) > SHORT and found.walk(load, depth) is Walk.JUMPS and load.is_exact
            for load in loads
            for depth in found.reductions
        )
        if shares or (streams and found.block_bytes > plan.cpu.l2 // 2):
            return True
    return False


def _vectorize(plan: Plan, loop: Loop) -> None:
    group, depth, cpu = leaves(loop), plan.nest.depth(loop), plan.cpu
    lanes, trips = cost.lanes(group, cpu), cost.trips(group[0], depth)
    deepest = [leaf for leaf in group if len(leaf.times) == max(len(g.times) for g in group)]
    room = _whole(max(1, cpu.vector_registers // _live_values(deepest)) + 1) // 2
    most = MAX_VECTORS if cost.known_trips(group[0], depth) else MAX_VECTORS // 2
    width = min(min(room, most) * lanes, _whole(trips))
    plan.apply(vectorize, loop.name, width)
    # If the loop is short, its neighbours fill the registers that are left.
    rows, path = (
        min(room, most) * lanes // max(width, lanes),
        plan.nest.path(plan.nest.loop(loop.name)),
    )
    is_long_chain = cost.instances(deepest[0], depth + 1) > SHORT
    if rows > 1 and is_long_chain and path and len(path[-1].body) == 1 and not path[-1].mode:
        if not any(cost.bounds_depend(leaf, depth, depth - 1) for leaf in group):
            with plan.attempt():
                plan.apply(jam, path[-1].name, rows)


def _live_values(group: Sequence[Leaf]) -> int:
    """The carried values, and a guess at how many others are needed at once."""
    return len(group) + min(4, max(len(cost.operations(leaf)) for leaf in group))


def _whole(count: int) -> int:
    """The least power of two that holds so many."""
    return 1 << (count - 1).bit_length()
