"""Index-set splitting that cuts the slanted edges off a tile."""

from __future__ import annotations

from dataclasses import replace

from loopwright.analysis.nest import Leaf, Loop, Nest, Node, leaves, map_leaves
from loopwright.ir.linear import Constraint

from .refusal import Refusal, ScheduleError
from .reorder import reorder


def separate(nest: Nest, tile: str, loop: str) -> Nest:
    """Split the range of `loop`, so that its middle part is the same all over the tile.

    `tile` is the outermost of the loops that run within a tile. With tiles of 4:

    for i.inner:                 for i.inner.head:
        for k in range(i, n):  ->    for k.head in range(i, 4 * i.outer + 3): ...
            ...                  for i.inner:
                                     for k in range(4 * i.outer + 3, n): ...
    """
    top, inner = nest.loop(tile), nest.loop(loop)
    action = f"separate {loop} in {tile}"
    if top not in nest.path(inner) or leaves(top) != leaves(inner):
        raise ScheduleError(action, Refusal(f"{loop} is not all that {tile} holds", top.location))
    parts = {leaf: _parts(nest, leaf, top, inner) for leaf in leaves(top)}
    if not any(middle for _, middle, _ in parts.values()):
        raise ScheduleError(action, Refusal("no tile has such a middle part", inner.location))
    pieces: list[Node] = []
    for i, suffix in enumerate([".head", "", ".tail"]):
        copies = map_leaves([top], lambda leaf, i=i: parts[leaf][i])  # type: ignore[misc]
        pieces += [_suffixed(copy, suffix) for copy in copies]
    names = nest.names(without=top)
    return reorder(nest, top, [names.relabel(piece) for piece in pieces], action)


def _parts(nest: Nest, leaf: Leaf, top: Loop, inner: Loop) -> list[Leaf | None]:
    """The instances before, in and after the range that the whole tile has in common."""
    depth, path = nest.depth(inner), nest.path(leaf)
    starts, ends = list[Constraint](), list[Constraint]()
    for bound in leaf.domain.inequalities():
        worst = bound
        for level in range(nest.depth(top), depth):
            if (size := path[level].tile_size) and (slope := leaf.slope(bound, level)):
                worst += leaf.times[level] * -slope + min(0, slope * (size - 1))
        if worst != bound and (slope := leaf.slope(bound, depth)):
            (starts if slope > 0 else ends).append(Constraint(worst))
    started = leaf.domain.where(starts)
    domains = leaf.domain.unless(starts), started.where(ends), started.unless(ends)
    return [None if domain.is_empty else replace(leaf, domain=domain) for domain in domains]


def _suffixed(node: Node, suffix: str) -> Node:
    if isinstance(node, Leaf):
        return node
    body = tuple(_suffixed(child, suffix) for child in node.body)
    return replace(node, name=node.name + suffix, body=body)
