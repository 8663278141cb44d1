"""Dividing once ahead of a loop, and multiplying inside it, where an op's `arcp` flag allows it."""

from __future__ import annotations

from loopwright.dialects import arith
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import F32, F64, TensorType, element_type


def multiply_by_reciprocals(root: Operation) -> bool:
    """Returns whether anything changed. Narrow floats stay, as their reciprocals soon overflow.

    for j:                      r = 1 / s
        y[j] = x[j] / s   ->    for j:
                                    y[j] = x[j] * r
    """
    changed = False
    for op in root.walk():
        if _may_multiply(op) and (loop := _loop_to_leave(op)):
            dividend, divisor = op.operands
            ahead = Builder.before(loop)
            reciprocal = ahead.add(op.clone())
            one = arith.constant(Builder.before(reciprocal), 1, divisor.type)
            reciprocal.set_operands([one, divisor])
            op.replace([_product(op, dividend, reciprocal.result)])
            changed = True
    return changed


def _may_multiply(op: Operation) -> bool:
    return (
        isinstance(op, arith.Elementwise)
        and op.name == "arith.divf"
        and "arcp" in op.fastmath
        and not isinstance(op.result.type, TensorType)
        and element_type(op.result.type) in (F32, F64)
    )


def _loop_to_leave(division: Operation) -> ForLoop | None:
    """The innermost loop around a division, if the divisor comes from outside it."""
    for parent in division.ancestors():
        if parent.is_isolated or parent.defines(division.operands[1]):
            break
        if isinstance(parent, ForLoop):
            return parent
    return None


def _product(division: Operation, left: Value, right: Value) -> Value:
    product = arith.binary(Builder.before(division), "mulf", left, right)
    assert product.op
    product.op.properties["fastmath"] = division.properties["fastmath"]
    return product
