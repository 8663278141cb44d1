"""Choosing stages: what fetches data goes ahead, with all that it needs, and the rest stays back.

This is modulo scheduling with a beat for a cycle, so at an interval of 1. Time runs backwards from
the last stage, which makes every op as late as it can be and keeps few values in registers.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from loopwright.analysis.alias import MemoryModel, is_allocation
from loopwright.analysis.body import Body, Conflict, Place
from loopwright.dialects import memref, scf
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation, Value
from loopwright.scheduling.problem import Dependence, Operator, Problem, Task
from loopwright.scheduling.solve import asap

from ..limits import within_limits
from ..multi_buffer import add_copies, check_multi_buffer
from ..refusal import Refusal, ScheduleError, reversal
from ..remainder import check_growth, check_step
from .check import ACTION, MAX_STAGES, check_accesses, check_stack, conflicts
from .expand import expand
from .stages import Stages, depth_of, staged_ops, uses

MAX_OPS = 1000  # that stand directly in the body


class Plan(NamedTuple):
    stages: Stages
    copies: Mapping[Value, int]  # how many each staging buffer needs for the stages to be legal


class _Edge(NamedTuple):
    source: Operation
    target: Operation
    distance: int
    hands_over: bool  # what `source` fetched


def pipeline_automatically(loop: ForLoop, count: int, memory: MemoryModel) -> Plan:
    """Pipeline a loop in at most `count` stages, and multi-buffer what the stages hand over.

    t = alloc(8)                    t = alloc(2, 8); copy(A[0], t[0])
    for i in range(n):      ->      for i in range(n - 1):
        copy(A[i], t)                   copy(A[i + 1], t[(i + 1) % 2])
        use(t)                          use(t[i % 2])
                                    use(t[(n - 1) % 2])
    """
    with within_limits(loop, ACTION):
        plan = choose_stages(loop, count, memory)
    for buffer, copies in plan.copies.items():
        add_copies(loop, buffer, copies)
    # The ops that pick a copy stand just ahead of the op that they serve, and share its stage.
    stages, stage = {}, 0
    for op in reversed(staged_ops(loop)):
        stages[op] = stage = plan.stages.get(op, stage)
    expand(loop, _in_running_order(reversed(stages), stages))
    return plan


def choose_stages(loop: ForLoop, count: int, memory: MemoryModel) -> Plan:
    """Raises a ScheduleError if nothing can be gained. The IR does not change."""
    _require(_check_size(loop, count))
    body = Body(loop, memory)
    _require(check_accesses(body))
    staging = _staging_buffers(body)
    fetches = _fetches(body, staging)
    _require(None if fetches else Refusal("it has no load to move ahead", loop.location))

    # With enough copies of a staging buffer, iterations that overlap never meet in it.
    found = [c for c in conflicts(body) if not (c.distance and _within(c, staging))]
    edges = [_Edge(use.producer, use.user, use.distance, True) for use in uses(loop)]
    edges += [_Edge(c.source.owner, c.target.owner, c.distance, _within(c, staging)) for c in found]
    stages = _Scheduler(staged_ops(loop), edges, count).stages(fetches)
    _require(None if depth_of(stages) else _obstacle(body, fetches, found))

    copies = {buffer: _span(body, buffer, stages) for buffer in staging}
    # A stack buffer of the body has to move out of it, even if one copy will do.
    copies = {b: n for b, n in copies.items() if n > 1 or _is_on_stack_of(loop, b)}
    _require(check_stack(op for op in stages if not any(r in copies for r in op.results)))
    return Plan(stages, copies)


def _require(refusal: Refusal | None) -> None:
    if refusal:
        raise ScheduleError(ACTION, refusal)


def _check_size(loop: ForLoop, count: int) -> Refusal | None:
    if not 2 <= count <= MAX_STAGES:
        return Refusal(f"the number of stages must be from 2 to {MAX_STAGES}", loop.location)
    if (trips := loop.constant_trips) is not None and trips < count:
        return Refusal("it has fewer iterations than stages", loop.location)
    if len(staged_ops(loop)) > MAX_OPS:
        return Refusal(f"its body has more than {MAX_OPS} ops", loop.location)
    return check_step(loop) or check_growth(loop, count)


# What to move ahead


def _staging_buffers(body: Body) -> list[Value]:
    """The local buffers that each iteration fills before it reads them."""
    read = dict.fromkeys(place.root for place in body.places if not place.access.is_write)
    local = [root for root in read if root and is_allocation(root)]
    return [buffer for buffer in local if not check_multi_buffer(body, buffer)]


def _fetches(body: Body, staging: Collection[Value]) -> list[Operation]:
    """The ops that bring data in: to values or, if they are loops, to staging buffers."""
    by_op: dict[Operation, list[Place]] = {}
    for place in body.places:
        by_op.setdefault(place.owner, []).append(place)

    def is_fetch(op: Operation, places: list[Place]) -> bool:
        reads = [place.root for place in places if not place.access.is_write]
        writes = [place.root for place in places if place.access.is_write]
        if any(root in staging for root in reads) or any(root not in staging for root in writes):
            return False
        return bool(reads) and (bool(writes) or not _holds_loop(op))

    fetches = [op for op, places in by_op.items() if is_fetch(op, places)]
    # Beside an inner loop a single load is nothing, and the inner loop is the one to pipeline.
    is_staged = any(place.access.is_write for op in fetches for place in by_op[op])
    return fetches if is_staged or not any(map(_holds_loop, body.loop.body)) else []


def _holds_loop(op: Operation) -> bool:
    return any(isinstance(inner, ForLoop | scf.While | scf.Parallel) for inner in op.walk())


def _within(conflict: Conflict, buffers: Collection[Value]) -> bool:
    return conflict.source.root is conflict.target.root and conflict.source.root in buffers


def _obstacle(body: Body, fetches: Collection[Operation], found: Iterable[Conflict]) -> Refusal:
    for conflict in found:
        if conflict.distance == 1 and conflict.target.owner in fetches:
            return reversal(body.evidence(conflict), body.loop.location)
    cause = "each of its loads waits for the iteration before, or has no use in the loop"
    return Refusal(cause, body.loop.location)


# How far ahead


class _Scheduler:
    def __init__(self, ops: Iterable[Operation], edges: Iterable[_Edge], count: int) -> None:
        self.tasks = {op: Task(op.name, Operator(op.name, 0), (), op.location) for op in ops}
        self.edges = list(dict.fromkeys(edges))
        self.count = count
        self.head_starts: dict[Operation, int] = {}  # of each fetch, on the ops that it serves
        self.leads = dict.fromkeys(self.tasks, 0)

    def stages(self, fetches: Iterable[Operation]) -> Stages:
        """Lengthen the fetches' head starts, a beat at a time, for as long as there is room.

        The last have the first claim, as an index that is loaded can go along with its use.
        """
        growing = [*fetches][::-1]
        for _ in range(1, self.count):
            growing = self._lengthen(growing)
        depth = max(self.leads.values())
        return _in_running_order(self.tasks, {op: depth - n for op, n in self.leads.items()})

    def _lengthen(self, fetches: list[Operation]) -> list[Operation]:
        """Those that can have one beat more: all, or else those of each half that can."""
        trial = self.head_starts | {op: self.head_starts.get(op, 0) + 1 for op in fetches}
        if fetches and (leads := self._leads(trial)):
            self.head_starts, self.leads = trial, leads
            return fetches
        half = len(fetches) // 2
        return self._lengthen(fetches[:half]) + self._lengthen(fetches[half:]) if half else []

    def _leads(self, head_starts: Mapping[Operation, int]) -> dict[Operation, int] | None:
        """How many beats ahead of the last stage each op runs, if these head starts fit."""
        tasks, dependences = self.tasks, []
        for source, target, distance, hands_over in self.edges:
            # Early stages run first in a beat, so another iteration's op needs an earlier beat.
            latency = (head_starts.get(source, 0) if hands_over else 0) + bool(distance)
            dependences.append(Dependence(tasks[target], tasks[source], latency, distance))
        schedule = asap(Problem([*tasks.values()][::-1], dependences, repeats=True)).schedule
        if schedule.ii != 1 or max(schedule.starts.values()) >= self.count:
            return None
        return {op: schedule.starts[task] for op, task in tasks.items()}


def _in_running_order(ops: Iterable[Operation], stages: Stages) -> Stages:
    """Early stages first, so that a beat starts its fetches before it computes."""
    return {op: stages[op] for op in sorted(ops, key=stages.__getitem__)}


def _span(body: Body, buffer: Value, stages: Stages) -> int:
    """The number of iterations that have `buffer` in use at once."""
    used = [stages[place.owner] for place in body.places if place.root is buffer]
    return max(used) - min(used) + 1


def _is_on_stack_of(loop: ForLoop, buffer: Value) -> bool:
    return isinstance(buffer.op, memref.Alloca) and buffer.op.parent is loop
