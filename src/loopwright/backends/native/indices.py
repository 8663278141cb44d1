"""Arithmetic on indices, which folds what is known so that static shapes leave no instructions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import reduce

from loopwright.dialects.scalars.integers import limits, wrap
from loopwright.ir.affine import Operator

from .writer import INT, TRUE, WORD, Index, Operand, Writer, literal, word


class Indices:
    """64-bit arithmetic that wraps, or, given the flag `nsw`, is promised not to overflow."""

    def __init__(self, writer: Writer, flags: str = "") -> None:
        self._writer = writer
        self._flags = flags

    def add(self, a: Index, b: Index) -> Index:
        if a == 0 or b == 0:
            return b if a == 0 else a
        return self._apply("add", operator.add, a, b)

    def subtract(self, a: Index, b: Index) -> Index:
        return a if b == 0 else self._apply("sub", operator.sub, a, b)

    def multiply(self, a: Index, b: Index) -> Index:
        if a == 0 or b == 0:
            return 0
        if a == 1 or b == 1:
            return b if a == 1 else a
        return self._apply("mul", operator.mul, a, b)

    def product(self, factors: Iterable[Index]) -> Index:
        one: Index = 1
        return reduce(self.multiply, factors, one)

    def dot(self, start: Index, counts: Iterable[Index], strides: Iterable[Index]) -> Index:
        for count, stride in zip(counts, strides, strict=True):
            start = self.add(start, self.multiply(count, stride))
        return start

    def least(self, *indices: Index) -> Index:
        return reduce(lambda a, b: self._extreme("smin", min, a, b), indices)

    def greatest(self, *indices: Index) -> Index:
        return reduce(lambda a, b: self._extreme("smax", max, a, b), indices)

    def holds(self, a: Index, predicate: str, b: Index) -> Operand:
        """A comparison, which is the very operand TRUE if that is known."""
        if a == b and predicate in ("eq", "sle"):
            return TRUE
        if isinstance(a, int) and isinstance(b, int) and _SURELY[predicate](a, b):
            return TRUE
        return self._writer.compare(predicate, a, b)

    def combine(self, name: Operator, a: Index, b: Index) -> Index:
        """An operator of affine expressions. Divisors are positive."""
        match name:
            case "+":
                return self.add(a, b)
            case "*":
                return self.multiply(a, b)
            case "floordiv":
                return self._floor_divide(a, b)
            case "mod":
                return self._modulo(a, b)
            case "ceildiv":
                is_inexact = self._writer.compare("ne", self._modulo(a, b), 0)
                return self.add(
                    self._floor_divide(a, b), self._writer.resize(is_inexact, "i64", "zext")
                )

    def _floor_divide(self, a: Index, b: Index) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            return a // b
        binary = self._writer.binary
        if isinstance(b, int) and b.bit_count() == 1:
            return binary("ashr", word(a), b.bit_length() - 1)
        sign = binary("ashr", word(a), 63)  # for negative a, the floor of a / b is ~(~a / b)
        return binary("xor", binary("udiv", binary("xor", word(a), sign), b), sign)

    def _modulo(self, a: Index, b: Index) -> Index:
        if isinstance(b, int) and b.bit_count() == 1:
            return self._writer.binary("and", word(a), b - 1)
        wrapping = Indices(self._writer)
        return wrapping.subtract(a, wrapping.multiply(self._floor_divide(a, b), b))

    def _apply(self, opcode: str, fold: Callable[[int, int], int], a: Index, b: Index) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            return wrap(fold(a, b), 64)
        return self._writer.binary(f"{opcode} {self._flags}", word(a), b)

    def _extreme(self, name: str, fold: Callable[[int, int], int], a: Index, b: Index) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            return fold(a, b)
        return self._writer.call(WORD, f"llvm.{name}", word(a), word(b))


class Saturating(Indices):
    """Arithmetic that sticks at the ends of the range, so that overflow cannot fool a check."""

    def _apply(self, opcode: str, fold: Callable[[int, int], int], a: Index, b: Index) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            least, greatest = limits(64, is_signed=True)
            return max(least, min(fold(a, b), greatest))
        if opcode == "mul":  # fixed point, with no digits after the point
            return self._writer.call(WORD, "llvm.smul.fix.sat", word(a), word(b), literal(INT, 0))
        return self._writer.call(WORD, f"llvm.s{opcode}.sat", word(a), word(b))


_SURELY: dict[str, Callable[[int, int], bool]] = {
    "eq": operator.eq,
    "sle": operator.le,
    "slt": operator.lt,
    "ult": lambda a, b: 0 <= a < b,
}
