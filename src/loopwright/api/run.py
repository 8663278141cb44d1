"""Runs a function on either back end, leaving its arguments as they were, and times it."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from loopwright.backends.calling import Argument, Array, argument_name
from loopwright.backends.interpreter import interpret
from loopwright.backends.interpreter.machine import Machine
from loopwright.dialects import builtin, func
from loopwright.ir.diagnostics import Diagnostic, ExecutionError

Backend = Literal["native", "interpreter", "verilog"]


@dataclass(frozen=True)
class Settings:
    on: Backend = "native"
    optimize: bool = True
    threads: int | None = None  # None is all usable cores
    fast_math: bool = False

    @property
    def reference(self) -> Settings:
        """The source as it stands, which an optimized run is checked and timed against."""
        on = "interpreter" if self.on == "verilog" else self.on
        return Settings(on, optimize=False, threads=1)


@dataclass(frozen=True)
class Outcome:
    """What a run returned, and its arrays as it left them, by their parameters' names."""

    results: list[Argument]
    arrays: dict[str, Array]
    seconds: float
    cycles: int = 0  # that the interpreter spent in hardware pipelines
    globals: dict[str, Array] = field(default_factory=dict)  # those that the interpreter used


class Program:
    """A function that is ready to run."""

    def __init__(self, module: builtin.Module, function: func.Func, settings: Settings) -> None:
        self.function = function
        self.remarks: Sequence[Diagnostic] = ()
        self._call: Callable[[list[Argument]], list[Any]]
        self._source: Program | None = None
        self._machine = Machine()  # that of the latest run, if it is interpreted
        if settings.on == "native":
            self._compile(module, settings)
            return
        if settings.optimize:
            self._source = Program(module, function, settings.reference)
            module = self._optimized(module, settings)
        self._call = lambda arguments: interpret(module, function.symbol, arguments, self._machine)

    def _compile(self, module: builtin.Module, settings: Settings) -> None:
        from .compile import compile

        compiled = compile(
            module,
            self.function.symbol,
            threads=settings.threads,
            fast_math=settings.fast_math,
            optimize=settings.optimize,
        )
        count = len(self.function.function_type.results)

        def call(arguments: list[Argument]) -> list[Any]:
            returned = compiled(*arguments)
            return [returned] if count == 1 else list(returned or ())

        self._call, self.remarks = call, compiled.remarks

    def _optimized(self, module: builtin.Module, settings: Settings) -> builtin.Module:
        from loopwright.optimizer.driver import Options, optimize

        module = module.clone()
        options = Options(threads=settings.threads or 1, fast_math=settings.fast_math)
        self.remarks = optimize(module, options)
        return module

    def run(self, arguments: Sequence[Argument]) -> Outcome:
        """Run on copies of `arguments`, which therefore never overlap."""
        if self._source is None:
            return self._run(arguments)
        # Optimized IR may lose an access that fails, or fail sooner. Native code has guards for
        # that; in the interpreter the source itself says whether there is an error, and which.
        in_order = self._source.run(arguments)
        try:
            return self._run(arguments)
        except ExecutionError:
            return in_order

    def _run(self, arguments: Sequence[Argument]) -> Outcome:
        copies = [x.copy() if isinstance(x, np.ndarray) else x for x in arguments]
        self._machine = Machine()
        start = time.perf_counter()
        results = self._call(copies)
        seconds = time.perf_counter() - start
        named = zip(map(argument_name, self.function.body.arguments), copies, strict=True)
        arrays = {name: x for name, x in named if isinstance(x, np.ndarray)}
        globals_ = {op.symbol: memory.buffer for op, memory in self._machine.globals.items()}
        return Outcome(results, arrays, seconds, self._machine.cycles, globals_)


def best_times(
    programs: Sequence[Program], arguments: Sequence[Argument], patience: float = 1.0
) -> list[float]:
    """The shortest run of each program, in seconds. They take turns, so that drift in the
    machine's speed falls on all alike: for `patience` seconds, and three rounds at least."""
    rounds: list[list[float]] = []
    deadline = time.perf_counter() + patience
    while len(rounds) < 3 or time.perf_counter() < deadline:
        rounds.append([program.run(arguments).seconds for program in programs])
    return [min(times) for times in zip(*rounds, strict=True)]
