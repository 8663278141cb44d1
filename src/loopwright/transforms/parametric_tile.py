"""Tiling by sizes that are known only at run time.

A product of a variable and a size is not affine, so this rewrites the IR and not a nest.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

import islpy as isl

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.carried import reduction_in
from loopwright.analysis.queries import perfect_nest
from loopwright.dialects import affine
from loopwright.dialects.counter import Counter
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX

from .coalesce import check_threading
from .new_order import Instances, check_new_order
from .refusal import Refusal, ScheduleError
from .remainder import check_step

ZERO, ONE = Linear.of(0), Linear.of(1)


class _Axis(NamedTuple):
    """What a loop's variable ranges over in the whole band, and how that is cut into tiles."""

    start: Linear
    last: Linear  # no less than the variable ever is
    stride: Linear  # from one tile to the next
    tiles: Linear


def tile_by_values(
    band: Sequence[ForLoop],
    sizes: Sequence[Value],
    memory: MemoryModel,
    may_reassociate: bool = False,
) -> None:
    """Tile perfectly nested loops. A size counts iterations, and one below 1 is taken as 1.

    for i in range(n):              for a in range(ceil(n / s)):
        for j in range(i):    ->        for b in range(ceil((n - 1) / t)):
            S(i, j)                         for i in range(a * s, min(a * s + s, n)):
                                                for j in range(b * t, min(b * t + t, i)):
                                                    S(i, j)

    The sizes must be defined ahead of the band. Afterwards affine ops may need `legalize`.
    """
    if refusal := check_tiling(band, memory, may_reassociate):
        raise ScheduleError("tile these loops", refusal)
    outermost, builder = band[0], Builder.before(band[0])
    axes: dict[Value, _Axis] = {}
    for loop, size in zip(band, sizes, strict=True):
        axes[loop.iv] = _axis(loop.counter(builder), size, axes)

    tile_loops: list[ForLoop] = []
    carried, firsts = list(outermost.inits), []
    for loop, axis in zip(band, axes.values(), strict=True):
        tiles = loop.like(builder, [ZERO], [axis.tiles], 1, carried)
        tiles.attributes.clear()
        tile_loops.append(tiles)
        carried, builder = tiles.iter_args, Builder(tiles.body, location=loop.location)
        firsts.append(axis.start + tiles.counter(builder).product(Linear.of(tiles.iv), axis.stride))
    for old, new in zip(outermost.results, tile_loops[0].results, strict=True):
        old.replace_uses(new)
    for outer, inner in pairwise([*tile_loops, builder.add(outermost)]):
        if inner is outermost:
            outermost.set_inits(outer.iter_args)
        outer.finish(inner.results)
    for loop, axis, first in zip(band, axes.values(), firsts, strict=True):
        counter = loop.counter()
        lower = [first, *counter.starts] if _varies(loop, band) else [first]
        loop.set_range(lower, [first + axis.stride, *counter.stops])


def check_tiling(
    band: Sequence[ForLoop], memory: MemoryModel, may_reassociate: bool = False
) -> Refusal | None:
    """With sizes unknown, no dependence may run backwards in any of the loops."""
    outermost = band[0]
    if list(band) != perfect_nest(outermost)[: len(band)]:
        return Refusal("they are not perfectly nested", outermost.location)
    for loop in band:
        if refusal := _check_range(loop, band):
            return refusal
    if len(band) == 1:
        return None
    for outer, inner in pairwise(band):
        if refusal := check_threading(outer, inner, outermost):
            return refusal
    if not all(reduction_in(outermost, s, may_reassociate) for s in range(len(outermost.results))):
        cause = "they carry a value that is no reduction, or needs --fast-math"
        return Refusal(cause, outermost.location)

    def backwards(source: Instances, target: Instances) -> isl.Map:
        return reduce(or_, (source.at(loop.iv).lex_gt_map(target.at(loop.iv)) for loop in band))

    return check_new_order(band, memory, backwards)


def _check_range(loop: ForLoop, band: Sequence[ForLoop]) -> Refusal | None:
    if loop.iv.type != INDEX or loop.is_unsigned:
        return Refusal("this loop does not count in a signed index", loop.location)
    if loop is not band[0] and isinstance(loop, affine.For) and loop.may_divide_by_zero:
        cause = "this loop's bounds divide, which could fail ahead of the loops around it"
        return Refusal(cause, loop.location)
    if _varies(loop, band):
        slopes = [form and form.stride(o.iv) for form in loop.lower + loop.upper for o in band]
        if loop.constant_step != 1 or None in slopes:
            cause = "this loop's range changes with a loop around it, and has steps or quotients"
            return Refusal(cause, loop.location)
    return check_step(loop)


def _varies(loop: ForLoop, band: Sequence[ForLoop]) -> bool:
    return any(outer.iv in loop.control for outer in band)


def _axis(counter: Counter, size: Value, outer: dict[Value, _Axis]) -> _Axis:
    if outer.keys().isdisjoint(counter.loop.control):
        start, stop, trips = counter.start, counter.stop, counter.trips
    else:
        start = counter.maximum([-_greatest(-form, outer) for form in counter.starts])
        stop = counter.minimum([_greatest(form, outer) for form in counter.stops])
        trips = counter.maximum([stop - start, ZERO])
    length = counter.maximum([counter.minimum([counter.read(size), trips]), ONE])
    tiles = counter.quotient(trips + length - 1, length)
    return _Axis(start, stop - 1, counter.product(length, counter.step), tiles)


def _greatest(form: Linear, outer: dict[Value, _Axis]) -> Linear:
    """An upper bound of a form, whatever the outer loops' variables are."""
    ends = {
        iv: axis.last if form.terms.get(iv, 0) > 0 else axis.start for iv, axis in outer.items()
    }
    return form.substitute(ends)
