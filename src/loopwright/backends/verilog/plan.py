"""When each op runs: datapaths with their schedules, and the control flow between them.

A *run* is a list of parts that follow one another. It begins with a datapath, and there is one
ahead of each loop and branch, in whose last cycle bounds, conditions and initial values are read.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from loopwright.analysis.distances import Ordering
from loopwright.analysis.queries import holds_loops
from loopwright.dialects import arith, memref, scf
from loopwright.dialects.base import MemoryAccess
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.scheduling.postpone import postpone
from loopwright.scheduling.solve import Solution, solve
from loopwright.syntax.attribute_printer import type_text
from loopwright.targets.operators import OperatorLibrary
from loopwright.transforms.loopschedule.model import model_of, model_of_run
from loopwright.transforms.loopschedule.straighten import COPY, close_loop

from . import operators
from .expressions import is_expression
from .lower import Lowered
from .ranges import Ranges
from .support import no_circuit


class Step(NamedTuple):
    op: Operation
    start: int
    ready: int  # the one cycle in which its results are on their wires
    predicate: Value | None  # an access or a check is made only if this holds
    unit: operators.Unit | None


@dataclass(eq=False)
class Datapath:
    """Steps that take `length` cycles. A pipeline starts them anew every `ii` cycles."""

    steps: list[Step] = field(default_factory=list)
    length: int = 1
    ii: int | None = None
    solution: Solution | None = None

    def slot(self, step: Step) -> int:
        """Steps with the same slot may start in the same cycle."""
        return step.start % (self.ii or self.length)


class Loop(NamedTuple):
    op: scf.For
    runs: Value | None  # whether it runs at all; None if it always does
    body: Run | Datapath  # a datapath alone is a pipeline


class Branch(NamedTuple):
    op: scf.If
    sides: list[Run]


class While(NamedTuple):
    op: scf.While
    before: Run
    after: Run


Part = Datapath | Loop | Branch | While
Run = list[Part]


def parts_of(run: Run | Datapath) -> Iterator[Part]:
    """Those at every depth, in the order of the text."""
    for part in run if isinstance(run, list) else [run]:
        yield part
        match part:
            case Loop():
                yield from parts_of(part.body)
            case Branch():
                for side in part.sides:
                    yield from parts_of(side)
            case While():
                yield from parts_of(part.before + part.after)


def datapaths_of(run: Run) -> list[Datapath]:
    return [part for part in parts_of(run) if isinstance(part, Datapath)]


def plan(lowered: Lowered, library: OperatorLibrary) -> Run:
    if library.circuits["load"].latency < 1:
        raise LoopwrightError("a RAM is synchronous, so the latency of 'load' must be at least 1")
    return _Planner(lowered, library).run(lowered.function.body)


class _Planner:
    def __init__(self, lowered: Lowered, library: OperatorLibrary) -> None:
        self.orderings = lowered.orderings
        self.library = library
        self.ranges = Ranges()

    def run(self, block: Block) -> Run:
        parts: Run = []
        pending: list[Operation] = []
        for op in block.without_terminator():
            if holds_loops(op):
                runs = self._entry_test(op) if isinstance(op, scf.For) else None
                pending += [runs.op] if runs and runs.op else []
                parts += self._straight(pending), self._control(op, runs)
                pending = []
            elif not isinstance(op, arith.Constant | memref.Allocation):
                pending.append(op)
        if pending or not parts or block.terminator.operands:
            parts.append(self._straight(pending))
        return parts

    def _entry_test(self, loop: scf.For) -> Value | None:
        bounds = loop.lower_bound, loop.upper_bound
        lower, upper = (self.ranges.read(bound, not loop.is_unsigned) for bound in bounds)
        if lower.greatest < upper.least:
            return None
        test = arith.CmpI.build("ult" if loop.is_unsigned else "slt", *bounds)
        test.result.name = f"{loop.iv.name or 'loop'}_runs"
        return Builder.before(loop).add(test).result

    def _control(self, op: Operation, runs: Value | None) -> Part:
        if isinstance(op, scf.For):
            is_pipeline = op.body in self.orderings
            return Loop(op, runs, self._pipeline(op) if is_pipeline else self.run(op.body))
        if isinstance(op, scf.If):
            return Branch(op, list(map(self.run, op.blocks())))
        assert isinstance(op, scf.While)
        return While(op, self.run(op.before), self.run(op.after))

    def _straight(self, ops: Sequence[Operation]) -> Datapath:
        if not ops:
            return Datapath()
        model = model_of_run(ops, _in_order(ops), self.library)
        starts = model.starts(solve(model.problem, use_exact=False).schedule)
        steps = [self._step(op, start) for op, start in starts.items()]
        return Datapath(steps, max(step.ready for step in steps) + 1)

    def _pipeline(self, loop: scf.For) -> Datapath:
        straight = close_loop(loop, self.orderings[loop.body])
        model = model_of(straight, self.library)
        solution = solve(model.problem)
        ii = solution.schedule.ii
        assert ii
        strides = {
            task: ii if task.resources or task.operator.latency else 1  # a unit keeps its slot
            for op, task in model.tasks.items()
            if op is not straight.increment and self._is_better_late(op, loop)
        }
        starts = model.starts(postpone(model.problem, solution.schedule, strides))
        del starts[straight.increment.detach()]  # counting is the controller's job
        steps = [self._step(op, start) for op, start in starts.items()]
        return Datapath(steps, max([ii, *(step.ready + 1 for step in steps)]), ii, solution)

    def _is_better_late(self, op: Operation, loop: scf.For) -> bool:
        """Not if a wide operand, which others need sooner, would wait in place of its result."""
        shared = (each for each in op.operands if loop.defines(each) and len(each.users) > 1)
        waiting = sum(self.ranges[each].bits for each in shared if each.op)
        is_movable = bool(op.results) and op.name != COPY  # copies shift best all at once
        return is_movable and waiting <= sum(self.ranges[each].bits for each in op.results)

    def _step(self, op: Operation, start: int) -> Step:
        predicate = None
        if isinstance(op, scf.If):
            predicate, op = op.condition, _unwrap(op)
        if not isinstance(op, arith.Elementwise) or is_expression(op):
            return Step(op, start, start + isinstance(op, memref.Load), predicate, None)
        latency = self.library.circuits[op.name.partition(".")[2]].latency
        if not (unit := operators.unit_for(op, latency)):
            raise no_circuit(op, f" on {type_text(op.operands[0].type)}")
        return Step(op, start, start + latency, None, unit)


def _unwrap(guard: scf.If) -> Operation:
    """Where the one op is skipped, nothing looks at its results."""
    (op,) = guard.then_block.without_terminator()
    Builder.before(guard).add(op)
    for old, new in zip(guard.results, op.results, strict=False):
        old.replace_uses(new)
    guard.detach()  # not erased, so its condition still counts as used
    return op


def _in_order(ops: Sequence[Operation]) -> Iterator[Ordering]:
    """Outside pipelines, a store keeps its place among all accesses to its RAM."""
    written: dict[Value, list[MemoryAccess]] = {}
    read: dict[Value, list[MemoryAccess]] = {}
    for access in (inner for op in ops for inner in op.walk() if isinstance(inner, MemoryAccess)):
        ram = access.memref
        earlier = written.get(ram, []) + (read.pop(ram, []) if access.is_write else [])
        yield from (Ordering(each, access, 0) for each in earlier)
        if access.is_write:
            written[ram] = [access]
        else:
            read.setdefault(ram, []).append(access)
