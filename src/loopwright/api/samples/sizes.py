"""Chooses the sizes that a caller left open, so that loops have work and subscripts fit.

All open sizes rise together, like water in joined vessels. One that meets a fixed extent stops
there; those that meet nothing stop at a moderate level. Each `?` then covers its subscripts.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from loopwright.dialects import builtin, func
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import IntegerType, MemRefType

from .ranges import Size
from .survey import Findings, is_integer, survey

SMALL = 3  # for offsets, steps and radii, which at full size would leave loops nothing to do
MODERATE = 100  # no multiple of a tile, so that edges are run too
HIGHEST = 1 << 24
MAX_ITERATIONS = 300_000  # the interpreter takes a few seconds over these


@dataclass(frozen=True)
class Choice:
    levels: dict[Size, int]  # no level is given for integers that are only data
    findings: Findings


def sizes_in(parameter: Value) -> list[Size]:
    type_ = parameter.type
    if not isinstance(type_, MemRefType):
        return [Size(parameter)] if is_integer(type_) else []
    extents = [Size(parameter, axis) for axis, n in enumerate(type_.shape) if n is None]
    return extents + ([Size(parameter)] if is_integer(type_.element) else [])


def choose_sizes(
    module: builtin.Module, function: func.Func, given: Mapping[Size, range], ceiling: int = HIGHEST
) -> Choice:
    """No size rises past `ceiling`, though an extent may exceed it to cover its subscripts."""
    return _Chooser(module, function, given, ceiling).choose()


class _Chooser:
    def __init__(
        self, module: builtin.Module, function: func.Func, given: Mapping[Size, range], ceiling: int
    ) -> None:
        self.module = module
        self.function = function
        self.given = given
        self.ceiling = ceiling
        sizes = [size for parameter in function.body.arguments for size in sizes_in(parameter)]
        self.open = [size for size in sizes if size not in given]
        self.settled: dict[Size, int] = {}

    def choose(self) -> Choice:
        controlling = self.survey(MODERATE).controlling
        extents = [size for size in self.open if size.axis is not None]
        rising = [size for size in self.open if size in controlling]
        for size in rising * 2:  # a small step helps only once the start is small
            self.keep_small_if_better(size)
        while rising := [size for size in rising if size not in self.settled]:
            self.raise_together(rising)
        findings = self.cover_subscripts(extents)
        return Choice(dict.fromkeys(extents, SMALL) | self.settled, findings)

    def survey(self, level: int) -> Findings:
        """What happens with all unsettled sizes at `level`."""
        values = {size: _values(size, self.settled.get(size, level)) for size in self.open}
        return survey(self.module, self.function, {**self.given, **values})

    def keep_small_if_better(self, size: Size) -> None:
        def flaws() -> int:
            findings = self.survey(MODERATE)
            negative = [demand for demand in findings.demands if -math.inf < demand.least < 0]
            return findings.idleness + len(negative)

        before = flaws()
        if before and size not in self.settled:
            self.settled[size] = SMALL
            if flaws() >= before:
                del self.settled[size]

    def raise_together(self, rising: list[Size]) -> None:
        """Settle the sizes that first meet a fixed extent, or all if none does."""
        # What overruns at 1 is beyond help, or is only our estimate, unless it runs and fits at 0.
        cured = {demand.op for demand in self.survey(0).demands} - self.overruns(0).keys()
        hopeless = self.overruns(1).keys() - cured

        def blocked(level: int) -> list[Size]:
            blamed = [sizes for op, sizes in self.overruns(level).items() if op not in hopeless]
            return [size for size in rising if any(size in sizes for sizes in blamed)]

        if blocked(HIGHEST):
            level = _last_before(blocked, 0, HIGHEST)
            rising = blocked(level + 1) or rising
        else:
            fixed_work = self.survey(SMALL).iterations
            budget = max(MAX_ITERATIONS, fixed_work)
            level = _last_before(lambda n: self.survey(n).iterations > budget, SMALL, MODERATE)
        self.settled |= {size: min(level, self.ceiling, _highest(size)) for size in rising}

    def overruns(self, level: int) -> dict[Operation, set[Size]]:
        """The ops that exceed an extent which is no longer ours to choose, and the sizes why."""
        found: dict[Operation, set[Size]] = {}
        for op, axis, _, most, sizes in self.survey(level).demands:
            is_fixed = axis.size not in self.open or axis.size in self.settled
            extent = axis.extent.form.as_constant
            if is_fixed and extent is not None and extent <= most < math.inf:
                found.setdefault(op, set()).update(sizes)
        return found

    def cover_subscripts(self, extents: list[Size]) -> Findings:
        """Grow the extents to fit. A loop up to one that grew may ask more of another."""
        for _ in range(len(extents) + 1):
            findings, before = self.survey(MODERATE), dict(self.settled)
            for demand in findings.demands:
                size = demand.axis.size
                if size in extents and not (size in demand.sizes and size in self.settled):
                    needed = int(demand.most) + 1 if math.isfinite(demand.most) else None
                    self.grow(size, needed)
            if self.settled == before:
                break
        return findings

    def grow(self, size: Size, needed: int | None) -> None:
        if needed is not None:
            self.settled[size] = max(self.settled.get(size, 0), needed)
        elif size not in self.settled:
            self.settled[size] = MODERATE


def _values(size: Size, level: int) -> range:
    """The elements of an array stay below its level. Any other size equals it."""
    is_elements = size.axis is None and isinstance(size.parameter.type, MemRefType)
    return range(level) if is_elements else range(level, level + 1)


def _highest(size: Size) -> int:
    type_ = size.parameter.type
    type_ = type_.element if isinstance(type_, MemRefType) else type_
    if size.axis is None and isinstance(type_, IntegerType):
        return (1 << type_.width - 1) - 1
    return HIGHEST


def _last_before(stops: Callable[[int], object], low: int, high: int) -> int:
    """The last level from `low` to `high` that comes before the first which `stops`."""
    return low + bisect_left(range(low + 1, high + 1), True, key=lambda n: bool(stops(n)))
