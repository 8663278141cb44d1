"""Pipelining: each innermost affine loop becomes a `loopschedule.pipeline`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from loopwright.analysis.alias import MemoryModel
from loopwright.dialects import affine, arith, memref, scf
from loopwright.dialects.base import MemoryAccess, is_speculatable, types_of
from loopwright.dialects.reductions import is_reducible
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import Diagnostic, Location, note
from loopwright.scheduling.bounds import RecurrenceBound
from loopwright.scheduling.order import MAX_NAMED
from loopwright.scheduling.solve import Solution, solve
from loopwright.targets.operators import OperatorLibrary

from ..coalesce import check_coalesce, coalesce
from ..legalize import legalize
from ..parallel import make_affine_nest
from ..refusal import Refusal, ScheduleError
from ..reuse_loads import reuse_loads
from ..scalar_replace import carry_accumulators, forward_stores
from .banks import Banking, bank_memories
from .budget import within_budget
from .emit import emit_pipeline
from .hardware import memory_name
from .model import model_of
from .straighten import accesses_in, straighten
from .verify import verify_pipeline

_LOOPS = (affine.For, affine.Parallel, scf.For, scf.Parallel, scf.Forall, scf.While)

# All that a body may hold, apart from what can be computed ahead of the loop.
_SCHEDULABLE = (
    *(arith.Elementwise, memref.Load, memref.Store, affine.Load, affine.Store),
    *(affine.Apply, affine.Min, affine.Max, affine.DelinearizeIndex, affine.LinearizeIndex),
    *(affine.For, affine.If, affine.Yield, scf.If, scf.Yield),
)


@dataclass(frozen=True)
class Options:
    """The hardware, and the rewrites that may be used to lower the initiation interval."""

    library: OperatorLibrary = field(default_factory=OperatorLibrary)
    forward_stores: bool = False
    keep_accumulators: bool = False
    reuse_loads: bool = False
    flatten: bool = False
    banking: Banking | None = None


def pipeline_loops(root: Operation, memory: MemoryModel, options: Options) -> list[Diagnostic]:
    """Pipeline the innermost affine loops in `root`. The remarks say how well, or why not."""
    remarks, library = [], within_budget(options.library, root)
    for op in root.walk():
        if isinstance(op, affine.Parallel) and _is_innermost(op) and not _check(op):
            make_affine_nest(op)
    for loop in [op for op in root.walk() if isinstance(op, _LOOPS) and _is_innermost(op)]:
        if refusal := _check(loop):
            remarks.append(ScheduleError("pipeline this loop", refusal).as_remark())
            continue
        assert isinstance(loop, affine.For)
        location, deeds = loop.location, list(_spare_accesses(loop, memory, options))
        if options.flatten and len(band := _flattenable_band(loop)) > 1:
            flat = coalesce(band)
            assert isinstance(flat, affine.For)
            loop = flat
            deeds.append(f"flattened {len(band)} loops into one")
        if banking := options.banking:
            for banked in bank_memories(loop, memory, banking, library.ports):
                deeds.append(f"split {memory_name(banked)} into {banking}")
        remarks += [Diagnostic("remark", deed, location) for deed in deeds]
        remarks.append(_describe(_pipeline(loop, memory, library), location))
    if options.flatten:
        legalize(root)
    return remarks


def _check(loop: Operation) -> Refusal | None:
    if not isinstance(loop, affine.For | affine.Parallel):
        return Refusal(f"only affine loops are converted, not '{loop.name}'", loop.location)
    if isinstance(loop, affine.Parallel):
        has_bounds = loop.ivs and all(map(all, [*loop.lowers, *loop.uppers]))
        if not has_bounds or not all(map(is_reducible, types_of(loop.results))):
            return Refusal("its bounds or reductions do not fit an 'affine.for'", loop.location)
    return check_pipelining(loop)


def check_pipelining(loop: affine.For | affine.Parallel | scf.For) -> Refusal | None:
    """Whether the body, and that of any affine loop in it, holds only what we can schedule."""
    varying: set[Value] = set(loop.body.arguments)
    for op in loop.walk()[1:]:
        is_hoistable = not op.regions and is_speculatable(op) and varying.isdisjoint(op.operands)
        if is_hoistable:
            continue
        if not isinstance(op, _SCHEDULABLE):
            return Refusal(f"the operator library has nothing for '{op.name}'", op.location)
        if isinstance(op, MemoryAccess) and op.memref in varying:
            return Refusal("which memory this accesses changes as the loop runs", op.location)
        varying.update(op.results, *(block.arguments for block in op.blocks()))
    return None


def _is_innermost(loop: Operation) -> bool:
    return not any(isinstance(op, _LOOPS) for op in loop.walk()[1:])


def _flattenable_band(loop: affine.For) -> list[affine.For]:
    band = [loop]
    while isinstance(outer := band[0].parent, affine.For):
        if check_coalesce([outer, *band]) or check_pipelining(outer):
            break
        band.insert(0, outer)
    return band


def _spare_accesses(loop: affine.For, memory: MemoryModel, options: Options) -> Iterator[str]:
    """Keep in registers what the options allow, and say what each did."""
    for is_wanted, rewrite, deed in (
        (options.forward_stores, forward_stores, "forwarded stores to loads"),
        (options.keep_accumulators, carry_accumulators, "kept accumulators in registers"),
        (options.reuse_loads, reuse_loads, "reused loads across iterations"),
    ):
        if is_wanted:
            before = len(accesses_in(loop))
            rewrite(loop, memory)
            if (after := len(accesses_in(loop))) < before:
                yield f"{deed}: accesses in an iteration went from {before} to {after}"


def _pipeline(loop: affine.For, memory: MemoryModel, library: OperatorLibrary) -> Solution:
    straight = straighten(loop, memory)
    model = model_of(straight, library)
    solution = solve(model.problem)
    starts = model.starts(solution.schedule)
    assert solution.schedule.ii
    verify_pipeline(emit_pipeline(straight, solution.schedule.ii, starts), library)
    return solution


def _describe(solution: Solution, location: Location | None) -> Diagnostic:
    cycle = solution.bound.cycle if isinstance(solution.bound, RecurrenceBound) else ()
    notes = [note(f"{task.name} is on the recurrence", task.location) for task in cycle[:MAX_NAMED]]
    return Diagnostic("remark", f"pipelined with {solution}", location, tuple(notes))
