"""Trying out a replacement for some ops, so that a refusal leaves them whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from loopwright.dialects import scf
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Region, Value


@contextmanager
def drafted(source: Sequence[Operation], results: Sequence[Value]) -> Iterator[Block]:
    """An empty block in a region of its own, which is to end in an `scf.yield` for the `results`.

    Its ops take the place of the adjacent ops of `source`, unless there is an exception.
    """
    block, types = Block(), [value.type for value in results]
    draft = Builder.before(source[0]).add(
        scf.ExecuteRegion.create((), types, {}, [Region([block])])
    )
    try:
        yield block
        for old, new in zip(results, block.terminator.operands, strict=True):
            old.replace_uses(new)
        for op in block.without_terminator():
            Builder.before(draft).add(op)
        for op in source:
            op.erase()
    finally:
        draft.erase()


class Trial:
    """A copy of an op, in a region of its own just ahead of it, to be changed and then judged.

    It is removed at the end of a `with`, unless it has been adopted.
    """

    def __init__(self, source: Operation) -> None:
        self.source, self.block = source, Block()
        self.copies: dict[Value, Value] = {}
        types = [value.type for value in source.results]
        scope = scf.ExecuteRegion.create((), types, {}, [Region([self.block])])
        self.scope = Builder.before(source).add(scope)
        inside = Builder(self.block, location=source.location)
        self.copy = inside.add(source.clone(self.copies))
        inside.add(scf.Yield.build(self.copy.results))

    def adopt(self) -> None:
        """Put what the copy has become in the place of the source."""
        for op in self.block.without_terminator():
            Builder.before(self.source).add(op)
        self.source.replace(self.block.terminator.operands)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.scope.erase()
