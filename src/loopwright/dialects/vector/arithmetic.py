"""Arithmetic that only vectors have."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from loopwright.dialects.arith.flags import NO_FASTMATH, FastMath
from loopwright.dialects.base import PureOp
from loopwright.dialects.declared import Declared, Properties, Types
from loopwright.dialects.fields import Integers, Operand, OptionalOperand, Property
from loopwright.dialects.kinds import ANY_TYPE
from loopwright.ir.attributes import Attribute
from loopwright.ir.core import Value
from loopwright.ir.types import FloatType, ScalarType, Type, VectorType, element_type

from .dialect import DIALECT
from .types import RANKED, axes_of, type_of, vector_kind, with_axes
from .words import FLOAT_COMBINERS, INTEGER_COMBINERS, Word, WordAttr

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

OF_FLOATS = vector_kind("a vector of floats", lambda type_: isinstance(type_.element, FloatType))
ROW = vector_kind("a vector with one axis", lambda type_: len(type_.shape) == 1)


@DIALECT.op("fma")
class FMA(Declared, PureOp):
    """`left * right + addend`, rounded once."""

    __slots__ = ()
    left = Operand(OF_FLOATS)
    right = Operand(OF_FLOATS)
    addend = Operand(OF_FLOATS)
    result_kind = OF_FLOATS
    syntax = " $left, $right, $addend attributes : type(left)"

    @classmethod
    def build(cls, left: Value, right: Value, addend: Value) -> Self:
        return cls.assemble(left, right, addend, result=left.type)

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return dict.fromkeys(("right", "addend", "result"), types["left"])


class Combining(Declared, PureOp):
    """An op that combines lanes into `start`, in the way that `kind` names."""

    __slots__ = ()
    kind = Word()
    result_kind = ANY_TYPE

    @property
    def combiner(self) -> str:
        """The name of the arith op that combines two lanes."""
        return f"arith.{self._combiners()[self.kind]}"

    def _combiners(self) -> dict[str, str]:
        lane = element_type(self.result.type)
        if not isinstance(lane, ScalarType):
            return {}
        return FLOAT_COMBINERS if isinstance(lane, FloatType) else INTEGER_COMBINERS

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        return {"start": types["result"]}

    def require_result(self, type_: Type) -> None:
        self.require_types("result", self.results, [type_])
        self.require(self.kind in self._combiners(), f"kind '{self.kind}' does not suit the type")


class _FastMathFlags(Property[frozenset[str]]):
    def unpack(self, attribute: FastMath) -> frozenset[str]:
        return attribute.names

    def parse_value(self, parser: Parser) -> Attribute:
        return FastMath.parse(parser)

    def print(self, op: Declared, printer: Printer) -> str:
        return str(op.properties[self.key]).removeprefix(FastMath.keyword)


@DIALECT.op("reduction")
class Reduction(Combining):
    """Combines the lanes in order, after `start` if there is one."""

    __slots__ = ()
    vector = Operand(vector_kind("a vector with at most one axis", lambda t: len(t.shape) <= 1))
    start = OptionalOperand(ANY_TYPE)
    fastmath = _FastMathFlags(FastMath, default=NO_FASTMATH["fastmath"])
    syntax = (
        " $kind, $vector{, $start}{ fastmath$fastmath} attributes : type(vector) into type(result)"
    )

    @classmethod
    def build(cls, kind: str, vector: Value, start: Value | None = None) -> Self:
        starts, element = [start] if start else [], type_of(vector).element
        return cls.assemble(vector, starts, result=element, kind=WordAttr("kind", kind))

    def verify(self) -> None:
        self.require_result(type_of(self.vector).element)


@DIALECT.op("multi_reduction")
class MultiReduction(Combining):
    __slots__ = ()
    vector = Operand(RANKED)
    start = Operand(ANY_TYPE)
    axes = Integers(key="reduction_dims")
    syntax = " $kind, $vector, $start attributes $axes : type(vector) to type(result)"

    def verify(self) -> None:
        axes, element = axes_of(self.vector.type), type_of(self.vector).element
        self.require(set(self.axes) <= set(range(len(axes))), "reduces an axis that is not there")
        kept = [axis for position, axis in enumerate(axes) if position not in self.axes]
        self.require_result(with_axes(kept, element) if kept else element)


@DIALECT.op("outerproduct")
class OuterProduct(Combining):
    """Each lane of `left` times each of `right`, or times a scalar, fused into `start`."""

    __slots__ = ()
    left = Operand(ROW)
    right = Operand(ANY_TYPE)
    start = OptionalOperand(RANKED)
    kind = Word(default=WordAttr("kind", "add"))
    syntax = " $left, $right{, $start} attributes : type(left), type(right)"

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        product = with_axes(axes_of(types["left"]) + axes_of(types["right"]), types["left"].element)
        return {"start": product, "result": product}

    def shown_properties(self) -> list[str]:
        return ["kind"] if self.start else super().shown_properties()

    def verify(self) -> None:
        left, right = type_of(self.left), self.right.type
        if isinstance(right, VectorType):
            ROW.require(self, "right", right)
            self.require(right.scalable or not left.scalable, "right must be scalable if left is")
            right = right.element
        self.require(right == left.element, "operands must have the same element type")
        self.require_result(self.result.type)
