"""The ops that apply element by element: arithmetic, comparisons and conversions.

Most differ only in their operands' names and in the words that follow those, so they are the rows
of a table.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from loopwright.dialects.declared import Properties, Types
from loopwright.dialects.fields import Field, Operand
from loopwright.dialects.kinds import TypeKind
from loopwright.ir.types import FloatType, IntegerType

from .attributes import Flag, Mode, Word
from .base import PureTileOp, tile_of
from .constants import splat_integer
from .dialect import DIALECT
from .types import ADDRESSES, BOOLEANS, FLOATS, INTEGERS, NUMBERS, POINTERS, TILE


class Elementwise(PureTileOp):
    __slots__ = ()

    @property
    def may_fail(self) -> bool:
        is_division = self.name in ("cuda_tile.divi", "cuda_tile.remi")
        return is_division and not splat_integer(self.operands[1])

    def verify(self) -> None:
        self.require_same_shapes(*self.operands, self.result)


class Arithmetic(Elementwise):
    """The operands have the type of the result."""

    __slots__ = ()

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return dict.fromkeys(cls.shape.places, types["result"])


class Conversion(Elementwise):
    __slots__ = ()

    def verify(self) -> None:
        super().verify()
        source, target = tile_of(self.operands[0]).element, tile_of(self.result).element
        if self.name in _WIDTH_RULES:
            assert isinstance(source, IntegerType | FloatType)
            assert isinstance(target, IntegerType | FloatType)
            relation, holds = _WIDTH_RULES[self.name]
            message = f"result must be {relation} the operand"
            self.require(holds(target.width, source.width), message)


_WIDTH_RULES: dict[str, tuple[str, Callable[[int, int], bool]]] = {
    "cuda_tile.exti": ("wider than", int.__gt__),
    "cuda_tile.trunci": ("narrower than", int.__lt__),
    "cuda_tile.bitcast": ("as wide as", int.__eq__),
}

# The words that may follow the operands: the name of a property, and how to make its field.
Option = tuple[str, Callable[[], Field[Any]]]

SIGNEDNESS: Option = "signedness", partial(Word, "signedness")
OVERFLOW: Option = "overflow", partial(Mode, "overflow", "none")
QUOTIENT: Option = "rounding", partial(Mode, "rounding", "zero")
NEAREST: Option = "rounding_mode", partial(Mode, "rounding", "nearest_even")
FULL: Option = "rounding_mode", partial(Mode, "rounding", "full")
TO_ZERO: Option = "rounding_mode", partial(Mode, "rounding", "nearest_int_to_zero")
FLUSH: Option = "flush_to_zero", Flag
PROPAGATE_NAN: Option = "propagate_nan", Flag

UNARY, BINARY, TERNARY = ("source",), ("lhs", "rhs"), ("lhs", "rhs", "acc")

_ARITHMETIC: dict[str, tuple[TypeKind, tuple[str, ...], list[Option]]] = {
    "absi": (INTEGERS, UNARY, []),
    "negi": (INTEGERS, UNARY, [OVERFLOW]),
    "addi subi muli shli": (INTEGERS, BINARY, [OVERFLOW]),
    "andi ori xori mulhii": (INTEGERS, BINARY, []),
    "mini maxi remi shri": (INTEGERS, BINARY, [SIGNEDNESS]),
    "divi": (INTEGERS, BINARY, [SIGNEDNESS, QUOTIENT]),
    "absf negf ceil floor log log2 sin cos tan sinh cosh": (FLOATS, UNARY, []),
    "exp tanh": (FLOATS, UNARY, [FULL]),
    "exp2 rsqrt": (FLOATS, UNARY, [FLUSH]),
    "sqrt": (FLOATS, UNARY, [NEAREST, FLUSH]),
    "remf pow atan2": (FLOATS, BINARY, []),
    "addf subf mulf divf": (FLOATS, BINARY, [NEAREST, FLUSH]),
    "minf maxf": (FLOATS, BINARY, [FLUSH, PROPAGATE_NAN]),
    "fma": (FLOATS, TERNARY, [NEAREST, FLUSH]),
}
_CONVERSIONS: dict[str, tuple[TypeKind, TypeKind, list[Option]]] = {
    "exti": (INTEGERS, INTEGERS, [SIGNEDNESS]),
    "trunci": (INTEGERS, INTEGERS, [OVERFLOW]),
    "itof": (INTEGERS, FLOATS, [SIGNEDNESS, NEAREST]),
    "ftoi": (FLOATS, INTEGERS, [SIGNEDNESS, TO_ZERO]),
    "ftof": (FLOATS, FLOATS, [NEAREST]),
    "bitcast": (NUMBERS, NUMBERS, []),
    "ptr_to_int": (POINTERS, ADDRESSES, []),
    "int_to_ptr": (ADDRESSES, POINTERS, []),
    "ptr_to_ptr": (POINTERS, POINTERS, []),
}


def _declare(
    mnemonics: str,
    base: type[Elementwise],
    operands: dict[str, TypeKind],
    options: list[Option],
    result: TypeKind,
) -> None:
    fields = {name: Operand(kind) for name, kind in operands.items()}
    words = "".join(f" ${o[0]}" if o is SIGNEDNESS else f"${o[0]}" for o in options)
    types = "type(source) -> type(result)" if base is Conversion else "type(result)"
    syntax = f" {', '.join(f'${name}' for name in operands)}{words} attributes : {types}"
    members = {"__slots__": (), "syntax": syntax, "result_kind": result, **fields}
    members |= {name: make() for name, make in options}
    DIALECT.op(*mnemonics.split())(type(base.__name__, (base,), members))


for _mnemonics, (_kind, _names, _options) in _ARITHMETIC.items():
    _declare(_mnemonics, Arithmetic, dict.fromkeys(_names, _kind), _options, _kind)
for _mnemonics, (_source, _target, _options) in _CONVERSIONS.items():
    _declare(_mnemonics, Conversion, {"source": _source}, _options, _target)


class Comparison(Elementwise):
    __slots__ = ()
    comparison_predicate = Word("comparison_predicate")
    result_kind = BOOLEANS

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"rhs": types["lhs"]}


@DIALECT.op("cmpi")
class CmpI(Comparison):
    __slots__ = ()
    lhs, rhs = Operand(INTEGERS), Operand(INTEGERS)
    signedness = Word("signedness")
    syntax = " $comparison_predicate $lhs, $rhs, $signedness attributes : type(lhs) -> type(result)"


@DIALECT.op("cmpf")
class CmpF(Comparison):
    __slots__ = ()
    lhs, rhs = Operand(FLOATS), Operand(FLOATS)
    comparison_ordering = Word("comparison_ordering")
    syntax = (
        " $comparison_predicate $comparison_ordering $lhs, $rhs attributes"
        " : type(lhs) -> type(result)"
    )


@DIALECT.op("select")
class Select(Elementwise):
    __slots__ = ()
    condition, if_true, if_false = Operand(BOOLEANS), Operand(TILE), Operand(TILE)
    result_kind = TILE
    syntax = " $condition, $if_true, $if_false attributes : type(condition), type(result)"

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return dict.fromkeys(("if_true", "if_false"), types["result"])


@DIALECT.op("offset")
class Offset(Elementwise):
    """Moves pointers on by a number of elements."""

    __slots__ = ()
    pointers, distances = Operand(POINTERS), Operand(INTEGERS)
    result_kind = POINTERS
    syntax = " $pointers, $distances attributes : type(pointers), type(distances) -> type(result)"

    def verify(self) -> None:
        super().verify()
        self.require_types("the result", self.results, [self.pointers.type])
