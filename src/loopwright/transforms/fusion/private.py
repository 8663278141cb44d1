"""Shrinking the buffers that fused loops use only to hand values to each other."""

from __future__ import annotations

from dataclasses import replace
from math import prod
from typing import NamedTuple

from loopwright.analysis.nest import Leaf, Nest, leaves
from loopwright.analysis.statement import Store
from loopwright.dialects import memref
from loopwright.ir.core import Value

from ..copies.options import bytes_in, space_attribute
from ..expand import check_expand, expand, may_be_read_later
from ..generation.generate import storage_of


class FastMemory(NamedTuple):
    """The memory space for shrunk buffers of at most `threshold` bytes."""

    space: int
    threshold: int


def privatize(nest: Nest, fast: FastMemory | None = None) -> tuple[Nest, list[Value]]:
    """Turn into temporaries the allocations whose values are all used up within one iteration.

    T = alloc(n)
    for i:                  ->      for i:
        T[i] = A[i] * 2                 B[i] = A[i] * 2 + 1
        B[i] = T[i] + 1

    A temporary gets only the room that it needs. Returns the nest, and the buffers that it left.
    """
    left = []
    for buffer, writer in _written(nest).items():
        users = [leaf for leaf in leaves(*nest.body) if _touches(leaf, buffer)]
        if not any(_touches(leaf, buffer, only_to_read=True) for leaf in users):
            continue
        for loop in reversed(nest.common_loops(users)):
            if not may_be_read_later(nest, loop, buffer) and not check_expand(nest, loop, buffer):
                nest = expand(nest, loop.name, writer)
                left.append(buffer)
                break
    return (_placed(nest, fast) if fast and left else nest), left


def _placed(nest: Nest, fast: FastMemory) -> Nest:
    spaces = {}
    for temporary, storage in storage_of(nest).items():
        sizes = [bytes_in(temporary.element), *(axis.size for axis in storage.axes)]
        known = [size for size in sizes if isinstance(size, int)]
        if len(known) == len(sizes) and prod(known) <= fast.threshold:
            spaces[temporary] = space_attribute(fast.space)
    return replace(nest, memory_spaces=spaces)


def remove_if_unused(buffer: Value) -> None:
    if buffer.op and all(isinstance(user, memref.Dealloc) for user in buffer.users):
        for op in (*buffer.users, buffer.op):
            op.erase()


def _written(nest: Nest) -> dict[Value, str]:
    """Each allocation that the nest stores to, with a statement that does."""
    return {
        root.access.buffer: leaf.statement.name
        for leaf in leaves(*nest.body)
        if isinstance(root := leaf.statement.roots[0], Store)
        and isinstance(root.access.buffer, Value)
        and isinstance(root.access.buffer.op, memref.Alloc | memref.Alloca)
    }


def _touches(leaf: Leaf, buffer: Value, only_to_read: bool = False) -> bool:
    return any(
        access.buffer is buffer and not (only_to_read and access.is_write)
        for access in leaf.statement.accesses
    )
