"""The formulas, for f32 and f64: reduce the argument to a short interval, then use a polynomial.

None has a branch or a table, and each keeps its bound whether or not products fuse with sums.
"""

from __future__ import annotations

import math
from decimal import Decimal, localcontext
from typing import NamedTuple

from .fit import DIGITS, erf_exponent, exp_tail, fit, log_tail, sine_tail
from .formula import Term

LN2 = math.log(2)
PI = Decimal("3.14159265358979323846264338327950288419716939937510")
HALF_LN2 = 0.347  # with room for the rounding of x / ln 2
LARGEST_SQUARE = 0.0295  # of (m - 1) / (m + 1), for m from 1 / sqrt 2 to sqrt 2
LARGEST_ANGLE = 1.572

# How many terms each polynomial has, by the width of the float.
EXP_TERMS = {32: 5, 64: 10}
LOG_TERMS = {32: 3, 64: 7}
SINE_TERMS = {32: 4, 64: 8}
ERF_TERMS = {32: 8, 64: 21}
ERF_REACH = {32: 4.0, 64: 6.0}  # from here on it rounds to 1


class Whole(NamedTuple):
    """An integer, twice over."""

    number: Term  # as a float
    bits: Term  # in the low bits of an integer; what the high ones hold is of no use


def nearest_whole(x: Term, offset: int = 0) -> Whole:
    """Adding a number whose last place is 1 rounds x. `offset` is added to the bits alone."""
    shifter = 3 * 2 ** (x.format.precision - 2) + offset
    shifted = x + shifter
    return Whole(shifted - shifter, shifted.bits())


def in_parts(constant: Decimal, digits: int, count: int) -> list[float]:
    """Floats that sum to a constant. All but the last are short, so that multiples are exact."""
    parts = []
    with localcontext(prec=DIGITS):
        for _ in range(count - 1):
            fraction, exponent = math.frexp(constant)
            parts.append(math.ldexp(int(math.ldexp(fraction, digits)), exponent - digits))
            constant -= Decimal(parts[-1])
    return [*parts, float(constant)]


def _ln2_in_parts(x: Term) -> list[float]:
    with localcontext(prec=DIGITS):
        return in_parts(Decimal(2).ln(), x.format.precision // 2, 2)


# Exponentials: x = n ln 2 + r, so exp(x) = 2^n exp(r)


def exp(x: Term) -> Term:
    least, most = _exponents(x)
    n, r = _reduced(x.at_least(least * LN2).at_most(most * LN2), 2 * x.format.max_exponent)
    return _scaled(_small_exp(r), n)


def exp2(x: Term) -> Term:
    least, most = _exponents(x)
    x = x.at_least(least).at_most(most)
    n = nearest_whole(x, 2 * x.format.max_exponent)
    return _scaled(_small_exp((x - n.number) * LN2), n)


def expm1(x: Term) -> Term:
    """2^n could overflow where the result does not, so this computes half and doubles it."""
    bias, digits = x.format.max_exponent, x.format.precision
    inside = x.at_least(-(digits + 2) * LN2).at_most((bias + 1.25) * LN2)
    n, r = _reduced(inside, bias - 1)
    half = _power_of_two(x, n.bits)
    result = (half * _small_expm1(r) + (half - 0.5)) * 2
    return result.unless(x.math("absf").test("olt", 2.0**-digits), x)


def tanh(x: Term) -> Term:
    growth = _modest_expm1(x.math("absf").at_most(x.format.precision / 2) * 2)
    return (growth / (growth + 2)).math("copysign", x)


def erf(x: Term) -> Term:
    reach, terms = ERF_REACH[x.element.width], ERF_TERMS[x.element.width]
    size = x.math("absf").at_most(reach)
    exponent = size * size.polynomial(fit(erf_exponent, 0, reach, terms))
    return _modest_expm1(exponent).math("copysign", x)


def _exponents(x: Term) -> tuple[int, int]:
    """Powers of two that round to zero and to infinity."""
    return -x.format.max_exponent - x.format.precision, x.format.max_exponent + 2


def _reduced(x: Term, offset: int) -> tuple[Whole, Term]:
    """n and r, by Cody and Waite's method."""
    n, (high, low) = nearest_whole(x * (1 / LN2), offset), _ln2_in_parts(x)
    return n, x - n.number * high - n.number * low


def _small_exp(r: Term) -> Term:
    return r.polynomial((1, 1, *_exp_tail(r)))


def _small_expm1(r: Term) -> Term:
    return r * r * r.polynomial(_exp_tail(r)) + r


def _exp_tail(r: Term) -> tuple[float, ...]:
    return fit(exp_tail, -HALF_LN2, HALF_LN2, EXP_TERMS[r.element.width])


def _modest_expm1(x: Term) -> Term:
    """For x so small that 2^n is a normal number."""
    n, r = _reduced(x, x.format.max_exponent)
    power = _power_of_two(x, n.bits)
    return power * _small_expm1(r) + (power - 1)


def _scaled(x: Term, n: Whole) -> Term:
    """x 2^n, where n's bits hold twice the bias. In two steps it overflows and underflows well."""
    half = n.bits >> 1
    return x * _power_of_two(x, half) * _power_of_two(x, n.bits - half)


def _power_of_two(like: Term, biased_exponent: Term) -> Term:
    return like.from_bits(biased_exponent << like.format.precision - 1)


# Logarithms: x = 2^n m with m near 1, so log(x) = n ln 2 + log(m)


def log(x: Term) -> Term:
    return _with_poles(x, _natural(*_split_log(x)))


def log2(x: Term) -> Term:
    n, rest = _split_log(x)
    return _with_poles(x, rest * (1 / LN2) + n)


def log10(x: Term) -> Term:
    return _with_poles(x, _natural(*_split_log(x)) * math.log10(math.e))


def log1p(x: Term) -> Term:
    """What rounding 1 + x loses comes back through the derivative."""
    whole = x + 1
    n, rest = _split_log(whole)
    result = _natural(n, rest + (x - (whole - 1)) / whole)
    return _with_poles(whole, result.math("copysign", x))


def _split_log(x: Term) -> tuple[Term, Term]:
    """n and log(m), for a positive finite x."""
    places, bias = x.format.precision - 1, x.format.max_exponent
    is_subnormal = x.test("olt", x.format.smallest_normal)
    normal = x.unless(is_subnormal, x * 2**places)
    # This sum carries into the exponent just if the significand is above sqrt 2.
    gap = round((2 - math.sqrt(2)) * 2**places)
    bits = normal.bits() + gap
    m = x.from_bits((bits & 2**places - 1) + ((bias << places) - gap))
    shifted = x.from_bits(bits >> places | (bias + places) << places)  # 2^places + n + bias
    n = shifted - x.like(2**places + bias).unless(is_subnormal, 2**places + bias + places)

    # With f = m - 1 and s = f / (m + 1), the leading term 2 s is f - s f, of which f is exact.
    f = m - 1
    s = f / (m + 1)
    z = s * s
    tail = z.polynomial(fit(log_tail, 0, LARGEST_SQUARE, LOG_TERMS[x.element.width]))
    return n, s * (z * tail - f) + f


def _natural(n: Term, rest: Term) -> Term:
    high, low = _ln2_in_parts(n)
    return n * high + (n * low + rest)


def _with_poles(x: Term, logarithm: Term) -> Term:
    logarithm = logarithm.unless(x.test("oeq", math.inf), math.inf)
    return logarithm.unless(x.test("ule", 0), math.nan).unless(x.test("oeq", 0), -math.inf)


# Sine and cosine: x = n pi + r, so sin(x) is sin(r) if n is even and -sin(r) if it is odd


def sin(x: Term) -> Term:
    n = nearest_whole(x * (1 / math.pi))
    return _sine_past(x, n.number, n.bits)


def cos(x: Term) -> Term:
    """It is sin(x + pi / 2), where the sum is never rounded."""
    n = nearest_whole(x * (1 / math.pi) + 0.5)
    return _sine_past(x, n.number - 0.5, n.bits)


def _sine_past(x: Term, half_turns: Term, parity: Term) -> Term:
    r = x
    for part in in_parts(PI, x.format.precision // 2, 3):
        r -= half_turns * part
    tail = fit(sine_tail, 0, LARGEST_ANGLE**2, SINE_TERMS[x.element.width])
    sine = (r * (r * r).polynomial((1, *tail))).at_least(-1).at_most(1)
    return x.from_bits(sine.bits() ^ parity << x.element.width - 1)


# Powers


def powf(x: Term, y: Term) -> Term:
    """exp(y log |x|), with C's rules for the sign and for 0 times infinity."""
    size = x.math("absf")
    result = exp(y * log(size)).unless(y.test("oeq", 0) | size.test("oeq", 1), 1)
    is_odd = (y * 0.5).test("one", (y * 0.5).math("trunc")) & y.test("oeq", y.math("trunc"))
    is_complex = x.test("olt", 0) & x.test("ogt", -math.inf) & y.test("une", y.math("trunc"))
    return result.unless(is_odd, result.math("copysign", x)).unless(is_complex, math.nan)


def small_power(x: Term, exponent: float) -> Term:
    """For an exponent that is a multiple of a half."""
    whole, fraction = divmod(abs(exponent), 1)
    result = x.math("sqrt") if fraction else x.like(1)
    for _ in range(int(whole)):
        result *= x
    return x.like(1) / result if exponent < 0 else result
