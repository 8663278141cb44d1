"""Where each value is in each cycle.

A result is on its wire for one cycle. A register then holds it, until its datapath makes the next.
A pipeline does so every II cycles, so there it moves along a line of registers:

    cycle    0   1     2     3     4          with II 2
    place    x   x_r   x_r   x_r2  x_r2
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from loopwright.dialects.base import constant_of
from loopwright.ir.attributes import Attribute, FloatAttr, IntegerAttr
from loopwright.ir.core import Value
from loopwright.syntax.floats import to_bits

from .netlist import Netlist, Number, Section, Signal
from .ranges import Range, Ranges


@dataclass(eq=False)
class Stages:
    """The circuit of a datapath. Bit k of `valid` is set while something is in its cycle k."""

    section: Section
    valid: Signal
    ii: int | None


class Moment(NamedTuple):
    stages: Stages
    cycle: int

    @property
    def valid(self) -> str:
        return self.stages.valid[self.cycle]

    @property
    def onwards(self) -> str | None:
        """Holds in this cycle of an iteration, and every II cycles after. None is always."""
        valid, ii = self.stages.valid, self.stages.ii
        assert ii
        if ii == 1:
            return f"|{valid.bits(self.cycle, valid.width - self.cycle)}" if self.cycle else None
        return " | ".join(valid[cycle] for cycle in range(self.cycle, valid.width, ii))


@dataclass
class _Line:
    """A signal that is right up to the moment `until`, and the registers that follow it."""

    signals: list[Signal]
    until: Moment | None  # None is for as long as anything reads it
    is_register: bool
    bypass: Callable[[], Signal] | None = None  # gives it one cycle ahead of the register
    early: list[Signal] = field(default_factory=list)
    follower: Value | None = None  # whose line continues this one
    is_shared: bool = False  # whether this line continues another


def constant_number(attribute: Attribute) -> Number:
    if isinstance(attribute, FloatAttr):
        return Number(to_bits(attribute.value, attribute.type), attribute.type.width, is_float=True)
    assert isinstance(attribute, IntegerAttr)
    return Number(attribute.value, Range.around(attribute.value).bits, attribute.value < 0)


class Values:
    def __init__(self, netlist: Netlist, ranges: Ranges, widths: dict[Value, int]) -> None:
        self.netlist = netlist
        self.ranges = ranges
        self._widths = widths
        self._lines: dict[Value, _Line] = {}

    def width(self, value: Value) -> int:
        return self._widths.get(value, 1)

    def hint(self, value: Value) -> str:
        """The source's name, or else that of the op."""
        kind = value.op.name.partition(".")[2] if value.op else "carried"
        return f"{kind}{value.name}" if (value.name or "").isdigit() else value.name or kind

    def on_wire(self, value: Value, signal: Signal, moment: Moment) -> None:
        self._lines[value] = _Line([signal], moment, is_register=False)

    def in_register(
        self,
        value: Value,
        signal: Signal,
        until: Moment | None = None,
        bypass: Callable[[], Signal] | None = None,
    ) -> None:
        """In a pipeline, the register takes the next iteration's value at the end of `until`."""
        self._lines[value] = _Line([signal], until, True, bypass)

    def follow(self, value: Value, follower: Value) -> None:
        """What the register of `value` held, that of `follower` holds II cycles later."""
        self._lines[value].follower = follower
        self._lines[follower].is_shared = True

    def read(self, value: Value, moment: Moment | None = None) -> Number:
        """Without a moment, at any time after its datapath has run."""
        if (attribute := constant_of(value)) is not None:
            return constant_number(attribute)
        signal = self._signal(value, self._lines[value], moment)
        return Number(signal, signal.width, self.ranges[value].is_signed)

    def _signal(self, value: Value, line: _Line, moment: Moment | None) -> Signal:
        if line.until is None:
            return line.signals[0]
        stages, cycle = line.until
        if moment is None or moment.stages is not stages:
            return self._tap(value, line, int(not line.is_register))
        wait = moment.cycle - cycle
        if line.bypass and -wait == stages.ii:
            line.early = line.early or [line.bypass()]
            return line.early[0]
        return self._tap(value, line, -(-wait // stages.ii) if stages.ii else int(wait > 0))

    def _tap(self, value: Value, line: _Line, number: int) -> Signal:
        assert number >= 0, "the schedule reads no value before it is made"
        while number and line.follower:
            value, line, number = line.follower, self._lines[line.follower], number - 1
        assert line.until
        stages, cycle = line.until
        while (count := len(line.signals)) <= number:
            first, width = line.signals[0], self.width(value)
            hint = f"{first.name}_r{count if count > 1 else ''}"
            register = self.netlist.declare(stages.section, "reg", hint, width)
            if stages.ii == 1:  # all moves on in every cycle, and needs no enable
                when = None
            elif line.is_shared:
                when = line.until.onwards
            else:
                when = stages.valid[cycle + (count - 1) * (stages.ii or 0)]
            stages.section.load(register, line.signals[-1].bits(0, width), when)
            line.signals.append(register)
        return line.signals[number]
