"""Dividing a loop into whole groups of iterations and what is left, for unrolling and vectors."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.domain import Facts
from loopwright.dialects import affine
from loopwright.ir.builder import Builder
from loopwright.ir.linear import Linear


def linear_bounds(loop: affine.For) -> tuple[list[Linear], list[Linear]]:
    """The lower and upper bounds of a loop that was built from forms."""
    lower, upper = [f for f in loop.lower if f], [f for f in loop.upper if f]
    assert (len(lower), len(upper)) == (len(loop.lower), len(loop.upper))
    return lower, upper


def only_group(loop: affine.For, size: int, facts: Facts) -> Linear | None:
    """Where a group of `size` iterations starts that holds all of the loop's, if one does.

    In a tile that is zero, whatever the bounds: neighbouring rows of a triangle then line up.
    """
    lower, _ = linear_bounds(loop)
    starts = [Linear.of(0)] * (loop.step == 1) + lower * (len(lower) == 1 or loop.step == 1)
    for start in starts:
        offset = Linear.of(loop.iv) - start
        if facts.proves(loop.body, offset, -offset + (size - 1) * loop.step):
            return start
    return None


def peel_remainder(loop: affine.For, size: int) -> tuple[affine.For, Linear]:
    """Leave `loop` the iterations past its last whole group of `size`.

    Returns a loop over the starts of the groups, which has an empty body and stands just ahead,
    and the first iteration that is left.
    """
    builder, (lower, upper) = Builder.before(loop), linear_bounds(loop)
    start, end = extreme(builder, affine.Max, lower), extreme(builder, affine.Min, upper)
    stride = loop.step * size
    last_starts = [bound - (stride - loop.step) for bound in upper]
    groups = builder.add(affine.For.build(lower, last_starts, stride))
    groups.iv.name = loop.iv.name
    rest = start + (end - start).ceildiv(loop.step) // size * stride
    loop.set_bounds([start, rest], upper)  # `rest` is below `start` if the range is reversed
    return groups, rest


def extreme(
    builder: Builder, kind: type[affine.Min | affine.Max], forms: Sequence[Linear]
) -> Linear:
    return forms[0] if len(forms) == 1 else Linear.of(builder.add(kind.build(forms)).result)
