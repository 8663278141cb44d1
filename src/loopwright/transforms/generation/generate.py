"""Replacing a nest's source by the loops that its schedule describes."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.domain import Facts
from loopwright.analysis.nest import Nest, loops
from loopwright.analysis.statement import Pin, Temporary
from loopwright.analysis.storage import Storage, plan_storage
from loopwright.dialects import affine, scf
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation
from loopwright.ir.diagnostics import Diagnostic, LoopwrightError

from ..annotations import MODE, SCRATCH, strip_annotations
from ..canonicalize import canonicalize
from ..cse import cse
from ..draft import drafted
from ..hoist import hoist_invariants
from ..parallel import make_parallel
from ..refusal import Refusal, ScheduleError
from ..scalar_replace import replace_scalars
from ..unroll_jam import jam_independent
from ..vectorize.loop import vectorize_loop
from .loops import write_nest

ACTION = "generate loops"

# Told of each marked loop of which no copy could be rewritten. It may raise the error.
OnRefusal = Callable[[str, ScheduleError], None]
Outcomes = dict[str, list[ScheduleError | None]]  # for each copy of a marked loop


def generate(nest: Nest, on_refusal: OnRefusal | None = None) -> list[Diagnostic]:
    """Change the IR. The remarks are about marked loops that had to stay as they were.

    The new loops are finished in a region of their own, so an error leaves the source whole.
    """
    require_movable(nest, ACTION)
    with drafted(nest.source, list(nest.results)) as block:
        return _write(block, nest, on_refusal)


def check_marks(nest: Nest, on_refusal: OnRefusal) -> None:
    """Only marks and temporaries can still be refused by `generate`. The IR does not change."""
    if any(loop.mode or loop.rewrite for loop in loops(*nest.body)):
        with suppress(_Discard), drafted(nest.source, list(nest.results)) as block:
            _write(block, nest, on_refusal)
            raise _Discard
    else:
        storage_of(nest)


class _Discard(Exception):
    pass


def _write(block: Block, nest: Nest, on_refusal: OnRefusal | None) -> list[Diagnostic]:
    builder = Builder(block, location=nest.source[0].location)
    builder.add(scf.Yield.build(write_nest(builder, nest, storage_of(nest))))
    assert block.parent
    outcomes = (_finish_verbatim if nest.is_verbatim else _finish)(block.parent, nest)
    for name, errors in outcomes.items():
        if on_refusal and errors[0] and all(errors):
            on_refusal(name, errors[0])
    return [error.as_remark() for errors in outcomes.values() for error in errors if error]


def storage_of(nest: Nest) -> dict[Temporary, Storage]:
    """A nest with a temporary whose size cannot be bounded is refused."""
    try:
        return plan_storage(nest)
    except LoopwrightError as error:
        refusal = Refusal(error.diagnostic.message, nest.source[0].location)
        raise ScheduleError(ACTION, refusal) from None


def require_movable(nest: Nest, action: str) -> None:
    if nest.obstacle:
        cause = f"'{nest.obstacle.name}' cannot be moved"
        raise ScheduleError(action, Refusal(cause, nest.obstacle.location))


def _finish(draft: Operation, nest: Nest) -> Outcomes:
    memory = nest.memory
    _tidy(draft, memory)
    replace_scalars(draft, memory)
    canonicalize(draft)
    outcomes = _rewrite_marked_loops(draft, nest)
    _tidy(draft, memory)
    return outcomes


def _finish_verbatim(draft: Operation, nest: Nest) -> Outcomes:
    """Only undo what extraction did: share values again, and carry them as iter_args."""
    canonicalize(draft)
    if temporaries := {op.result for op in draft.walk() if SCRATCH in op.attributes}:
        replace_scalars(draft, nest.memory, only=temporaries)
        canonicalize(draft)
    cse(draft, nest.memory)
    for op in draft.walk():
        if isinstance(op, Pin):
            op.erase()
    outcomes = _rewrite_marked_loops(draft, nest)
    strip_annotations(draft)
    return outcomes


def _rewrite_marked_loops(draft: Operation, nest: Nest) -> Outcomes:
    outcomes: Outcomes = {}
    facts, rewrites = Facts(), {loop.name: loop.rewrite for loop in loops(*nest.body)}
    for loop in reversed(draft.walk()):  # inner loops first, so that copies need no more work
        if not isinstance(loop, affine.For):
            continue
        name, refusal = loop.iv.name or "", None
        try:
            if rewrite := rewrites.get(name):
                rewrite.apply(loop)
            else:
                _run_side_by_side(loop, facts, nest.memory)
        except ScheduleError as error:
            refusal = error
        outcomes.setdefault(name, []).append(refusal)
    return outcomes


def _tidy(draft: Operation, memory: MemoryModel) -> None:
    canonicalize(draft)
    hoist_invariants(draft, Facts())
    cse(draft, memory)


def _run_side_by_side(loop: affine.For, facts: Facts, memory: MemoryModel) -> None:
    def take(kind: str) -> IntegerAttr | None:
        mark = loop.attributes.pop(MODE + kind, None)
        return mark if isinstance(mark, IntegerAttr) else None

    if width := take("vector"):
        vectorize_loop(loop, width.value, facts, memory)
    elif factor := take("jam"):
        jam_independent(loop, factor.value, facts)
    elif take("threads"):
        make_parallel(loop)
