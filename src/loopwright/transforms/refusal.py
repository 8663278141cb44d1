"""Why a transformation was not applied: the place, the cause and the evidence."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from loopwright.analysis.forms import Forms
from loopwright.dialects import memref
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Block, Value
from loopwright.ir.diagnostics import Diagnostic, Location, LoopwrightError, note
from loopwright.ir.linear import Linear

if TYPE_CHECKING:
    from loopwright.analysis.dependence import Dependence
    from loopwright.analysis.statement import Access

    from .schedule import Attempt

REVERSALS = {
    "flow": "a value would be read before it is written",
    "anti": "a value would be overwritten before it is read",
    "output": "two writes to one element would change places",
}


@dataclass(frozen=True)
class Refusal:
    cause: str
    location: Location | None
    dependence: Dependence | None = None

    def as_remark(self, action: str) -> Diagnostic:
        return ScheduleError(action, self).as_remark()

    def notes(self) -> tuple[Diagnostic, ...]:
        """The two accesses of the dependence, in iterations in which they collide."""
        if not (found := self.dependence):
            return ()
        source, target, parameters = found.collision()
        given = f", when {assignments(parameters)}" if parameters else ""
        first = describe_access(found.source_access, source, parameters)
        if found.is_exact:
            second = f"then {describe_access(found.target_access, target, parameters)}{given}"
        else:
            second = (
                "could not prove that it is apart from this: "
                f"{describe_access(found.target_access, target, parameters)}{given}"
            )
        return (
            note(first, found.source_access.op.location),
            note(second, found.target_access.op.location),
        )


class ScheduleError(LoopwrightError):
    """A transformation was asked for that could change a result, or does not apply."""

    def __init__(self, action: str, refusal: Refusal) -> None:
        super().__init__(f"cannot {action}: {refusal.cause}", refusal.location, *refusal.notes())
        self.refusal = refusal
        self.refused: Attempt | None = None  # if it was one of a schedule's
        self.account: str | None = None  # the text for someone who took the step in Python

    def __str__(self) -> str:
        return self.account or super().__str__()

    def add_help(self, advice: str) -> None:
        self.account = f"{self}\n  help: {advice}"

    def __reduce__(self) -> tuple[object, ...]:
        """Another process gets the text. The evidence points into this one's IR."""
        refusal = Refusal(self.refusal.cause, self.refusal.location)
        return type(self), ("", refusal), {"diagnostic": self.diagnostic, "account": self.account}

    def as_remark(self) -> Diagnostic:
        error = self.diagnostic
        return Diagnostic("remark", error.message, error.location, error.notes)


def reversal(dependence: Dependence, location: Location | None) -> Refusal:
    """The refusal of an order in which a dependence would run backwards."""
    cause = REVERSALS[dependence.kind]
    return Refusal(
        cause if dependence.is_exact else cause.replace("would", "might"), location, dependence
    )


def carrying(dependence: Dependence, loop: str, location: Location | None) -> Refusal:
    """The refusal to run side by side the iterations of a loop that carries a dependence."""
    verb = "depend" if dependence.is_exact else "may depend"
    return Refusal(f"iterations of {loop} {verb} on each other", location, dependence)


def describe_access(
    access: Access, iteration: Mapping[Value, int], parameters: Mapping[Value, int]
) -> str:
    who = describe_iteration(iteration, parameters) if iteration else "this"
    verb = "writes" if access.is_write else "reads"
    if access.buffer is None:
        return f"{who} may {verb[:-1]} any memory"
    name = access.buffer.name or "the memref"
    if access.coordinates is None:
        return f"{who} {verb} somewhere in {name}"
    if not (access.coordinates and isinstance(access.buffer, Value)):
        return f"{who} {verb} {name}"  # a scalar, to the user
    numbers = {value: Linear.of(n) for value, n in {**iteration, **parameters}.items()}
    place = [
        form.substitute(numbers).spell(value_name) if form else "?" for form in access.coordinates
    ]
    return f"{who} {verb} {name}[{', '.join(place)}]"


def describe_iteration(iteration: Mapping[Value, int], parameters: Mapping[Value, int]) -> str:
    numbers = {value: Linear.of(n) for value, n in {**iteration, **parameters}.items()}
    values = {each: _users_variable(each).substitute(numbers) for each in iteration}
    return f"({', '.join(f'{value_name(v)}={n.spell(value_name)}' for v, n in values.items())})"


def _users_variable(counter: Value) -> Linear:
    """Python's `for i in range(n, 0, -1)` counts upwards, and computes its `i` from the counter."""
    loop = counter.owner.parent if isinstance(counter.owner, Block) else None
    if isinstance(loop, ForLoop) and loop.location:
        for op in loop.body:
            name = op.results[0].name if len(op.results) == 1 else None
            is_alike = name and re.fullmatch(rf"{re.escape(name)}(_\d+)?", counter.name or "")
            is_in_header = is_alike and op.location and op.location.line == loop.location.line
            if is_in_header and counter in (form := Forms().of(op.result)).values():
                return form
    return Linear.of(counter)


def assignments(values: Mapping[Value, int]) -> str:
    return ", ".join(f"{value_name(value)}={number}" for value, number in values.items())


def value_name(value: Value) -> str:
    op = value.op
    if value.name is None and isinstance(op, memref.Dim):
        return f"dim({value_name(op.memref)}, {op.constant_axis})"
    return value.name or (f"<line {op.location.line}>" if op and op.location else "<unnamed>")
