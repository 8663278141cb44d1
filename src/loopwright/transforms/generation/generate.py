"""Replacing a nest's source by the loops that its schedule describes."""

from __future__ import annotations

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.domain import Facts
from loopwright.analysis.nest import Nest
from loopwright.analysis.storage import plan_storage
from loopwright.dialects import affine, scf
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Region
from loopwright.ir.diagnostics import Diagnostic

from ..annotations import MODE
from ..canonicalize import canonicalize
from ..cse import cse
from ..hoist import hoist_invariants
from ..parallel import make_parallel
from ..refusal import Refusal, ScheduleError
from ..scalar_replace import replace_scalars
from ..unroll_jam import unroll_and_jam
from ..vectorize.loop import vectorize_loop
from .loops import write_nest

ACTION = "generate loops"


def generate(nest: Nest) -> list[Diagnostic]:
    """Change the IR. The remarks are about marked loops that had to stay as they were.

    The new loops are finished in a region of their own, so an error leaves the source whole.
    """
    if nest.obstacle:
        cause = f"'{nest.obstacle.name}' cannot be moved"
        raise ScheduleError(ACTION, Refusal(cause, nest.obstacle.location))
    block, types = Block(), [value.type for value in nest.results]
    draft = Builder.before(nest.source[0]).add(
        scf.ExecuteRegion.create((), types, {}, [Region([block])])
    )
    try:
        builder = Builder(block, location=draft.location)
        builder.add(scf.Yield.build(write_nest(builder, nest, plan_storage(nest))))
        remarks = _finish(draft, nest.memory)
        for old, new in zip(nest.results, block.terminator.operands, strict=True):
            old.replace_uses(new)
        for op in block.without_terminator():
            Builder.before(draft).add(op)
        for op in nest.source:
            op.erase()
        return remarks
    finally:
        draft.erase()


def _finish(draft: Operation, memory: MemoryModel) -> list[Diagnostic]:
    _tidy(draft, memory)
    replace_scalars(draft, memory)
    canonicalize(draft)
    remarks, facts = [], Facts()
    for loop in reversed(draft.walk()):  # inner loops first, so that copies need no more work
        try:
            if isinstance(loop, affine.For):
                _run_side_by_side(loop, facts)
        except ScheduleError as error:
            remarks.append(error.as_remark())
    _tidy(draft, memory)
    return remarks


def _tidy(draft: Operation, memory: MemoryModel) -> None:
    canonicalize(draft)
    hoist_invariants(draft, Facts())
    cse(draft, memory)


def _run_side_by_side(loop: affine.For, facts: Facts) -> None:
    def take(kind: str) -> IntegerAttr | None:
        mark = loop.attributes.pop(MODE + kind, None)
        return mark if isinstance(mark, IntegerAttr) else None

    if width := take("vector"):
        vectorize_loop(loop, width.value, facts)
    elif factor := take("jam"):
        unroll_and_jam(loop, factor.value, facts)
    elif take("threads"):
        make_parallel(loop)
