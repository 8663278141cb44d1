"""Views that change a memref's rank, and keep the order of its elements."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects.declared import Declared
from loopwright.dialects.fields import Array, MixedIndices, Operand
from loopwright.dialects.kinds import TypeKind, is_integer
from loopwright.ir.attributes import StridedLayout
from loopwright.ir.core import Effect, Value
from loopwright.ir.types import Extent, MemRefType, UnrankedMemRefType

from . import layouts
from .dialect import DIALECT
from .layouts import layout_of, static_extents, strides_of, type_of
from .views import ROW_MAJOR, STRIDED, View

SHAPE = TypeKind(
    "a memref of integers of rank 1",
    lambda type_: isinstance(type_, MemRefType) and type_.rank == 1 and is_integer(type_.element),
)
CONTIGUOUS = TypeKind(
    ROW_MAJOR.description,
    lambda type_: isinstance(type_, UnrankedMemRefType) or ROW_MAJOR.accepts(type_),
)


class Regrouping(View):
    __slots__ = ()
    source = Operand(STRIDED)
    # For each axis of the lower rank, the run of axes of the higher rank that it stands for.
    reassociation = Array[tuple[tuple[int, ...], ...]](depth=2)
    result_kind = STRIDED

    def require_groups(self, merged: Sequence[Extent], split: Sequence[Extent]) -> None:
        groups = self.reassociation
        self.require(len(groups) == len(merged), f"expected {len(merged)} groups of axes")
        if not groups:
            self.require(set(split) <= {1}, "can pair rank 0 only with axes of size 1")
            return
        axes = [axis for group in groups for axis in group]
        is_partition = all(groups) and axes == list(range(len(split)))
        self.require(is_partition, f"groups must list the axes below {len(split)} in order")
        for axis, group in enumerate(groups):
            sizes = [split[part] for part in group]
            size = None if None in sizes else layouts.product(sizes)
            self.require(merged[axis] == size, f"size of axis {axis} must be its group's product")

    def require_layout(self, layout: StridedLayout) -> None:
        """A source with no layout gives a result with none, however many strides are unknown."""
        result = type_of(self.result)
        if type_of(self.source).layout is None:
            layout = layout_of(MemRefType(result.shape, result.element)) or layout
        self.require_result(result.shape, layout)

    def fold(self) -> Sequence[Value] | None:
        return [self.source] if self.source.type == self.result.type else None


@DIALECT.op("expand_shape")
class ExpandShape(Regrouping):
    __slots__ = ()
    output_shape = MixedIndices()
    syntax = (
        " $source $reassociation output_shape $output_shape attributes"
        " : type(source) into type(result)"
    )

    def verify(self) -> None:
        source, result = type_of(self.source), type_of(self.result)
        self.require_groups(source.shape, result.shape)
        given = static_extents(self.output_shape)
        agrees = len(given) == result.rank and all(
            extent in (None, size) for extent, size in zip(result.shape, given, strict=True)
        )
        self.require(agrees, "output shape must be that of the result")
        self.require_layout(
            layouts.expanded(strides_of(self.source), self.reassociation, result.shape)
        )


@DIALECT.op("collapse_shape")
class CollapseShape(Regrouping):
    __slots__ = ()
    syntax = " $source $reassociation attributes : type(source) into type(result)"

    def verify(self) -> None:
        source, result = type_of(self.source), type_of(self.result)
        self.require_groups(result.shape, source.shape)
        layout = layouts.collapsed(strides_of(self.source), self.reassociation, source.shape)
        if layout is None:
            raise self.error("cannot merge axes that are not contiguous")
        self.require_layout(layout)

    def fold(self) -> Sequence[Value] | None:
        inner = self.source.op
        if isinstance(inner, ExpandShape) and inner.reassociation == self.reassociation:
            return [inner.source] if inner.source.type == self.result.type else None
        return super().fold()


@DIALECT.op("reshape")
class Reshape(Declared):
    """The same elements, in a shape that is read from memory."""

    __slots__ = ()
    source = Operand(CONTIGUOUS)
    extents = Operand(SHAPE)
    result_kind = CONTIGUOUS
    syntax = " $source($extents) attributes : (type(source), type(extents)) -> type(result)"

    def result_name(self) -> str:
        return "reshape"

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        assert isinstance(source, MemRefType | UnrankedMemRefType)
        assert isinstance(result, MemRefType | UnrankedMemRefType)
        self.require(source.element == result.element, "cannot change the element of a memref")
        if isinstance(result, MemRefType):
            has_rank = type_of(self.extents).shape == (result.rank,)
            self.require(has_rank, f"needs a shape of exactly {result.rank} sizes")

    def effects(self) -> Sequence[Effect]:
        return (Effect("read", self.extents),)
