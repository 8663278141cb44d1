"""Changing the order of directly nested loops, and the direction of a loop."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

from loopwright.analysis.nest import Leaf, Nest, chain, map_leaves

from .refusal import Refusal, ScheduleError
from .reorder import reorder


def interchange(nest: Nest, outer: str, inner: str) -> Nest:
    """Swap two directly nested loops.

    for i:              for j:
        for j:    ->        for i:
            S(i, j)             S(i, j)
    """
    return _permute(nest, (inner, outer), f"interchange {outer} and {inner}")


def permute(nest: Nest, *order: str) -> Nest:
    """Put directly nested loops in the given order, outermost first."""
    return _permute(nest, order, f"put loops in the order {', '.join(order)}")


def reverse(nest: Nest, loop: str) -> Nest:
    """Run a loop backwards."""
    old = nest.loop(loop)
    depth, last = nest.depth(old), (old.tile_size or 1) - 1

    def retime(leaf: Leaf) -> Leaf:
        times = (*leaf.times[:depth], -leaf.times[depth] + last, *leaf.times[depth + 1 :])
        return replace(leaf, times=times)

    return reorder(nest, old, map_leaves([old], retime), f"reverse {loop}")


def _permute(nest: Nest, order: tuple[str, ...], action: str) -> Nest:
    wanted = [nest.loop(name) for name in order]
    band = sorted(wanted, key=nest.depth)
    for outer, inner in pairwise(band):
        if outer.body != (inner,):
            cause = f"{inner.name} is not all that is directly inside {outer.name}"
            raise ScheduleError(action, Refusal(cause, outer.location))
    top = nest.depth(band[0])

    def retime(leaf: Leaf) -> Leaf:
        moved = [leaf.times[nest.depth(loop)] for loop in wanted]
        return replace(leaf, times=(*leaf.times[:top], *moved, *leaf.times[top + len(band) :]))

    # Bounds come afresh from the domain, so triangular and skewed nests need nothing more.
    return reorder(nest, band[0], chain(wanted, map_leaves(band[-1].body, retime)), action)
