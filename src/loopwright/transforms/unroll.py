"""Unrolling: writing out several iterations of a loop, or all of them, one after another.

The order of the iterations stays, so only the size of the result can stand in the way.
"""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects.counter import Counter
from loopwright.dialects.loops import ForLoop
from loopwright.ir.attributes import Attribute, IntegerAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import IntegerType

from .dead_code import remove_if_unused
from .refusal import Refusal, ScheduleError
from .remainder import check_copies, check_groups, peel_remainder

COPY_NUMBER = "unrolled_iteration"  # the attribute that `annotate` puts on the ops of each copy


def unroll(
    loop: ForLoop, factor: int, *, annotate: bool = False, unroll_cleanup: bool = False
) -> None:
    """Do `factor` iterations in each one. A cleanup loop does those that are left.

    for i in range(n):          for i in range(0, n - 1, 2):
        S(i)             ->         S(i); S(i + 1)
                                for i in range(max(0, n // 2 * 2), n):
                                    S(i)

    With `unroll_cleanup` that loop is unrolled fully, if its trip count is a constant.
    """
    trips = loop.constant_trips
    if trips is not None and (trips == factor or (trips < factor and unroll_cleanup)):
        unroll_fully(loop, annotate=annotate)
    elif factor != 1:
        _unroll_groups(loop, factor, annotate)
        if unroll_cleanup and trips is not None:
            unroll_fully(loop)
        else:
            promote_if_short(loop)


def _unroll_groups(loop: ForLoop, factor: int, annotate: bool) -> None:
    if refusal := check_groups(loop, factor):
        raise ScheduleError(f"unroll this loop by {factor}", refusal)
    groups, _ = peel_remainder(loop, factor)
    counter = loop.counter(Builder(groups.body, location=loop.location))
    groups.finish(_write_copies(counter, Linear.of(groups.iv), factor, groups.iter_args, annotate))
    promote_if_short(groups)


def unroll_fully(loop: ForLoop, *, annotate: bool = False) -> None:
    """Replace a loop whose trip count is a constant by its iterations.

    for i in range(n, n + 3):    ->    S(n); S(n + 1); S(n + 2)
        S(i)
    """
    if refusal := check_unroll_fully(loop):
        raise ScheduleError("unroll this loop fully", refusal)
    counter, trips, control = loop.counter(), loop.constant_trips or 0, loop.control
    first = counter.start if trips and loop.iv.is_used else Linear.of(0)
    loop.replace(_write_copies(counter, first, trips, loop.inits, annotate))
    remove_if_unused(control)


def check_unroll_fully(loop: ForLoop) -> Refusal | None:
    if (trips := loop.constant_trips) is None:
        return Refusal("its trip count is not a constant", loop.location)
    return check_copies(loop, trips)


def promote_if_short(loop: ForLoop) -> bool:
    """Put the body in the place of a loop that runs once, and remove one that never runs."""
    is_short = loop.constant_trips in (0, 1) and not loop.has_early_exit
    if is_short:
        unroll_fully(loop)
    return is_short


def _write_copies(
    counter: Counter, first: Linear, count: int, carried: Sequence[Value], annotate: bool
) -> Sequence[Value]:
    """Write `count` iterations from `first` on, and return what the last carries on."""
    loop = counter.loop
    for number in range(count):
        iv = counter.value(first + counter.step * number) if loop.iv.is_used else loop.iv
        marks: dict[str, Attribute] = {COPY_NUMBER: IntegerAttr(number, IntegerType(32, "u"))}
        carried = loop.copy_body(counter.builder, iv, carried, marks if annotate else None)
    return carried
