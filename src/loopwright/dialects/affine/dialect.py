"""What all affine ops share: they apply maps to dims and symbols."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from loopwright.ir import linear
from loopwright.ir.affine import (
    AffineBinary,
    AffineConstant,
    AffineExpr,
    AffineMap,
    IntegerSet,
    evaluate,
)
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear
from loopwright.syntax.affine_printer import over_values
from loopwright.syntax.dialect import Dialect
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from ..base import Memo, Op
from .validity import Validity, scope_of

DIALECT = Dialect("affine")

Application = tuple[AffineMap, Sequence[Value]]  # a map, and its dims and symbols
MapOrSet = TypeVar("MapOrSet", AffineMap, IntegerSet)


class AffineOp(Op):
    __slots__ = ()

    def applications(self) -> Sequence[Application]:
        """Each of the op's maps, with its operands."""
        raise NotImplementedError

    @property
    def may_divide_by_zero(self) -> bool:
        return any(
            _has_doubtful_divisor(e) for map_, _ in self.applications() for e in map_.results
        )

    def verify(self) -> None:
        for map_, operands in self.applications():
            if len(operands) != map_.dims + map_.symbols:
                raise self.error(
                    f"applies a map of {map_.inputs} inputs to {len(operands)} operands"
                )
            self.require_indices(operands, "the operands of a map")

    def verify_context(self, memo: Memo) -> None:
        block = self.block
        if block not in memo:
            memo[block] = _validity_to_verify(self, memo)
        if (validity := memo[block]) and (complaint := self.misused_operand(validity)):
            raise self.error(complaint)

    def misused_operand(self, validity: Validity) -> str | None:
        """What is wrong, if an operand is not the dim or symbol that its place calls for."""
        for map_, operands in self.applications():
            for value in operands[: map_.dims]:
                if not validity.is_dim(value):
                    return f"operand cannot be used as a dimension id: {_label(value)} {_NOT_A_DIM}"
            for value in operands[map_.dims :]:
                if not validity.is_symbol(value):
                    return f"operand cannot be used as a symbol: {_label(value)} {_NOT_A_SYMBOL}"
        return None


class InlineMapOp(AffineOp):
    """An op whose syntax writes its maps out over their operands, as in `%A[%i + 1]`."""

    __slots__ = ()

    @property
    def fits_custom_form(self) -> bool:
        """mlir-opt 22 cannot read `[%0#0, %0#1]`, or any list that has such a name twice."""
        if not any(map(_is_one_of_several, self.operands)):
            return True
        for map_, operands in self.applications():
            leaves = [[value.op] if _is_one_of_several(value) else [] for value in operands]
            mentions = [
                op
                for result in map_.results
                for op in evaluate(result, leaves, map_.dims, lambda _: [], lambda _, a, b: a + b)
            ]
            if len(set(mentions)) < len(mentions):
                return False
        return True


def _is_one_of_several(value: Value) -> bool:
    return isinstance(value.owner, Operation) and len(value.owner.results) > 1


_NOT_A_DIM = "is not an affine function of induction variables and symbols"
_NOT_A_SYMBOL = "may vary within the function"


def _label(value: Value) -> str:
    return f"%{value.name}" if value.name else "it"


def _validity_to_verify(op: Operation, memo: Memo) -> Validity | None:
    """None inside an op that we do not know, for it may be a scope."""
    for outer in op.ancestors():
        if not isinstance(outer, Op):
            return None
        if outer.is_affine_scope:
            if (Validity, outer) not in memo:
                memo[Validity, outer] = Validity(outer, trusting=True)
            validity: Validity = memo[Validity, outer]
            return validity
    return None


def has_valid_operands(op: Operation) -> bool:
    """Whether the op keeps the rules for dims and symbols where it now stands."""
    return not isinstance(op, AffineOp) or op.misused_operand(Validity(scope_of(op))) is None


def _has_doubtful_divisor(expr: AffineExpr) -> bool:
    if not isinstance(expr, AffineBinary):
        return False
    if expr.operator in ("+", "*"):
        return _has_doubtful_divisor(expr.left) or _has_doubtful_divisor(expr.right)
    is_positive = isinstance(expr.right, AffineConstant) and expr.right.value > 0
    return not is_positive or _has_doubtful_divisor(expr.left)


def to_map(forms: Sequence[Linear]) -> tuple[AffineMap, list[Value]]:
    """A map with these results, in which every value that can be a symbol is one."""
    return linear.to_map(forms, Validity(None).is_symbol)


# Syntax


def parse_application(parser: Parser, kind: type[MapOrSet]) -> tuple[MapOrSet, list[Value]]:
    """`#map(%dims)[%symbols]`."""
    offset, attribute = parser.offset, parser.attribute()
    if not isinstance(attribute, kind):
        wanted = "an affine map" if kind is AffineMap else "an integer set"
        raise parser.error(f"expected {wanted}", offset)
    map_ = attribute if isinstance(attribute, AffineMap) else attribute.map
    dims = parser.indices("()")
    symbols = parser.indices("[]") if parser.token == "[" else []
    if (len(dims), len(symbols)) != (map_.dims, map_.symbols):
        raise parser.error(f"expected {map_.dims} dims and {map_.symbols} symbols", offset)
    return attribute, dims + symbols


def print_application(
    printer: Printer, attribute: AffineMap | IntegerSet, operands: Sequence[Value]
) -> str:
    map_ = attribute if isinstance(attribute, AffineMap) else attribute.map
    text = f"{printer.attribute(attribute)}({printer.values(operands[: map_.dims])})"
    return f"{text}[{printer.values(operands[map_.dims :])}]" if map_.symbols else text


def print_results(printer: Printer, map_: AffineMap, operands: Sequence[Value]) -> list[str]:
    """Each result of the map, in the form `%i + symbol(%n)`."""
    return over_values(map_, [*map(printer.value, operands)])


def print_element(
    printer: Printer, memref: Value, map_: AffineMap, operands: Sequence[Value]
) -> str:
    """`%A[%i + 1, %j]`."""
    return f"{printer.value(memref)}[{', '.join(print_results(printer, map_, operands))}]"
