"""The ops that make, rearrange, multiply and reduce tiles, and those that ask about the grid."""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING, Self

from loopwright.dialects.base import PureOp, types_of
from loopwright.dialects.control import check_body
from loopwright.dialects.declared import Properties, Types
from loopwright.dialects.fields import Integer, Integers, Operand, Operands, Property
from loopwright.dialects.kinds import ANY_TYPE
from loopwright.dialects.shape import Shape, at_least, integer_of, integers_of
from loopwright.ir.attributes import ArrayAttr, Attribute, DenseArrayAttr, IntegerAttr, StringAttr
from loopwright.ir.core import Value
from loopwright.ir.types import I1, I32, I64

from .attributes import Flag, Predicate, Word
from .base import PureTileOp, TileOp, tile_of
from .control import Yield, parse_arguments, print_arguments
from .dialect import DIALECT
from .types import (
    BOOLEANS,
    FLOATS,
    INTEGER,
    INTEGERS,
    NUMBERS,
    TILE,
    TileType,
    parse_types,
    print_types,
    scalar,
)

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer


@DIALECT.op("get_tile_block_id", "get_num_tile_blocks")
class GridQuery(PureTileOp):
    """The place of this block in the grid, or the size of the grid, on each of three axes."""

    __slots__ = ()
    result_kind = INTEGER
    result_count = 3
    syntax = " attributes : type(result)"

    def verify(self) -> None:
        self.require_types("results", self.results, [scalar(I32)] * 3)


@DIALECT.op("iota")
class Iota(PureTileOp):
    __slots__ = ()
    result_kind = INTEGERS
    syntax = " attributes : type(result)"

    def verify(self) -> None:
        self.require(len(tile_of(self.result).shape) == 1, "expects a result with one axis")


@DIALECT.op("assume")
class Assume(PureTileOp):
    """Its operand, with a promise about it that may hold only here."""

    __slots__ = ()
    predicate = Predicate()
    value = Operand(ANY_TYPE)
    result_kind = ANY_TYPE
    syntax = " $predicate, $value attributes : type(value)"

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"result": types["value"]}

    @property
    def may_fail(self) -> bool:
        return True


class _Text(Property[StringAttr]):
    def parse_value(self, parser: Parser) -> Attribute:
        return StringAttr(parser.string())


@DIALECT.op("assert")
class Assert(TileOp):
    __slots__ = ()
    condition = Operand(BOOLEANS)
    message = _Text(StringAttr)
    syntax = " $condition, $message attributes : type(condition)"


class Rearrangement(PureTileOp):
    """Keeps the element type."""

    __slots__ = ()
    source = Operand(TILE)
    result_kind = TILE

    def verify(self) -> None:
        source, result = tile_of(self.source), tile_of(self.result)
        self.require(source.element == result.element, "must keep the element type")
        self.require(self.fits(source.shape, result.shape), "cannot give a result of this shape")

    def fits(self, source: tuple[int, ...], result: tuple[int, ...]) -> bool:
        raise NotImplementedError


@DIALECT.op("reshape")
class Reshape(Rearrangement):
    __slots__ = ()
    syntax = " $source attributes : type(source) -> type(result)"

    def fits(self, source: tuple[int, ...], result: tuple[int, ...]) -> bool:
        return prod(source) == prod(result)


@DIALECT.op("broadcast")
class Broadcast(Rearrangement):
    __slots__ = ()
    syntax = Reshape.syntax

    def fits(self, source: tuple[int, ...], result: tuple[int, ...]) -> bool:
        pairs = zip(source, result, strict=False)
        return len(source) == len(result) and all(old in (1, new) for old, new in pairs)


class _Axes(Integers):
    def __init__(self) -> None:
        Property.__init__(self, integers_of(I32))

    def parse_value(self, parser: Parser) -> Attribute:
        return DenseArrayAttr(I32, tuple(parser.delimited("[]", parser.integer)))


@DIALECT.op("permute")
class Permute(Rearrangement):
    __slots__ = ()
    permutation = _Axes()
    syntax = " $source $permutation attributes : type(source) -> type(result)"

    def fits(self, source: tuple[int, ...], result: tuple[int, ...]) -> bool:
        is_permutation = sorted(self.permutation) == list(range(len(source)))
        return is_permutation and result == tuple(source[axis] for axis in self.permutation)


@DIALECT.op("extract")
class Extract(Rearrangement):
    """One of the equal slices into which the result's shape divides the source."""

    __slots__ = ()
    indices = Operands(INTEGER)
    syntax = " $source[$indices] attributes : type(source) -> type(result)"

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"indices": scalar(I32)}

    def fits(self, source: tuple[int, ...], result: tuple[int, ...]) -> bool:
        is_within = all(map(int.__le__, result, source))
        return len(source) == len(result) == len(self.indices) and is_within


@DIALECT.op("cat")
class Cat(Rearrangement):
    __slots__ = ()
    other = Operand(TILE)
    dim = Integer(I64)
    syntax = " $source, $other dim = $dim attributes : type(source), type(other) -> type(result)"

    def fits(self, source: tuple[int, ...], result: tuple[int, ...]) -> bool:
        other = tile_of(self.other)
        if other.element != tile_of(self.source).element or self.dim not in range(len(source)):
            return False
        return len(source) == len(other.shape) == len(result) and all(
            a + b == joined if axis == self.dim else a == b == joined
            for axis, (a, b, joined) in enumerate(zip(source, other.shape, result, strict=True))
        )


@DIALECT.op("pack", "unpack")
class Repack(PureTileOp):
    """The same bits, as bytes or from bytes."""

    __slots__ = ()
    source = Operand(NUMBERS)
    result_kind = NUMBERS
    syntax = Reshape.syntax


class MatrixProduct(PureTileOp):
    """`acc + lhs @ rhs`, on matrices or on batches of them."""

    __slots__ = ()
    lhs, rhs, acc = Operand(NUMBERS), Operand(NUMBERS), Operand(NUMBERS)
    result_kind = FLOATS

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"result": types["acc"]}

    def verify(self) -> None:
        lhs, rhs, acc = (tile_of(value).shape for value in self.operands[:3])
        self.require(len(lhs) == len(rhs) == len(acc) in (2, 3), "expects two axes or three")
        *batch, rows, columns = acc
        fits = lhs[:-1] == (*batch, rows) and rhs == (*batch, lhs[-1], columns)
        self.require(fits, "expects shapes MxK, KxN and MxN")


_PRODUCT_TYPES = " attributes : type(lhs), type(rhs), type(acc)"


@DIALECT.op("mmaf")
class MmaF(MatrixProduct):
    __slots__ = ()
    fast_acc = Flag()
    syntax = " $lhs, $rhs, $acc$fast_acc" + _PRODUCT_TYPES


@DIALECT.op("mmaf_scaled")
class MmaFScaled(MatrixProduct):
    __slots__ = ()
    lhs_scale, rhs_scale = Operand(FLOATS), Operand(FLOATS)
    syntax = (
        " $lhs, $rhs, $acc, $lhs_scale, $rhs_scale"
        f"{_PRODUCT_TYPES}, type(lhs_scale), type(rhs_scale)"
    )


@DIALECT.op("mmai")
class MmaI(MatrixProduct):
    __slots__ = ()
    signedness_lhs, signedness_rhs = Word("signedness"), Word("signedness")
    result_kind = INTEGERS
    syntax = " $lhs, $rhs, $acc $signedness_lhs $signedness_rhs" + _PRODUCT_TYPES


@DIALECT.op("reduce")
class Reduce(PureOp):
    """Combines along the axis `dim`. The region takes an element and a total for each operand."""

    __slots__ = ()

    default_dialect = "cuda_tile"
    shape = Shape(
        operands=at_least(1),
        results=at_least(1),
        regions=1,
        properties={"dim": integer_of(I32), "identities": ArrayAttr},
    )

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        names, attributes = parser.operands(), parser.attributes()
        properties: dict[str, Attribute] = {}
        for key in cls.shape.required:
            parser.expect(key)
            parser.expect("=")
            is_axis = key == "dim"
            properties[key] = IntegerAttr(parser.integer(), I32) if is_axis else parser.attribute()
        parser.expect(":")
        operands = parser.resolve_all(names, parse_types(parser))
        parser.expect("->")
        results = parse_types(parser)
        region = parser.region(parse_arguments(parser))
        return cls(name, operands, results, properties, attributes, [region])

    def print(self, printer: Printer) -> str:
        text = f" {printer.values(self.operands)}{printer.attributes(self)}"
        text += f" dim={self.integer('dim')}"
        for key in self.shape.required[1:]:
            text += f" {key}={printer.attribute(self.properties[key])}"
        operands, results = (
            print_types(printer, types_of(part)) for part in (self.operands, self.results)
        )
        arguments = print_arguments(printer, self.regions[0].blocks[0].arguments)
        region = printer.region(self.regions[0], arguments=False)
        return f"{text} : {operands} -> {results}{printer.newline}{arguments} {region}"

    def verify(self) -> None:
        for operand in self.operands:
            NUMBERS.require(self, "operands", operand.type)
            self.require(
                self.integer("dim") in range(len(tile_of(operand).shape)), "has no such axis"
            )
        count = len(self.get("identities", ArrayAttr).elements)
        self.require(count == len(self.operands), "expects an identity for each operand")
        self.require_types("results", self.results, map(self.result_for, self.operands))
        elements = [scalar(tile_of(operand).element) for operand in self.operands]
        pairs = [element for element in elements for _ in range(2)]
        check_body(self, self.regions[0], pairs, Yield, elements)

    def result_for(self, operand: Value) -> TileType:
        tile, axis = tile_of(operand), self.integer("dim")
        return TileType(tile.shape[:axis] + tile.shape[axis + 1 :], tile.element)


@DIALECT.op("scan")
class Scan(Reduce):
    """Keeps every total on the way."""

    __slots__ = ()

    shape = Shape(
        operands=at_least(1),
        results=at_least(1),
        regions=1,
        properties={"dim": integer_of(I32), "reverse": integer_of(I1), "identities": ArrayAttr},
    )

    def result_for(self, operand: Value) -> TileType:
        return tile_of(operand)
