"""Stopping where a number does not fit: a Python int in 64 bits, or any in the type that it meets.

The translation notes each such *hazard*. Most cannot happen for arguments of the sizes that a call
has, as `ranges.py` shows, and get no check. Nor does a value of which only the low bits are kept.

A check divides the result by whether it fits. Unlike an assertion that has no place in the order of
effects, so the loop may still be reordered, or shared among threads. It does rule out vectors.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

import numpy as np

from loopwright.dialects import arith, memref, scf
from loopwright.dialects.base import constant_int
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import Location
from loopwright.ir.types import INDEX, IntegerType

from .code import Code, Hazard
from .exact import EXACT_IN_FLOAT, mended
from .items import BOOL, FLOAT, INT, Number, Scalar
from .ranges import Given, Input, Range, Ranges

TYPICAL_INPUT = 16  # a hazard that even this does not rule out is always checked
MAX_REMEMBERED = 4096

_WHOLE_FLOATS = Range.signed(54)  # assumed of `int(x)` where it has no check
_TOO_LARGE = "this int needs more than 64 bits; use a float, or np.int64 to wrap round"
_WIDE = IntegerType(128)
# The low bits of their results depend only on the low bits of their operands.
_KEEP_LOW_BITS = {f"arith.{name}" for name in ("addi", "subi", "muli", "xori", "ori", "select")}

Checks = frozenset[int]  # hazards, by their places in the order of the text


class UnfitFloatError(OverflowError, ValueError):
    """A float has no value in an integer type. Python raises the one for NaN, else the other."""


class CheckPlace(Location):
    """The location of a check's division, which knows what it means for that to fail."""

    error: type[Exception]
    message: str

    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other

    def __ne__(self, other: object) -> bool:
        return self is not other


def is_check(op: Operation) -> bool:
    """Whether it gives its first operand, or else stops."""
    return isinstance(op.location, CheckPlace) and op.name == "arith.divui"


class Hazards:
    """Those of one function."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._checks: dict[Value, Value] = {}  # what each check lets through
        self._assumed: dict[Value, Range] = {}
        self._by_sizes: dict[tuple[int, ...], Checks] = {}
        ops = [op for outer in code.entry for op in outer.walk()] if code.hazards else []
        self._ops = [op for op in ops if op in code.hazards and not _is_harmless(op, code)]
        self._spare_plain_loops(ops)
        every = range(len(self._ops))
        self.usual = self._possible(every, _typical)
        self._watched = sorted(self._possible(every, lambda _: None) - self.usual)
        self.inputs: list[Input] = []  # on which it depends whether the usual checks are enough
        self._possible(self._watched, self.inputs.append)

    def _spare_plain_loops(self, ops: list[Operation]) -> None:
        """Drop the conversions that only data can make fail, where a check would cost vectors."""
        hazards = self._code.hazards
        conversions = [op for op in self._ops if not hazards[op].ufunc and _may_use_vectors(op)]
        data = {op.result: Range(1, 1) for op in ops if isinstance(op, memref.Load)}
        for op in conversions:
            if hazards[op].operands[0].kind.is_float:
                self._ops.remove(op)
                if hazards[op].to == INT:
                    self._assumed[op.result], data[op.result] = _WHOLE_FLOATS, Range(1, 1)
        on_any, on_tame = self._ranges(_typical, self._assumed), self._ranges(_typical, data)
        for op in filter(self._ops.__contains__, conversions):
            if _may_happen(op, hazards[op], on_any) and not _may_happen(op, hazards[op], on_tame):
                self._ops.remove(op)

    def _ranges(self, given: Given, assumed: dict[Value, Range]) -> Ranges:
        return Ranges(self._code.entry, self._code.moduli, self._checks, given, assumed)

    def _possible(self, numbers: Iterable[int], given: Given) -> Checks:
        ranges, ops, hazards = self._ranges(given, self._assumed), self._ops, self._code.hazards
        return frozenset(n for n in numbers if _may_happen(ops[n], hazards[ops[n]], ranges))

    def needed_for(self, arguments: Sequence[Any]) -> Checks:
        """The checks that a call needs beyond the usual. Sizes count by their powers of two."""
        key = []
        for position, axis in self.inputs:
            size = int(arguments[position]) if axis is None else arguments[position].shape[axis]
            key.append((size - 1).bit_length() + 1 if size > 0 else -size.bit_length())
        if (needed := self._by_sizes.get(sizes := tuple(key))) is None:
            if len(self._by_sizes) >= MAX_REMEMBERED:
                self._by_sizes.clear()
            given = dict(zip(self.inputs, map(_of_size, sizes), strict=True))
            needed = self._by_sizes[sizes] = self._possible(self._watched, given.get)
        return needed

    def check(self, more: Checks = frozenset()) -> None:
        """Write the usual checks, and these."""
        code = self._code
        for op in (self._ops[number] for number in sorted(self.usual | more)):
            result, users = op.result, list(op.result.users)
            with self._behind(op) as hazard:
                if hazard.to == FLOAT:
                    checked = mended(code, op, hazard.operands)
                else:
                    divisor = code.resize(_holds(code, op, hazard), result.type, is_signed=False)
                    code.location = _place(code.location, hazard)
                    checked = code.op("divui", result, divisor)
                    self._checks[checked] = result
            for user in users:
                user.set_operands([checked if old is result else old for old in user.operands])

    def assert_arithmetic(self) -> None:
        """For circuits, in which a division is dear: assert that Python's ints do not overflow."""
        for op in (self._ops[number] for number in sorted(self.usual)):
            with self._behind(op) as hazard:
                if hazard.ufunc and hazard.to == INT:
                    holds = Scalar(BOOL, _holds(self._code, op, hazard))
                    self._code.require(holds, OverflowError, _TOO_LARGE)
        self.inputs.clear()

    @contextmanager
    def _behind(self, op: Operation) -> Iterator[Hazard]:
        assert op.next
        self._code.location = op.location or self._code.location
        with self._code.ahead_of(op.next):
            yield self._code.hazards[op]


def _typical(_: Input) -> Range:
    return Range(TYPICAL_INPUT, TYPICAL_INPUT)


def _may_use_vectors(op: Operation) -> bool:
    """Whether it is in a `for` that holds no `while`, and gives no subscript."""
    loop = next((each for each in op.ancestors() if isinstance(each, scf.For | scf.While)), None)
    if not loop or any(isinstance(each, scf.While) for each in (loop, *loop.walk())):
        return False
    return not _gives_subscript(op.result, set())


def _gives_subscript(value: Value, seen: set[Operation]) -> bool:
    users = set(value.users) - seen if value.type == INDEX else set()
    seen |= users
    further = (result for user in users if not user.regions for result in user.results)
    return any(map(_is_for_subscript, users)) or any(_gives_subscript(v, seen) for v in further)


def _of_size(size: int) -> Range:
    if size > 0:
        return Range((1 << size - 1) // 2 + 1, 1 << size - 1)
    return Range(1 - (1 << -size), 0)


def _place(location: Location, hazard: Hazard) -> CheckPlace:
    place, source = CheckPlace(*location), hazard.operands[0].kind
    place.error = UnfitFloatError if source.is_float else OverflowError
    if source.is_float:
        limit = "64 bits" if hazard.to == INT else hazard.to
        place.message = f"this float is NaN, or does not fit {limit}"
    elif hazard.to == INT:
        place.message = _TOO_LARGE
    else:
        place.message = f"this integer does not fit {hazard.to}; use a wider type, or mask it"
    return place


def _is_harmless(op: Operation, code: Code) -> bool:
    hazard = code.hazards[op]
    is_wrap = hazard.to == INT and not hazard.operands[0].kind.is_float
    return is_wrap and _is_masked(op.result, set())


def _is_masked(value: Value, seen: set[Operation]) -> bool:
    """Whether only low bits are used. A subscript counts, as it is checked anyway."""
    for user in set(value.users) - seen:
        if user.name == "arith.andi":
            if any((constant_int(operand) or 0) < 0 for operand in user.operands):
                return False
        elif user.name in _KEEP_LOW_BITS or _shifts(user, value):
            seen.add(user)
            if not _is_masked(user.result, seen):
                return False
        elif not _is_for_subscript(user):
            return False
    return True


def _shifts(user: Operation, value: Value) -> bool:
    return user.name == "arith.shli" and user.operands[1] is not value


def _is_for_subscript(user: Operation) -> bool:
    """No array holds an `index`, and only `arrays.wrapped` compares one as unsigned."""
    if isinstance(user, arith.CmpI):
        return user.predicate == "ult" and user.operands[0].type == INDEX
    return isinstance(user, memref.Load | memref.Store)


def _may_happen(op: Operation, hazard: Hazard, ranges: Ranges) -> bool:
    source = hazard.operands[0]
    try:
        if hazard.to == FLOAT:
            ints = (each.value for each in hazard.operands if each.kind == INT)
            return any(ranges.of(value).magnitude > EXACT_IN_FLOAT for value in ints)
        if hazard.ufunc:
            exact = op.operands[0] if op.name == "arith.index_cast" else op.result  # of a power
            return not Range.signed(64).holds(ranges.unwrapped(exact))
        return source.kind.is_float or not _room(source.kind, hazard.to).holds(
            ranges.of(source.value)
        )
    except RecursionError:
        return True


def _room(source: Number, to: Number) -> Range:
    """The integers that fit, where their bits are read as signed."""
    limits, whole = np.iinfo(to.dtype), Range.signed(source.width)
    least = max(limits.min, whole.least) if source.is_signed else 0
    return Range(least, min(limits.max, whole.greatest))


def _holds(code: Code, op: Operation, hazard: Hazard) -> Value:
    is_idle = (code.compare("ne", *pair) for pair in hazard.only_if)
    return reduce(partial(code.op, "ori"), is_idle, _fits(code, op, hazard))


def _fits(code: Code, op: Operation, hazard: Hazard) -> Value:
    result, (source, *_) = op.result, hazard.operands
    operands = [operand.value for operand in hazard.operands]
    if not hazard.ufunc and source.kind.is_float:
        whole, limits = code.op("math.trunc", source.value), np.iinfo(hazard.to.dtype)
        ends = code.compare("oge", whole, limits.min), code.compare("olt", whole, limits.max + 1)
        return code.op("andi", *ends)
    if not hazard.ufunc:
        least, greatest = _room(source.kind, hazard.to)
        ends = code.compare("sge", source.value, least), code.compare("sle", source.value, greatest)
        return code.op("andi", *ends)
    if hazard.ufunc in (np.add, np.subtract):  # the result lies on the wrong side of the first
        is_less = code.compare("slt", result, operands[0])
        should_be = code.compare("slt" if hazard.ufunc is np.add else "sgt", operands[1], 0)
        return code.compare("eq", is_less, should_be)
    if hazard.ufunc in (np.negative, np.absolute, np.floor_divide):  # not all can be negative
        return code.compare("sge", reduce(partial(code.op, "andi"), operands, result), 0)
    if hazard.ufunc is np.left_shift:
        return code.compare("eq", code.op("shrsi", result, operands[1]), operands[0])
    if hazard.ufunc is np.power:  # wrapping round changes a number by far more than rounding does
        *reals, real = (code.convert(Scalar(INT, v), FLOAT) for v in (*operands, result))
        gap = code.op("subf", code.op("math.powf", *reals), real)
        return code.compare("olt", code.op("math.absf", gap), 2.0**32)
    *factors, wide = (code.resize(v, _WIDE, is_signed=True) for v in (*operands, result))
    return code.compare("eq", code.op("muli", *factors), wide)
