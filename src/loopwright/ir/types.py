"""The types of values. They are immutable and compare by structure."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from .frozen import frozen

if TYPE_CHECKING:
    from .attributes import Attribute

Extent = int | None  # None is MLIR's `?`


class Type:
    __slots__ = ()


@frozen
class IndexType(Type):
    @property
    def width(self) -> int:
        return 64


@frozen
class IntegerType(Type):
    width: int
    signedness: Literal["", "s", "u"] = ""


@frozen
class FloatType(Type):
    name: str
    width: int


@frozen
class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]


@frozen
class VectorType(Type):
    shape: tuple[int, ...]
    element: Type
    scalable: tuple[int, ...] = ()  # the axes written `[n]`


@frozen
class MemRefType(Type):
    shape: tuple[Extent, ...]
    element: Type
    layout: Attribute | None = None  # None is row-major
    memory_space: Attribute | None = None

    @property
    def rank(self) -> int:
        return len(self.shape)


@frozen
class UnrankedMemRefType(Type):
    element: Type
    memory_space: Attribute | None = None


@frozen
class TensorType(Type):
    shape: tuple[Extent, ...] | None  # None is unranked
    element: Type
    encoding: Attribute | None = None


@frozen
class OpaqueType(Type):
    """A type that we only pass through, such as `!llvm.ptr`."""

    text: str


INDEX = IndexType()
I1, I8, I16, I32, I64 = (IntegerType(width) for width in (1, 8, 16, 32, 64))
F16, F32, F64 = (FloatType(f"f{width}", width) for width in (16, 32, 64))
BF16 = FloatType("bf16", 16)

ScalarType = IndexType | IntegerType | FloatType


def element_type(type_: Type) -> Type:
    """The element of a vector or tensor; any other type is its own element."""
    return type_.element if isinstance(type_, VectorType | TensorType) else type_
