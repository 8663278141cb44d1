"""Cheaper integer arithmetic: what ranges decide is folded, and constants need no unit.

x * 220         ->      (x << 8) - (x << 5) - (x << 2)
x floordiv 3    ->      (x * 171) >> 9                      for x up to 255
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from loopwright.dialects import arith
from loopwright.dialects.base import constant_int
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import INDEX, IntegerType

from .ranges import Range, Ranges, is_integer, signedness, width_of

MAX_ADDENDS = 3  # with more, a product of data is left to a multiplier; one of indices never is
MAX_DIVIDEND_BITS = 33  # with more, a reciprocal's adders cost as much as a divider


def fold_ranges(root: Operation) -> None:
    """Replace each integer that can have only one value, and each op that changes nothing."""
    ranges = Ranges()
    for op in root.walk()[1:]:
        if isinstance(op, arith.Constant):
            continue
        for value in (*op.results, *(each for block in op.blocks() for each in block.arguments)):
            if is_integer(value) and (found := ranges[value]).least == found.greatest:
                value.replace_uses(arith.constant(Builder.before(op), found.least, value.type))
        if same := _unchanged_operand(op, ranges):
            op.replace([same])


def _unchanged_operand(op: Operation, ranges: Ranges) -> Value | None:
    if op.name == "arith.andi" and (mask := constant_int(op.operands[1])) is not None:
        is_full = mask & (mask + 1) == 0 and all(map(Range(0, mask).holds, ranges[op.operands[0]]))
        return op.operands[0] if is_full else None
    if op.name in ("arith.minsi", "arith.minui", "arith.maxsi", "arith.maxui"):
        for low, high in op.operands, op.operands[::-1]:
            is_signed = bool(signedness(op))
            if ranges.read(low, is_signed).greatest <= ranges.read(high, is_signed).least:
                return low if op.name.startswith("arith.min") else high
    return None


def reduce_strength(root: Operation) -> None:
    """Write products and quotients by constants as shifts and sums."""
    ranges = Ranges()
    for op in root.walk():
        if op.name != "arith.muli" and op.name not in arith.DIVISIONS:
            continue
        value, constant = op.operands[0], constant_int(op.operands[1])
        if constant is None or width_of(value) == 1:
            continue
        if op.name == "arith.muli":
            is_cheap = value.type == INDEX or len(list(_digits(constant))) <= MAX_ADDENDS
            new = _Sums(op).scaled(value, constant) if is_cheap else None
        else:
            new = _divided(op, constant, ranges)
        if new:
            new.name = new.name or op.result.name
            op.replace([new])


def _digits(number: int) -> Iterator[tuple[int, int]]:
    """The place and the sign of each digit in the non-adjacent form, which has the fewest."""
    for place in count():
        if number == 0:
            return
        if number & 1:
            digit = 2 - (number & 3)
            number -= digit
            yield place, digit
        number >>= 1


class _Sums:
    """Writes arithmetic just ahead of an op."""

    def __init__(self, op: Operation) -> None:
        self.builder = Builder.before(op)

    def __call__(self, mnemonic: str, left: Value, right: Value | int) -> Value:
        if isinstance(right, int):
            if right == 0 and mnemonic != "andi":
                return left
            right = arith.constant(self.builder, right, left.type)
        return arith.binary(self.builder, mnemonic, left, right)

    def scaled(self, value: Value, factor: int) -> Value:
        digits = list(_digits(factor))
        added, taken = (
            [self("shli", value, place) for place, digit in digits if digit == sign]
            for sign in (1, -1)
        )
        total = self._tree(added) if added else arith.constant(self.builder, 0, value.type)
        return self("subi", total, self._tree(taken)) if taken else total

    def _tree(self, terms: list[Value]) -> Value:
        half = len(terms) // 2
        return (
            self("addi", self._tree(terms[:half]), self._tree(terms[half:])) if half else terms[0]
        )

    def floor_quotient(self, value: Value, range_: Range, divisor: int) -> Value:
        """By a reciprocal (Granlund and Montgomery, 1994), in a type in which nothing overflows."""
        if divisor.bit_count() == 1:
            return self("shrsi", value, divisor.bit_length() - 1)
        bias = max(-(range_.least // divisor), 0)  # lifts the dividend to zero or more
        greatest = range_.greatest + bias * divisor
        shift = next(s for s in count() if -(1 << s) % divisor * greatest < 1 << s)
        product = self.scaled(self("addi", value, bias * divisor), -(-(1 << shift) // divisor))
        return self("subi", self("shrsi", product, shift), bias)


def _divided(op: Operation, divisor: int, ranges: Ranges) -> Value | None:
    is_signed, type_ = bool(signedness(op)), op.result.type
    range_ = ranges.read(op.operands[0], is_signed)
    if divisor <= 0 or (divisor.bit_count() > 1 and range_.bits > MAX_DIVIDEND_BITS):
        return None
    write, wide = _Sums(op), IntegerType(2 * width_of(op.result) + 4)
    widen = ("index_cast", "index_castui") if type_ == INDEX else ("extsi", "extui")
    dividend = rounded = arith.cast(write.builder, widen[not is_signed], op.operands[0], wide)
    if op.name.startswith("arith.ceil"):
        rounded = write("addi", dividend, divisor - 1)
    elif range_.is_signed and op.name != "arith.floordivsi":  # towards zero
        sign = write("shrsi", dividend, wide.width - 1)
        rounded = write("addi", dividend, write("andi", sign, divisor - 1))
    result = write.floor_quotient(rounded, ranges[rounded], divisor)
    if op.name.startswith("arith.rem"):
        result = write("subi", dividend, write.scaled(result, divisor))
        if not range_.is_signed:  # so that its range is known
            result = write("andi", result, (1 << (divisor - 1).bit_length()) - 1)
    return arith.cast(write.builder, "index_cast" if type_ == INDEX else "trunci", result, type_)
