"""Statements such as `s[i] += e`, whose instances give the same total in any order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from loopwright.dialects.reductions import reorderable_kind

from .statement import Access, Apply, Expression, Load, Statement, Store, operands_of


class Accumulation(NamedTuple):
    kind: str
    read: Access
    write: Access


def accumulate_alike(source: Statement, first: Access, target: Statement, second: Access) -> bool:
    """Whether the two accesses are both parts of updates by one operator, to one buffer."""
    if first.buffer is not second.buffer:
        return False
    one, other = accumulation(source), accumulation(target)
    return bool(one and other and one.kind == other.kind and first in one and second in other)


@lru_cache(maxsize=256)
def accumulation(statement: Statement) -> Accumulation | None:
    """How the statement updates an element, if it looks at the old value for nothing else."""
    match statement.roots:
        case (Store(write, Apply(op) as total),) if write.is_exact:
            kind = reorderable_kind(op)
        case _:
            return None
    reads = [
        access
        for access in statement.accesses
        if access is not write
        and access.buffer is write.buffer
        and access.coordinates == write.coordinates
    ]
    if not kind or len(reads) != 1:
        return None
    uses = Counter(operand for node in statement.nodes for operand in _used_by(node))
    pending: list[Expression] = [total]
    while pending:
        node = pending.pop()
        if uses[node] > 1:
            continue
        if isinstance(node, Load) and node.access is reads[0]:
            return Accumulation(kind, node.access, write)
        if isinstance(node, Apply) and reorderable_kind(node.op) == kind:
            pending += node.operands
    return None


def _used_by(node: Expression) -> Sequence[Expression]:
    """An operand that is used twice is there twice: `s + s` adds no term to `s`."""
    return node.as_written if isinstance(node, Apply) and not node.op.regions else operands_of(node)
