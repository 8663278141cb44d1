"""The algebraic identities of binary operators. Only those that hold bit for bit are here.

So `x + 0.0` is not `x`, which may be -0.0, and `x * 0.0` and `x - x` are not 0.0.
"""

from __future__ import annotations

from math import inf
from typing import Any, Literal, NamedTuple

from loopwright.dialects.scalars import integers
from loopwright.ir.attributes import Attribute
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import element_type

from .constants import splat, splat_of

Element = float | Literal["least", "greatest"]  # the words stand for a type's signed limits


class Laws(NamedTuple):
    commutes: bool = False
    neutral: Element | None = None  # x op neutral == x
    absorbing: Element | None = None  # x op absorbing == absorbing
    on_itself: Literal["itself", "zero"] | None = None  # x op x
    undoes: str | None = None  # (x undoes y) op y == x


LAWS = {
    "arith.addi": Laws(True, neutral=0, undoes="arith.subi"),
    "arith.subi": Laws(neutral=0, on_itself="zero", undoes="arith.addi"),
    "arith.muli": Laws(True, neutral=1, absorbing=0),
    "arith.divsi": Laws(neutral=1),
    "arith.divui": Laws(neutral=1),
    "arith.ceildivsi": Laws(neutral=1),
    "arith.ceildivui": Laws(neutral=1),
    "arith.floordivsi": Laws(neutral=1),
    "arith.andi": Laws(True, neutral=-1, absorbing=0, on_itself="itself"),
    "arith.ori": Laws(True, neutral=0, absorbing=-1, on_itself="itself"),
    "arith.xori": Laws(True, neutral=0, on_itself="zero", undoes="arith.xori"),
    "arith.shli": Laws(neutral=0),
    "arith.shrsi": Laws(neutral=0),
    "arith.shrui": Laws(neutral=0),
    "arith.maxsi": Laws(True, neutral="least", absorbing="greatest", on_itself="itself"),
    "arith.minsi": Laws(True, neutral="greatest", absorbing="least", on_itself="itself"),
    "arith.maxui": Laws(True, neutral=0, absorbing=-1, on_itself="itself"),
    "arith.minui": Laws(True, neutral=-1, absorbing=0, on_itself="itself"),
    "arith.addf": Laws(True, neutral=-0.0),
    "arith.subf": Laws(neutral=0.0),
    "arith.mulf": Laws(True, neutral=1.0),
    "arith.divf": Laws(neutral=1.0),
    "arith.maximumf": Laws(True, neutral=-inf, on_itself="itself"),
    "arith.minimumf": Laws(True, neutral=inf, on_itself="itself"),
    "arith.maxnumf": Laws(True, absorbing=inf, on_itself="itself"),
    "arith.minnumf": Laws(True, absorbing=-inf, on_itself="itself"),
}


def commutes(op: Operation) -> bool:
    return op.name in LAWS and LAWS[op.name].commutes


def simplify(op: Operation) -> Value | Attribute | None:
    """What a binary op comes to by its laws."""
    laws = LAWS.get(op.name, Laws())
    for left, right in _orders(op):
        if left is right and laws.on_itself:
            return left if laws.on_itself == "itself" else splat(0, left.type)
        if is_element(right, laws.neutral):
            return left
        if is_element(right, laws.absorbing):
            return right
        if left.op and left.op.name == laws.undoes:
            for kept, undone in _orders(left.op):
                if undone is right:
                    return kept
    return None


def _orders(op: Operation) -> list[tuple[Value, Value]]:
    left, right = op.operands
    return [(left, right), (right, left)] if commutes(op) else [(left, right)]


def is_element(value: Value, element: Element | None) -> bool:
    """Whether every lane of `value` is known to hold `element`."""
    scalar = splat_of(value)
    if scalar is None or element is None:
        return False
    lane = element_type(value.type)
    return scalar == splat(_number(element, lane), lane)


def _number(element: Element, type_: Any) -> float:
    if not isinstance(element, str):
        return element
    least, greatest = integers.limits(type_.width, is_signed=True)
    return least if element == "least" else greatest
