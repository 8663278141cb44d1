"""Remainders by a size, as periodic boundaries are written, without their divisions.

for i in range(n):              for i in range(n):
    a[(i + 1) % n]      ->          a[i + 1 if i + 1 < n else i + 1 - n]

That is a boundary condition like any other, which the optimizer splits off.
"""

from __future__ import annotations

from typing import NamedTuple

from loopwright.analysis.domain import Facts
from loopwright.dialects import arith
from loopwright.dialects.base import constant_int
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX

_DIVISION = "arith.floordivsi"


class Remainder(NamedTuple):
    op: Operation
    dividend: Value
    divisor: Value


def simplify_remainders(root: Operation) -> None:
    facts = Facts()
    for op, dividend, divisor in filter(None, map(as_remainder, root.walk())):
        a, n, builder = Linear.of(dividend), Linear.of(divisor), Builder.before(op)
        value, is_natural = dividend, facts.proves(op.block, a)
        if facts.proves(op.block, a + n, n * 2 - a - 1):  # at most one turn away
            if not facts.proves(op.block, n - a - 1):
                past = arith.binary(builder, "subi", dividend, divisor)
                value = if_negative(builder, past, value, past)
            if not is_natural:
                ahead = arith.binary(builder, "addi", dividend, divisor)
                value = if_negative(builder, dividend, ahead, value)
            op.replace([value])
        elif is_natural and facts.proves(op.block, n - 1):
            op.replace([arith.binary(builder, "remui", dividend, divisor)])


def as_remainder(op: Operation) -> Remainder | None:
    """`a - a // n * n`, where `n` is no constant: with one, it is affine."""
    if op.name != "arith.subi" or op.result.type != INDEX:
        return None
    dividend, product = op.operands[0], op.operands[1].op
    factors = product.operands if product and product.name == "arith.muli" else ()
    for quotient, divisor in zip(factors, reversed(factors), strict=True):
        division = quotient.op
        if division and (division.name, *division.operands) == (_DIVISION, dividend, divisor):
            return Remainder(op, dividend, divisor) if constant_int(divisor) is None else None
    return None


def if_negative(builder: Builder, tested: Value, chosen: Value, other: Value) -> Value:
    test = builder.add(arith.CmpI.build("slt", tested, arith.constant(builder, 0, tested.type)))
    return builder.add(arith.Select.build(test.result, chosen, other)).result
