"""The box around a set of elements, one axis at a time.

Each function takes a domain whose last iterator is a coordinate, and bounds it in terms of the
other iterators and the parameters.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import islpy as isl

from loopwright.ir.linear import Linear

from .domain import OUTPUT, Domain, greatest
from .forms import Range


class Window(NamedTuple):
    """The coordinate lies within `size` of `origin`. The size is None if no constant will do."""

    origin: Linear
    size: int | None


def along(footprint: isl.Map, axis: int) -> isl.Set:
    """The points of a map's domain, each followed by one coordinate of its images."""
    single = footprint.project_out(OUTPUT, axis + 1, footprint.dim(OUTPUT) - axis - 1)
    return single.project_out(OUTPUT, 0, axis).wrap().flatten()


def bounds(domain: Domain) -> Range:
    """A range that holds the coordinate. A side on which no form bounds it is left empty."""
    place = Linear.of(iterator := domain.iterators[-1])
    lower, upper = [], []
    for form in domain.inequalities():
        if (scale := form.terms.get(iterator, 0)) > 0:
            lower.append((place * scale - form).ceildiv(scale))
        elif scale < 0:
            upper.append((form - place * scale) // -scale + 1)
    return Range(lower, upper, 1)


def shortest_window(domain: Domain, origins: Sequence[Linear]) -> Window:
    """`origins` are lower bounds of the coordinate. Of equally good ones the simplest wins."""
    place = Linear.of(domain.iterators[-1])
    ordered = sorted(origins, key=lambda origin: len(origin.terms))
    limits = [greatest(domain.map([place - origin]).range()) for origin in ordered]
    sizes = [(limit + 1, i) for i, limit in enumerate(limits) if limit is not None]
    if not sizes:
        return Window(ordered[0], None)
    size, best = min(sizes)
    return Window(ordered[best], size)
