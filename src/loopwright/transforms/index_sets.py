"""Index-set splitting: cutting a loop in three, so that the middle part is simpler than the whole.

The first and last parts become statements of their own, in loops named `.head` and `.tail`, so that
later steps can treat them differently.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, product

from loopwright.analysis.domain import SET, Domain
from loopwright.analysis.nest import Leaf, Loop, Nest, Node, leaves, map_leaves, statements
from loopwright.ir.linear import Constraint, Linear

from .refusal import Refusal, ScheduleError
from .reorder import check_reorder


def separate(nest: Nest, loop: str) -> Nest:
    """Split off the part of a loop's range that is the same all over a tile.

    for i.inner in range(4):           for i.inner in range(4):
        for k in range(i, n):    ->        for k.head in range(i, 4 * i.outer + 3): ...
            ...                            for k in range(4 * i.outer + 3, n): ...
    """
    depth = nest.depth(nest.loop(loop))

    def cuts(leaf: Leaf) -> Iterator[Linear]:
        ticks, times = leaf.outline.ticks, leaf.timetable
        tiles = (each.tile_size for each in nest.path(leaf))
        sizes = {d: n for d, n in enumerate(tiles) if n and d != depth and leaf.iterator(d)}
        # One bound can imply another through a second loop, as k < j < i does k < i.
        views = [times.points.eliminate(SET, d, 1) for d in sizes if len(sizes) > 1]
        implied = (times.restricted(view).inequalities() for view in views)
        for bound in chain(leaf.outline.bounds, *implied):
            corner = {
                ticks[d]: Linear.of(0 if bound.terms[ticks[d]] > 0 else size - 1)
                for d, size in sizes.items()
                if ticks[d] in bound.terms
            }
            cut = bound.substitute(corner)
            if corner and not any(tick in cut.terms for tick in ticks[depth + 1 :]):
                yield cut

    return _cut(nest, loop, cuts, f"separate {loop}")


def trim(nest: Nest, loop: str) -> Nest:
    """Split off the ends of a loop, in which the loops inside it do not have their full ranges.

    for x in range(n):                 for x.head in range(1): ...
        for s in range(3):       ->    for x in range(1, n - 1):
            if 1 <= x + s <= n: ...        for s in range(3): ...
                                       for x.tail in range(n - 1, n): ...
    """
    depth = nest.depth(nest.loop(loop))

    def cuts(leaf: Leaf) -> Iterator[Linear]:
        ticks, bounds = leaf.outline
        inner = ticks[depth + 1 :]
        for bound in bounds:
            worst = bound
            for tick, own in product(inner, bounds):
                scale = worst.terms.get(tick, 0)
                is_own = [each for each in ticks if each in own.terms] == [tick]
                if is_own and own.terms[tick] * scale == abs(scale):
                    worst -= own * abs(scale)
            if worst != bound and not any(tick in worst.terms for tick in inner):
                yield worst

    return _cut(nest, loop, cuts, f"trim {loop}")


def split_at_pivot(nest: Nest, loop: str) -> Nest:
    """Split off the one iteration that writes what all the iterations read.

    for j in range(n):                 for j.head in range(k): ...
        A[j] = min(A[j], A[k])   ->    for j in range(k, k + 1): ...
                                       for j.tail in range(k + 1, n): ...
    """
    depth = nest.depth(nest.loop(loop))

    def cuts(leaf: Leaf) -> Iterator[Linear]:
        for gap in pivots(leaf, depth)[:1]:
            in_ticks = gap + (Linear.of(leaf.outline.ticks[depth]) - leaf.times[depth])
            yield from (in_ticks, -in_ticks)

    return _cut(nest, loop, cuts, f"split {loop} at its pivot")


def pivots(leaf: Leaf, depth: int) -> list[Linear]:
    """Forms that pass zero when the loop at `depth` writes an element that it always reads."""
    accesses = [access for access in leaf.statement.accesses if access.is_affine]
    inner = {value for time in leaf.times[depth + 1 :] for value in time.values()}
    return [
        (moving - fixed) * slope
        for write, read in product(accesses, repeat=2)
        if write.is_write and not read.is_write and write.buffer is read.buffer
        for moving, fixed in zip(write.forms, read.forms, strict=True)
        if (slope := leaf.slope(moving, depth) or 0) in (1, -1) and leaf.slope(fixed, depth) == 0
        if inner.isdisjoint((moving - fixed).values())
    ]


def _cut(nest: Nest, loop: str, cuts: Callable[[Leaf], Iterator[Linear]], action: str) -> Nest:
    """The middle part is where no cut is negative. Cuts are forms over a leaf's ticks."""
    old = nest.loop(loop)
    depth, names = nest.depth(old), nest.names()
    *_, own = ticks = leaves(old)[0].outline.ticks[: depth + 1]  # to stand for any leaf's
    found = {
        cut.substitute(dict(zip(leaf.outline.ticks, map(Linear.of, ticks), strict=False))): None
        for leaf in leaves(old)
        for cut in cuts(leaf)
        if leaf.outline.ticks[depth] in cut.terms
    }

    @cache
    def parts(domain: Domain, times: tuple[Linear, ...]) -> tuple[Domain, Domain, Domain]:
        at_times = dict(zip(ticks, times, strict=True))
        starts, ends = (
            [Constraint(cut.substitute(at_times)) for cut in found if cut.terms[own] * sign > 0]
            for sign in (1, -1)
        )
        started = domain.where(starts)
        return domain.unless(starts), started.where(ends), started.unless(ends)

    def part(number: int) -> tuple[Node, ...]:
        def restrict(leaf: Leaf) -> Leaf | None:
            pieces = parts(leaf.domain, leaf.times[: depth + 1])
            return None if pieces[number].is_empty else replace(leaf, domain=pieces[number])

        return map_leaves([old], restrict)

    known = {*ticks, *nest.parameters.names}
    used = {value for cut in found for value in cut.values()} - known
    # A cut that was made for one statement may speak of iterators that another lacks.
    can_follow = all(used <= set(leaf.domain.iterators) for leaf in leaves(old))
    if not (found and can_follow and (middle := part(1))):
        raise ScheduleError(action, Refusal("it has no such part", old.location))
    head, tail = part(0), part(2)
    if refusal := check_reorder(nest, [old], [*head, *middle, *tail]):
        raise ScheduleError(action, refusal)
    taken = set(statements(*middle))

    def rename(leaf: Leaf) -> Leaf:
        if leaf.statement.name not in taken:
            taken.add(leaf.statement.name)
            return leaf
        return replace(leaf, statement=replace(leaf.statement, name=names.numbered("S")))

    def renamed(nodes: Sequence[Node], suffix: str) -> list[Node]:
        copies = (node for node in map_leaves(nodes, rename) if isinstance(node, Loop))
        return [names.relabel(replace(copy, name=loop + suffix)) for copy in copies]

    return nest.replaced(old, *renamed(head, ".head"), *middle, *renamed(tail, ".tail"))
