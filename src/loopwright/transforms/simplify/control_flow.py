"""Rules for loops and ifs whose course is known. What they leave unused is swept up later."""

from __future__ import annotations

from collections.abc import Iterable

from loopwright.dialects import affine, scf
from loopwright.dialects.base import constant_int
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.scalars import integers
from loopwright.ir.core import Operation
from loopwright.ir.linear import Linear
from loopwright.ir.types import IndexType, IntegerType

from .ranges import truth_of
from .worklist import Worklist


def simplify_loop(loop: affine.For | scf.For, worklist: Worklist) -> None:
    spans = _spans(loop.lower, loop.upper) if isinstance(loop, affine.For) else [_span(loop)]
    step = loop.constant_step
    if isinstance(loop, scf.For) and (step is None or step <= 0):
        return  # running it may be an error, even with an empty range
    if _is_empty(spans):
        worklist.replace(loop, loop.inits)
    elif isinstance(loop, scf.For) and step and spans[0] and spans[0] <= step:
        worklist.inline(loop, loop.body, [loop.lower_bound, *loop.inits])
    else:
        _forward_invariants(loop, worklist, always_runs=None not in spans)


def simplify_parallel(loop: affine.Parallel, worklist: Worklist) -> None:
    if not loop.results and any(map(_is_empty, map(_spans, loop.lowers, loop.uppers))):
        worklist.replace(loop, ())


def simplify_if(op: affine.If | scf.If, worklist: Worklist) -> None:
    outcome = _outcome(op)
    if outcome is None:
        _forward_common_yields(op, worklist)
    elif taken := (op.then_block if outcome else op.else_block):
        worklist.inline(op, taken)
    else:
        worklist.replace(op, ())


def simplify_region(op: scf.ExecuteRegion, worklist: Worklist) -> None:
    block, *others = op.blocks()
    if not others and isinstance(block.terminator, scf.Yield) and "no_inline" not in op.properties:
        worklist.inline(op, block)


def _spans(lower: list[Linear | None], upper: list[Linear | None]) -> list[int | None]:
    """The distance from each lower bound to each upper bound, where it is constant."""
    return [(high - low).as_constant if low and high else None for low in lower for high in upper]


def _span(loop: scf.For) -> int | None:
    if loop.lower_bound is loop.upper_bound:
        return 0
    low, high, type_ = constant_int(loop.lower_bound), constant_int(loop.upper_bound), loop.iv.type
    if low is None or high is None or not isinstance(type_, IndexType | IntegerType):
        return None
    read = integers.reader(type_.width, is_signed=not loop.is_unsigned)
    return read(high) - read(low)


def _is_empty(spans: Iterable[int | None]) -> bool:
    return any(span is not None and span <= 0 for span in spans)


def _forward_invariants(loop: ForLoop, worklist: Worklist, always_runs: bool) -> None:
    """Bypass the carried values that never change, and the results that come from outside."""
    slots = zip(loop.inits, loop.iter_args, loop.yielded, loop.results, strict=True)
    for init, carried, yielded, result in slots:
        if yielded is carried or yielded is init:
            worklist.forward(carried, init)
            worklist.forward(result, init)
        elif always_runs and not loop.defines(yielded):
            worklist.forward(result, yielded)


def _outcome(op: affine.If | scf.If) -> bool | None:
    """Whether the condition holds, if that is the same on every run."""
    if isinstance(op, scf.If):
        value = constant_int(op.condition)
        return None if value is None else bool(value)
    if op.constraints is None:
        return None
    truths = set(map(truth_of, op.constraints))
    return False if False in truths else None if None in truths else True


def _forward_common_yields(op: Operation, worklist: Worklist) -> None:
    branches = [block.terminator.operands for block in op.blocks()]
    for result, first, second in zip(op.results, branches[0], branches[-1], strict=True):
        if first is second:
            worklist.forward(result, first)
