"""The passes that pipeline scf.for in software."""

from __future__ import annotations

from functools import partial

from loopwright.dialects import arith, scf
from loopwright.ir.attributes import IntegerAttr, StringAttr
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import Diagnostic
from loopwright.ir.types import I32
from loopwright.transforms.canonicalize import fold_constants
from loopwright.transforms.legalize import legalize
from loopwright.transforms.pipelining.check import ACTION
from loopwright.transforms.pipelining.choose import Plan, pipeline_automatically
from loopwright.transforms.pipelining.expand import Part, pipeline
from loopwright.transforms.pipelining.stages import Stages, depth_of, staged_ops
from loopwright.transforms.refusal import Refusal, ScheduleError
from loopwright.transforms.remainder import check_step

from .context import Context

LOOP, STAGE, ORDER = (f"__test_pipelining_{word}__" for word in ("loop", "stage", "op_order"))


def automatic(function: Operation, context: Context, stages: int) -> None:
    """Outer loops come first. The loops inside one that is pipelined stay as they are."""
    has_changed = False
    for loop in function.walk():
        if isinstance(loop, scf.For) and function.contains(loop):
            with context.skipping_if_refused():
                plan = pipeline_automatically(loop, stages, context.memory_of(function))
                context.remark(Diagnostic("remark", _describe(plan), loop.location))
                has_changed = True
    if has_changed:
        _tidy(function)


def _describe(plan: Plan) -> str:
    copies = [f"{n} copies of {b.name or 'a buffer'}" for b, n in plan.copies.items() if n > 1]
    return ", with ".join([f"pipelined in {depth_of(plan.stages) + 1} stages", *copies])


def annotated(
    function: Operation, context: Context, annotate: bool, no_epilogue_peeling: bool
) -> None:
    """Inner loops come first. As upstream, wrong stages are an error that does not end the run."""
    has_changed = False
    for loop in reversed(function.walk()):
        if not (isinstance(loop, scf.For) and LOOP in loop.attributes):
            continue
        if refusal := check_step(loop):
            context.explain(ACTION, [refusal])
            continue
        try:
            _pipeline_as_annotated(function, loop, context, annotate, not no_epilogue_peeling)
            has_changed = True
        except ScheduleError as error:
            context.report(error.diagnostic)
    if has_changed:
        _tidy(function)


def _pipeline_as_annotated(
    function: Operation, loop: scf.For, context: Context, annotate: bool, peel_epilogue: bool
) -> None:
    block, before, after = loop.block, loop.previous, loop.next
    assert block
    memory, observe = context.memory_of(function), partial(_mark, annotate)
    del pipeline(loop, _read_stages(loop), memory, peel_epilogue, observe).attributes[LOOP]
    # In a loop around it, all that the loop has become takes the loop's stage and order.
    place = {key: loop.attributes[key] for key in (STAGE, ORDER) if key in loop.attributes}
    op = before.next if before else block.first
    while op and op is not after:
        _drop_stage(op)
        if not isinstance(op, arith.Constant):
            op.attributes.update(place)
        op = op.next


def _read_stages(loop: scf.For) -> Stages:
    """Ops of equal order run in the order of the text."""
    ordered = sorted(staged_ops(loop), key=lambda op: _number(op, ORDER))
    return {op: _number(op, STAGE) for op in ordered}


def _number(op: Operation, key: str) -> int:
    attribute = op.attributes.get(key)
    if not isinstance(attribute, IntegerAttr):
        raise ScheduleError(ACTION, Refusal(f"this op has no integer '{key}'", op.location))
    return attribute.value


def _drop_stage(op: Operation) -> None:
    for key in STAGE, ORDER:
        op.attributes.pop(key, None)


def _mark(annotate: bool, copy: Operation, part: Part, number: int) -> None:
    _drop_stage(copy)
    if annotate:
        copy.attributes["__test_pipelining_part"] = StringAttr(part)
        copy.attributes["__test_pipelining_iteration"] = IntegerAttr(number, I32)


def _tidy(function: Operation) -> None:
    legalize(function)
    fold_constants(function)
