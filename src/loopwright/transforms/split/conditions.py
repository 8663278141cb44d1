"""Reading a condition as the stretch of a loop's range in which it holds.

Each side of a comparison is read as a linear form in `IV`, which stands for the induction variable,
and in loop-invariant values. Those are read with the loop's own signedness.

A condition such as `0 <= i + k`, where k is the variable of a short inner loop, is read too. We
call that loop a window. The condition then changes over a few iterations, not at one.
"""

from __future__ import annotations

from typing import NamedTuple

from loopwright.analysis.forms import MAX_TERMS, MAX_VALUE, WRAPS
from loopwright.dialects import affine
from loopwright.dialects.arith.comparisons import INTEGER_RELATIONS
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Constraint, Linear, combine

from .invariants import Invariants, ops_within
from .scalars import EXTREMA, name_of, number_of, width_of, with_numbers
from .wrapping import IV, Fit, fits_in

MAX_FITS = 64


class Edge(NamedTuple):
    """Where a condition changes: nowhere below `early`, and for good from `late` on."""

    early: Linear
    late: Linear


class Stretch(NamedTuple):
    """A condition that holds just when `start <= iv < stop`. None is an open end."""

    start: Edge | None
    stop: Edge | None
    is_negated: bool = False  # it holds just outside the stretch instead
    needs: tuple[Fit, ...] = ()  # what must not wrap round for this to be so
    is_direct: bool = False  # the variable itself is compared with a value, which may be any

    @property
    def points(self) -> list[Linear]:
        """Where to cut for it."""
        edges = [edge for edge in (self.start, self.stop) if edge]
        return list(dict.fromkeys(point for edge in edges for point in edge))


class _Reading(NamedTuple):
    """A value has the low bits of `form`, provided that all of `needs` hold."""

    form: Linear
    needs: tuple[Fit, ...] = ()


class Conditions:
    """What the conditions in one loop say about its variable."""

    def __init__(self, loop: ForLoop, max_window: int = 0) -> None:
        self.loop = loop
        self.is_signed = not loop.is_unsigned
        self.invariants = Invariants(loop)
        self._varying = {loop.iv: _Reading(Linear.of(IV))}
        self._windows: dict[Value, range] = {}
        for op in ops_within(loop):
            if isinstance(op, ForLoop) and (window := self._window(op, max_window)):
                self._windows[op.iv] = window
                self._varying[op.iv] = _Reading(Linear.of(op.iv))
            elif any(v in self._varying for v in op.operands) and (reading := self._define(op)):
                self._varying[op.result] = reading

    def of_comparison(self, op: Operation) -> Stretch | str:
        """The stretch of an integer comparison, or why it has none.

        That of a min or a max is where it chooses its first operand.
        """
        predicate = EXTREMA.get(name := name_of(op) or "", name)
        if predicate not in INTEGER_RELATIONS or not any(v in self._varying for v in op.operands):
            return "the condition is no comparison of an affine function of the induction variable"
        if WRAPS in op.attributes:
            return "what it compares may wrap round"
        if predicate not in ("eq", "ne") and predicate.startswith("s") != self.is_signed:
            return "the comparison and the loop differ in signedness"
        iv, sides = self.loop.iv, op.operands
        if iv in sides and any(side in self.invariants for side in sides):
            left, right = (Linear.of(IV if side is iv else side) for side in sides)
            stretch = self._compare(predicate, left - right)
            assert stretch
            return stretch._replace(is_direct=True)
        first, second = (self._exactly(side, self.is_signed) for side in sides)
        if not (
            first and second and (stretch := self._compare(predicate, first.form - second.form))
        ):
            return "the induction variable is not compared with a loop-invariant value"
        if {*first.form.values()} - {*(first.form - second.form).values()}:
            return "both sides hold the same value, with which one of them may wrap round"
        return stretch._replace(needs=self._without_windows(first.needs + second.needs))

    def of_constraint(self, constraint: Constraint) -> Stretch | None:
        """The stretch of one constraint of an affine.if."""
        reading = self._substitute(constraint.form)
        if not (reading and self.is_signed):
            return None
        stretch = self._compare("eq" if constraint.is_equality else "sge", reading.form)
        return stretch and stretch._replace(needs=self._without_windows(reading.needs))

    def _compare(self, predicate: str, gap: Linear) -> Stretch | None:
        """Where `gap` stands in this relation to zero, if that depends on the variable."""
        if not gap.stride(IV):
            return None
        if predicate in ("eq", "ne"):
            rising = gap if gap.terms[IV] > 0 else -gap
            return Stretch(self._edge(rising), self._edge(rising - 1), predicate == "ne")
        form = {"ge": gap, "gt": gap - 1, "le": -gap, "lt": -gap - 1}[predicate[1:]]
        if form.terms[IV] > 0:
            return Stretch(self._edge(form), None)
        return Stretch(None, self._edge(-form - 1))

    def _edge(self, rising: Linear) -> Edge:
        """Where a form that grows with the variable reaches zero."""
        least, greatest = self._extremes(rising)
        return Edge(_first_at_least_zero(greatest), _first_at_least_zero(least))

    # Windows

    def _window(self, inner: ForLoop, max_window: int) -> range | None:
        if not (max_window and self.is_signed) or inner.is_unsigned:
            return None
        bounds = [form and with_numbers(form, True) for form in (*inner.lower, *inner.upper)]
        match [form and form.as_constant for form in bounds]:
            case [int(start), int(stop)] if 0 < stop - start <= max_window:
                return range(start, stop)
        return None

    def _extremes(self, form: Linear) -> tuple[Linear, Linear]:
        """The least and the greatest that the windows can make of a form."""
        least = greatest = form
        for value, window in self._windows.items():
            if scale := form.stride(value):
                low, high = (window[0], window[-1]) if scale > 0 else (window[-1], window[0])
                least = least.substitute({value: Linear.of(low)})
                greatest = greatest.substitute({value: Linear.of(high)})
        return least, greatest

    def _without_windows(self, fits: tuple[Fit, ...]) -> tuple[Fit, ...]:
        return tuple(fit._replace(form=end) for fit in fits for end in self._extremes(fit.form))

    # Values as forms

    def _read(self, value: Value) -> _Reading | None:
        if value in self._varying:
            return self._varying[value]
        if (number := number_of(value, self.is_signed)) is not None:
            return _Reading(Linear.of(number))
        return _Reading(Linear.of(value)) if value in self.invariants else None

    def _exactly(self, value: Value, is_signed: bool) -> _Reading | None:
        """A reading whose form is the value itself, not only its low bits."""
        reading = self._read(value)
        if not reading or not _is_small(reading) or max(map(width_of, [value, self.loop.iv])) > 64:
            return None
        fits = fits_in(reading.form, width_of(value), is_signed, self.is_signed)
        return _Reading(reading.form, reading.needs + fits)

    def _substitute(self, form: Linear | None) -> _Reading | None:
        readings = {value: self._read(value) for value in form.values()} if form else {}
        known = {value: reading for value, reading in readings.items() if reading}
        if not form or len(known) < len(readings):
            return None
        reading = _Reading(
            form.substitute({value: reading.form for value, reading in known.items()}),
            tuple(fit for reading in known.values() for fit in reading.needs),
        )
        strides = [reading.form.stride(value) for value in (IV, *self._windows)]
        return reading if _is_small(reading) and None not in strides else None

    def _define(self, op: Operation) -> _Reading | None:
        if isinstance(op, affine.Apply):
            return self._substitute(op.forms[0]) if self.is_signed else None
        name, operands = name_of(op), op.operands
        if not name or len(op.results) != 1 or not 0 < width_of(op.result) <= 64:
            return None
        if name in ("trunci", "extsi", "extui", "index_cast", "index_castui"):
            (source,) = operands
            is_wider = width_of(op.result) > width_of(source)
            return self._exactly(source, "ui" not in name) if is_wider else self._read(source)
        left, right = Linear.of(operands[0]), Linear.of(operands[-1])
        if name in ("addi", "subi"):
            return self._substitute(left + right if name == "addi" else left - right)
        if name == "muli":
            factors = [number_of(operand, is_signed=True) for operand in operands]
            forms = (
                Linear.of(v if n is None else n) for v, n in zip(operands, factors, strict=True)
            )
            return self._substitute(combine("*", *forms))
        if name == "shli" and (count := number_of(operands[1])) is not None and count < 32:
            return self._substitute(left * (1 << count))
        return None


def _first_at_least_zero(rising: Linear) -> Linear:
    scale = rising.terms[IV]
    return (Linear.of(IV) * scale - rising).ceildiv(scale)


def _is_small(reading: _Reading) -> bool:
    """Whether the form stays well inside 64 bits while its values are at most MAX_VALUE."""
    form = reading.form
    reach = sum(map(abs, form.terms.values())) * MAX_VALUE + abs(form.constant)
    is_narrow = all(width_of(value) <= 64 for value in form.values())
    return (
        is_narrow and reach < 1 << 61 and form.size <= MAX_TERMS and len(reading.needs) <= MAX_FITS
    )
