"""affine.for and affine.if."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Self

from loopwright.ir.affine import AffineConstant, AffineMap, AffineSymbol, IntegerSet
from loopwright.ir.attributes import Attribute, IntegerAttr
from loopwright.ir.core import Value
from loopwright.ir.linear import Constraint, Linear, apply_map
from loopwright.ir.types import INDEX, Type
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from ..base import types_of
from ..control import Conditional, Terminator, empty_body, parse_body, print_body
from ..loops import Bound, ForLoop
from ..shape import ANY, SEGMENT_SIZES, Shape, integer_of, segment_sizes
from .counter import AffineCounter, deciding, linear_results
from .dialect import DIALECT, AffineOp, Application, parse_application, print_application, to_map

_ONE_SYMBOL = AffineMap(0, 1, (AffineSymbol(0),))


@DIALECT.op("yield")
class Yield(Terminator):
    __slots__ = ()

    parents = ("affine.for", "affine.if", "affine.parallel")


@DIALECT.op("for")
class For(AffineOp, ForLoop):
    __slots__ = ()

    shape = Shape(
        segments=(ANY, ANY, ANY),
        results=ANY,
        regions=1,
        properties={
            "lowerBoundMap": AffineMap,
            "upperBoundMap": AffineMap,
            "step": integer_of(INDEX),
        },
    )
    yield_op = Yield
    counter_class = AffineCounter

    @classmethod
    def build(
        cls,
        lower: Sequence[Linear],
        upper: Sequence[Linear],
        step: int = 1,
        inits: Sequence[Value] = (),
    ) -> Self:
        operands, properties = _loop_parts(to_map(lower), to_map(upper), step, inits)
        types = types_of(inits)
        return cls.create(operands, types, properties, [empty_body([INDEX, *types])])

    def set_bounds(self, lower: Sequence[Linear], upper: Sequence[Linear]) -> None:
        self.set_range(lower, upper)

    def set_range(
        self, lower: Bound = None, upper: Bound = None, step: Linear | int | None = None
    ) -> None:
        old_lower, old_upper = self.applications()
        stride = self.step if step is None else Linear.of(step).as_constant
        assert stride, "an affine loop has a constant step"
        operands, self.properties = _loop_parts(
            to_map(deciding("max", lower)) if lower else old_lower,
            to_map(deciding("min", upper)) if upper else old_upper,
            stride,
            self.inits,
        )
        self.set_operands(operands)

    def _set_operands(self, control: Sequence[Value], inits: Sequence[Value]) -> None:
        cut = self.lower_map.inputs
        self.properties |= segment_sizes(control[:cut], control[cut:], inits)
        super()._set_operands(control, inits)

    @property
    def lower_map(self) -> AffineMap:
        return self.get("lowerBoundMap", AffineMap)

    @property
    def upper_map(self) -> AffineMap:
        return self.get("upperBoundMap", AffineMap)

    @property
    def lower_operands(self) -> tuple[Value, ...]:
        return self.segment(0)

    @property
    def upper_operands(self) -> tuple[Value, ...]:
        return self.segment(1)

    @property
    def lower(self) -> list[Linear | None]:
        return apply_map(self.lower_map, self.lower_operands)

    @property
    def upper(self) -> list[Linear | None]:
        return apply_map(self.upper_map, self.upper_operands)

    @property
    def step(self) -> int:
        return self.integer("step")

    @property
    def constant_step(self) -> int:
        return self.step

    @property
    def constant_trips(self) -> int | None:
        lower, upper = map(linear_results, self.applications())
        if not (lower and upper):
            return None
        spans = [(stop - start).as_constant for stop in upper for start in lower]
        known = [max(0, -(-span // self.step)) for span in spans if span is not None]
        return min(known) if len(known) == len(spans) or 0 in known else None

    @property
    def may_fail(self) -> bool:
        return self.may_divide_by_zero

    def applications(self) -> Sequence[Application]:
        lower, upper = self.lower_map, self.upper_map
        first, second, _ = self.integers(SEGMENT_SIZES)
        return [(lower, self.operands[:first]), (upper, self.operands[first : first + second])]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        iv = parser.operand()
        parser.skip_location()
        parser.expect("=")
        lower = _parse_bound(parser, "max")
        parser.expect("to")
        upper = _parse_bound(parser, "min")
        step = parser.integer() if parser.accept("step") else 1
        iter_args, inits = cls.parse_iter_args(parser)
        body = parse_body(parser, Yield, [(iv, INDEX), *iter_args])
        operands, properties = _loop_parts(lower, upper, step, inits)
        return cls(name, operands, types_of(inits), properties, parser.attributes(), [body])

    def print(self, printer: Printer) -> str:
        start, stop = self.applications()
        lower, upper = _print_bound(printer, "max", *start), _print_bound(printer, "min", *stop)
        step = "" if self.step == 1 else f" step {self.step}"
        header = (
            f"{printer.value(self.iv)} = {lower} to {upper}{step}{self.print_iter_args(printer)}"
        )
        return f" {header} {print_body(printer, self.regions[0])}{printer.attributes(self)}"

    def verify(self) -> None:
        super().verify()
        self.require(
            self.lower_map.results and self.upper_map.results, "expects bounds with results"
        )
        self.require(self.step > 0, "expects a positive step")
        self.verify_body(INDEX, len(self.segment(2)), Yield)


def _loop_parts(
    lower: Application, upper: Application, step: int, inits: Sequence[Value]
) -> tuple[list[Value], dict[str, Attribute]]:
    """The operands and properties of a loop."""
    properties = segment_sizes(lower[1], upper[1], inits)
    properties |= {"lowerBoundMap": lower[0], "upperBoundMap": upper[0]}
    return [*lower[1], *upper[1], *inits], properties | {"step": IntegerAttr(step, INDEX)}


def _parse_bound(parser: Parser, combiner: str) -> Application:
    """`%n`, `10`, or a map and its operands, after `min` or `max` if it has several results."""
    is_combined = parser.accept(combiner)
    if parser.at_operand:
        return _ONE_SYMBOL, [parser.index()]
    if parser.at_number:
        return AffineMap.constant(parser.integer()), []
    offset = parser.offset
    map_, operands = parse_application(parser, AffineMap)
    if len(map_.results) > 1 and not is_combined:
        raise parser.error(f"a bound with several results requires the '{combiner}' prefix", offset)
    return map_, operands


def _print_bound(
    printer: Printer, combiner: str, map_: AffineMap, operands: Sequence[Value]
) -> str:
    if len(map_.results) > 1:
        return f"{combiner} {print_application(printer, map_, operands)}"
    if not operands and isinstance(map_.results[0], AffineConstant):
        return str(map_.results[0].value)
    if map_ == _ONE_SYMBOL:
        return printer.value(operands[0])
    return print_application(printer, map_, operands)


@DIALECT.op("if")
class If(AffineOp, Conditional):
    __slots__ = ()

    shape = Shape(operands=ANY, results=ANY, regions=2, properties={"condition": IntegerSet})
    yield_op = Yield

    @classmethod
    def build(
        cls,
        constraints: Sequence[Constraint],
        result_types: Iterable[Type] = (),
        has_else: bool = False,
    ) -> Self:
        constraints = constraints or [Constraint(Linear.of(0), is_equality=True)]
        map_, operands = to_map([constraint.form for constraint in constraints])
        condition = IntegerSet(map_, tuple(constraint.is_equality for constraint in constraints))
        branches = cls.empty_branches(has_else)
        return cls.create(operands, result_types, {"condition": condition}, branches)

    @property
    def condition(self) -> IntegerSet:
        return self.get("condition", IntegerSet)

    @property
    def constraints(self) -> list[Constraint] | None:
        """What must all hold, or None if some of it is not linear."""
        forms = apply_map(self.condition.map, self.operands)
        pairs = zip(forms, self.condition.equalities, strict=True)
        constraints = [Constraint(form, is_equality) for form, is_equality in pairs if form]
        return constraints if len(constraints) == len(forms) else None

    @property
    def may_fail(self) -> bool:
        return self.may_divide_by_zero

    def applications(self) -> Sequence[Application]:
        return [(self.condition.map, self.operands)]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        condition, operands = parse_application(parser, IntegerSet)
        types, branches = parser.arrow_types(), cls.parse_branches(parser)
        return cls(name, operands, types, {"condition": condition}, parser.attributes(), branches)

    def print(self, printer: Printer) -> str:
        condition = print_application(printer, self.condition, self.operands)
        results = printer.arrow_types(types_of(self.results))
        return f" {condition}{results} {self.print_branches(printer)}"

    def verify(self) -> None:
        AffineOp.verify(self)
        Conditional.verify(self)
