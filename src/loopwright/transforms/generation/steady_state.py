"""The iterations of a loop between its prologue and its epilogue, which need no tests."""

from __future__ import annotations

from functools import reduce

import islpy as isl

from loopwright.analysis.domain import SET
from loopwright.analysis.nest import Leaf, Loop, Nest, leaves


def steady_state(nest: Nest, loop: Loop) -> isl.Set | None:
    """The times at which all statements have started and none has finished, unless that is all."""
    outlines = [_outline(leaf, nest.depth(loop) + 1) for leaf in leaves(loop)]
    steady = reduce(isl.Set.intersect, outlines)
    return None if all(outline.is_subset(steady) for outline in outlines) else steady


def _outline(leaf: Leaf, depth: int) -> isl.Set:
    """A convex set around the times at which a leaf runs, if it runs at all."""
    hull = leaf.schedule(depth).range().coalesce().remove_divs().simple_hull()
    return isl.Set.from_basic_set(hull).drop_constraints_not_involving_dims(SET, 0, depth)
