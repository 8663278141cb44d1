"""Unroll-and-jam: interleaving several iterations of a loop, down into the loops inside it."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.domain import Facts
from loopwright.dialects import affine
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Constraint, Linear

from .generation.indices import as_value
from .refusal import Refusal, ScheduleError
from .remainder import linear_bounds, only_group, peel_remainder

Copies = Sequence[dict[Value, Value]]  # for each iteration, what stands for the body's values


def unroll_and_jam(loop: affine.For, factor: int, facts: Facts) -> None:
    """Interleave `factor` iterations, which the caller knows not to depend on each other.

    for i:                  for i step 2:
        for k:        ->        for k:
            S(i, k)                 S(i, k); S(i + 1, k)
                            for i in what is left: ...
    """
    if loop.inits:
        refusal = Refusal("it carries a value", loop.location)
        raise ScheduleError(f"unroll and jam {loop.iv.name}", refusal)
    start = only_group(loop, factor, facts)
    if start is None:
        groups, _ = peel_remainder(loop, factor)
        block, start = groups.body, Linear.of(groups.iv)
    else:
        block = _when_group_is_whole(loop, start, factor)
    builder = Builder(block, location=loop.location)
    copies = [{loop.iv: as_value(builder, start + i * loop.step)} for i in range(factor)]
    _jam_block(builder, loop.body, copies)


def _when_group_is_whole(loop: affine.For, start: Linear, size: int) -> Block:
    """An empty block that runs instead of the loop when it has all `size` iterations."""
    lower, upper = linear_bounds(loop)
    last = start + (size - 1) * loop.step
    gaps = [start - bound for bound in lower] + [bound - last - 1 for bound in upper]
    branch = Builder.before(loop).add(affine.If.build([*map(Constraint, gaps)], has_else=True))
    assert branch.else_block
    otherwise = Builder(branch.else_block, location=loop.location)
    otherwise.add(loop)
    otherwise.add(affine.Yield.build())
    return branch.then_block


def _jam_block(builder: Builder, block: Block, copies: Copies) -> None:
    pending: list[Operation] = []

    def flush() -> None:
        for copy in copies:
            for op in pending:
                builder.add(op.clone(copy))
        pending.clear()

    for op in block.without_terminator():
        if isinstance(op, affine.For | affine.If):
            flush()
            if _has_same_control(op, copies):
                _jam_region_op(builder, op, copies)
                continue
        pending.append(op)
    flush()
    builder.add(affine.Yield.build(_each(block.terminator.operands, copies)))


def _has_same_control(op: affine.For | affine.If, copies: Copies) -> bool:
    """Whether the bounds or the condition come out the same in every copy."""
    control = (
        op.operands[: len(op.operands) - len(op.inits)]
        if isinstance(op, affine.For)
        else op.operands
    )
    return all(len(set(_each([value], copies))) == 1 for value in control)


def _jam_region_op(builder: Builder, op: affine.For | affine.If, copies: Copies) -> None:
    types = [result.type for result in op.results] * len(copies)
    first = {old: Linear.of(new) for old, new in copies[0].items() if old in op.operands}
    fused: affine.For | affine.If
    if isinstance(op, affine.For):
        lower, upper = ([f.substitute(first) for f in forms] for forms in linear_bounds(op))
        fused = affine.For.build(lower, upper, op.step, _each(op.inits, copies))
        fused.iv.name = op.iv.name
        _share_out([op.iv], [fused.iv] * len(copies), copies)
        _share_out(op.iter_args, fused.iter_args, copies)
    else:
        assert op.constraints is not None
        tests = [
            Constraint(form.substitute(first), is_equality) for form, is_equality in op.constraints
        ]
        fused = affine.If.build(tests, types, has_else=op.else_block is not None)
    fused.location = op.location
    builder.add(fused)
    for old, new in zip(op.blocks(), fused.blocks(), strict=True):
        _jam_block(Builder(new, location=op.location), old, copies)
    _share_out(op.results, fused.results, copies)


def _each(values: Sequence[Value], copies: Copies) -> list[Value]:
    return [copy.get(value, value) for copy in copies for value in values]


def _share_out(olds: Sequence[Value], news: Sequence[Value], copies: Copies) -> None:
    """The inverse of `_each`."""
    remaining = iter(news)
    for copy in copies:
        for old in olds:
            copy[old] = next(remaining)
            copy[old].name = old.name
