"""Making sure that the arithmetic in a condition does not wrap round.

In 8 bits `i + 100 > n` is true, then false again, so no one cut separates its outcomes. Such a
condition is cut only where its forms fit their types: as shown by what we know of their values, or
else by a test ahead of the loop. Values of type `index` are taken to be small, as in affine ops.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial, reduce
from typing import NamedTuple

from loopwright.analysis.forms import MAX_VALUE
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.scalars.integers import limits
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear, Quotient, Term
from loopwright.ir.types import I64, INDEX

from .scalars import is_tile, name_of, number_of, width_of

IV = Value(INDEX, name="iv")  # in a form, the variable of the loop or of any piece of it


class Fit(NamedTuple):
    """The claim that `least <= form <= greatest` in every iteration."""

    form: Linear
    least: int
    greatest: int


def fits_in(form: Linear, width: int, is_signed: bool, is_loop_signed: bool) -> tuple[Fit, ...]:
    """What it takes for a form to fit a type, and for 64 bits to be enough to check that."""
    small = [Fit(Linear.of(v), -MAX_VALUE * is_loop_signed, MAX_VALUE) for v in form.values()]
    if width == 64 and is_signed:
        return tuple(small)
    return *small, Fit(form, *limits(min(width, 63), is_signed))


class Intervals:
    """The least and the greatest that forms can be in a loop, by constants and types alone."""

    def __init__(self, loop: ForLoop) -> None:
        self.is_signed = not loop.is_unsigned
        self._known: dict[Term, tuple[int, int]] = {}
        self._known[IV] = self._of_term(loop.iv)

    def proves(self, fit: Fit) -> bool:
        least, greatest = self.of(fit.form)
        return fit.least <= least and greatest <= fit.greatest

    def of(self, form: Linear) -> tuple[int, int]:
        least = greatest = form.constant
        for term, scale in form.terms.items():
            low, high = sorted(scale * end for end in self._of_term(term))
            least, greatest = least + low, greatest + high
        return least, greatest

    def _of_term(self, term: Term) -> tuple[int, int]:
        if isinstance(term, Quotient):
            least, greatest = self.of(term.dividend)
            return least // term.divisor, greatest // term.divisor
        if term not in self._known:
            self._known[term] = self._of_value(term)
        return self._known[term]

    def _of_value(self, value: Value) -> tuple[int, int]:
        if (number := number_of(value, self.is_signed)) is not None:
            return number, number
        least, greatest = limits(width_of(value), self.is_signed)
        if value.type == INDEX and self.is_signed:
            least, greatest = -MAX_VALUE, MAX_VALUE
        if value.op and (source := self._widened(value)):
            return source
        loop = value.block and value.block.parent
        if isinstance(loop, ForLoop) and value is loop.iv and loop.is_unsigned != self.is_signed:
            least = max([self.of(form)[0] for form in loop.lower if form], default=least)
            greatest = min([self.of(form)[1] - 1 for form in loop.upper if form], default=greatest)
        return least, greatest

    def _widened(self, value: Value) -> tuple[int, int] | None:
        """The limits of the narrower type that a value comes from."""
        name = name_of(value.op)
        is_signed = self.is_signed and name in ("extsi", "index_cast")
        if not (is_signed or name in ("extui", "index_castui")):
            return None
        assert value.op
        width = width_of(value.op.operands[0])
        return limits(width, is_signed) if width < width_of(value) else None


class Wide:
    """Writes signed 64-bit arithmetic just ahead of a loop."""

    def __init__(self, loop: ForLoop) -> None:
        self.loop = loop
        self.counter = loop.counter()
        if width_of(loop.iv) != 64:
            self.counter.type = I64
            if is_tile(loop.iv.type):
                from loopwright.dialects.cuda_tile import scalar

                self.counter.type = scalar(I64)
        self._terms: dict[Term, Value] = {}

    def value(self, form: Linear | int) -> Value:
        form = Linear.of(form)
        widened = Linear.of(form.constant)
        for term, scale in form.terms.items():
            if term not in self._terms:
                self._terms[term] = self._widen(term)
            widened += Linear.of(self._terms[term]) * scale
        return self.counter.value(widened)

    def apply(self, mnemonic: str, value: Value, number: int) -> Value:
        return self.counter.binary(mnemonic, value, self.value(number))

    def _widen(self, term: Term) -> Value:
        if isinstance(term, Quotient):
            return self.apply("floordivsi", self.value(term.dividend), term.divisor)
        if term.type == self.counter.type:
            return term
        mnemonic = "extui" if self.loop.is_unsigned else "extsi"
        return self.counter.convert(mnemonic, term, self.counter.type)


def write_test(loop: ForLoop, fits: Iterable[Fit]) -> Value | None:
    """A boolean, ahead of the loop, that is true only if all of `fits` hold. None if they must.

    A linear form is extreme at the ends of the range, so those are all that need testing.
    """
    wide, counter, intervals = Wide(loop), loop.counter(), Intervals(loop)
    tests: dict[tuple[str, Linear, int], None] = {}
    for form, least, greatest in fits:
        for end in counter.start, counter.stop - 1:
            at_end = form.substitute({IV: end})
            low, high = intervals.of(at_end)
            if low < least or high >= 1 << 63:  # a large unsigned value reads as negative
                tests["sge", at_end, least] = None
            if high > greatest:
                tests["sle", at_end, greatest] = None
    outcomes = [counter.compare(p, wide.value(form), wide.value(n)) for p, form, n in tests]
    return reduce(partial(counter.binary, "andi"), outcomes) if outcomes else None
