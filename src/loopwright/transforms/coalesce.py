"""Coalescing: one loop that counts through all the iterations of several nested ones."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from math import prod

from loopwright.dialects import affine, arith, scf
from loopwright.dialects.base import is_speculatable
from loopwright.dialects.counter import Counter
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX

from .refusal import Refusal, ScheduleError
from .remainder import check_step

ACTION = "coalesce these loops"


def coalesce(band: Sequence[ForLoop]) -> ForLoop:
    """Replace nested loops, given outermost first, by one. The order of iterations stays.

    for i in range(n):                      for t in range(max(n, 0) * 3):
        for j in range(1, 7, 2):     ->         S(t // 3, 1 + t % 3 * 2)
            S(i, j)

    The new loop counts in `index`, as the product may not fit a narrower type. Bounds that are
    known only at run time can leave affine ops that need `legalize`.
    """
    if refusal := check_coalesce(band):
        raise ScheduleError(ACTION, refusal)
    outermost, innermost = band[0], band[-1]
    ahead = Builder.before(outermost)
    for op in _invariant_ops(band):
        ahead.add(op)
    ranges = [loop.counter(ahead) for loop in band]
    counts = [_count(range_) for range_ in ranges]
    starts = [range_.start for range_ in ranges]
    flat = _counting_loop(band, counts)

    body = Builder(flat.body, location=flat.location)
    numbers = _digits(flat.counter(body), counts)
    for loop, start, number in zip(band, starts, numbers, strict=True):
        if loop.iv.is_used:
            loop.iv.replace_uses(_variable(loop.counter(body), start, number, flat))
    slots = _threaded_slots(innermost, outermost)
    for slot, new in zip(slots, flat.iter_args, strict=True):
        new.name = innermost.iter_args[slot].name
        innermost.iter_args[slot].replace_uses(new)
    for loop in band:
        for carried, init in zip(loop.iter_args, loop.inits, strict=True):
            carried.replace_uses(init)  # the body still uses those that never change
        for op in loop.body.without_terminator():
            if op not in band:
                body.add(op)
    flat.finish([innermost.yielded[slot] for slot in slots])
    outermost.replace(flat.results)
    return flat


def coalescible_band(outermost: ForLoop) -> tuple[list[ForLoop], Refusal | None]:
    """As many loops from `outermost` inwards as can be coalesced, and why the next one cannot."""
    band = [outermost]
    while isinstance(inner := band[-1].body.terminator.previous, ForLoop):
        if refusal := check_coalesce([*band, inner]):
            return band, refusal
        band.append(inner)
    return band, None


def check_coalesce(band: Sequence[ForLoop]) -> Refusal | None:
    for outer, inner in pairwise(band):
        if refusal := check_nesting(outer, inner) or check_threading(outer, inner, band[0]):
            return refusal
    invariant = set(_invariant_ops(band))
    for loop in band:
        if not isinstance(loop, affine.For | scf.For):
            return Refusal(f"'{loop.name}' cannot count in an index", loop.location)
        if refusal := check_step(loop):
            return refusal
        if any(band[0].defines(value) and value.op not in invariant for value in loop.control):
            return Refusal("this loop's range changes with a loop around it", loop.location)
        if loop is not band[0] and isinstance(loop, affine.For) and loop.may_divide_by_zero:
            cause = "this loop's bounds divide, which could fail ahead of the loops around it"
            return Refusal(cause, loop.location)
    if prod(loop.constant_trips or 1 for loop in band) >= 1 << (INDEX.width - 1):
        return Refusal("they have more iterations than an index can count", band[0].location)
    return None


def check_threading(outer: ForLoop, inner: ForLoop, outermost: ForLoop) -> Refusal | None:
    """Whether two loops of a band carry the same values, which only the inner one's body sees."""
    ours, theirs = _threaded_slots(outer, outermost), _threaded_slots(inner, outermost)
    handed = [(outer.iter_args[slot], outer.yielded[slot]) for slot in ours]
    if handed != [(inner.inits[slot], inner.results[slot]) for slot in theirs]:
        return Refusal("the loops do not carry the same values", inner.location)
    for value, _ in handed:
        if value in inner.control or value.users != [inner]:
            cause = "a carried value is used as it stood before the inner loop began"
            return Refusal(cause, inner.location)
    return None


def _threaded_slots(loop: ForLoop, outermost: ForLoop) -> list[int]:
    """The carried values, but for an inner loop's that only rename a value from outside."""
    return [
        slot
        for slot, init in enumerate(loop.inits)
        if loop is outermost
        or loop.yielded[slot] is not loop.iter_args[slot]
        or loop.results[slot].is_used
        or outermost.defines(init)
    ]


def check_nesting(outer: ForLoop, inner: ForLoop) -> Refusal | None:
    """What stands ahead of the inner loop will run at other times, so it may only compute."""
    if outer.body.terminator.previous is not inner:
        return Refusal("this loop does not end the body of the one around it", inner.location)
    for op in outer.body.without_terminator()[:-1]:
        if op.regions or not is_speculatable(op):
            return Refusal(f"'{op.name}' stands between the loops", op.location)
    return None


def _invariant_ops(band: Sequence[ForLoop]) -> list[Operation]:
    """The ops between the loops that compute the same in all iterations."""
    found: dict[Operation, None] = {}
    for loop in band[:-1]:
        for op in loop.body.without_terminator()[:-1]:
            if all(value.op in found or not band[0].defines(value) for value in op.operands):
                found[op] = None
    return list(found)


def _count(range_: Counter) -> Linear:
    """A loop's number of iterations, as an index."""
    trips = range_.trips
    if range_.type == INDEX or not trips.terms:
        return trips
    return Linear.of(arith.cast(range_.builder, "index_castui", range_.value(trips), INDEX))


def _counting_loop(band: Sequence[ForLoop], counts: Sequence[Linear]) -> ForLoop:
    """A loop over the product of the counts, with an empty body, just ahead of the band."""
    ahead = Builder.before(band[0])
    flat = ahead.add(_empty_loop(ahead, band))
    flat.attributes = {name: value for loop in band for name, value in loop.attributes.items()}
    flat.set_range(upper=[reduce(flat.counter().product, counts)])
    return flat


def _empty_loop(ahead: Builder, band: Sequence[ForLoop]) -> ForLoop:
    if all(isinstance(loop, affine.For) for loop in band):
        return affine.For.build([Linear.of(0)], [Linear.of(0)], 1, band[0].inits)
    zero, one = (arith.constant(ahead, number, INDEX) for number in (0, 1))
    return scf.For.build(zero, zero, one, band[0].inits)


def _digits(counter: Counter, counts: Sequence[Linear]) -> list[Linear]:
    """The flat loop's variable in mixed radix: the number of the iteration of each old loop."""
    rest, digits = Linear.of(counter.loop.iv), []
    for count in reversed(counts[1:]):
        radix = count if count.as_constant != 0 else Linear.of(1)  # then the body never runs
        digits.append(counter.remainder(rest, radix))
        rest = counter.quotient(rest, radix)
    return [rest, *reversed(digits)]


def _variable(counter: Counter, start: Linear, number: Linear, flat: ForLoop) -> Value:
    """The variable of the counter's loop in the iteration of this number."""
    if counter.type != INDEX:
        index = flat.counter(counter.builder).value(number)
        number = Linear.of(arith.cast(counter.builder, "index_castui", index, counter.type))
    value = counter.value(start + counter.product(number, counter.step))
    if not value.is_used:
        value.name = counter.loop.iv.name
    return value
