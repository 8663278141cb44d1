"""How much room each temporary needs under a nest's present order.

If every element of a temporary is used within one iteration of some loop, the iterations can take
turns with one buffer, as large as a box around what each of them uses. That shrinks an expanded
scalar back to a scalar, and a packed array to one tile.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import islpy as isl

from loopwright.ir.core import Value
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX

from .box import along, bounds, shortest_window
from .domain import OUTPUT, Domain, parse_map
from .nest import Leaf, Loop, Nest, leaves
from .statement import Access, Temporary

NO_BOX = "cannot find a box around the elements of a temporary"


@dataclass(frozen=True)
class Axis:
    """Coordinate `number` of a temporary lies within `size` of `origin`."""

    number: int
    origin: Linear
    size: int | isl.PwAff


@dataclass(frozen=True)
class Storage:
    times: tuple[Value, ...]  # in origins, these stand for the times of the loops that take turns
    axes: tuple[Axis, ...]  # those on which more than one element is live
    owner: Loop | None  # the loop whose iterations, being simultaneous, each need a buffer

    def subscripts(self, access: Access, times: Sequence[Linear]) -> list[Linear]:
        now = dict(zip(self.times, times, strict=False))
        return [access.forms[axis.number] - axis.origin.substitute(now) for axis in self.axes]


def plan_storage(nest: Nest) -> dict[Temporary, Storage]:
    uses: dict[Temporary, dict[tuple[Leaf, tuple[Linear, ...]], None]] = {}
    for leaf in leaves(*nest.body):
        for access in leaf.statement.accesses:
            if isinstance(access.buffer, Temporary):
                uses.setdefault(access.buffer, {})[leaf, access.forms] = None
    return {temporary: _storage(nest, list(found)) for temporary, found in uses.items()}


def _storage(nest: Nest, uses: list[tuple[Leaf, tuple[Linear, ...]]]) -> Storage:
    shared = nest.common_loops([leaf for leaf, _ in uses])
    # The lanes of a vector need elements side by side, not a buffer each.
    in_lanes = (i for i, loop in enumerate(shared) if loop.mode and loop.mode.kind == "vector")
    depth = next(in_lanes, len(shared))
    parts = [leaf.schedule(depth).reverse().apply_range(leaf.domain.map(at)) for leaf, at in uses]
    footprint = reduce(isl.Map.union, parts).coalesce()
    while depth and not footprint.is_injective():
        depth -= 1
        footprint = footprint.project_out(isl.dim_type.in_, depth, 1).coalesce()

    times, place = tuple(Value(INDEX) for _ in range(depth)), Value(INDEX)
    axes = [
        _axis(number, Domain(nest.parameters, (*times, place), along(footprint, number)))
        for number in range(footprint.dim(OUTPUT))
    ]
    owner = next((loop for loop in reversed(shared[:depth]) if loop.mode), None)
    live = tuple(axis for axis in axes if not isinstance(axis.size, int) or axis.size > 1)
    return Storage(times, live, owner)


def _convex_hull(domain: Domain) -> Domain:
    """Where each piece has a lower bound of its own, as i and j, only this finds one for all."""
    hull = domain.points.remove_divs().polyhedral_hull().to_set()
    return Domain(domain.parameters, domain.iterators, hull)


def _axis(number: int, domain: Domain) -> Axis:
    """The shortest interval that holds the last iterator of `domain`, given the others."""
    if not (origins := bounds(domain).lower or bounds(_convex_hull(domain)).lower):
        raise LoopwrightError(NO_BOX)
    origin, size = shortest_window(domain, origins)
    if size is not None:
        return Axis(number, origin, size)
    offsets = domain.map([Linear.of(domain.iterators[-1]) - origin]).range()
    greatest = offsets.dim_max(0)
    nothing = isl.PwAff.zero_on_domain(isl.LocalSpace.from_space(greatest.get_domain_space()))
    length = greatest.add_constant_val(1).union_max(nothing).coalesce()
    # Memory safety rests on this, and isl gets some maxima wrong where floors nest.
    ends = isl.Set.from_pw_aff(length)
    if not offsets.is_subset(ends.apply(parse_map("{ [end] -> [offset] : offset < end }"))):
        raise LoopwrightError(NO_BOX)
    return Axis(number, origin, length)
