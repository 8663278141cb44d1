"""Functions of `math` and NumPy that no op computes, in the Python that compiles.

A call of the original is replaced by the body of its stand-in here.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

STAND_INS: dict[object, Callable[..., Any]] = {}
_GREATEST = (1 << 63) - 1


def _stands_in_for(original: object = None) -> Callable[[Function], Function]:
    """A helper stands in for itself."""

    def register(function: Function) -> Function:
        STAND_INS[original or function] = function
        return function

    return register


# Integers. `n | 0` refuses a float, as the originals do.


@_stands_in_for(np.gcd)
def _gcd_in_type(a: Any, b: Any, /) -> Any:
    zero = np.bitwise_and(a, b) * 0  # of the common type
    a, b = a + zero, b + zero
    while b != 0:
        a, b = b, a % b
    return abs(a)


@_stands_in_for(np.lcm)
def _lcm_in_type(a: Any, b: Any, /) -> Any:
    divisor = np.gcd(a, b)
    return divisor if divisor == 0 else abs(a // divisor * b)


@_stands_in_for(math.gcd)
def _gcd(*integers: int) -> int:
    divisor = 0
    for number in (0, *integers):
        divisor = int(np.gcd(divisor, int(number | 0)))
    return divisor


@_stands_in_for(math.lcm)
def _lcm(*integers: int) -> int:
    multiple = 1
    for number in (1, *integers):
        multiple = abs(multiple // max(math.gcd(multiple, number), 1) * int(number))
    return multiple


@_stands_in_for(math.isqrt)
def _isqrt(n: int, /) -> int:
    if n < 0:
        raise ValueError("isqrt takes no negative number")
    root = int(math.sqrt(n | 0))  # rounding may have made it one too large, but never too small
    return root - (root * root > n)


@_stands_in_for(math.comb)
def _comb(n: int, k: int, /) -> int:
    if min(n, k) < 0:
        raise ValueError("comb takes no negative number")
    count = 1
    for taken in range(1, min(int(k | 0), int(n | 0) - int(k)) + 1):
        common = math.gcd(count, taken)  # cancelled first, so that only a large result overflows
        count, factor = count // common, (int(n) - taken + 1) // (taken // common)
        if count > _GREATEST // factor:
            raise OverflowError("the result needs more than 64 bits")
        count *= factor
    return count if k <= n else 0


@_stands_in_for(math.perm)
def _perm(n: int, k: int | None = None, /) -> int:
    length = int(n if k is None else k)
    if min(n, length) < 0:
        raise ValueError("perm and factorial take no negative number")
    count = int(length <= n)
    for factor in range(n, int(n) - length * count, -1):
        if count > _GREATEST // factor:
            raise OverflowError("the result needs more than 64 bits")
        count *= factor
    return count


@_stands_in_for(math.factorial)
def _factorial(n: int, /) -> int:
    return math.perm(n)


# Floats


@_stands_in_for(math.isclose)
def _isclose(a: float, b: float, *, rel_tol: float = 1e-09, abs_tol: float = 0.0) -> bool:
    a, b = float(a), float(b)
    allowed = max(float(rel_tol) * max(abs(a), abs(b)), float(abs_tol))
    return a == b or (math.isfinite(a) and math.isfinite(b) and abs(a - b) <= allowed)


@_stands_in_for(math.modf)
def _modf(x: float, /) -> tuple[float, float]:
    whole = float(np.trunc(float(x)))
    return math.copysign(0.0 if math.isinf(x) else float(x) - whole, x), whole


@_stands_in_for(math.hypot)
def _hypot(*coordinates: float) -> float:
    """The sum of squares is kept to twice the precision, and one of Newton's steps uses it all."""
    largest, has_infinity = 0.0, False
    for x in coordinates:
        largest, has_infinity = max(largest, abs(float(x))), has_infinity or math.isinf(x)
    scale = 2.0**-600 if largest > 2.0**400 else 2.0**600 if largest < 2.0**-400 else 1.0
    high = low = 0.0
    for x in coordinates:
        square, error = _exact_square(float(x) * scale)
        total = high + square
        low += error + (min(high, square) - (total - max(high, square)))
        high = total
    root = math.sqrt(high)
    square, error = _exact_square(root)
    better = root + (high - square - error + low) / (2 * root) if root > 0 else root
    return math.inf if has_infinity else better / scale


@_stands_in_for()
def _exact_square(x: float) -> tuple[float, float]:
    """The rounded square and its error, by Dekker's splitting into halves whose products fit."""
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    low = x - high
    return x * x, high * high - x * x + 2 * high * low + low * low
