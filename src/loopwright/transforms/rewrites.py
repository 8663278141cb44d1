"""Steps that keep the order of iterations, and change only how a loop is written out.

They mark the loop. Its SSA rewrite follows, and may yet refuse, when loops have been generated.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from loopwright.analysis.nest import Nest, Rewrite, band
from loopwright.dialects.control import Conditional
from loopwright.dialects.loops import ForLoop

from . import coalesce as coalescing
from . import unroll as unrolling
from .peel import peel_first
from .refusal import Refusal, ScheduleError
from .reorder import require_positive
from .split.growth import Budget
from .split.invariants import Invariants
from .split.split import Policy, Remarks, Splitter
from .split.unswitch import find_invariant_branch, unswitch_nest


def unroll(nest: Nest, loop: str, factor: int | None = None) -> Nest:
    """Write out `factor` iterations in each one, or by default all of a constant number."""
    if factor is None:
        return _mark(nest, loop, "unroll", "unrolled fully", unrolling.unroll_fully)
    require_positive(factor, "factor", f"unroll {loop}", nest.loop(loop))
    rewrite = partial(unrolling.unroll, factor=factor)
    return _mark(nest, loop, "unroll", f"unrolled by {factor}", rewrite)


def peel(nest: Nest, loop: str) -> Nest:
    """Run a loop's first iteration apart from the others."""
    return _mark(nest, loop, "peel", "first iteration peeled", peel_first)


def pipeline(nest: Nest, loop: str, stages: int = 2) -> Nest:
    """Pipeline a loop in software: its loads run up to `stages` - 1 iterations ahead."""
    from .pipelining.choose import pipeline_automatically  # it brings the schedulers

    rewrite = partial(pipeline_automatically, count=stages, memory=nest.memory)
    return _mark(nest, loop, "pipeline", f"pipelined in {stages} stages", rewrite)


def coalesce(nest: Nest, outer: str, inner: str) -> Nest:
    """Count through `outer`, `inner` and the loops between them with one loop."""
    chain, last = band(nest.loop(outer)), nest.loop(inner)
    if last not in chain[1:]:
        cause = f"{inner} is not all that is inside {outer}"
        raise ScheduleError(f"coalesce {outer} and {inner}", Refusal(cause, chain[0].location))
    rewrite = partial(_coalesce_down_to, inner)
    return _mark(nest, outer, "coalesce", f"coalesced with {inner}", rewrite)


def split(nest: Nest, loop: str) -> Nest:
    """Cut a loop's range where conditions on its variable change, so that no piece tests them."""
    return _mark(nest, loop, "split", "split at its conditions", _split)


def unswitch(nest: Nest, loop: str) -> Nest:
    """Test the conditions that do not change in a loop once, ahead of it."""
    return _mark(nest, loop, "unswitch", "unswitched", _unswitch)


def _split(loop: ForLoop) -> None:
    remarks = Remarks([], [])
    Splitter(loop, Policy(), Budget(loop), remarks).run()
    if remarks.refused and not remarks.done:
        first = remarks.refused[0]
        refusal = Refusal(first.message.partition(": ")[2], first.location)
        raise ScheduleError(f"split {loop.iv.name}", refusal)


def _unswitch(loop: ForLoop) -> None:
    """Affine conditions have moved out already, as the loops were generated."""
    if find_invariant_branch(Invariants(loop)):
        unswitch_nest(loop)
    elif kept := next((op for op in loop.walk() if isinstance(op, Conditional)), None):
        refusal = Refusal("this condition may change in it", kept.location)
        raise ScheduleError(f"unswitch {loop.iv.name}", refusal)


def _coalesce_down_to(inner: str, outer: ForLoop) -> None:
    chain, refusal = coalescing.coalescible_band(outer)
    names = [loop.iv.name for loop in chain]
    if inner not in names:
        refusal = refusal or Refusal(f"{inner} is no longer a plain loop in it", outer.location)
        raise ScheduleError(f"coalesce {names[0]} and {inner}", refusal)
    coalescing.coalesce(chain[: names.index(inner) + 1])


def _mark(nest: Nest, loop: str, verb: str, label: str, apply: Callable[[ForLoop], object]) -> Nest:
    old = nest.loop(loop)
    if old.mode or old.rewrite:
        cause = f"it is {old.rewrite.label}" if old.rewrite else "it runs side by side"
        raise ScheduleError(f"{verb} {loop}", Refusal(f"{cause} already", old.location))
    return nest.replaced(old, replace(old, rewrite=Rewrite(label, apply)))
