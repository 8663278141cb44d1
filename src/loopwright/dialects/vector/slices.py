"""Rectangular parts of vectors. MLIR calls them strided, but allows only strides of 1."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects.base import PureOp
from loopwright.dialects.declared import Declared, Properties, Types
from loopwright.dialects.fields import Array, Operand
from loopwright.ir.core import Value

from .dialect import DIALECT
from .types import RANKED, Axis, axes_of, type_of, with_axes


class Slice(Declared, PureOp):
    __slots__ = ()
    vector = Operand(RANKED)
    offsets = Array[tuple[int, ...]]()
    strides = Array[tuple[int, ...]]()
    result_kind = RANKED

    def require_inside(self, part: Sequence[Axis]) -> None:
        """Check a part with an axis for each offset."""
        self.require(set(self.strides) <= {1}, "strides must be 1")
        for offset, piece, whole in zip(
            self.offsets, part, axes_of(self.vector.type), strict=False
        ):
            self.require(0 <= offset < offset + piece.size <= whole.size, "slice is out of bounds")


@DIALECT.op("extract_strided_slice")
class ExtractStridedSlice(Slice):
    """Slices the leading axes, and keeps the rest whole."""

    __slots__ = ()
    sizes = Array[tuple[int, ...]]()
    syntax = " $vector attributes : type(vector) to type(result)"

    def verify(self) -> None:
        axes, count = axes_of(self.vector.type), len(self.offsets)
        is_even = count == len(self.sizes) == len(self.strides) <= len(axes)
        self.require(is_even, "needs as many offsets, sizes and strides, and no more than axes")
        part = [axis._replace(size=size) for axis, size in zip(axes, self.sizes, strict=False)]
        self.require_inside(part)
        is_whole = all(axis == axes[i] for i, axis in enumerate(part) if axis.is_scalable)
        self.require(is_whole, "cannot slice a scalable axis")
        wanted = with_axes(part + axes[count:], type_of(self.vector).element)
        self.require_types("result", self.results, [wanted])

    def fold(self) -> Sequence[Value] | None:
        return [self.vector] if self.vector.type == self.result.type else None


@DIALECT.op("insert_strided_slice")
class InsertStridedSlice(Slice):
    """The part lies along the trailing axes."""

    __slots__ = ()
    part = Operand(RANKED)
    syntax = " $part, $vector attributes : type(part) into type(vector)"

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"result": types["vector"]}

    def verify(self) -> None:
        part, axes = axes_of(self.part.type), axes_of(self.vector.type)
        is_alike = type_of(self.part).element == type_of(self.vector).element
        self.require(is_alike, "cannot change the element type")
        self.require(len(self.offsets) == len(axes), "needs an offset for each axis of the vector")
        is_even = len(self.strides) == len(part) <= len(axes)
        self.require(is_even, "needs a stride for each axis of the part, and no more than offsets")
        self.require_inside([Axis(1)] * (len(axes) - len(part)) + part)
        for piece, whole in zip(part, axes[-len(part) :], strict=True):
            is_fixed = not (piece.is_scalable or whole.is_scalable)
            self.require(is_fixed or piece == whole, "cannot slice a scalable axis")

    def fold(self) -> Sequence[Value] | None:
        return [self.part] if self.part.type == self.result.type else None
