"""How far a program's integers range once its sizes are chosen, and which sizes decide that.

An integer is a linear form over variables, each between two forms of older variables. Putting
bounds for variables, newest first, gives its extremes, exactly so in triangular nests. These are
estimates for making up data: nothing is proved with them.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX


class Size(NamedTuple):
    """A number that the caller decides: an axis's extent, or with no axis, an integer argument
    or the limit of the elements of an integer array."""

    parameter: Value
    axis: int | None = None


@dataclass(frozen=True, slots=True)
class Quantity:
    form: Linear
    sizes: frozenset[Size] = frozenset()  # those that it depends on

    @staticmethod
    def of(number: int) -> Quantity:
        return Quantity(Linear.of(number))

    def __add__(self, other: Quantity | int) -> Quantity:
        other = Quantity.of(other) if isinstance(other, int) else other
        return Quantity(self.form + other.form, self.sizes | other.sizes)

    def __neg__(self) -> Quantity:
        return Quantity(-self.form, self.sizes)

    def __sub__(self, other: Quantity | int) -> Quantity:
        return self + -other


def sizes_of(quantities: Iterable[Quantity]) -> frozenset[Size]:
    return frozenset().union(*(quantity.sizes for quantity in quantities))


class Ranges:
    """The variables made so far. An extreme that is not known is infinite."""

    def __init__(self) -> None:
        self._bounds: list[tuple[Linear | None, Linear | None]] = []  # by the variable's index

    def variable(
        self, lowers: Sequence[Quantity] = (), uppers: Sequence[Quantity] = ()
    ) -> Quantity:
        """A new variable within these inclusive bounds, of which the tightest are kept."""
        lower = max(lowers, key=self.least).form if lowers else None
        upper = min(uppers, key=self.most).form if uppers else None
        self._bounds.append((lower, upper))
        variable = Value(INDEX, index=len(self._bounds) - 1)
        return Quantity(Linear.of(variable), sizes_of([*lowers, *uppers]))

    def between(self, least: float, most: float, *sources: Quantity) -> Quantity:
        lowers, uppers = (
            [Quantity.of(int(end))] if abs(end) < 2**64 else [] for end in (least, most)
        )
        return Quantity(self.variable(lowers, uppers).form, sizes_of(sources))

    def unknown(self, *sources: Quantity) -> Quantity:
        return self.between(-math.inf, math.inf, *sources)

    def most(self, quantity: Quantity, facts: Iterable[Quantity] = ()) -> float:
        """The greatest value, given `facts` that are not negative."""
        if helped := [self.most(quantity + fact) for fact in facts]:
            return min(self.most(quantity), *helped)
        form = quantity.form
        while form.terms:
            newest = max(form.values(), key=lambda variable: variable.index)
            lower, upper = self._bounds[newest.index]
            bound = upper if form.terms[newest] > 0 else lower
            if bound is None:
                return math.inf
            form = form.substitute({newest: bound})
        return form.constant if abs(form.constant) < 2**64 else math.inf

    def least(self, quantity: Quantity, facts: Iterable[Quantity] = ()) -> float:
        return -self.most(-quantity, facts)

    # Operations on two quantities

    def either(self, a: Quantity, b: Quantity) -> Quantity:
        least, most = min(self.least(a), self.least(b)), max(self.most(a), self.most(b))
        return self.between(least, most, a, b)

    def minimum(self, a: Quantity, b: Quantity) -> Quantity:
        return self.variable([self.either(a, b)], [a, b])

    def maximum(self, a: Quantity, b: Quantity) -> Quantity:
        return -self.minimum(-a, -b)

    def product(self, a: Quantity, b: Quantity) -> Quantity:
        for factor, other in (a, b), (b, a):
            if factor.form.as_constant is not None and abs(factor.form.constant) < 2**64:
                return Quantity(other.form * factor.form.constant, a.sizes | b.sizes)
        corners = [x * y if x and y else 0 for x in self._ends(a) for y in self._ends(b)]
        return self.between(min(corners), max(corners), a, b)

    def quotient(self, a: Quantity, b: Quantity) -> Quantity:
        divisor = b.form.as_constant
        if not divisor or divisor < 0:
            return self.either(a, Quantity(Linear.of(0), b.sizes))
        if a.form.as_constant is not None:
            return Quantity(a.form // divisor, a.sizes | b.sizes)
        least, most = (end if math.isinf(end) else end // divisor for end in self._ends(a))
        return self.between(least, most, a, b)

    def ceiling(self, a: Quantity, b: Quantity) -> Quantity:
        return self.quotient(a + b - 1, b)

    def remainder(self, a: Quantity, b: Quantity) -> Quantity:
        return self.mask(a, b - 1)

    def mask(self, a: Quantity, b: Quantity) -> Quantity:
        return self.variable([Quantity.of(0)], [x for x in (b, a) if self.least(x) >= 0])

    def shifted_left(self, a: Quantity, b: Quantity) -> Quantity:
        return self.product(a, self._power_of_two(b))

    def shifted_right(self, a: Quantity, b: Quantity) -> Quantity:
        return self.quotient(a, self._power_of_two(b))

    def _power_of_two(self, exponent: Quantity) -> Quantity:
        least, most = (1 << int(min(max(end, 0), 64)) for end in self._ends(exponent))
        if least == most:
            return Quantity(Linear.of(most), exponent.sizes)
        return self.between(least, most, exponent)

    def _ends(self, quantity: Quantity) -> tuple[float, float]:
        return self.least(quantity), self.most(quantity)
