"""The least and the greatest number that each integer can be.

A range holds wherever its value is computed, under any condition, so ops may be moved and merged.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from operator import add, floordiv, lshift, mul, rshift, sub
from typing import NamedTuple

from loopwright.dialects import arith, scf
from loopwright.dialects.arith.comparisons import INTEGER_RELATIONS
from loopwright.dialects.base import constant_int
from loopwright.dialects.scalars import integers
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import IndexType, IntegerType, ScalarType

SHIFTS = ("arith.shli", "arith.shrsi", "arith.shrui")


class Range(NamedTuple):
    least: int
    greatest: int

    @staticmethod
    def around(*numbers: int) -> Range:
        return Range(min(numbers), max(numbers))

    @property
    def is_signed(self) -> bool:
        return self.least < 0

    @property
    def bits(self) -> int:
        """How many hold it: in two's complement if it may be negative, and otherwise unsigned."""
        magnitude = max(end if end >= 0 else ~end for end in self)
        return max(magnitude.bit_length() + self.is_signed, 1)

    def holds(self, number: int) -> bool:
        return self.least <= number <= self.greatest


def width_of(value: Value) -> int:
    assert isinstance(value.type, ScalarType)
    return value.type.width


def is_integer(value: Value) -> bool:
    return isinstance(value.type, IntegerType | IndexType)


def signedness(op: Operation) -> bool | None:
    """Whether an op reads its integers as signed, or None if that makes no difference."""
    if isinstance(op, arith.CmpI):
        return {"s": True, "u": False}.get(op.predicate[0])
    return True if op.name == "arith.index_cast" else {"si": True, "ui": False}.get(op.name[-2:])


def _whole(value: Value) -> Range:
    """As the interpreter holds them, integers are signed, but for i1. A float is just its bits."""
    width = width_of(value)
    return Range(*integers.limits(width, is_signed=is_integer(value) and width > 1))


class Ranges:
    def __init__(self) -> None:
        self._known: dict[Value, Range] = {}

    def __getitem__(self, value: Value) -> Range:
        pending = [value]
        while pending:  # not recursive: a chain of additions can be thousands long
            current = pending[-1]
            if current in self._known:
                pending.pop()
            elif missing := [each for each in _sources(current) if each not in self._known]:
                pending += missing
            else:
                found, whole = self._exact(current), _whole(current)
                self._known[current] = found if found and all(map(whole.holds, found)) else whole
        return self._known[value]

    def read(self, value: Value, is_signed: bool) -> Range:
        """The range of an integer as an op of this signedness reads it."""
        held, whole = self[value], Range(*integers.limits(width_of(value), is_signed))
        read = integers.reader(width_of(value), is_signed)
        wraps = held.is_signed and held.greatest >= 0 and not is_signed
        return whole if wraps else Range.around(*map(read, held))

    def _exact(self, value: Value) -> Range | None:
        """The range if nothing wrapped round, or None if we cannot tell."""
        if not is_integer(value):
            return None
        if (number := constant_int(value)) is not None:
            return Range(number, number)
        if loop := _loop_of(value):
            return self._of_variable(loop)
        op = value.op
        if isinstance(op, scf.If | arith.Select):
            return Range.around(*(end for each in _sources(value) for end in self[each]))
        if isinstance(op, arith.CmpI):
            return self._of_comparison(op)
        if op and op.name in ("math.ctlz", "math.cttz", "math.ctpop"):
            return Range(0, width_of(value))
        if op is None or op.name not in _RULES:
            return None
        is_signed = signedness(op)
        operands = [self[x] if is_signed is None else self.read(x, is_signed) for x in op.operands]
        if op.name in SHIFTS and not all(map(Range(0, width_of(value)).holds, operands[1])):
            return None
        return _RULES[op.name](*operands)

    def _of_variable(self, loop: scf.For) -> Range:
        lower, upper, step = (self.read(each, not loop.is_unsigned) for each in loop.control)
        last = max(upper.greatest - 1, lower.least)
        if lower.least == lower.greatest and 0 < step.least == step.greatest:
            last -= (last - lower.least) % step.least
        return Range(lower.least, last)

    def _of_comparison(self, op: arith.CmpI) -> Range | None:
        left, right = (self.read(each, not op.predicate.startswith("u")) for each in op.operands)
        gaps = _corners(sub)(left, right)
        tried = [*gaps, 0] if gaps.holds(0) else gaps
        return Range.around(*(int(INTEGER_RELATIONS[op.predicate](gap, 0)) for gap in tried))


def _loop_of(value: Value) -> scf.For | None:
    loop = value.block.parent if value.block else None
    return loop if isinstance(loop, scf.For) and value is loop.iv else None


def _sources(value: Value) -> Sequence[Value]:
    """The values whose ranges decide that of `value`."""
    op: Operation | None = value.op
    if not is_integer(value):
        return ()
    if loop := _loop_of(value):
        return loop.control
    if isinstance(op, scf.If):
        return [block.terminator.operands[value.index] for block in op.blocks()]
    if isinstance(op, arith.Select):
        return op.operands[1:]
    return op.operands if op and (op.name in _RULES or isinstance(op, arith.CmpI)) else ()


def _corners(function: Callable[[int, int], int]) -> Callable[[Range, Range], Range]:
    """For a function that is monotonic in each operand while the other stays fixed."""
    return lambda left, right: Range.around(*(function(a, b) for a, b in product(left, right)))


def _quotient(function: Callable[[int, int], int]) -> Callable[[Range, Range], Range]:
    def rule(dividend: Range, divisor: Range) -> Range:
        divisors = [each for each in (*divisor, -1, 1) if each and divisor.holds(each)] or [1]
        return Range.around(*(function(a, b) for a, b in product(dividend, divisors)))

    return rule


def _remainder(dividend: Range, divisor: Range) -> Range:
    most = max(*map(abs, divisor), 1) - 1
    return Range(max(min(dividend.least, 0), -most), min(max(dividend.greatest, 0), most))


def _bitwise(left: Range, right: Range) -> Range:
    both = Range.around(*left, *right)
    return Range(*integers.limits(both.bits, both.is_signed))


def _masked(left: Range, right: Range) -> Range:
    masks = [each.greatest for each in (left, right) if not each.is_signed]
    return Range(0, min(masks)) if masks else _bitwise(left, right)


def _same(operand: Range) -> Range:
    return operand


_FAMILIES: list[tuple[str, Callable[..., Range]]] = [
    ("addi", _corners(add)),
    ("subi", _corners(sub)),
    ("muli", _corners(mul)),
    ("shli", _corners(lshift)),
    ("shrsi shrui", _corners(rshift)),
    ("minsi minui", _corners(min)),
    ("maxsi maxui", _corners(max)),
    ("divsi divui", _quotient(integers.truncating_divide)),
    ("floordivsi", _quotient(floordiv)),
    ("ceildivsi ceildivui", _quotient(integers.ceiling_divide)),
    ("remsi remui", _remainder),
    ("andi", _masked),
    ("ori xori", _bitwise),
    ("extsi extui trunci index_cast index_castui", _same),
]
_RULES = {f"arith.{name}": rule for names, rule in _FAMILIES for name in names.split()}
