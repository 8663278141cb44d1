"""The math dialect. Its transcendental functions mean whatever the host's libm computes."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from loopwright.ir.types import F64, I1, FloatType, Type, element_type
from loopwright.syntax.dialect import Dialect

from .arith.elementwise import FloatOp, Function, IntegerOp, Meaning, Signature, family
from .arith.flags import NO_FASTMATH, parse_flags
from .kinds import INTEGER_LIKE, with_element
from .scalars import conversions, floats, integers, libm
from .shape import Shape

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

DIALECT = Dialect("math")

# The ops that are one call to libm, with the name of its function on doubles.
_NAMED_AS_IN_C = (
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("sqrt", "cbrt", "erf", "erfc", "ceil", "floor", "round", "trunc"),
)
_UNARY = {name: name for name in _NAMED_AS_IN_C} | {"absf": "fabs", "roundeven": "rint"}
_BINARY = {"atan2": "atan2", "copysign": "copysign", "powf": "pow"}
LIBM_NAMES = {f"math.{op}": function for op, function in (_UNARY | _BINARY).items()}
# More of libm's functions that a program may call, with their numbers of arguments
LIBM_WITHOUT_OPS = {"tgamma": 1, "lgamma": 1, "logb": 1}
LIBM_WITHOUT_OPS |= dict.fromkeys(("hypot", "nextafter", "remainder", "scalb"), 2)

# What processors have no instruction for, and so compute one lane at a time.
_INSTRUCTIONS = ("sqrt", "absf", "copysign", "ceil", "floor", "round", "roundeven", "trunc")
CALLS = frozenset(
    {*LIBM_NAMES, "math.sincos", "math.fpowi", "arith.remf"}
    - {f"math.{op}" for op in _INSTRUCTIONS}
)


def _calls(functions: dict[str, str], arity: int) -> dict[str, Meaning]:
    return {op: partial(libm.function, function, arity) for op, function in functions.items()}


def _reciprocal_root(type_: FloatType) -> Function:
    root, divide = libm.function("sqrt", 1, type_), floats.rounded(floats.divide)(type_)
    return lambda x: divide(1.0, root(x))


def _sine_and_cosine(type_: FloatType) -> Function:
    sine, cosine = libm.function("sin", 1, type_), libm.function("cos", 1, type_)
    return lambda x: (sine(x), cosine(x))


def _clamp(value: float, least: float, greatest: float) -> float:
    return floats.maximum(floats.minimum(value, greatest), least)


def _test(holds: Callable[[float], bool]) -> Meaning:
    return lambda type_: lambda x: int(holds(x))


def _is_normal(type_: FloatType) -> Function:
    smallest = floats.FORMATS[type_].smallest_normal
    return lambda x: int(smallest <= abs(x) < math.inf)


@family(DIALECT, **_calls(_UNARY, 1), rsqrt=_reciprocal_root)
class Unary(FloatOp):
    __slots__ = ()
    shape = Shape(operands=1, results=1, defaults=NO_FASTMATH)


@family(DIALECT, **_calls(_BINARY, 2))
class Binary(FloatOp):
    __slots__ = ()
    shape = Shape(operands=2, results=1, defaults=NO_FASTMATH)


@family(DIALECT, fma=floats.fused_multiply_add)
class FMA(FloatOp):
    __slots__ = ()
    shape = Shape(operands=3, results=1, defaults=NO_FASTMATH)


@family(DIALECT, sincos=_sine_and_cosine)
class SinCos(FloatOp):
    __slots__ = ()
    shape = Shape(operands=1, results=2, defaults=NO_FASTMATH)


@family(DIALECT, clampf=lambda type_: _clamp)
class Clamp(FloatOp):
    __slots__ = ()
    shape = Shape(operands=3, results=1, defaults=NO_FASTMATH)

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        value = parser.operand()
        parser.expect("to")
        names = [value, *parser.delimited("[]", parser.operand)]
        flags, attributes = parse_flags(parser, cls.shape.kinds), parser.attributes()
        operand_types, result_types = cls.signature(parser.colon_type())
        return cls(name, parser.resolve_all(names, operand_types), result_types, flags, attributes)

    def print(self, printer: Printer) -> str:
        value, *bounds = self.operands
        return f" {printer.value(value)} to [{printer.values(bounds)}]{self.print_ending(printer)}"


@family(
    DIALECT,
    isfinite=_test(math.isfinite),
    isinf=_test(math.isinf),
    isnan=_test(math.isnan),
    isnormal=_is_normal,
)
class Classification(FloatOp):
    __slots__ = ()
    shape = Shape(operands=1, results=1, defaults=NO_FASTMATH)

    @classmethod
    def signature(cls, type_: Type) -> Signature:
        return [type_], [with_element(type_, I1)]

    def print_ending(self, printer: Printer) -> str:
        """MLIR has no keyword for the flags of these ops."""
        attributes = printer.attributes(self, *["fastmath"] if self.fastmath else [])
        return f"{attributes} : {self.print_types(printer)}"


@DIALECT.op("fpowi")
class FloatPower(FloatOp):
    """libm's `pow` on doubles, rounded to the type."""

    __slots__ = ()
    shape = Shape(operands=2, results=1, defaults=NO_FASTMATH)

    @classmethod
    def parse_types(cls, parser: Parser) -> Signature:
        types = parser.separated(parser.type)
        return types, types[:1]

    def print_types(self, printer: Printer) -> str:
        return printer.types_of(self.operands)

    def verify(self) -> None:
        base, exponent = (operand.type for operand in self.operands)
        self.operand_kind.require(self, "base", base)
        INTEGER_LIKE.require(self, "exponent", exponent)
        self.require_types("results", self.results, [base])
        is_same_shape = with_element(base, I1) == with_element(exponent, I1)
        self.require(is_same_shape, "base and exponent must have the same shape")

    def _specialize(self, operand: Any, result: Any) -> Function:
        integer: Any = element_type(self.operands[1].type)
        to_double = conversions.to_float(integer, F64, is_signed=True)
        power, round_ = libm.function("pow", 2, F64), floats.rounder(result)
        return lambda base, exponent: round_(power(base, to_double(exponent)))


@family(
    DIALECT,
    absi=integers.absolute,
    ctlz=integers.bit_counter(integers.leading_zeros),
    cttz=integers.bit_counter(integers.trailing_zeros),
    ctpop=integers.bit_counter(lambda bits, width: bits.bit_count()),
)
class IntegerUnary(IntegerOp):
    __slots__ = ()
    shape = Shape(operands=1, results=1)


@family(DIALECT, ipowi=integers.power)
class IntegerPower(IntegerOp):
    __slots__ = ()
    shape = Shape(operands=2, results=1)

    @property
    def may_fail(self) -> bool:
        return True  # zero to a negative power is a division by zero
