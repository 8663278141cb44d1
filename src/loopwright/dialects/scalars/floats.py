"""IEEE 754 arithmetic in f16, bf16, f32 and f64, on Python floats that hold such values exactly.

Addition, multiplication, division and square root are computed as doubles and rounded again. That
is harmless, since a double has more than twice the digits of each narrower type, plus two. It is
not harmless for fused multiply-add or for wide integers, which are rounded once from exact values.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import NamedTuple

from loopwright.ir.types import BF16, F16, F32, F64, FloatType

Unary = Callable[[float], float]
Binary = Callable[[float, float], float]


class Format(NamedTuple):
    precision: int  # binary digits, with the implicit one
    max_exponent: int
    struct_code: str | None = None

    @property
    def smallest_normal(self) -> float:
        return math.ldexp(1, 1 - self.max_exponent)

    @property
    def largest(self) -> float:
        return math.ldexp(2 - 2 ** (1 - self.precision), self.max_exponent)


FORMATS = {
    F16: Format(11, 15, "<e"),
    BF16: Format(8, 127),
    F32: Format(24, 127, "<f"),
    F64: Format(53, 1023),
}

# For each rounding mode in MLIR's order: whether an inexact magnitude goes up. It is given the
# part cut off less half a unit in the last place, whether the rest is odd, and the sign.
ROUNDING_MODES: dict[str, Callable[[int, bool, bool], bool]] = {
    "to_nearest_even": lambda excess, is_odd, is_negative: excess > 0 or (excess == 0 and is_odd),
    "downward": lambda excess, is_odd, is_negative: is_negative,
    "upward": lambda excess, is_odd, is_negative: not is_negative,
    "toward_zero": lambda excess, is_odd, is_negative: False,
    "to_nearest_away": lambda excess, is_odd, is_negative: excess >= 0,
}
NEAREST = "to_nearest_even"


def round_exact(digits: int, exponent: int, type_: FloatType, mode: str = NEAREST) -> float:
    """The value of `type_` that `digits * 2**exponent` rounds to."""
    format_, goes_up = FORMATS[type_], ROUNDING_MODES[mode]
    is_negative, digits = digits < 0, abs(digits)
    leading = max(digits.bit_length() + exponent, 2 - format_.max_exponent)  # subnormals have fewer
    if (cut := leading - format_.precision - exponent) > 0:
        digits, rest = divmod(digits, 1 << cut)
        exponent += cut
        if rest and goes_up(rest - (1 << (cut - 1)), digits % 2 == 1, is_negative):
            digits += 1
    if digits.bit_length() + exponent <= format_.max_exponent + 1:
        magnitude = math.ldexp(digits, exponent)
    else:
        magnitude = math.inf if goes_up(1, True, is_negative) else format_.largest
    return -magnitude if is_negative else magnitude


def rounder(type_: FloatType, mode: str = NEAREST) -> Unary:
    """The function that rounds a double to `type_`."""

    def round_slowly(value: float) -> float:
        if value == 0 or not math.isfinite(value):
            return value
        return round_exact(*_dyadic(value), type_, mode)

    if type_ == F64:
        return float
    code = FORMATS[type_].struct_code
    if code is None or mode != NEAREST:
        return round_slowly
    pack, unpack = struct.Struct(code).pack, struct.Struct(code).unpack

    def round_quickly(value: float) -> float:
        try:
            rounded: float = unpack(pack(value))[0]
        except OverflowError:
            return math.copysign(math.inf, value)
        return rounded

    return round_quickly


def _dyadic(value: float) -> tuple[int, int]:
    """A finite value as digits and the power of two that scales them."""
    numerator, denominator = value.as_integer_ratio()
    return numerator, 1 - denominator.bit_length()


def rounded(function: Binary) -> Callable[[FloatType], Binary]:
    """An operation on doubles, carried over to any type."""

    def specialise(type_: FloatType) -> Binary:
        round_ = rounder(type_)
        return function if type_ == F64 else lambda a, b: round_(function(a, b))

    return specialise


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def remainder(a: float, b: float) -> float:
    return math.nan if b == 0 or math.isinf(a) else math.fmod(a, b)


def minimum(a: float, b: float) -> float:
    """NaN if either is. As in all four of these, -0.0 is less than 0.0."""
    if a == b:
        return a if math.copysign(1, a) < 0 else b
    return a if a < b or a != a else b


def maximum(a: float, b: float) -> float:
    if a == b:
        return a if math.copysign(1, a) > 0 else b
    return a if a > b or a != a else b


def minimum_number(a: float, b: float) -> float:
    """NaN only if both are."""
    return b if a != a else a if b != b else minimum(a, b)


def maximum_number(a: float, b: float) -> float:
    return b if a != a else a if b != b else maximum(a, b)


def fused_multiply_add(type_: FloatType) -> Callable[[float, float, float], float]:
    def fma(a: float, b: float, c: float) -> float:
        if a == 0 or b == 0 or not (math.isfinite(a) and math.isfinite(b)):
            return a * b + c  # exact, and IEEE's signs of zero come with it
        if not math.isfinite(c):
            return c
        (x, x_scale), (y, y_scale), (z, z_scale) = _dyadic(a), _dyadic(b), _dyadic(c)
        scale = min(x_scale + y_scale, z_scale)
        total = ((x * y) << (x_scale + y_scale - scale)) + (z << (z_scale - scale))
        return round_exact(total, scale, type_)

    return fma
