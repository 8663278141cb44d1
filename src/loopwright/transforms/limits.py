"""How large a loop we analyse for a pass, and how much work isl may spend on it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import islpy as isl

from loopwright.analysis.domain import work_limit
from loopwright.analysis.queries import loops_by_depth
from loopwright.ir.core import Operation

from .refusal import Refusal, ScheduleError

MAX_OPS = 2000
MAX_DEPTH = 12
MAX_ISL_OPERATIONS = 5_000_000


def check_size(loop: Operation) -> Refusal | None:
    if len(loop.walk()) > MAX_OPS or len(loops_by_depth(loop)) >= MAX_DEPTH:
        return Refusal(f"the loop has more than {MAX_OPS} ops or {MAX_DEPTH} levels", loop.location)
    return None


@contextmanager
def within_limits(loop: Operation, action: str) -> Iterator[None]:
    """Refuse the action if isl cannot do it in a fixed amount of work."""
    try:
        with work_limit(MAX_ISL_OPERATIONS):
            yield
    except isl.Error:
        cause = "analysing the loop takes too long"
        raise ScheduleError(action, Refusal(cause, loop.location)) from None


def checked_within_limits(loop: Operation, check: Callable[[], Refusal | None]) -> Refusal | None:
    """The verdict of a check, or a refusal if isl cannot reach one in that amount of work."""
    try:
        with within_limits(loop, "check this loop"):
            return check()
    except ScheduleError as error:
        return error.refusal
