"""The kinds of types that ops accept, each with the words in which a message asks for it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from loopwright.ir.core import Operation
from loopwright.ir.types import (
    I1,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    TensorType,
    Type,
    UnrankedMemRefType,
    VectorType,
    element_type,
)
from loopwright.syntax.attribute_printer import type_text


class TypeKind(NamedTuple):
    description: str
    accepts: Callable[[Type], bool]

    def complaint(self, what: str, type_: Type) -> str:
        return f"{what} must be {self.description}, not '{type_text(type_)}'"

    def require(self, op: Operation, what: str, type_: Type) -> None:
        if not self.accepts(type_):
            raise op.error(self.complaint(what, type_))


def is_signless(type_: Type) -> bool:
    return isinstance(type_, IntegerType) and not type_.signedness


def is_integer(type_: Type) -> bool:
    """Whether this is a signless integer or `index`."""
    return is_signless(type_) or isinstance(type_, IndexType)


def with_element(type_: Type, element: Type) -> Type:
    """A vector or tensor of the same shape as `type_`, or for a scalar just `element`."""
    if isinstance(type_, VectorType):
        return VectorType(type_.shape, element, type_.scalable)
    if isinstance(type_, TensorType):
        return TensorType(type_.shape, element, type_.encoding)
    return element


def _lanes_of(description: str, accepts: Callable[[Type], bool]) -> TypeKind:
    description += ", or a vector or tensor of those"
    return TypeKind(description, lambda type_: accepts(element_type(type_)))


def instance(description: str, *classes: type[Type]) -> TypeKind:
    return TypeKind(description, lambda type_: isinstance(type_, classes))


ANY_TYPE = TypeKind("of any type", lambda type_: True)
INDEX_TYPE = instance("of type 'index'", IndexType)
MEMREF = instance("a ranked memref", MemRefType)
ANY_MEMREF = instance("a memref", MemRefType, UnrankedMemRefType)
VECTOR = instance("a vector", VectorType)
BOOL_LIKE = _lanes_of("i1", lambda type_: type_ == I1)
INTEGER_LIKE = _lanes_of("a signless integer or index", is_integer)
FIXED_INTEGER_LIKE = _lanes_of("a signless integer", is_signless)
FLOAT_LIKE = _lanes_of("a float", lambda type_: isinstance(type_, FloatType))
