"""The passes that change the order of a nest's iterations."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from typing import Literal

from loopwright.analysis.nest import Loop, Nest, band, loops
from loopwright.analysis.queries import outermost_affine_loops
from loopwright.dialects import affine
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import UsageError
from loopwright.targets.cpu import KIB
from loopwright.transforms import interchange, sink, skew, tile
from loopwright.transforms.distribute import distribute_fully
from loopwright.transforms.fusion.greedy import Policy, fuse_loops
from loopwright.transforms.fusion.private import FastMemory
from loopwright.transforms.legalize import legalize
from loopwright.transforms.parallelize import Parallelizer
from loopwright.transforms.refusal import Refusal, ScheduleError
from loopwright.transforms.reschedule import Steps, reschedule
from loopwright.transforms.tile_sizes import fitting_size

from .context import Context

DEFAULT_TILE_SIZE = 4  # for the loops that `tile-sizes` does not reach, as upstream


def tile_bands(
    function: Operation,
    context: Context,
    cache_size: int,
    separate: bool,
    tile_size: int | None,
    tile_sizes: Sequence[int],
) -> None:
    def steps(nest: Nest, root: Loop) -> Nest:
        names = [loop.name for loop in band(root)]
        if tile_sizes and not tile_size:
            sizes: Iterable[int] = chain(tile_sizes, repeat(DEFAULT_TILE_SIZE))
        else:
            sizes = repeat(tile_size or fitting_size(nest, band(root), cache_size * KIB))
        within = nest.names().fresh(f"{root.name}.inner")
        nest = tile.tile(nest, dict(zip(names, sizes, strict=False)))
        return tile.separate_full_tiles(nest, within) if separate else nest

    _each_nest(function, context, "tile this nest", steps)


def strip_mine_and_sink(
    function: Operation, context: Context, size: int, depth: int | None
) -> None:
    def steps(nest: Nest, root: Loop) -> Nest:
        targets = [
            loop.name
            for loop in loops(*root.body)
            if nest.depth(loop) == depth or (depth is None and not loops(*loop.body))
        ]
        if not targets:
            cause = "there is no inner loop to sink into"
            raise ScheduleError(f"strip-mine and sink {root.name}", Refusal(cause, root.location))
        return tile.strip_mine_and_sink(nest, root.name, size, *targets)

    _each_nest(function, context, "strip-mine and sink this loop", steps)


def permute(function: Operation, context: Context, permutation_map: Sequence[int]) -> None:
    count = len(permutation_map)
    if not count or sorted(permutation_map) != list(range(count)):
        raise UsageError(
            "option 'permutation-map' must hold each of 0 to n - 1 once, as 1,2,0 does"
        )

    def steps(nest: Nest, root: Loop) -> Nest:
        names = [loop.name for loop in band(root)[-count:]]
        if len(names) < count:
            cause = f"it is not a perfect nest of {count} loops"
            raise ScheduleError("permute this nest", Refusal(cause, root.location))
        order = [names[permutation_map.index(place)] for place in range(count)]
        return nest if order == names else interchange.permute(nest, *order)

    _each_band(function, context, "permute this nest", steps)


def sink_sequential(function: Operation, context: Context) -> None:
    def steps(nest: Nest, root: Loop) -> Nest:
        return sink.sink_sequential(nest, root.name)

    _each_band(function, context, "sink the sequential loops of this nest", steps)


def skew_loops(function: Operation, context: Context, depth: int, by: int, factor: int) -> None:
    if by >= depth:
        raise UsageError(f"option 'by' must be less than 'depth', which is {depth}")

    def steps(nest: Nest, root: Loop) -> Nest:
        for name in [loop.name for loop in loops(root) if factor and nest.depth(loop) == depth]:
            nest = skew.skew(nest, name, nest.path(nest.loop(name))[by].name, factor)
        return nest

    _each_nest(function, context, "skew this nest", steps)


def skew_bodies(function: Operation, context: Context, shifts: Sequence[int]) -> None:
    if not shifts:
        raise UsageError("option 'shifts' is needed: a number for each op of a body with an effect")

    def steps(nest: Nest, root: Loop) -> Nest:
        delays = skew.delays_by_op(root, shifts)
        return skew.shift(nest, root.name, delays) if len(set(shifts)) > 1 else nest

    def innermost_matches(loop: affine.For) -> list[affine.For]:
        inside = [each for op in outermost_affine_loops(loop) for each in innermost_matches(op)]
        return inside or [loop] * (len(skew.effects_in(loop)) == len(shifts))

    action, roots = "shift the body of this loop", []
    for loop in outermost_affine_loops(function):
        roots += (matches := innermost_matches(loop))
        if not matches:
            cause = f"no body in this nest has just {len(shifts)} ops with an effect"
            context.explain(action, [Refusal(cause, loop.location)])
    _each_nest(function, context, action, steps, roots)


def distribute(function: Operation, context: Context) -> None:
    def steps(nest: Nest, root: Loop) -> Nest:
        return distribute_fully(nest, root.name)

    _each_nest(function, context, "distribute this nest", steps)


def fuse(
    function: Operation,
    context: Context,
    fast_mem_space: int | None,
    local_buf_threshold: int,
    maximal: bool,
    mode: Literal["greedy", "producer", "sibling"],
) -> None:
    fast = None if fast_mem_space is None else FastMemory(fast_mem_space, local_buf_threshold * KIB)
    for remark in fuse_loops(function, context.memory_of(function), Policy(mode, maximal, fast)):
        context.remark(remark)
    legalize(function)


def fuse_all(function: Operation, context: Context, test_loop_fusion_utilities: bool) -> None:
    if test_loop_fusion_utilities:
        fuse(function, context, None, 0, maximal=True, mode="greedy")


def parallelize(
    function: Operation, context: Context, max_nested: int | None, parallel_reductions: bool
) -> None:
    parallelizer = Parallelizer(context.memory_of(function), parallel_reductions, max_nested)
    for remark in parallelizer.run(function):
        context.remark(remark)
    legalize(function)


def _each_nest(
    function: Operation,
    context: Context,
    action: str,
    steps: Steps,
    roots: Sequence[affine.For] | None = None,
) -> None:
    for loop in outermost_affine_loops(function) if roots is None else roots:
        with context.skipping_if_refused():
            reschedule(loop, context.memory_of(function), action, steps)
    legalize(function)


def _each_band(function: Operation, context: Context, action: str, steps: Steps) -> None:
    """Bands of two loops or more, at any depth. A refusal for one does not hold up the others."""

    def for_all(nest: Nest, root: Loop) -> Nest:
        for name in _band_starts(root):
            with context.skipping_if_refused():
                nest = steps(nest, nest.loop(name))
        return nest

    _each_nest(function, context, action, for_all)


def _band_starts(loop: Loop) -> list[str]:
    *outer, last = band(loop)
    inside = [name for node in last.body if isinstance(node, Loop) for name in _band_starts(node)]
    return [loop.name, *inside] if outer else inside
