"""Arithmetic intensity, and the speed that it allows: the roofline model of Williams et al."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import islpy as isl

from loopwright.analysis.dependence import elements
from loopwright.analysis.nest import Nest, leaves
from loopwright.dialects import arith
from loopwright.ir.core import Value
from loopwright.ir.types import MemRefType, ScalarType
from loopwright.optimizer import cost
from loopwright.targets.cpu import Cpu

from .sizes import at_sizes, volume

MEMORY_BYTES_PER_CYCLE = 4  # what one core of a recent CPU draws from main memory, roughly


@dataclass(frozen=True)
class Roofline:
    """Estimates for one run of a nest on one core. Speeds are operations a cycle."""

    operations: int
    accessed_bytes: int  # by all loads and stores
    distinct_bytes: int  # if each element is read once at most, and written once at most
    peak: int
    bandwidth: int = MEMORY_BYTES_PER_CYCLE

    @property
    def least_intensity(self) -> float:
        """Operations a byte, if nothing stays in a cache."""
        return self.operations / self.accessed_bytes

    @property
    def greatest_intensity(self) -> float:
        return self.operations / self.distinct_bytes

    @property
    def ridge(self) -> float:
        return self.peak / self.bandwidth

    def speed(self, intensity: float) -> float:
        return min(self.peak, intensity * self.bandwidth)

    def __str__(self) -> str:
        least, greatest = self.least_intensity, self.greatest_intensity
        if least >= self.ridge:
            verdict = "arithmetic is the limit"
        elif greatest >= self.ridge:
            verdict = "arithmetic is the limit if data is reused from the cache"
        else:
            verdict = "memory is the limit, unless the data is in the cache already"
        return (
            f"{least:.3g} operations a byte with no reuse, and {greatest:.3g} with all; "
            f"the ridge is at {self.ridge:.3g}, so {verdict}"
        )


def roofline_of(nest: Nest, sizes: Mapping[Value, int], cpu: Cpu) -> Roofline | None:
    """None for a nest that does no arithmetic, or touches no memory."""
    operations = accessed = 0
    reached: dict[tuple[Value, bool], list[isl.Set]] = {}
    unplaced = 0  # bytes of accesses that may be anywhere, so may never meet
    for leaf in leaves(*nest.body):
        instances = volume(at_sizes(leaf.domain.points, nest.parameters, sizes))
        arithmetic = [op for op in cost.operations(leaf) if isinstance(op, arith.Elementwise)]
        operations += instances * len(arithmetic)
        for access in leaf.statement.accesses:
            if not isinstance(buffer := access.buffer, Value):
                continue
            accessed += instances * _element_bytes(buffer)
            if access.coordinates is None or None in access.coordinates:
                unplaced += instances * _element_bytes(buffer)
            else:
                touched = at_sizes(elements(leaf.domain, access).range(), nest.parameters, sizes)
                reached.setdefault((buffer, access.is_write), []).append(touched)
    distinct = unplaced + sum(
        volume(reduce(isl.Set.union, parts)) * _element_bytes(buffer)
        for (buffer, _), parts in reached.items()
    )
    if not (operations and distinct):
        return None
    peak = cost.lanes(leaves(*nest.body), cpu) * cpu.operations_per_cycle
    return Roofline(operations, max(accessed, distinct), distinct, peak)


def _element_bytes(buffer: Value) -> int:
    element = buffer.type.element if isinstance(buffer.type, MemRefType) else None
    return max(element.width // 8, 1) if isinstance(element, ScalarType) else 8
