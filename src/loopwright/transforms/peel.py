"""Peeling: giving a loop's first iteration, or its last and partial step, a loop of its own."""

from __future__ import annotations

from typing import NamedTuple

from loopwright.analysis.forms import Forms
from loopwright.dialects import affine
from loopwright.dialects.loops import ForLoop
from loopwright.ir.affine import AffineMap
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX

from .refusal import Refusal, ScheduleError
from .remainder import check_growth, check_step
from .unroll import promote_if_short


def peel_first(loop: ForLoop) -> None:
    """Run the first iteration apart, if there is one. `loop` keeps the others.

    for i in range(n):           for i in range(min(1, n)): S(i)
        S(i)              ->     for i in range(min(1, n), n): S(i)
    """
    if refusal := _check_peel(loop):
        raise ScheduleError("peel the first iteration", refusal)
    counter = loop.counter()
    cut = Linear.of(counter.value(counter.after(Linear.of(1))))
    first = Builder.before(loop).add(loop.clone())
    first.set_range(upper=[cut])
    loop.set_range(lower=[cut])
    loop.set_inits(first.results)
    promote_if_short(first)


def peel_partial_step(loop: ForLoop) -> None:
    """Run apart the last iteration, if less than a step is left for it. `loop` keeps the others.

    for i in range(0, n, 4):             cut = n - max(0, n) % 4
        S(i, min(4, n - i))       ->     for i in range(0, cut, 4): S(i, 4)
                                         for i in range(cut, n, 4): S(i, n - i)
    """
    if refusal := _check_peel(loop) or _check_has_partial_step(loop):
        raise ScheduleError("peel the last iteration", refusal)
    counter = loop.counter()
    start, stop, step = counter.start, counter.stop, counter.step
    excess = counter.remainder(counter.maximum([start, stop]) - start, step)
    cut = Linear.of(counter.value(stop - excess))
    partial = Builder.after(loop).add(loop.clone())
    for old, new in zip(loop.results, partial.results, strict=True):
        old.replace_uses(new)
    partial.set_inits(loop.results)
    partial.set_range(lower=[cut])
    loop.set_range(upper=[cut])
    if not loop.is_unsigned:
        _settle_extremes(loop, stop - Linear.of(loop.iv) - step)
        _settle_extremes(partial, step - (stop - Linear.of(partial.iv)) - 1)
    promote_if_short(partial)


def _check_peel(loop: ForLoop) -> Refusal | None:
    if loop.constant_trips in (0, 1):
        return Refusal("the loop runs once at most", loop.location)
    return check_step(loop) or check_growth(loop, 2)


def _check_has_partial_step(loop: ForLoop) -> Refusal | None:
    step, forms = loop.constant_step, Forms()
    spans = [
        forms.expand(end and start and end - start) for start in loop.lower for end in loop.upper
    ]
    is_exact = not loop.is_unsigned  # forms read numbers as signed
    if step == 1 or (step and is_exact and all(s and (s % step).as_constant == 0 for s in spans)):
        return Refusal("the step divides the range", loop.location)
    return None


# What peeling is for: a clamp such as min(step, stop - i) is the same choice throughout each part.


class _Slack(NamedTuple):
    """A form that is never negative in a loop, and moves by one with the loop's variable."""

    loop: ForLoop
    form: Linear

    def proves(self, at_least_zero: Linear) -> bool:
        times = at_least_zero.terms.get(self.loop.iv, 0) * self.form.terms[self.loop.iv]
        rest = (at_least_zero - self.form * times).as_constant
        return times >= 0 and rest is not None and rest >= 0


def _settle_extremes(loop: ForLoop, at_least_zero: Linear) -> None:
    forms = Forms()
    if not (slack := forms.expand(at_least_zero)):
        return
    for op in loop.walk():
        options = [forms.expand(option) for option in _options(op)]
        sign = 1 if "min" in op.name else -1
        kept = list(range(len(options)))
        for index, option in enumerate(options):
            rivals = (options[other] for other in kept if other != index)
            if option and any(
                r and _Slack(loop, slack).proves((option - r) * sign) for r in rivals
            ):
                kept.remove(index)
        if len(kept) < len(options):
            _keep_options(op, kept)


def _options(op: Operation) -> list[Linear | None]:
    """What an op takes the least or the greatest of."""
    if isinstance(op, affine.Min | affine.Max):
        return op.forms
    if op.name in ("arith.minsi", "arith.maxsi") and op.result.type == INDEX:
        return [Linear.of(operand) for operand in op.operands]
    return []


def _keep_options(op: Operation, kept: list[int]) -> None:
    if isinstance(op, affine.Min | affine.Max):
        results = tuple(op.map.results[index] for index in kept)
        op.properties["map"] = AffineMap(op.map.dims, op.map.symbols, results)
    else:
        op.replace([op.operands[kept[0]]])
