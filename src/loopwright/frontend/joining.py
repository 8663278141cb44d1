"""The one kind of a variable that paths leave with different ones."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .items import INT, UNBOUND, ArrayKind, Constant, Either, Fit, Kind, Number, number_of


def join(first: Kind, second: Kind) -> Kind | None:
    if first == second or UNBOUND in (first, second):
        return second if first == UNBOUND else first
    if isinstance(first, tuple) and isinstance(second, tuple) and len(first) == len(second):
        parts = [part for part in map(join, first, second) if part is not None]
        return tuple(parts) if len(parts) == len(first) else None
    if isinstance(first, ArrayKind) and isinstance(second, ArrayKind):
        if (first.element, first.rank) != (second.element, second.rank):
            return None
        unit_axis = first.unit_axis if first.unit_axis == second.unit_axis else None
        return ArrayKind(first.element, first.rank, False, unit_axis)
    if not (common := _common(first, second) or _common(second, first)):
        return None
    fits: dict[Number, Fit] = {}
    for number, fit in (*_cases(first, common), *_cases(second, common)):
        if number != common:
            fits[number] = max(fit, fits.get(number, fit))
    return Either(common, tuple(sorted(fits.items(), key=str))) if fits else common


def _number(kind: Kind) -> Number | None:
    if isinstance(kind, Constant):
        return number_of(kind.value)
    return kind.common if isinstance(kind, Either) else kind if isinstance(kind, Number) else None


def _common(first: Kind, second: Kind) -> Number | None:
    """NumPy's promotion, unless that would cut a Python int short. A weak `second` is declined."""
    a, b = _number(first), _number(second)
    if not (a and b) or (b.is_weak and not a.is_weak):
        return None
    if a == INT and not b.is_float and b.dtype != INT.dtype:
        fits = isinstance(first, Constant) and b.holds(first.value) and not b.is_bool
        return b if fits else INT
    return promoted(a, b)


def promoted(*numbers: Number) -> Number:
    """The type in which NumPy, or Python, would add them."""
    is_weak = all(number.is_weak for number in numbers)
    samples = (n.dtype.type(0).item() if n.is_weak else n.dtype for n in numbers)
    return Number(np.result_type(*samples), is_weak)


def _cases(kind: Kind, common: Number) -> Iterator[tuple[Number, Fit]]:
    """Each type that a number may have, and what becomes of its value as a `common`."""
    number = _number(kind)
    assert number
    if isinstance(kind, Constant):
        yield number, _fit_of_constant(kind.value, common)
        return
    yield number, (widened := _fit(number, common))
    for other, fit in kind.others if isinstance(kind, Either) else ():
        yield other, fit if fit is Fit.ZERO else min(max(fit, widened), _fit(other, common))


def _fit(number: Number, common: Number) -> Fit:
    has_room = number.is_float or not common.is_float or number.width < common.width
    return Fit.EXACT if has_room and np.can_cast(number.dtype, common.dtype) else Fit.ROUNDED


def _fit_of_constant(value: float, common: Number) -> Fit:
    exact = value.item() if isinstance(value, np.generic) else value
    if exact == 0:
        return Fit.ZERO
    if not common.holds(exact):
        return Fit.ROUNDED
    return Fit.EXACT if exact != exact or common.dtype.type(exact).item() == exact else Fit.ROUNDED
