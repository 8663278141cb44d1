"""The kinds of reduction that `affine.parallel` and `memref.atomic_rmw` name."""

from __future__ import annotations

import math

from loopwright.dialects.scalars.integers import limits, wrap
from loopwright.ir.types import ScalarType, Type, element_type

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


def identity(kind: str, type_: Type) -> float:
    """What a reduction starts from."""
    if kind in _FLOAT_IDENTITIES:
        return _FLOAT_IDENTITIES[kind]
    element = element_type(type_)
    assert isinstance(element, ScalarType)
    least, greatest = limits(element.width, is_signed=True)
    starts = {"muli": 1, "andi": -1, "minu": -1, "maxs": least, "mins": greatest}
    return wrap(starts.get(kind, 0), element.width)
