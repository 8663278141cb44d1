"""Normalizing: making a loop count from zero in steps of one."""

from __future__ import annotations

from loopwright.dialects import affine
from loopwright.dialects.affine.counter import extreme
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX

from .refusal import Refusal, ScheduleError
from .remainder import check_step

ACTION = "normalize this loop"
ZERO = Linear.of(0)


def normalize(loop: ForLoop) -> None:
    """Count the iterations, and compute the old variable from the count.

    for i in range(a, b, 3):    ->    for t in range(ceil((b - a) / 3)):
        S(i)                              S(a + 3 * t)
    """
    if loop.constant_step == 1 and _starts_at_zero(loop):
        return
    if refusal := check_normalize(loop):
        raise ScheduleError(ACTION, refusal)
    ahead, inside = loop.counter(), loop.counter(_at_start_of(loop))
    start, step, counts = ahead.start, ahead.step, ahead.trip_bounds
    if users := loop.iv.users:
        _hand_over(users, loop.iv, inside.value(start + inside.product(Linear.of(loop.iv), step)))
    loop.set_range([ZERO], counts, 1)


def check_normalize(loop: ForLoop) -> Refusal | None:
    if isinstance(loop, affine.For):
        return _check_start(loop, len(loop.lower), list(loop.lower_operands))
    counter, trips = loop.counter(), loop.constant_trips
    # From a start that is not negative, the count is no greater than the upper bound.
    if trips is None and not loop.is_unsigned and loop.iv.type != INDEX:
        start = counter.number(counter.start)
        trips = 0 if start is not None and start >= 0 else 1 << counter.width
    if (trips or 0) > counter.limits[1]:
        return Refusal("its trip count may not fit the type of its variable", loop.location)
    return check_step(loop)


def normalize_parallel(loop: affine.Parallel) -> None:
    """Normalize each dimension."""
    if all(lower == [ZERO] for lower in loop.lowers) and set(loop.steps) <= {1}:
        return
    if not all(all(group) for group in (*loop.lowers, *loop.uppers)):
        raise ScheduleError(ACTION, Refusal("its bounds are not linear", loop.location))
    lowers, uppers = ([[*filter(None, g)] for g in groups] for groups in (loop.lowers, loop.uppers))
    for lower in lowers:
        if refusal := _check_start(loop, len(lower), [v for f in lower for v in f.values()]):
            raise ScheduleError(ACTION, refusal)
    ahead, inside, counts = Builder.before(loop), _at_start_of(loop), []
    for iv, lower, upper, step in zip(loop.ivs, lowers, uppers, loop.steps, strict=True):
        start = extreme(ahead, "max", lower)
        counts.append([(stop - start).ceildiv(step) for stop in upper])
        if (users := iv.users) and (start, step) != (ZERO, 1):
            _hand_over(
                users, iv, inside.add(affine.Apply.build(start + Linear.of(iv) * step)).result
            )
    loop.set_ranges([[ZERO]] * len(counts), counts, [1] * len(counts))


def _starts_at_zero(loop: ForLoop) -> bool:
    return loop.lower == [ZERO] if isinstance(loop, affine.For) else loop.counter().start == ZERO


def _check_start(loop: Operation, bounds: int, operands: list[Value]) -> Refusal | None:
    """The greatest of several forms is a symbol if they are, but never a dim."""
    if bounds > 1 and not all(affine.is_valid_symbol(value, loop) for value in operands):
        cause = "its start is a max that varies, so the loop would no longer be affine"
        return Refusal(cause, loop.location)
    return None


def _at_start_of(loop: ForLoop | affine.Parallel) -> Builder:
    return Builder(loop.body, loop.body.first, loop.location)


def _hand_over(users: list[Operation], old: Value, new: Value) -> None:
    for user in users:
        user.set_operands([new if operand is old else operand for operand in user.operands])
