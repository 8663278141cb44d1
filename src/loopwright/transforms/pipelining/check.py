"""Stages are legal if every value is computed, and every element touched, in the old order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import combinations

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.body import Body, Conflict
from loopwright.dialects import memref
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation

from ..refusal import Refusal, reversal
from ..remainder import check_growth, check_step
from .stages import Stages, depth_of, staged_ops, uses

ACTION = "pipeline this loop"
MAX_STAGES = 64
MAX_ACCESSES = 400


def check_stages(loop: ForLoop, stages: Stages, memory: MemoryModel) -> Refusal | None:
    if refusal := _check_shape(loop, stages) or _check_values(loop, stages):
        return refusal
    body = Body(loop, memory)
    return check_accesses(body) or _check_memory(body, stages)


def _check_shape(loop: ForLoop, stages: Stages) -> Refusal | None:
    ops = dict.fromkeys(staged_ops(loop))
    for op in stages:
        if op not in ops:
            return Refusal("this is not one of the ops that take a stage", op.location)
    for op in ops:
        if op not in stages:
            return Refusal("this op has no stage", op.location)
        if not 0 <= stages[op] < MAX_STAGES:
            return Refusal(f"a stage must be from 0 to {MAX_STAGES - 1}", op.location)
    return check_stack(ops) or check_step(loop) or check_growth(loop, depth_of(stages) + 1)


def check_stack(ops: Iterable[Operation]) -> Refusal | None:
    for op in ops:
        if isinstance(op, memref.Alloca):
            return Refusal("this buffer lasts only until the loop goes round", op.location)
    return None


def check_accesses(body: Body) -> Refusal | None:
    if len(body.places) > MAX_ACCESSES:
        return Refusal(f"it has more than {MAX_ACCESSES} accesses to memory", body.loop.location)
    return None


def conflicts(body: Body) -> Iterator[Conflict]:
    """Those between different ops of the body. The runs of any one op stay in order."""
    pairs = combinations(body.places, 2)
    return body.conflicts((a, b) for a, b in pairs if a.owner is not b.owner)


def _check_memory(body: Body, stages: Stages) -> Refusal | None:
    clock = _Clock(stages)
    for conflict in conflicts(body):
        source, target, distance = conflict
        if not clock.is_in_order(source.owner, target.owner, distance):
            return reversal(body.evidence(conflict), body.loop.location)
    return None


def _check_values(loop: ForLoop, stages: Stages) -> Refusal | None:
    clock = _Clock(stages)
    for use in uses(loop):
        if not clock.is_in_order(use.producer, use.user, use.distance):
            name = f"%{use.value.name}" if use.value.name else f"a result of '{use.producer.name}'"
            whose = " of an earlier iteration" if use.distance else ""
            cause = (
                f"operation scheduled before its operands: it runs in stage {stages[use.user]}, "
                f"ahead of {name} in stage {stages[use.producer]}{whose}"
            )
            return Refusal(cause, use.user.location)
    return None


class _Clock:
    def __init__(self, stages: Stages) -> None:
        self.times = {op: (stage, order) for order, (op, stage) in enumerate(stages.items())}

    def is_in_order(self, first: Operation, second: Operation, distance: int) -> bool:
        """Whether `first` runs before the `second` of `distance` iterations later."""
        stage, order = self.times[second]
        return self.times[first] < (stage + distance, order)
