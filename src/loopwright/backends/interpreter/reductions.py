"""The named ways of combining values, as parallel loops and atomic updates use them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from loopwright.dialects import arith
from loopwright.dialects.scalars import integers
from loopwright.ir.core import Value
from loopwright.ir.types import Type

_ARITH_NAMES = {"maxs": "maxsi", "maxu": "maxui", "mins": "minsi", "minu": "minui"}
_FLOAT_IDENTITIES = {"addf": 0.0, "mulf": 1.0, "maximumf": -math.inf, "minimumf": math.inf}


def combiner(kind: str, type_: Type) -> Callable[[Any, Any], Any]:
    """The function from a total and a term to the next total."""
    if kind == "assign":
        return lambda total, term: term
    name = f"arith.{_ARITH_NAMES.get(kind, kind)}"
    op = arith.DIALECT.ops[name](name, [Value(type_), Value(type_)], [type_])
    assert isinstance(op, arith.Elementwise)
    return op.specialized()


def identity(kind: str, type_: Any) -> Any:
    if kind.endswith("f"):
        return _FLOAT_IDENTITIES.get(kind, math.nan)
    least, greatest = integers.limits(type_.width, is_signed=True)
    number = {"muli": 1, "andi": -1, "minu": -1, "maxs": least, "mins": greatest}.get(kind, 0)
    return integers.wrap(number, type_.width)
