"""Vectorizing loops as they stand in the IR: which of them, and whether dependences allow it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.carried import reduction_in
from loopwright.analysis.dependence import carried_dependences
from loopwright.analysis.domain import Facts
from loopwright.analysis.queries import loops_by_depth
from loopwright.analysis.statement import Temporary
from loopwright.dialects import affine
from loopwright.dialects.memref.layouts import type_of
from loopwright.ir.core import Operation

from ..limits import within_limits
from ..refusal import Refusal, ScheduleError, carrying
from ..reschedule import read_loop
from .lanes import Lanes, PlainAccess, check_lanes
from .loop import widen_loop


class VectorOptions(NamedTuple):
    width: int
    axis: int | None = None  # the only one that lanes may run along; 0 is the last
    reductions: bool = False  # let each lane gather its share of a carried reduction
    may_reassociate: bool = False


def vectorize_nests(
    root: Operation, memory: MemoryModel, options: VectorOptions
) -> list[ScheduleError]:
    """Vectorize one of the loops around each statement. Returns why others could not be.

    Loops whose lanes are neighbours in memory come first, and among those the innermost.
    The caller must `legalize`.
    """
    levels = reversed(loops_by_depth(root))
    loops = [loop for level in levels for loop in level if isinstance(loop, affine.For)]
    settled: set[Operation] = set()  # the loops that are, hold or lie in a vectorized one
    errors = []
    for lanes in sorted((Lanes(loop, may_scatter=True) for loop in loops), key=_is_scattered):
        if lanes.loop in settled:
            continue
        relatives = [*lanes.loop.ancestors(), *lanes.loop.walk()]
        try:
            vectorize_if_legal(lanes, memory, options)
            settled.update(relatives)
        except ScheduleError as error:
            errors.append(error)
    return errors


def vectorize_if_legal(lanes: Lanes, memory: MemoryModel, options: VectorOptions) -> None:
    """Raises a ScheduleError, and changes nothing, if running in lanes could change a result."""
    loop, action = lanes.loop, f"vectorize {lanes.loop.iv.name or 'this loop'}"
    found = [reduction_in(loop, i, options.may_reassociate) for i in range(len(loop.inits))]
    if found and not options.reductions:
        raise ScheduleError(action, Refusal("it carries a value", loop.location))
    if None in found:
        cause = "it carries a value that is not a reduction whose terms may be reordered"
        raise ScheduleError(action, Refusal(cause, loop.location))
    refusal = check_lanes(lanes) or _check_axis(lanes, options.axis)
    if refusal := refusal or _check_memory(loop, memory, options.width, action):
        raise ScheduleError(action, refusal)
    widen_loop(lanes, options.width, Facts(), [each for each in found if each])


def _check_axis(lanes: Lanes, axis: int | None) -> Refusal | None:
    for op in _varying_accesses(lanes) if axis is not None else ():
        if type_of(op.memref).rank - 1 - (lanes.axis(op) or 0) != axis:
            return Refusal("this access runs along another axis than was asked for", op.location)
    return None


def _check_memory(loop: affine.For, memory: MemoryModel, width: int, action: str) -> Refusal | None:
    with within_limits(loop, action):
        nest, root = read_loop(loop, memory, action)
        for found in carried_dependences(nest, root, within=width):
            if not isinstance(found.source_access.buffer, Temporary):  # those are the reductions
                return carrying(found, root.name, loop.location)
    return None


def _is_scattered(lanes: Lanes) -> bool:
    return any(lanes.walk(op) != "row" for op in _varying_accesses(lanes))


def _varying_accesses(lanes: Lanes) -> Iterator[PlainAccess]:
    return (op for op in lanes.loop.walk() if isinstance(op, PlainAccess) and lanes.varies(op))
