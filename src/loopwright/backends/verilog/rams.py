"""The ports of RAMs, and the RAMs that lie inside the module."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from loopwright.backends.calling import spell_shape
from loopwright.dialects.base import MemoryAccess
from loopwright.ir.core import Operation
from loopwright.syntax.attribute_printer import type_text

from .memories import Memory, Ram
from .netlist import Netlist, Number, Section, Signal, choice, dimension, literal
from .plan import Datapath
from .values import constant_number


class Use(NamedTuple):
    valid: str
    enable: str  # `valid`, and its predicate
    address: Number
    data: Number | None  # what a store writes


@dataclass(eq=False)
class RamPort:
    """It has only the signals that it needs, from `addr`, `re`, `rdata`, `we` and `wdata`."""

    ram: Ram
    reads: bool = False
    writes: bool = False
    signals: dict[str, Signal] = field(default_factory=dict)
    uses: list[Use] = field(default_factory=list)

    def widths(self) -> dict[str, int]:
        word = self.ram.memory.element.width
        widths = {"addr": self.ram.address_bits} if self.ram.address_bits else {}
        widths |= {"re": 1, "rdata": word} if self.reads else {}
        return widths | ({"we": 1, "wdata": word} if self.writes else {})

    def behave(self, section: Section, words: str) -> None:
        """Write what the RAM called `words` does for this port. A test bench does the same."""
        signals = self.signals
        word = f"{words}[{signals['addr']}]" if "addr" in signals else f"{words}[0]"
        if self.reads:
            section.load(signals["rdata"], word, str(signals["re"]))
        if self.writes:
            section.load(word, str(signals["wdata"]), str(signals["we"]))


def declare_words(ram: Ram, name: str) -> str:
    return f"reg {dimension(ram.memory.element.width)}{name} [0:{ram.memory.depth - 1}];"


class Rams:
    def __init__(
        self,
        netlist: Netlist,
        memories: Sequence[Memory],
        datapaths: Sequence[Datapath],
        ports: int,
    ) -> None:
        self.netlist = netlist
        by_value = {ram.value: ram for memory in memories for ram in memory.rams.values()}
        offered = {ram: [RamPort(ram) for _ in range(ports)] for ram in by_value.values()}
        self._bound: dict[Operation, RamPort] = {}
        for datapath in datapaths:
            free: dict[tuple[Ram, int], list[RamPort]] = {}
            for step in datapath.steps:
                if isinstance(op := step.op, MemoryAccess):
                    ram = by_value[op.memref]
                    left = free.setdefault((ram, datapath.slot(step)), list(offered[ram]))
                    # With loads on the first ports and stores on the last, simpler RAMs will do.
                    port = self._bound[op] = left.pop(-1 if op.is_write else 0)
                    port.writes |= op.is_write
                    port.reads |= not op.is_write
        used = {ram: [p for p in each if p.reads or p.writes] for ram, each in offered.items()}
        self.ports = {ram: each for ram, each in used.items() if each}
        self._words: dict[Ram, str] = {}

    def declare(self, section: Section) -> None:
        for ram, ports in self.ports.items():
            comment = _describe(ram)
            if not ram.memory.is_external:
                self._words[ram] = self.netlist.names.fresh(ram.name)
                section.declarations += f"// {comment}", declare_words(ram, self._words[ram])
            for number, port in enumerate(ports):
                stem = ram.name + (f"_port{number}" if len(ports) > 1 else "")
                for role, width in port.widths().items():
                    hint, is_input = f"{stem}_{role}", role == "rdata"
                    if ram.memory.is_external:
                        kind = "input  wire" if is_input else "output wire"
                        port.signals[role] = self.netlist.port(kind, hint, width, comment)
                        comment = ""
                    else:
                        kind = "reg" if is_input else "wire"
                        port.signals[role] = self.netlist.declare(section, kind, hint, width)

    def access(self, op: Operation, use: Use) -> list[Signal]:
        """Returns the signal that has what a load read, one cycle later."""
        port = self._bound[op]
        port.uses.append(use)
        return [] if use.data else [port.signals["rdata"]]

    def connect(self) -> None:
        for ram, ports in self.ports.items():
            section = self.netlist.section(f"Accesses to {_describe(ram)}")
            for port in ports:
                for role, value in _drivers(port):
                    section.assign(port.signals[role], value)
                if ram in self._words:
                    port.behave(section, self._words[ram])
            if ram in self._words and (
                ram.memory.kind == "global" or not any(p.writes for p in ports)
            ):
                self._initialize(section, ram)

    def _initialize(self, section: Section, ram: Ram) -> None:
        memory, words = ram.memory, self._words[ram]
        width = memory.element.width
        contents = [constant_number(each).bits(width) for each in memory.contents]
        if len(contents) > 1:
            lines = [f"  {words}[{address}] = {contents[at]};" for address, at in ram.words()]
            section.statements += "initial begin", *lines, "end"
            return
        at, fill = self.netlist.names.fresh(f"{words}_at"), contents or [literal(0, width)]
        sweep = f"for ({at} = 0; {at} < {memory.depth}; {at} = {at} + 1)"
        section.statements += f"integer {at};", f"initial {sweep} {words}[{at}] = {fill[0]};"


def _drivers(port: RamPort) -> Iterator[tuple[str, str]]:
    if width := port.ram.address_bits:
        yield "addr", choice((use.valid, use.address.bits(width)) for use in port.uses)
    if port.reads:
        yield "re", " | ".join(use.enable for use in port.uses if not use.data)
    if port.writes:
        word = port.ram.memory.element.width
        yield "we", " | ".join(use.enable for use in port.uses if use.data)
        yield "wdata", choice((use.valid, use.data.bits(word)) for use in port.uses if use.data)


def _describe(ram: Ram) -> str:
    """Such as `%A[1::2, :] of 8x8 f32`."""
    memory, parts = ram.memory, []
    for axis, bank in zip(memory.axes, ram.bank, strict=True):
        taken = axis.indices(bank)
        text = f"{taken.start}:{taken.stop}" if axis.block else f"{bank}::{axis.banks}"
        parts.append(text if axis.banks > 1 else ":")
    sigil = {"global": "@", "result": ""}.get(memory.kind, "%")
    part = f"[{', '.join(parts)}]" if len(memory.rams) > 1 else ""
    whole = f"{spell_shape(memory.shape)} {type_text(memory.element)}"
    return f"{sigil}{ascii(memory.name)[1:-1]}{part} of {whole}"
