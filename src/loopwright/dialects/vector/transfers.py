"""Reads and writes of vectors along any axes, which may run past the end of a memref or tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

from loopwright.dialects.declared import Declared, Properties, Types
from loopwright.dialects.fields import Array, Operand, Operands, OptionalOperand, Property
from loopwright.dialects.kinds import ANY_TYPE, VECTOR, TypeKind
from loopwright.dialects.shape import OPTIONAL
from loopwright.ir.affine import AffineConstant, AffineDim, AffineMap
from loopwright.ir.attributes import ArrayAttr, IntegerAttr
from loopwright.ir.core import Effect, Value
from loopwright.ir.types import (
    I1,
    MemRefType,
    ScalarType,
    TensorType,
    Type,
    VectorType,
    element_type,
)

from .dialect import DIALECT
from .types import MASK, Axis, axes_of, row_bits, type_of, with_axes

SHAPED = TypeKind(
    "a ranked memref or tensor",
    lambda type_: isinstance(type_, MemRefType | TensorType) and type_.shape is not None,
)


class Line(NamedTuple):
    """Elements from `indices` on along one axis. All that no mask turns off must be in range."""

    memref: Value
    indices: Sequence[Value]
    axis: int
    mask: Value | None

    @property
    def properties(self) -> Properties:
        return {
            "permutation_map": AffineMap(len(self.indices), 0, (AffineDim(self.axis),)),
            # Else a lane that is on and out of range would be dropped, where it is an error.
            "in_bounds": ArrayAttr((IntegerAttr(1, I1),)),
        }


class Transfer(Declared):
    __slots__ = ()
    memref = Operand(SHAPED)  # or a tensor
    indices = Operands()
    mask = OptionalOperand(MASK)  # has its axes in the memref's order, and lacks those that repeat
    permutation_map = Property[AffineMap](AffineMap)
    in_bounds = Array[tuple[int, ...]](element=I1)  # for each axis, a promise that it fits
    is_write: ClassVar[bool] = False

    @property
    def vector_type(self) -> VectorType:
        return type_of(self.operands[0] if self.is_write else self.result)

    @property
    def axes(self) -> list[int | None]:
        """For each axis of the vector, the memref's axis that it runs along. None repeats."""
        return _axes(self.permutation_map)

    def normalize(self) -> None:
        super().normalize()
        if self._has_types():
            map_ = self.properties.setdefault("permutation_map", self._default_map())
            count = len(map_.results) if isinstance(map_, AffineMap) else 0
            self.properties.setdefault("in_bounds", ArrayAttr((IntegerAttr(0, I1),) * count))

    def _has_types(self) -> bool:
        """The generic form may lack what the defaults are worked out from."""
        if len(self.operands) < 2 or not (self.is_write or len(self.results) == 1):
            return False
        return VECTOR.accepts(self._types()[1]) and SHAPED.accepts(self._types()[0])

    def _types(self) -> tuple[Type, Type]:
        """Of the memref, and of the vector."""
        if self.is_write:
            return self.operands[1].type, self.operands[0].type
        return self.operands[0].type, self.result.type

    def _default_map(self) -> AffineMap:
        return _minor_identity(*self._types())

    def shown_properties(self) -> list[str]:
        is_permuted = self.permutation_map != self._default_map()
        return ["permutation_map"] * is_permuted + ["in_bounds"] * any(self.in_bounds)

    def verify(self) -> None:
        shaped: Any = self.memref.type
        rank, vector, map_ = len(shaped.shape), self.vector_type, self.permutation_map
        self.require(len(self.indices) == rank, f"needs {rank} indices")
        self.require(map_.inputs == map_.dims == rank, f"needs a map of {rank} dims and no symbols")
        count = len(vector.shape) - len(axes_of(shaped.element))
        self.require(len(map_.results) == count, f"needs a map of {count} results")
        self.require(len(self.in_bounds) == count, f"needs {count} entries in 'in_bounds'")
        used = [axis for axis in self.axes if axis is not None]
        repeats = 0 if self.is_write else map_.results.count(AffineConstant(0))
        is_projection = len(set(used)) + repeats == count
        self.require(
            is_projection, "each result of the map must be a dim of its own, or 0 in a read"
        )
        self.require(_holds_whole_elements(shaped, vector), "vector must hold whole elements")
        is_maskable = not isinstance(shaped.element, VectorType)
        self.require(is_maskable or not self.mask, "takes no mask if the elements are vectors")

    def effects(self) -> Sequence[Effect]:
        if isinstance(self.memref.type, TensorType):
            return ()
        return (Effect("write" if self.is_write else "read", self.memref),)


@DIALECT.op("transfer_read")
class TransferRead(Transfer):
    __slots__ = ()
    padding = Operand(ANY_TYPE)  # for lanes that are off or past the end
    result_kind = VECTOR
    syntax = " $memref[$indices], $padding{, $mask} attributes : type(memref), type(result)"

    @classmethod
    def along(cls, type_: VectorType, padding: Value, line: Line) -> Self:
        memref, indices, _, mask = line
        masks = [mask] if mask else []
        return cls.assemble(memref, indices, padding, masks, result=type_, **line.properties)

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        shaped = types["memref"]
        return {"padding": shaped.element, "mask": _mask_type(shaped, types["result"], properties)}


@DIALECT.op("transfer_write")
class TransferWrite(Transfer):
    """Writing to a tensor gives a new one."""

    __slots__ = ()
    stored = Operand(VECTOR)
    result_kind = SHAPED
    result_count = OPTIONAL
    syntax = " $stored, $memref[$indices]{, $mask} attributes : type(stored), type(memref)"
    is_write = True

    @classmethod
    def along(cls, value: Value, line: Line) -> Self:
        memref, indices, _, mask = line
        masks = [mask] if mask else []
        return cls.assemble(value, memref, indices, masks, result=None, **line.properties)

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        shaped = types["memref"]
        result = shaped if isinstance(shaped, TensorType) else None
        return {"result": result, "mask": _mask_type(shaped, types["stored"], properties)}

    def verify(self) -> None:
        super().verify()
        self.require(self.results or self.effects(), "must give the tensor that it writes")


def _axes(map_: AffineMap) -> list[int | None]:
    return [result.position if isinstance(result, AffineDim) else None for result in map_.results]


def _minor_identity(shaped: Any, vector: Any) -> AffineMap:
    """The default map, which lays the vector along the last axes."""
    rank = len(shaped.shape)
    if not rank and vector.shape == (1,):
        return AffineMap(0, 0, (AffineConstant(0),))
    count = len(vector.shape) - len(axes_of(shaped.element))
    return AffineMap(rank, 0, tuple(map(AffineDim, range(max(rank - count, 0), rank))))


def _mask_type(shaped: Type, vector: VectorType, properties: Properties) -> VectorType:
    map_ = properties.get("permutation_map")
    along = _axes(map_ if isinstance(map_, AffineMap) else _minor_identity(shaped, vector))
    pairs = [pair for pair in zip(along, axes_of(vector), strict=False) if pair[0] is not None]
    return with_axes([axis for _, axis in sorted(pairs)] or [Axis(1)], I1)


def _holds_whole_elements(shaped: Any, vector: Any) -> bool:
    """Whether a row of the vector is a whole number of elements, or of their rows."""
    lane = element_type(shaped.element)
    if not (isinstance(lane, ScalarType) and isinstance(vector.element, ScalarType)):
        return bool(lane == vector.element)
    element_bits = row_bits(shaped.element)
    return element_bits > 0 and row_bits(vector) % element_bits == 0
