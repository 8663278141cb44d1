"""Asking the dependence test about a rewrite that reorders iterations in the IR, not in a nest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import islpy as isl

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.dependence import Dependence, dependence
from loopwright.analysis.domain import Domain
from loopwright.analysis.extraction import extract
from loopwright.analysis.nest import leaves
from loopwright.analysis.statement import Temporary
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import Location
from loopwright.ir.linear import Linear

from .limits import check_size, checked_within_limits
from .refusal import Refusal, reversal


class Instances(NamedTuple):
    """An op that touches memory, and the iterations in which it does."""

    op: Operation
    domain: Domain

    def at(self, *forms: Linear | Value) -> isl.Map:
        """From each instance to the values of the forms in it."""
        return self.domain.map(map(Linear.of, forms))


Upset = Callable[[Instances, Instances], isl.Map]
Explain = Callable[[Dependence, Location | None], Refusal]


def check_new_order(
    band: Sequence[ForLoop],
    memory: MemoryModel,
    upset: Upset,
    explain: Explain = reversal,
) -> Refusal | None:
    """Whether memory allows a new order of the iterations of nested loops.

    `upset` gives the pairs of instances of two ops where the first may no longer run first.
    Carried values are left to the caller.
    """
    return check_size(band[0]) or checked_within_limits(
        band[0], lambda: _check_dependences(band, memory, upset, explain)
    )


def _check_dependences(
    band: Sequence[ForLoop], memory: MemoryModel, upset: Upset, explain: Explain
) -> Refusal | None:
    nest, location = extract(band[:1], memory, any_range=True), band[0].location
    # Statements do not keep their ops' places, so accesses that look alike are not alike here.
    sites = [
        (leaf, access)
        for leaf in leaves(*nest.body)
        for access in leaf.statement.accesses
        if not isinstance(access.buffer, Temporary)
    ]
    if not any(access.is_write for _, access in sites):
        return None
    if any(loop.iv not in leaf.domain.iterators for leaf, _ in sites for loop in band):
        return Refusal("the order of its iterations cannot be analysed", location)
    for (source, first), (target, second) in product(sites, sites):
        found = dependence(nest, source, first, target, second)
        if not found or (first.is_private_to(band[-1]) and second.is_private_to(band[-1])):
            continue
        pairs = upset(Instances(first.op, source.domain), Instances(second.op, target.domain))
        if broken := found.restricted(pairs):
            return explain(broken, location)
    return None
