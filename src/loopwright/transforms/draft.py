"""Trying out a replacement for some ops, so that a refusal leaves them whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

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
