"""The passes that reorder iterations by rewriting the IR: jamming, run-time tiles, processors."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.queries import outermost_affine_loops, outermost_loops, perfect_nest
from loopwright.dialects.base import types_of
from loopwright.dialects.func import Function
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.ir.types import INDEX
from loopwright.transforms.legalize import legalize
from loopwright.transforms.parametric_tile import tile_by_values
from loopwright.transforms.processors import map_to_processors, spread_over_grid
from loopwright.transforms.unroll_jam import unroll_and_jam

from .context import Context

GRID_AXIS = "new_processor_id_and_range"  # an op whose results are an id and the number of ids


def jam(function: Function, context: Context, unroll_jam_factor: int) -> None:
    for loop in outermost_affine_loops(function):
        with context.skipping_if_refused():
            unroll_and_jam(loop, unroll_jam_factor, context.memory_of(function), context.fast_math)
    legalize(function)


def tile(function: Function, context: Context, size_arguments: Sequence[int] | None) -> None:
    """By default the sizes are the function's first arguments, one for each loop of a band."""
    for loop in outermost_affine_loops(function):
        band = perfect_nest(loop)
        positions = (size_arguments or range(len(band)))[: len(band)]
        sizes = [_tile_size(function, position, loop) for position in positions]
        memory = context.memory_of(function)
        with context.skipping_if_refused():
            tile_by_values(band[: len(sizes)], sizes, memory, context.fast_math)
    legalize(function)


def _tile_size(function: Function, position: int, loop: ForLoop) -> Value:
    arguments = function.body.arguments
    if position >= len(arguments):
        message = f"too few tile sizes: the function has no argument {position}"
        raise LoopwrightError(message, loop.location)
    if arguments[position].type != INDEX:
        message = f"a tile size must be an index, and the function's argument {position} is not"
        raise LoopwrightError(message, loop.location)
    return arguments[position]


def spread(function: Function, context: Context, grid: Sequence[int]) -> None:
    for loop in outermost_loops(function):
        with context.skipping_if_refused():
            spread_over_grid(loop, grid, context.memory_of(function))
    legalize(function)


def map_to_given_ids(function: Function, context: Context) -> None:
    """Each top-level loop goes onto the grid whose axes stand ahead of it in its block."""
    for block in function.blocks():
        axes: list[Operation] = []
        for op in block:
            if op.name == GRID_AXIS and types_of(op.results) == [INDEX, INDEX]:
                axes.append(op)
            elif isinstance(op, ForLoop) and axes:
                ids, extents = zip(*(axis.results for axis in axes), strict=True)
                with context.skipping_if_refused():
                    map_to_processors(op, ids, extents, context.memory_of(function))
    legalize(function)
