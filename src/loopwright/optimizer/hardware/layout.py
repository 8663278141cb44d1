"""How a kernel's iterations are laid out in time: in tiles, which pipelines run through."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

from loopwright.analysis.dependence import Distance

from .kernel import Axis, Carried, Vector


class Tile(NamedTuple):
    """What one iteration of a pipeline covers."""

    factors: Vector  # the copies along each axis
    stepping: frozenset[int]  # the axes that take more than one tile
    pipelined: frozenset[int]  # those of them that the pipeline itself runs through
    sliding: int | None  # the axis along which loaded values are passed on in registers


@dataclass(frozen=True)
class Layout:
    axes: Sequence[Axis]
    factors: Vector  # the copies along each axis
    order: Vector  # of the loops over tiles, outermost first; an axis of one tile has none
    depth: int  # how many of the innermost are one pipeline
    slides: bool  # loaded values are passed on from iteration to iteration

    @property
    def tile(self) -> Tile:
        sliding = self.order[-1] if self.slides else None
        return Tile(self.factors, frozenset(self.order), frozenset(self.pipelined), sliding)

    @cached_property
    def pipelined(self) -> dict[int, float]:
        """The axes that the pipeline runs through, with their tiles. Flattening pads them."""
        inner = self.order[-self.depth :]
        return {n: tiles(self.axes[n], self.factors[n], is_padded=self.depth > 1) for n in inner}

    @cached_property
    def runs(self) -> float:
        outer = self.order[: -self.depth]
        return prod(tiles(self.axes[n], self.factors[n], is_padded=False) for n in outer)

    def cycles(self, ii: int, latency: float) -> float:
        return self.runs * ((prod(self.pipelined.values()) - 1) * ii + latency)

    def links(self, carried: Carried) -> int:
        """How often a recurrence goes round within one tile."""
        gaps = list(zip(carried.gaps, self.factors, strict=True))
        loose = prod(factor for gap, factor in gaps if gap != (0, 0) and not _nearest(gap))
        steps = [-(-factor // abs(_nearest(gap))) for gap, factor in gaps if _nearest(gap)]
        return loose * min(steps, default=1)

    def distance(self, carried: Carried) -> float | None:
        """The fewest iterations of the pipeline that a dependence spans, if it spans any."""
        stride, spans = 1.0, {0.0}
        for axis in reversed(self.order):
            gap, factor = carried.gaps[axis], self.factors[axis]
            nearest = _nearest(gap)
            steps = {nearest // factor, -(-nearest // factor)}
            if count := self.pipelined.get(axis):
                if gap != (0, 0) and not nearest:
                    steps |= {1, 1 - round(count) if gap.least is None else gap.least // factor}
                spans = {span + step * stride for span in spans for step in steps}
                stride *= count
            elif 0 not in steps:
                return None
        return min((span for span in spans if span > 0), default=None)


def tiles(axis: Axis, factor: int, is_padded: bool = True) -> float:
    if axis.extent is None:
        return max(axis.trips / factor + (factor > 1) / 2, 2)
    whole = -(-axis.extent // factor)
    return whole if is_padded else max(1, min(whole, (axis.trips + factor - 1) / factor))


def is_kept(carried: Carried, factors: Vector, order: Vector) -> bool:
    """Whether the dependence surely runs forwards from tile to tile, or stays within one."""
    for axis in order if carried.is_binding else ():
        least = carried.gaps[axis].least
        if least is None or least < 0:
            return False
        if least >= factors[axis]:
            break
    return True


def _nearest(gap: Distance) -> int:
    if gap.least is not None and gap.least > 0:
        return gap.least
    return gap.greatest if gap.greatest is not None and gap.greatest < 0 else 0
