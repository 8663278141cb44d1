"""The kinds of reduction that `affine.parallel` and `memref.atomic_rmw` name."""

from __future__ import annotations

import math

from loopwright.dialects.arith import Elementwise, binary, constant
from loopwright.dialects.arith.flags import Overflow
from loopwright.dialects.kinds import is_signless
from loopwright.dialects.scalars.integers import limits, wrap
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import FloatType, ScalarType, Type, element_type

# In the order of MLIR's AtomicRMWKind, by which they are stored.
REDUCTIONS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)

_FLOAT_IDENTITIES = {
    "addf": 0.0,
    "mulf": 1.0,
    "maximumf": -math.inf,
    "minimumf": math.inf,
    "maxnumf": math.nan,
    "minnumf": math.nan,
}


def arith_op(kind: str) -> str:
    """The op that combines two values, for any kind but `assign`."""
    return f"arith.{kind}i" if kind in ("maxs", "maxu", "mins", "minu") else f"arith.{kind}"


def is_reducible(type_: Type) -> bool:
    """Whether arith has the ops to combine values of this type."""
    return is_signless(type_) or isinstance(type_, FloatType)


def combine(builder: Builder, kind: str, total: Value, term: Value) -> Value:
    """The total after one more term."""
    if kind == "assign":
        return term
    return binary(builder, arith_op(kind).removeprefix("arith."), total, term)


_KINDS = {arith_op(kind): kind for kind in REDUCTIONS if kind != "assign"}


def reorderable_kind(op: Operation, may_reassociate: bool = False) -> str | None:
    """The reduction that `op` is a step of, if its terms may be combined in any order.

    Rounding forbids that for float sums and products, unless the user or the op's flags waive it.
    A promise not to overflow holds only for the order that is written.
    """
    kind = _KINDS.get(op.name)
    if not isinstance(op, Elementwise):
        return None
    if kind in ("addf", "mulf", "maxnumf", "minnumf"):  # the last two may pick either of 0 and -0
        return kind if may_reassociate or "reassoc" in op.fastmath else None
    may_overflow = op.properties.get("overflowFlags", Overflow()) == Overflow()
    return kind if may_overflow else None


def identity(kind: str, type_: Type) -> float:
    """What a reduction starts from."""
    if kind in _FLOAT_IDENTITIES:
        return _FLOAT_IDENTITIES[kind]
    element = element_type(type_)
    assert isinstance(element, ScalarType)
    least, greatest = limits(element.width, is_signed=True)
    starts = {"muli": 1, "andi": -1, "minu": -1, "maxs": least, "mins": greatest}
    return wrap(starts.get(kind, 0), element.width)


def partial_start(builder: Builder, kind: str, init: Value) -> Value:
    """What a share of a reduction from `init` starts from, so that it changes no total."""
    if kind in ("minimumf", "maximumf", "minnumf", "maxnumf"):
        return init  # it may count twice, and `fastmath` may forbid an infinity or a NaN
    return constant(builder, -0.0 if kind == "addf" else identity(kind, init.type), init.type)
