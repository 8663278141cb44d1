"""A function as a Verilog module: its interface, its text, and what it costs."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from loopwright.backends.calling import argument_name
from loopwright.dialects import func
from loopwright.ir.core import Value
from loopwright.ir.diagnostics import ExecutionError, Location
from loopwright.scheduling.solve import Solution
from loopwright.syntax.attribute_printer import type_text
from loopwright.targets.operators import OperatorLibrary

from . import operators
from .controller import Controller, End
from .cycles import count_cycles
from .datapaths import Datapaths
from .lower import lower
from .memories import Memory
from .netlist import COLUMNS, Netlist, Signal, first_of, literal
from .plan import Datapath, Loop, datapaths_of, parts_of, plan
from .rams import Rams
from .ranges import Ranges, width_of
from .units import Units
from .values import Values
from .widths import find_widths

_CONTROL = ("clk", "rst", "start", "busy", "done", "error")


class Pipeline(NamedTuple):
    location: Location | None
    ii: int
    length: int  # the cycles of one iteration
    solution: Solution  # the schedule, how good it is, and what limits it

    def __repr__(self) -> str:
        return f"<pipeline at {self.location}: II {self.ii}, {self.length} cycles an iteration>"


class Design:
    """`function` must be specialized. It is used up."""

    def __init__(self, function: func.Func, library: OperatorLibrary) -> None:
        self.parameters = list(function.body.arguments)
        self.result_types = function.function_type.results
        lowered = lower(function)
        self.memories = lowered.memories
        self._run = plan(lowered, library)
        self._netlist = netlist = Netlist(function.symbol, _CONTROL)
        self.name = netlist.name
        ranges, datapaths = Ranges(), datapaths_of(self._run)
        values = Values(netlist, ranges, find_widths(function, self._run, ranges))
        rams = Rams(netlist, self.memories, datapaths, library.ports)
        self.ram_ports = rams.ports

        asserts = [step.op for d in datapaths for step in d.steps if step.op in lowered.failures]
        meanings = {_meaning(lowered.failures[op]): lowered.failures[op] for op in asserts}
        self.errors = list(meanings.values())  # the output `error` counts them from 1
        self._declare_control()
        self.inputs = {value: self._input(value, values) for value in lowered.scalars}
        returned = function.body.terminator.operands
        self.results = list(self._outputs(lowered.results, iter(returned)))
        rams.declare(netlist.section("Local memories"))
        units = Units(values, datapaths, netlist.section("Results of shared operators"))
        self.operators = units.counts()

        writer = Datapaths(values, units, rams)
        controller = Controller(writer)
        end = controller.run(self._run, str(self._accepted), "main")
        outputs = [result for result in self.results if isinstance(result, Signal)]
        controller.load(netlist.section("Results"), outputs, returned, end)
        rams.connect()
        units.connect(netlist.section("Shared operators"))
        numbers = {meaning: number for number, meaning in enumerate(meanings, start=1)}
        checks = [(fails, numbers[_meaning(lowered.failures[op])]) for op, fails in writer.checks]
        self._write_state_machine(controller, end, checks)

        parts = self._preamble(function), _named_as_it_likes(netlist.text())
        needed = operators.definitions(instance.unit for instance in units.instances)
        self.text = "\n".join(filter(None, [*parts, needed]))
        self.ports = netlist.ports

    # What it costs

    def cycles(self, arguments: Mapping[Value, int] = {}) -> int | None:
        """How long `busy` is high. None if that depends on data, or on arguments not given."""
        return count_cycles(self._run, arguments)

    @property
    def pipelines(self) -> list[Pipeline]:
        return [
            Pipeline(part.op.location, body.ii, body.length, body.solution)
            for part in parts_of(self._run)
            if isinstance(part, Loop) and isinstance(body := part.body, Datapath) and body.ii
            if body.solution
        ]

    def memory_bits(self, *, external: bool) -> int:
        memories = (ram.memory for ram in self.ram_ports)
        return sum(m.depth * m.element.width for m in memories if m.is_external == external)

    # The interface

    def _declare_control(self) -> None:
        port = self._netlist.port
        for name, comment in ("clk", ""), ("rst", "synchronous"), ("start", "ignored while busy"):
            port("input  wire", name, 1, comment).read = 1
        port("output reg ", "busy", 1)
        port("output reg ", "done", 1, "for one cycle")
        meaning = "0, or one of the codes above" if self.errors else "always 0"
        self._error = port("output reg ", "error", max(len(self.errors).bit_length(), 1), meaning)
        self._entry = self._netlist.section("Arguments are read along with start")
        self._accepted = self._netlist.wire(self._entry, "accepted", 1, "start & ~busy")

    def _input(self, value: Value, values: Values) -> Signal:
        netlist = self._netlist
        port = netlist.port(
            "input  wire", argument_name(value), width_of(value), type_text(value.type)
        )
        if value.is_used:
            register = netlist.declare(self._entry, "reg", f"{port.name}_r", values.width(value))
            self._entry.load(register, port.bits(0, register.width), str(self._accepted))
            values.in_register(value, register)
        return port

    def _outputs(
        self, results: list[Memory | None], scalars: Iterator[Value]
    ) -> Iterator[Memory | Signal]:
        for number, memory in enumerate(results):
            if memory:
                yield memory
            else:
                value = next(scalars)
                comment = f"{type_text(value.type)}, from done until the next start"
                yield self._netlist.port("output reg ", f"result{number}", width_of(value), comment)

    def _write_state_machine(
        self, controller: Controller, end: End, checks: list[tuple[str, int]]
    ) -> None:
        """The first check to fail sets `error`, and in the next cycle all else stops."""
        netlist, error = self._netlist, self._error
        section, no_error = netlist.section("The state machine"), literal(0, error.width)
        for valid, following in controller.states:
            section.load(valid, following)
        stops, resets = end.signal, "rst"
        if checks:
            failed = netlist.wire(section, "failed", 1, f"busy & |{error}")
            stops, resets = f"({stops} | {failed})", f"rst | {failed}"
            codes = [(fails, literal(n, error.width)) for fails, n in checks]
            section.load(error, first_of(codes, no_error), f"~|{error}")
        for valid, _ in controller.states:
            section.load(valid, literal(0, valid.width), resets)
        section.load("busy", f"~rst & ({self._accepted} | busy & ~{stops})")
        section.load("done", f"~rst & {stops}")
        section.load(error, no_error, f"rst | {self._accepted}")

    def _preamble(self, function: func.Func) -> str:
        cycles = self.cycles()
        time = "Its time depends on its inputs" if cycles is None else f"It takes {cycles} cycles"
        lines = [f"The function @{function.symbol}, made by loopwright. {time}."]
        for number, error in enumerate(self.errors, start=1):
            lines.append(f"error {number}: {_meaning(error)}")
        wrapper = textwrap.TextWrapper(COLUMNS, initial_indent="// ", subsequent_indent="//     ")
        return "".join(wrapper.fill(ascii(line)[1:-1]) + "\n" for line in lines)


def _meaning(error: ExecutionError) -> str:
    message, location = error.diagnostic.message, error.diagnostic.location
    return f"{message}, at line {location.line}, column {location.column}" if location else message


def _named_as_it_likes(module: str) -> str:
    """Verilator would have a file named after its module, but the name is the user's to choose."""
    return (
        "/* verilator lint_save */ /* verilator lint_off DECLFILENAME */\n"
        f"{module}/* verilator lint_restore */\n"
    )
