"""Overlapping transfers with computation: each iteration starts the next one's incoming DMAs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from loopwright.analysis.alias import MemoryModel, root_of
from loopwright.analysis.body import Body
from loopwright.analysis.transfers import BodyWithTransfers, Start, Wait, ends_of
from loopwright.dialects import memref
from loopwright.dialects.base import is_speculatable
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.memref.dma import is_scatter
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import INDEX

from ..limits import within_limits
from ..multi_buffer import add_copies, check_confined, check_multi_buffer
from ..pipelining.check import ACTION, check_accesses
from ..pipelining.expand import expand
from ..pipelining.stages import staged_ops
from ..refusal import Refusal, ScheduleError, reversal
from ..remainder import check_growth, check_step


class Prefetch(NamedTuple):
    """An op of the body that starts transfers, and can run an iteration early."""

    op: Operation
    doubled: list[Value]  # its buffers and tags, but for those that each iteration must allocate


def overlap_transfers(
    loop: ForLoop, transfers: Sequence[Operation], memory: MemoryModel
) -> list[Refusal]:
    """Double-buffer some `incoming_transfers`. Returns why any had to stay; raises if all had to.

    F = alloc(8)                        F = alloc(2, 8); start(A[0], F[0])
    for i in range(n):                  for i in range(n - 1):
        start(A[i], F); wait(F)   ->        start(A[i + 1], F[(i + 1) % 2])
        use(F)                              wait(F[i % 2]); use(F[i % 2])
                                        wait(F[(n - 1) % 2]); use(F[(n - 1) % 2])

    The caller must fold the new arithmetic and `legalize`.
    """
    with within_limits(loop, ACTION):
        verdicts = check_overlap(loop, transfers, memory)
    prefetches = [verdict for verdict in verdicts if isinstance(verdict, Prefetch)]
    refusals = [verdict for verdict in verdicts if isinstance(verdict, Refusal)]
    if not prefetches:
        raise ScheduleError(ACTION, refusals[0])
    for buffer in dict.fromkeys(buffer for each in prefetches for buffer in each.doubled):
        add_copies(loop, buffer, 2)
    early = _with_own_indices(loop, [each.op for each in prefetches])
    late = [op for op in staged_ops(loop) if op not in early]
    expand(loop, dict.fromkeys(early, 0) | dict.fromkeys(late, 1))
    return refusals


def incoming_transfers(loop: ForLoop) -> list[Operation]:
    """The ops of the body that do nothing but start transfers to a memory that is no slower."""

    def is_incoming(op: Operation) -> bool:
        return isinstance(op, Start) and not is_scatter(*(end.memref for end in ends_of(op)[:2]))

    if not any(isinstance(op, Wait) for op in loop.walk()):
        return []  # it only starts the bursts of one transfer
    effects = {op: [inner for inner in op.walk() if inner.effects()] for op in loop.body}
    return [op for op, inner in effects.items() if inner and all(map(is_incoming, inner))]


def check_overlap(
    loop: ForLoop, transfers: Sequence[Operation], memory: MemoryModel
) -> list[Prefetch | Refusal]:
    """A verdict on each incoming transfer, or one refusal for them all."""
    if not transfers:
        return [Refusal("it has no incoming transfer that it waits for", loop.location)]
    if loop.constant_trips in (0, 1):
        return [Refusal("it has fewer than two iterations", loop.location)]
    if refusal := check_step(loop) or check_growth(loop, 2) or _check_tags(loop):
        return [refusal]
    body = BodyWithTransfers(loop, memory)
    if refusal := check_accesses(body):
        return [refusal]
    return [_check_prefetch(body, op) for op in transfers]


def _check_tags(loop: ForLoop) -> Refusal | None:
    """Whether every transfer ends in the iteration that starts it."""
    uses: dict[Value, list[Start | Wait]] = {}
    for op in loop.walk():
        if isinstance(op, Start | Wait):
            uses.setdefault(root_of(ends_of(op)[-1].memref), []).append(op)
    for tags, ops in uses.items():
        is_paired = isinstance(ops[0], Start) and isinstance(ops[-1], Wait)
        is_fresh = isinstance(tags.op, memref.Allocation) and loop.contains(tags.op)
        if not (is_paired and (is_fresh or _is_same_each_time(loop, tags, ops))):
            return Refusal("this transfer may outlast its iteration", ops[0].location)
        if any(root_of(end.memref) is tags for op in ops for end in ends_of(op)[:-1]):
            return Refusal("the tag of this transfer also holds data", ops[0].location)
    return None


def _is_same_each_time(loop: ForLoop, tags: Value, ops: Iterable[Start | Wait]) -> bool:
    """Whether the iterations all use the same tags, which nothing outside the loop does."""
    ends = [ends_of(op)[-1] for op in ops]
    if any(None in end.subscripts for end in ends):
        return False
    forms = [form for end in ends for form in end.subscripts if form]
    values = [end.memref for end in ends] + [value for form in forms for value in form.values()]
    is_confined = all(loop.contains(op) or isinstance(op, memref.Dealloc) for op in tags.users)
    return is_confined and not any(value.owner is loop.body for value in _sources(loop, values))


def _check_prefetch(body: Body, op: Operation) -> Prefetch | Refusal:
    loop, starts = body.loop, [inner for inner in op.walk() if isinstance(inner, Start)]
    buffers = dict.fromkeys(root_of(ends_of(start)[1].memref) for start in starts)
    tags = dict.fromkeys(root_of(ends_of(start)[2].memref) for start in starts)
    doubled = []
    for buffer in buffers | tags:
        refusal = (
            check_confined(loop, buffer) if buffer in tags else check_multi_buffer(body, buffer)
        )
        if not refusal:
            doubled.append(buffer)
        # Fresh memory reads as zero. Where that may show, the allocation itself goes ahead.
        elif not (isinstance(buffer.op, memref.Alloc) and buffer.op.parent is loop):
            return refusal
    if any(
        place.root in tags and not isinstance(place.owner, memref.Dealloc) for place in body.places
    ):
        return Refusal("the tag of this transfer also holds data", op.location)
    early = _needed_by(loop, [op])
    if any(value in loop.iter_args for each in early for value in each.inputs()):
        return Refusal("this transfer needs a value from the iteration before", op.location)
    for each in early:
        if isinstance(each, memref.Alloca) and each.result not in doubled:
            return Refusal("this buffer lasts only until the loop goes round", each.location)
    return _check_memory(body, early, doubled) or Prefetch(op, doubled)


def _check_memory(body: Body, early: Sequence[Operation], doubled: list[Value]) -> Refusal | None:
    """The early ops pass the rest of their own iteration's beginning, and all of the one before."""
    pairs = combinations(body.places, 2)
    for conflict in body.conflicts(
        (a, b) for a, b in pairs if a.owner in early or b.owner in early
    ):
        source, target, distance = conflict
        is_apart = distance > 1 or (distance and source.root is target.root in doubled)
        if target.owner in early and not is_apart:
            return reversal(body.evidence(conflict), body.loop.location)
    return None


def _sources(loop: ForLoop, values: Iterable[Value]) -> set[Value]:
    """The values, and all in the loop that they are computed from."""
    found, pending = set[Value](), list(values)
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += value.op.inputs() if value.op and loop.contains(value.op) else ()
    return found


def _needed_by(loop: ForLoop, ops: Sequence[Operation]) -> list[Operation]:
    """Ops of the body and those that compute their inputs, in order."""
    inputs = _sources(loop, [value for op in ops for value in op.inputs()])
    needed = {*ops, *(value.op for value in inputs)}
    return [op for op in staged_ops(loop) if op in needed]


def _with_own_indices(loop: ForLoop, ops: Sequence[Operation]) -> dict[Operation, None]:
    """The early stage. It computes its indices anew, as one that is carried over is not affine."""
    early: dict[Operation, None] = {}
    copies: dict[Value, Value] = {}
    for op in _needed_by(loop, ops):
        if is_speculatable(op) and all(result.type == INDEX for result in op.results):
            early[Builder.before(op).add(op.clone(copies))] = None
            continue
        for inner in op.walk():
            inner.set_operands([copies.get(value, value) for value in inner.operands])
        early[op] = None
    for op in reversed(staged_ops(loop)):
        if op.results and all(result in copies and not result.is_used for result in op.results):
            op.erase()
    return early
