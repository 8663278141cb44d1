"""Dividing a loop into whole groups of iterations and what is left, for unrolling and vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from loopwright.dialects import affine
from loopwright.dialects.counter import Counter
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear

from .refusal import Refusal

if TYPE_CHECKING:
    from loopwright.analysis.domain import Facts

MAX_COPIED_OPS = 50_000  # in all the copies that one rewrite makes of a body

Loop = TypeVar("Loop", bound=ForLoop)


def linear_bounds(loop: affine.For) -> tuple[list[Linear], list[Linear]]:
    """The lower and upper bounds of a loop that was built from forms."""
    lower, upper = [f for f in loop.lower if f], [f for f in loop.upper if f]
    assert (len(lower), len(upper)) == (len(loop.lower), len(loop.upper))
    return lower, upper


def only_group(loop: affine.For, size: int, facts: Facts) -> Linear | None:
    """Where a group of `size` iterations starts that holds all of the loop's, if one does.

    In a tile that is zero, whatever the bounds: neighbouring rows of a triangle then line up.
    """
    lower, _ = linear_bounds(loop)
    starts = [Linear.of(0)] * (loop.step == 1) + lower * (len(lower) == 1 or loop.step == 1)
    for start in starts:
        offset = Linear.of(loop.iv) - start
        if facts.proves(loop.body, offset, -offset + (size - 1) * loop.step):
            return start
    return None


def check_step(loop: ForLoop) -> Refusal | None:
    if (step := loop.constant_step) is not None and step <= 0:
        return Refusal("its step is not positive", loop.location)
    return None


def check_growth(loop: ForLoop, copies: int) -> Refusal | None:
    if copies > 1 and copies * (len(loop.walk()) - 1) > MAX_COPIED_OPS:
        cause = f"{copies} copies of its body would be more than {MAX_COPIED_OPS} ops"
        return Refusal(cause, loop.location)
    return None


def check_copies(loop: ForLoop, copies: int) -> Refusal | None:
    """Whether the body can be written out so many times, one after another."""
    if copies and loop.has_early_exit:
        return Refusal("a branch may end an iteration early", loop.location)
    return check_growth(loop, copies)


def check_groups(loop: ForLoop, size: int) -> Refusal | None:
    """Whether a loop can step over groups of `size` iterations, and hold that many bodies."""
    if size < 1:
        return Refusal("the factor must be at least 1", loop.location)
    if (trips := loop.constant_trips) is not None and trips < size:
        return Refusal(f"it has fewer than {size} iterations", loop.location)
    if (loop.constant_step or 1) * size > loop.counter().limits[1]:
        return Refusal(f"{size} steps do not fit the type of its variable", loop.location)
    return check_step(loop) or check_copies(loop, size)


def peel_remainder(
    loop: Loop, size: int, inits: Sequence[Value] | None = None
) -> tuple[Loop, Linear]:
    """Leave `loop` the iterations past its last whole group of `size`.

    Returns a loop over the starts of the groups, which has an empty body and stands just ahead,
    and the first iteration that is left. `loop` goes on from that loop's results, unless it is
    given `inits` of its own.
    """
    divide = _divide_affine if isinstance(loop, affine.For) else _divide_wrapping
    division = divide(loop.counter(), size)
    groups = loop.like(Builder.before(loop), None, division.ends, division.stride, inits)
    loop.set_range(lower=division.resumes)
    if inits is None:
        loop.set_inits(groups.results)
    return groups, division.resumes[-1]


class _Division(NamedTuple):
    stride: Linear  # from one group to the next
    ends: Sequence[Linear]  # the upper bounds of the loop over groups
    resumes: Sequence[Linear]  # the lower bounds of what is left


def _divide_affine(counter: Counter, size: int) -> _Division:
    stride, trips = counter.step * size, counter.loop.constant_trips
    if trips is not None:
        rest = counter.iteration(trips - trips % size)
        return _Division(stride, [rest], [rest])
    start, step = counter.start, counter.step.constant
    rest = counter.iteration((counter.stop - start).ceildiv(step) // size * size)
    ends = [stop - step * (size - 1) for stop in counter.stops]
    return _Division(stride, ends, [start, rest])  # `rest` is below `start` in a reversed range


def _divide_wrapping(counter: Counter, size: int) -> _Division:
    """For a variable of any width, where nothing may be computed past the type's limits."""
    step, trips = counter.step, counter.trips
    grouped = trips - counter.remainder(trips, Linear.of(size))
    if step.terms:  # a step so long that a group would overflow leaves everything to the rest
        longest = Linear.of(counter.limits[1] // size)
        grouped = counter.select(counter.less(longest, step), Linear.of(0), grouped)
        step = counter.minimum([step, longest])
    rest = counter.iteration(grouped) if step.as_constant == 1 else counter.after(grouped)
    rest = Linear.of(counter.value(rest))
    return _Division(step * size, [rest], [rest])
