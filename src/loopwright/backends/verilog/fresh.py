"""Finds the buffers that need no clearing, since all of one is written before any is read."""

from __future__ import annotations

from contextlib import suppress

import islpy as isl

from loopwright.analysis.domain import (
    MAX_PROOF_OPERATIONS,
    Domain,
    Parameters,
    parse_map,
    work_limit,
)
from loopwright.analysis.forms import Forms
from loopwright.dialects import func, memref
from loopwright.dialects.base import MemoryAccess
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.memref.layouts import type_of
from loopwright.ir.attributes import UNIT
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.transforms.annotations import SCRATCH


def mark_overwritten_buffers(function: func.Func) -> None:
    for op in function.body:
        if isinstance(op, memref.Allocation) and None not in type_of(op.result).shape:
            with suppress(isl.Error), work_limit(MAX_PROOF_OPERATIONS):
                if _is_overwritten(op.result):
                    op.attributes[SCRATCH] = UNIT


def _is_overwritten(buffer: Value) -> bool:
    """Whether the ops that only store to it, ahead of all its other users, fill it."""
    assert buffer.op
    shape, forms, parameters = type_of(buffer).shape, Forms(), Parameters()
    axes = [f"0:{(extent or 0) - 1}" for extent in shape]
    unwritten = parse_map(f"{{ [] -> [{', '.join(axes)}] }}").range()
    op = buffer.op
    while op.next and not unwritten.is_empty():
        op = op.next
        users = [user for user in buffer.users if op.contains(user)]
        stores = [user for user in users if isinstance(user, MemoryAccess) and user.is_write]
        if len(stores) < len(users):
            return False
        for store in stores:
            if (written := _surely_written(store, forms, parameters)) is not None:
                unwritten -= written
    return unwritten.is_empty()


def _surely_written(store: MemoryAccess, forms: Forms, parameters: Parameters) -> isl.Set | None:
    """The elements that a store reaches, if they follow from constants and its loops alone."""
    domain, used = Domain(parameters), list[Linear]()
    for loop in reversed(list(store.ancestors())):
        if loop.is_isolated:
            continue
        if not (isinstance(loop, ForLoop) and (range_ := forms.range(loop))):
            return None
        domain = domain.inside(loop.iv, range_)
        used += *range_.lower, *range_.upper
    subscripts = [forms.expand_exactly(form) for form in store.subscripts if form]
    is_fixed = all(value in domain.iterators for x in used + subscripts for value in x.values())
    is_linear = None not in store.subscripts
    return domain.map(subscripts).range() if is_fixed and is_linear else None
