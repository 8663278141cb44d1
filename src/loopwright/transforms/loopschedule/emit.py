"""Writes a scheduled loop as a `loopschedule.pipeline`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from loopwright.dialects import arith, loopschedule, scf
from loopwright.dialects.base import constant_int, types_of
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.syntax.lexer import INT64

from .predication import predicated
from .straighten import COPY, StraightLoop


def emit_pipeline(
    straight: StraightLoop, ii: int, starts: Mapping[Operation, int]
) -> loopschedule.Pipeline:
    """Replace the loop by a pipeline that starts each op of its body in the given cycle."""
    loop, ahead = straight.loop, Builder.before(straight.loop)
    inits, types = [loop.lower_bound, *loop.inits], types_of(loop.results)
    pipeline = ahead.add(loopschedule.Pipeline.build(ii, _trip_count(loop), inits, types))
    for block in pipeline.blocks():
        for new, old in zip(block.arguments, loop.body.arguments, strict=True):
            new.name = old.name

    test = Builder(pipeline.condition, location=loop.location)
    predicate, iv = "slt" if straight.is_signed else "ult", pipeline.condition.arguments[0]
    goes_on = test.add(arith.CmpI.build(predicate, iv, loop.upper_bound))
    test.add(loopschedule.Register.build(goes_on.results))
    _fill_body(pipeline, straight, starts)

    lower, upper = loop.lower_bound, loop.upper_bound
    loop.replace(pipeline.results)
    if straight.may_be_empty:
        # An unsigned test would misread a negative bound, and no iteration leaves no results.
        runs = Builder.before(pipeline).add(arith.CmpI.build("slt", lower, upper))
        predicated(pipeline, runs.result, otherwise=inits[1:])
    return pipeline


def _trip_count(loop: scf.For) -> int | None:
    lower, upper, step = map(constant_int, (loop.lower_bound, loop.upper_bound, loop.step))
    if lower is None or upper is None or step is None:
        return None
    count = max(-((lower - upper) // step), 0)
    return count if count in INT64 else None


def _fill_body(
    pipeline: loopschedule.Pipeline, straight: StraightLoop, starts: Mapping[Operation, int]
) -> None:
    """Each stage registers what it makes or is handed that a later one needs."""
    arguments, spans = straight.loop.body.arguments, _spans(straight, starts)
    holder = dict(zip(arguments, pipeline.body.arguments, strict=True))
    ops_at: dict[int, list[Operation]] = {start: [] for start in sorted(set(starts.values()))}
    for op, start in starts.items():
        ops_at[start].append(op)

    builder, passed = Builder(pipeline.body, location=pipeline.location), set(straight.passed)
    first_register: dict[Value, Value] = {}
    live: list[Value] = []
    for start, ops in ops_at.items():
        live += [argument for argument in arguments if spans[argument].start == start]
        live = [value for value in live if start in spans[value]]
        live += [v for op in ops for v in op.results if start in spans[v] or v in passed]
        stage = builder.add(_stage(start, ops, live, holder))
        for value, register in zip(live, stage.results, strict=True):
            holder[value] = register
            first_register.setdefault(value, register)
    registers = [first_register[value] for value in straight.passed]
    builder.add(loopschedule.End.of(registers, registers[1:]))


def _spans(straight: StraightLoop, starts: Mapping[Operation, int]) -> dict[Value, range]:
    """The cycles in which each value must be handed on: from its making up to its last use.

    An iter_arg is taken when first used, but no later than its next value is made.
    """
    first = {result: start for op, start in starts.items() for result in op.results}
    for argument, next_value in zip(straight.loop.body.arguments, straight.passed, strict=True):
        first[argument] = first[next_value]
    uses: dict[Value, list[int]] = {}
    for op, start in starts.items():
        for value in filter(first.__contains__, op.inputs()):
            first[value] = min(first[value], start)
            uses.setdefault(value, []).append(start)
    return {value: range(start, max(uses.get(value, [start]))) for value, start in first.items()}


def _stage(
    start: int, ops: Sequence[Operation], registered: Sequence[Value], holder: dict[Value, Value]
) -> loopschedule.Stage:
    """`holder` says what stands for each value of the loop so far, and learns those made here."""
    builder = Builder(Block(), location=ops[0].location)
    for op in ops:
        if op.name == COPY:
            holder[op.result] = holder.get(op.operands[0], op.operands[0])
        else:
            builder.add(op.clone(holder))
    builder.add(loopschedule.Register.build(holder[value] for value in registered))
    stage = loopschedule.Stage.build(start, builder.block)
    stage.location = ops[0].location
    return stage
