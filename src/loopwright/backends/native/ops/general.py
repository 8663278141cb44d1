"""Ops on values of any type: constants, choices, casts of bits, and the steps of reductions."""

from __future__ import annotations

from loopwright.dialects import arith, reductions
from loopwright.ir.core import Operation
from loopwright.ir.types import I1, IntegerType, Type, element_type

from ..translator import Rule, Translator
from ..values import UnsupportedError, constant, kind_of, part_kinds, take_apart
from ..writer import Operand, Writer, zero
from . import floats, integers


def combine(code: Translator, name: str, a: Operand, b: Operand, flags: str = "") -> Operand:
    """Apply the arith op with which a reduction joins two values."""
    if name in floats.FUNCTIONS:
        return floats.compute(code, name, [a, b], flags)
    result: Operand = integers.FUNCTIONS[name](code, a, b)
    return result


def accumulate(code: Translator, kind: str, total: Operand, term: Operand) -> Operand:
    return term if kind == "assign" else combine(code, reductions.arith_op(kind), total, term)


def to_plain(writer: Writer, value: Operand, type_: Type) -> Operand:
    """The same numbers as doubles or 64-bit integers, as Python and `printf` take them."""
    if value.kind.is_float:
        return floats.convert(writer, value, "f64")
    if value.kind.width > 64:
        raise UnsupportedError("an integer that leaves native code may have at most 64 bits")
    is_unsigned = element_type(type_) in (I1, IntegerType(value.kind.width, "u"))
    return writer.resize(value, "i64", "zext" if is_unsigned else "sext")


def _select(code: Translator, op: arith.Select) -> None:
    condition, *choices = op.operands
    chosen, other = (take_apart(value.type, code.values[value]) for value in choices)
    pairs = zip(chosen, other, strict=True)
    code.bind(op.results, [code.select(code.operand(condition), a, b) for a, b in pairs])


def bitcast(code: Translator, op: Operation) -> Operand:
    kind = kind_of(op.result.type)
    return code.cast("bitcast", code.operand(op.operands[0]), kind)


def _zero(code: Translator, op: Operation) -> None:
    """As a memref, that is one whose buffer is empty."""
    code.bind(op.results, [zero(kind) for kind in part_kinds(op.result.type)])


RULES: dict[str, Rule] = {
    "arith.constant": lambda code, op: constant(op.value),
    "arith.select": _select,
    "arith.bitcast": bitcast,
    "ub.poison": _zero,
    "llvm.mlir.undef": _zero,
}
