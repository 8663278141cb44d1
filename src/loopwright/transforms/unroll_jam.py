"""Unroll-and-jam: interleaving several iterations of a loop, down into the loops inside it."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.domain import Facts
from loopwright.dialects import affine
from loopwright.dialects.base import types_of
from loopwright.dialects.control import Conditional
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.reductions import partial_start
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Value
from loopwright.ir.linear import Constraint, Linear

from .jam_plan import JamPlan, Run, check_jam
from .refusal import Refusal, ScheduleError
from .remainder import check_growth, linear_bounds, only_group, peel_remainder
from .unroll import promote_if_short


def unroll_and_jam(
    loop: ForLoop, factor: int, memory: MemoryModel, may_reassociate: bool = False
) -> None:
    """Interleave `factor` iterations. A cleanup loop does those that are left.

    for i:                  for i step 2:
        for k:        ->        for k:
            s += A[i, k]            s += A[i, k]; t += A[i + 1, k]
                            s += t
                            for i in what is left: ...
    """
    if factor != 1:
        plan = JamPlan(loop, factor, may_reassociate)
        if refusal := check_jam(plan, memory):
            raise ScheduleError(f"unroll and jam this loop by {factor}", refusal)
        promote_if_short(_jam_groups(plan))
    promote_if_short(loop)


def jam_independent(loop: affine.For, factor: int, facts: Facts) -> None:
    """The same for iterations that the caller knows not to depend on each other.

    Inner loops whose ranges vary are copied whole. A loop of one group at most becomes an `if`.
    """
    carrying = Refusal("it carries a value", loop.location) if loop.inits else None
    if refusal := carrying or check_growth(loop, factor):
        raise ScheduleError(f"unroll and jam {loop.iv.name}", refusal)
    plan, start = JamPlan(loop, factor), only_group(loop, factor, facts)
    if start is None:
        _jam_groups(plan)
    else:
        builder = Builder(_when_group_is_whole(loop, start, factor), location=loop.location)
        _Copies(plan, start).write(builder, loop.body)
        builder.add(affine.Yield.build())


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


def _jam_groups(plan: JamPlan) -> ForLoop:
    """Write the loop over whole groups. It carries the loop's values, and then partial results."""
    loop, ahead = plan.loop, Builder.before(plan.loop)
    starts = {s: partial_start(ahead, r.kind, loop.inits[s]) for s, r in plan.reductions.items()}
    carried = [(0, slot) for slot in range(len(loop.inits))]
    partials = [(copy, slot) for copy in range(1, plan.factor) for slot in plan.reductions]
    inits = [*loop.inits, *(starts[slot] for _, slot in partials)]
    groups, _ = peel_remainder(loop, plan.factor, inits)

    copies, body = _Copies(plan, Linear.of(groups.iv)), Builder(groups.body, None, loop.location)
    for (copy, slot), value in zip(carried + partials, groups.iter_args, strict=True):
        copies.values[copy][loop.iter_args[slot]] = value
    copies.write(body, loop.body)
    givers = [(plan.factor - 1 if slot in plan.chained else 0, slot) for _, slot in carried]
    groups.finish([copies.of(body, copy, loop.yielded[slot]) for copy, slot in givers + partials])

    totals = list(groups.results[: len(carried)])
    for (_, slot), partial in zip(partials, groups.results[len(carried) :], strict=True):
        combine = ahead.add(plan.reductions[slot].steps[0].clone())
        combine.set_operands([totals[slot], partial])
        totals[slot] = combine.result
    loop.set_inits(totals)
    return groups


class _Copies:
    """Writes the iterations of one group, the first of which is `start`."""

    def __init__(self, plan: JamPlan, start: Linear) -> None:
        self.plan, self.loop, self.start = plan, plan.loop, start
        self.step = plan.loop.counter().step
        # For each copy, what stands for the body's values.
        self.values: list[dict[Value, Value]] = [{} for _ in range(plan.factor)]

    def of(self, builder: Builder, copy: int, value: Value) -> Value:
        """The variable is computed afresh wherever it is used, so it is never live for long."""
        if value is self.loop.iv:
            return self.loop.counter(builder).value(self.start + self.step * copy)
        return self.values[copy].get(value, value)

    def write(self, builder: Builder, block: Block) -> None:
        for run in self.plan.runs[block]:
            self._write_run(builder, run)
            if run.fused:
                self._write_fused(builder, run.fused)

    def _write_run(self, builder: Builder, run: Run) -> None:
        loop = self.loop
        uses_variable = any(loop.iv in op.inputs() for op in run.ops)
        chained = self.plan.chained if self.plan.chained and run is self.plan.chain_run else ()
        for copy, values in enumerate(self.values):
            for slot in chained if copy else ():
                values[loop.iter_args[slot]] = self.of(builder, copy - 1, loop.yielded[slot])
            if uses_variable:
                values[loop.iv] = self.of(builder, copy, loop.iv)
            for op in run.ops:
                builder.add(op.clone(values))

    def _write_fused(self, builder: Builder, op: ForLoop | Conditional) -> None:
        fused: ForLoop | Conditional
        if isinstance(op, ForLoop):
            fused = op.like(builder, inits=self._gather(builder, op.inits))
            fused.set_operands([*(self.of(builder, 0, v) for v in op.control), *fused.inits])
            self._share_out([op.iv], [fused.iv] * len(self.values))
            self._share_out(op.iter_args, fused.iter_args)
        else:
            operands = [self.of(builder, 0, value) for value in op.operands]
            types = types_of(op.results) * len(self.values)
            branches = op.empty_branches(has_else=op.else_block is not None)
            fused = builder.add(op.create(operands, types, op.properties, branches))
            fused.attributes, fused.location = dict(op.attributes), op.location
        for old, new in zip(op.blocks(), fused.blocks(), strict=True):
            inside = Builder(new, location=op.location)
            self.write(inside, old)
            inside.add(op.yield_op.build(self._gather(inside, old.terminator.operands)))
        self._share_out(op.results, fused.results)

    def _gather(self, builder: Builder, olds: Sequence[Value]) -> list[Value]:
        return [self.of(builder, copy, old) for copy in range(len(self.values)) for old in olds]

    def _share_out(self, olds: Sequence[Value], news: Sequence[Value]) -> None:
        """The inverse of `_gather`."""
        remaining = iter(news)
        for values in self.values:
            for old in olds:
                values[old] = next(remaining)
                values[old].name = old.name
