"""Choosing the loops that threads share: as far out as possible, and only with enough work."""

from __future__ import annotations

from math import ceil

from loopwright.analysis.nest import Leaf, Loop, Node, leaves
from loopwright.transforms.side_by_side import parallelize

from . import cost
from .plan import Plan

MIN_CYCLES = 50_000  # a loop with less work than this is done before other threads have woken
CHUNK_CYCLES = MIN_CYCLES // 2  # so that a loop that proves short at run time is one chunk
CHUNKS_PER_THREAD = 4  # to even out the load


def share_among_threads(plan: Plan, threads: int) -> None:
    for name in _names(plan.nest.body):
        _share(plan, name, threads)


def _share(plan: Plan, name: str, threads: int) -> bool:
    """Parallelize a loop or else loops inside it. Returns whether threads have any."""
    loop = plan.nest.loop(name)
    depth = plan.nest.depth(loop)
    cycles = sum(cost.instances(leaf, depth) * _cycles(plan, leaf) for leaf in leaves(loop))
    is_known = all(cost.known_trips(leaf, depth) is not None for leaf in leaves(loop))
    may_be_long = depth == 0 and not is_known  # a whole array, of any size, in one loop
    if cycles < MIN_CYCLES and not may_be_long:
        return False
    trips = max(cost.trips(leaf, depth) for leaf in leaves(loop))
    group = (loop.mode and loop.mode.width) or 1
    chunk = group * ceil(int(CHUNK_CYCLES * trips / cycles + 1) / group)  # whole vectors or jams
    is_ample = trips >= CHUNKS_PER_THREAD * threads * chunk

    def share_inside() -> bool:
        inner = () if loop.mode else _names(plan.nest.loop(name).body)
        return sum(_share(plan, each, threads) for each in inner) > 0

    if not is_ample and share_inside():
        return True
    if trips > chunk or may_be_long:
        with plan.attempt():
            plan.apply(parallelize, name if chunk == 1 else plan.strip_mine(name, chunk)[0])
            if is_ample and not is_known and chunk == 1:
                share_inside()  # in case it has one trip, as a batch often does
            return True
    return is_ample and share_inside()


def _names(nodes: tuple[Node, ...]) -> list[str]:
    return [node.name for node in nodes if isinstance(node, Loop)]


def _cycles(plan: Plan, leaf: Leaf) -> float:
    lanes = cost.lanes([leaf], plan.cpu) if plan.is_in_lanes(leaf) else 1
    return cost.cycles(leaf, plan.cpu) / lanes
