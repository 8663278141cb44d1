"""Local variables, which front ends keep in memrefs of no axes, become SSA values."""

from __future__ import annotations

from loopwright.analysis.alias import MemoryModel, is_local_variable
from loopwright.dialects import memref, scf
from loopwright.dialects.base import MemoryAccess, types_of
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value

from .dead_code import remove_dead_code
from .scalar_replace import carry_accumulators, forward_stores


def promote_variables(function: Operation, memory: MemoryModel) -> None:
    """Loops carry them, and branches yield them."""
    variables = {op.result for op in function.walk() if is_local_variable(op)}
    if not variables:
        return
    for op in reversed(function.walk()):  # what leaves an inner op may then leave the next
        if isinstance(op, ForLoop):
            carry_accumulators(op, memory, only=variables)
        elif isinstance(op, scf.If):
            _yield_variables(op, variables)
    forward_stores(function, memory, only=variables)
    remove_dead_code(function)


def _yield_variables(branch: scf.If, variables: set[Value]) -> None:
    accesses = [
        op for op in branch.walk() if isinstance(op, MemoryAccess) and op.memref in variables
    ]
    buried = {op.memref for op in accesses if op.parent is not branch or branch.defines(op.memref)}
    moved = list(dict.fromkeys(op.memref for op in accesses if op.memref not in buried))
    if not moved:
        return
    out = Builder.before(branch)
    before = {each: out.add(memref.Load.build(each, [])).result for each in moved}
    written = [each for each in moved if any(op.is_write and op.memref is each for op in accesses)]
    types = types_of([*branch.results, *(before[each] for each in written)])
    new = out.add(scf.If.build(branch.condition, types, bool(types or branch.else_block)))
    new.attributes = dict(branch.attributes)
    for old, block in zip((branch.then_block, branch.else_block), new.blocks(), strict=False):
        inside, values = Builder(block, location=branch.location), dict(before)
        yielded = _move_ops(old, inside, values) if old else ()
        inside.add(scf.Yield.build([*yielded, *(values[each] for each in written)]))
    count = len(branch.results)
    for variable, value in zip(written, new.results[count:], strict=True):
        out.add(memref.Store.build(value, variable, []))
    branch.replace(new.results[:count])


def _move_ops(block: Block, out: Builder, values: dict[Value, Value]) -> tuple[Value, ...]:
    """All but the accesses to the variables, whose `values` are kept up. Returns what it yields."""
    for op in block.without_terminator():
        if not (isinstance(op, MemoryAccess) and op.memref in values):
            out.add(op)
        elif op.is_write:
            values[op.memref] = op.stored
            op.erase()
        else:
            op.replace([values[op.memref]])
    return block.terminator.operands
