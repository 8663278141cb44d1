"""The optimizer: finds the nests of a module, plans each, and generates its new loops."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import islpy as isl

from loopwright.analysis.alias import MemoryModel, memory_models
from loopwright.analysis.domain import work_limit
from loopwright.analysis.extraction import extract
from loopwright.analysis.nest import Nest, leaves
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import Diagnostic, LoopwrightError, note
from loopwright.targets.cpu import Cpu, host_cpu
from loopwright.transforms.annotations import strip_annotations
from loopwright.transforms.canonicalize import canonicalize
from loopwright.transforms.cse import cse
from loopwright.transforms.fast_math import allow_fast_math
from loopwright.transforms.generation.generate import generate
from loopwright.transforms.guard import guard
from loopwright.transforms.hoist import hoist_invariants
from loopwright.transforms.legalize import legalize
from loopwright.transforms.parallel import make_sequential

from . import cost
from .blocking import block_contractions
from .boundaries import clear_boundaries
from .inner_loops import order_inner_loops, speed_up_inner_loop
from .plan import Plan
from .scratch import expand_scratch
from .threads import share_among_threads

# A loop past these limits is not planned as a whole, though the loops inside it may be.
MAX_OPS = 2000
MAX_DEPTH = 12
MAX_ISL_OPERATIONS = 20_000_000
MIN_INSTANCES = 256  # with fewer there is nothing to gain


@dataclass(frozen=True)
class Options:
    cpu: Cpu | None = None  # by default, this machine's
    threads: int = 1
    fast_math: bool = False
    pure_unknown_ops: bool = False


def optimize(module: Operation, options: Options) -> list[Diagnostic]:
    """Optimize in place. The remarks say what was done to each nest, and what could not be."""
    remarks = _compile(module, options, is_guarded=False)
    strip_annotations(module)
    canonicalize(module)
    cse(module)
    return remarks


def prepare_to_run(module: Operation, options: Options | None) -> list[Diagnostic]:
    """Put each nest under one test of its subscripts, and optimize it unless `options` is None.

    Accesses that the test covers are marked as in range. Parallel loops that remain are proved.
    """
    return _compile(module, options, is_guarded=True)


def plan(nest: Nest, options: Options) -> Plan:
    """Choose the steps for a nest. The IR does not change."""
    plan = Plan(nest, options.cpu or host_cpu())
    expand_scratch(plan)
    normalized = len(plan.steps)
    block_contractions(plan)
    for loop in plan.innermost_loops():
        order_inner_loops(plan, [leaf.statement.name for leaf in leaves(loop)])
    for loop in plan.innermost_loops():
        speed_up_inner_loop(plan, loop.name)
    if options.threads > 1:
        share_among_threads(plan, options.threads)
    if len(plan.steps) == normalized:
        plan.nest, plan.steps = nest, []
    return plan


def _compile(module: Operation, options: Options | None, is_guarded: bool) -> list[Diagnostic]:
    strip_annotations(module)
    if options and options.fast_math:
        allow_fast_math(module)
    remarks: list[Diagnostic] = []
    for function, memory in memory_models(
        module, bool(options and options.pure_unknown_ops)
    ).items():
        make_sequential(function)
        if options:
            hoist_invariants(function)
            remarks += clear_boundaries(function)
        pending = _outermost_loops(function)
        while pending:
            loop = pending.pop(0)
            try:
                with work_limit(MAX_ISL_OPERATIONS):
                    remarks += _compile_loop(loop, memory, options, is_guarded)
            except _LookInside as reason:
                remarks.append(_left_alone(loop, *reason.args))
                pending[:0] = _outermost_loops(loop)
            except isl.Error:
                remarks.append(_left_alone(loop, "analysing it takes too long"))
                pending[:0] = _outermost_loops(loop)
        legalize(function)
    return remarks if options else []


class _LookInside(Exception):
    """A loop is no nest, but those inside it may be."""


def _compile_loop(
    loop: ForLoop, memory: MemoryModel, options: Options | None, is_guarded: bool
) -> list[Diagnostic]:
    if len(loop.walk()) > MAX_OPS or _depth(loop) > MAX_DEPTH:
        raise _LookInside(f"it has more than {MAX_OPS} ops or {MAX_DEPTH} levels")
    nest = extract([loop], memory)
    if nest.obstacle is loop:
        raise _LookInside("its bounds or its carried values are not of a kind that we model")
    if op := nest.obstacle:
        raise _LookInside(f"it holds a '{op.name}' that cannot be moved", note("here", op.location))
    if is_guarded and not guard(nest):
        raise _LookInside("it has a subscript that is out of range")
    if options is None:
        return []
    if sum(cost.instances(leaf, 0) for leaf in leaves(*nest.body)) < MIN_INSTANCES:
        return [_left_alone(loop, "it does too little work to gain from a change")]
    chosen = plan(nest, options)
    if not chosen.steps:
        return [_left_alone(loop, "no step that is safe would make it faster"), *chosen.refusals]
    steps = "".join(f"\n  .{step}" for step in chosen.steps)
    try:
        late = generate(chosen.nest)
    except LoopwrightError as error:
        return [_left_alone(loop, error.diagnostic.message)]
    return [
        Diagnostic("remark", f"optimized with these steps:{steps}", loop.location),
        *chosen.refusals,
        *late,
    ]


def _left_alone(loop: Operation, cause: str, *notes: Diagnostic) -> Diagnostic:
    return Diagnostic("remark", f"left this loop as it is: {cause}", loop.location, notes)


def _outermost_loops(root: Operation) -> list[ForLoop]:
    return [loop for block in root.blocks() for op in block for loop in _loops_from(op)]


def _loops_from(op: Operation) -> Iterator[ForLoop]:
    if isinstance(op, ForLoop):
        yield op
    elif not op.is_isolated:
        yield from _outermost_loops(op)


def _depth(loop: Operation) -> int:
    return 1 + max(map(_depth, _outermost_loops(loop)), default=0)
