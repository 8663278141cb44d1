"""Cutting a loop's range in two at a point, which may lie anywhere.

for i in range(a, b, s):            for i in range(a, min(p, b), s): S(i)
    S(i)                    ->      for i in range(q, b, s): S(i)

Here q is the first of a, a + s, a + 2s, ... that is not below p.
"""

from __future__ import annotations

from loopwright.analysis.forms import Forms
from loopwright.dialects import affine, arith
from loopwright.dialects.counter import Counter
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX

from .scalars import with_numbers
from .wrapping import Intervals, Wide

FAR = 1 << 62  # beyond any range of an affine loop, yet near enough to compute with


def cut(loop: ForLoop, point: Linear, is_direct: bool) -> ForLoop:
    """Move the iterations below `point` to a new loop ahead of this one, and return that.

    A direct point is `v` or `v + 1` for a value that may be at its type's limits.
    """
    point = with_numbers(point, not loop.is_unsigned)
    if isinstance(loop, affine.For):
        lower, upper = _affine_bounds(loop, _in_affine_values(loop, point, is_direct))
        first = _copy_ahead(loop)
        first.set_range(upper=upper)
        loop.set_range(lower=lower)
        return first
    counter = loop.counter()
    place = _within_type(loop, counter, point, is_direct)
    stop = counter.minimum([place, counter.stop])
    if counter.number(counter.step) == 1:
        start = counter.maximum([place, counter.start])
    else:
        start = _next_iteration(counter, counter.maximum([stop, counter.start]))
    return _cut_between(loop, counter.value(stop), counter.value(start))


def cut_like_upstream(loop: ForLoop, point: Linear) -> ForLoop:
    """The same cut at a direct point, in the very ops that NVIDIA's pass writes.

    Those overflow near the type's limits, so they are used only on constants that show them not to.
    """
    counter, (bound,) = loop.counter(), point.values()
    if not _is_far_from_limits(counter, with_numbers(point, not loop.is_unsigned)):
        return cut(loop, point, is_direct=True)
    lower, upper, step = loop.control
    sign = "ui" if loop.is_unsigned else "si"
    place = counter.binary("addi", bound, counter.constant(1)) if point.constant else bound
    if counter.number(counter.step) != 1:
        trips = counter.binary(f"ceildiv{sign}", counter.binary("subi", place, lower), step)
        place = counter.binary("addi", lower, counter.binary("muli", trips, step))
    stop = counter.binary(f"min{sign}", place, upper)
    return _cut_between(loop, stop, counter.binary(f"max{sign}", place, lower))


def _is_far_from_limits(counter: Counter, point: Linear) -> bool:
    place, start, step = (form.as_constant for form in (point, counter.start, counter.step))
    greatest = counter.limits[1]
    if place is None or step is None or place > greatest:
        return False
    if step == 1:
        return True
    return start is not None and start <= place and max(place, place - start) + step <= greatest


def _copy_ahead(loop: ForLoop) -> ForLoop:
    first = Builder.before(loop).add(loop.clone())
    loop.set_inits(first.results)
    return first


def _cut_between(loop: ForLoop, stop: Value, start: Value) -> ForLoop:
    first = _copy_ahead(loop)
    first.set_operands([first.operands[0], stop, *first.operands[2:]])
    loop.set_operands([start, *loop.operands[1:]])
    return first


def _may_be_any(bound: Linear) -> bool:
    """Whether a value may be at its type's limits. An index that we see computed is not."""
    (value,) = bound.values()
    if value.type != INDEX:
        return True
    owner = value.block and value.block.parent
    is_counted = isinstance(owner, ForLoop) and value is owner.iv
    return not is_counted and Forms().of(value) == bound


# Loops whose bounds are values, which wrap round


def _within_type(loop: ForLoop, counter: Counter, point: Linear, is_direct: bool) -> Linear:
    """The point, or the type's nearest limit, which cuts alike: no iteration is at the greatest."""
    least, greatest = counter.limits
    if not point.terms:
        return Linear.of(max(least, min(point.constant, greatest)))
    if is_direct:
        if point.constant and (loop.is_unsigned or _may_be_any(point - 1)):
            point = counter.minimum([point - 1, counter.stop - 1]) + 1
        return Linear.of(counter.value(point))
    wide, (low, high) = Wide(loop), Intervals(loop).of(point)
    value, is_narrow = wide.value(point), counter.width < 64
    if low < least and (is_narrow or loop.is_unsigned):
        value = wide.apply("maxsi", value, least)
    if high > greatest and is_narrow:
        value = wide.apply("minsi", value, greatest)
    return Linear.of(counter.convert("trunci", value, counter.type) if is_narrow else value)


def _next_iteration(counter: Counter, place: Linear) -> Linear:
    """The first iteration from `place` on, or the end of the range. Distances are unsigned."""
    past = counter.remainder(place - counter.start, counter.step)
    ahead, room = counter.remainder(counter.step - past, counter.step), counter.stop - place
    if ahead.as_constant == 0:
        return place
    if not (ahead.terms or room.terms):
        return place + min(distance.constant % (1 << counter.width) for distance in (ahead, room))
    return place + Linear.of(counter.binary("minui", counter.value(ahead), counter.value(room)))


# Affine loops, whose bounds are forms


def _affine_bounds(loop: affine.For, point: Linear) -> tuple[list[Linear], list[Linear]]:
    """The lower bound of the second piece, and the upper bound of the first."""
    counter, step = loop.counter(), loop.step
    lower = [with_numbers(form, True) for form in loop.lower if form]
    upper = [with_numbers(form, True) for form in loop.upper if form]
    # Bounds that earlier cuts added are whole steps apart, so any of them tells where steps fall.
    is_aligned = len(lower) == len(loop.lower) and all(
        ((form - lower[0]) % step).as_constant == 0 for form in lower
    )
    if not is_aligned:
        lower = [counter.start]
    if len(upper) < len(loop.upper):
        upper = [counter.stop]
    origin = lower[0]
    if origin.terms and step > 1:
        point = _clamped(point, FAR)
    start = origin + (point - origin).ceildiv(step) * step
    greatest = counter.limits[1]  # a map cannot spell the least integer
    return [*lower, _clamped(start, greatest)], [*upper, _clamped(point, greatest)]


def _clamped(form: Linear, limit: int) -> Linear:
    return form if form.terms else Linear.of(max(-limit, min(form.constant, limit)))


def _in_affine_values(loop: affine.For, point: Linear, is_direct: bool) -> Linear:
    """The point in terms of indices, and where possible of dims and symbols."""
    forms = Forms()
    invalid = [value for value in point.values() if not affine.is_valid_dim(value, loop)]
    point = point.substitute({v: forms.of(v) for v in invalid if v.type == INDEX})
    point = point.substitute({v: _as_index(v) for v in point.values() if v.type != INDEX})
    bound = point - point.constant
    is_computed = point.constant > 0 or loop.step > 1
    if is_direct and is_computed and isinstance(bound.as_term, Value) and _may_be_any(bound):
        return _held_back(loop, bound) + point.constant
    return point


def _held_back(loop: affine.For, bound: Linear) -> Linear:
    """A value that cuts where `bound` does, but with which affine arithmetic cannot overflow."""

    def symbolic(forms: list[Linear | None], otherwise: int) -> Linear:
        for form in filter(None, forms):
            if all(affine.is_valid_symbol(value, loop) for value in form.values()):
                return form
        return Linear.of(otherwise)

    counter = loop.counter()
    bound = counter.minimum([bound, symbolic(loop.upper, FAR)])
    return bound if loop.step == 1 else counter.maximum([bound, symbolic(loop.lower, -FAR) - 1])


def _as_index(value: Value) -> Linear:
    """Cast where the value is defined, for the farther out that is, the likelier it is a symbol."""
    block = value.block
    assert block
    builder = Builder.after(value.op) if value.op else Builder(block, block.first)
    return Linear.of(arith.cast(builder, "index_cast", value, INDEX))
