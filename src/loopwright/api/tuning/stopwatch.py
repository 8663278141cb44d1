"""Timing calls on copies of the arguments, each call from the same contents."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

MIN_SECONDS = 0.01  # to spend on one timing, so that a short call is the best of many
PAGE = 4096


class Stopwatch:
    def __init__(self, arguments: Sequence[Any]) -> None:
        self._arguments = [_twin(each) if _is_writable(each) else each for each in arguments]
        pairs = zip(self._arguments, arguments, strict=True)
        self._twins = [(twin, original) for twin, original in pairs if twin is not original]

    def time(self, function: Callable[..., object]) -> float:
        """The seconds of the quickest call."""
        best, end = float("inf"), perf_counter() + MIN_SECONDS
        while best == float("inf") or perf_counter() < end:
            for twin, original in self._twins:
                twin[...] = original
            start = perf_counter()
            function(*self._arguments)
            best = min(best, perf_counter() - start)
        return best


def _is_writable(argument: object) -> bool:
    return isinstance(argument, np.ndarray) and argument.flags.writeable and argument.size > 0


def _twin(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Room for a copy with the same strides and alignment, on which speed depends."""
    low, high = byte_bounds(array)
    room = np.zeros(high - low + PAGE, np.uint8)
    offset = (low - room.ctypes.data) % PAGE + array.ctypes.data - low
    return np.ndarray(array.shape, array.dtype, room, offset, array.strides)
