"""Recognizing a minimum or maximum that is written as a comparison and a select."""

from __future__ import annotations

from loopwright.dialects import arith
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value

ORDERS = ("lt", "le", "gt", "ge")


def recognize_min_max(root: Operation) -> None:
    """`a if a > b else b` becomes `max(a, b)`, whose steps we know may run in any order.

    For floats the two differ on NaN and on zeros, so the comparison's flags must waive both.
    """
    for op in root.walk():
        test = _without_nan_test(op.operands[0]).op if isinstance(op, arith.Select) else None
        if not isinstance(test, arith.CmpI | arith.CmpF):
            continue
        choices = op.operands[1], op.operands[2]
        if test.predicate[1:] not in ORDERS or test.operands not in (choices, choices[::-1]):
            continue
        signedness, relation = test.predicate[0], test.predicate[1]
        name = "max" if (relation == "g") == (test.operands == choices) else "min"
        if isinstance(test, arith.CmpI):
            op.replace([arith.binary(Builder.before(op), f"{name}{signedness}i", *choices)])
        elif test.fastmath >= {"nnan", "nsz"}:
            flags = {"fastmath": test.properties["fastmath"]}
            op.replace([arith.binary(Builder.before(op), f"{name}imumf", *choices, flags)])


def _without_nan_test(condition: Value) -> Value:
    """`c`, for `c or isnan(x)` under a promise that there is no NaN."""
    either = condition.op
    if either and either.name == "arith.ori":
        for rest, other in (either.operands, either.operands[::-1]):
            test = other.op
            if isinstance(test, arith.CmpF) and test.predicate == "uno" and "nnan" in test.fastmath:
                return rest
    return condition
