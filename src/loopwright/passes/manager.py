"""Runs a pipeline: finds the ops that each pass applies to, times it and verifies its work."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from time import perf_counter
from typing import NamedTuple

from loopwright.dialects import verify
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import VerifyError, note

from .context import Context
from .pipeline import ANY_ANCHOR, Invocation, Nested, Pipeline
from .registry import Pass

Observer = Callable[[str, Pass, Operation], None]  # told "before" or "after" a pass on an op


class Timings:
    """Seconds by activity, in the order in which the activities first began."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def measure(self, activity: str) -> Iterator[None]:
        start = perf_counter()
        try:
            yield
        finally:
            self.seconds[activity] = self.seconds.get(activity, 0) + perf_counter() - start

    def __str__(self) -> str:
        total = sum(self.seconds.values())
        rows = [
            f"{seconds:10.4f} ({seconds / total:6.1%})  {activity}"
            for activity, seconds in [*self.seconds.items(), ("total", total)]
        ]
        return "\n".join(["Execution time report, in seconds", *rows])


class PassManager(NamedTuple):
    context: Context
    timings: Timings
    observe: Observer
    verify_each: bool = True

    def run(self, pipeline: Pipeline, op: Operation) -> None:
        for element in pipeline:
            if isinstance(element, Nested):
                for child in _children(op, element.anchor):
                    self.run(element.pipeline, child)
            else:
                for target in _targets(op, element.pass_):
                    self._run_pass(element, target)

    def _run_pass(self, invocation: Invocation, op: Operation) -> None:
        pass_, options = invocation
        module, _, function = pass_.implementation.rpartition(".")
        self.observe("before", pass_, op)
        with self.timings.measure(pass_.flag):
            getattr(import_module(f".{module}", __package__), function)(op, self.context, **options)
        if self.verify_each:
            with self.timings.measure("verify"):
                _verify_after(pass_, op)
        self.observe("after", pass_, op)


def _children(op: Operation, anchor: str) -> list[Operation]:
    children = [child for block in op.blocks() for child in block]
    if anchor == ANY_ANCHOR:
        return [child for child in children if child.is_isolated]
    return [child for child in children if child.name == anchor]


def _targets(op: Operation, pass_: Pass) -> list[Operation]:
    if not pass_.anchors or op.name in pass_.anchors:
        return [op]
    return [inner for inner in op.walk() if inner.name in pass_.anchors]


def _verify_after(pass_: Pass, op: Operation) -> None:
    try:
        verify(op)
    except VerifyError as error:
        fault = error.diagnostic
        blame = note(f"the input was valid, so this is a bug in the pass '{pass_.flag}'")
        raise VerifyError(fault.message, fault.location, *fault.notes, blame) from None
