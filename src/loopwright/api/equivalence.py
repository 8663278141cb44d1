"""Runs two versions of a function on the same made-up inputs, in search of a difference."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr, suppress
from dataclasses import dataclass, replace
from itertools import zip_longest

from loopwright.backends.calling import Argument, UnknownMeaningError
from loopwright.dialects import builtin, func, memref, vector
from loopwright.dialects.symbols import symbol_of
from loopwright.ir.diagnostics import Diagnostic, ExecutionError, LoopwrightError, note

from .check import allows_fast_math, compare
from .run import Outcome, Program, Settings
from .samples.data import complete_arguments, spell_arguments
from .samples.sizes import HIGHEST

# The largest open size, and whether data has both signs. The first to differ is shown.
TRIALS = ((0, False), (1, False), (2, True), (7, False), (HIGHEST, False), (HIGHEST, True))


@dataclass(frozen=True)
class Comparison:
    function: func.Func  # the original
    inputs: int = 0  # on which the versions were compared
    difference: str | None = None
    obstacle: str | None = None  # why there was no such input
    notes: tuple[Diagnostic, ...] = ()

    def error(self, headline: str) -> LoopwrightError:
        return LoopwrightError(
            f"{headline}: {self.difference}", self.function.location, *self.notes
        )

    def warning(self) -> Diagnostic:
        message = f"@{self.function.symbol} was not checked: {self.obstacle}"
        return Diagnostic("warning", message, self.function.location)


def compare_versions(
    original: func.Func, changed: func.Func, where: str, *, exact: bool = True, seed: int = 0
) -> Comparison:
    """`where` tells the original's values from the others in a message, as in "before the pass".

    An input on which the original fails proves nothing: MLIR gives that run no meaning.
    """
    if original.function_type != changed.function_type:
        return Comparison(original, obstacle="the two versions have different types")
    first, second = _Version(original), _Version(changed)
    if first.needs_interpreter or second.needs_interpreter:
        first.needs_interpreter = second.needs_interpreter = True
    exact = exact and not allows_fast_math(first.module)
    inputs, obstacle = 0, "it has no results and no arrays"
    try:
        for arguments, description in _inputs(original, first.module, seed):
            try:
                expected, expected_text = first.run(arguments)
            except ExecutionError as error:
                obstacle = error.diagnostic.message
                continue
            try:
                actual, text = second.run(arguments)
            except UnknownMeaningError:
                raise
            except ExecutionError as error:
                fault = error.diagnostic
                notes = note(description), note(fault.message, fault.location)
                return Comparison(original, inputs, f"it fails, but not {where}", notes=notes)
            renamed = dict(zip(expected.arrays, actual.arrays.values(), strict=True))
            actual = replace(actual, arrays=renamed)
            verdict = compare(original, actual, expected, exact=exact, where=where)
            difference = verdict.difference or (
                _printed_difference(text, expected_text, where) if exact else None
            )
            if difference:
                return Comparison(original, inputs, difference, notes=(note(description),))
            inputs += bool(verdict.compared or text)
    except LoopwrightError as error:
        obstacle = error.diagnostic.message
    return Comparison(original, inputs, obstacle=None if inputs else obstacle)


class _Version:
    """A function as it stands: compiled if it can be, since fixed sizes may be large."""

    def __init__(self, function: func.Func) -> None:
        assert isinstance(function.parent, builtin.Module)
        self.function, self.module = function, function.parent
        # Only the interpreter shows what was printed, and what became of globals.
        self.needs_interpreter = any(
            isinstance(op, vector.Print) or (isinstance(op, memref.Global) and not op.is_read_only)
            for op in self.module.walk()
        )
        self._program: Program | None = None

    def run(self, arguments: Sequence[Argument]) -> tuple[Outcome, str]:
        """The outcome, and what was printed."""
        self._program = self._program or self._prepare()
        with redirect_stderr(io.StringIO()) as printed:
            return self._program.run(arguments), printed.getvalue()

    def _prepare(self) -> Program:
        settings = Settings(optimize=False, threads=1)
        if not self.needs_interpreter:
            with suppress(LoopwrightError):
                return Program(self.module, self.function, settings)
        return Program(self.module, self.function, replace(settings, on="interpreter"))


def _inputs(
    function: func.Func, module: builtin.Module, seed: int
) -> Iterator[tuple[list[Argument], str]]:
    if not (parameters := function.body.arguments):
        yield [], "it takes no input"
        return
    for number, (ceiling, is_signed) in enumerate(TRIALS):
        arguments = complete_arguments(module, function, {}, seed + number, ceiling, is_signed)
        data = f"{'signed' if is_signed else 'positive'} data from seed {seed + number}"
        spelled = spell_arguments(zip(parameters, arguments, strict=True))
        yield arguments, f"the input is {spelled}, with {data}"


def _printed_difference(actual: str, expected: str, where: str) -> str | None:
    lines = zip_longest(actual.split("\n"), expected.split("\n"), fillvalue="")
    for number, (ours, theirs) in enumerate(lines, 1):
        if ours != theirs:
            return f"line {number} of what it prints is {ours!r}, but {theirs!r} {where}"
    return None


def functions_of(module: builtin.Module) -> dict[tuple[str, ...], func.Func]:
    """Those that have bodies, by their paths. A module without a name goes by its position."""
    found: dict[tuple[str, ...], func.Func] = {}
    modules = [op for op in module.body if isinstance(op, builtin.Module)]
    for op in module.body:
        if isinstance(op, func.Func) and not op.is_declaration:
            found[op.symbol,] = op
    for position, inner in enumerate(modules):
        name = symbol_of(inner) or str(position)
        found |= {(name, *path): function for path, function in functions_of(inner).items()}
    return found
