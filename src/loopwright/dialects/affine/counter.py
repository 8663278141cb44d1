"""Arithmetic on the range of an affine.for, in ops that keep what uses it affine."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from loopwright.ir.affine import AffineBinary, AffineDim, AffineMap, AffineSymbol, Operator
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear, apply_map
from loopwright.ir.types import INDEX

from ..base import constant_int
from ..counter import Counter
from .arithmetic import Apply, MapOp, Max, Min
from .dialect import Application
from .validity import Validity

if TYPE_CHECKING:
    from .control import For

_OPERATORS: dict[str, Operator] = {"muli": "*", "divui": "floordiv", "remui": "mod"}


class AffineCounter(Counter):
    """Affine arithmetic is taken not to overflow, and its division rounds down."""

    loop: For

    @cached_property
    def start(self) -> Linear:
        return self.maximum(self.starts)

    @cached_property
    def stop(self) -> Linear:
        return self.minimum(self.stops)

    @cached_property
    def starts(self) -> list[Linear]:
        return self._bounds("max", self.loop.applications()[0])

    @cached_property
    def stops(self) -> list[Linear]:
        return self._bounds("min", self.loop.applications()[1])

    @cached_property
    def step(self) -> Linear:
        return Linear.of(self.loop.step)

    @cached_property
    def trips(self) -> Linear:
        if (known := self.loop.constant_trips) is not None:
            return Linear.of(known)
        return self.maximum([self.minimum(self.trip_bounds), Linear.of(0)])

    @cached_property
    def trip_bounds(self) -> list[Linear]:
        return [(stop - self.start).ceildiv(self.loop.step) for stop in self.stops]

    def _bounds(self, kind: str, application: Application) -> list[Linear]:
        if forms := linear_results(application):
            return deciding(kind, forms)
        map_, operands = application
        op = Apply if len(map_.results) == 1 else Min if kind == "min" else Max
        return [Linear.of(self._map_op(op, map_, operands))]

    def quotient(self, dividend: Linear, divisor: Linear) -> Linear:
        if (divisor.as_constant or 0) > 0:
            return dividend // divisor.constant
        return super().quotient(dividend, divisor)

    def remainder(self, dividend: Linear, divisor: Linear) -> Linear:
        if (divisor.as_constant or 0) > 0:
            return dividend % divisor.constant
        return super().remainder(dividend, divisor)

    def extreme(self, kind: str, forms: Sequence[Linear]) -> Linear:
        return extreme(self.builder, kind, forms)

    def write(self, form: Linear) -> Value:
        return self.builder.add(Apply.build(form)).result

    def binary(self, mnemonic: str, left: Value, right: Value) -> Value:
        """A dim that is multiplied or divided by a symbol is still a dim, if a map does it."""
        is_symbol = Validity(None).is_symbol
        if mnemonic == "muli" and is_symbol(left):
            left, right = right, left
        if mnemonic not in _OPERATORS or not is_symbol(right):
            return super().binary(mnemonic, left, right)
        dims = int(not is_symbol(left))
        first = AffineDim(0) if dims else AffineSymbol(0)
        result = AffineBinary(_OPERATORS[mnemonic], first, AffineSymbol(1 - dims))
        return self._map_op(Apply, AffineMap(dims, 2 - dims, (result,)), [left, right])

    def _map_op(self, kind: type[MapOp], map_: AffineMap, operands: Sequence[Value]) -> Value:
        return self.builder.add(kind.create(operands, [INDEX], {"map": map_})).result


def extreme(builder: Builder, kind: str, forms: Sequence[Linear]) -> Linear:
    """The "min" or the "max" of forms, which takes an op only if more than one can be it."""
    first, *others = deciding(kind, forms)
    if not others:
        return first
    return Linear.of(builder.add((Min if kind == "min" else Max).build([first, *others])).result)


def linear_results(application: Application) -> list[Linear] | None:
    """A map's results if all are linear, with the numbers of constant operands filled in."""
    map_, operands = application
    numbers = [(constant_int(value), value) for value in operands]
    forms = apply_map(map_, [value if n is None else Linear.of(n) for n, value in numbers])
    return [form for form in forms if form] if all(forms) else None


def deciding(kind: str, forms: Sequence[Linear]) -> list[Linear]:
    """The forms that may be the "min" or the "max": of those a constant apart, only one can."""
    choose = min if kind == "min" else max
    constants: dict[Linear, int] = {}
    for form in forms:
        terms = form - form.constant
        constants[terms] = choose(constants.get(terms, form.constant), form.constant)
    return [terms + constant for terms, constant in constants.items()]
