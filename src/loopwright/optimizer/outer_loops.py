"""Running a loop in lanes where it stands, with all the loops and statements inside it.

Each lane keeps its own sums in registers from their start to their last use, so a filter, a
polynomial or a sum of forces takes one trip through memory. If the lanes are rows of an array,
the vectorizer transposes them a block at a time.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from loopwright.analysis.dependence import carried_dependences
from loopwright.analysis.nest import Leaf, Loop, innermost_loops, leaves, loops
from loopwright.analysis.statement import Access, Temporary
from loopwright.targets.cpu import Cpu
from loopwright.transforms.rewrites import unroll
from loopwright.transforms.side_by_side import jam, vectorize

from . import cost
from .blocking import blockings_in
from .contraction import Contraction
from .cost import Walk
from .plan import Plan

SHORT = 16  # iterations: too few for vectors of their own, or to stream from memory
MAX_VECTORS = 8
MAX_WINDOW_OPS = 100  # for one element; more would take long to compile when written out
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
    lanes, rows = cost.lanes(group, plan.cpu), cost.trips(group[0], depth)
    streams = [
        (leaf, access) for leaf, access in _hot_accesses(outer) if _jumps(leaf, access, depth)
    ]
    if (
        _is_uniform(plan, outer)
        and min(lanes, rows) >= MIN_ROWS
        and all(_is_transposable(leaf, access, depth) for leaf, access in streams)
        and all(cost.trips(leaf, len(leaf.times) - 1) >= MIN_ROWS for leaf, _ in streams)
    ):
        with plan.attempt():
            plan.apply(vectorize, outer.name, min(lanes, cost.power_of_two(rows)))
            return True
    return False


def _needs_lanes_from_outside(plan: Plan, inner: Loop) -> bool:
    depth = plan.nest.depth(inner)
    is_short = all(cost.trips(leaf, depth) < cost.MIN_LANES for leaf in leaves(inner))
    return is_short or any(each.kind == "flow" for each in carried_dependences(plan.nest, inner))


def _is_uniform(plan: Plan, loop: Loop) -> bool:
    """Whether all iterations do the same work, and vectors can do it."""
    depth = plan.nest.depth(loop)
    return (
        loop.step == 1
        and not any(inner.mode or inner.rewrite for inner in loops(loop))
        and all(
            leaf.iterator(depth)
            and cost.trips(leaf, depth) >= cost.MIN_LANES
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
    if not access.coordinates or access in cost.indirect(leaf, depth):
        return False
    slopes = [leaf.slope(form, depth) if form else 0 for form in access.coordinates]
    *outer, last = slopes
    is_in_row = last is not None and not any(slope != 0 for slope in outer)
    return is_in_row or [slope for slope in slopes if slope != 0] == [1]


def _hot_accesses(loop: Loop) -> list[tuple[Leaf, Access]]:
    """Those that move with the innermost loops, and so cannot be kept in registers."""
    return [
        (leaf, access)
        for inner in innermost_loops(loop)
        for leaf in leaves(inner)
        for access, walk in cost.walks(leaf, len(leaf.times) - 1).items()
        if walk is not Walk.STAYS and not leaf.is_intermediate(access)
    ]


def _lanes_are_neighbours(plan: Plan, loop: Loop) -> bool:
    depth = plan.nest.depth(loop)
    jumping = [(leaf, a) for leaf, a in _hot_accesses(loop) if _jumps(leaf, a, depth)]
    return all(
        (cost.is_strided(leaf, access, depth) and not access.is_write)
        or _is_small_table(plan, leaf, access, depth)
        for leaf, access in jumping
    ) and not any(carried_dependences(plan.nest, loop))


def _is_small_table(plan: Plan, leaf: Leaf, access: Access, depth: int) -> bool:
    """Whether it fits in a few registers, so that transposing it there costs next to nothing."""
    is_small = cost.instances(leaf, depth) <= SHORT * cost.lanes([leaf], plan.cpu) // 2
    return is_small and _is_transposable(leaf, access, depth)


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
        if found.reductions[-1] < plan.nest.depth(loop):
            continue
        steps = prod(map(found.trips, found.reductions))
        moving = [
            load
            for load in found.column_loads
            if any(found.walk(load, depth) is not Walk.STAYS for depth in found.reductions)
        ]
        shares = blocking.rows > 1 and moving and steps > SHORT and not _rows_wait(plan, found)
        loads = found.column_loads + found.streamed_loads
        streams = any(
            found.trips(depth) > SHORT and found.walk(load, depth) is Walk.JUMPS and load.is_exact
            for load in loads
            for depth in found.reductions
        )
        is_read_once = not _revisits(loop, found)
        if shares or (streams and is_read_once and found.block_bytes > plan.cpu.l1):
            return True
    return False


def _revisits(loop: Loop, found: Contraction) -> bool:
    """Whether another inner loop walks the same columns, and would find them still cached."""
    own = {access.buffer for access in found.column_loads + found.streamed_loads}
    return any(a.buffer in own for leaf, a in _hot_accesses(loop) if leaf not in found.group)


def _rows_wait(plan: Plan, found: Contraction) -> bool:
    """Whether each row needs the results of an earlier one, as the steps of a Markov chain do."""
    loop = plan.nest.path(found.group[0])[found.row or 0]
    waits = carried_dependences(plan.nest, loop)
    return any(each.kind == "flow" and each.target in found.group for each in waits)


def _vectorize(plan: Plan, loop: Loop) -> None:
    group, depth = leaves(loop), plan.nest.depth(loop)
    deepest, parent = cost.deepest(group), _jammable_parent(plan, loop)
    lanes, all_trips = cost.lanes(group, plan.cpu), cost.power_of_two(cost.trips(group[0], depth))
    if (
        parent
        and _is_sliding_window(loop, deepest[0], depth)
        and _weights_fit(deepest[0], depth, plan.cpu)
    ):
        # Written out, the rows of a register tile are seen to load mostly the same vectors.
        with plan.attempt():
            plan.apply(jam, parent.name, plan.cpu.vector_registers // 4)
            for inner in loops(*loop.body):
                plan.apply(unroll, inner.name)
            plan.apply(vectorize, loop.name, min(lanes, all_trips))
            return
    room = lanes * _vectors_at_once(group, depth, plan.cpu)
    width = min(room, all_trips)
    plan.apply(vectorize, loop.name, width)
    # If the loop is short, its neighbours fill the registers that are left.
    rows = room // max(width, lanes)
    if parent and rows > 1 and cost.instances(deepest[0], depth + 1) > SHORT:
        with plan.attempt():
            plan.apply(jam, parent.name, rows)


def _vectors_at_once(group: Sequence[Leaf], depth: int, cpu: Cpu) -> int:
    """How many vectors of iterations the registers can hold, as a power of two."""
    # Past a point, spilling registers costs less than waiting for too few chains.
    fitting = cpu.vector_registers // min(_live_values(cost.deepest(group)), MAX_VECTORS)
    is_fixed = cost.known_trips(group[0], depth) and not any(
        cost.bounds_depend(group[0], depth, outer) for outer in range(depth)
    )
    most = MAX_VECTORS if is_fixed else MAX_VECTORS // 2  # the last may be half idle
    return min(cost.power_of_two(fitting + 1) // 2, most)


def _jammable_parent(plan: Plan, loop: Loop) -> Loop | None:
    path = plan.nest.path(loop)
    if not path or path[-1].body != (loop,) or path[-1].mode or path[-1].rewrite:
        return None
    depth = len(path) - 1
    is_rectangle = not any(
        cost.bounds_depend(leaf, inner, depth)
        for leaf in leaves(loop)
        for inner in range(depth + 1, len(leaf.times))
    )
    return path[-1] if is_rectangle else None


def _is_sliding_window(loop: Loop, leaf: Leaf, depth: int) -> bool:
    """Whether the loops inside are few steps in all, and read what the next row reads as well."""
    inner = range(depth + 1, len(leaf.times))
    return (
        len(loops(*loop.body)) == len(inner)
        and all(cost.known_trips(leaf, d) for d in inner)
        and not any(cost.bounds_depend(leaf, d, outer) for d in inner for outer in range(d))
        and cost.instances(leaf, depth + 1) * len(cost.operations(leaf)) <= MAX_WINDOW_OPS
        and any(
            leaf.slope(form, depth - 1) and any(leaf.slope(form, d) for d in inner)
            for access in leaf.statement.accesses
            if _jumps(leaf, access, depth - 1) and cost.walks(leaf, depth)[access] is Walk.FORWARD
            for form in access.forms
        )
    )


def _weights_fit(leaf: Leaf, depth: int, cpu: Cpu) -> bool:
    """Whether registers can hold what a window loads that is the same for all lanes."""
    has_weights = any(
        walk is Walk.STAYS and not access.is_write
        for access, walk in cost.walks(leaf, depth).items()
    )
    return not has_weights or cost.instances(leaf, depth + 1) <= cpu.vector_registers // 2


def _live_values(group: Sequence[Leaf]) -> int:
    """The carried values, and a guess at how many others are needed at once."""
    return len(group) + min(4, max(len(cost.operations(leaf)) for leaf in group))
