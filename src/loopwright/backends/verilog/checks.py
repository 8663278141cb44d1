"""Run-time checks. Each is an assertion that knows the error which it stands for."""

from __future__ import annotations

from loopwright.backends import calling
from loopwright.dialects import arith, cf, scf
from loopwright.ir.attributes import StringAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import ExecutionError

Failures = dict[Operation, ExecutionError]  # what it means when each assertion fails


class Checks:
    def __init__(self, root: Operation) -> None:
        self.failures: Failures = {
            op: calling.assertion_failed(op, op.message)
            for op in root.walk()
            if isinstance(op, cf.Assert)
        }

    def require(self, builder: Builder, condition: Value, error: ExecutionError) -> None:
        message = StringAttr(error.diagnostic.message)
        self.failures[builder.add(cf.Assert.create([condition], (), {"msg": message}))] = error

    def add_for_arithmetic(self, root: Operation) -> None:
        """Check divisors and steps. Those that their ranges vouch for are folded away later."""
        for op in root.walk():
            if op.name in arith.DIVISIONS:
                self._compare(op, "ne", op.operands[1], calling.division_by_zero(op))
            elif isinstance(op, scf.For):
                error = ExecutionError("a loop's step must be positive", op.location)
                self._compare(op, "ne" if op.is_unsigned else "sgt", op.step, error)

    def _compare(self, op: Operation, predicate: str, value: Value, error: ExecutionError) -> None:
        builder = Builder.before(op)
        test = arith.CmpI.build(predicate, value, arith.constant(builder, 0, value.type))
        self.require(builder, builder.add(test).result, error)
