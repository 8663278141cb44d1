"""A Verilog module as it is being written: its signals, and which of their bits are read."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from .names import Names

INDENT = "  "
COLUMNS = 100
MAX_CHAIN = 128  # of choices; Icarus cannot compile some 500 that are nested


def literal(number: int, width: int, *, is_hex: bool = False) -> str:
    number %= 1 << width
    if width == 1:
        return f"1'b{number}"
    return f"{width}'h{number:x}" if is_hex or number >> 20 else f"{width}'d{number}"


def dimension(width: int) -> str:
    return f"[{width - 1}:0] " if width > 1 else ""


def concatenation(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else "{" + ", ".join(parts) + "}"


def choice(options: Iterable[tuple[str, str]]) -> str:
    """A multiplexer of (condition, value), of whose conditions one holds whenever it matters."""
    conditions: dict[str, list[str]] = {}
    for condition, value in options:
        conditions.setdefault(value, []).append(condition)
    *others, last = sorted(conditions, key=lambda value: len(conditions[value]))
    return first_of([(any_of(conditions[value]), value) for value in others], last)


def first_of(options: Sequence[tuple[str, str]], otherwise: str) -> str:
    """The value of the first (condition, value) that holds."""
    if len(options) <= MAX_CHAIN:
        return "".join(f"{condition} ? {value} : " for condition, value in options) + otherwise
    early, late = options[: len(options) // 2], options[len(options) // 2 :]
    is_early = any_of([f"({condition})" for condition, _ in early])
    return f"{is_early} ? ({first_of(early[:-1], early[-1][1])}) : {first_of(late, otherwise)}"


def any_of(conditions: Sequence[str]) -> str:
    return conditions[0] if len(conditions) == 1 else f"({' | '.join(conditions)})"


@dataclass(eq=False)
class Signal:
    name: str
    width: int
    read: int = 0  # a mask

    def __str__(self) -> str:
        return self.bits(0, self.width)

    def __getitem__(self, place: int) -> str:
        return self.bits(place, 1)

    def bits(self, low: int, count: int) -> str:
        self.read |= ((1 << count) - 1) << low
        if count == self.width:
            return self.name
        return f"{self.name}[{low}]" if count == 1 else f"{self.name}[{low + count - 1}:{low}]"


@dataclass(frozen=True)
class Number:
    """An integer of unlimited width: a constant, or a signal with its sign or zeros above it."""

    source: Signal | int
    width: int
    is_signed: bool = False
    is_float: bool = False

    def bits(self, count: int, low: int = 0) -> str:
        """An expression of exactly `count` bits."""
        if isinstance(self.source, int):
            return literal(self.source >> low, count, is_hex=self.is_float)
        signal = self.source
        inside = max(min(count, signal.width - low), 0)
        parts = [signal.bits(low, inside)] if inside else []
        signs = max(min(count, self.width - low), 0) - inside  # between the signal and `width`
        signs = count - inside if self.is_signed else signs
        if signs:
            sign = signal[signal.width - 1]
            parts.insert(0, sign if signs == 1 else f"{{{signs}{{{sign}}}}}")
        if zeros := count - inside - signs:
            parts.insert(0, literal(0, zeros))
        return concatenation(parts)

    def reading(self, type_width: int, is_signed: bool | None) -> Number:
        """The same bits, as an op of this signedness reads them in a type of this width."""
        if is_signed is False and self.is_signed:
            source = (
                self.source % (1 << type_width) if isinstance(self.source, int) else self.source
            )
            return Number(source, type_width)
        if is_signed and type_width == 1:
            source = -self.source if isinstance(self.source, int) else self.source
            return replace(self, source=source, is_signed=True)
        return self


@dataclass
class Section:
    """Lines that belong together. A register is loaded in only one section."""

    title: str
    declarations: list[str] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)
    loads: dict[str | None, list[str]] = field(default_factory=dict)  # by their condition

    def load(self, register: Signal | str, value: str, when: str | None = None) -> None:
        name = register.name if isinstance(register, Signal) else register
        self.loads.setdefault(when, []).append(f"{name} <= {value};")

    def assign(self, wire: Signal, value: str) -> None:
        self.statements.append(f"assign {wire.name} = {value};")

    def lines(self) -> Iterator[str]:
        if not (self.declarations or self.statements or self.loads):
            return
        yield from ("", f"// {self.title}", *self.declarations, *self.statements)
        if self.loads:
            yield "always @(posedge clk) begin"
            for when, loads in self.loads.items():
                yield from (INDENT + line for line in _under(when, loads))
            yield "end"


def _under(condition: str | None, statements: list[str]) -> list[str]:
    if condition is None:
        return statements
    if len(statements) == 1:
        return [f"if ({condition}) {statements[0]}"]
    return [f"if ({condition}) begin", *(INDENT + line for line in statements), "end"]


class Port(NamedTuple):
    name: str
    width: int
    is_input: bool


class Netlist:
    def __init__(self, name: str, reserved: Iterable[str]) -> None:
        self.names = Names()
        self._reserved = {word: self.names.fresh(word) for word in reserved}
        self.name = self.names.fresh(f"top_{name}" if name.lower().startswith("lw_") else name)
        self.ports: list[Port] = []
        self.sections: list[Section] = []
        self._header: list[tuple[str, str]] = []  # each declaration, with a comment
        self._signals: list[Signal] = []

    def section(self, title: str) -> Section:
        self.sections.append(Section(title))
        return self.sections[-1]

    def port(self, kind: str, hint: str, width: int, comment: str = "") -> Signal:
        """`kind` is `input  wire`, `output wire` or `output reg `."""
        signal = Signal(self._reserved.pop(hint, "") or self.names.fresh(hint), width)
        self.ports.append(Port(signal.name, width, is_input := kind.startswith("input")))
        self._header.append((f"{kind} {dimension(width)}{signal.name}", comment))
        self._signals += [signal] if is_input else []
        return signal

    def declare(self, section: Section, kind: str, hint: str, width: int) -> Signal:
        """A `reg`, or a `wire` that is read ahead of the place that drives it."""
        signal = self._signal(hint, width)
        section.declarations.append(f"{kind} {dimension(width)}{signal.name};")
        return signal

    def wire(self, section: Section, hint: str, width: int, value: str) -> Signal:
        signal = self._signal(hint, width)
        section.statements.append(f"wire {dimension(width)}{signal.name} = {value};")
        return signal

    def _signal(self, hint: str, width: int) -> Signal:
        self._signals.append(Signal(self.names.fresh(hint), width))
        return self._signals[-1]

    def text(self) -> str:
        if unread := [bits for signal in self._signals for bits in _unread(signal)]:
            section = self.section("Bits that nothing needs, such as those that a shift drops")
            self.wire(section, "unused", 1, "&" + concatenation(["1'b0", *unread]))
        body = [line for section in self.sections for line in section.lines()]
        lines = [
            f"module {self.name} (",
            *self._port_lines(),
            ");",
            *map(_folded, body),
            "endmodule",
        ]
        return "\n".join(lines) + "\n"

    def _port_lines(self) -> Iterator[str]:
        for number, (declaration, comment) in enumerate(self._header, start=1):
            line = INDENT + declaration + "," * (number < len(self._header))
            yield f"{line:<42}  // {comment}" if comment else line


def _unread(signal: Signal) -> Iterator[str]:
    read = signal.read
    for is_read, group in groupby(range(signal.width), lambda place: read >> place & 1):
        if not is_read:
            places = list(group)
            yield signal.bits(places[0], len(places))


def _folded(line: str) -> str:
    if len(line) <= COLUMNS - len(INDENT):
        return line and INDENT + line
    margin = INDENT + line[: len(line) - len(line.lstrip())]
    hanging = margin + ("// " if line.startswith("//") else 2 * INDENT)
    return textwrap.fill(
        INDENT + line,
        COLUMNS,
        subsequent_indent=hanging,
        break_long_words=False,
        break_on_hyphens=False,
    )
