"""Arithmetic on integers and on floats."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from loopwright.dialects.base import constant_of
from loopwright.dialects.kinds import with_element
from loopwright.dialects.scalars import floats, integers
from loopwright.dialects.scalars.floats import rounded
from loopwright.dialects.scalars.integers import shift, signed, unsigned, wrapping
from loopwright.dialects.shape import Shape
from loopwright.ir.attributes import Attribute, UnitAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.types import I1, Type

from . import laws
from .constants import lanes_of, splat
from .dialect import DIALECT
from .elementwise import Elementwise, FloatOp, Folded, IntegerOp, Signature, family
from .flags import NO_FASTMATH, NO_OVERFLOW

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

REMAINDERS = frozenset({"arith.remsi", "arith.remui"})
DIVISIONS = REMAINDERS | {
    f"arith.{name}" for name in ("divsi", "divui", "ceildivsi", "ceildivui", "floordivsi")
}


def binary(
    builder: Builder,
    mnemonic: str,
    left: Value,
    right: Value,
    flags: Mapping[str, Attribute] | None = None,
) -> Value:
    name = f"arith.{mnemonic}"
    op = DIALECT.ops[name](name, (left, right), [left.type], dict(flags or {}))
    op.normalize()
    return builder.add(op).result


class Binary(Elementwise):
    __slots__ = ()

    @property
    def may_fail(self) -> bool:
        if self.name not in DIVISIONS:
            return False
        divisors = lanes_of(constant_of(self.operands[1]))
        return not (divisors and all(divisor.value for divisor in divisors))

    def _simplify(self) -> Folded:
        if self.name in REMAINDERS and laws.is_element(self.operands[1], 1):
            return [splat(0, self.result.type)]
        simpler = laws.simplify(self)
        return [simpler] if simpler else None


@family(
    DIALECT,
    addi=wrapping(operator.add),
    subi=wrapping(operator.sub),
    muli=wrapping(operator.mul),
    shli=shift(operator.lshift, is_signed=False),
)
class OverflowingBinary(Binary, IntegerOp):
    __slots__ = ()
    shape = Shape(operands=2, results=1, defaults=NO_OVERFLOW)


@family(
    DIALECT,
    divsi=signed(integers.truncating_divide),
    divui=unsigned(operator.floordiv),
    shrsi=shift(operator.rshift, is_signed=True),
    shrui=shift(operator.rshift, is_signed=False),
)
class TruncatingBinary(Binary, IntegerOp):
    __slots__ = ()
    shape = Shape(operands=2, results=1, optional={"isExact": UnitAttr})


@family(
    DIALECT,
    ceildivsi=signed(integers.ceiling_divide),
    ceildivui=unsigned(integers.ceiling_divide),
    floordivsi=signed(operator.floordiv),
    remsi=signed(integers.truncating_remainder),
    remui=unsigned(operator.mod),
    andi=wrapping(operator.and_),
    ori=wrapping(operator.or_),
    xori=wrapping(operator.xor),
    maxsi=signed(max),
    minsi=signed(min),
    maxui=unsigned(max),
    minui=unsigned(min),
)
class IntegerBinary(Binary, IntegerOp):
    __slots__ = ()
    shape = Shape(operands=2, results=1)


@family(
    DIALECT,
    addf=rounded(operator.add),
    subf=rounded(operator.sub),
    mulf=rounded(operator.mul),
    divf=rounded(floats.divide),
    remf=rounded(floats.remainder),
    maximumf=rounded(floats.maximum),
    minimumf=rounded(floats.minimum),
    maxnumf=rounded(floats.maximum_number),
    minnumf=rounded(floats.minimum_number),
)
class FloatBinary(Binary, FloatOp):
    __slots__ = ()
    shape = Shape(operands=2, results=1, defaults=NO_FASTMATH)


@family(DIALECT, negf=lambda type_: operator.neg)
class NegF(FloatOp):
    __slots__ = ()
    shape = Shape(operands=1, results=1, defaults=NO_FASTMATH)

    def _simplify(self) -> Folded:
        inner = self.operands[0].op
        return inner.operands if isinstance(inner, NegF) else None


@family(
    DIALECT,
    mulsi_extended=partial(integers.full_product, is_signed=True),
    mului_extended=partial(integers.full_product, is_signed=False),
)
class ExtendedProduct(IntegerOp):
    __slots__ = ()
    shape = Shape(operands=2, results=2)

    def _simplify(self) -> Folded:
        return next(([x, x] for x in self.operands if laws.is_element(x, 0)), None)


@family(DIALECT, addui_extended=integers.add_with_carry)
class ExtendedSum(IntegerOp):
    __slots__ = ()
    shape = Shape(operands=2, results=2)

    @classmethod
    def signature(cls, type_: Type) -> Signature:
        return [type_, type_], [type_, with_element(type_, I1)]

    @classmethod
    def parse_types(cls, parser: Parser) -> Signature:
        type_ = parser.type()
        parser.expect(",")
        return [type_, type_], [type_, parser.type()]

    def print_types(self, printer: Printer) -> str:
        return printer.types_of(self.results)

    def _simplify(self) -> Folded:
        left, right = self.operands
        return [left, splat(0, self.results[1].type)] if laws.is_element(right, 0) else None
