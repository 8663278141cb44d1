"""Lining up the iterations of one nest with those of a later one that touch the same data.

These are guesses, which the caller checks: any function of the first nest's times is a schedule.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, reduce
from itertools import product

import islpy as isl

from loopwright.analysis.dependence import elements
from loopwright.analysis.domain import INPUT, OUTPUT, PARAMETER, Domain
from loopwright.analysis.nest import Leaf, Loop, Nest, band, leaves
from loopwright.analysis.statement import Access
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX

Alignment = tuple[Linear, ...]  # a time in each of the second nest's outer loops, over `times`
Use = tuple[Leaf, Access]

GUESSES_PER_DEPTH = 3


class Aligner:
    def __init__(self, nest: Nest, first: Loop, second: Loop) -> None:
        self.nest, self.first, self.second = nest, first, second
        self.top = nest.depth(first)
        # They stand for a time in the loops around `first`, and then in those of its band.
        self.times = tuple(Value(INDEX) for _ in range(self.top + len(band(first))))

    def by_reuse(self) -> list[Alignment]:
        """Each iteration goes with the first one that shares its data. The deepest come first."""
        shared = [
            (one, other)
            for one, other in product(_uses(self.first), _uses(self.second))
            if one[1].buffer is other[1].buffer
        ]
        dependent = [pair for pair in shared if any(access.is_write for _, access in pair)]
        found = dict.fromkeys(
            alignment[:depth]
            for pair in dependent or shared
            for alignment in self._meetings(*pair)
            for depth in range(1, len(alignment) + 1)
        )

        def rank(alignment: Alignment) -> list[int]:
            """The earliest use is the one to be in time for. Two readers need no shift at all."""
            return [form.constant if dependent else abs(form.constant) for form in alignment]

        return [
            alignment
            for depth in range(len(band(self.second)), 0, -1)
            for alignment in sorted((a for a in found if len(a) == depth), key=rank)[
                :GUESSES_PER_DEPTH
            ]
        ]

    def in_step(self) -> list[Alignment]:
        """Each iteration goes with the one that has the same numbers. The deepest come first."""
        own = tuple(map(Linear.of, self.times[self.top :]))[: len(band(self.second))]
        return [own[:depth] for depth in range(len(own), 0, -1)]

    def remaining(self, alignment: Alignment) -> list[int]:
        """The depths of the first band's loops that still have a choice, once aligned."""
        known = [*map(Linear.of, self.times[: self.top]), *alignment]
        depths = []
        for depth, time in enumerate(map(Linear.of, self.times[self.top :]), start=self.top):
            if time in known:
                continue
            choices = self._domain.map(known).reverse().apply_range(self._domain.map([time]))
            if not choices.is_single_valued():
                known.append(time)
                depths.append(depth)
        return depths

    @cached_property
    def _domain(self) -> Domain:
        ranges = (leaf.schedule(len(self.times)).range() for leaf in leaves(self.first))
        return Domain(self.nest.parameters, self.times, reduce(isl.Set.union, ranges).coalesce())

    def _meetings(self, one: Use, other: Use) -> Iterator[Alignment]:
        """When the second nest first touches an element that the first touches at `times`."""
        inner = band(self.second)
        touched = self._touched(one, len(self.times))
        meetings = touched.apply_range(self._touched(other, self.top + len(inner)).reverse())
        for depth in range(self.top):
            meetings = meetings.equate(INPUT, depth, OUTPUT, depth)
        soonest = meetings.project_out(OUTPUT, 0, self.top).lexmin_pw_multi_aff()
        pieces: list[isl.MultiAff] = []
        soonest.foreach_piece(lambda _, function: pieces.append(function))
        for piece in pieces:
            forms = [self._form(piece.get_aff(axis)) for axis in range(len(inner))]
            yield self._while_moving(forms, other[0])

    def _touched(self, use: Use, depth: int) -> isl.Map:
        leaf, access = use
        return leaf.schedule(depth).reverse().apply_range(elements(leaf.domain, access))

    def _while_moving(self, forms: list[Linear], leaf: Leaf) -> Alignment:
        """To put all of one nest into a single iteration of a loop would bring nothing nearer."""
        for axis, form in enumerate(forms):
            is_fixed = set(form.values()).isdisjoint(self.times[self.top :])
            if is_fixed and leaf.domain.extent(leaf.times[self.top + axis]) != 1:
                return tuple(forms[:axis])
        return tuple(forms)

    def _form(self, function: isl.Aff) -> Linear:
        """The floor of an isl function of `times`."""
        denominator = function.get_denominator_val()
        whole = function.scale_val(denominator)
        names = [whole.get_dim_name(PARAMETER, i) or "" for i in range(whole.dim(PARAMETER))]
        parameters = [self.nest.parameters.values[name] for name in names]
        form = Linear.of(whole.get_constant_val().to_python())
        for kind, values in ((INPUT, self.times), (PARAMETER, parameters)):
            for i, value in enumerate(values):
                form += Linear.of(value) * whole.get_coefficient_val(kind, i).to_python()
        for i in range(whole.dim(isl.dim_type.div)):
            if scale := whole.get_coefficient_val(isl.dim_type.div, i).to_python():
                form += self._form(whole.get_div(i)) * scale
        return form // denominator.to_python()


def _uses(loop: Loop) -> list[Use]:
    """One access for each different part of a buffer that the loop reads or writes."""
    found: dict[object, Use] = {}
    for leaf in leaves(loop):
        for access in leaf.statement.accesses:
            if access.coordinates and None not in access.coordinates:
                key = access.buffer, access.coordinates, access.is_write
                found.setdefault(key, (leaf, access))
    return list(found.values())
