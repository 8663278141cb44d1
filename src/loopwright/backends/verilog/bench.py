"""A test bench for one run of a design: its Verilog, and the files that it reads and writes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from loopwright.backends.calling import Argument, Array, dtype_of
from loopwright.ir.types import Type

from .design import Design
from .memories import Memory, Ram
from .netlist import INDENT, Section, Signal, dimension, literal
from .rams import declare_words

NAME = "lw_bench"
REPORT, WAVEFORM = "report.txt", "waveform.vcd"


class Reading(NamedTuple):
    """What a run left behind."""

    cycles: int
    error: int
    results: list[Argument]
    arrays: dict[Memory, Array]


class Bench:
    """All files lie in one folder, in which the simulator runs."""

    def __init__(self, design: Design, arguments: Sequence[Argument]) -> None:
        self.design = design
        given = dict(zip(design.parameters, arguments, strict=True))
        self.scalars = {
            port.name: int(_to_words(np.array(given[value], dtype_of(value.type))))
            for value, port in design.inputs.items()
        }
        self.arrays = {
            memory: np.array(given[memory.value])
            if memory.kind == "argument"
            else np.zeros(memory.shape, dtype_of(memory.element))
            for memory in design.memories
            if memory.is_external
        }
        external = [ram for ram in design.ram_ports if ram.memory.is_external]
        self.rams = {ram: f"ram${number}" for number, ram in enumerate(external)}

    def write(self, folder: Path, limit: int | None, *, has_waveform: bool) -> list[str]:
        """Write all inputs, and return the names of the Verilog files.

        A run that takes more than `limit` cycles is stopped, and leaves no report.
        """
        for ram, name in self.rams.items():
            words = np.zeros([axis.rows for axis in ram.memory.axes], np.uint64)
            part = _to_words(self._part(ram))
            words[tuple(map(slice, part.shape))] = part
            (folder / _file(name, "in")).write_text(
                "".join(f"{w:x}\n" for w in words.ravel().tolist())
            )
        lines = [f"module {NAME};", *(INDENT + line for line in self._body(limit, has_waveform))]
        (folder / "bench.v").write_text("\n".join([*lines, "endmodule\n"]))
        (folder / "design.v").write_text(self.design.text)
        return ["bench.v", "design.v"]

    def read(self, folder: Path) -> Reading:
        cycles, error, *scalars = (folder / REPORT).read_text().split()
        if int(error, 16):
            return Reading(int(cycles, 16), int(error, 16), [], {})
        for ram in self._written():
            text = (folder / _file(self.rams[ram], "out")).read_text()
            words = np.array([int(word, 16) for word in text.split()], np.uint64)
            words, part = words.reshape([axis.rows for axis in ram.memory.axes]), self._part(ram)
            part[...] = _from_words(_view(words, map(slice, part.shape)), ram.memory.element)
        results: list[Argument] = []
        for result, type_ in zip(self.design.results, self.design.result_types, strict=True):
            if isinstance(result, Memory):
                results.append(self.arrays[result])
            else:
                number = _from_words(np.array(int(scalars.pop(0), 16), np.uint64), type_).item()
                results.append(int(number) if isinstance(number, bool) else number)
        return Reading(int(cycles, 16), 0, results, self.arrays)

    def _part(self, ram: Ram) -> Array:
        """A view of the elements that are in one bank."""
        indices = (axis.indices(bank) for axis, bank in zip(ram.memory.axes, ram.bank, strict=True))
        return _view(self.arrays[ram.memory], indices)

    def _written(self) -> list[Ram]:
        return [ram for ram in self.rams if any(port.writes for port in self.design.ram_ports[ram])]

    def _body(self, limit: int | None, has_waveform: bool) -> Iterator[str]:
        """Its own names have a `$`, which those of the design's ports never do."""
        design = self.design
        for name, width, is_input in design.ports:
            first = literal(self.scalars.get(name, int(name == "rst")), width)
            yield (
                f"reg {dimension(width)}{name} = {first};"
                if is_input
                else f"wire {dimension(width)}{name};"
            )
        connections = ", ".join(f".{port.name}({port.name})" for port in design.ports)
        yield f"{design.name} {design.name} ({connections});"
        yield "always #5 clk = ~clk;"
        for ram, name in self.rams.items():
            section = Section("A RAM outside the design", [declare_words(ram, name)])
            section.statements.append(f'initial $readmemh("{_file(name, "in")}", {name});')
            for port in design.ram_ports[ram]:
                port.behave(section, name)
            yield from section.lines()
        if has_waveform:
            yield f'initial begin $dumpfile("{WAVEFORM}"); $dumpvars(1, {NAME}.{design.name}); end'
        yield from (
            "",
            "reg [63:0] cycles$ = 0;",
            "integer file$, at$;",
            "always @(posedge clk) begin",
        )
        yield from (INDENT + line for line in self._control(limit))
        yield "end"

    def _control(self, limit: int | None) -> Iterator[str]:
        yield from ("rst <= 0;", "start <= rst;", "if (!rst && busy) cycles$ <= cycles$ + 1;")
        if limit is not None:
            yield f"if (cycles$ > {literal(limit, 64)}) $finish;"
        yield "if (!rst && done) begin"
        for ram in self._written():
            name = self.rams[ram]
            yield f'  file$ = $fopen("{_file(name, "out")}", "w");'
            yield f"  for (at$ = 0; at$ < {ram.memory.depth}; at$ = at$ + 1)"
            yield f'    $fdisplay(file$, "%h", {name}[at$]);'
            yield "  $fclose(file$);"
        yield f'  file$ = $fopen("{REPORT}", "w");'
        outputs = [result.name for result in self.design.results if isinstance(result, Signal)]
        yield from (f'  $fdisplay(file$, "%h", {name});' for name in ("cycles$", "error", *outputs))
        yield from ("  $fclose(file$);", "  $finish;", "end")


def _view(array: Array, parts: Iterable[slice]) -> Array:
    """An array, even if it has no axes."""
    index: Any = (*parts, ...)
    return np.asarray(array[index])


def _file(ram: str, direction: str) -> str:
    return f"{ram.replace('$', '')}.{direction}"


def _unsigned(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(f"u{dtype.itemsize}")


def _to_words(array: Array) -> Array:
    return array.view(_unsigned(array.dtype))


def _from_words(words: Array, type_: Type) -> Array:
    dtype = dtype_of(type_)
    return words.astype(_unsigned(dtype)).view(dtype)
