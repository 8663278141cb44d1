"""Tiling: cutting loops into blocks, and running block by block."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from loopwright.analysis.nest import Leaf, Nest, map_leaves

from .interchange import permute
from .reorder import require_positive


def strip_mine(nest: Nest, loop: str, size: int) -> Nest:
    """Cut a loop into tiles of `size` iterations. The order stays, so this is always legal.

    for i:              for i.outer:
        S(i)      ->        for i.inner in range(size):
                                S(size * i.outer + i.inner)
    """
    old = nest.loop(loop)
    require_positive(size, "tile size", f"strip-mine {loop}", old)
    depth, names = nest.depth(old), nest.names()

    def retime(leaf: Leaf) -> Leaf:
        count = leaf.times[depth] // old.step
        times = (*leaf.times[:depth], count // size, count % size, *leaf.times[depth + 1 :])
        return replace(leaf, times=times)

    body = map_leaves(old.body, retime)
    inner = replace(old, name=names.fresh(f"{loop}.inner"), body=body, step=1, tile_size=size)
    tiles = old.tile_size and -(-old.tile_size // size)
    outer = replace(
        inner, name=names.fresh(f"{loop}.outer"), body=(inner,), tile_size=tiles, mode=None
    )
    return nest.replaced(old, outer)


def tile(nest: Nest, sizes: Mapping[str, int]) -> Nest:
    """Strip-mine directly nested loops, and put all the tile loops outside.

    for i:              for i.outer:
        for j:    ->        for j.outer:
            S                   for i.inner:
                                    for j.inner:
                                        S
    """
    outers, inners = [], []
    for loop, size in sizes.items():
        names = nest.names()
        outers.append(names.fresh(f"{loop}.outer"))
        inners.append(names.fresh(f"{loop}.inner"))
        nest = strip_mine(nest, loop, size)
    return permute(nest, *outers, *inners)
