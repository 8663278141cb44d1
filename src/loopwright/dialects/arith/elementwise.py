"""The base of the ops that apply lane by lane: all of arith and math but the constant."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import cycle, islice
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from loopwright.dialects.base import PureOp, constant_of, types_of
from loopwright.dialects.kinds import FLOAT_LIKE, INTEGER_LIKE, TypeKind
from loopwright.dialects.scalars import floats
from loopwright.ir.attributes import Attribute, FloatAttr, IntegerAttr
from loopwright.ir.core import Value
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.types import FloatType, IndexType, IntegerType, TensorType, Type, element_type
from loopwright.syntax.attribute_printer import type_text
from loopwright.syntax.literals import MAX_CONSTANT_WIDTH

from .constants import Scalar, lanes_of, literal
from .flags import FastMath, parse_flags, print_flags

if TYPE_CHECKING:
    from loopwright.syntax.dialect import Dialect
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

Function = Callable[..., Any]  # from one lane's operands to its result, or to a tuple of several
Meaning = Callable[..., Function]  # specialises an op to its types
Signature = tuple[list[Type], list[Type]]  # of the operands, and of the results
Folded = Sequence[Value | Attribute] | None


class Elementwise(PureOp):
    """Most are written `%a, %b flags {attributes} : type`, and the type is that of every value."""

    __slots__ = ()

    operand_kind: ClassVar[TypeKind]
    meanings: ClassVar[Mapping[str, Meaning]]  # by the op's name

    # Flags

    @property
    def takes_fastmath(self) -> bool:
        return "fastmath" in self.shape.kinds

    @property
    def fastmath(self) -> frozenset[str]:
        """The flags that are set, with `fast` spelled out as all of them."""
        flags = self.properties.get("fastmath")
        return flags.names if isinstance(flags, FastMath) else frozenset()

    def set_fastmath(self, flags: Iterable[str]) -> None:
        self.properties["fastmath"] = FastMath(flags)

    # Types and syntax

    @classmethod
    def signature(cls, type_: Type) -> Signature:
        """All the types of an op whose first operand has this one."""
        return [type_] * cls.shape.operands.start, [type_] * cls.shape.results.start

    @classmethod
    def parse_types(cls, parser: Parser) -> Signature:
        return cls.signature(parser.type())

    def print_types(self, printer: Printer) -> str:
        return printer.type(self.operands[0].type)

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        names = parser.operand_list()
        flags = attributes = None
        if not parser.accept(":"):
            flags, attributes = parse_flags(parser, cls.shape.kinds), parser.attributes()
            parser.expect(":")
        operand_types, result_types = cls.parse_types(parser)
        return cls(name, parser.resolve_all(names, operand_types), result_types, flags, attributes)

    def print(self, printer: Printer) -> str:
        return f" {printer.values(self.operands)}{self.print_ending(printer)}"

    def print_ending(self, printer: Printer) -> str:
        defaults = self.shape.defaults
        flags = "" if self.properties == defaults else print_flags(self.properties, defaults)
        return f"{flags}{printer.attributes(self)} : {self.print_types(printer)}"

    def verify(self) -> None:
        type_ = self.operands[0].type
        self.operand_kind.require(self, "operand #0", type_)
        operand_types, result_types = self.signature(type_)
        self.require_types("operands", self.operands, operand_types)
        self.require_types("results", self.results, result_types)

    # Meaning

    def compute(self, *numbers: float) -> tuple[Any, ...]:
        """The results for one lane. Integer division by zero raises ZeroDivisionError."""
        results = self.specialized()(*numbers)
        return results if len(self.results) > 1 else (results,)

    def specialized(self) -> Function:
        """`compute` with the types looked up once. A single result is not put in a tuple."""
        lanes = [element_type(type_) for type_ in types_of((*self.operands, *self.results))]
        for lane in lanes:
            if not (isinstance(lane, IntegerType | IndexType) or lane in floats.FORMATS):
                message = f"cannot run '{self.name}' on values of type '{type_text(lane)}'"
                raise ExecutionError(message, self.location)
        return self._specialize(lanes[0], lanes[-1])

    def _specialize(self, operand: Any, result: Any) -> Function:
        """The op's function, given the scalar types of its first operand and last result."""
        raise NotImplementedError

    def fold(self) -> Folded:
        if not (_has_constants(self.operands[0].type) and _has_constants(self.results[0].type)):
            return None
        return self._evaluate() or self._simplify()

    def _evaluate(self) -> Folded:
        columns = [lanes_of(constant_of(operand)) for operand in self.operands]
        if not all(columns):
            return None
        lanes = islice(zip(*map(cycle, columns), strict=False), max(map(len, columns)))
        try:
            rows = [self.compute(*[scalar.value for scalar in lane]) for lane in lanes]
        except (ZeroDivisionError, ExecutionError):
            return None  # the error belongs to the run, if that gets here
        return [
            literal([_scalar(row[i], element_type(result.type)) for row in rows], result.type)
            for i, result in enumerate(self.results)
        ]

    def _simplify(self) -> Folded:
        """Fold by an identity that holds bit for bit, whatever the operands that are unknown."""
        return None


def _has_constants(type_: Type) -> bool:
    """Whether a fold could write its answer down."""
    if isinstance(type_, TensorType) and (type_.shape is None or None in type_.shape):
        return False
    lane = element_type(type_)
    return not isinstance(lane, IntegerType) or 0 < lane.width <= MAX_CONSTANT_WIDTH


def _scalar(number: Any, type_: Type) -> Scalar:
    if isinstance(type_, FloatType):
        return FloatAttr(number, type_)
    return IntegerAttr(int(number), type_)


class IntegerOp(Elementwise):
    """Its meaning takes a width."""

    __slots__ = ()
    operand_kind = INTEGER_LIKE

    def _specialize(self, operand: Any, result: Any) -> Function:
        return self.meanings[self.name](operand.width)


class FloatOp(Elementwise):
    """Its meaning takes a float type."""

    __slots__ = ()
    operand_kind = FLOAT_LIKE

    def _specialize(self, operand: Any, result: Any) -> Function:
        return self.meanings[self.name](operand)


Family = TypeVar("Family", bound=type[Elementwise])


def family(dialect: Dialect, **meanings: Meaning) -> Callable[[Family], Family]:
    """A class decorator: register the class as each of these ops, which differ only in meaning."""

    def register(cls: Family) -> Family:
        cls.meanings = {f"{dialect.name}.{name}": meaning for name, meaning in meanings.items()}
        return dialect.op(*meanings)(cls)

    return register
