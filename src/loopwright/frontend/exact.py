"""Python divides ints, and compares them with floats, without rounding them first.

That matters only beyond 53 bits. These mend a result that was computed on floats.
"""

from __future__ import annotations

from loopwright.dialects import arith
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import F64, I64, IntegerType

from .code import Code
from .items import BOOL, FLOAT, INT, Scalar
from .merging import choose

EXACT_IN_FLOAT = 1 << 53
_WIDE = IntegerType(128)
_LOW_BITS = (1 << 11) - 1  # without them, any int is a float


def mended(code: Code, op: Operation, operands: list[Scalar]) -> Value:
    if isinstance(op, arith.CmpF):
        return _comparison(code, op, operands)
    a, b = (code.op("math.absi", code.resize(x.value, I64, is_signed=True)) for x in operands)
    is_large = code.compare("ugt", code.op("maxui", a, b), EXACT_IN_FLOAT)
    needs_care = code.op("andi", is_large, code.compare("ne", code.op("minui", a, b), 0))
    quotient: Scalar = choose(
        code,
        Scalar(BOOL, needs_care),
        lambda: Scalar(FLOAT, code.op("math.copysign", _quotient(code, a, b), op.result)),
        lambda: Scalar(FLOAT, op.result),
    )
    return quotient.value


def _quotient(code: Code, a: Value, b: Value) -> Value:
    """Of positive integers: at least 63 bits of it, and one more for any remainder, round once."""
    shift = code.op("addi", code.op("math.ctlz", a), code.constant(63, I64))
    a, b, shift = (code.resize(x, _WIDE, is_signed=False) for x in (a, b, shift))
    scaled = code.op("shli", a, shift)
    is_inexact = code.compare("ne", code.op("remui", scaled, b), 0)
    digits = code.op("ori", code.op("divui", scaled, b), code.op("extui", is_inexact, to=_WIDE))
    scale = code.op("shli", code.constant(1, _WIDE), shift)
    return code.op("divf", *(code.op("uitofp", x, to=F64) for x in (digits, scale)))


def _comparison(code: Code, op: arith.CmpF, operands: list[Scalar]) -> Value:
    """Where the floats are equal, what the rounding lost decides."""

    def lost(number: Scalar, rounded: Value) -> Value:
        if number.kind.is_float:
            return code.constant(0, F64)
        low = code.op("andi", number.value, code.constant(_LOW_BITS, INT.type))
        parts = code.op("subi", number.value, low), low
        high, low = (code.convert(Scalar(INT, part), FLOAT) for part in parts)
        return code.op("addf", code.op("subf", high, rounded), low)

    on_tie = code.compare(op.predicate, *map(lost, operands, op.operands))
    return code.select(code.compare("oeq", *op.operands), on_tie, op.result)
