"""Loads, stores and atomics, through pointers or through views, and the tokens that order them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.base import Op, types_of
from loopwright.dialects.declared import Properties, Types
from loopwright.dialects.fields import (
    Choice,
    Draft,
    Field,
    Integer,
    Operand,
    Operands,
    OptionalOperand,
)
from loopwright.dialects.kinds import instance
from loopwright.dialects.shape import ANY, OPTIONAL, Shape, segment_sizes
from loopwright.ir.attributes import StringAttr
from loopwright.ir.core import Value
from loopwright.ir.types import I32, I64, Type

from .attributes import Flag, Hints, Scope
from .base import PureTileOp, TileOp, tile_of
from .dialect import DIALECT
from .types import (
    A_TOKEN,
    BOOLEANS,
    INTEGERS,
    NUMBERS,
    POINTER,
    POINTERS,
    TILE,
    TILE_VIEW,
    TOKEN,
    PointerType,
    TileType,
    TileViewType,
    TokenType,
    parse_type,
    parse_types,
    print_types,
)

if TYPE_CHECKING:
    from loopwright.dialects.declared import Declared
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer
    from loopwright.syntax.scopes import Name

ORDERINGS = ("weak", "relaxed", "acquire", "release", "acq_rel")
UPDATES = ("and", "or", "xor", "add", "addf", "max", "min", "umax", "umin", "xchg")


@DIALECT.op("make_token")
class MakeToken(PureTileOp):
    __slots__ = ()
    result_kind = A_TOKEN
    syntax = " attributes : type(result)"


@DIALECT.op("join_tokens")
class JoinTokens(PureTileOp):
    __slots__ = ()
    tokens = Operands(A_TOKEN)
    result_kind = A_TOKEN
    syntax = " $tokens attributes : type(result)"

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"tokens": TOKEN}


@DIALECT.op("alloca")
class Alloca(TileOp):
    __slots__ = ()
    num_elem, alignment = Integer(I64), Integer(I64)
    is_global = Flag("global")
    result_kind = POINTER
    syntax = " num_elem = $num_elem, alignment = $alignment$is_global attributes : type(result)"


# Accesses


class _TokenResult(Field[Value]):
    """The last result, whose type is all that is written of it."""

    def __get__(self, op: Declared, owner: type) -> Value:
        return op.results[-1]

    def parse(self, parser: Parser, draft: Draft) -> None:
        _parse_token_type(parser)

    def print(self, op: Declared, printer: Printer) -> str:
        return "token"


def _parse_token_type(parser: Parser) -> None:
    offset = parser.offset
    if parse_type(parser) != TOKEN:
        raise parser.error("expected the type 'token'", offset)


class Access(TileOp):
    """May wait for a token, and gives one, after the tile that it reads if there is any."""

    __slots__ = ()
    memory_ordering_semantics = Choice(ORDERINGS, I32)
    memory_scope = Scope()
    token = OptionalOperand(A_TOKEN)
    done = _TokenResult()
    result_kind = instance("a tile or a token", TileType, TokenType)

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"token": TOKEN}

    @classmethod
    def result_types(cls, types: Types) -> list[Type]:
        return [types["result"], TOKEN] if "result" in types else [TOKEN]

    @property
    def tile_type(self) -> Type:
        """The type of what is moved."""
        raise NotImplementedError

    def verify(self) -> None:
        moved = [self.tile_type] * (len(self.results) - 1)
        self.require_types("results", self.results, [*moved, TOKEN])
        for name in {"value", "padding", "expected"} & self.shape.places.keys():
            for value in self.group(name):
                self.require_types(f"the {name}", [value], [self.tile_type])
        is_weak = self.memory_ordering_semantics == "weak"
        self.require(is_weak != bool(self.memory_scope), "needs a scope unless it is weak")


def _access(operands: str, types: str, *, hints: bool, reads: bool) -> str:
    head = f" $memory_ordering_semantics$memory_scope {operands}{{ token=$token}}"
    results = "type(result), $done" if reads else "$done"
    return f"{head}{'$optimization_hints' * hints} attributes : {types} -> {results}"


class PointerAccess(Access):
    __slots__ = ()
    pointers = Operand(POINTERS)
    mask = OptionalOperand(BOOLEANS)

    @property
    def tile_type(self) -> Type:
        tile = tile_of(self.pointers)
        assert isinstance(tile.element, PointerType)
        return TileType(tile.shape, tile.element.pointee)

    def verify(self) -> None:
        super().verify()
        self.require_same_shapes(self.pointers, *self.group("mask"))


@DIALECT.op("load_ptr_tko")
class LoadPointers(PointerAccess):
    __slots__ = ()
    padding = OptionalOperand(NUMBERS)
    optimization_hints = Hints()
    result_count = 2
    syntax = _access(
        "$pointers{, $mask}{, $padding}",
        "type(pointers){, type(mask)}{, type(padding)}",
        hints=True,
        reads=True,
    )

    def verify(self) -> None:
        super().verify()
        self.require(self.mask or not self.padding, "has a padding but no mask")


_STORED_TYPES = "type(pointers), type(value){, type(mask)}"


@DIALECT.op("store_ptr_tko")
class StorePointers(PointerAccess):
    __slots__ = ()
    value = Operand(NUMBERS)
    optimization_hints = Hints()
    syntax = _access("$pointers, $value{, $mask}", _STORED_TYPES, hints=True, reads=False)


@DIALECT.op("atomic_rmw_tko")
class AtomicUpdate(PointerAccess):
    __slots__ = ()
    mode = Choice(UPDATES, I32)
    value = Operand(NUMBERS)
    result_count = 2
    syntax = _access("$pointers, $mode, $value{, $mask}", _STORED_TYPES, hints=False, reads=True)


@DIALECT.op("atomic_cas_tko")
class CompareAndSwap(PointerAccess):
    __slots__ = ()
    expected, value = Operand(NUMBERS), Operand(NUMBERS)
    result_count = 2
    syntax = _access(
        "$pointers, $expected, $value{, $mask}", _STORED_TYPES, hints=False, reads=True
    )

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"token": TOKEN, "expected": types["value"]}


class _IndexTypes(Field[None]):
    """`, type` for all of the indices, or one for each."""

    def parse(self, parser: Parser, draft: Draft) -> None:
        names: Sequence[Name] = draft.operands["indices"]  # type: ignore[assignment]
        types = parse_types(parser) if parser.accept(",") else []
        each = types * len(names) if len(types) == 1 else types
        draft.operands["indices"] = parser.resolve_all(names, each)

    def print(self, op: Declared, printer: Printer) -> str:
        types = types_of(op.group("indices"))
        shown = types[:1] if len(set(types)) == 1 else types
        return f", {print_types(printer, shown)}" if types else ""


class ViewAccess(Access):
    __slots__ = ()
    view = Operand(TILE_VIEW)
    indices = Operands(INTEGERS)
    index_types = _IndexTypes()

    @property
    def tile_type(self) -> TileType:
        assert isinstance(self.view.type, TileViewType)
        return self.view.type.tile_type

    def verify(self) -> None:
        super().verify()
        self.require(len(self.indices) == len(self.tile_type.shape), "needs an index for each axis")


_STORED_VIEW_TYPES = "type(value), type(view)$index_types"


@DIALECT.op("load_view_tko")
class LoadView(ViewAccess):
    __slots__ = ()
    optimization_hints = Hints()
    result_count = 2
    syntax = _access("$view[$indices]", "type(view)$index_types", hints=True, reads=True)


@DIALECT.op("store_view_tko")
class StoreView(ViewAccess):
    __slots__ = ()
    value = Operand(TILE)
    optimization_hints = Hints()
    syntax = _access("$value, $view[$indices]", _STORED_VIEW_TYPES, hints=True, reads=False)


@DIALECT.op("atomic_red_view_tko")
class AtomicReduceView(ViewAccess):
    __slots__ = ()
    mode = Choice(UPDATES, I32)
    value = Operand(TILE)
    syntax = _access("$view[$indices], $mode, $value", _STORED_VIEW_TYPES, hints=False, reads=False)


@DIALECT.op("print_tko")
class Print(Op):
    __slots__ = ()

    shape = Shape(segments=(ANY, OPTIONAL), results=1, properties={"str": StringAttr})

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        text = StringAttr(parser.string())
        names = parser.operands() if parser.accept(",") else []
        tokens = []
        if parser.accept("token"):
            parser.expect("=")
            tokens.append(parser.value(TOKEN))
        attributes = parser.attributes()
        values = parser.resolve_all(names, parse_types(parser) if parser.accept(":") else [])
        parser.expect("->")
        _parse_token_type(parser)
        properties = {"str": text, **segment_sizes(values, tokens)}
        return cls(name, [*values, *tokens], [TOKEN], properties, attributes)

    def print(self, printer: Printer) -> str:
        values = self.segment(0)
        text = f" {printer.attribute(self.properties['str'])}"
        text += "".join(f", {printer.value(value)}" for value in values)
        text += "".join(f" token={printer.value(token)}" for token in self.segment(1))
        types = f" : {print_types(printer, types_of(values))}" if values else ""
        return f"{text}{printer.attributes(self)}{types} -> token"

    def verify(self) -> None:
        for token in *self.segment(1), self.result:
            A_TOKEN.require(self, "the token", token.type)
