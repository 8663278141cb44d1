"""Vectorizing a recurrence in which each element needs its neighbours to the left and above."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from loopwright.analysis.dependence import carried_dependences
from loopwright.analysis.nest import Loop, Nest, Rewrite, leaves, loops
from loopwright.dialects import affine
from loopwright.dialects.loops import ForLoop

from .refusal import Refusal, ScheduleError, carrying
from .reorder import require_positive
from .vectorize.wave import vectorize_wave

MAX_LAG = 8  # columns; with more, the corners that run without vectors grow too large


def wavefront(nest: Nest, loop: str, width: int) -> Nest:
    """Run `width` rows in the lanes of vectors, each just far enough behind the row above.

    for i:                                  for i step 8:
        for j:                        ->        for j:
            D[i, j] = f(D[i - 1, j],                in lane r: D[i + r, j - r] = ...
                        D[i, j - 1])
    """
    outer, action = nest.loop(loop), f"vectorize {loop} as a wave"
    require_positive(width, "number of rows", action, outer)
    if outer.rewrite:
        raise ScheduleError(action, Refusal(f"it is {outer.rewrite.label} already", outer.location))
    lag = _least_lag(nest, outer, width, action)
    label, recheck = f"run as a wave of {width} rows", partial(_recheck, width, lag)
    rewrite = Rewrite(label, partial(_apply, nest, width, lag), recheck)
    return nest.replaced(outer, replace(outer, rewrite=rewrite))


def _recheck(width: int, lag: int, nest: Nest, outer: Loop) -> None:
    action = f"keep {outer.name} a wave"
    if _least_lag(nest, outer, width, action) > lag:
        cause = "its rows would have to run further apart; take this step first"
        raise ScheduleError(action, Refusal(cause, outer.location))


def _least_lag(nest: Nest, outer: Loop, width: int, action: str) -> int:
    if cause := _obstacle(nest, outer):
        raise ScheduleError(action, Refusal(cause, outer.location))
    depth, lag = nest.depth(outer), 1
    for found in carried_dependences(nest, outer, width):
        rows, columns = found.vector[depth : depth + 2]
        if rows != 1 or columns is None or -columns >= MAX_LAG:
            raise ScheduleError(action, carrying(found, outer.name, outer.location))
        lag = max(lag, 1 - columns)
    return lag


def _obstacle(nest: Nest, outer: Loop) -> str | None:
    inner, *others = outer.body
    if others or not isinstance(inner, Loop) or loops(*inner.body):
        return "it must hold just one loop, which holds no other"
    if outer.mode or inner.mode or inner.rewrite:
        return "it has a step that writes it out already"
    group, depth = leaves(inner), nest.depth(outer)
    accesses = [(leaf, access) for leaf in group for access in leaf.statement.accesses]
    for leaf, write in accesses:
        if not write.is_write or leaf.is_intermediate(write):
            continue
        slopes = [[leaf.slope(form, d) for form in write.forms] for d in (depth, depth + 1)]
        if not write.is_exact or not _is_row_and_column(*slopes):
            return "each iteration must write an element of its own, next to the last one's"
        for _, other in accesses:
            if other is write or not other.may_alias(write, nest.memory):
                continue
            pairs = zip(write.forms, other.forms, strict=False)
            is_near = other.is_exact and not any((first - second).terms for first, second in pairs)
            if other.is_write or other.op.operands[:1] != write.op.operands[1:2] or not is_near:
                return "an array must have one store, and loads at fixed distances from it"
    return None


def _is_row_and_column(down: list[int | None], across: list[int | None]) -> bool:
    if len(down) < 2 or down[-1] != 0 or across[-1] not in (1, -1):
        return False
    return [s for s in down if s != 0] in ([1], [-1]) and all(s == 0 for s in across[:-1])


def _apply(nest: Nest, width: int, lag: int, loop: ForLoop) -> None:
    assert isinstance(loop, affine.For)
    vectorize_wave(loop, width, lag, nest.memory)
