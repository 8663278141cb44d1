"""What a compilation leaves for the disk cache, and its form there: JSON, then object code.

A location is kept as its number among those of the source's ops. So code that has only moved in its
file is found again, and its messages point at the new lines.
"""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from loopwright.backends import calling
from loopwright.backends.native.interface import Interface
from loopwright.backends.native.unit import Failure
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import Diagnostic, Location


class Artifact(NamedTuple):
    object_code: bytes
    interface: Interface
    remarks: list[Diagnostic]


class Places:
    """The locations in a module, numbered."""

    def __init__(self, module: Operation) -> None:
        found = [op.location for op in module.walk()]
        self.locations = list(dict.fromkeys([None, *found]))
        self._numbers = {location: number for number, location in enumerate(self.locations)}
        self.pattern = list(map(self.number, found))

    def number(self, location: Location | None) -> int:
        return self._numbers.get(location, 0)


def encode(artifact: Artifact, places: Places) -> bytes:
    def remark(it: Diagnostic) -> list[object]:
        return [it.severity, it.message, places.number(it.location), list(map(remark, it.notes))]

    failures, first_result, written, runtime = artifact.interface
    head = {
        "failures": [
            [error.__name__, name, places.number(location), arguments]
            for error, name, location, arguments in failures
        ],
        "interface": [first_result, sorted(written), sorted(runtime)],
        "remarks": list(map(remark, artifact.remarks)),
    }
    return json.dumps(head).encode() + b"\n" + artifact.object_code


def decode(contents: bytes, places: Places) -> Artifact:
    def remark(fields: list[Any]) -> Diagnostic:
        severity, message, place, notes = fields
        return Diagnostic(severity, message, places.locations[place], tuple(map(remark, notes)))

    line, _, object_code = contents.partition(b"\n")
    head = json.loads(line)
    failures = tuple(
        Failure(getattr(calling, error), name, places.locations[place], tuple(arguments))
        for error, name, place, arguments in head["failures"]
    )
    first_result, written, runtime = head["interface"]
    interface = Interface(failures, first_result, frozenset(written), frozenset(runtime))
    return Artifact(object_code, interface, list(map(remark, head["remarks"])))
