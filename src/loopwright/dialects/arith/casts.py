"""Conversions between scalar types."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from loopwright.dialects.choices import numbered
from loopwright.dialects.kinds import (
    FIXED_INTEGER_LIKE,
    FLOAT_LIKE,
    INTEGER_LIKE,
    TypeKind,
    with_element,
)
from loopwright.dialects.scalars import conversions
from loopwright.dialects.shape import Kind, Shape
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.types import I1, I32, INDEX, MemRefType, Type, element_type
from loopwright.syntax.attribute_printer import type_text

from .dialect import DIALECT
from .elementwise import Elementwise, Folded, Function, Meaning, Signature
from .flags import NO_OVERFLOW, ROUNDINGS, FastMath

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer


class Rule(NamedTuple):
    """How the scalar types on the two sides of a cast must be related."""

    description: str
    holds: Callable[[Any, Any], bool]


class Conversion(NamedTuple):
    source: TypeKind
    target: TypeKind
    meaning: Meaning  # takes the two scalar types
    rule: Rule | None = None
    undoes: tuple[str, ...] = ()  # casts that it reverses, if those have lost no bits


def _or_memrefs(description: str, *kinds: TypeKind) -> TypeKind:
    return TypeKind(
        f"{description}, or a vector, tensor or memref of those",
        lambda type_: any(kind.accepts(_lane(type_)) for kind in kinds),
    )


_INTEGER, _FLOAT = FIXED_INTEGER_LIKE, FLOAT_LIKE
_INDEXABLE = _or_memrefs("a signless integer or index", INTEGER_LIKE)
_BITS = _or_memrefs("a signless integer or a float", _INTEGER, _FLOAT)

_WIDENS = Rule("the result must be wider", lambda a, b: a.width < b.width)
_NARROWS = Rule("the result must be narrower", lambda a, b: a.width > b.width)
_KEEPS_WIDTH = Rule("the widths must be equal", lambda a, b: a.width == b.width)
_HAS_INDEX = Rule("exactly one side must be index", lambda a, b: (a == INDEX) != (b == INDEX))

_INDEX_CASTS = ("arith.index_cast", "arith.index_castui")


def _signed(meaning: Meaning) -> Meaning:
    return partial(meaning, is_signed=True)


def _unsigned(meaning: Meaning) -> Meaning:
    return partial(meaning, is_signed=False)


CONVERSIONS = {
    "arith.extsi": Conversion(_INTEGER, _INTEGER, _signed(conversions.resize), _WIDENS),
    "arith.extui": Conversion(_INTEGER, _INTEGER, _unsigned(conversions.resize), _WIDENS),
    "arith.trunci": Conversion(
        _INTEGER, _INTEGER, _signed(conversions.resize), _NARROWS, ("arith.extsi", "arith.extui")
    ),
    "arith.index_cast": Conversion(
        _INDEXABLE, _INDEXABLE, _signed(conversions.resize), _HAS_INDEX, _INDEX_CASTS
    ),
    "arith.index_castui": Conversion(
        _INDEXABLE, _INDEXABLE, _unsigned(conversions.resize), _HAS_INDEX, _INDEX_CASTS
    ),
    "arith.sitofp": Conversion(_INTEGER, _FLOAT, _signed(conversions.to_float)),
    "arith.uitofp": Conversion(_INTEGER, _FLOAT, _unsigned(conversions.to_float)),
    "arith.fptosi": Conversion(_FLOAT, _INTEGER, _signed(conversions.to_integer)),
    "arith.fptoui": Conversion(_FLOAT, _INTEGER, _unsigned(conversions.to_integer)),
    "arith.extf": Conversion(_FLOAT, _FLOAT, conversions.reformat, _WIDENS),
    "arith.truncf": Conversion(_FLOAT, _FLOAT, conversions.reformat, _NARROWS, ("arith.extf",)),
    "arith.bitcast": Conversion(
        _BITS, _BITS, conversions.reinterpret, _KEEPS_WIDTH, ("arith.bitcast",)
    ),
}


def cast(builder: Builder, mnemonic: str, value: Value, type_: Type) -> Value:
    name = f"arith.{mnemonic}"
    op = DIALECT.ops[name](name, [value], [type_])
    op.normalize()
    return builder.add(op).result


@DIALECT.op(
    "extsi",
    "extui",
    "index_cast",
    "index_castui",
    "sitofp",
    "uitofp",
    "fptosi",
    "fptoui",
    "bitcast",
)
class Cast(Elementwise):
    __slots__ = ()
    shape = Shape(operands=1, results=1)

    @property
    def conversion(self) -> Conversion:
        return CONVERSIONS[self.name]

    @classmethod
    def parse_types(cls, parser: Parser) -> Signature:
        sources = parser.separated(parser.type)
        parser.expect("to")
        return sources, [parser.type()]

    def print_types(self, printer: Printer) -> str:
        return f"{printer.types_of(self.operands)} to {printer.type(self.result.type)}"

    def verify(self) -> None:
        conversion, target = self.conversion, self.result.type
        conversion.target.require(self, "result", target)
        for operand in self.operands:
            conversion.source.require(self, "operand", operand.type)
        source = self.operands[0].type
        if _without_lane(source) != _without_lane(target):
            raise self._incompatible("the shapes must be equal")
        if conversion.rule and not conversion.rule.holds(_lane(source), _lane(target)):
            raise self._incompatible(conversion.rule.description)

    def _incompatible(self, reason: str) -> Exception:
        source, target = type_text(self.operands[0].type), type_text(self.result.type)
        return self.error(f"cannot cast '{source}' to '{target}': {reason}")

    def _specialize(self, operand: Any, result: Any) -> Function:
        return self.conversion.meaning(operand, result)

    def _simplify(self) -> Folded:
        value = self.operands[0]
        if value.type == self.result.type:
            return [value]
        if value.op and value.op.name in self.conversion.undoes:
            original = value.op.operands[0]
            if original.type == self.result.type and not _NARROWS.holds(
                _lane(original.type), _lane(value.type)
            ):
                return [original]
        return None


_FASTMATH: dict[str, Kind] = {"fastmath": FastMath}
_ROUNDING = _FASTMATH | {"roundingmode": numbered(ROUNDINGS, I32)}


@DIALECT.op("trunci")
class TruncI(Cast):
    __slots__ = ()
    shape = Shape(operands=1, results=1, defaults=NO_OVERFLOW)


@DIALECT.op("extf")
class ExtF(Cast):
    __slots__ = ()
    shape = Shape(operands=1, results=1, optional=_FASTMATH)


@DIALECT.op("truncf")
class TruncF(Cast):
    __slots__ = ()
    shape = Shape(operands=1, results=1, optional=_ROUNDING)

    @property
    def rounding(self) -> str:
        return ROUNDINGS[self.integer("roundingmode") if "roundingmode" in self.properties else 0]

    def _specialize(self, operand: Any, result: Any) -> Function:
        return conversions.reformat(operand, result, self.rounding)


@DIALECT.op("scaling_extf", "scaling_truncf")
class ScalingCast(Cast):
    """A cast to or from a microscaling format. We read and write these, but do not run them."""

    __slots__ = ()
    shape = Shape(operands=2, results=1, optional=_ROUNDING)

    @property
    def conversion(self) -> Conversion:
        return CONVERSIONS[self.name.replace("scaling_", "")]

    def verify(self) -> None:
        super().verify()
        scale, shape = self.operands[1].type, _without_lane(self.result.type)
        self.require(_without_lane(scale) in (I1, shape), "needs one scale, or one for each lane")
        is_rounded = "roundingmode" in self.properties
        self.require(self.conversion.rule is _NARROWS or not is_rounded, "takes no rounding mode")

    def specialized(self) -> Function:
        raise ExecutionError(f"cannot run '{self.name}'", self.location)

    def _simplify(self) -> Folded:
        return None


def _lane(type_: Type) -> Type:
    return type_.element if isinstance(type_, MemRefType) else element_type(type_)


def _without_lane(type_: Type) -> Type:
    return replace(type_, element=I1) if isinstance(type_, MemRefType) else with_element(type_, I1)
