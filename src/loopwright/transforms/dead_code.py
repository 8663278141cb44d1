"""Dead code elimination by marking and sweeping: an op is dead until it is shown to matter.

Starting from "dead" finds what counting uses cannot: a carried value that feeds only itself, and
a local buffer that is filled but never read.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeGuard

from loopwright.analysis.alias import is_allocation
from loopwright.dialects import affine
from loopwright.dialects.base import is_speculatable
from loopwright.dialects.control import Conditional
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.shape import segment_sizes
from loopwright.ir.core import Operation, Value


def remove_dead_code(root: Operation) -> None:
    """Remove the ops, carried values and `if` results inside `root` that nothing depends on."""
    ops = root.walk()[1:]
    live = _Liveness(root, ops).live
    for op in reversed(ops):  # inner ops first, so that none is erased twice
        if op not in live:
            if not op.is_terminator:
                op.erase()
        elif _has_slots(op):
            _drop_results(op, keep=[result in live for result in op.results])
            if isinstance(op, Conditional) and not op.results:
                _drop_else_if_empty(op)


def remove_if_unused(values: Iterable[Value]) -> None:
    """Remove the arithmetic behind values that a rewrite may have left without users."""
    pending = list(values)
    while pending:
        op = pending.pop().op
        is_unused = op and op.block and not any(result.is_used for result in op.results)
        if op and is_unused and not op.regions and is_speculatable(op):
            pending += op.operands
            op.erase()


class _Liveness:
    def __init__(self, root: Operation, ops: Sequence[Operation]) -> None:
        self.root = root
        self.inside = set(ops)
        self.writers: dict[Value, list[Operation]] = defaultdict(list)  # of each local buffer
        self.live: set[Operation | Value] = {root}
        pending: list[Operation | Value] = [op for op in ops if self._is_observable(op)]
        pending += _terminators(root)
        while pending:
            item = pending.pop()
            if item not in self.live:
                self.live.add(item)
                pending += self._of_value(item) if isinstance(item, Value) else _needs(item)

    def _is_observable(self, op: Operation) -> bool:
        """Whether `op` matters whatever uses it. A write to a local buffer matters if that does."""
        for kind, memref in op.effects():
            if kind in ("write", "free"):
                if not (memref and is_allocation(memref) and memref.op in self.inside):
                    return True
                self.writers[memref].append(op)
        return False

    def _of_value(self, value: Value) -> Sequence[Operation | Value]:
        """What a live value keeps alive."""
        op = value.op or (value.block.parent if value.block else None)
        if op not in self.inside:
            return ()
        if not _has_slots(op):
            return op, *self.writers.get(value, ())
        if isinstance(op, ForLoop) and value is not op.iv:
            slot = value.index if value.op else value.index - 1
            return op, op.results[slot], op.inits[slot], op.yielded[slot]
        if isinstance(op, Conditional):
            return op, *(terminator.operands[value.index] for terminator in _terminators(op))
        return (op,)


def _has_slots(op: Operation) -> TypeGuard[ForLoop | Conditional]:
    """Whether each result comes from one operand of the terminators, and from nowhere else."""
    return isinstance(op, ForLoop | Conditional) and not op.has_early_exits


def _needs(op: Operation) -> Sequence[Operation | Value]:
    """What a live op keeps alive. Loops and ifs keep what they yield only for live results."""
    assert op.parent
    if _has_slots(op):
        return op.parent, *(op.control if isinstance(op, ForLoop) else op.operands)
    return op.parent, *op.operands, *_terminators(op)


def _terminators(op: Operation) -> list[Operation]:
    return [block.last for block in op.blocks() if block.last and block.last.is_terminator]


def _drop_results(op: ForLoop | Conditional, keep: Sequence[bool]) -> None:
    if all(keep):
        return

    def kept(values: Sequence[Value]) -> list[Value]:
        """Without those of the last values that stand for dropped results."""
        fixed = len(values) - len(keep)
        return [value for i, value in enumerate(values) if i < fixed or keep[i - fixed]]

    for terminator in _terminators(op):
        terminator.set_operands(kept(terminator.operands))
    if isinstance(op, ForLoop):
        op.body.arguments = _renumbered(kept(op.body.arguments))
        op.set_operands(kept(op.operands))
    op.results = tuple(_renumbered(kept(op.results)))
    if isinstance(op, affine.For):
        op.properties |= segment_sizes(op.lower_operands, op.upper_operands, op.results)


def _renumbered(values: list[Value]) -> list[Value]:
    for index, value in enumerate(values):
        value.index = index
    return values


def _drop_else_if_empty(op: Conditional) -> None:
    if op.else_block and not op.else_block.without_terminator():
        op.regions[1].blocks.clear()
