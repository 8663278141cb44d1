"""Comparisons, and the choice that follows one."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from loopwright.dialects.choices import numbered, parse_choice
from loopwright.dialects.kinds import BOOL_LIKE, FLOAT_LIKE, INTEGER_LIKE, with_element
from loopwright.dialects.scalars import integers
from loopwright.dialects.shape import Shape
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.core import Value
from loopwright.ir.types import I1, I64, Type

from . import laws
from .constants import splat, splat_of
from .dialect import DIALECT
from .elementwise import Elementwise, Folded, Function, Signature
from .flags import NO_FASTMATH

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

Relations = Mapping[str, Callable[[float, float], bool]]  # in the order in which MLIR numbers them

INTEGER_RELATIONS: Relations = {
    "eq": operator.eq,
    "ne": operator.ne,
    "slt": operator.lt,
    "sle": operator.le,
    "sgt": operator.gt,
    "sge": operator.ge,
    "ult": operator.lt,
    "ule": operator.le,
    "ugt": operator.gt,
    "uge": operator.ge,
}

# With a NaN on either side, an ordered relation is false and an unordered one is true.
FLOAT_RELATIONS: Relations = {
    "false": lambda a, b: False,
    "oeq": operator.eq,
    "ogt": operator.gt,
    "oge": operator.ge,
    "olt": operator.lt,
    "ole": operator.le,
    "one": lambda a, b: a < b or a > b,
    "ord": lambda a, b: a == a and b == b,
    "ueq": lambda a, b: not (a < b or a > b),
    "ugt": lambda a, b: not a <= b,
    "uge": lambda a, b: not a < b,
    "ult": lambda a, b: not a >= b,
    "ule": lambda a, b: not a > b,
    "une": operator.ne,
    "uno": lambda a, b: a != a or b != b,
    "true": lambda a, b: True,
}


class Comparison(Elementwise):
    __slots__ = ()

    predicates: ClassVar[tuple[str, ...]]

    @classmethod
    def build(cls, predicate: str, left: Value, right: Value) -> Self:
        number = IntegerAttr(cls.predicates.index(predicate))
        return cls.create((left, right), [with_element(left.type, I1)], {"predicate": number})

    @property
    def predicate(self) -> str:
        return self.predicates[self.integer("predicate")]

    @classmethod
    def signature(cls, type_: Type) -> Signature:
        return [type_, type_], [with_element(type_, I1)]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        predicate = parse_choice(parser, cls.predicates)
        parser.expect(",")
        op = super().parse(parser, name)
        op.properties["predicate"] = IntegerAttr(predicate)
        return op

    def print(self, printer: Printer) -> str:
        return f" {self.predicate},{super().print(printer)}"

    def _always(self, holds: bool) -> Folded:
        return [splat(holds, self.result.type)]


@DIALECT.op("cmpi")
class CmpI(Comparison):
    __slots__ = ()
    operand_kind = INTEGER_LIKE
    predicates = tuple(INTEGER_RELATIONS)
    shape = Shape(operands=2, results=1, properties={"predicate": numbered(predicates, I64)})

    def swap_operands(self) -> None:
        """Write `a < b` as `b > a`."""
        mirrored = self.predicate.translate(str.maketrans("lg", "gl"))
        self.properties["predicate"] = IntegerAttr(self.predicates.index(mirrored))
        self.set_operands(self.operands[::-1])

    def _specialize(self, operand: Any, result: Any) -> Function:
        holds = INTEGER_RELATIONS[self.predicate]
        read = integers.reader(operand.width, is_signed=not self.predicate.startswith("u"))
        return lambda a, b: 1 if holds(read(a), read(b)) else 0

    def _simplify(self) -> Folded:
        left, right = self.operands
        if left is right:
            return self._always(INTEGER_RELATIONS[self.predicate](0, 0))
        if self.predicate in ("ult", "uge") and laws.is_element(right, 0):
            return self._always(self.predicate == "uge")
        return None


@DIALECT.op("cmpf")
class CmpF(Comparison):
    __slots__ = ()
    operand_kind = FLOAT_LIKE
    predicates = tuple(FLOAT_RELATIONS)
    shape = Shape(
        operands=2,
        results=1,
        properties={"predicate": numbered(predicates, I64)},
        defaults=NO_FASTMATH,
    )

    def _specialize(self, operand: Any, result: Any) -> Function:
        holds = FLOAT_RELATIONS[self.predicate]
        return lambda a, b: 1 if holds(a, b) else 0

    def _simplify(self) -> Folded:
        is_trivial = self.predicate in ("false", "true")
        return self._always(self.predicate == "true") if is_trivial else None


@DIALECT.op("select")
class Select(Elementwise):
    """Chooses between values of any type. The condition is one i1, or one for each lane."""

    __slots__ = ()
    shape = Shape(operands=3, results=1)

    @classmethod
    def build(cls, condition: Value, if_true: Value, if_false: Value) -> Self:
        return cls.create((condition, if_true, if_false), [if_true.type])

    @classmethod
    def parse_types(cls, parser: Parser) -> Signature:
        first = parser.type()
        condition, type_ = (first, parser.type()) if parser.accept(",") else (I1, first)
        return [condition, type_, type_], [type_]

    def print_types(self, printer: Printer) -> str:
        condition = self.operands[0]
        return printer.types_of(self.results if condition.type == I1 else (condition, self.result))

    def verify(self) -> None:
        condition, type_ = self.operands[0].type, self.result.type
        BOOL_LIKE.require(self, "condition", condition)
        self.require_types("choices", self.operands[1:], [type_, type_])
        is_fitting = condition in (I1, with_element(type_, I1))
        self.require(is_fitting, "condition must be one i1 or have the shape of the result")

    def specialized(self) -> Function:
        return lambda condition, if_true, if_false: if_true if condition else if_false

    def _simplify(self) -> Folded:
        condition, if_true, if_false = self.operands
        if known := splat_of(condition):
            return [if_true if known.value else if_false]
        if if_true is if_false:
            return [if_true]
        if condition.type == self.result.type:
            is_condition = laws.is_element(if_true, 1) and laws.is_element(if_false, 0)
            if is_condition:
                return [condition]
        test = condition.op
        if isinstance(test, CmpI) and set(test.operands) == {if_true, if_false}:
            return {"eq": [if_false], "ne": [if_true]}.get(test.predicate)
        return None
