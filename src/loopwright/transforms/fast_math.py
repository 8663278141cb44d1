"""The user's permission to change floating-point results, and the cheaper ops that it allows."""

from __future__ import annotations

from loopwright.dialects import arith
from loopwright.ir.core import Operation

from .approximate.rewrite import approximate_functions
from .canonicalize import canonicalize
from .reciprocals import multiply_by_reciprocals


def allow_fast_math(root: Operation) -> None:
    """Mark each op in `root` that takes such flags `fastmath<fast>`.

    The permission is then part of the program, and later steps need look only at the ops.
    """
    for op in root.walk():
        if isinstance(op, arith.Elementwise) and op.takes_fastmath:
            op.set_fastmath(frozenset({"fast"}))


def use_fast_math(root: Operation) -> None:
    """Replace divisions and calls of libm by cheaper arithmetic, as far as each op's flags allow.

    It comes after the loops are arranged, so that until then a function is one op.
    """
    if multiply_by_reciprocals(root) | approximate_functions(root):
        canonicalize(root)  # which gathers the constants
