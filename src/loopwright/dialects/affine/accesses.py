"""Loads, stores and prefetches whose subscripts are an affine map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

from loopwright.ir.affine import AffineMap
from loopwright.ir.attributes import Attribute, IntegerAttr
from loopwright.ir.core import Effect, Value
from loopwright.ir.linear import Linear, apply_map
from loopwright.ir.types import I1, I32, MemRefType, Type, VectorType
from loopwright.syntax.affine_parser import subscripts as parse_subscripts
from loopwright.syntax.attribute_printer import type_text
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from ..base import MemoryAccess, Op
from ..kinds import MEMREF, VECTOR
from ..shape import Shape, at_least, integer_of
from .dialect import DIALECT, Application, InlineMapOp, print_element, to_map


def check_subscripts(op: Op, memref: Value, map_: AffineMap) -> MemRefType:
    type_ = memref.type
    if not isinstance(type_, MemRefType):
        raise op.error(MEMREF.complaint("what is subscripted", type_))
    if len(map_.results) != len(type_.shape):
        raise op.error(f"has {len(map_.results)} subscripts for a memref of rank {type_.rank}")
    return type_


class Access(InlineMapOp, MemoryAccess):
    """The operands are the value stored, if any; the memref; and the operands of the map."""

    __slots__ = ("_read",)
    _read: tuple[
        object, object, list[Linear | None]
    ]  # a map, operands, and the subscripts of those

    is_vector: ClassVar[bool] = False

    @property
    def memref(self) -> Value:
        return self.operands[self.is_write]

    @property
    def map(self) -> AffineMap:
        return self.properties["map"]  # type: ignore[return-value]  # `get` would double the cost

    @property
    def map_operands(self) -> tuple[Value, ...]:
        return self.operands[1 + self.is_write :]

    @property
    def subscripts(self) -> list[Linear | None]:
        map_, operands = self.properties["map"], self.operands
        if not (hasattr(self, "_read") and self._read[0] is map_ and self._read[1] is operands):
            self._read = map_, operands, apply_map(self.map, self.map_operands)
        return list(self._read[2])

    @property
    def moved_type(self) -> Type:
        return (self.operands if self.is_write else self.results)[0].type

    @property
    def lanes(self) -> tuple[int, ...]:
        type_ = self.moved_type
        return type_.shape if self.is_vector and isinstance(type_, VectorType) else ()

    def applications(self) -> Sequence[Application]:
        return [(self.map, self.map_operands)]

    @classmethod
    def of_forms(
        cls,
        leading: Sequence[Value],
        subscripts: Sequence[Linear],
        result_types: Sequence[Type] = (),
    ) -> Self:
        map_, operands = to_map(subscripts)
        return cls.create([*leading, *operands], result_types, {"map": map_})

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        """`%value, %A[%i] : memref<...>, vector<...>`, less the parts that do not apply."""
        stored = None
        if cls.is_write:
            stored = parser.operand()
            parser.expect(",")
        memref = parser.operand()
        map_, indices = parse_subscripts(parser)
        attributes = parser.attributes()
        parser.expect(":")
        type_ = parser.type_of(MemRefType)
        moved = type_.element
        if cls.is_vector:
            parser.expect(",")
            moved = parser.type()
        operands = [parser.resolve(memref, type_), *indices]
        if stored:
            operands.insert(0, parser.resolve(stored, moved))
        return cls(name, operands, () if stored else [moved], {"map": map_}, attributes)

    def print(self, printer: Printer) -> str:
        memref = self.memref
        stored = f" {printer.value(self.stored)}," if self.is_write else ""
        element = print_element(printer, memref, self.map, self.map_operands)
        vector = f", {printer.type(self.moved_type)}" if self.is_vector else ""
        return f"{stored} {element}{printer.attributes(self)} : {printer.type(memref.type)}{vector}"

    def verify(self) -> None:
        super().verify()
        element, moved = check_subscripts(self, self.memref, self.map).element, self.moved_type
        if self.is_vector:
            VECTOR.require(self, "the value moved", moved)
            assert isinstance(moved, VectorType)
            self.require(moved.shape, "cannot move a vector of rank 0")
            moved = moved.element
        if moved is not element and moved != element:
            raise self.error(
                f"moves '{type_text(moved)}', but the memref holds '{type_text(element)}'"
            )


_LOAD = Shape(operands=at_least(1), results=1, properties={"map": AffineMap})
_STORE = Shape(operands=at_least(2), properties={"map": AffineMap})


@DIALECT.op("load")
class Load(Access):
    __slots__ = ()

    shape = _LOAD

    @classmethod
    def build(cls, memref: Value, subscripts: Sequence[Linear]) -> Self:
        assert isinstance(memref.type, MemRefType)
        return cls.of_forms([memref], subscripts, [memref.type.element])


@DIALECT.op("vector_load")
class VectorLoad(Access):
    __slots__ = ()

    shape = _LOAD
    is_vector = True

    @classmethod
    def build(cls, type_: Type, memref: Value, subscripts: Sequence[Linear]) -> Self:
        return cls.of_forms([memref], subscripts, [type_])


class Write(Access):
    __slots__ = ()

    shape = _STORE
    is_write = True

    @classmethod
    def build(cls, value: Value, memref: Value, subscripts: Sequence[Linear]) -> Self:
        return cls.of_forms([value, memref], subscripts)


@DIALECT.op("store")
class Store(Write):
    __slots__ = ()


@DIALECT.op("vector_store")
class VectorStore(Write):
    __slots__ = ()

    is_vector = True


@DIALECT.op("prefetch")
class Prefetch(InlineMapOp):
    __slots__ = ()

    shape = Shape(
        operands=at_least(1),
        properties={
            "map": AffineMap,
            "isWrite": integer_of(I1),
            "localityHint": integer_of(I32),
            "isDataCache": integer_of(I1),
        },
    )

    def applications(self) -> Sequence[Application]:
        return [(self.get("map", AffineMap), self.operands[1:])]

    def effects(self) -> Sequence[Effect]:
        """It has none that can be seen, but would be removed if it said so."""
        return (Effect("read", self.operands[0]), Effect("write", self.operands[0]))

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        memref = parser.operand()
        map_, indices = parse_subscripts(parser)
        properties: dict[str, Attribute] = {"map": map_}
        parser.expect(",")
        properties["isWrite"] = IntegerAttr(int(parser.keyword(("read", "write")) == "write"), I1)
        for token in (",", "locality", "<"):
            parser.expect(token)
        properties["localityHint"] = IntegerAttr(parser.integer(), I32)
        parser.expect(">")
        parser.expect(",")
        properties["isDataCache"] = IntegerAttr(
            int(parser.keyword(("data", "instr")) == "data"), I1
        )
        attributes = parser.attributes()
        operands = [parser.resolve(memref, parser.colon_type()), *indices]
        return cls(name, operands, (), properties, attributes)

    def print(self, printer: Printer) -> str:
        memref = self.operands[0]
        parts = [
            print_element(printer, memref, *self.applications()[0]),
            "write" if self.integer("isWrite") else "read",
            f"locality<{self.integer('localityHint')}>",
            "data" if self.integer("isDataCache") else "instr",
        ]
        return f" {', '.join(parts)}{printer.attributes(self)} : {printer.type(memref.type)}"

    def verify(self) -> None:
        super().verify()
        check_subscripts(self, self.operands[0], self.get("map", AffineMap))
        self.require(0 <= self.integer("localityHint") <= 3, "expects a locality from 0 to 3")
