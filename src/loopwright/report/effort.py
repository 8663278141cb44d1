"""A limit on the work that goes into any one part of an explanation."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import islpy as isl

from loopwright.analysis.domain import work_limit

T = TypeVar("T")

MAX_ISL_OPERATIONS = 4_000_000


def if_quick(analysis: Callable[..., T], *arguments: object) -> T | None:
    """None if it takes too long. Calls within one share its allowance."""
    try:
        with work_limit(MAX_ISL_OPERATIONS):
            return analysis(*arguments)
    except isl.Error:
        return None
