"""Converting between sequential and parallel loops."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects import affine, arith, scf
from loopwright.dialects.base import types_of
from loopwright.dialects.reductions import combine, identity
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.types import INDEX

from .lower_affine import lower_op
from .refusal import Refusal, ScheduleError
from .remainder import linear_bounds


def make_parallel(loop: affine.For, reductions: Sequence[str] = ()) -> None:
    """Turn a loop whose iterations the caller knows to be independent into an `affine.parallel`.

    For each result there must be a kind of reduction, and the body must yield just its own term.
    """
    if len(loop.inits) != len(reductions):
        refusal = Refusal("it carries a value", loop.location)
        raise ScheduleError(f"parallelize {loop.iv.name}", refusal)
    lower, upper = linear_bounds(loop)
    parallel = Builder.before(loop).add(
        affine.Parallel.build([lower], [upper], [loop.step], reductions, types_of(loop.results))
    )
    parallel.ivs[0].name, parallel.attributes = loop.iv.name, loop.attributes
    _move_body(loop.body, [*parallel.ivs, *loop.inits], Builder(parallel.body))
    Builder(parallel.body).add(loop.body.terminator)
    loop.replace(parallel.results)


def make_sequential(root: Operation) -> None:
    """Turn each parallel loop into plain loops, which run in the order that defines its result.

    We do not take a program's word that iterations are independent; the optimizer proves it anew.
    """
    for op in root.walk():
        if isinstance(op, affine.Parallel):
            lower_op(op)
    for op in root.walk():
        if isinstance(op, scf.Parallel) or (isinstance(op, scf.Forall) and not op.results):
            _sequentialize(op)


def make_affine_nest(parallel: affine.Parallel) -> None:
    """Turn a parallel loop into a nest of `affine.for`. Its bounds must be linear."""
    builder, loops = Builder.before(parallel), list[affine.For]()
    kinds = list(zip(parallel.reductions, types_of(parallel.results), strict=True))
    carried = [arith.constant(builder, identity(*kind), kind[1]) for kind in kinds]
    for iv, *bounds, step in zip(
        parallel.ivs, parallel.lowers, parallel.uppers, parallel.steps, strict=True
    ):
        lower, upper = ([form for form in forms if form] for forms in bounds)
        loop = builder.add(affine.For.build(lower, upper, step, carried))
        loop.iv.name = iv.name
        if loops:
            builder.add(affine.Yield.build(loop.results))
        loops.append(loop)
        builder, carried = Builder(loop.body, location=parallel.location), loop.iter_args
    _move_body(parallel.body, [loop.iv for loop in loops], builder)
    terms = zip(parallel.reductions, carried, parallel.body.terminator.operands, strict=True)
    builder.add(affine.Yield.build([combine(builder, *each) for each in terms]))
    parallel.replace(loops[0].results)


def _sequentialize(parallel: scf.Parallel | scf.Forall) -> None:
    builder, carried, loops = Builder.before(parallel), list(parallel.inits), list[scf.For]()
    for iv, *range_ in zip(
        parallel.ivs, parallel.lower_bounds, parallel.upper_bounds, parallel.steps, strict=True
    ):
        lower, upper, step = (
            arith.constant(builder, part, INDEX) if isinstance(part, int) else part
            for part in range_
        )
        loop = builder.add(scf.For.build(lower, upper, step, carried))
        loop.iv.name = iv.name
        if loops:
            builder.add(scf.Yield.build(loop.results))
        loops.append(loop)
        builder, carried = Builder(loop.body, location=parallel.location), loop.iter_args
    _move_body(parallel.body, [loop.iv for loop in loops], builder)
    reduce, totals = parallel.body.terminator, list[Value]()
    for combiner, total, term in zip(reduce.blocks(), carried, reduce.operands, strict=False):
        _move_body(combiner, [total, term], builder)
        totals += combiner.terminator.operands
    builder.add(scf.Yield.build(totals))
    parallel.replace(loops[0].results)


def _move_body(block: Block, arguments: Sequence[Value], builder: Builder) -> None:
    for old, new in zip(block.arguments, arguments, strict=True):
        old.replace_uses(new)
    for op in block.without_terminator():
        builder.add(op)
