"""What constant loop bounds tell about a form.

With `i` in `0 to 1024 step 32`, `min(i + 32, 1024)` is `i + 32`, and `i floordiv 1024` is 0.
"""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from loopwright.dialects import affine
from loopwright.ir.affine import AffineConstant, AffineMap
from loopwright.ir.core import Value
from loopwright.ir.linear import Constraint, Linear, Quotient, Term


class Interval(NamedTuple):
    """Both ends are included. Each is an integer, or else infinite."""

    least: float = -inf
    greatest: float = inf


def interval_of(form: Linear) -> Interval:
    least: float = form.constant
    greatest = least
    for term, scale in form.terms.items():
        low, high = sorted(end * scale for end in _interval_of_term(term))
        least, greatest = least + low, greatest + high
    return Interval(least, greatest)


def without_fixed_quotients(form: Linear) -> Linear:
    """The form, with a constant for each of its quotients that can take only one value."""
    intervals = {term: _interval_of_term(term) for term in form.terms if isinstance(term, Quotient)}
    fixed: dict[Term, Linear] = {
        term: Linear.of(int(low)) for term, (low, high) in intervals.items() if low == high
    }
    return form.substitute(fixed) if fixed else form


def truth_of(constraint: Constraint) -> bool | None:
    """Whether the constraint holds, if that is the same in every iteration."""
    least, greatest = interval_of(constraint.form)
    if greatest < 0 or (constraint.is_equality and least > 0):
        return False
    if least >= 0 and not (constraint.is_equality and greatest > 0):
        return True
    return None


def _interval_of_term(term: Term) -> Interval:
    if isinstance(term, Value):
        return _interval_of_value(term)
    ends = interval_of(term.dividend)
    return Interval(*(end if abs(end) == inf else end // term.divisor for end in ends))


def _interval_of_value(value: Value) -> Interval:
    loop = value.block.parent if value.block else None
    if not isinstance(loop, affine.For) or value is not loop.iv:
        return Interval()
    starts, stops = _constants(loop.lower_map), _constants(loop.upper_map)
    first, last = max(starts, default=-inf), min(stops, default=inf) - 1
    if first > last:  # the loop never runs
        return Interval()
    if stops and len(starts) == len(loop.lower_map.results):
        last -= (last - first) % loop.step
    return Interval(first, last)


def _constants(map_: AffineMap) -> list[float]:
    return [result.value for result in map_.results if isinstance(result, AffineConstant)]
