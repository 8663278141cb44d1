"""Vector types as lists of axes, in which a scalable `[4]` is not a fixed `4`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from loopwright.dialects.kinds import TypeKind
from loopwright.ir.core import Value
from loopwright.ir.types import I1, ScalarType, Type, VectorType, element_type


class Axis(NamedTuple):
    size: int
    is_scalable: bool = False


def axes_of(type_: Type) -> list[Axis]:
    """A scalar has no axes."""
    if not isinstance(type_, VectorType):
        return []
    return [Axis(size, axis in type_.scalable) for axis, size in enumerate(type_.shape)]


def with_axes(axes: Iterable[Axis], element: Type) -> VectorType:
    listed = list(axes)
    scalable = tuple(position for position, axis in enumerate(listed) if axis.is_scalable)
    return VectorType(tuple(axis.size for axis in listed), element, scalable)


def row_bits(type_: Type) -> int:
    """The width of a number, or of the last axis of a vector of numbers."""
    lane = element_type(type_)
    assert isinstance(lane, ScalarType)
    return lane.width * (type_.shape[-1] if isinstance(type_, VectorType) and type_.shape else 1)


def type_of(vector: Value) -> VectorType:
    """The type of a value that is known to be a vector."""
    assert isinstance(vector.type, VectorType)
    return vector.type


def vector_kind(description: str, accepts: Callable[[VectorType], object]) -> TypeKind:
    return TypeKind(
        description, lambda type_: isinstance(type_, VectorType) and bool(accepts(type_))
    )


RANKED = vector_kind("a vector with at least one axis", lambda type_: type_.shape)
FIXED = vector_kind("a vector that is not scalable", lambda type_: not type_.scalable)
MASK = vector_kind("a vector of i1", lambda type_: type_.element == I1)
