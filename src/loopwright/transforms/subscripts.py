"""Pointing an access at another memref, in place, so that whoever holds the op still does."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.elements import PlainAccess
from loopwright.dialects import memref
from loopwright.dialects.affine.dialect import to_map
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear

from .generation.indices import as_value


def redirect(op: PlainAccess, buffer: Value, subscripts: Sequence[Linear]) -> None:
    if isinstance(op, memref.Load | memref.Store):
        indices = [as_value(Builder.before(op), form) for form in subscripts]
    else:
        op.properties["map"], indices = to_map(subscripts)
    op.set_operands([*op.operands[: op.is_write], buffer, *indices])
