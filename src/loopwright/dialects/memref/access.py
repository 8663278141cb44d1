"""Reading and writing the elements of a memref."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from loopwright.dialects.base import Memo, MemoryAccess
from loopwright.dialects.control import Terminator, check_body
from loopwright.dialects.declared import Declared, Properties, Types
from loopwright.dialects.fields import Alignment, Choice, Integer, Operand, Operands, Property
from loopwright.dialects.kinds import ANY_MEMREF, ANY_TYPE, MEMREF, TypeKind, is_signless
from loopwright.dialects.reductions import REDUCTIONS
from loopwright.dialects.shape import integer_of
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.core import Effect, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import I1, I32, FloatType, MemRefType, UnrankedMemRefType

from .dialect import DIALECT
from .layouts import may_equal, type_of

ATOMIC_TYPE = TypeKind(
    "a signless integer or a float",
    lambda type_: is_signless(type_) or isinstance(type_, FloatType),
)


class Indexed(Declared):
    """An op on a place in a memref."""

    __slots__ = ()
    memref = Operand(MEMREF)
    indices = Operands()

    def verify(self) -> None:
        rank, given = type_of(self.memref).rank, len(self.indices)
        if given != rank:
            raise self.error(f"needs {rank} indices for a memref of that rank, but has {given}")


class IndexedAccess(Indexed, MemoryAccess):
    __slots__ = ()
    alignment = Alignment()

    @property
    def subscripts(self) -> list[Linear | None]:
        return [Linear.of(index) for index in self.indices]


class PlainAccess(IndexedAccess):
    """A load or a store with no mask."""

    __slots__ = ()
    nontemporal = Property[IntegerAttr | None](
        integer_of(I1), optional=True, default=IntegerAttr(0, I1)
    )


@DIALECT.op("load")
class Load(PlainAccess):
    __slots__ = ()
    result_kind = ANY_TYPE
    syntax = " $memref[$indices] attributes : type(memref)"

    @classmethod
    def build(cls, memref: Value, indices: Sequence[Value]) -> Self:
        return cls.assemble(memref, indices, result=type_of(memref).element)

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"result": types["memref"].element}


@DIALECT.op("store")
class Store(PlainAccess):
    __slots__ = ()
    stored = Operand(ANY_TYPE)
    syntax = " $stored, $memref[$indices] attributes : type(memref)"
    is_write = True

    @classmethod
    def build(cls, value: Value, memref: Value, indices: Sequence[Value]) -> Self:
        return cls.assemble(value, memref, indices)

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"stored": types["memref"].element}


@DIALECT.op("copy")
class Copy(Declared):
    __slots__ = ()
    source = Operand(ANY_MEMREF)
    target = Operand(ANY_MEMREF)
    syntax = " $source, $target attributes : type(source) to type(target)"

    @classmethod
    def build(cls, source: Value, target: Value) -> Self:
        return cls.assemble(source, target)

    def verify(self) -> None:
        source, target = self.source.type, self.target.type
        assert isinstance(source, MemRefType | UnrankedMemRefType)
        assert isinstance(target, MemRefType | UnrankedMemRefType)
        self.require(
            source.element == target.element, "requires the same element type on both sides"
        )
        if isinstance(source, MemRefType) and isinstance(target, MemRefType):
            self.require(
                may_equal(source.shape, target.shape), "requires the same shape on both sides"
            )

    def effects(self) -> Sequence[Effect]:
        return Effect("read", self.source), Effect("write", self.target)


@DIALECT.op("prefetch")
class Prefetch(Indexed):
    __slots__ = ()
    intent = Choice(("read", "write"), I1, key="isWrite")
    locality = Integer(I32, key="localityHint")
    cache = Choice(("instr", "data"), I1, key="isDataCache")
    syntax = " $memref[$indices], $intent, locality<$locality>, $cache attributes : type(memref)"

    @property
    def fits_custom_form(self) -> bool:
        """mlir-opt 22 cannot read attributes in this op's custom form."""
        return not self.attributes

    def verify(self) -> None:
        super().verify()
        self.require(self.locality in range(4), "locality must be from 0 to 3")

    def effects(self) -> Sequence[Effect]:
        return (Effect("write", self.memref),)  # as in MLIR, or it would be dead code


class Atomic(Indexed):
    __slots__ = ()
    result_kind = ATOMIC_TYPE

    def effects(self) -> Sequence[Effect]:
        return Effect("read", self.memref), Effect("write", self.memref)


@DIALECT.op("atomic_rmw")
class AtomicRMW(Atomic):
    """Combines `value` into an element. The result is what the element was before."""

    __slots__ = ()
    kind = Choice(REDUCTIONS)
    value = Operand(ATOMIC_TYPE)
    syntax = (
        " $kind $value, $memref[$indices] attributes : (type(value), type(memref)) -> type(result)"
    )

    def verify(self) -> None:
        super().verify()
        element = type_of(self.memref).element
        self.require_types("value and result", (self.value, self.result), (element, element))
        is_suitable = self.kind.endswith("f") == isinstance(element, FloatType)
        self.require(
            is_suitable or self.kind == "assign", f"kind '{self.kind}' does not suit the type"
        )


@DIALECT.op("generic_atomic_rmw")
class GenericAtomicRMW(Atomic):
    """Replaces an element with what its body makes of it."""

    __slots__ = ()
    syntax = " $memref[$indices] : type(memref) region attributes"

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"result": types["memref"].element}

    def verify(self) -> None:
        super().verify()
        check_body(self, self.regions[0], [self.result.type], AtomicYield, [self.result.type])

    def verify_context(self, memo: Memo) -> None:
        for op in self.walk()[1:]:
            if op.effects():
                raise op.error(f"may touch memory, so cannot stand in '{self.name}'")


@DIALECT.op("atomic_yield")
class AtomicYield(Declared, Terminator):  # type: ignore[misc]  # the shape is the declared one
    __slots__ = ()
    value = Operand(ANY_TYPE)
    syntax = " $value attributes : type(value)"
    parents = (GenericAtomicRMW.NAME,)
