"""Arithmetic intensity, and the speed that it allows: the roofline model of Williams et al."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from math import ceil, floor, log10

import islpy as isl

from loopwright.analysis.dependence import elements
from loopwright.analysis.nest import Nest, leaves
from loopwright.dialects import arith
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import INDEX, MemRefType, ScalarType
from loopwright.optimizer import cost
from loopwright.targets.cpu import Cpu

from .sizes import Sizes, at_sizes, instances, volume

MEMORY_BYTES_PER_CYCLE = 4  # what one core of a recent CPU draws from main memory, roughly


@dataclass(frozen=True)
class Roofline:
    """Estimates for one run of a nest on one core. Speeds are operations a cycle."""

    operations: int
    accessed_bytes: int  # by all loads and stores
    distinct_bytes: int  # if each element is read once at most, and written once at most
    peak: int  # in vectors
    scalar_peak: int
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

    def decades(self) -> tuple[range, range]:
        """The powers of ten that a chart must span, of intensity and of speed."""
        low = floor(log10(min(self.least_intensity / 1.5, 0.1)))
        high = ceil(log10(max(self.greatest_intensity, self.ridge) * 1.5))
        slowest, fastest = floor(log10(self.speed(10.0**low))), ceil(log10(self.peak * 1.5))
        return range(low, high + 1), range(slowest, fastest + 1)


def roofline_of(nest: Nest, sizes: Sizes, cpu: Cpu) -> Roofline | None:
    """None for a nest that does no arithmetic, or touches no memory."""
    operations = accessed = 0
    reached: dict[tuple[Value, bool], list[isl.Set]] = {}
    unplaced = 0  # bytes of accesses that may be anywhere, so may never meet
    for leaf in leaves(*nest.body):
        runs = instances(leaf, sizes)
        arithmetic = [op for op in cost.operations(leaf) if _is_arithmetic(op)]
        operations += runs * len(arithmetic)
        for access in leaf.statement.accesses:
            if not isinstance(buffer := access.buffer, Value):
                continue
            accessed += runs * _element_bytes(buffer)
            if access.coordinates is None or None in access.coordinates:
                unplaced += runs * _element_bytes(buffer)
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
    return Roofline(operations, max(accessed, distinct), distinct, peak, cpu.operations_per_cycle)


def _is_arithmetic(op: Operation) -> bool:
    """Working out a subscript is not."""
    values = *op.operands, *op.results
    return isinstance(op, arith.Elementwise) and all(value.type != INDEX for value in values)


def _element_bytes(buffer: Value) -> int:
    element = buffer.type.element if isinstance(buffer.type, MemRefType) else None
    return max(element.width // 8, 1) if isinstance(element, ScalarType) else 8
