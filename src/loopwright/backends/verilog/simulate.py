"""Runs a design in Icarus Verilog or in Verilator."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from loopwright.backends.calling import Argument, Array
from loopwright.ir.diagnostics import ExecutionError, LoopwrightError

from . import bench
from .design import Design
from .programs import run_program

Simulator = Literal["icarus", "verilator"]

PROGRAMS: dict[Simulator, tuple[str, ...]] = {
    "icarus": ("iverilog", "vvp"),
    "verilator": ("verilator", "make"),
}
# Icarus starts at once, and Verilator first builds a program that runs far faster. That pays from
# about this many cycles times operators.
MAX_ICARUS_WORK = 500_000


class Simulation(NamedTuple):
    results: list[Argument]
    arrays: dict[str, Array]  # by name, each memref argument as the run left it
    error: ExecutionError | None  # if a check failed; then there are no results
    cycles: int
    predicted: int | None
    simulator: Simulator
    waveform: bytes | None  # in the VCD format


def simulate(
    design: Design,
    arguments: Sequence[Argument],
    simulator: Simulator | None = None,
    *,
    waveform: bool = False,
) -> Simulation:
    """Run once on checked arguments, which are left as they are."""
    pairs = zip(design.parameters, arguments, strict=True)
    predicted = design.cycles({value: each for value, each in pairs if isinstance(each, int)})
    simulator = _choose(simulator, (predicted or 0) * (1 + sum(design.operators.values())))
    test = bench.Bench(design, arguments)
    with tempfile.TemporaryDirectory(prefix="loopwright-") as name:
        folder, limit = Path(name), None if predicted is None else min(2 * predicted + 100, 1 << 62)
        files = test.write(folder, limit, has_waveform=waveform)
        for command in _commands(simulator, files, has_waveform=waveform):
            run_program(command, folder, command[0])
        try:
            reading = test.read(folder)
        except (FileNotFoundError, ValueError):
            message = "the simulation did not end, or left bits undefined; this is a fault of ours"
            raise LoopwrightError(message) from None
        trace = (folder / bench.WAVEFORM).read_bytes() if waveform else None
    error = design.errors[reading.error - 1] if reading.error else None
    arrays = {m.name: array for m, array in reading.arrays.items() if m.kind == "argument"}
    return Simulation(reading.results, arrays, error, reading.cycles, predicted, simulator, trace)


def _choose(wanted: Simulator | None, work: int) -> Simulator:
    order: list[Simulator] = [wanted] if wanted else list(PROGRAMS)
    for simulator in reversed(order) if work > MAX_ICARUS_WORK else order:
        if all(map(shutil.which, PROGRAMS[simulator])):
            return simulator
    missing = {"icarus": "Icarus Verilog is not", "verilator": "Verilator is not"}
    package = "verilator make g++" if wanted == "verilator" else "iverilog"
    raise LoopwrightError(
        f"{missing[wanted] if wanted else 'no Verilog simulator is'} on the PATH; "
        f"on Debian or Ubuntu, run: sudo apt-get install {package}"
    )


def _commands(simulator: Simulator, files: list[str], *, has_waveform: bool) -> list[list[str]]:
    if simulator == "icarus":
        build = ["iverilog", "-g2005", "-s", bench.NAME, "-o", "simulation", *files]
        return [build, ["vvp", "-n", "simulation"]]
    build = ["verilator", "--binary", "--top-module", bench.NAME, "-Wno-fatal", "-o", "simulation"]
    build += ["-j", "0", "-MAKEFLAGS", "OPT_FAST=-O1 OPT_GLOBAL=-O0"]
    build += ["--trace", "--trace-depth", "2"] if has_waveform else []
    return [[*build, *files], ["obj_dir/simulation"]]
