"""Recognizing an integer minimum or maximum that is written as a comparison and a select."""

from __future__ import annotations

from loopwright.dialects import arith
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation


def recognize_min_max(root: Operation) -> None:
    """`a if a > b else b` becomes `max(a, b)`, whose steps we know may run in any order.

    Not for floats, where the two differ on NaN and on zeros.
    """
    for op in root.walk():
        if not (isinstance(op, arith.Select) and isinstance(test := op.operands[0].op, arith.CmpI)):
            continue
        choices = op.operands[1:]
        if test.predicate in ("eq", "ne") or test.operands not in (choices, choices[::-1]):
            continue
        signedness, relation = test.predicate[0], test.predicate[1]
        name = "max" if (relation == "g") == (test.operands == choices) else "min"
        op.replace([arith.binary(Builder.before(op), f"{name}{signedness}i", *choices)])
