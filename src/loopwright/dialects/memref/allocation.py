"""Making and freeing buffers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.base import Memo, PureOp, types_of
from loopwright.dialects.control import Terminator, check_body, parse_body, print_body
from loopwright.dialects.declared import Declared
from loopwright.dialects.fields import Alignment, Operand, Operands, OptionalOperand
from loopwright.dialects.kinds import ANY_MEMREF, MEMREF, TypeKind
from loopwright.dialects.shape import ANY, Shape
from loopwright.dialects.symbols import SymbolTable
from loopwright.ir.affine import AffineMap
from loopwright.ir.attributes import IntegerAttr, StridedLayout
from loopwright.ir.core import Effect, Value
from loopwright.ir.types import MemRefType

from .dialect import DIALECT
from .layouts import type_of

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

FLAT_MEMREF = TypeKind(
    "a memref of rank 1 with no layout",
    lambda type_: isinstance(type_, MemRefType) and type_.rank == 1 and type_.layout is None,
)


class Allocation(Declared):
    __slots__ = ()
    sizes = Operands()  # one for each `?`
    symbols = Operands()  # those of the layout
    alignment = Alignment()
    result_kind = MEMREF
    syntax = "($sizes){[$symbols]} attributes : type(result)"

    @classmethod
    def build(
        cls, type_: MemRefType, sizes: Sequence[Value] = (), alignment: int | None = None
    ) -> Self:
        aligned = IntegerAttr(alignment) if alignment else None
        return cls.assemble(sizes, (), result=type_, alignment=aligned)

    def result_name(self) -> str:
        return self.name.removeprefix("memref.")

    def verify(self) -> None:
        type_ = type_of(self.result)
        sizes, symbols = type_.shape.count(None), _symbol_count(type_)
        self.require(
            len(self.sizes) == sizes, f"needs {sizes} sizes, one for each '?' of its shape"
        )
        self.require(len(self.symbols) == symbols, f"needs {symbols} symbols for its layout")

    def effects(self) -> Sequence[Effect]:
        return (Effect("allocate", self.result),)


def _symbol_count(type_: MemRefType) -> int:
    layout = type_.layout
    if isinstance(layout, StridedLayout):
        return (layout.offset, *layout.strides).count(None)
    return layout.symbols if isinstance(layout, AffineMap) else 0


@DIALECT.op("alloc")
class Alloc(Allocation):
    __slots__ = ()


@DIALECT.op("alloca")
class Alloca(Allocation):
    __slots__ = ()

    def verify_context(self, memo: Memo) -> None:
        is_scoped = any(not isinstance(op, SymbolTable) for op in self.ancestors())
        self.require(is_scoped, "must stand in a function or another scope that frees it")


@DIALECT.op("dealloc")
class Dealloc(Declared):
    __slots__ = ()
    memref = Operand(ANY_MEMREF)
    syntax = " $memref attributes : type(memref)"

    @classmethod
    def build(cls, memref: Value) -> Self:
        return cls.assemble(memref)

    def effects(self) -> Sequence[Effect]:
        return (Effect("free", self.memref),)


@DIALECT.op("realloc")
class Realloc(Declared):
    __slots__ = ()
    source = Operand(FLAT_MEMREF)
    size = OptionalOperand()
    alignment = Alignment()
    result_kind = FLAT_MEMREF
    syntax = " $source{($size)} attributes : type(source) to type(result)"

    def verify(self) -> None:
        source, result = type_of(self.source), type_of(self.result)
        self.require(source.element == result.element, "cannot change the element type")
        self.require(source.memory_space == result.memory_space, "cannot change the memory space")
        is_sized = (self.size is None) == (result.shape[0] is not None)
        self.require(is_sized, "takes a size exactly when that of its result is '?'")

    def effects(self) -> Sequence[Effect]:
        source = self.source
        return Effect("read", source), Effect("free", source), Effect("allocate", self.result)


@DIALECT.op("alloca_scope")
class AllocaScope(PureOp):
    """Runs its body once, then frees what was allocated on the stack there."""

    __slots__ = ()
    shape = Shape(results=ANY, regions=1)

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        types, body = parser.arrow_types(), parse_body(parser, AllocaScopeReturn)
        return cls(name, (), types, None, parser.attributes(), [body])

    def print(self, printer: Printer) -> str:
        types = f" -> ({printer.types_of(self.results)})" if self.results else ""
        return f" {types} {print_body(printer, self.regions[0])}{printer.attributes(self)}"

    def verify(self) -> None:
        check_body(self, self.regions[0], (), AllocaScopeReturn, types_of(self.results))


@DIALECT.op("alloca_scope.return")
class AllocaScopeReturn(Terminator):
    __slots__ = ()
    parents = (AllocaScope.NAME,)
