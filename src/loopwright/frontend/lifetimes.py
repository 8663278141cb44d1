"""Freeing the arrays that a function makes, so that a loop which makes one a step stays small.

An array that never leaves its block is freed at the block's end. One that may leave, through a
branch or round a loop, travels with a flag that says whether its new block *owns* it. A block frees
what it owns and does not pass on. An op owns nothing that was made ahead of it, so whatever the
enclosing blocks can name stays alive. The back end frees the rest when the call ends.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial, reduce

from loopwright.dialects import memref, scf
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.types import I1, INDEX, MemRefType

from .code import Code

_ADDRESS = "memref.extract_aligned_pointer_as_index"

Owned = list[tuple[Value, Value]]  # arrays, each with its flag


def free_arrays(code: Code) -> None:
    _free_in(code, code.entry, [], is_tracked=False)


def is_local(alloc: Operation) -> bool:
    uses = memref.Load | memref.Store | memref.Dim
    return all(isinstance(user, uses) for user in alloc.result.users)


def _arrays(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if isinstance(value.type, MemRefType)]


def _free_in(code: Code, block: Block, owned: Owned, is_tracked: bool) -> None:
    """If it `is_tracked`, the block's terminator gains a flag for each array that it passes on."""
    local = []
    for op in block:
        if isinstance(op, memref.Alloc):
            if is_local(op):
                local.append(op.result)
            else:
                owned.append((op.result, code.true))
        elif _arrays(op.results) and op.regions and _allocates(op):
            owned += _track(code, op)
        else:
            for inner in op.blocks():
                _free_in(code, inner, [], is_tracked=False)
    terminator = block.terminator
    with code.ahead_of(terminator):
        for array in local:
            code.add(memref.Dealloc.build(array))
        if block is not code.entry:
            flags = _release(code, owned, _arrays(terminator.operands))
            terminator.set_operands([*terminator.operands, *flags * is_tracked])


def _allocates(op: Operation) -> bool:
    return any(isinstance(inner, memref.Alloc) for inner in op.walk())


def _track(code: Code, op: Operation) -> Owned:
    """Give a branch or a loop a flag for each array that it yields or carries."""
    arrays = _arrays(op.results)
    flags = [Value(I1, op, len(op.results) + position) for position in range(len(arrays))]
    op.results += tuple(flags)
    if not isinstance(op, scf.If):
        op.set_operands([*op.operands, *[code.constant(0, I1)] * len(arrays)])
    for block in op.blocks():
        carried = [(array, block.add_argument(I1)) for array in _arrays(block.arguments)]
        _free_in(code, block, carried, is_tracked=True)
    return list(zip(arrays, flags, strict=True))


def _release(code: Code, owned: Owned, kept: Sequence[Value]) -> list[Value]:
    """Free, once, each owned array that is not kept. Returns which of those kept are owned."""

    def is_same(first: Value, second: Value) -> Value:
        pair = (code.op(_ADDRESS, array, to=INDEX) for array in (first, second))
        return code.true if first is second else code.compare("eq", *pair)

    def any_of(flags: Iterable[Value]) -> Value:
        return reduce(partial(code.op, "ori"), flags, code.constant(0, I1))

    def is_among(array: Value, others: Owned) -> Value:
        return any_of(code.op("andi", flag, is_same(array, other)) for other, flag in others)

    flags, doomed = [is_among(array, owned) for array in kept], []
    for position, (array, flag) in enumerate(owned):
        is_spared = is_among(array, [*owned[:position], *((each, code.true) for each in kept)])
        doomed.append((array, code.op("andi", flag, code.op("xori", is_spared, code.true))))
    for array, condition in doomed:
        with code.inside(code.add(scf.If.build(condition, [], False)).then_block):
            code.add(memref.Dealloc.build(array))
            code.add(scf.Yield.build())
    return flags
