"""One LLVM module in the making, with the parts of the runtime that it needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum
from itertools import count, islice
from typing import NamedTuple

from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import ExecutionError, Location

from . import runtime
from .writer import METADATA, Operand

DETAILS = 4  # the word of a call's record at which a failure's values begin: see runtime/status.ll


class Status(IntEnum):
    """How a call ended. A positive status is the number of a `Failure`, counted from one."""

    OK = 0
    INTERRUPTED = -1
    MISFIT = -2  # nothing ran: an array does not have the form that its memref needs
    OVERLAP = -3  # nothing ran: this code is right only for arguments that do not overlap


class Failure(NamedTuple):
    """A place at which a run can stop, and how to word that."""

    error: Callable[..., ExecutionError]  # one of those in `calling`
    op_name: str
    location: Location | None
    # For each further argument of `error`: None for one value, a length for a list, or a text.
    arguments: tuple[int | str | None, ...]

    def explain(self, details: Sequence[int]) -> ExecutionError:
        values = iter(details)

        def argument(form: int | str | None) -> object:
            if form is None:
                return next(values)
            return form if isinstance(form, str) else list(islice(values, form))

        op = Operation(self.op_name, location=self.location)
        return self.error(op, *map(argument, self.arguments))


class Unit:
    def __init__(self) -> None:
        self.numbers = count()
        self.failures: list[Failure] = []
        self.detail_count = 0  # the most values that any failure records
        self.is_polled = False
        self.globals: dict[str, Operand] = {}  # by the symbols that MLIR gives them
        self.runtime: set[str] = set()  # the parts of it that are used
        self._lines: list[str] = []

    def add(self, text: str) -> None:
        """A definition, or a declaration, which may be repeated."""
        self._lines.append(text)

    def text(self, triple: str | None = None) -> str:
        """Given a target, the text defines the runtime that it uses; otherwise it declares it."""
        lines = [*self._lines]
        for part in sorted(self.runtime):
            if triple:
                lines += runtime.definitions(part, triple).splitlines()
            else:
                lines += runtime.declarations(part).values()
        declared = {line: None for line in lines if line.startswith("declare")}  # each only once
        defined = [line for line in lines if line not in declared]
        return "\n".join([*defined, *declared, METADATA, ""])
