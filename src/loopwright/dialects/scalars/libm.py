"""The host's C math library, which defines `exp` and its kin.

Python's `math` module will not do: it has no single precision, and raises where C gives NaN.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from loopwright.ir.types import F32, F64, FloatType

from .floats import rounder

if TYPE_CHECKING:
    import ctypes


def symbol(name: str, type_: FloatType) -> str:
    """What libm calls the function for a type. Types narrower than f32 are computed in f32."""
    return name if type_ == F64 else f"{name}f"


def function(name: str, arity: int, type_: FloatType) -> Callable[..., float]:
    import ctypes

    real = ctypes.c_double if type_ == F64 else ctypes.c_float
    call = ctypes.PYFUNCTYPE(real, *[real] * arity)((symbol(name, type_), library()))
    if type_ in (F32, F64):
        return call
    round_ = rounder(type_)
    return lambda *operands: round_(call(*operands))


@cache
def library() -> ctypes.CDLL:
    import ctypes

    if sys.platform == "win32":
        return ctypes.CDLL("ucrtbase")
    return ctypes.CDLL(None)  # Python itself links libm, and looking for it would start a process
