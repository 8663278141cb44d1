"""The arithmetic that says which iteration a stage works on, and whether there is such a one.

It is spelled as in MLIR's pipeliner, whose tests pin it, and may step a little outside the loop's
range. A loop in which that could wrap round is first made to count in `index`, from zero.
"""

from __future__ import annotations

from typing import NamedTuple

from loopwright.dialects import arith, scf
from loopwright.dialects.counter import Counter
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX

from .stages import Stages, staged_ops

SAFE_MAGNITUDE = 1 << 56  # the pipeline's depth times this is still far from the limits of `index`


class Iteration(NamedTuple):
    variable: Value
    exists: Value | None  # None if it surely does


class Iterations:
    def __init__(self, loop: ForLoop, depth: int) -> None:
        self.loop = loop
        self.depth = depth
        counter = loop.counter()
        self.start, self.stop, self.step = counter.start, counter.stop, counter.step
        self.fills_pipeline = (loop.constant_trips or 0) >= depth

    def ahead(self, builder: Builder, variable: Linear, count: int) -> Value:
        """The variable `count` iterations after `variable`."""
        return self.loop.counter(builder).value(variable + self.step * count)

    def stop_short(self, builder: Builder, count: int) -> Linear:
        """The bound that leaves out the last `count` iterations."""
        if not (count and self.stop.terms) or not isinstance(self.loop, scf.For):
            return self.stop - self.step * count
        counter = self.loop.counter(builder)
        stop, steps = counter.value(self.stop), counter.value(self.step * count)
        return Linear.of(counter.binary("subi", stop, steps))

    def has_more(self, builder: Builder, variable: Value, count: int) -> Value:
        """Whether `count` iterations follow the one of `variable`."""
        stop = self.stop_short(builder, count)
        return self.loop.counter(builder).less(Linear.of(variable), stop)

    def first(self, builder: Builder, number: int) -> Iteration:
        """The iteration that a beat of the prologue starts."""
        exists = None
        if not self.fills_pipeline:
            exists = self.loop.counter(builder).less(self.start + self.step * number, self.stop)
        return Iteration(self.ahead(builder, self.start, number), exists)

    def last(self, builder: Builder) -> list[Iteration]:
        """Those that the kernel leaves under way. If it does not run, they are the first."""
        counter = self.loop.counter(builder)
        trips = self._trips(counter)
        surplus = counter.binary("subi", trips, counter.value(self.depth))
        number, found = counter.binary("maxsi", surplus, counter.value(0)), []
        for count in range(1, self.depth + 1):
            distance = counter.binary("muli", counter.value(self.step), number)
            variable = counter.binary("addi", counter.value(self.start), distance)
            number = counter.binary("addi", number, counter.value(1))
            exists = counter.compare("sge", trips, counter.value(count))
            found.append(Iteration(variable, None if self.fills_pipeline else exists))
        return found

    def _trips(self, counter: Counter) -> Value:
        """With a run-time step it is negative for a reversed range, which serves as well as 0."""
        if not self.step.terms:
            return counter.value(counter.trips)
        start, stop, step = map(counter.value, (self.start, self.stop, self.step))
        is_downward = counter.compare("slt", step, counter.value(0))
        rounding = counter.choose(is_downward, counter.value(1), counter.value(-1))
        span = counter.binary("addi", counter.binary("subi", stop, start), step)
        return counter.binary("divsi", counter.binary("addi", span, rounding), step)


def may_wrap(loop: ForLoop) -> bool:
    """Run-time values of `index` are taken to be far from its limits, as in affine maps."""
    if not isinstance(loop, scf.For):
        return False
    parts = map(loop.counter().read, loop.control)
    is_huge = any(abs(part.constant) > SAFE_MAGNITUDE for part in parts)
    return loop.is_unsigned or loop.iv.type != INDEX or is_huge


def count_in_index(loop: ForLoop, stages: Stages) -> tuple[ForLoop, Stages]:
    """Replace a loop with one over the numbers of its iterations. Stage 0 computes its variable."""
    ahead, counter, type_ = Builder.before(loop), loop.counter(), loop.iv.type
    trips = counter.value(counter.trips)
    if loop.constant_trips is not None and loop.constant_trips <= SAFE_MAGNITUDE:
        trips = arith.constant(ahead, loop.constant_trips, INDEX)
    elif type_ != INDEX:
        trips = counter.convert("extui", trips, INDEX)
    zero, one = (arith.constant(ahead, number, INDEX) for number in (0, 1))
    new = ahead.add(scf.For.build(zero, trips, one, loop.inits))
    new.attributes.update(loop.attributes)

    inside = Builder(new.body, location=loop.location)
    counter = loop.counter(inside)
    number = new.iv if type_ == INDEX else counter.convert("trunci", new.iv, type_)
    variable = counter.value(counter.iteration(Linear.of(number)))
    leading = dict.fromkeys(staged_ops(new), 0)
    for old, value in zip(loop.body.arguments, [variable, *new.iter_args], strict=True):
        old.replace_uses(value)
    for op in loop.body:
        inside.add(op)
    loop.replace(new.results)
    return new, {**leading, **stages}
