"""Loop-invariant code motion: what every iteration does alike is done once, ahead of the loop."""

from __future__ import annotations

from collections.abc import Container, Iterable

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.domain import Facts
from loopwright.analysis.elements import Elements, PlainAccess, Touch
from loopwright.dialects.base import all_effects, is_pure, is_speculatable
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value

from .nonempty import run_only_if_not_empty
from .refusal import Refusal

# Each access that might move is compared with all others, so in a loop with more they all stay.
MAX_ACCESSES = 1000


def hoist_invariants(root: Operation, facts: Facts | None = None) -> None:
    """Move each op that touches no memory out of all the loops in `root` that it does not vary in.

    An op that may fail moves only where `facts` show that it would have run.
    """
    for loop in reversed(root.walk()):
        if isinstance(loop, ForLoop):
            _hoist_pure_ops(loop, facts)


def hoist_from_loop(loop: ForLoop, memory: MemoryModel) -> list[Refusal]:
    """Move out loads, stores, ifs and inner loops too. Returns why invariant ops had to stay.

    for j in range(n):                if n > 0:
        B[j] = A[i] * C[j]      ->        a = A[i]
                                          for j in range(n):
                                              B[j] = a * C[j]

    The test is added only for the sake of a value: a store stays in a loop that may be empty.
    """
    _hoist_pure_ops(loop, None)
    if not any(are_invariant(op.inputs(), loop) for op in loop.body.without_terminator()):
        return []
    elements = Elements(memory)
    ops, refusals = _movable(loop, elements)
    needy = [op for op in ops if not _is_harmless(op, loop, elements)]
    if needy and not elements.facts.runs_once_at_least(loop):
        pays = any(op.results for op in needy)
        if not (pays and run_only_if_not_empty(loop, elements.facts)):
            refusals += [Refusal("the loop may not run at all", op.location) for op in needy]
            ops = [op for op in ops if op not in needy]
    for op in ops:
        if are_invariant(op.inputs(), loop):
            Builder.before(loop).add(op)
    return refusals


def are_invariant(
    values: Iterable[Value], loop: ForLoop, leaving: Container[Operation | None] = ()
) -> bool:
    """Whether values that the body uses come from outside it, or will once `leaving` are gone."""
    return all(value.block is not loop.body or value.op in leaving for value in values)


def _hoist_pure_ops(loop: ForLoop, facts: Facts | None) -> None:
    for op in loop.body.without_terminator():
        if not (are_invariant(op.inputs(), loop) and is_pure(op)):
            continue
        if is_speculatable(op) or (facts and facts.runs_once_at_least(loop)):
            Builder.before(loop).add(op)


def _movable(loop: ForLoop, elements: Elements) -> tuple[list[Operation], list[Refusal]]:
    """The ops that could run once, in their order, ahead of a loop that is not empty."""
    touches = {op: elements.touches(op) for op in loop.body.without_terminator()}
    if sum(map(len, touches.values())) > MAX_ACCESSES:
        return [], [Refusal(f"the loop has more than {MAX_ACCESSES} accesses", loop.location)]
    writes = [touch for own in touches.values() for touch in own if touch.is_write]
    movable: dict[Operation, None] = {}
    refusals: list[Refusal] = []
    passed: list[Touch] = []
    for op, own in touches.items():
        if are_invariant(op.inputs(), loop, movable) and _only_reads_and_writes(op):
            rivals = (
                passed + [touch for touch in writes if not op.contains(touch.op)] if own else []
            )
            if refusal := _check_once(op, own, rivals, elements):
                refusals.append(refusal)
            else:
                movable[op] = None
                continue
        passed += [touch for touch in own if not touch.is_write]
    return list(movable), refusals


def _only_reads_and_writes(op: Operation) -> bool:
    return all(target and kind in ("read", "write") for kind, target in all_effects(op))


def _check_once(
    op: Operation, own: list[Touch], rivals: list[Touch], elements: Elements
) -> Refusal | None:
    """`rivals` are the loop's other writes, and the reads that `op` would pass on its way out."""
    read, written = ({t.memref for t in own if t.is_write == kind} for kind in (False, True))
    if any(elements.memory.may_alias(first, second) for first in read for second in written):
        return Refusal("it may read what it wrote in the iteration before", op.location)
    for touch in own:
        if rival := elements.conflict(touch, rivals):
            verb = "write" if rival.is_write else "read"
            return Refusal(f"a '{rival.op.name}' in the loop may {verb} its memory", op.location)
    return None


def _is_harmless(op: Operation, loop: ForLoop, elements: Elements) -> bool:
    """Whether nobody could tell if the op ran ahead of an empty loop."""
    if isinstance(op, PlainAccess):
        return not op.is_write and elements.is_in_range(op, loop)
    return is_speculatable(op)
