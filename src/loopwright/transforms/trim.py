"""Index-set splitting that cuts off the ends of a loop, where inner loops are clipped."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from loopwright.analysis.domain import Domain
from loopwright.analysis.nest import Leaf, Nest, Node, leaves, map_leaves
from loopwright.ir.linear import Constraint, Linear

from .refusal import Refusal, ScheduleError
from .reorder import check_reorder


def trim(nest: Nest, loop: str) -> Nest:
    """Split a loop, so that in its middle part the inner loops have their full ranges.

    for x in range(n):                 for x_1 in range(1): ...
        for s in range(3):       ->    for x in range(1, n - 1):
            if 1 <= x + s <= n: ...        for s in range(3): ...
                                       for x_2 in range(n - 1, n): ...

    The ends become statements of their own, so that later steps can treat them differently.
    """
    old = nest.loop(loop)
    depth, names = nest.depth(old), nest.names()
    first, *others = leaves(old)
    starts, ends = list[Constraint](), list[Constraint]()
    for leaf in first, *others:
        for cut in _cuts(leaf, depth):
            (starts if (leaf.slope(cut, depth) or 0) > 0 else ends).append(Constraint(cut))
    is_shared = all(leaf.times[: depth + 1] == first.times[: depth + 1] for leaf in others)

    @cache
    def parts(domain: Domain) -> tuple[Domain, Domain, Domain]:
        started = domain.where(starts)
        return domain.unless(starts), started.where(ends), started.unless(ends)

    if not (is_shared and (starts or ends)) or any(
        parts(e.domain)[1].is_empty for e in leaves(old)
    ):
        refusal = Refusal("it has no middle part in which inner loops are whole", old.location)
        raise ScheduleError(f"trim {loop}", refusal)

    def part(number: int) -> tuple[Node, ...]:
        def restrict(leaf: Leaf) -> Leaf | None:
            domain = parts(leaf.domain)[number]
            return None if domain.is_empty else replace(leaf, domain=domain)

        copies = map_leaves([old], restrict)
        return copies if number == 1 else tuple(map(names.relabel, copies))

    def rename(leaf: Leaf) -> Leaf:
        return replace(leaf, statement=replace(leaf.statement, name=names.numbered("S")))

    head, middle, tail = map(part, range(3))
    if refusal := check_reorder(nest, old, [*head, *middle, *tail]):
        raise ScheduleError(f"trim {loop}", refusal)
    return nest.replaced(old, *map_leaves(head, rename), *middle, *map_leaves(tail, rename))


def _cuts(leaf: Leaf, depth: int) -> list[Linear]:
    """For each bound that ties inner loops to this one, where it holds for all their values."""
    known = {value for time in leaf.times[: depth + 1] for value in time.values()}
    inner = [value for value in leaf.domain.iterators if value not in known]
    bounds = leaf.domain.inequalities()
    cuts = []
    for bound in bounds:
        worst = bound
        for value in inner:
            scale = worst.terms.get(value, 0)
            for other in bounds:
                is_own = [v for v in leaf.domain.iterators if v in other.terms] == [value]
                if is_own and other.terms[value] * scale == abs(scale) != 0:
                    worst -= other * abs(scale)
                    break
        if worst != bound and leaf.slope(worst, depth) and not set(inner) & set(worst.values()):
            cuts.append(worst)
    return cuts
