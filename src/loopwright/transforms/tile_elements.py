"""Tiling by the elements that statements write, which needs no perfect nest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from loopwright.analysis.dependence import dependences, local_dependences
from loopwright.analysis.domain import SET, least
from loopwright.analysis.nest import Leaf, Loop, Nest, Node, chain, leaves, map_leaves
from loopwright.analysis.ownership import owned_elements
from loopwright.ir.linear import Linear

from .refusal import Refusal, ScheduleError, reversal
from .reorder import reorder, require_positive

Elements = Mapping[Leaf, Sequence[Linear]]


def tile_elements(nest: Nest, loop: str, sizes: Sequence[int]) -> Nest:
    """Finish the result one tile at a time. A negative size takes that axis from its end.

    for i:                                  for i.tile0: for i.tile1:
        for j in range(i):                      for i in the tile:
            A[i, j] = ...             ->            for j in the tile: A[i, j] = ...
        A[i, i] = ...                               if the tile holds it: A[i, i] = ...

    `sizes` are for the last axes.
    """
    old, action = nest.loop(loop), f"tile the elements of {loop}"
    for size in sizes:
        require_positive(abs(size), "tile size", action, old)
    depth, names = nest.depth(old), nest.names()
    places = {
        leaf: [
            form * (size // abs(size))
            for form, size in zip(element[-len(sizes) :], sizes, strict=True)
        ]
        for leaf, element in _elements(old, len(sizes), action).items()
    }

    def retimed(node: Node, level: int, within: Mapping[int, int]) -> Node:
        """`within` gives, for the level of each loop that runs along an axis, that axis."""
        if isinstance(node, Leaf):
            times = list(node.times)
            for at, axis in within.items():
                times[at] = places[node][axis] % abs(sizes[axis])
            tiles = [form // abs(size) for form, size in zip(places[node], sizes, strict=True)]
            return replace(node, times=(*times[:depth], *tiles, *times[depth:]))
        tile_size = node.tile_size
        for axis, size in enumerate(sizes if node.step == 1 else ()):
            if all(_follows(leaf, level, places[leaf][axis]) for leaf in leaves(node)):
                within, tile_size = {**within, level: axis}, abs(size)
        body = tuple(retimed(child, level + 1, within) for child in node.body)
        return replace(node, body=body, tile_size=tile_size)

    headers = [Loop(names.fresh(f"{loop}.tile{i}"), (), old.location) for i in range(len(sizes))]
    return reorder(nest, old, chain(headers, (retimed(old, depth, {}),)), action)


def tile_time(nest: Nest, loop: str, steps: int, sizes: Sequence[int] = (1,)) -> Nest:
    """Take `steps` iterations of a loop over time through the arrays together, as a wave.

    for t:                          for t.outer:
        for i: B[i] = f(A)              for t.wave0 in rows:
        for i: A[i] = f(B)    ->            for t.inner in range(steps):
                                                B[t.wave0 - 2 * t.inner] = f(A)
                                                A[t.wave0 - 2 * t.inner - 1] = f(B)

    Each sweep trails the last by as few elements as the dependences allow, so it finds their data
    in the cache. `sizes` are how far the wave moves at a time, along the first axes.
    """
    old, action = nest.loop(loop), f"tile {loop} through time"
    for size in steps, *sizes:
        require_positive(size, "tile size", action, old)
    depth, names, elements = nest.depth(old), nest.names(), _elements(old, len(sizes), action)
    lags = [wave_lags(nest, old, elements, axis) for axis in range(len(sizes))]

    def retime(leaf: Leaf) -> Leaf:
        time = leaf.times[depth] // old.step
        waves = [
            (form + delays[leaf] + time % steps * slope) // size
            for form, (slope, delays), size in zip(elements[leaf], lags, sizes, strict=False)
        ]
        times = (time // steps, *reversed(waves), time % steps)
        return replace(leaf, times=(*leaf.times[:depth], *times, *leaf.times[depth + 1 :]))

    outer = ["outer", *(f"wave{axis}" for axis in reversed(range(len(sizes))))]
    headers = [Loop(names.fresh(f"{loop}.{name}"), (), old.location) for name in outer]
    headers.append(replace(old, name=names.fresh(f"{loop}.inner"), step=1, tile_size=steps))
    return reorder(nest, old, chain(headers, map_leaves(old.body, retime)), action)


def wave_lags(nest: Nest, loop: Loop, elements: Elements, axis: int) -> tuple[int, dict[Leaf, int]]:
    """How far along an axis each iteration must trail the last, and each sweep the first."""
    depth = nest.depth(loop)
    sweeps = {leaf: number for number, node in enumerate(loop.body) for leaf in leaves(node)}
    reaches = []  # how far back the target of each dependence can lie
    for found in local_dependences(nest, dependences(nest, leaves(loop)), depth):
        source, target = (
            leaf.domain.map([leaf.times[depth], elements[leaf][axis]])
            for leaf in (found.source, found.target)
        )
        gaps = found.pairs.apply_domain(source).apply_range(target).deltas()
        # Later iterations trail by more, so the nearest that the dependence reaches decides.
        for part, is_later in (
            (gaps.fix_val(SET, 0, 0), False),
            (gaps.lower_bound_val(SET, 0, 1), True),
        ):
            if part.is_empty():
                continue
            if (nearest := least(part, 1)) is None:
                raise ScheduleError(
                    f"tile {loop.name} through time", reversal(found, loop.location)
                )
            reaches.append((sweeps[found.source], sweeps[found.target], is_later, -nearest))
    delays = [0] * len(loop.body)
    for first, second, is_later, reach in sorted(reaches):
        if not is_later and first != second:
            delays[second] = max(delays[second], delays[first] + reach)
    slopes = (delays[a] + reach - delays[b] for a, b, is_later, reach in reaches if is_later)
    return max([0, *slopes]), {leaf: delays[sweep] for leaf, sweep in sweeps.items()}


def _elements(loop: Loop, rank: int, action: str) -> Elements:
    elements = owned_elements(loop)
    if not elements or not 0 < rank <= min(map(len, elements.values())):
        cause = f"not every statement works towards one element of an array of {rank} or more axes"
        raise ScheduleError(action, Refusal(cause, loop.location))
    return elements


def _follows(leaf: Leaf, depth: int, form: Linear) -> bool:
    """Whether a form is the time of a loop, but for a fixed offset."""
    return set(leaf.domain.iterators).isdisjoint((form - leaf.times[depth]).values())
