"""What to do about a refused step. Each remedy is tried before it is offered."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, islice
from typing import TYPE_CHECKING, NamedTuple

from loopwright.analysis.nest import Loop, Nest, band, loops
from loopwright.report.refusals import account_of
from loopwright.transforms.distribute import distribute, distribute_fully
from loopwright.transforms.interchange import interchange, permute
from loopwright.transforms.refusal import ScheduleError
from loopwright.transforms.rewrites import unroll
from loopwright.transforms.schedule import Attempt, Schedule, Step, Steps, replay
from loopwright.transforms.side_by_side import jam, parallelize, vectorize
from loopwright.transforms.skew import skew
from loopwright.transforms.tile import strip_mine, tile

if TYPE_CHECKING:
    from .prepared import Prepared

MAX_SKEW = 4
MAX_REMEDIES = 24  # to try, so that an error does not keep its reader waiting


class Remedy(NamedTuple):
    idea: str
    steps: tuple[Step, ...]  # in the place of the one that was refused


def with_advice(error: ScheduleError, prepared: Prepared) -> ScheduleError:
    """The error, with the text for someone who took the step in Python. Hold `COMPILING`."""
    refused = error.refused
    outermost = _outermost(refused) if refused else None
    error.account = account_of(error.diagnostic, error.refusal, outermost)
    if refused and (advice := _advice(error, refused, prepared)):
        error.add_help(advice)
    return error


def is_legal(prepared: Prepared) -> bool:
    try:
        prepared.rehearse()
    except ScheduleError:
        return False
    return True


def _advice(error: ScheduleError, refused: Attempt, prepared: Prepared) -> str | None:
    steps = prepared.recipe.steps or ()
    earlier: Steps = steps[: next(i for i, step in enumerate(steps) if step is refused.step)]
    for idea, instead in islice(_remedies(error, *refused), MAX_REMEDIES):
        mended = (*earlier, *instead)
        if _applies(refused.nest, instead) and is_legal(prepared.following(mended)):
            return f"{idea}: {Schedule(prepared.source.symbol, mended).on_one_line()}"
    may_help = error.refusal.dependence and not prepared.recipe.fast_math
    if may_help and is_legal(prepared.following((*earlier, refused.step)).with_fast_math()):
        return "fast_math=True allows it, and lets the rounding of sums change"
    return None


def _applies(nest: Nest, steps: tuple[Step, ...]) -> bool:
    """A quick test, on the nest alone."""
    try:
        replay(nest, steps)
    except ScheduleError:
        return False
    return True


def _remedies(error: ScheduleError, step: Step, nest: Nest) -> Iterator[Remedy]:
    named = sorted((loop for loop in loops(*nest.body) if loop.name in step.names), key=nest.depth)
    if step.transformation in (interchange, permute, tile) and len(named) > 1:
        yield from _skews(step, named) if error.refusal.dependence else _regroupings(step, named)
    elif step.transformation in (vectorize, jam, parallelize):
        yield from _other_marks(error, step, nest)
    elif step.transformation is distribute:
        yield Remedy("let the dependences choose", (Step(distribute_fully, step.arguments[:1]),))
    elif step.transformation is unroll and len(step.arguments) == 1:
        yield Remedy("give a factor", (Step(unroll, (*step.arguments, 4)),))


def _skews(step: Step, named: list[Loop]) -> Iterator[Remedy]:
    pairs = [(inner.name, outer.name) for outer, inner in combinations(named, 2)]
    for factor in range(1, MAX_SKEW + 1):
        skews = [Step(skew, pair if factor == 1 else (*pair, factor)) for pair in pairs]
        for chosen in (*zip(skews), skews):
            yield Remedy("skew first", (*chosen, step))


def _regroupings(step: Step, named: list[Loop]) -> Iterator[Remedy]:
    """For loops that are not directly nested."""
    order = [loop.name for loop in band(named[0])]
    if step.transformation is interchange and named[1].name in order:
        first, *between, last = order[: order.index(named[1].name) + 1]
        yield Remedy("name the loops between them too", (Step(permute, (last, *between, first)),))
    yield Remedy("distribute first", (Step(distribute_fully, (named[0].name,)), step))


def _other_marks(error: ScheduleError, step: Step, nest: Nest) -> Iterator[Remedy]:
    def marking(*arguments: object) -> Step:
        return Step(step.transformation, arguments)

    loop, width = nest.loop(step.names[0]), step.arguments[1:]
    if loop.mode or loop.rewrite:
        if step.transformation is parallelize:
            size = 16 * ((loop.mode and loop.mode.width) or 1)
            tiles = Step(strip_mine, (loop.name, size)), marking(f"{loop.name}.outer")
            yield Remedy("give threads whole tiles", tiles)
        return
    if found := error.refusal.dependence:
        gap = (found.distances[nest.depth(loop)].least or 0) // loop.step
        if width and gap > 1:
            yield Remedy("take fewer at once", (marking(loop.name, gap),))
    for other in (*loops(loop)[1:], *reversed(nest.path(loop))):
        yield Remedy(f"take {other.name} instead", (marking(other.name, *width),))
    for inner in band(loop)[1:2]:
        for _, steps in _skews(Step(interchange, (loop.name, inner.name)), [loop, inner]):
            yield Remedy("run along the diagonals", (*steps, step))


def _outermost(refused: Attempt) -> str | None:
    """The loop that a step would have moved out."""
    step, nest = refused
    if step.transformation is interchange:
        return max(map(nest.loop, step.names), key=nest.depth).name
    return None
