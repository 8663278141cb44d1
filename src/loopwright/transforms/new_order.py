"""Asking the dependence test about a rewrite that reorders iterations in the IR, not in a nest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import islpy as isl

from loopwright.analysis.alias import MemoryModel, is_allocation, root_of
from loopwright.analysis.dependence import Dependence, dependence
from loopwright.analysis.domain import Domain, work_limit
from loopwright.analysis.extraction import extract
from loopwright.analysis.nest import leaves
from loopwright.analysis.statement import Access, Temporary
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import Location
from loopwright.ir.linear import Linear

from .refusal import Refusal, reversal

MAX_ACCESSES = 1000
MAX_ISL_OPERATIONS = 5_000_000


class Instances(NamedTuple):
    """An op that touches memory, and the iterations in which it does."""

    op: Operation
    domain: Domain

    def at(self, *forms: Linear | Value) -> isl.Map:
        """From each instance to the values of the forms in it."""
        return self.domain.map(map(Linear.of, forms))


Upset = Callable[[Instances, Instances], isl.Map]


def check_new_order(
    band: Sequence[ForLoop],
    memory: MemoryModel,
    upset: Upset,
    explain: Callable[[Dependence, Location | None], Refusal] = reversal,
) -> Refusal | None:
    """Whether memory allows a new order of the iterations of nested loops.

    `upset` gives the pairs of instances of two ops where the first may no longer run first.
    Carried values are left to the caller.
    """
    location = band[0].location
    try:
        with work_limit(MAX_ISL_OPERATIONS):
            nest = extract(band[:1], memory, any_range=True)
            sites = [
                (leaf, access, Instances(access.op, leaf.domain))
                for leaf in leaves(*nest.body)
                for access in leaf.statement.accesses
                if not isinstance(access.buffer, Temporary)
            ]
            if not any(access.is_write for _, access, _ in sites):
                return None
            if len(sites) > MAX_ACCESSES:
                return Refusal(f"it has more than {MAX_ACCESSES} accesses to compare", location)
            if any(loop.iv not in leaf.domain.iterators for leaf, *_ in sites for loop in band):
                return Refusal("the order of its iterations cannot be analysed", location)
            for (source, first, early), (target, second, late) in product(sites, sites):
                found = dependence(nest, source, first, target, second)
                if not found or (_is_private(first, band[-1]) and _is_private(second, band[-1])):
                    continue
                if broken := found.restricted(upset(early, late)):
                    return explain(broken, location)
    except isl.Error:
        return Refusal("analysing it takes too long", location)
    return None


def _is_private(access: Access, loop: ForLoop) -> bool:
    """Whether each iteration allocates the buffer afresh."""
    buffer = root_of(access.buffer) if isinstance(access.buffer, Value) else None
    return buffer is not None and is_allocation(buffer) and loop.defines(buffer)
