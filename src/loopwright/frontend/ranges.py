"""The least and the greatest value of each integer, given those of the function's inputs.

It is interval arithmetic on the signed reading of the bits. What a loop carries is bounded by what
one iteration can add to it, times the number of iterations.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from loopwright.dialects import memref, scf
from loopwright.dialects.base import constant_int
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.types import IntegerType

MAX_STEPS = 1 << 50  # no run goes round its loops more often: that would take days
MAX_SIZE = 1 << 62


class Range(NamedTuple):
    least: int
    greatest: int

    @staticmethod
    def signed(width: int) -> Range:
        return Range(-(1 << width - 1), (1 << width - 1) - 1)

    @property
    def magnitude(self) -> int:
        return max(-self.least, self.greatest)

    def holds(self, other: Range) -> bool:
        return self.least <= other.least and other.greatest <= self.greatest


class Input(NamedTuple):
    """An integer argument, or the size of an array argument along an axis."""

    position: int
    axis: int | None


Given = Callable[[Input], Range | None]


def _hull(ranges: Iterable[Range]) -> Range:
    return _around([end for each in ranges for end in each])


def _around(numbers: list[int]) -> Range:
    return Range(min(numbers), max(numbers))


def _at_corners(function: Callable[[int, int], int]) -> Callable[[Range, Range], Range]:
    return lambda a, b: _around([function(x, y) for x in a for y in b])


def _shift(count: int) -> int:
    return count if 0 <= count < 64 else 64


def _quotient(a: Range, b: Range) -> Range:
    if b.least > 0:
        return _at_corners(int.__floordiv__)(a, b)
    return Range(0 if min(a.least, b.least) >= 0 else -a.magnitude, a.magnitude)


def _bitwise(a: Range, b: Range) -> Range:
    limit = 1 << max(a.magnitude, b.magnitude).bit_length()
    return Range(0 if min(a.least, b.least) >= 0 else -limit, limit - 1)


def _masked(a: Range, b: Range) -> Range:
    masks = [each.greatest for each in (a, b) if each.least >= 0]
    return Range(0, min(masks)) if masks else _bitwise(a, b)


def _power(base: Range, exponent: Range) -> Range:
    limit: int = max(base.magnitude, 1) ** max(0, min(exponent.greatest, 64))
    return Range(0 if base.least >= 0 else -limit, limit)


_RULES: dict[str, Callable[..., Range]] = {
    "arith.addi": _at_corners(int.__add__),
    "arith.subi": _at_corners(int.__sub__),
    "arith.muli": _at_corners(int.__mul__),
    "arith.minsi": _at_corners(min),
    "arith.maxsi": _at_corners(max),
    "arith.shli": lambda a, b: _around([x << n for x in a for n in (0, *map(_shift, b))]),
    "arith.shrsi": lambda a, b: _around(
        [x >> n for x in a for n in (max(b.least, 0), *map(_shift, b))]
    ),
    "arith.floordivsi": _quotient,
    "arith.andi": _masked,
    "arith.ori": _bitwise,
    "arith.xori": _bitwise,
    "arith.select": lambda condition, a, b: _hull((a, b)),
    "math.ipowi": _power,
    "math.absi": lambda a: Range(0, a.magnitude),
    **dict.fromkeys(("arith.index_cast", "arith.extsi", "arith.trunci"), lambda a: a),
}
_EXTEND_UNSIGNED = ("arith.index_castui", "arith.extui")


class _Carried(NamedTuple):
    """A variable of a loop, by its place from the end of the loop's operands and results."""

    loop: Operation
    place: int

    @property
    def first(self) -> Value:
        return self.loop.operands[self.place]

    @property
    def next(self) -> Value:
        return self.loop.regions[-1].blocks[0].terminator.operands[self.place]


class _Drift(NamedTuple):
    """A value is one of `starts`, or a loop's variable, plus a `step` at most so many `times`."""

    starts: tuple[Range, ...]
    step: Range = Range(0, 0)
    times: int = 0
    follows: bool = False  # whether it may come from the variable

    def plus(self, step: Range, times: int) -> _Drift:
        if self.times <= 1 and times <= 1:
            return self._replace(step=_RULES["arith.addi"](self.step, step), times=1)
        return self._replace(step=_hull((self.step, step)), times=self.times + times)


class Ranges:
    def __init__(
        self,
        entry: Block,
        moduli: Mapping[Value, Value],
        copies: Mapping[Value, Value],
        given: Given,
        assumed: Mapping[Value, Range],
    ) -> None:
        """`moduli` has the divisor of each remainder, and `copies` what some values equal."""
        self._entry, self._moduli, self._copies, self._given = entry, moduli, copies, given
        self._known: dict[Value | _Carried, Range] = {}
        self._known.update(assumed.items())
        self._drifts: dict[tuple[Value, _Carried], _Drift] = {}

    def of(self, value: Value) -> Range:
        if value not in self._known:
            found, whole = self.unwrapped(value), _of_type(value)
            self._known[value] = found if whole.holds(found) else whole
        return self._known[value]

    def unwrapped(self, value: Value) -> Range:
        """What the op would give if it had all the bits that it needs."""
        op, whole = value.op, _of_type(value)
        if (number := constant_int(value)) is not None:
            return Range(number, number)
        if value in self._moduli:
            divisor = self.of(self._moduli[value])
            return Range(min(divisor.least + 1, 0), max(divisor.greatest - 1, 0))
        if value in self._copies:
            return self.of(self._copies[value])
        if value.owner is self._entry:
            return self._given(Input(value.index, None)) or whole
        if carried := _carried(value):
            return self._over_loop(carried, whole)
        if not op:
            loop = value.block and value.block.parent
            assert isinstance(loop, scf.For)
            lower, upper = map(self.of, loop.operands[:2])
            return Range(lower.least, max(lower.least, upper.greatest - 1))
        if isinstance(op, memref.Dim):
            array, axis = op.operands
            is_given = array.owner is self._entry
            size = self._given(Input(array.index, constant_int(axis))) if is_given else None
            return size or Range(0, MAX_SIZE)
        if op.name in _EXTEND_UNSIGNED:
            narrow, span = self.of(op.operands[0]), _of_type(op.operands[0])
            return narrow if narrow.least >= 0 else Range(0, span.greatest - span.least)
        if op.name in _RULES:
            return _RULES[op.name](*map(self.of, op.operands))
        return _hull(map(self.of, _choices(value))) if isinstance(op, scf.If) else whole

    def _over_loop(self, carried: _Carried, whole: Range) -> Range:
        if carried not in self._known:
            self._known[carried] = whole  # for all that it feeds, other than by adding
            drift = self._repeated(carried)
            start = _hull([self.of(carried.first), *drift.starts])
            ends = (
                start.least + min(drift.step.least, 0) * drift.times,
                start.greatest + max(drift.step.greatest, 0) * drift.times,
            )
            self._known[carried] = Range(*ends)
        return self._known[carried]

    def _repeated(self, carried: _Carried) -> _Drift:
        """What the whole loop does to its variable."""
        drift, trips = self._drift(carried.next, carried), MAX_STEPS
        if isinstance(carried.loop, scf.For):
            lower, upper = map(self.of, carried.loop.operands[:2])
            trips = max(upper.greatest - lower.least, 0)
        return drift._replace(times=min(drift.times * trips, MAX_STEPS))

    def _drift(self, value: Value, variable: _Carried) -> _Drift:
        if (key := (value, variable)) not in self._drifts:
            self._drifts[key] = self._follow(value, variable) or _Drift((self.of(value),))
        return self._drifts[key]

    def _follow(self, value: Value, variable: _Carried) -> _Drift | None:
        """The way from the variable to the value, if it is one of sums and choices."""
        op, carried = value.op, _carried(value)
        if carried == variable:
            return _Drift((), follows=True)
        if value in self._copies:
            return self._drift(self._copies[value], variable)
        if not variable.loop.defines(value) or value in self._moduli:
            return None
        if carried and carried.loop is not variable.loop:
            if not (before := self._drift(carried.first, variable)).follows:
                return None
            inner = self._repeated(carried)
            after = before._replace(starts=before.starts + inner.starts)
            return after.plus(_hull((inner.step, Range(0, 0))), inner.times)
        if op and op.name in ("arith.addi", "arith.subi"):
            left, right = (self._drift(operand, variable) for operand in op.operands)
            if left.follows and not right.follows:
                return left.plus(_RULES[op.name](Range(0, 0), self.of(op.operands[1])), 1)
            if right.follows and not left.follows and op.name == "arith.addi":
                return right.plus(self.of(op.operands[0]), 1)
        ways = [self._drift(each, variable) for each in _choices(value)]
        if not any(way.follows for way in ways):
            return None
        starts = tuple({start for way in ways for start in way.starts})
        step = _hull([Range(0, 0), *(way.step for way in ways)])
        return _Drift(starts, step, max(way.times for way in ways), follows=True)


def _of_type(value: Value) -> Range:
    width = value.type.width if isinstance(value.type, IntegerType) else 64
    return Range.signed(width)


def _carried(value: Value) -> _Carried | None:
    """The variable that a loop's argument, or its result, is. Its counter is none."""
    owner = value.owner
    loop = owner.parent if isinstance(owner, Block) else owner
    if not isinstance(loop, scf.For | scf.While):
        return None
    place = value.index - len(owner.arguments if isinstance(owner, Block) else loop.results)
    return _Carried(loop, place) if -place <= len(loop.results) else None


def _choices(value: Value) -> list[Value]:
    """The values of which it is one, if it is a choice."""
    op = value.op
    if isinstance(op, scf.If):
        return [block.terminator.operands[value.index] for block in op.blocks()]
    is_choice = op and op.name in ("arith.select", "arith.minsi", "arith.maxsi")
    return [*op.operands[-2:]] if op and is_choice else []
