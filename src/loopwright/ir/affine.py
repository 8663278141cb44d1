"""Affine expressions, maps and sets, in the shape in which they were written."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, TypeVar

from .attributes import Attribute
from .frozen import frozen

T = TypeVar("T")
Operator = Literal["+", "*", "mod", "floordiv", "ceildiv"]


@frozen
class AffineConstant:
    value: int


@frozen
class AffineDim:
    position: int


@frozen
class AffineSymbol:
    position: int


@frozen
class AffineBinary:
    """As in MLIR, `a - b` is `a + b * -1`."""

    operator: Operator
    left: AffineExpr
    right: AffineExpr


AffineExpr = AffineConstant | AffineDim | AffineSymbol | AffineBinary

INTEGER_OPERATORS: dict[Operator, Callable[[int, int], int]] = {
    "+": operator.add,
    "*": operator.mul,
    "mod": operator.mod,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
}


def evaluate(
    expr: AffineExpr,
    operands: Sequence[T],
    dims: int,
    constant: Callable[[int], T],
    combine: Callable[[Operator, T, T], T],
) -> T:
    """Compute `expr` in any domain of values. `operands` are the `dims` dims, then the symbols."""
    match expr:
        case AffineConstant(value):
            return constant(value)
        case AffineDim(position):
            return operands[position]
        case AffineSymbol(position):
            return operands[dims + position]
        case AffineBinary(name, left, right):
            return combine(
                name,
                evaluate(left, operands, dims, constant, combine),
                evaluate(right, operands, dims, constant, combine),
            )


@frozen
class AffineMap(Attribute):
    dims: int
    symbols: int
    results: tuple[AffineExpr, ...]

    @property
    def inputs(self) -> int:
        return self.dims + self.symbols

    @staticmethod
    def identity(rank: int) -> AffineMap:
        return AffineMap(rank, 0, tuple(map(AffineDim, range(rank))))

    @staticmethod
    @lru_cache(maxsize=256)
    def constant(value: int) -> AffineMap:
        return AffineMap(0, 0, (AffineConstant(value),))


@frozen
class IntegerSet(Attribute):
    """The points where each result of `map` is zero (if an equality) or at least zero."""

    map: AffineMap
    equalities: tuple[bool, ...]
