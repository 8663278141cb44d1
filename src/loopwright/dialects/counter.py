"""Arithmetic in the type and the signedness of a loop's induction variable."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import TYPE_CHECKING

from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX, IndexType, IntegerType, Type, element_type

from . import arith
from .base import constant_int
from .scalars import integers

if TYPE_CHECKING:
    from .loops import ForLoop


class Counter:
    """Computes with a loop's bounds and variable, and writes the ops that this takes at `builder`.

    Numbers are linear forms, so sums and constant multiples cost no op until `value` is asked for.
    They wrap round as the type does. This class writes arith; for another dialect override
    `constant`, `binary`, `compare`, `convert` and `choose`.
    """

    def __init__(self, loop: ForLoop, builder: Builder | None) -> None:
        self.loop = loop
        self.type = loop.iv.type
        self._builder = builder
        self._values: dict[Linear, Value] = {}

    @property
    def builder(self) -> Builder:
        return self._builder or Builder.before(self.loop)

    # The loop's range. Each part is worked out when it is first asked for.

    @cached_property
    def start(self) -> Linear:
        return self.read(self.loop.control[0])

    @cached_property
    def stop(self) -> Linear:
        return self.read(self.loop.control[1])

    @cached_property
    def starts(self) -> list[Linear]:
        """Lower bounds whose greatest is the start."""
        return [self.start]

    @cached_property
    def stops(self) -> list[Linear]:
        """Upper bounds whose least is the stop."""
        return [self.stop]

    @cached_property
    def step(self) -> Linear:
        return self.read(self.loop.control[2])

    @cached_property
    def trips(self) -> Linear:
        """The number of iterations, to be read as unsigned. No range makes it overflow."""
        if (known := self.loop.constant_trips) is not None:
            return Linear.of(known)
        if self.number(self.step) == 1:
            return self.maximum([self.start, self.stop]) - self.start
        divisor = self.maximum([self.step, Linear.of(1)])  # so that counting never fails
        count = self.quotient(self.stop - self.start - 1, divisor) + 1
        return self.select(self.less(self.start, self.stop), count, Linear.of(0))

    @cached_property
    def trip_bounds(self) -> list[Linear]:
        """Upper bounds for a loop from zero that runs as often as this one."""
        return [self.trips]

    def iteration(self, number: Linear | int) -> Linear:
        """The variable in the iteration of this number, counting from zero."""
        return self.start + self.product(Linear.of(number), self.step)

    def after(self, count: Linear) -> Linear:
        """The bound between the first `count` iterations and the others, if there are any.

        One step past the last iteration may be past the type's limit, so there it is `stop`.
        """
        if not (count.terms or self.trips.terms):
            return self.iteration(count) if count.constant < self.trips.constant else self.stop
        has_more = self.compare("ult", self.value(count), self.value(self.trips))
        return self.select(has_more, self.iteration(count), self.stop)

    # Between forms, numbers and values

    @property
    def width(self) -> int:
        element = element_type(self.type)
        assert isinstance(element, IntegerType | IndexType)
        return element.width

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest number of the type."""
        return integers.limits(self.width, not self.loop.is_unsigned)

    def read(self, value: Value) -> Linear:
        constant = constant_int(value)
        return Linear.of(value if constant is None else self._wrap(constant))

    def number(self, form: Linear) -> int | None:
        """The constant that a form is, as the loop reads it."""
        return None if form.terms else self._wrap(form.constant)

    def value(self, form: Linear | int) -> Value:
        form = Linear.of(form)
        if isinstance(term := form.as_term, Value):
            return term
        if form not in self._values:
            self._values[form] = self.write(form) if form.terms else self.constant(form.constant)
        return self._values[form]

    def _wrap(self, number: int) -> int:
        least, greatest = self.limits
        return (number - least) % (greatest - least + 1) + least

    # What is not linear

    def product(self, left: Linear, right: Linear) -> Linear:
        if not left.terms:
            return right * left.constant
        if not right.terms:
            return left * right.constant
        return self._apply("muli", left, right)

    def quotient(self, dividend: Linear, divisor: Linear) -> Linear:
        """Division of two counts, such as a distance and a step. Both are read as unsigned."""
        modulus = 1 << self.width
        if divisor.as_constant == 1:
            return dividend
        if not dividend.terms and not divisor.terms and divisor.constant % modulus:
            return Linear.of(dividend.constant % modulus // (divisor.constant % modulus))
        return self._apply("divui", dividend, divisor)

    def remainder(self, dividend: Linear, divisor: Linear) -> Linear:
        if divisor.as_constant == 1 or not (dividend.terms or divisor.terms):
            return dividend - self.product(self.quotient(dividend, divisor), divisor)
        return self._apply("remui", dividend, divisor)

    def minimum(self, forms: Sequence[Linear]) -> Linear:
        return self.extreme("min", forms)

    def maximum(self, forms: Sequence[Linear]) -> Linear:
        return self.extreme("max", forms)

    def less(self, left: Linear, right: Linear) -> Value:
        """Whether `left < right`, as the loop compares."""
        predicate = "ult" if self.loop.is_unsigned else "slt"
        return self.compare(predicate, self.value(left), self.value(right))

    def select(self, condition: Value, then: Linear, otherwise: Linear) -> Linear:
        return Linear.of(self.choose(condition, self.value(then), self.value(otherwise)))

    def _apply(self, mnemonic: str, left: Linear, right: Linear) -> Linear:
        return Linear.of(self.binary(mnemonic, self.value(left), self.value(right)))

    # Writing ops

    def extreme(self, kind: str, forms: Sequence[Linear]) -> Linear:
        numbers = [self._wrap(form.constant) for form in forms if not form.terms]
        distinct = [form for form in dict.fromkeys(forms) if form.terms]
        if numbers:
            distinct.append(Linear.of(min(numbers) if kind == "min" else max(numbers)))
        mnemonic = kind + ("ui" if self.loop.is_unsigned else "si")
        return reduce(lambda left, right: self._apply(mnemonic, left, right), distinct)

    def write(self, form: Linear) -> Value:
        """The ops for a form that is neither a constant nor just one value."""
        total: Value | None = None
        for term, scale in sorted(form.terms.items(), key=lambda item: item[1] < 0):
            assert isinstance(term, Value), "`quotient` divides, and leaves no Quotient"
            is_subtracted = total is not None and scale < 0
            times = -scale if is_subtracted else scale
            part = term if times == 1 else self.binary("muli", term, self.value(times))
            mnemonic = "subi" if is_subtracted else "addi"
            total = self.binary(mnemonic, total, part) if total else part
        assert total
        return self.binary("addi", total, self.value(form.constant)) if form.constant else total

    def constant(self, number: int) -> Value:
        return arith.constant(self.builder, number, self.type)

    def binary(self, mnemonic: str, left: Value, right: Value) -> Value:
        """An op by its name in arith: addi, subi, muli, divui, remui, minsi, maxui and so on."""
        return arith.binary(self.builder, mnemonic, left, right)

    def compare(self, predicate: str, left: Value, right: Value) -> Value:
        return self.builder.add(arith.CmpI.build(predicate, left, right)).result

    def convert(self, mnemonic: str, value: Value, type_: Type) -> Value:
        """`value` in the integer type `type_`, by extsi, extui or trunci."""
        if INDEX in (value.type, type_):
            mnemonic = "index_castui" if mnemonic == "extui" else "index_cast"
        return arith.cast(self.builder, mnemonic, value, type_)

    def choose(self, condition: Value, then: Value, otherwise: Value) -> Value:
        return self.builder.add(arith.Select.build(condition, then, otherwise)).result
