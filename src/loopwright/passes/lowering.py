"""The passes that rewrite ops one by one on the way to machine code."""

from __future__ import annotations

from loopwright.ir.core import Operation
from loopwright.transforms.fast_math import allow_fast_math as allow_fast_math_in
from loopwright.transforms.lower_affine import lower_affine as lower_affine_in

from .context import Context


def lower_affine(op: Operation, context: Context) -> None:
    lower_affine_in(op)


def allow_fast_math(op: Operation, context: Context) -> None:
    allow_fast_math_in(op)
