"""Applying steps to one loop of the IR, for callers that want no other change to it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import islpy as isl

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.domain import Parameters, work_limit
from loopwright.analysis.extraction import extract
from loopwright.analysis.nest import Loop, Nest
from loopwright.analysis.queries import loops_by_depth
from loopwright.ir.core import Operation

from .generation.generate import generate, require_movable
from .refusal import Refusal, ScheduleError

MAX_OPS = 2000
MAX_DEPTH = 12
MAX_ISL_OPERATIONS = 5_000_000

Steps = Callable[[Nest, Loop], Nest]  # given the nest, and the loop in it that was asked about


def reschedule(loop: Operation, memory: MemoryModel, action: str, steps: Steps) -> None:
    """If `steps` are refused, or return the nest that they were given, the IR stays as it is."""
    with within_limits(loop, action):
        nest, root = read_loop(loop, memory, action)
        require_movable(nest, action)
        if (new := steps(nest, root)) is not nest:
            generate(new)


def read_loop(
    loop: Operation, memory: MemoryModel, action: str, parameters: Parameters | None = None
) -> tuple[Nest, Loop]:
    """The verbatim nest of a loop, and the loop in it."""
    if len(loop.walk()) > MAX_OPS or len(loops_by_depth(loop)) >= MAX_DEPTH:
        cause = f"the loop has more than {MAX_OPS} ops or {MAX_DEPTH} levels"
        raise ScheduleError(action, Refusal(cause, loop.location))
    nest = extract([loop], memory, verbatim=True, parameters=parameters)
    root = next((node for node in nest.body if isinstance(node, Loop)), None)
    if root is None:
        cause = "the loop does nothing, or its bounds are not linear"
        raise ScheduleError(action, Refusal(cause, loop.location))
    return nest, root


@contextmanager
def within_limits(loop: Operation, action: str) -> Iterator[None]:
    """Refuse the action if isl cannot do it in a fixed amount of work."""
    try:
        with work_limit(MAX_ISL_OPERATIONS):
            yield
    except isl.Error:
        cause = "analysing the loop takes too long"
        raise ScheduleError(action, Refusal(cause, loop.location)) from None
