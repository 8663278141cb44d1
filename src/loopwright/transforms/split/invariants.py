"""The values in a loop that could as well be computed ahead of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from loopwright.dialects.base import is_registered, is_speculatable
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value


def ops_within(root: Operation) -> Iterator[Operation]:
    """In the order of the text, the ops inside `root` that can certainly see values outside it."""
    for block in root.blocks():
        for op in block:
            yield op
            if op.regions and is_registered(op) and not op.is_isolated:
                yield from ops_within(op)


class Invariants:
    def __init__(self, loop: Operation) -> None:
        self.loop = loop
        self._movable: dict[Operation, int] = {}  # each with its place in the text
        for op in ops_within(loop):
            if not op.regions and all(v in self for v in op.operands) and is_speculatable(op):
                self._movable[op] = len(self._movable)

    def __contains__(self, value: Value) -> bool:
        return value.op in self._movable or not self.loop.defines(value)

    def hoist(self, values: Iterable[Value]) -> None:
        """Move what computes these invariant values ahead of the loop."""
        needed: set[Operation] = set()
        pending = list(values)
        while pending:
            op = pending.pop().op
            if op and op not in needed and op is not self.loop and self.loop.contains(op):
                needed.add(op)
                pending += op.operands
        for op in sorted(needed, key=self._movable.__getitem__):
            Builder.before(self.loop).add(op)
