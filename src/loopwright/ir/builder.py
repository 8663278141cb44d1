"""A place at which new ops are inserted."""

from __future__ import annotations

from typing import TypeVar

from .core import Block, Operation
from .diagnostics import Location

Op = TypeVar("Op", bound=Operation)


class Builder:
    """Inserts ops one after another ahead of `anchor`, or at the end of `block`."""

    __slots__ = ("anchor", "block", "location")

    def __init__(
        self, block: Block, anchor: Operation | None = None, location: Location | None = None
    ) -> None:
        self.block = block
        self.anchor = anchor
        self.location = location  # given to ops that have none

    @staticmethod
    def before(op: Operation) -> Builder:
        assert op.block
        return Builder(op.block, op, op.location)

    @staticmethod
    def after(op: Operation) -> Builder:
        assert op.block
        return Builder(op.block, op.next, op.location)

    def add(self, op: Op) -> Op:
        """Insert a new op, or move an old one here."""
        op.location = op.location or self.location
        self.block.insert(op.detach(), self.anchor)
        return op
