"""The iterations of a loop that get code of their own, free of the tests that the others need."""

from __future__ import annotations

from functools import reduce
from itertools import takewhile

import islpy as isl

from loopwright.analysis.domain import SET
from loopwright.analysis.nest import Loop, Nest, band, leaves


def core_times(nest: Nest, loop: Loop) -> isl.Set | None:
    """The times, in `loop` and the loops around it, that `loop.core` stands for, if not all."""
    find = _steady_state if loop.core == "steady state" else _full_tiles
    return find(loop, nest.depth(loop) + 1)


def _steady_state(loop: Loop, depth: int) -> isl.Set | None:
    """When all statements have started, and none has finished."""
    outlines = [
        outline.drop_constraints_not_involving_dims(SET, 0, depth)
        for outline in _outlines(loop, depth)
    ]
    steady = reduce(isl.Set.intersect, outlines)
    return None if all(outline.is_subset(steady) for outline in outlines) else steady


def _full_tiles(loop: Loop, depth: int) -> isl.Set:
    within = list(takewhile(lambda inner: inner.tile_size, band(loop)[1:]))
    used = reduce(isl.Set.union, _outlines(loop, depth + len(within))).coalesce()
    tiles = used.project_out(SET, depth, len(within))
    whole = tiles.add_dims(SET, len(within))
    for axis, inner in enumerate(within, start=depth):
        assert inner.tile_size
        whole = whole.lower_bound_val(SET, axis, 0).upper_bound_val(SET, axis, inner.tile_size - 1)
    return tiles.subtract(whole.subtract(used).project_out(SET, depth, len(within)))


def _outlines(loop: Loop, depth: int) -> list[isl.Set]:
    """For each leaf, a convex set around the times at which it runs."""
    times = (leaf.schedule(depth).range().coalesce().remove_divs() for leaf in leaves(loop))
    return [isl.Set.from_basic_set(each.simple_hull()) for each in times]
