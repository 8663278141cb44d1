"""Changing a loop's variable, so that a scatter is seen to be a gather."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from loopwright.analysis.domain import Domain
from loopwright.analysis.nest import Leaf, Nest, leaves, map_leaves
from loopwright.analysis.statement import Apply, substitute
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear

from .refusal import Refusal, ScheduleError


def reindex(nest: Nest, loop: str, by: str, factor: int = 1) -> Nest:
    """Count a loop from a multiple of an outer one. Unlike `skew`, it rewrites the subscripts.

    for i:                                  for i:
        for j in range(n):          ->          for j in range(i, i + n):
            C[i + j] += A[i] * B[j]                 C[j] += A[i] * B[j - i]
    """
    old, outer = nest.loop(loop), nest.loop(by)
    depth, level = nest.depth(old), nest.depth(outer)
    if cause := _obstacle(nest, loop, by):
        raise ScheduleError(f"count {loop} from {by}", Refusal(cause, old.location))

    @cache
    def moved(domain: Domain, own: Value, start: Linear) -> Domain:
        forms = (Linear.of(each) + (start if each is own else 0) for each in domain.iterators)
        return domain.restricted(domain.map(forms).range())

    def change(leaf: Leaf) -> Leaf:
        own, start = leaf.iterator(depth), leaf.times[level] * factor
        assert own
        domain = moved(leaf.domain, own, start)
        roots = substitute(leaf.statement.roots, {own: Linear.of(own) - start})
        return Leaf(replace(leaf.statement, domain=domain, roots=roots), domain, leaf.times)

    return nest.replaced(old, *map_leaves([old], change))


def _obstacle(nest: Nest, loop: str, by: str) -> str | None:
    old, outer = nest.loop(loop), nest.loop(by)
    if outer not in nest.path(old):
        return f"{by} is not around it"
    for leaf in leaves(old):
        if {*leaf.times} != {*map(Linear.of, leaf.domain.iterators)} or old.step != 1:
            return "a loop around its statements is tiled or skewed, or its step is not 1"
        nodes = leaf.statement.nodes
        if leaf.statement.temporaries or any(isinstance(n, Apply) and n.accesses for n in nodes):
            return "it carries values, or holds ops with effects of their own"
    return None
