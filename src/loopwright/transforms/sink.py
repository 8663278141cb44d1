"""Sinking: moving loops inwards, so that the others can run in parallel or reuse their data."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby

from loopwright.analysis.dependence import Distance, dependences, local_dependences
from loopwright.analysis.nest import Leaf, Loop, Names, Nest, Node, band, leaves, loops, map_leaves

from .interchange import permute
from .refusal import Refusal, ScheduleError
from .reorder import reorder


def sink_sequential(nest: Nest, loop: str) -> Nest:
    """In the band that starts at `loop`, put the loops that no dependence crosses first.

    for k:                      for i:
        for i:          ->          for k:
            x[i] += A[k, i]             x[i] += A[k, i]
    """
    chain = band(nest.loop(loop))
    top = nest.depth(chain[0])
    crossed = {
        depth
        for found in local_dependences(nest, dependences(nest, leaves(chain[0])), top)
        for depth, distance in enumerate(found.distances)
        if distance != Distance(0, 0)
    }
    order = sorted(chain, key=lambda each: nest.depth(each) in crossed)
    return nest if order == chain else permute(nest, *(each.name for each in order))


def sink(nest: Nest, loop: str, *targets: str) -> Nest:
    """Move `loop` to just inside each of the `targets`, which may be anywhere under it.

    for i:                  for i:
        S0(i)                   S0(i)
        for j:      ->      for j:
            S1(i, j)            for i_1:
                                    S1(i, j)
    """
    old, action = nest.loop(loop), f"sink {loop} into {', '.join(targets)}"
    passed: set[str] = set()
    for target in map(nest.loop, targets):
        if old not in nest.path(target):
            raise ScheduleError(action, Refusal(f"{target.name} is not in {loop}", old.location))
        passed.update(each.name for each in (*nest.path(target), target))
    names = Names(nest.reserved | {each.name for each in loops(*nest.body) if each is not old})
    new = _sunk(old, old.body, nest.depth(old), passed, names)
    return reorder(nest, old, new, action)


def _sunk(
    header: Loop, body: Sequence[Node], depth: int, passed: Collection[str], names: Names
) -> list[Node]:
    """`body` under `header`, which is at `depth` and goes inside the loops to be `passed`."""

    def swap(leaf: Leaf) -> Leaf:
        before, (first, second, *after) = leaf.times[:depth], leaf.times[depth:]
        return replace(leaf, times=(*before, second, first, *after))

    new: list[Node] = []
    for is_passed, run in groupby(
        body, key=lambda node: isinstance(node, Loop) and node.name in passed
    ):
        if not is_passed:
            new.append(replace(header, name=names.fresh(header.name), body=tuple(run)))
            continue
        for inner in run:
            assert isinstance(inner, Loop)
            inside = _sunk(header, map_leaves(inner.body, swap), depth + 1, passed, names)
            new.append(replace(inner, body=tuple(inside)))
    return new
