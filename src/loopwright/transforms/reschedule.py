"""Applying steps to one loop of the IR, for callers that want no other change to it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.domain import Parameters
from loopwright.analysis.extraction import extract
from loopwright.analysis.nest import Loop, Nest
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation

from .generation.generate import generate, require_movable
from .limits import check_size, within_limits
from .refusal import Refusal, ScheduleError

Steps = Callable[[Nest, Loop], Nest]  # given the nest, and the loop in it that was asked about


def reschedule(loop: ForLoop, memory: MemoryModel, action: str, steps: Steps) -> None:
    """If `steps` are refused, or return the nest that they were given, the IR stays as it is."""
    with within_limits(loop, action), named_bounds(loop):
        nest, root = read_loop(loop, memory, action)
        require_movable(nest, action)
        if (new := steps(nest, root)) is not nest:
            generate(new)


def read_loop(
    loop: Operation, memory: MemoryModel, action: str, parameters: Parameters | None = None
) -> tuple[Nest, Loop]:
    """The verbatim nest of a loop, and the loop in it."""
    if refusal := check_size(loop):
        raise ScheduleError(action, refusal)
    nest = extract([loop], memory, verbatim=True, parameters=parameters)
    root = next((node for node in nest.body if isinstance(node, Loop)), None)
    if root is None:
        cause = "the loop does nothing, or its bounds are not linear"
        raise ScheduleError(action, Refusal(cause, loop.location))
    return nest, root


@contextmanager
def named_bounds(loop: ForLoop) -> Iterator[None]:
    """Compute bounds such as `n * m` ahead of the loop, unless it is still there afterwards."""
    previous, properties, operands = loop.previous, dict(loop.properties), loop.operands
    if all(loop.lower + loop.upper):
        yield
        return
    counter = loop.counter()
    loop.set_range(counter.starts, counter.stops)
    try:
        yield
    finally:
        if loop.block:
            loop.properties = properties
            loop.set_operands(operands)
            while loop.previous and loop.previous is not previous:
                loop.previous.erase()
