"""Pointing an access at another memref, in place, so that whoever holds the op still does."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.elements import PlainAccess
from loopwright.dialects import arith, memref
from loopwright.dialects.affine.dialect import to_map
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX

from .generation.indices import as_value


def over_indices(builder: Builder, form: Linear) -> Linear:
    """An expanded form sees through casts, so it may hold integers that are no indices."""
    others = [value for value in form.values() if value.type != INDEX]
    casts = {v: Linear.of(arith.cast(builder, "index_cast", v, INDEX)) for v in others}
    return form.substitute(casts) if casts else form


def redirect(op: PlainAccess, buffer: Value, subscripts: Sequence[Linear]) -> None:
    if isinstance(op, memref.Load | memref.Store):
        indices = [as_value(Builder.before(op), form) for form in subscripts]
    else:
        op.properties["map"], indices = to_map(subscripts)
    op.set_operands([*op.operands[: op.is_write], buffer, *indices])
