"""Simulates a function's circuit, which must agree with the interpreter and its own forecast."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from agreement import assert_same_bits, outcome
from oracles import tool

from loopwright.api.hardware import Hardware
from loopwright.api.samples.data import complete_arguments
from loopwright.backends.calling import find_entry
from loopwright.backends.interpreter import interpret
from loopwright.dialects import parse
from loopwright.targets.fpga import Fpga
from loopwright.targets.operators import parse_library


def lint(verilog):
    """What Verilator objects to, with all its warnings on."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "design.v").write_text(verilog)
        command = [tool("verilator"), "--lint-only", "-Wall", "design.v"]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr


class Simulated:
    """Call it with arguments of the shapes that it was made for, or with none for made-up ones.

    It returns the simulation, once that has given the interpreter's results or its kind of error.
    """

    def __init__(self, text, *arguments, library="", optimize=False, multipliers=4):
        tool("iverilog")
        self.module = parse(text)
        self.function = function = find_entry(self.module)
        self.arguments = arguments or complete_arguments(self.module, function, {})
        given = dict(zip(function.body.arguments, self.arguments, strict=True))
        fpga = Fpga(multipliers, parse_library(library))
        self.hardware = Hardware(function, given, fpga, optimize=optimize)
        self.verilog, self.cost = self.hardware.verilog, self.hardware.cost
        assert lint(self.verilog) == ""

    def __call__(self, *arguments, simulator="icarus"):
        arguments = arguments or self.arguments
        run = self.hardware.simulate(arguments, simulator)
        expected = outcome(lambda x: interpret(self.module, self.function.symbol, x), arguments)
        assert bool(run.error) == isinstance(expected, str), run.error or expected
        if not run.error:
            for pair in zip([*run.results, *run.arrays.values()], expected, strict=True):
                assert_same_bits(*pair)
            assert run.predicted in (None, run.cycles)
        return run


def integers(*shape):
    return np.random.default_rng(0).integers(1, 100, shape, dtype=np.int32)
