"""One array in place of those that a loop makes and drops, which the optimizer cannot see past.

                                t = empty(n)
for i in r:                     for i in r:
    t = np.zeros(n)     ->          t.fill(0)
    ...                             ...
"""

from __future__ import annotations

from loopwright.dialects import scf
from loopwright.dialects.base import is_speculatable
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import INDEX

from .arrays import fill
from .code import Code
from .lifetimes import is_local


def reuse_arrays(code: Code) -> None:
    written = {op for outer in code.entry for op in outer.walk()}  # and not a discarded attempt
    for array in code.new_arrays:
        op = array.value.op
        if op and op in written and is_local(op) and _may_leave(op):
            code.location = op.location or code.location
            with code.ahead_of(op):
                fill(code, array, lambda indices: 0)
            while _may_leave(op):
                _leave(code, op)


def _may_leave(op: Operation) -> bool:
    loop = op.parent
    return isinstance(loop, scf.For) and all(_is_invariant(size, loop) for size in op.operands)


def _is_invariant(value: Value, loop: Operation) -> bool:
    if not loop.defines(value):
        return True
    op = value.op
    if not op or op.regions or not is_speculatable(op):
        return False
    return all(_is_invariant(operand, loop) for operand in op.operands)


def _leave(code: Code, op: Operation) -> None:
    loop = op.parent
    assert loop

    def hoist(value: Value) -> Value:
        if value.op and loop.defines(value):
            for operand in value.op.operands:
                hoist(operand)
            Builder.before(loop).add(value.op)
        return value

    sizes = list(map(hoist, op.operands))
    with code.ahead_of(loop):  # a loop that does not run must not fail for a size
        runs, zero = code.compare("slt", *loop.operands[:2]), code.constant(0, INDEX)
        op.set_operands([code.select(runs, size, zero) for size in sizes])
        code.add(op)
