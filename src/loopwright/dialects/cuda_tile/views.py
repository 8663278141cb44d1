"""The ops that make views of global memory, and ask for their sizes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.base import PureOp
from loopwright.dialects.declared import Properties, Types
from loopwright.dialects.fields import (
    Operand,
)
from loopwright.dialects.kinds import instance
from loopwright.dialects.shape import ANY, Shape, at_least, segment_sizes
from loopwright.ir.core import Value
from loopwright.ir.types import Extent, Type

from .base import PureTileOp
from .dialect import DIALECT
from .types import (
    INTEGER,
    TENSOR_VIEW,
    TILE_VIEW,
    TILE_VIEWS,
    PointerType,
    TensorViewType,
    TileViewType,
    parse_type,
    print_type,
    scalar,
)

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer
    from loopwright.syntax.scopes import Name


@DIALECT.op("make_tensor_view")
class MakeTensorView(PureOp):
    """The operands are a pointer, then the extents and the strides that the type leaves open."""

    __slots__ = ()

    shape = Shape(segments=(1, ANY, ANY), results=1)

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        def size() -> Name | int:
            return parser.operand() if parser.at_operand else parser.integer()

        base, lists = parser.operand(), []
        for key in "shape", "strides":
            for token in ",", key, "=":
                parser.expect(token)
            lists.append(parser.delimited("[]", size))
        attributes = parser.attributes()
        parser.expect(":")
        offset, index_type = parser.offset, parse_type(parser)
        view = parse_type(parser) if parser.accept("->") else index_type
        written = [tuple(n if isinstance(n, int) else None for n in items) for items in lists]
        if not isinstance(view, TensorViewType) or written != [view.shape, view.strides]:
            raise parser.error("expected a tensor view of this shape and these strides", offset)
        groups = [[parser.resolve(base, scalar(PointerType(view.element)))]]
        for items in lists:
            groups.append([parser.resolve(n, index_type) for n in items if not isinstance(n, int)])
        operands = [operand for group in groups for operand in group]
        return cls(name, operands, [view], segment_sizes(*groups), attributes)

    def print(self, printer: Printer) -> str:
        view = self.result.type
        assert isinstance(view, TensorViewType)
        shape = printer.mixed_indices(_filled(view.shape, self.segment(1)))
        strides = printer.mixed_indices(_filled(view.strides, self.segment(2)))
        text = f" {printer.value(self.operands[0])}, shape = [{shape}], strides = [{strides}]"
        types = [print_type(printer, value.type) for value in (*self.operands[1:2], self.result)]
        return f"{text}{printer.attributes(self)} : {' -> '.join(types)}"

    def verify(self) -> None:
        view, (base, *sizes) = self.result.type, self.operands
        TENSOR_VIEW.require(self, "result", view)
        assert isinstance(view, TensorViewType)
        self.require_types("the base", [base], [scalar(PointerType(view.element))])
        for number, extents in enumerate((view.shape, view.strides), 1):
            self.require(
                len(self.segment(number)) == extents.count(None), "needs a value for each ?"
            )
        for size in sizes:
            INTEGER.require(self, "an extent or a stride", size.type)
            self.require(size.type == sizes[0].type, "expects extents and strides of one type")


def _filled(extents: Sequence[Extent], values: Sequence[Value]) -> list[int | Value]:
    remaining = iter(values)
    return [next(remaining) if extent is None else extent for extent in extents]


@DIALECT.op(*(f"make_{kind}" for kind in TILE_VIEWS))
class MakeTileView(PureTileOp):
    __slots__ = ()
    tensor = Operand(TENSOR_VIEW)
    result_kind = TILE_VIEW
    syntax = " $tensor attributes : type(result)"

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"tensor": types["result"].tensor}

    def verify(self) -> None:
        view = self.result.type
        assert isinstance(view, TileViewType)
        self.require(self.name.endswith(f".make_{view.kind}"), f"cannot make a {view.kind}")


@DIALECT.op("get_tensor_shape", "get_index_space_shape")
class GetShape(PureTileOp):
    """The extents of a tensor view in elements, or of a view of tiles in tiles."""

    __slots__ = ()
    view = Operand(instance("a view", TensorViewType, TileViewType))
    result_kind = INTEGER
    result_count = at_least(1)
    syntax = " $view attributes : type(view) -> type(result)"

    @classmethod
    def result_types(cls, types: Types) -> list[Type]:
        return [types["result"]] * _rank(types["view"])

    def verify(self) -> None:
        kind = TENSOR_VIEW if self.name == self.NAME else TILE_VIEW
        kind.require(self, "view", self.view.type)
        self.require_types("results", self.results, [self.results[0].type] * _rank(self.view.type))


def _rank(view: Type) -> int:
    assert isinstance(view, TensorViewType | TileViewType)
    return len(view.shape if isinstance(view, TensorViewType) else view.tile)
