"""The user's permission to change floating-point results."""

from __future__ import annotations

from loopwright.dialects import arith
from loopwright.ir.core import Operation


def allow_fast_math(root: Operation) -> None:
    """Mark each op in `root` that takes such flags `fastmath<fast>`.

    The permission is then part of the program, and later steps need look only at the ops.
    """
    for op in root.walk():
        if isinstance(op, arith.Elementwise) and op.takes_fastmath:
            op.set_fastmath(frozenset({"fast"}))
