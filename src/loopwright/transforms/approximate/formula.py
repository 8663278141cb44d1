"""Writing arithmetic as formulas: each operator on a `Term` adds an op."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from loopwright.dialects import arith, math
from loopwright.dialects.arith.flags import FastMath
from loopwright.dialects.kinds import with_element
from loopwright.dialects.scalars.floats import FORMATS, Format
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.types import FloatType, IntegerType, ScalarType, element_type

# A product may fuse with a sum. Reassociation would undo the formulas' care for rounding.
FLAGS = {"fastmath": FastMath(["contract"])}


@dataclass(frozen=True)
class Term:
    """A float or an integer, or a vector of them. A plain number beside it takes its type."""

    builder: Builder
    value: Value

    @property
    def element(self) -> ScalarType:
        element = element_type(self.value.type)
        assert isinstance(element, ScalarType)
        return element

    @property
    def format(self) -> Format:
        assert isinstance(self.element, FloatType)
        return FORMATS[self.element]

    def like(self, other: Term | float) -> Term:
        if isinstance(other, Term):
            return other
        return Term(self.builder, arith.constant(self.builder, other, self.value.type))

    # Arithmetic

    def binary(self, mnemonic: str, other: Term | float) -> Term:
        flags = FLAGS if isinstance(self.element, FloatType) else None
        result = arith.binary(self.builder, mnemonic, self.value, self.like(other).value, flags)
        return Term(self.builder, result)

    def _operator(self, stem: str, other: Term | float) -> Term:
        return self.binary(stem + ("f" if isinstance(self.element, FloatType) else "i"), other)

    def __add__(self, other: Term | float) -> Term:
        return self._operator("add", other)

    def __sub__(self, other: Term | float) -> Term:
        return self._operator("sub", other)

    def __mul__(self, other: Term | float) -> Term:
        return self._operator("mul", other)

    def __truediv__(self, other: Term | float) -> Term:
        return self._operator("div", other)

    def __and__(self, other: Term | int) -> Term:
        return self.binary("andi", other)

    def __or__(self, other: Term | int) -> Term:
        return self.binary("ori", other)

    def __xor__(self, other: Term | int) -> Term:
        return self.binary("xori", other)

    def __lshift__(self, places: int) -> Term:
        return self.binary("shli", places)

    def __rshift__(self, places: int) -> Term:
        return self.binary("shrui", places)

    def math(self, mnemonic: str, *others: Term) -> Term:
        name, operands = f"math.{mnemonic}", [term.value for term in (self, *others)]
        op = math.DIALECT.ops[name](name, operands, [self.value.type])
        op.normalize()
        return Term(self.builder, self.builder.add(op).result)

    def polynomial(self, coefficients: Sequence[float]) -> Term:
        """Horner's rule, for coefficients from the constant upwards."""
        total = self.like(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = total * self + coefficient
        return total

    # Choices

    def test(self, predicate: str, other: Term | float) -> Term:
        compare = arith.CmpF.build(predicate, self.value, self.like(other).value)
        return Term(self.builder, self.builder.add(compare).result)

    def unless(self, condition: Term, instead: Term | float) -> Term:
        choice = arith.Select.build(condition.value, self.like(instead).value, self.value)
        return Term(self.builder, self.builder.add(choice).result)

    def at_least(self, bound: float) -> Term:
        """NaN stays NaN, here and in `at_most`."""
        return self.unless(self.test("olt", bound), bound)

    def at_most(self, bound: float) -> Term:
        return self.unless(self.test("ogt", bound), bound)

    # Types

    def cast(self, mnemonic: str, element: ScalarType) -> Term:
        type_ = with_element(self.value.type, element)
        return Term(self.builder, arith.cast(self.builder, mnemonic, self.value, type_))

    def bits(self) -> Term:
        return self.cast("bitcast", IntegerType(self.element.width))

    def from_bits(self, bits: Term) -> Term:
        """The float of this term's type that has those bits."""
        return bits.cast("bitcast", self.element)
