"""Giving the loops within a tile a second version, with constant bounds, for the full tiles."""

from __future__ import annotations

from collections.abc import Mapping

from loopwright.analysis.queries import outermost_loops
from loopwright.dialects import affine
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Constraint, Linear

from ..remainder import linear_bounds


def version_full_tile(top: affine.For, sizes: Mapping[Operation, int]) -> None:
    """`sizes` has the generated loops that count from 0 up to at most a tile size.

    for i in range(min(4, n - 4 * t)):  ->  if n - 4 * t >= 4: for i in range(4): ...
        ...                                 else: for i in range(min(4, n - 4 * t)): ...
    """
    tests: dict[Linear, None] = {}
    box: dict[Value, int] = {}
    filled = []
    for loop in _within_tile(top, sizes):
        lower, upper = linear_bounds(loop)
        slack = [
            _least(form, box) for form in (*(-f for f in lower), *(f - sizes[loop] for f in upper))
        ]
        if loop.step == 1 and all(_is_testable(form, top) for form in slack):
            tests |= {form: None for form in slack if form.terms}
            filled.append(loop)
        box[loop.iv] = sizes[loop]
    if not tests:
        return
    branch = Builder.before(top).add(affine.If.build([*map(Constraint, tests)], has_else=True))
    for block, version in zip(branch.blocks(), (top, top.clone()), strict=True):
        builder = Builder(block, location=top.location)
        builder.add(version)
        builder.add(affine.Yield.build())
    for loop in filled:
        loop.set_range([Linear.of(0)], [Linear.of(sizes[loop])])


def _within_tile(top: affine.For, sizes: Mapping[Operation, int]) -> list[affine.For]:
    match outermost_loops(top):
        case [affine.For() as inner] if inner in sizes:
            return [top, *_within_tile(inner, sizes)]
    return [top]


def _least(form: Linear, box: Mapping[Value, int]) -> Linear:
    """Its value in the corner of the tile where it is least, as far as it is linear."""
    for value, size in box.items():
        if slope := form.stride(value):
            form = form.substitute({value: Linear.of(0 if slope > 0 else size - 1)})
    return form


def _is_testable(form: Linear, top: affine.For) -> bool:
    """Whether `form >= 0` can be asked ahead of the tile, and may hold."""
    return not any(map(top.defines, form.values())) if form.terms else form.constant >= 0
