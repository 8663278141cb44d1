"""Affine maps, and the ops that only evaluate them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from loopwright.dialects import affine
from loopwright.ir.affine import AffineMap, Operator, evaluate
from loopwright.ir.core import Operation, Value

from ..indices import Indices
from ..translator import Rule, Translator
from ..writer import Index, Operand, word
from .integers import divide


def apply_map(
    code: Translator, op: Operation, map_: AffineMap, operands: Sequence[Value], flags: str = ""
) -> list[Index]:
    combine = partial(_combine, code, op, Indices(code, flags))
    leaves = list(map(code.index, operands))
    return [evaluate(result, leaves, map_.dims, int, combine) for result in map_.results]


def _combine(
    code: Translator, op: Operation, indices: Indices, name: Operator, a: Index, b: Index
) -> Index:
    if name in ("+", "*") or (isinstance(b, int) and b > 0):
        return indices.combine(name, a, b)
    # A divisor that is a symbol may turn out to be zero or negative.
    rounding = "arith.ceildivsi" if name == "ceildiv" else "arith.floordivsi"
    quotient = divide(code, op, rounding, word(a), word(b))
    if name != "mod":
        return quotient
    return code.indices.subtract(a, code.indices.multiply(quotient, b))


def divide_with_remainder(
    code: Translator, op: Operation, a: Index, b: Index
) -> tuple[Index, Index]:
    """The quotient is rounded down."""
    quotient = _combine(code, op, code.indices, "floordiv", a, b)
    return quotient, code.indices.subtract(a, code.indices.multiply(quotient, b))


def condition_of(code: Translator, op: affine.If) -> Operand:
    results = apply_map(code, op, op.condition.map, op.operands)
    pairs = zip(results, op.condition.equalities, strict=True)
    return code.all(code.compare("eq" if is_equal else "sge", x, 0) for x, is_equal in pairs)


def _apply(code: Translator, op: affine.Apply | affine.Min | affine.Max) -> Index:
    choose = code.indices.greatest if isinstance(op, affine.Max) else code.indices.least
    return choose(*apply_map(code, op, op.map, op.operands))


def _delinearize(code: Translator, op: affine.DelinearizeIndex) -> list[Index]:
    rest, digits = code.index(op.operands[0]), []
    inner = op.basis[len(op.basis) - len(op.results) + 1 :]  # the outermost extent is only a hint
    for extent in map(code.index, reversed(inner)):
        rest, digit = divide_with_remainder(code, op, rest, extent)
        digits.append(digit)
    return [rest, *reversed(digits)]


def _linearize(code: Translator, op: affine.LinearizeIndex) -> Index:
    total, *digits = map(code.index, op.indices)
    for digit, extent in zip(digits, op.basis[len(op.basis) - len(digits) :], strict=True):
        total = code.indices.dot(digit, [total], [code.index(extent)])
    return total


RULES: dict[str, Rule] = {
    **dict.fromkeys(("affine.apply", "affine.min", "affine.max"), _apply),
    "affine.delinearize_index": _delinearize,
    "affine.linearize_index": _linearize,
}
