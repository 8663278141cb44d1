"""Lowering the affine ops that break MLIR's rules on dims and symbols.

Transformations write affine ops over any index values, even a bound loaded from memory. This runs
after them, and is why they need not care.
"""

from __future__ import annotations

from loopwright.dialects import affine
from loopwright.ir.core import Operation

from .lower_affine import lower_op


def legalize(root: Operation) -> None:
    for op in root.walk():  # outside in, as lowering a loop makes its variable no dim
        if op.block and op.name.startswith("affine.") and not affine.has_valid_operands(op):
            lower_op(op)
