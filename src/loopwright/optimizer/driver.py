"""The optimizer: finds the nests of a module, plans each, and generates its new loops."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import islpy as isl

from loopwright.analysis.alias import MemoryModel, memory_models
from loopwright.analysis.domain import work_limit
from loopwright.analysis.extraction import extract
from loopwright.analysis.nest import Nest, leaves
from loopwright.analysis.queries import outermost_loops
from loopwright.dialects import affine, func
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import Diagnostic, LoopwrightError, note
from loopwright.targets.cpu import Cpu, host_cpu
from loopwright.transforms.annotations import FALLBACK, strip_annotations
from loopwright.transforms.canonicalize import canonicalize
from loopwright.transforms.cse import cse
from loopwright.transforms.fast_math import allow_fast_math, use_fast_math
from loopwright.transforms.generation.generate import check_marks, generate
from loopwright.transforms.guard import guard, mark_conditional_accesses
from loopwright.transforms.if_conversion import convert_branches
from loopwright.transforms.legalize import legalize
from loopwright.transforms.limits import MAX_ISL_OPERATIONS, TOO_SLOW, check_size
from loopwright.transforms.loop_names import name_loops
from loopwright.transforms.parallel import make_sequential
from loopwright.transforms.refusal import Refusal, ScheduleError
from loopwright.transforms.schedule import Attempt, Directive, Step, step_that_marked

from . import cost
from .agenda import Agenda
from .blocking import block_contractions
from .boundaries import clear_boundaries
from .chains import set_totals_apart
from .inner_loops import order_inner_loops, part_by_range, speed_up_inner_loop
from .irregular import parallelize_irregular
from .normalize import expand_scratch, find_loaded_offset, gather_scatters, normalize
from .outer_loops import vectorize_around_sums
from .plan import Plan
from .record import FunctionRecord, NestRecord
from .recurrences import block_recurrences
from .stencils import tile_stencils
from .threads import share_among_threads

if TYPE_CHECKING:
    from loopwright.targets.fpga import Fpga

MIN_INSTANCES = 256  # with fewer there is nothing to gain


@dataclass(frozen=True)
class Options:
    cpu: Cpu | None = None  # by default, this machine's
    threads: int = 1
    fast_math: bool = False
    pure_unknown_ops: bool = False
    # By the function's name. One that has no schedule is left to the optimizer.
    schedules: Mapping[str, Sequence[Step | Directive]] = field(default_factory=dict)
    fpga: Fpga | None = None  # if given, `optimize` designs for it instead of for a CPU
    is_circuit: bool = False  # the schedules are for a function that becomes one


def optimize(module: Operation, options: Options) -> list[Diagnostic]:
    """Optimize in place. The remarks say what was done to each nest, and what could not be."""
    if options.fpga:
        from .hardware.designer import design_for_fpga

        models = _prepare(module, options).items()
        return [said for each in models for said in design_for_fpga(*each, options.fpga)]
    records = compile_module(module, options, is_guarded=False)
    strip_annotations(module)
    canonicalize(module)
    cse(module)
    return [remark for record in records for remark in record.remarks]


def prepare_to_run(module: Operation, options: Options | None) -> list[Diagnostic]:
    """Put each nest under one test of its subscripts, and optimize it unless `options` is None.

    Accesses that the test covers are marked as in range. Parallel loops that remain are proved.
    """
    records = compile_module(module, options)
    return [remark for record in records for remark in record.remarks] if options else []


def plan(nest: Nest, options: Options) -> Plan:
    """Choose the steps for a nest. The IR does not change."""
    plan = Plan(nest, options.cpu or host_cpu())
    expand_scratch(plan)
    gather_scatters(plan)
    normalized = len(plan.steps)
    block_recurrences(plan)
    vectorize_around_sums(plan)
    block_contractions(plan)
    is_time_tiled = tile_stencils(plan, options.threads)
    set_totals_apart(plan)
    for loop in plan.innermost_loops():
        order_inner_loops(plan, [leaf.statement.name for leaf in leaves(loop)])
    part_by_range(plan)
    for loop in plan.innermost_loops():
        speed_up_inner_loop(plan, loop.name)
    is_shared = any(isinstance(op, affine.Parallel) for op in nest.source[0].ancestors())
    if options.threads > 1 and not (is_time_tiled or is_shared):
        share_among_threads(plan, options.threads)
    if len(plan.steps) == normalized:
        plan.nest, plan.steps = nest, []
    return plan


def compile_module(
    module: Operation, options: Options | None, is_guarded: bool = True, is_trial: bool = False
) -> list[FunctionRecord]:
    """Follow each function's schedule, in place. A step that is refused raises a ScheduleError.

    A trial only checks the schedules that are given, in full only for the last step of each.
    It generates no loops, so its nests can take further steps.
    """
    return [
        _Compilation(memory, options, is_guarded, is_trial).run(function)
        for function, memory in _prepare(module, options).items()
        if not is_trial or (options and function.symbol in options.schedules)
    ]


def _prepare(module: Operation, options: Options | None) -> dict[func.Func, MemoryModel]:
    strip_annotations(module)
    if options and options.fast_math:
        allow_fast_math(module)
    return memory_models(module, bool(options and options.pure_unknown_ops))


class _LookInside(Exception):
    """A loop is no nest, but those inside it may be."""


@dataclass
class _Compilation:
    """Of one function."""

    memory: MemoryModel
    options: Options | None
    is_guarded: bool
    is_trial: bool
    slow_loops: set[Operation] = field(default_factory=set)

    def run(self, function: func.Func) -> FunctionRecord:
        record = FunctionRecord(function)
        steps: Sequence[Step | Directive] = ()
        make_sequential(function)
        name_loops(function)  # while they are as the user wrote them
        if self.options:
            steps = self.options.schedules.get(function.symbol, [Directive.OPTIMIZE])
            normalize(function, self.memory, is_circuit=self.options.is_circuit)
        is_automatic = bool(steps) and steps[0] is Directive.OPTIMIZE
        if is_automatic or Directive.CLEAR_BOUNDARIES in steps:
            record.splits = clear_boundaries(function)
        has_threads = self.options is not None and self.options.threads > 1
        if (is_automatic and has_threads) or Directive.PARALLELIZE_IRREGULAR in steps:
            record.shared = list(parallelize_irregular(function, self.memory))
        agenda, pending = Agenda(function, steps), deque(_loops_to_plan(function))
        while pending:
            record.nests.append(self._compile_next(pending, agenda))
        agenda.require_done(record.nests)
        if self.is_trial:
            return record
        legalize(function)
        if self.options:
            use_fast_math(function)
        return record

    def _compile_next(self, pending: deque[ForLoop], agenda: Agenda) -> NestRecord:
        loop = pending.popleft()
        source, record = agenda.source_from(loop), NestRecord(loop.iv.name or "", loop.location)
        joined = {inner for op in source[1:] for inner in op.walk()}
        while pending and pending[0] in joined:
            pending.popleft()
        is_wanted = agenda.mentions(record.name)
        # Each slow loop around this one has had its turn, so a deep nest gets no more in all.
        allowance = MAX_ISL_OPERATIONS >> sum(op in self.slow_loops for op in loop.ancestors())
        try:
            with work_limit(max(allowance, 1)):
                record.before = record.after = agenda.reserve_names(self._read(source, is_wanted))
                self._transform(record, agenda)
        except (_LookInside, isl.Error) as error:
            is_slow = isinstance(error, isl.Error)
            if is_slow:
                self.slow_loops.add(loop)
            cause = TOO_SLOW if is_slow else error.args[0]
            notes: tuple[Diagnostic, ...] = () if is_slow else error.args[1:]
            if is_wanted:
                place = notes[0].location if notes else loop.location
                raise ScheduleError(f"change {record.name}", Refusal(cause, place)) from None
            record.before = None
            record.leave_alone(cause, *notes)
            pending.extendleft(reversed(_loops_to_plan(loop)))
        return record

    def _read(self, source: Sequence[Operation], is_wanted: bool) -> Nest:
        if refusal := check_size(*source):
            raise _LookInside(refusal.cause)
        nest = extract(source, self.memory)
        if nest.obstacle is source[0]:
            raise _LookInside("its bounds or its carried values are not of a kind that we model")
        if op := nest.obstacle:
            cause = f"it holds a '{op.name}' that cannot be moved"
            raise _LookInside(cause, note("here", op.location))
        if self.options and not is_wanted and (op := find_loaded_offset(source)):
            cause = "a subscript has an offset from memory, which only inner loops hold fixed"
            raise _LookInside(cause, note("here", op.location))
        if not self.is_guarded:
            mark_conditional_accesses(nest)
        elif not guard(nest):
            raise _LookInside("it has a subscript that is out of range")
        return extract(source, self.memory) if self.options and convert_branches(nest) else nest

    def _transform(self, record: NestRecord, agenda: Agenda) -> None:
        by_hand, cause = list[Attempt](), "the schedule has no step for it"
        for step in agenda.steps_for(record):
            assert record.after
            assert self.options
            if isinstance(step, Step):
                by_hand.append(Attempt(step, record.after))
                record.after = _take(by_hand[-1])
                record.steps.append(step)
            elif step is Directive.OPTIMIZE and _is_small(record.after):
                cause = "it does too little work to gain from a change"
            elif step is Directive.OPTIMIZE:
                chosen = plan(record.after, self.options)
                cause = "no step that is safe would make it faster"
                record.refusals += chosen.refusals
                if error := _spoiled_mark(record, chosen, by_hand):
                    record.refusals.append(error)
                else:
                    record.after = chosen.nest
                    record.steps += chosen.steps
        if not record.steps:
            record.leave_alone(cause)
        elif not self.is_trial:
            _generate(record, by_hand)
        elif record.after and record.steps[-1] is agenda.last:
            check_marks(record.after, partial(_on_refusal, record, by_hand))


def _take(attempt: Attempt) -> Nest:
    try:
        return attempt.step.apply(attempt.nest)
    except ScheduleError as error:
        error.refused = attempt
        raise


def _spoiled_mark(
    record: NestRecord, chosen: Plan, by_hand: Sequence[Attempt]
) -> ScheduleError | None:
    """A plan must not undo what the user asked for, as tiling a loop to be unrolled fully would."""
    if any(attempt.step.is_mark for attempt in by_hand):
        planned = NestRecord(record.name, record.location, steps=record.steps + chosen.steps)
        try:
            check_marks(chosen.nest, partial(_on_refusal, planned, by_hand))
        except ScheduleError as error:
            return error
    return None


def _generate(record: NestRecord, by_hand: Sequence[Attempt]) -> None:
    assert record.after
    try:
        record.dropped_marks = generate(record.after, partial(_on_refusal, record, by_hand))
    except LoopwrightError as error:
        if by_hand:
            raise
        record.leave_alone(error.diagnostic.message)


def _on_refusal(
    record: NestRecord, by_hand: Sequence[Attempt], loop: str, error: ScheduleError
) -> None:
    """A mark that comes to nothing is an error if the user made it."""
    step = step_that_marked(loop, record.steps)
    error.refused = next((attempt for attempt in by_hand if attempt.step is step), None)
    if error.refused:
        raise error
    record.idle_steps += filter(None, [step])


def _is_small(nest: Nest) -> bool:
    return sum(cost.instances(leaf, 0) for leaf in leaves(*nest.body)) < MIN_INSTANCES


def _loops_to_plan(root: Operation) -> list[ForLoop]:
    return outermost_loops(root, is_skipped=lambda op: FALLBACK in op.attributes)
