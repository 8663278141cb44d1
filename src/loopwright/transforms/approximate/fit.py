"""Deriving the polynomials: each is a weighted least-squares fit, in 100-digit arithmetic.

The samples lie at Chebyshev's nodes, where least squares comes within a small factor of the least
worst error. Decimal arithmetic gives the same coefficients on every machine.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal, localcontext
from functools import cache
from itertools import count
from math import cos, pi
from typing import NamedTuple

DIGITS = 100
SAMPLES = 48


class Sample(NamedTuple):
    value: Decimal
    weight: Decimal  # the relative error of the final result, for each unit of error here


Curve = Callable[[Decimal], Sample]


@cache
def fit(curve: Curve, low: float, high: float, terms: int) -> tuple[float, ...]:
    """The coefficients, from the constant upwards, of a polynomial near `curve` on an interval."""
    shares = [(1 + cos(pi * (i + 0.5) / SAMPLES)) / 2 for i in range(SAMPLES)]
    with localcontext(prec=DIGITS):
        rows = []
        for x in (Decimal(f"{low + (high - low) * share:.6g}") for share in shares):
            value, weight = curve(x)
            rows.append([*(weight * x**power for power in range(terms)), weight * value])
        columns = list(zip(*rows, strict=True))
        normal_equations = [[_dot(a, b) for b in columns] for a in columns[:-1]]
        return tuple(map(float, _solve(normal_equations)))


def _dot(a: Sequence[Decimal], b: Sequence[Decimal]) -> Decimal:
    return sum(map(Decimal.__mul__, a, b), Decimal(0))


def _solve(rows: list[list[Decimal]]) -> list[Decimal]:
    """Gauss-Jordan elimination. A positive definite system needs no pivoting."""
    for i in range(len(rows)):
        pivot = [entry / rows[i][i] for entry in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]


# What is left of each function once its argument is reduced and its leading terms are taken out


def exp_tail(r: Decimal) -> Sample:
    """P in `exp(r) - 1 = r + r² P(r)`."""
    whole = r.exp() - 1
    return Sample((whole - r) / r**2, r**2 / abs(whole))


def log_tail(z: Decimal) -> Sample:
    """P in `log((1 + s) / (1 - s)) = 2 s + s z P(z)`, where z is s²."""
    s = z.sqrt()
    return Sample((((1 + s) / (1 - s)).ln() / s - 2) / z, z)


def sine_tail(z: Decimal) -> Sample:
    """P in `sin(r) = r + r z P(z)`, where z is r²."""
    return Sample(-_series(lambda n: -z / ((2 * n + 2) * (2 * n + 3))) / 6, z)


def erf_exponent(x: Decimal) -> Sample:
    """P in `erf(x) = 1 - exp(x P(x))`, for positive x."""
    whole = _bell_area(x) / _half_bell_area()
    return Sample((1 - whole).ln() / x, x * (1 - whole) / whole)


@cache
def _half_bell_area() -> Decimal:
    return _bell_area(Decimal(12))  # what lies beyond is under 1e-63


def _bell_area(x: Decimal) -> Decimal:
    """The integral of exp(-t²) from 0 to x."""
    return x * (-x * x).exp() * _series(lambda n: 2 * x * x / (2 * n + 1))


def _series(ratio: Callable[[int], Decimal]) -> Decimal:
    """The sum of terms from 1, where term n is `ratio(n)` times the last."""
    total = term = Decimal(1)
    for n in count(1):
        term *= ratio(n)
        if total + term == total:
            break
        total += term
    return total
