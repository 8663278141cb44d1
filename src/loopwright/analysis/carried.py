"""Carried values that only gather terms, and so come out the same in any order of iterations."""

from __future__ import annotations

from typing import NamedTuple

from loopwright.dialects.control import Conditional
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.reductions import reorderable_kind
from loopwright.ir.core import Block, Operation, Value


class Reduction(NamedTuple):
    kind: str
    steps: list[Operation]  # the ops that each take the running total and one more term


def reduction_in(loop: ForLoop, slot: int, may_reassociate: bool = False) -> Reduction | None:
    """The reduction that a carried value is, if nothing else ever looks at the running total.

    The total may pass through inner loops and the branches of ifs on its way round.
    """
    steps: list[Operation] = []
    if _follow(loop.iter_args[slot], loop.body, steps) != slot:
        return None
    kinds = {reorderable_kind(step, may_reassociate) for step in steps}
    kind = kinds.pop() if len(kinds) == 1 else None
    return Reduction(kind, steps) if kind else None


def _follow(total: Value, block: Block, steps: list[Operation]) -> int | None:
    """The place at which `block` yields the total, if it has just one use at each turn."""
    while op := _only_user(total, block):
        if op is block.last:
            return op.operands.index(total)
        if isinstance(op, Conditional):
            places = {_follow(total, branch, steps) for branch in op.blocks()}
            place = places.pop() if len(places) == 1 and total not in op.operands else None
        elif isinstance(op, ForLoop) and total in op.inits:
            slot = op.inits.index(total)
            place = slot if _follow(op.iter_args[slot], op.body, steps) == slot else None
        else:
            steps.append(op)
            place = 0 if len(op.results) == 1 else None
        if place is None:
            return None
        total = op.results[place]
    return None


def _only_user(value: Value, block: Block) -> Operation | None:
    """The one op of `block` that uses a value: once, or else as an `if` in its branches."""
    uses = [
        holder
        for user in value.users
        for holder in (user, *user.ancestors())
        if holder.block is block
        for _ in range(user.operands.count(value))
    ]
    is_one = len(uses) == 1 or (len(set(uses)) == 1 and isinstance(uses[0], Conditional))
    return uses[0] if is_one else None
