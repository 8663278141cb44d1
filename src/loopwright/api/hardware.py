"""A function as a circuit, to write out, to cost and to simulate."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from loopwright.backends import calling
from loopwright.backends.calling import Argument
from loopwright.backends.verilog.design import Design, Pipeline
from loopwright.backends.verilog.lower import SEPARATE_RAMS
from loopwright.backends.verilog.simulate import Simulation, Simulator, simulate
from loopwright.backends.verilog.specialize import specialize
from loopwright.backends.verilog.synthesis import Synthesis, synthesize
from loopwright.dialects import builtin, func
from loopwright.ir.core import Value
from loopwright.ir.diagnostics import Diagnostic
from loopwright.targets.fpga import DEFAULT_MULTIPLIERS, MULTIPLIES, Fpga
from loopwright.targets.operators import read_library
from loopwright.transforms.approximate.rewrite import approximate_functions
from loopwright.transforms.canonicalize import canonicalize
from loopwright.transforms.fast_math import allow_fast_math
from loopwright.transforms.loopschedule.budget import within_budget

from .prepared import COMPILING
from .samples.data import Shape, complete_sizes

if TYPE_CHECKING:
    from loopwright.report.explanation import Explanation


class Cost(NamedTuple):
    cycles: int | None  # None if they depend on data, or on an integer that was not given
    operators: dict[str, int]  # how many units there are of each kind, such as "mulf f32"
    local_bits: int  # of the RAMs inside the module
    external_bits: int  # of those that it has ports for
    pipelines: list[Pipeline]


class Hardware:
    """A function, with fixed shapes, as a Verilog module."""

    def __init__(
        self,
        function: func.Func,
        given: Mapping[Value, Argument | Shape],
        fpga: Fpga | None = None,
        *,
        optimize: bool = True,
        fast_math: bool = False,
    ) -> None:
        """Sizes that are not `given` are inferred. The function is left as it is."""
        module, fpga = function.parent, fpga or Fpga()
        assert isinstance(module, builtin.Module)
        self.function, self.fpga = function, fpga
        with COMPILING:
            self.sizes = complete_sizes(module, function, given)
            self._numbers = {p.index: n for p in given if isinstance(n := self.sizes.get(p), int)}
            self._build(module, optimize, fast_math)
            if optimize and (shareable := _made_shareable(fpga, self.design)):
                self.fpga = shareable
                self._build(module, optimize, fast_math)
                message = "gave multipliers a latency of 1, to share them and keep to the budget"
                self.remarks.append(Diagnostic("remark", message, function.location))

    def _build(self, module: builtin.Module, optimize: bool, fast_math: bool) -> None:
        copies: dict[Value, Value] = {}
        entry = calling.find_entry(module.clone(copies), f"@{self.function.symbol}")
        specialize(entry, {copies[parameter]: size for parameter, size in self.sizes.items()})
        if fast_math:
            allow_fast_math(entry)
        if approximate_functions(entry):  # as far as flags allow; they have no other circuit
            canonicalize(entry)
        self.remarks = _optimize(entry, self.fpga) if optimize else []
        self.design = Design(entry, within_budget(self.fpga.library, entry))

    @property
    def verilog(self) -> str:
        """The module, and after it those of its operators."""
        return self.design.text

    @property
    def cost(self) -> Cost:
        design = self.design
        cycles = design.cycles({design.parameters[i]: n for i, n in self._numbers.items()})
        local, external = (design.memory_bits(external=flag) for flag in (False, True))
        return Cost(cycles, design.operators, local, external, design.pipelines)

    def synthesize(self, progress: Callable[[str], object] = lambda line: None) -> Synthesis:
        """Its size and clock rate on an ECP5. This needs the `synth` extra, and takes minutes."""
        return synthesize(self.design, progress)

    def explain(self, synthesis: Synthesis | None = None) -> Explanation:
        """Its cycles, operators and memories, and what limits each pipeline."""
        from loopwright.report.circuits import report_circuit
        from loopwright.report.explanation import Explanation

        facts = self.design, self.cost.cycles, self.remarks, synthesis
        return Explanation([report_circuit(self.function, self.fpga, *facts)])

    def simulate(
        self,
        arguments: Sequence[object],
        simulator: Simulator | None = None,
        *,
        waveform: bool = False,
    ) -> Simulation:
        """Run on copies of the arguments. By default the simulator is the one that ends sooner."""
        checked = calling.check_arguments(self.function, arguments)
        for parameter, array in zip(self.function.body.arguments, checked, strict=True):
            if isinstance(array, np.ndarray) and array.shape != (built := self.sizes[parameter]):
                assert isinstance(built, tuple)
                wanted, given = map(calling.spell_shape, (built, array.shape))
                problem = f"must have shape {wanted}, which the circuit was made for, not {given}"
                raise calling.argument_error(parameter, problem)
        return simulate(self.design, checked, simulator, waveform=waveform)

    def __repr__(self) -> str:
        return f"<circuit for @{self.function.symbol}>"


def target(multipliers: int | None = None, library: str | None = None) -> Fpga:
    return Fpga(multipliers or DEFAULT_MULTIPLIERS, read_library(library))


def _made_shareable(fpga: Fpga, design: Design) -> Fpga | None:
    """Units of latency 0 are never shared. If that breaks the budget, they get a register."""
    circuits = fpga.library.circuits
    products = [n for kind, n in design.operators.items() if kind.split()[0] in MULTIPLIES]
    instant = [mnemonic for mnemonic in MULTIPLIES if circuits[mnemonic].latency == 0]
    if sum(products) <= fpga.multipliers or not instant:
        return None
    registered = {mnemonic: circuits[mnemonic]._replace(latency=1) for mnemonic in instant}
    return replace(fpga, library=replace(fpga.library, circuits={**circuits, **registered}))


def _optimize(function: func.Func, fpga: Fpga) -> list[Diagnostic]:
    """The one call to the optimizer. `function` has static shapes, no calls and its own module."""
    from loopwright.optimizer.hardware.designer import design_for_fpga

    return design_for_fpga(function, SEPARATE_RAMS, fpga)
