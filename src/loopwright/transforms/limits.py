"""How large a loop we analyse as a whole, and how much work isl may spend on it."""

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
MAX_ISL_OPERATIONS = 10_000_000  # about four times what LU factorization takes to optimize
TOO_SLOW = "analysing the loop takes too long"


def check_size(*loops: Operation) -> Refusal | None:
    """Several loops are taken together, as one nest."""
    size = sum(len(loop.walk()) for loop in loops)
    if size > MAX_OPS or any(len(loops_by_depth(loop)) >= MAX_DEPTH for loop in loops):
        cause = f"the loop has more than {MAX_OPS} ops or {MAX_DEPTH} levels"
        return Refusal(cause, loops[0].location)
    return None


@contextmanager
def within_limits(loop: Operation, action: str) -> Iterator[None]:
    """Refuse the action if isl cannot do it in a fixed amount of work."""
    try:
        with work_limit(MAX_ISL_OPERATIONS):
            yield
    except isl.Error:
        raise ScheduleError(action, Refusal(TOO_SLOW, loop.location)) from None


def checked_within_limits(loop: Operation, check: Callable[[], Refusal | None]) -> Refusal | None:
    """The verdict of a check, or a refusal if isl cannot reach one in that amount of work."""
    try:
        with within_limits(loop, "check this loop"):
            return check()
    except ScheduleError as error:
        return error.refusal
