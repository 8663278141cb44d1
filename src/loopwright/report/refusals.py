"""A refusal as a colleague would put it: pointing at the two accesses, with an example."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import NamedTuple

from loopwright.analysis.dependence import Dependence
from loopwright.dialects import memref
from loopwright.ir.diagnostics import Diagnostic, Location
from loopwright.transforms.refusal import Refusal, describe_access, describe_iteration

from .spelling import spell_value

_SUBSCRIPTED = re.compile(r"[\w.]+\[")
MAX_WIDTH = 200  # of a quoted line


class _Mark(NamedTuple):
    location: Location
    symbol: str
    label: str


def account_of(error: Diagnostic, refusal: Refusal | None, outermost: str | None = None) -> str:
    """`outermost` is the loop that the refused step would have moved out."""
    if found := refusal and refusal.dependence:
        accesses = found.source_access, found.target_access
        marks = [
            _Mark(place, *(("^", "written here") if access.is_write else ("~", "read here")))
            for access in accesses
            if (place := access.op.location)
        ]
        turn = f"; with {outermost} outermost {_turned(found)}" if outermost else ""
        lines = [*_quote(marks), f"{example_of(found)}{turn}."]
    else:
        lines = list(_quote([_Mark(error.location, "^", "")] if error.location else []))
    return "\n".join([error.message, *(indent(line, "  ") for line in lines)])


def example_of(found: Dependence) -> str:
    """Two iterations that collide, as in "(i=1) writes a[1] and (i=2) reads it"."""
    source, target, parameters = found.collision()
    first = describe_access(found.source_access, source, parameters)
    # That the arrays are large enough for these subscripts goes without saying.
    given = {value: n for value, n in parameters.items() if not isinstance(value.op, memref.Dim)}
    settings = ", ".join(f"{spell_value(value)}={number}" for value, number in given.items())
    when = f", when {settings}" if given else ""
    if not found.is_exact:
        second = describe_access(found.target_access, target, parameters)
        return f"{first} and {second}{when}, and we could not prove those apart"
    who = describe_iteration(target, parameters) if target else "a later statement"
    return f"{first} and {who} {'overwrites' if found.target_access.is_write else 'reads'} it{when}"


def _turned(found: Dependence) -> str:
    late = {"flow": "the read", "anti": "the write", "output": "the second write"}[found.kind]
    return f"{late} comes first"


def _quote(marks: Sequence[_Mark]) -> Iterator[str]:
    by_line: dict[tuple[str, int], list[_Mark]] = {}
    for mark in marks:
        by_line.setdefault((mark.location.source.name, mark.location.line), []).append(mark)
    for (name, number), group in by_line.items():
        yield f"{name.removeprefix(os.path.join(os.getcwd(), ''))}:{number}"
        yield from (f"  {line}" for line in _underline(sorted(group, key=lambda m: m.location[1])))


def _underline(marks: Sequence[_Mark]) -> Iterator[str]:
    """One line, over one mark or two. The last has its label beside it, the first below."""
    first, last = marks[0], marks[-1]
    start = first.location.offset - first.location.column + 1
    line = first.location.source.text[start : start + MAX_WIDTH].partition("\n")[0].rstrip()
    margin = len(line) - len(line.lstrip())
    left, right = (min(mark.location.column - 1, len(line)) for mark in (first, last))
    yield line[margin:]
    if left == right:
        label = last.label if first.label == last.label else "read and written here"
        yield f"{' ' * (left - margin)}{last.symbol * _width(line, left)} {label}".rstrip()
        return
    under = (first.symbol * _width(line, left)).ljust(right - left)[: right - left]
    yield f"{' ' * (left - margin)}{under}{last.symbol * _width(line, right)} {last.label}"
    yield f"{' ' * (left - margin)}{first.label}"


def _width(line: str, start: int) -> int:
    """Of the subscripted name at `start`, or else of the rest of the line."""
    if opening := _SUBSCRIPTED.match(line, start):
        depth = 1
        for position in range(opening.end(), len(line)):
            depth += {"[": 1, "]": -1}.get(line[position], 0)
            if not depth:
                return position + 1 - start
    return max(len(line) - start, 1)
