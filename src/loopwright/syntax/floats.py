"""The bits and the text of floating-point constants."""

from __future__ import annotations

import math
import struct

from loopwright.ir.types import BF16, F16, F32, F64, FloatType

FRACTION_BITS = {F16: 10, BF16: 7, F32: 23, F64: 52}  # the types whose values we can hold


def _layout(type_: FloatType) -> tuple[int, int, int]:
    """The width of the fraction, the exponent's bias, and the bits of infinity."""
    fraction = FRACTION_BITS[type_]
    bias = 2 ** (type_.width - fraction - 2) - 1
    return fraction, bias, (2 * bias + 1) << fraction


def to_bits(value: float, type_: FloatType) -> int:
    """The encoding of the nearest value of the type. A NaN keeps the top of its payload."""
    fraction, bias, infinity = _layout(type_)
    double = int.from_bytes(struct.pack(">d", value))
    if math.isnan(value):
        magnitude = infinity | (double % 2**52 >> (52 - fraction) or 1 << (fraction - 1))
    elif math.isinf(value):
        magnitude = infinity
    else:
        exponent = max(math.frexp(value)[1] - 1 if value else -bias, 1 - bias)
        digits = round(math.ldexp(abs(value), fraction - exponent))
        # The implicit leading one, and any carry from rounding, add into the exponent's field.
        magnitude = min(((exponent + bias - 1) << fraction) + digits, infinity)
    return (double >> 63 << (type_.width - 1)) | magnitude


def from_bits(bits: int, type_: FloatType) -> float:
    fraction, bias, infinity = _layout(type_)
    sign, magnitude = divmod(bits % 2**type_.width, 2 ** (type_.width - 1))
    field, digits = divmod(magnitude, 2**fraction)
    if magnitude >= infinity:
        double = (sign << 63) | (0x7FF << 52) | (digits << (52 - fraction))
        return float(struct.unpack(">d", double.to_bytes(8))[0])
    value = math.ldexp(digits + (2**fraction if field else 0), max(field, 1) - bias - fraction)
    return -value if sign else value


def float_text(value: float, type_: FloatType) -> str:
    """As MLIR has it: six digits if they are enough, else all that matter, else the bits."""
    bits = to_bits(value, type_)
    if math.isfinite(value):
        sign = "-" if math.copysign(1, value) < 0 else ""
        digits, exponent = _decimal(abs(value), 6)
        short = f"{sign}{digits[0]}.{digits[1:]:0<6}e{exponent:+03}"
        if to_bits(float(short), type_) == bits:
            return short
        precision = 2 + (FRACTION_BITS[type_] + 1) * 59 // 196
        if "." in (long := _long_text(*_decimal(abs(value), precision), precision)):
            return sign + long
    return f"0x{bits:X}"


def _decimal(value: float, precision: int) -> tuple[str, int]:
    """The leading digits, and the first one's power of ten.

    Like LLVM's APFloat this cuts most of the excess off before it rounds, so the last digit may
    differ from printf's. 59/196 is just under log10(2).
    """
    if not value:
        return "0", 0
    numerator, denominator = value.as_integer_ratio()
    places = denominator.bit_length() - 1
    exact = numerator * 5**places
    cut = max(exact.bit_length() - (precision * 196 + 58) // 59, 0) * 59 // 196
    kept = exact // 10**cut
    unit = 10 ** max(len(str(kept)) - precision, 0)
    digits = str((kept + unit // 2) // unit * unit)
    return digits.rstrip("0"), len(digits) - 1 + cut - places


def _long_text(digits: str, exponent: int, precision: int) -> str:
    """Plain, unless that takes more than three zeros of padding."""
    zeros = exponent + 1 - len(digits)
    if exponent < -3 or zeros > 3 or exponent >= precision:
        return f"{digits[0]}.{digits[1:] or '0'}E{exponent:+}"
    if zeros >= 0:
        return digits + "0" * zeros
    if exponent < 0:
        return f"0.{'0' * (-exponent - 1)}{digits}"
    return f"{digits[: exponent + 1]}.{digits[exponent + 1 :]}"
