"""Keeping the analyses from reading 64-bit arithmetic on data as exact.

Linear forms are exact only while their values are small. Native code tests that ahead of a nest,
and has a twin to fall back on. A circuit has no room for twins, so there the arithmetic that could
wrap round and then be divided or compared is marked, and its result is an unknown like any other.
"""

from __future__ import annotations

from loopwright.analysis.forms import MAX_VALUE, WRAPS
from loopwright.dialects import affine, arith, memref
from loopwright.dialects.base import MemoryAccess, constant_int
from loopwright.dialects.loops import ForLoop
from loopwright.ir.attributes import UNIT
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import I64, INDEX

_SUMS = ("arith.addi", "arith.subi", "arith.muli")
_EXTREMA = ("arith.minsi", "arith.maxsi")
_ARITHMETIC = arith.Elementwise | affine.Apply | affine.Min | affine.Max


def mark_wrapping(function: Operation) -> None:
    """A sum that is only a subscript stays linear, as the access checks its range."""
    large, ordered = _large_values(function), set[Value]()
    for op in reversed(function.walk()):
        if isinstance(op, ForLoop) and op.iv in ordered:
            ordered.update(_behind_start(op))
        passes_on = isinstance(op, _ARITHMETIC) and not ordered.isdisjoint(op.results)
        if passes_on or _needs_order(op):
            ordered.update(op.operands)
            is_readable = op.name in _SUMS or _needs_order(op)
            if isinstance(op, arith.Elementwise) and is_readable and large & set(op.operands):
                op.attributes[WRAPS] = UNIT


def _needs_order(op: Operation) -> bool:
    """Whether it divides or compares. Sums and products alone are right modulo 2^64."""
    if isinstance(op, affine.Apply | MemoryAccess):
        forms = op.forms if isinstance(op, affine.Apply) else op.subscripts
        return any(form and form.quotients() for form in forms)
    is_choice = isinstance(op, arith.CmpI | affine.If | affine.Min | affine.Max)
    return is_choice or op.name in _EXTREMA or op.name in arith.DIVISIONS


def _large_values(function: Operation) -> set[Value]:
    """The 64-bit integers that do not follow from sizes, counts and narrow integers."""
    large = set[Value]()
    for op in function.walk():
        if isinstance(op, arith.Constant):
            may_be_large = abs(constant_int(op.result) or 0) > MAX_VALUE
        elif isinstance(op, _ARITHMETIC):
            may_be_large = op.name.startswith("arith.fpto") or not large.isdisjoint(op.operands)
        else:
            may_be_large = not isinstance(op, memref.Dim)
        values = [*op.results, *(each for block in op.blocks() for each in block.arguments)]
        if isinstance(op, ForLoop) and large.isdisjoint(_behind_start(op)):
            values.remove(op.iv)  # no run lasts until it is large
        large.update(each for each in values if may_be_large and each.type in (INDEX, I64))
    return large


def _behind_start(loop: ForLoop) -> list[Value]:
    return [value for form in loop.lower if form for value in form.values()]
