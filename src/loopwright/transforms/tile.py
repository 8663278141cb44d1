"""Tiling: cutting loops into blocks, and running block by block."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from loopwright.analysis.dependence import dependences
from loopwright.analysis.nest import Leaf, Loop, Nest, leaves, map_leaves

from .interchange import permute
from .refusal import Refusal, ScheduleError
from .reorder import require_positive
from .sink import sink


def strip_mine(nest: Nest, loop: str, size: int, start: int = 0) -> Nest:
    """Cut a loop into tiles of `size` iterations. The order stays, so this is always legal.

    for i:              for i.outer:
        S(i)      ->        for i.inner in range(size):
                                S(start + size * i.outer + i.inner)
    """
    old = nest.loop(loop)
    require_positive(size, "tile size", f"strip-mine {loop}", old)
    depth, names = nest.depth(old), nest.names()

    def retime(leaf: Leaf) -> Leaf:
        count = (leaf.times[depth] - start) // old.step
        times = (*leaf.times[:depth], count // size, count % size, *leaf.times[depth + 1 :])
        return replace(leaf, times=times)

    body = map_leaves(old.body, retime)
    inner = replace(old, name=names.fresh(f"{loop}.inner"), body=body, step=1, tile_size=size)
    tiles = old.tile_size and -(-old.tile_size // size)
    outer = Loop(names.fresh(f"{loop}.outer"), (inner,), old.location, tile_size=tiles)
    return nest.replaced(old, outer)


def tile(nest: Nest, sizes: Mapping[str, int]) -> Nest:
    """Strip-mine directly nested loops, and put all the tile loops outside.

    for i:              for i.outer:
        for j:    ->        for j.outer:
            S                   for i.inner:
                                    for j.inner:
                                        S
    """
    # Dependences are remembered, and far quicker to find before times have quotients in them.
    list(dependences(nest, leaves(*map(nest.loop, list(sizes)[:1]))))
    outers, inners = [], []
    for loop, size in sizes.items():
        names = nest.names()
        outers.append(names.fresh(f"{loop}.outer"))
        inners.append(names.fresh(f"{loop}.inner"))
        nest = strip_mine(nest, loop, size)
    try:
        return permute(nest, *outers, *inners)
    except ScheduleError as error:
        raise ScheduleError(f"tile {' and '.join(sizes)}", error.refusal) from None


def separate_full_tiles(nest: Nest, loop: str) -> Nest:
    """Give the full tiles code of their own. `loop` is the outermost of the loops within a tile.

    for i.outer:                                for i.outer:
        for i.inner in range(min(4, ...)):  ->      if it is full: for i.inner in range(4): ...
            ...                                     else: for i.inner in range(min(4, ...)): ...
    """
    old = nest.loop(loop)
    if not old.tile_size:
        cause = "it does not run within a tile"
        raise ScheduleError(f"separate the full tiles of {loop}", Refusal(cause, old.location))
    return nest.replaced(old, replace(old, core="full tiles"))


def strip_mine_and_sink(nest: Nest, loop: str, size: int, *targets: str) -> Nest:
    """Tile one loop of an imperfect nest: the loop within the tile goes inside the `targets`.

    for i:                  for i.outer:
        S0(i)                   for i.inner:
        for j:      ->              S0(i)
            S1(i, j)            for j:
                                    for i.inner_1:
                                        S1(i, j)
    """
    inner = nest.names().fresh(f"{loop}.inner")
    return sink(strip_mine(nest, loop, size), inner, *targets)
