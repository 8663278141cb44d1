"""`lw.circuit`: MLIR or a jitted function in; Verilog, and a callable that simulates it, out."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from loopwright.backends import calling
from loopwright.backends.verilog.simulate import Simulation
from loopwright.dialects import builtin, func
from loopwright.frontend.overflow import Hazards
from loopwright.ir.diagnostics import UsageError

from . import crossing
from .compile import extract_entry
from .hardware import Hardware, target
from .jit import JitFunction, Specialization
from .prepared import COMPILING


class Circuit(Hardware):
    """Call it like its function. That simulates it, and leaves the cycles in `last_run`."""

    last_run: Simulation | None = None

    def __call__(self, /, *arguments: Any) -> Any:
        return self._enter(arguments)

    def _enter(self, arguments: Sequence[Any]) -> Any:
        checked = calling.check_arguments(self.function, arguments)
        names = map(calling.argument_name, self.function.body.arguments)
        arrays = {n: x for n, x in zip(names, checked, strict=True) if isinstance(x, np.ndarray)}
        ports = self.design.ram_ports.items()
        written = {
            ram.memory.name: arrays[ram.memory.name]
            for ram, each in ports
            if ram.memory.kind == "argument" and any(port.writes for port in each)
        }
        self._check_separate(arrays, written)
        self.last_run = run = self.simulate(checked)
        if run.error:
            raise run.error.with_traceback(None)
        for name, array in written.items():
            array[...] = run.arrays[name]
        own = {id(run.arrays[name]): array for name, array in arrays.items()}
        results = [own.get(id(result), result) for result in run.results]
        return results[0] if len(results) == 1 else tuple(results) or None

    def _check_separate(self, arrays: dict[str, Any], written: dict[str, Any]) -> None:
        where = self.function.location
        for first, second in combinations(arrays, 2):
            if {first, second} & written.keys() and np.shares_memory(arrays[first], arrays[second]):
                message = f"%{first} and %{second} overlap, but a circuit gives each its own RAM"
                raise calling.ArgumentError(message, where)
        for name, array in written.items():
            if not array.flags.writeable:
                raise calling.ArgumentError(f"%{name} is read-only, but is written", where)


class _JitCircuit(Circuit):
    source: JitFunction
    specialization: Specialization

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        kinds, parts, originals = crossing.take_apart(self.source.definition, arguments, keywords)
        if kinds != self.specialization.kinds:
            message = "the arguments' types differ from the circuit's, or their strides do"
            raise calling.ArgumentError(message, self.function.location)
        return self.specialization.run(parts, originals, self._enter)


def circuit(
    source: str | builtin.Module | JitFunction,
    /,
    *arguments: Any,
    entry: str | None = None,
    multipliers: int | None = None,
    library: str | os.PathLike[str] | None = None,
    optimize: bool = True,
    fast_math: bool = False,
) -> Circuit:
    """Make a Verilog module for a function, with the shapes of `arguments`.

    A jitted function needs all its arguments. For MLIR a tuple may stand for an array, and the
    shape of one that is None, or left out, is inferred. `library` is a TOML file of operators.
    """
    if multipliers is not None and not (isinstance(multipliers, int) and multipliers >= 1):
        raise UsageError(f"the number of multipliers must be at least 1, not {multipliers!r}")
    fpga = target(multipliers, None if library is None else os.fspath(library))
    if not isinstance(source, JitFunction):
        function = extract_entry(source, entry)
        if len(arguments) > len(function.body.arguments):
            calling.check_arguments(function, arguments)  # says how many it takes
        given = {
            p: x for p, x in zip(function.body.arguments, arguments, strict=False) if x is not None
        }
        return Circuit(function, given, fpga, optimize=optimize, fast_math=fast_math)

    kinds, parts, _ = crossing.take_apart(source.definition, arguments, {})
    specialization = Specialization(
        source.definition, kinds, source.recipe, Hazards.assert_arithmetic
    )
    parts += specialization.arrays
    function, recipe = _scheduled(specialization), source.recipe
    given = dict(
        zip(function.body.arguments, calling.check_arguments(function, parts), strict=True)
    )
    optimize = optimize and recipe.optimize and recipe.steps is None
    made = _JitCircuit(
        function, given, fpga, optimize=optimize, fast_math=fast_math or recipe.fast_math
    )
    made.source, made.specialization = source, specialization
    return made


def _scheduled(specialization: Specialization) -> func.Func:
    """The function after the steps that its author chose, which take the optimizer's place."""
    prepared = specialization.prepared
    module = prepared.input(is_circuit=True)
    if prepared.recipe.steps:
        from loopwright.optimizer.driver import optimize

        with COMPILING:
            optimize(module, replace(prepared.options(), is_circuit=True))
    return calling.find_entry(module, f"@{prepared.source.symbol}")
