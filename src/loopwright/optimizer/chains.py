"""Inner loops in which each iteration waits for the last: other work must fill the wait."""

from __future__ import annotations

from loopwright.analysis.dependence import carried_dependences
from loopwright.analysis.nest import Leaf, Loop, leaves, statements
from loopwright.transforms.distribute import distribute
from loopwright.transforms.precompute import precompute
from loopwright.transforms.side_by_side import jam, vectorize
from loopwright.transforms.skew import skew
from loopwright.transforms.tile import separate_full_tiles
from loopwright.transforms.wavefront import wavefront

from . import cost
from .cost import Walk
from .outer_loops import vectorize_rows
from .plan import Plan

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


def _is_total(leaf: Leaf, outer: int) -> bool:
    walks = (item for depth in (outer, outer + 1) for item in cost.walks(leaf, depth).items())
    return all(walk is Walk.STAYS for access, walk in walks if access.is_write)


def speed_up_chain(plan: Plan, loop: Loop, width: int | None) -> None:
    """The first way that is legal, best first. `width` is that of the vectors that would fit it."""
    if can_interleave(plan, loop):
        outer = plan.nest.path(loop)[-1]
        if vectorize_rows(plan, outer) or _run_as_wave(plan, outer, loop):
            return
        with plan.attempt():
            _interleave(plan, outer, loop)
            return
    if width and _has_work_beside_its_chain(plan, loop):
        with plan.attempt():
            _vectorize_beside_chain(plan, loop, width)


def can_interleave(plan: Plan, loop: Loop) -> bool:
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
        plan.apply(skew, inner.name, outer.name, 1 - min([0, *filter(None, lags)]))
        plan.order([inner.name, outer.name])
        chains = CHAINS
    plan.apply(jam, outer.name, chains)


def _chains(loop: Loop) -> int:
    """A longer body has more to overlap by itself, and needs more registers."""
    accesses = sum(len(leaf.statement.accesses) for leaf in leaves(loop))
    return CHAINS if accesses <= 4 else CHAINS // 2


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
