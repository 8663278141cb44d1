"""The passes that rewrite a loop's range, and keep the order of its iterations."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.queries import loops_by_depth, outermost_loops
from loopwright.dialects import affine, scf
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation
from loopwright.transforms import coalesce as coalescing
from loopwright.transforms import normalize as normalizing
from loopwright.transforms.legalize import legalize
from loopwright.transforms.peel import peel_first, peel_partial_step
from loopwright.transforms.remainder import MAX_COPIED_OPS
from loopwright.transforms.unroll import promote_if_short, unroll, unroll_fully

from .context import Context

FULLY = -1  # as an unroll factor


def unroll_affine(
    function: Operation,
    context: Context,
    unroll_factor: int,
    unroll_up_to_factor: bool,
    unroll_full_threshold: int | None,
    unroll_num_reps: int,
    cleanup_unroll: bool,
) -> None:
    if unroll_factor == FULLY and unroll_full_threshold is not None:
        for loop in reversed(_affine_loops(function)):
            if (trips := loop.constant_trips) is not None and trips <= unroll_full_threshold:
                _unroll_each([loop], context, FULLY)
    else:
        # Each round unrolls the last one's cleanup loops too, so there has to be an end.
        room = len(function.walk()) + MAX_COPIED_OPS * len(outermost_loops(function))
        for _ in range(unroll_num_reps):
            size, loops = len(function.walk()), _affine_loops(function)
            outer = {op for loop in loops for op in loop.ancestors()}
            innermost = [loop for loop in loops if loop not in outer]
            _unroll_each(innermost, context, unroll_factor, unroll_up_to_factor, cleanup_unroll)
            is_same = _affine_loops(function) == loops and len(function.walk()) == size
            if is_same or len(function.walk()) > room:
                break
    legalize(function)


def unroll_scf(
    function: Operation,
    context: Context,
    unroll_factor: int,
    unroll_up_to_factor: bool,
    loop_depth: int,
    annotate: bool,
) -> None:
    loops = [
        op
        for op in function.walk()
        if isinstance(op, scf.For)
        and sum(isinstance(outer, scf.For) for outer in op.ancestors()) == loop_depth
    ]
    _unroll_each(loops, context, unroll_factor, unroll_up_to_factor, annotate=annotate)
    legalize(function)


def _unroll_each(
    loops: Sequence[ForLoop],
    context: Context,
    factor: int,
    up_to: bool = False,
    cleanup: bool = False,
    annotate: bool = False,
) -> None:
    for loop in loops:
        trips = loop.constant_trips
        with context.skipping_if_refused():
            if factor == FULLY or (up_to and trips is not None and trips <= factor):
                unroll_fully(loop, annotate=annotate)
            else:
                unroll(loop, factor, annotate=annotate, unroll_cleanup=cleanup)


def promote(function: Operation, context: Context) -> None:
    for level in reversed(loops_by_depth(function)):
        for loop in level:
            promote_if_short(loop)
    legalize(function)


def normalize(function: Operation, context: Context, promote_single_iter: bool) -> None:
    for op in reversed(function.walk()):
        with context.skipping_if_refused():
            if isinstance(op, affine.Parallel):
                normalizing.normalize_parallel(op)
            elif isinstance(op, affine.For) and not (promote_single_iter and promote_if_short(op)):
                normalizing.normalize(op)
    legalize(function)


def coalesce(function: Operation, context: Context) -> None:
    pending = outermost_loops(function)[::-1]
    while pending:
        band, refusal = coalescing.coalescible_band(pending.pop())
        if refusal:
            context.explain(coalescing.ACTION, [refusal])
        pending += outermost_loops(coalescing.coalesce(band) if band[1:] else band[0])[::-1]
    legalize(function)


def peel(function: Operation, context: Context, peel_front: bool, skip_partial: bool) -> None:
    """A loop that is peeled before the one around it is peeled in both of that one's parts."""
    loops = [op for op in function.walk() if isinstance(op, scf.For)]
    for loop in loops if skip_partial and not peel_front else reversed(loops):
        with context.skipping_if_refused():
            (peel_first if peel_front else peel_partial_step)(loop)
    legalize(function)


def _affine_loops(function: Operation) -> list[affine.For]:
    return [op for op in function.walk() if isinstance(op, affine.For)]
