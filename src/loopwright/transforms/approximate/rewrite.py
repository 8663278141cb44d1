"""Replacing calls of libm by formulas, where an op's `afn` flag allows it."""

from __future__ import annotations

from collections.abc import Callable

from loopwright.dialects import arith
from loopwright.dialects.arith.constants import splat_of
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation
from loopwright.ir.types import F32, F64, TensorType, element_type

from . import functions
from .formula import Term

Formula = Callable[..., Term]  # of a term for each operand

FORMULAS: dict[str, Formula] = {
    f"math.{formula.__name__}": formula
    for formula in (
        *(functions.exp, functions.exp2, functions.expm1, functions.tanh, functions.erf),
        *(functions.log, functions.log2, functions.log10, functions.log1p),
        *(functions.sin, functions.cos, functions.powf),
    )
}
MAX_EXPONENT = 4  # each multiplication adds to the error


def approximate_functions(root: Operation) -> bool:
    """Write out each `exp`, `log`, `tanh` and so on that may be approximated, if there is any."""
    found = {op: formula for op in root.walk() if (formula := formula_for(op))}
    for op, formula in found.items():
        builder = Builder.before(op)
        op.replace([formula(*(Term(builder, operand) for operand in op.operands)).value])
    return bool(found)


def formula_for(op: Operation) -> Formula | None:
    if not (isinstance(op, arith.Elementwise) and "afn" in op.fastmath):
        return None
    type_ = op.operands[0].type
    if isinstance(type_, TensorType) or element_type(type_) not in (F32, F64):
        return None
    if op.name == "math.powf" and (known := splat_of(op.operands[1])):
        exponent = known.value
        if abs(exponent) <= MAX_EXPONENT and exponent % 0.5 == 0:
            return lambda x, _: functions.small_power(x, exponent)
    return FORMULAS.get(op.name)
