"""Dividing once ahead of a loop, and multiplying inside it, where an op's `arcp` flag allows it."""

from __future__ import annotations

from itertools import takewhile

from loopwright.dialects import arith, vector
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import F32, F64, TensorType, VectorType, element_type


def multiply_by_reciprocals(root: Operation) -> bool:
    """Returns whether anything changed. Narrow floats stay, as their reciprocals soon overflow.

    for j:                      r = 1 / s
        y[j] = x[j] / s   ->    for j:
                                    y[j] = x[j] * r
    """
    divisions = list(filter(_may_multiply, root.walk()))
    reciprocals: dict[Value, Value] = {}
    for op in filter(_repeats_divisor, divisions):
        if (divisor := op.operands[1]) not in reciprocals:
            reciprocals[divisor] = _reciprocal(divisor)
    # Those outside the loop go the same way, so that a vector's tail rounds as the rest does.
    changes = [
        (op, reciprocals[op.operands[1]]) for op in divisions if op.operands[1] in reciprocals
    ]
    for op, reciprocal in changes:
        product = arith.binary(
            Builder.before(op), "mulf", op.operands[0], reciprocal, op.properties
        )
        op.replace([product])
    return bool(changes)


def _may_multiply(op: Operation) -> bool:
    return (
        isinstance(op, arith.Elementwise)
        and op.name == "arith.divf"
        and "arcp" in op.fastmath
        and not isinstance(op.result.type, TensorType)
        and element_type(op.result.type) in (F32, F64)
    )


def _repeats_divisor(division: Operation) -> bool:
    """Whether a loop lies between a division and the definition of its divisor."""
    between = takewhile(lambda op: not op.defines(division.operands[1]), division.ancestors())
    return any(isinstance(op, ForLoop) for op in between)


def _reciprocal(value: Value) -> Value:
    """It stands right after the value's definition, so wherever the value is known."""
    assert value.block
    builder = Builder.after(value.op) if value.op else Builder(value.block, value.block.first)
    if isinstance(value.op, vector.Broadcast) and isinstance(value.type, VectorType):
        return builder.add(vector.Broadcast.build(value.type, _reciprocal(value.op.source))).result
    return arith.binary(builder, "divf", arith.constant(builder, 1, value.type), value)
