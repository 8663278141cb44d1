"""Running one op only under a condition."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects import arith, scf, ub
from loopwright.dialects.base import types_of
from loopwright.dialects.kinds import is_integer
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import FloatType, Type


def predicated(op: Operation, condition: Value, otherwise: Sequence[Value] = ()) -> None:
    """Put an `scf.if` round `op`. Where it is skipped its results are `otherwise`, or anything."""
    ahead = Builder.before(op)
    fillers = otherwise or [filler(ahead, result.type) for result in op.results]
    guard = ahead.add(scf.If.build(condition, types_of(op.results), has_else=bool(fillers)))
    for old, new in zip(op.results, guard.results, strict=True):
        old.replace_uses(new)
    inside = Builder(guard.then_block, location=op.location)
    inside.add(scf.Yield.build(inside.add(op).results))
    if guard.else_block:
        Builder(guard.else_block, location=op.location).add(scf.Yield.build(fillers))


def filler(builder: Builder, type_: Type) -> Value:
    """A value of this type, to stand where nothing will look at it."""
    if is_integer(type_) or isinstance(type_, FloatType):
        return arith.constant(builder, 0, type_)
    return builder.add(ub.Poison.create((), [type_])).result
