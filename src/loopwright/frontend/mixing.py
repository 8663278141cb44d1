"""Arithmetic on numbers whose type depends on the path that was taken.

After `y = x[i] if c else 0.1`, with `x` of float32, Python works out `y * 0.3` in single or in
double precision. So `y` travels as a float32, with a flag for each other type and, where it needs
one, its exact value. An operation is written once more for each case in which it would give another
value. Mostly there is none, as in `total = 0.0; total += x[i]`, and the flags are dead code.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from loopwright.ir.core import Block, Value

from .code import Code
from .items import BOOL, FLOAT, INT, Case, Fit, Item, Number, Scalar, require_number
from .joining import promoted
from .merging import choose

COMPARISONS: dict[np.ufunc, str] = {
    np.equal: "eq",
    np.not_equal: "ne",
    np.less: "lt",
    np.less_equal: "le",
    np.greater: "gt",
    np.greater_equal: "ge",
}
# Whether the result is zero in every type, given which operands are.
_GIVES_ZERO: dict[np.ufunc, Callable[[Sequence[bool]], bool]] = {
    **dict.fromkeys((np.multiply, np.bitwise_and), any),
    **dict.fromkeys((np.add, np.subtract, np.negative, np.absolute, np.square, np.sqrt), all),
    **dict.fromkeys(
        (np.divide, np.floor_divide, np.remainder, np.left_shift, np.right_shift),
        lambda is_zero: is_zero[0],
    ),
}


class _Way(NamedTuple):
    """One type for each operand. None is its common type."""

    operands: Sequence[Item]
    cases: Sequence[Case | None]

    def numbers(self) -> list[Number]:
        pairs = zip(self.operands, self.cases, strict=True)
        return [case.number if case else require_number(operand) for operand, case in pairs]

    def items(self, code: Code) -> list[Item]:
        pairs = zip(self.operands, self.numbers(), strict=True)
        return [code.viewed_as(x, number) if _cases(x) else x for x, number in pairs]

    def holds(self, code: Code) -> Value:
        pairs = zip(self.operands, self.numbers(), strict=True)
        flags = (code.has_type(x, number) for x, number in pairs if _cases(x))
        return reduce(partial(code.op, "andi"), flags)


def by_cases(code: Code, ufunc: np.ufunc, compute: Callable[..., Scalar], *items: Item) -> Scalar:
    """What `compute`, which takes numbers of one type each, gives for any."""
    if not any(map(_cases, items)):
        return compute(*items)
    usual, *ways = (_Way(items, cases) for cases in product(*([None, *_cases(x)] for x in items)))

    def result_type(way: _Way) -> Number:
        with code.inside(scratch := Block()):
            kind = compute(*way.items(code)).kind
        for op in scratch:
            op.erase()
        return kind

    expected, alike, unlike = result_type(usual), [], []
    for way in ways:
        kind = result_type(way)
        if _gives_zero(ufunc, way, kind, expected):
            alike.append((way, kind, Fit.ZERO))
        elif kind.dtype == expected.dtype and _computes_alike(ufunc, way, usual):
            alike.append((way, kind, Fit.EXACT))
        else:
            unlike.append(way)

    def in_common() -> Scalar:
        cases: dict[Number, Case] = {}
        for way, kind, fit in alike:
            if kind != expected:
                holds = way.holds(code)
                if known := cases.get(kind):
                    holds, fit = code.op("ori", known.holds, holds), max(known.fit, fit)
                cases[kind] = Case(kind, fit, holds)
        return replace(compute(*usual.items(code)), others=tuple(cases.values()))

    def apart(remaining: Sequence[_Way]) -> Item:
        if not remaining:
            return in_common()
        way, rest = remaining[0], partial(apart, remaining[1:])
        return choose(code, Scalar(BOOL, way.holds(code)), lambda: compute(*way.items(code)), rest)

    result: Scalar = apart(unlike)
    return result


def _cases(item: Item) -> tuple[Case, ...]:
    return item.others if isinstance(item, Scalar) else ()


def _gives_zero(ufunc: np.ufunc, way: _Way, kind: Number, expected: Number) -> bool:
    if ufunc not in _GIVES_ZERO or kind.is_float != expected.is_float:  # only a float has -0
        return False
    if not kind.is_float and not all(_is_held(x, expected) for x in way.operands):
        return False  # which would be an error in the usual type
    # Rounding might turn another operand into an infinity, or a divisor into zero.
    is_kept = all(case.fit is not Fit.ROUNDED for case in way.cases if case)
    return is_kept and _GIVES_ZERO[ufunc]([bool(c and c.fit is Fit.ZERO) for c in way.cases])


def _is_held(item: Item, number: Number) -> bool:
    if require_number(item) != INT or number.dtype == INT.dtype:
        return True
    return not isinstance(item, Scalar) and number.holds(item)


def _computes_alike(ufunc: np.ufunc, way: _Way, usual: _Way) -> bool:
    """Whether both convert their operands to the same values, of the same type."""
    first, second = (_working_type(ufunc, each.numbers()) for each in (way, usual))
    pairs = zip(way.cases, usual.numbers(), strict=True)
    rounded = [common for case, common in pairs if case and case.fit is Fit.ROUNDED]
    if ufunc in COMPARISONS and not (first.is_float or second.is_float):  # they compare by value
        return not rounded
    if ufunc in COMPARISONS and not rounded and _has_exact_constant(way.operands, second):
        return True
    is_same = first.dtype == second.dtype and not first.is_bool
    return is_same and all(common.dtype == first.dtype for common in rounded)


def _has_exact_constant(items: Sequence[Item], number: Number) -> bool:
    """One that rounding changes in no type, so that any number compares with it alike in all."""
    constants = (item for item in items if not isinstance(item, Scalar))
    is_exact = number.is_float and all(require_number(x).is_float or not _cases(x) for x in items)
    return any(
        x == 0 or (is_exact and abs(x) < 2**11 and float(np.float16(x)) == x) for x in constants
    )


def _working_type(ufunc: np.ufunc, numbers: Sequence[Number]) -> Number:
    number = promoted(*numbers)
    return FLOAT if ufunc is np.divide and not number.is_float else number
