"""From text to a verified module, and back."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from loopwright.ir.core import Operation, Region
from loopwright.ir.diagnostics import Location, Source
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from .builtin import Module
from .registry import find_dialect
from .verifier import verify


def parse(text: str, name: str = "<input>", *, allow_unregistered: bool = True) -> Module:
    """Read and verify a program. Messages call it `name`."""
    return read(Source(text, name), allow_unregistered=allow_unregistered)


def read(
    source: Source, start: int = 0, end: int | None = None, *, allow_unregistered: bool = True
) -> Module:
    """Read and verify `source.text[start:end]`. Locations count from the top of the source."""
    with collector_paused():
        block = Parser(source, find_dialect, allow_unregistered, start, end).file()
        if isinstance(block.first, Module) and block.first is block.last:
            module = block.first.detach()
        else:
            module = Module.create(regions=[Region([block])])
            module.location = Location(source, start)
        verify(module)
    return module


def to_text(
    op: Operation, *, generic: bool = False, local_scope: bool = False, keep_names: bool = False
) -> str:
    """The op as mlir-opt would print it, or with `keep_names`, under the values' own names.

    Maps and sets get aliases, unless `local_scope` is set or the op lies inside another.
    """
    with collector_paused():
        return Printer(op, generic=generic, local_scope=local_scope, keep_names=keep_names).text()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Nearly all that is allocated here stays alive, so looking for garbage only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
