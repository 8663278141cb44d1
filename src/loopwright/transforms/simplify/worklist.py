"""The ops that are still to be looked at, and the rewrites that keep that list true."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence

from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value


class Worklist:
    """Starts with all inside `root`, in program order. An op returns when its inputs change."""

    def __init__(self, root: Operation) -> None:
        self.root = root
        self._pending = OrderedDict.fromkeys(root.walk()[1:])

    def __iter__(self) -> Iterator[Operation]:
        while self._pending:
            yield self._pending.popitem(last=False)[0]

    def insert(self, new: Operation, before: Operation) -> Operation:
        self._pending[new] = None
        return Builder.before(before).add(new)

    def revisit_users(self, value: Value) -> None:
        for user in value.users:
            # What a terminator yields is a matter for the loop or the `if` that it ends.
            op = user.parent if user.is_terminator else user
            if op and op is not self.root:
                self._pending[op] = None

    def forward(self, old: Value, new: Value) -> None:
        """Make the users of `old` use `new`."""
        if old is not new:
            self.revisit_users(old)
            old.replace_uses(new)

    def replace(self, op: Operation, values: Iterable[Value]) -> None:
        for result, value in zip(op.results, values, strict=True):
            self.forward(result, value)
        for inner in op.walk():
            self._pending.pop(inner, None)
        op.erase()

    def inline(self, op: Operation, block: Block, arguments: Sequence[Value] = ()) -> None:
        """Put one of the blocks of `op` in its place."""
        for argument, value in zip(block.arguments, arguments, strict=True):
            self.forward(argument, value)
        builder = Builder.before(op)
        for inner in block.without_terminator():
            builder.add(inner)
        self.replace(op, block.terminator.operands)
