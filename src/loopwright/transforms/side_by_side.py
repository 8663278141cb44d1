"""Choosing loops whose independent iterations run at once: on threads, in lanes, or interleaved.

These steps only check and mark a loop. The rewrites follow when the loops have been generated.
"""

from __future__ import annotations

from dataclasses import replace

from loopwright.analysis.nest import Mode, Nest

from .refusal import Refusal, ScheduleError
from .reorder import check_independent, require_positive

MAX_WIDTH = 1024


def parallelize(nest: Nest, loop: str) -> Nest:
    """Let threads share out a loop's iterations."""
    return _mark(nest, loop, Mode("threads"), f"parallelize {loop}")


def vectorize(nest: Nest, loop: str, width: int) -> Nest:
    """Run `width` iterations in the lanes of vectors. The loop may hold other loops."""
    return _mark(nest, loop, Mode("vector", width), f"vectorize {loop}")


def vectorize_reduction(nest: Nest, loop: str, width: int) -> Nest:
    """Like `vectorize`, for a loop whose iterations depend on each other only through totals.

    for j:                      for j step 8:
        s += x[j]       ->          shares[0:8] += x[j : j + 8]
                                s += sum(shares)

    That reorders the terms. Integers and `maximumf` do not mind; a float sum needs `reassoc`.
    A width of several registers makes as many independent chains.
    """
    return _mark(nest, loop, Mode("vector", width, shares_totals=True), f"vectorize {loop}")


def jam(nest: Nest, loop: str, factor: int) -> Nest:
    """Unroll a loop, and fuse the copies of the loops inside it."""
    return _mark(nest, loop, Mode("jam", factor), f"unroll and jam {loop}")


def _mark(nest: Nest, loop: str, mode: Mode, action: str) -> Nest:
    old = nest.loop(loop)
    if mode.width is not None:
        require_positive(mode.width, "number of iterations", action, old)
        if mode.width > MAX_WIDTH:
            cause = f"at most {MAX_WIDTH} iterations can run side by side"
            raise ScheduleError(action, Refusal(cause, old.location))
    if old.mode:
        raise ScheduleError(action, Refusal("it runs side by side already", old.location))
    if old.rewrite:
        raise ScheduleError(action, Refusal(f"it is {old.rewrite.label} already", old.location))
    if refusal := check_independent(nest, old, mode):
        raise ScheduleError(action, refusal)
    return nest.replaced(old, replace(old, mode=mode))
