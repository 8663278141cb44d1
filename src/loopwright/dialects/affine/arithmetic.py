"""The affine ops that compute indices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from loopwright.ir.affine import AffineMap
from loopwright.ir.attributes import UNIT, Attribute, IntegerAttr, UnitAttr
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear, apply_map
from loopwright.ir.types import I64, INDEX
from loopwright.syntax.lexer import INT64
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from ..base import DYNAMIC, PureOp, constant_int, join_mixed, split_mixed
from ..shape import ANY, Shape, at_least, integers_of, segment_sizes
from .dialect import DIALECT, AffineOp, Application, parse_application, print_application, to_map
from .validity import Validity

Folded = Sequence[Value | Attribute] | None


class MapOp(AffineOp, PureOp):
    """An op whose result comes from the results of one map."""

    __slots__ = ()

    shape = Shape(operands=ANY, results=1, properties={"map": AffineMap})

    @classmethod
    def of_forms(cls, forms: Sequence[Linear]) -> Self:
        map_, operands = to_map(forms)
        return cls.create(operands, [INDEX], {"map": map_})

    @property
    def map(self) -> AffineMap:
        return self.get("map", AffineMap)

    @property
    def forms(self) -> list[Linear | None]:
        return apply_map(self.map, self.operands)

    @property
    def may_fail(self) -> bool:
        return self.may_divide_by_zero

    def applications(self) -> Sequence[Application]:
        return [(self.map, self.operands)]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        map_, operands = parse_application(parser, AffineMap)
        return cls(name, operands, [INDEX], {"map": map_}, parser.attributes())

    def print(self, printer: Printer) -> str:
        return f" {print_application(printer, self.map, self.operands)}{printer.attributes(self)}"

    def verify(self) -> None:
        super().verify()
        self.require_indices(self.results, "the result")
        self.require(self.map.results, "expects a map with a result")

    def misused_operand(self, validity: Validity) -> str | None:
        return None  # they are also used outside affine code, on any index

    def fold(self) -> Folded:
        forms = apply_map(self.map, map(_constant_or_itself, self.operands))
        constants = [form.constant for form in forms if form and not form.terms]
        if len(constants) == len(forms):
            return _indices([max(constants) if isinstance(self, Max) else min(constants)])
        term = forms[0].as_term if forms[0] and len(set(forms)) == 1 else None
        return [term] if isinstance(term, Value) else None


@DIALECT.op("apply")
class Apply(MapOp):
    __slots__ = ()

    @classmethod
    def build(cls, form: Linear) -> Self:
        return cls.of_forms([form])

    def verify(self) -> None:
        super().verify()
        self.require(len(self.map.results) == 1, "mapping must produce one value")

    def misused_operand(self, validity: Validity) -> str | None:
        for value in self.operands[self.map.dims :]:
            if not validity.is_symbol(value) and validity.is_dim(value):
                return "dimensional operand cannot be used as a symbol"
        return None


class Extremum(MapOp):
    __slots__ = ()

    @classmethod
    def build(cls, forms: Sequence[Linear]) -> Self:
        return cls.of_forms(forms)


@DIALECT.op("min")
class Min(Extremum):
    __slots__ = ()


@DIALECT.op("max")
class Max(Extremum):
    __slots__ = ()


class MixedRadix(PureOp):
    """Converts between an index and its digits. The outermost extent is only a hint, if given."""

    __slots__ = ()

    @property
    def basis(self) -> list[int | Value]:
        constants = self.integers("static_basis")
        return join_mixed(constants, self.operands[len(self.operands) - constants.count(DYNAMIC) :])

    def constant_extents(self, digits: int) -> list[int] | None:
        """The extents of all digits but the outermost, if they are positive constants."""
        inner = self.basis[len(self.basis) - digits + 1 :]
        extents = [(constant_int(e) or 0) if isinstance(e, Value) else e for e in inner]
        return extents if all(extent > 0 for extent in extents) else None

    def verify_basis(self, digits: int, values: Sequence[Value]) -> None:
        constants = self.integers("static_basis")
        self.require_indices([*self.operands, *self.results], "operands and results")
        self.require_mixed("basis elements", constants, values)
        fits = digits - len(constants) in (0, 1)
        self.require(fits, "should have an index for each basis element, and at most one more")

    def print_basis(self, printer: Printer) -> str:
        basis = printer.mixed_indices(self.basis)
        return f"({basis}){printer.attributes(self)} : {printer.types_of(self.results)}"


@DIALECT.op("delinearize_index")
class DelinearizeIndex(MixedRadix):
    __slots__ = ()

    shape = Shape(
        operands=at_least(1), results=at_least(1), properties={"static_basis": integers_of(I64)}
    )

    @property
    def may_fail(self) -> bool:
        return self.constant_extents(len(self.results)) is None

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        index = parser.index()
        parser.expect("into")
        constants, values = split_mixed(parser.mixed_indices("()"))
        attributes, types = parser.attributes(), parser.colon_types()
        return cls(name, [index, *values], types, {"static_basis": constants}, attributes)

    def print(self, printer: Printer) -> str:
        return f" {printer.value(self.operands[0])} into {self.print_basis(printer)}"

    def verify(self) -> None:
        self.verify_basis(len(self.results), self.operands[1:])
        is_positive = all(isinstance(extent, Value) or extent > 0 for extent in self.basis)
        self.require(is_positive, "no basis element may be statically non-positive")

    def fold(self) -> Folded:
        if len(self.results) == 1:
            return self.operands[:1]
        rest, extents = constant_int(self.operands[0]), self.constant_extents(len(self.results))
        if rest is None or extents is None:
            return None
        digits = []
        for extent in reversed(extents):
            rest, digit = divmod(rest, extent)
            digits.append(digit)
        return _indices([rest, *reversed(digits)])


@DIALECT.op("linearize_index")
class LinearizeIndex(MixedRadix):
    __slots__ = ()

    shape = Shape(
        segments=(at_least(1), ANY),
        results=1,
        properties={"static_basis": integers_of(I64)},
        optional={"disjoint": UnitAttr},
    )

    @property
    def indices(self) -> tuple[Value, ...]:
        return self.segment(0)

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        properties: dict[str, Attribute] = {"disjoint": UNIT} if parser.accept("disjoint") else {}
        indices = parser.indices()
        parser.expect("by")
        properties["static_basis"], values = split_mixed(parser.mixed_indices("()"))
        properties |= segment_sizes(indices, values)
        attributes = parser.attributes()
        return cls(name, indices + values, [parser.colon_type()], properties, attributes)

    def print(self, printer: Printer) -> str:
        disjoint = " disjoint" if "disjoint" in self.properties else ""
        return f"{disjoint} [{printer.values(self.indices)}] by {self.print_basis(printer)}"

    def verify(self) -> None:
        self.verify_basis(len(self.indices), self.segment(1))

    def fold(self) -> Folded:
        if len(self.indices) == 1:
            return self.indices
        extents = self.constant_extents(len(self.indices))
        if extents is None:
            return None
        total, *digits = map(_constant_or_itself, self.indices)
        for digit, extent in zip(digits, extents, strict=True):
            total = total * extent + digit
        return None if total.terms else _indices([total.constant])


def _constant_or_itself(value: Value) -> Linear:
    constant = constant_int(value)
    return Linear.of(value if constant is None else constant)


def _indices(numbers: Sequence[int]) -> Folded:
    fits = all(number in INT64 for number in numbers)
    return [IntegerAttr(number, INDEX) for number in numbers] if fits else None
