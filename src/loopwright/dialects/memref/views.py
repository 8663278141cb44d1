"""Ops that give another way to address the elements of a memref."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from loopwright.dialects.base import PureOp, split_mixed, types_of
from loopwright.dialects.declared import Declared, Properties, Types
from loopwright.dialects.fields import (
    Integer,
    MixedIndices,
    Operand,
    Operands,
    Property,
    is_power_of_two,
)
from loopwright.dialects.kinds import ANY_MEMREF, MEMREF, TypeKind
from loopwright.dialects.shape import Shape, at_least
from loopwright.ir.affine import AffineDim, AffineMap
from loopwright.ir.attributes import Attribute, StridedLayout
from loopwright.ir.core import Value
from loopwright.ir.types import I8, I32, Extent, MemRefType, UnrankedMemRefType
from loopwright.syntax import affine_parser
from loopwright.syntax.affine_printer import map_text
from loopwright.syntax.attribute_printer import type_text

from . import layouts
from .dialect import DIALECT
from .layouts import layout_of, may_equal, static_extents, strides_of, type_of

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

STRIDED = TypeKind(
    "a memref with strides",
    lambda type_: isinstance(type_, MemRefType) and layout_of(type_) is not None,
)
ROW_MAJOR = TypeKind(
    "a memref with no layout", lambda type_: isinstance(type_, MemRefType) and type_.layout is None
)
BYTES = TypeKind(
    "a memref of i8 of rank 1 with no layout",
    lambda type_: (
        isinstance(type_, MemRefType) and (type_.rank, type_.element, type_.layout) == (1, I8, None)
    ),
)


class View(Declared, PureOp):
    """The result shares the memory of `source`."""

    __slots__ = ()
    source = Operand(ANY_MEMREF)
    result_kind = ANY_MEMREF

    @property
    def may_fail(self) -> bool:
        return True  # whatever runs it may check that the view fits its source

    def result_name(self) -> str | None:
        return self.name.removeprefix("memref.")

    def require_same(self, *aspects: str) -> None:
        """Check that source and result agree in these fields of their types."""
        for aspect in aspects:
            if getattr(self.source.type, aspect) != getattr(self.result.type, aspect):
                raise self.error(f"cannot change the {aspect.replace('_', ' ')} of a memref")

    def require_result(self, shape: Sequence[Extent], layout: StridedLayout) -> None:
        """Check the result's type, whichever way it spells its layout."""
        self.require_same("element", "memory_space")
        result = type_of(self.result)
        if result.shape != tuple(shape) or layout_of(result) != layout:
            raise self.wrong_result(shape, layout)

    def wrong_result(self, shape: Sequence[Extent], layout: StridedLayout) -> Exception:
        wanted = replace(type_of(self.result), shape=tuple(shape), layout=layout)
        return self.error(f"expected result type to be '{type_text(wanted)}'")


@DIALECT.op("cast")
class Cast(View):
    """Forgets, or asserts, what is known of a memref's rank, sizes, strides and offset."""

    __slots__ = ()
    syntax = " $source attributes : type(source) to type(result)"

    @classmethod
    def build(cls, source: Value, type_: MemRefType | UnrankedMemRefType) -> Self:
        return cls.assemble(source, result=type_)

    @property
    def may_fail(self) -> bool:
        source, result = self.source.type, self.result.type
        if not (isinstance(source, MemRefType) and isinstance(result, MemRefType)):
            return isinstance(result, MemRefType)
        facts = zip(_facts(source), _facts(result), strict=False)
        asserts = any(before != after for before, after in facts if after is not None)
        return asserts or (result.layout is None and source.layout is not None)

    def verify(self) -> None:
        self.require_same("element", "memory_space")
        source, result = self.source.type, self.result.type
        if isinstance(source, MemRefType) and isinstance(result, MemRefType):
            is_compatible = may_equal(source.shape, result.shape) and _layouts_agree(source, result)
        else:
            is_compatible = type(source) is not type(result)
        if not is_compatible:
            raise self.error(f"cannot cast '{type_text(source)}' to '{type_text(result)}'")

    def fold(self) -> Sequence[Value] | None:
        if self.source.type == self.result.type:
            return [self.source]
        inner = self.source.op
        if isinstance(inner, Cast) and not inner.may_fail and inner.source.type == self.result.type:
            return [inner.source]
        return None


def _facts(memref: MemRefType) -> list[Extent]:
    layout = layout_of(memref)
    return [*memref.shape, layout.offset, *layout.strides] if layout else [*memref.shape]


def _layouts_agree(source: MemRefType, result: MemRefType) -> bool:
    first, second = layout_of(source), layout_of(result)
    if not (first and second):
        return source.layout == result.layout
    moving = [
        axis for axis in range(source.rank) if 1 not in (source.shape[axis], result.shape[axis])
    ]
    facts = [[x.offset, *[x.strides[axis] for axis in moving]] for x in (first, second)]
    return may_equal(*facts)


@DIALECT.op("memory_space_cast")
class MemorySpaceCast(View):
    __slots__ = ()
    syntax = " $source attributes : type(source) to type(result)"

    def result_name(self) -> str:
        return "memspacecast"

    def verify(self) -> None:
        types: list[Any] = [self.source.type, self.result.type]
        source, result = (replace(type_, memory_space=None) for type_ in types)
        self.require(source == result, "can change only the memory space")

    def fold(self) -> Sequence[Value] | None:
        return [self.source] if self.source.type == self.result.type else None


@DIALECT.op("assume_alignment")
class AssumeAlignment(View):
    __slots__ = ()
    source = Operand(MEMREF)
    alignment = Integer(I32)
    syntax = " $source, $alignment attributes : type(source)"

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"result": types["source"]}

    def result_name(self) -> str:
        return "assume_align"

    def verify(self) -> None:
        is_valid = is_power_of_two(self.alignment) and self.alignment < 2**31
        self.require(is_valid, "alignment must be a power of two that fits in i32")


class Window(View):
    """A view that is given by offsets, sizes and strides."""

    __slots__ = ()
    offsets = MixedIndices()
    sizes = MixedIndices()
    strides = MixedIndices()
    result_kind = STRIDED

    @classmethod
    def of_type(cls, type_: MemRefType, source: Value, *lists: Sequence[int | Value]) -> Self:
        """`lists` are the offsets, the sizes and the strides."""
        constants, values = zip(*map(split_mixed, lists), strict=True)
        keys = [group.key for group in cls.shape.mixed]
        return cls.assemble(
            source, *values, result=type_, **dict(zip(keys, constants, strict=True))
        )

    def require_lengths(self, offsets: int, rank: int) -> None:
        lists = [("offsets", self.offsets, offsets), ("sizes", self.sizes, rank)]
        for what, items, count in [*lists, ("strides", self.strides, rank)]:
            self.require(len(items) == count, f"expected {count} {what}, but has {len(items)}")
        known = [item for item in (*self.offsets, *self.sizes) if isinstance(item, int)]
        self.require(min(known, default=0) >= 0, "offsets and sizes cannot be negative")


@DIALECT.op("subview")
class SubView(Window):
    """A slice of each axis. The result may leave out axes of size 1."""

    __slots__ = ()
    source = Operand(STRIDED)
    syntax = " $source$offsets $sizes $strides attributes : type(source) to type(result)"

    @classmethod
    def build(
        cls,
        source: Value,
        offsets: Sequence[int | Value],
        sizes: Sequence[int | Value],
        strides: Sequence[int | Value],
    ) -> Self:
        """A view of the same rank as its source."""
        layout = layouts.sliced(
            strides_of(source), static_extents(offsets), static_extents(strides)
        )
        type_ = replace(type_of(source), shape=static_extents(sizes), layout=layout)
        return cls.of_type(type_, source, offsets, sizes, strides)

    @property
    def kept_axes(self) -> list[int]:
        """The axes of the source that the result has."""
        kept = self._kept_axes()
        assert kept is not None
        return kept

    def _kept_axes(self) -> list[int] | None:
        full = zip(static_extents(self.sizes), self._full_layout().strides, strict=True)
        reduced = zip(type_of(self.result).shape, strides_of(self.result).strides, strict=True)
        return layouts.kept_axes(list(full), list(reduced))

    def _full_layout(self) -> StridedLayout:
        offsets, steps = static_extents(self.offsets), static_extents(self.strides)
        return layouts.sliced(strides_of(self.source), offsets, steps)

    def verify(self) -> None:
        source, shape = type_of(self.source), static_extents(self.sizes)
        self.require_lengths(source.rank, source.rank)
        self.require_same("element", "memory_space")
        layout = self._full_layout()
        if self._kept_axes() is None or layout.offset != strides_of(self.result).offset:
            raise self.wrong_result(shape, layout)
        slices = zip(source.shape, self.offsets, self.sizes, self.strides, strict=True)
        for axis, (extent, offset, size, stride) in enumerate(slices):
            if extent is not None and not _may_fit(extent, offset, size, stride):
                raise self.error(f"slice along axis {axis} runs out of bounds")

    def fold(self) -> Sequence[Value] | None:
        source = type_of(self.source)
        is_whole = self.sizes == list(source.shape) and not any(self.offsets)
        is_same = is_whole and set(self.strides) <= {1} and self.result.type == source
        return [self.source] if is_same else None


def _may_fit(extent: int, offset: int | Value, size: int | Value, stride: int | Value) -> bool:
    if isinstance(offset, Value):
        return True
    if isinstance(size, Value) or isinstance(stride, Value):
        return offset < extent
    return offset < extent and offset + (size - 1) * stride < extent


@DIALECT.op("reinterpret_cast")
class ReinterpretCast(Window):
    """Any strided view of the source's buffer. The offset counts from the start of that buffer."""

    __slots__ = ()
    syntax = (
        " $source to offset: $offsets, sizes: $sizes, strides: $strides attributes"
        " : type(source) to type(result)"
    )

    def verify(self) -> None:
        result = type_of(self.result)
        self.require_lengths(1, result.rank)
        self.require_same("element", "memory_space")
        shape, (offset,), strides = map(static_extents, (self.sizes, self.offsets, self.strides))
        given = [*shape, offset, *strides]
        if any(
            fact not in (None, known) for fact, known in zip(_facts(result), given, strict=True)
        ):
            raise self.wrong_result(shape, StridedLayout(strides, offset))


@DIALECT.op("view")
class ByteView(View):
    """Elements of any type, laid out in a buffer of bytes from `shift` on."""

    __slots__ = ()
    source = Operand(BYTES)
    shift = Operand()
    sizes = Operands()  # one for each `?`
    result_kind = ROW_MAJOR
    syntax = " $source[$shift][$sizes] attributes : type(source) to type(result)"

    def verify(self) -> None:
        self.require_same("memory_space")
        count = type_of(self.result).shape.count(None)
        self.require(
            len(self.sizes) == count, f"needs {count} sizes, one for each '?' of its shape"
        )


class _BareMap(Property[AffineMap]):
    """An affine map, written without `affine_map<...>` around it."""

    def parse_value(self, parser: Parser) -> Attribute:
        return affine_parser.bare_map(parser)

    def print(self, op: Declared, printer: Printer) -> str:
        return map_text(op.get(self.key, AffineMap))


@DIALECT.op("transpose")
class Transpose(View):
    __slots__ = ()
    source = Operand(STRIDED)
    map = _BareMap(AffineMap, key="permutation")
    result_kind = STRIDED
    syntax = " $source $map attributes : type(source) to type(result)"

    @property
    def order(self) -> list[int]:
        """For each axis of the result, the axis of the source that it is."""
        return [axis.position for axis in self.map.results if isinstance(axis, AffineDim)]

    @property
    def may_fail(self) -> bool:
        return False

    def verify(self) -> None:
        source, layout, order = type_of(self.source), strides_of(self.source), self.order
        is_square = self.map.inputs == self.map.dims == len(self.map.results) == source.rank
        is_permutation = is_square and sorted(order) == list(range(source.rank))
        self.require(is_permutation, "expected a permutation of the source's axes")
        strides = tuple(layout.strides[axis] for axis in order)
        shape = [source.shape[axis] for axis in order]
        self.require_result(shape, StridedLayout(strides, layout.offset))

    def fold(self) -> Sequence[Value] | None:
        is_identity = self.order == sorted(self.order)
        return [self.source] if is_identity and self.result.type == self.source.type else None


@DIALECT.op("distinct_objects")
class DistinctObjects(PureOp):
    """Passes its operands on, with the promise that no two overlap."""

    __slots__ = ()
    shape = Shape(operands=at_least(1), results=at_least(1))

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        names, attributes, types = parser.operands(), parser.attributes(), parser.colon_types()
        return cls(name, parser.resolve_all(names, types), types, None, attributes)

    def print(self, printer: Printer) -> str:
        types = printer.types_of(self.operands)
        return f" {printer.values(self.operands)}{printer.attributes(self)} : {types}"

    def verify(self) -> None:
        for operand in self.operands:
            MEMREF.require(self, "each operand", operand.type)
        self.require_types("results", self.results, types_of(self.operands))
