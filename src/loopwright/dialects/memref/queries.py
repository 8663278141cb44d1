"""Questions about a memref that touch none of its elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.base import PureOp, constant_int
from loopwright.dialects.declared import Declared, Properties, Types
from loopwright.dialects.fields import Operand
from loopwright.dialects.kinds import ANY_MEMREF, INDEX_TYPE, TypeKind
from loopwright.dialects.shape import Shape, at_least
from loopwright.ir.attributes import Attribute, IntegerAttr
from loopwright.ir.core import Value
from loopwright.ir.types import INDEX, MemRefType, UnrankedMemRefType

from .allocation import Allocation, Realloc
from .dialect import DIALECT
from .layouts import type_of
from .reshapes import ExpandShape
from .views import (
    STRIDED,
    AssumeAlignment,
    ByteView,
    Cast,
    MemorySpaceCast,
    ReinterpretCast,
    SubView,
    Transpose,
)

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

HAS_AXES = TypeKind(
    "a memref that is not of rank 0",
    lambda type_: (
        isinstance(type_, UnrankedMemRefType) or (isinstance(type_, MemRefType) and type_.rank > 0)
    ),
)


class Query(Declared, PureOp):
    __slots__ = ()
    memref = Operand(ANY_MEMREF)
    result_kind = INDEX_TYPE

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"result": INDEX}


@DIALECT.op("dim")
class Dim(Query):
    __slots__ = ()
    memref = Operand(HAS_AXES)
    axis = Operand()
    syntax = " attributes $memref, $axis : type(memref)"

    @classmethod
    def build(cls, memref: Value, axis: Value) -> Self:
        return cls.assemble(memref, axis, result=INDEX)

    @property
    def constant_axis(self) -> int | None:
        """The axis, if it is a constant and the memref surely has it."""
        axis, type_ = constant_int(self.axis), self.memref.type
        is_valid = axis is not None and isinstance(type_, MemRefType) and 0 <= axis < type_.rank
        return axis if is_valid else None

    @property
    def may_fail(self) -> bool:
        return self.constant_axis is None

    def result_name(self) -> str:
        return "dim"

    def fold(self) -> Sequence[Value | Attribute] | None:
        axis = self.constant_axis
        size = None if axis is None else size_of(self.memref, axis)
        if size is None:
            return None
        return [IntegerAttr(size, INDEX) if isinstance(size, int) else size]


def size_of(memref: Value, axis: int) -> int | Value | None:
    """The size of one axis, if the type or the ops that made the memref tell it."""
    while isinstance(type_ := memref.type, MemRefType):
        if type_.shape[axis] is not None:
            return type_.shape[axis]
        match op := memref.op:
            case Allocation() | ByteView():
                return op.sizes[type_.shape[:axis].count(None)]
            case Realloc():
                return op.size
            case SubView():
                return op.sizes[op.kept_axes[axis]]
            case ReinterpretCast():
                return op.sizes[axis]
            case ExpandShape():
                return op.output_shape[axis]
            case Transpose():
                memref, axis = op.source, op.order[axis]
            case Cast() | MemorySpaceCast() | AssumeAlignment():
                memref = op.source
            case _:
                break
    return None


@DIALECT.op("rank")
class Rank(Query):
    __slots__ = ()
    syntax = " $memref attributes : type(memref)"

    def fold(self) -> Sequence[Attribute] | None:
        type_ = self.memref.type
        return [IntegerAttr(type_.rank, INDEX)] if isinstance(type_, MemRefType) else None


@DIALECT.op("extract_aligned_pointer_as_index")
class ExtractAlignedPointer(Declared, PureOp):
    __slots__ = ()
    memref = Operand(ANY_MEMREF)
    result_kind = INDEX_TYPE
    syntax = " $memref : type(memref) -> type(result) attributes"

    def result_name(self) -> str:
        return "intptr"


@DIALECT.op("extract_strided_metadata")
class ExtractStridedMetadata(PureOp):
    """The buffer as a memref of rank 0, then the offset, each size and each stride."""

    __slots__ = ()
    shape = Shape(operands=1, results=at_least(2))

    @property
    def memref(self) -> Value:
        return self.operands[0]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        memref = parser.resolve(parser.operand(), parser.colon_type())
        parser.expect("->")
        return cls(name, [memref], parser.separated(parser.type), None, parser.attributes())

    def print(self, printer: Printer) -> str:
        types = printer.types_of(self.results)
        return f"{printer.typed_values(self.operands)} -> {types}{printer.attributes(self)}"

    def verify(self) -> None:
        STRIDED.require(self, "source", self.memref.type)
        source = type_of(self.memref)
        buffer = MemRefType((), source.element, None, source.memory_space)
        self.require_types("results", self.results, [buffer, *[INDEX] * (1 + 2 * source.rank)])
