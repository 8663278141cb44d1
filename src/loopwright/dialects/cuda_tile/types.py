"""Tiles, pointers, tokens and views. Within the dialect's ops they are written without a prefix."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from loopwright.dialects.fields import is_power_of_two
from loopwright.dialects.kinds import TypeKind, instance, is_signless
from loopwright.ir.types import I1, I64, Extent, FloatType, Type
from loopwright.syntax.dialect import CustomShapedType, CustomType

from .dialect import DIALECT

if TYPE_CHECKING:
    from loopwright.syntax.attribute_parser import AttributeParser
    from loopwright.syntax.attribute_printer import AttributePrinter

PREFIX = "!cuda_tile."
PADDINGS = ("zero", "neg_zero", "nan", "pos_inf", "neg_inf")


@dataclass(frozen=True, slots=True)
class PointerType(CustomType):
    pointee: Type

    def print(self, printer: AttributePrinter) -> str:
        return f"{PREFIX}ptr<{printer.type(self.pointee)}>"


@dataclass(frozen=True, slots=True)
class TileType(CustomShapedType):
    """An array of numbers or of pointers. A scalar is a tile with no axes."""

    shape: tuple[int, ...]
    element: Type

    def print(self, printer: AttributePrinter) -> str:
        return f"{PREFIX}tile<{_joined([*self.shape, print_type(printer, self.element)], 'x')}>"


@dataclass(frozen=True, slots=True)
class TokenType(CustomType):
    """Orders accesses to memory: each gives a token, and may wait for one."""

    def print(self, printer: AttributePrinter) -> str:
        return f"{PREFIX}token"


@dataclass(frozen=True, slots=True)
class TensorViewType(CustomType):
    """A strided array in global memory."""

    shape: tuple[Extent, ...]
    element: Type
    strides: tuple[Extent, ...]

    def print(self, printer: AttributePrinter) -> str:
        array = _joined([*self.shape, printer.type(self.element)], "x")
        strides = f", strides=[{_joined(self.strides, ',')}]" if self.shape else ""
        return f"{PREFIX}tensor_view<{array}{strides}>"


@dataclass(frozen=True, slots=True)
class TileViewType(CustomType):
    """A tensor view seen as tiles: side by side, at strides of their own, or gathered."""

    kind: str  # partition_view, strided_view or gather_scatter_view
    tile: tuple[int, ...]
    traversal_strides: tuple[int, ...] | None
    padding: str | None
    tensor: TensorViewType
    dim_map: tuple[int, ...] | None  # None is the identity
    sparse_dim: int | None

    @property
    def tile_type(self) -> TileType:
        return TileType(self.tile, self.tensor.element)

    def print(self, printer: AttributePrinter) -> str:
        parts = [f"tile=({_joined(self.tile, 'x')})"]
        if self.traversal_strides is not None:
            parts.append(f"traversal_strides=[{_joined(self.traversal_strides, ',')}]")
        if self.padding:
            parts.append(f"padding_value = {self.padding}")
        parts.append(print_type(printer, self.tensor))
        if self.dim_map:
            parts.append(f"dim_map={list(self.dim_map)}")
        if self.sparse_dim is not None:
            parts.append(f"sparse_dim={self.sparse_dim}")
        return f"{PREFIX}{self.kind}<{', '.join(parts)}>"


TOKEN = TokenType()


def scalar(element: Type) -> TileType:
    return TileType((), element)


def unwrapped(type_: Type) -> Type:
    """The element of a scalar tile. Any other type is returned as it is."""
    return type_.element if isinstance(type_, TileType) and not type_.shape else type_


def _joined(items: Iterable[object], separator: str) -> str:
    return separator.join("?" if item is None else str(item) for item in items)


# Kinds


def _is_float(type_: Type) -> bool:
    return isinstance(type_, FloatType)


def _is_number(type_: Type) -> bool:
    return _is_float(type_) or is_signless(type_)


def _is_pointer(type_: Type) -> bool:
    return isinstance(type_, PointerType)


def _tile_of(what: str, accepts: Callable[[Type], bool]) -> TypeKind:
    return TypeKind(f"a tile of {what}", lambda t: isinstance(t, TileType) and accepts(t.element))


def _scalar_of(what: str, accepts: Callable[[Type], bool]) -> TypeKind:
    return TypeKind(f"a scalar {what}", lambda t: isinstance(t, TileType) and accepts(unwrapped(t)))


TILE = instance("a tile", TileType)
BOOLEANS = _tile_of("i1", lambda type_: type_ == I1)
ADDRESSES = _tile_of("i64", lambda type_: type_ == I64)
INTEGERS = _tile_of("integers", is_signless)
FLOATS = _tile_of("floats", _is_float)
NUMBERS = _tile_of("numbers", _is_number)
POINTERS = _tile_of("pointers", _is_pointer)
INTEGER = _scalar_of("tile of an integer", is_signless)
POINTER = _scalar_of("tile of a pointer", _is_pointer)
A_TOKEN = instance("a token", TokenType)
TENSOR_VIEW = instance("a tensor view", TensorViewType)
TILE_VIEW = instance("a view of tiles", TileViewType)


# Syntax


def parse_type(parser: AttributeParser) -> Type:
    """Any type. The dialect's own may leave out their prefix."""
    if parser.token not in DIALECT.types:
        return parser.type()
    parser.enter()
    type_ = DIALECT.types[parser.advance()](parser)
    parser.leave()
    return type_


def parse_types(parser: AttributeParser) -> list[Type]:
    return parser.separated(lambda: parse_type(parser))


def print_type(printer: AttributePrinter, type_: Type) -> str:
    return printer.type(type_).removeprefix(PREFIX)


def print_types(printer: AttributePrinter, types: Iterable[Type]) -> str:
    return ", ".join(print_type(printer, type_) for type_ in types)


def _parse_number_type(parser: AttributeParser) -> Type:
    offset, type_ = parser.offset, parser.type()
    if not _is_number(type_):
        raise parser.error("expected a signless integer type or a float type", offset)
    return type_


def _parse_pointer(parser: AttributeParser) -> Type:
    parser.expect("<")
    pointee = _parse_number_type(parser)
    parser.expect(">")
    return PointerType(pointee)


def _tile_shape(
    parser: AttributeParser, extents: Iterable[Extent] | None, offset: int
) -> tuple[int, ...]:
    shape = tuple(extent or 0 for extent in extents or ())
    if extents is None or not all(map(is_power_of_two, shape)):
        raise parser.error("a tile's extents must be powers of two", offset)
    return shape


def _parse_tile(parser: AttributeParser) -> Type:
    parser.expect("<")
    offset = parser.offset
    shape, element = _tile_shape(parser, parser.shape()[0], offset), parse_type(parser)
    if not (_is_number(element) or _is_pointer(element)):
        raise parser.error("a tile holds integers, floats or pointers", offset)
    parser.expect(">")
    return TileType(shape, element)


def _accept_key(parser: AttributeParser, key: str) -> bool:
    if is_there := parser.accept(key):
        parser.expect("=")
    return is_there


def _expect_key(parser: AttributeParser, key: str) -> None:
    parser.expect(key)
    parser.expect("=")


def _parse_tensor_view(parser: AttributeParser) -> Type:
    parser.expect("<")
    offset, (shape, _), element = parser.offset, parser.shape(), _parse_number_type(parser)
    strides: list[Extent] = []
    if parser.accept(","):
        _expect_key(parser, "strides")
        strides = parser.delimited("[]", lambda: None if parser.accept("?") else parser.integer())
    parser.expect(">")
    if shape is None or len(shape) != len(strides):
        raise parser.error("a tensor view needs a stride for each axis", offset)
    return TensorViewType(shape, element, tuple(strides))


def _parse_tile_view(kind: str, parser: AttributeParser) -> Type:
    parser.expect("<")
    offset = parser.offset
    _expect_key(parser, "tile")
    parser.expect("(")
    tile = _tile_shape(parser, [*(parser.shape()[0] or ()), parser.integer()], offset)
    parser.expect(")")
    parser.expect(",")
    strides = padding = dim_map = sparse_dim = None
    if kind == "strided_view":
        _expect_key(parser, "traversal_strides")
        strides = tuple(parser.delimited("[]", parser.integer))
        parser.expect(",")
    if _accept_key(parser, "padding_value"):
        padding = parser.keyword(PADDINGS)
        parser.expect(",")
    tensor = parse_type(parser)
    if not isinstance(tensor, TensorViewType) or len(tensor.shape) != len(tile):
        raise parser.error("expected a tensor view with as many axes as the tile", offset)
    if kind == "gather_scatter_view":
        parser.expect(",")
        _expect_key(parser, "sparse_dim")
        sparse_dim = parser.integer()
    elif parser.accept(","):
        dim_map = _parse_dim_map(parser, len(tile))
    parser.expect(">")
    return TileViewType(kind, tile, strides, padding, tensor, dim_map, sparse_dim)


def _parse_dim_map(parser: AttributeParser, rank: int) -> tuple[int, ...] | None:
    _expect_key(parser, "dim_map")
    offset, axes = parser.offset, parser.delimited("[]", parser.integer)
    if sorted(axes) != list(range(rank)):
        raise parser.error("dim_map must name each axis once", offset)
    return None if axes == sorted(axes) else tuple(axes)


TILE_VIEWS = ("partition_view", "strided_view", "gather_scatter_view")

DIALECT.types |= {
    "ptr": _parse_pointer,
    "tile": _parse_tile,
    "token": lambda parser: TOKEN,
    "tensor_view": _parse_tensor_view,
    **{kind: partial(_parse_tile_view, kind) for kind in TILE_VIEWS},
}
