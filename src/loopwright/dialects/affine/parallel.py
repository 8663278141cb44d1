"""affine.parallel: a nest of loops whose iterations may run in any order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Self, TypeVar

from loopwright.ir.affine import AffineExpr, AffineMap
from loopwright.ir.attributes import ArrayAttr, Attribute, DenseElementsAttr, IntegerAttr
from loopwright.ir.core import Block, Value
from loopwright.ir.linear import Linear, apply_map
from loopwright.ir.types import I32, INDEX, FloatType, IntegerType, TensorType, Type
from loopwright.syntax.affine_parser import OverValues
from loopwright.syntax.attribute_printer import type_text
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from ..base import PureOp, dense_integers, integers_in, types_of
from ..control import check_body, empty_body, parse_body, print_body
from ..reductions import REDUCTIONS
from ..shape import ANY, Shape, array_of
from .control import Yield
from .dialect import DIALECT, Application, InlineMapOp, print_results, to_map

T = TypeVar("T")

# One map holds the bounds of all dimensions. Its results fall into a group for each.
Bounds = tuple[AffineMap, Sequence[Value], Sequence[int]]


@DIALECT.op("parallel")
class Parallel(InlineMapOp, PureOp):
    __slots__ = ()

    shape = Shape(
        operands=ANY,
        results=ANY,
        regions=1,
        properties={
            "lowerBoundsMap": AffineMap,
            "upperBoundsMap": AffineMap,
            "lowerBoundsGroups": DenseElementsAttr,
            "upperBoundsGroups": DenseElementsAttr,
            "steps": array_of(IntegerAttr),
            "reductions": array_of(IntegerAttr),
        },
    )

    @classmethod
    def build(
        cls,
        lowers: Sequence[Sequence[Linear]],
        uppers: Sequence[Sequence[Linear]],
        steps: Sequence[int],
        reductions: Sequence[str] = (),
        result_types: Sequence[Type] = (),
    ) -> Self:
        kinds = [REDUCTIONS.index(kind) for kind in reductions]
        operands, properties = _parts(_to_bounds(lowers), _to_bounds(uppers), steps, kinds)
        return cls.create(operands, result_types, properties, [empty_body([INDEX] * len(steps))])

    def set_ranges(
        self,
        lowers: Sequence[Sequence[Linear]],
        uppers: Sequence[Sequence[Linear]],
        steps: Sequence[int],
    ) -> None:
        operands, properties = _parts(_to_bounds(lowers), _to_bounds(uppers), steps, ())
        self.properties = properties | {"reductions": self.properties["reductions"]}
        self.set_operands(operands)

    @property
    def body(self) -> Block:
        return self.regions[0].blocks[0]

    @property
    def ivs(self) -> list[Value]:
        return self.body.arguments

    @property
    def lower_map(self) -> AffineMap:
        return self.get("lowerBoundsMap", AffineMap)

    @property
    def upper_map(self) -> AffineMap:
        return self.get("upperBoundsMap", AffineMap)

    @property
    def lower_operands(self) -> tuple[Value, ...]:
        return self.operands[: self.lower_map.inputs]

    @property
    def upper_operands(self) -> tuple[Value, ...]:
        return self.operands[self.lower_map.inputs :]

    @property
    def lowers(self) -> list[list[Linear | None]]:
        """For each dimension, the forms at whose greatest it starts."""
        return self._grouped("lower", apply_map(self.lower_map, self.lower_operands))

    @property
    def uppers(self) -> list[list[Linear | None]]:
        return self._grouped("upper", apply_map(self.upper_map, self.upper_operands))

    @property
    def steps(self) -> list[int]:
        return self._numbers("steps")

    @property
    def reductions(self) -> list[str]:
        """For each result, how the values that the iterations yield are combined."""
        return [REDUCTIONS[number] for number in self._numbers("reductions")]

    @property
    def may_fail(self) -> bool:
        return self.may_divide_by_zero

    def applications(self) -> Sequence[Application]:
        return [(self.lower_map, self.lower_operands), (self.upper_map, self.upper_operands)]

    def _numbers(self, name: str) -> list[int]:
        items = self.get(name, ArrayAttr).elements
        return [item.value for item in items if isinstance(item, IntegerAttr)]

    def _groups(self, side: str) -> DenseElementsAttr:
        return self.get(f"{side}BoundsGroups", DenseElementsAttr)

    def _grouped(self, side: str, results: Iterable[T]) -> list[list[T]]:
        remaining = iter(results)
        return [list(islice(remaining, size)) for size in integers_in(self._groups(side))]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        ivs = parser.delimited("()", parser.operand)
        parser.expect("=")
        lower = _parse_bounds(parser, "max")
        parser.expect("to")
        upper = _parse_bounds(parser, "min")
        steps = parser.delimited("()", parser.integer) if parser.accept("step") else [1] * len(ivs)
        kinds = (
            parser.delimited("()", lambda: _parse_kind(parser)) if parser.accept("reduce") else []
        )
        types = parser.arrow_types()
        body = parse_body(parser, Yield, [(iv, INDEX) for iv in ivs])
        operands, properties = _parts(lower, upper, steps, kinds)
        return cls(name, operands, types, properties, parser.attributes(), [body])

    def print(self, printer: Printer) -> str:
        lower = self._print_bounds(printer, "lower", "max", (self.lower_map, self.lower_operands))
        upper = self._print_bounds(printer, "upper", "min", (self.upper_map, self.upper_operands))
        text = f" ({printer.values(self.ivs)}) = ({lower}) to ({upper})"
        if any(step != 1 for step in self.steps):
            text += f" step ({printer.mixed_indices(self.steps)})"
        if self.results:
            kinds = ", ".join(f'"{kind}"' for kind in self.reductions)
            text += f" reduce ({kinds}) -> ({printer.types_of(self.results)})"
        return f"{text} {print_body(printer, self.regions[0])}{printer.attributes(self)}"

    def _print_bounds(self, printer: Printer, side: str, combiner: str, bounds: Application) -> str:
        groups = self._grouped(side, print_results(printer, *bounds))
        return ", ".join(g[0] if len(g) == 1 else f"{combiner}({', '.join(g)})" for g in groups)

    def verify(self) -> None:
        super().verify()
        rank = len(self.steps)
        self.require(all(step > 0 for step in self.steps), "expects positive steps")
        for side, map_ in (("lower", self.lower_map), ("upper", self.upper_map)):
            groups = self._groups(side)
            self.require(groups.type == _groups_type(rank), f"expects {rank} {side} bounds")
            sizes = integers_in(groups)
            fits = min(sizes, default=1) > 0 and sum(sizes) == len(map_.results)
            self.require(fits, f"has {side} bound groups that do not fit their map")
        check_body(self, self.regions[0], [INDEX] * rank, Yield, types_of(self.results))
        kinds = self._numbers("reductions")
        self.require(
            len(kinds) == len(self.results), "a reduction must be specified for each output"
        )
        self.require(all(0 <= kind < len(REDUCTIONS) for kind in kinds), "has an unknown reduction")
        for kind, type_ in zip(self.reductions, types_of(self.results), strict=True):
            self.require(
                _can_reduce(kind, type_), f"cannot reduce '{type_text(type_)}' by '{kind}'"
            )


def _can_reduce(kind: str, type_: Type) -> bool:
    return kind == "assign" or isinstance(type_, FloatType if kind.endswith("f") else IntegerType)


def _groups_type(rank: int) -> TensorType:
    return TensorType((rank,), I32)


def _to_bounds(groups: Sequence[Sequence[Linear]]) -> Bounds:
    return *to_map([form for group in groups for form in group]), list(map(len, groups))


def _parts(
    lower: Bounds, upper: Bounds, steps: Sequence[int], kinds: Sequence[int]
) -> tuple[list[Value], dict[str, Attribute]]:
    """The operands and properties of the op."""
    properties: dict[str, Attribute] = {
        "steps": ArrayAttr(tuple(map(IntegerAttr, steps))),
        "reductions": ArrayAttr(tuple(map(IntegerAttr, kinds))),
    }
    for side, (map_, _, sizes) in (("lower", lower), ("upper", upper)):
        properties[f"{side}BoundsMap"] = map_
        properties[f"{side}BoundsGroups"] = dense_integers(_groups_type(len(sizes)), sizes)
    return [*lower[1], *upper[1]], properties


def _parse_bounds(parser: Parser, combiner: str) -> Bounds:
    """`(%i, max(%j, 0))`."""
    reader = OverValues(parser)

    def group() -> list[AffineExpr]:
        is_combined = parser.accept(combiner)
        return parser.delimited("()", reader.expression) if is_combined else [reader.expression()]

    groups = parser.delimited("()", group)
    map_, names = reader.to_map([expr for exprs in groups for expr in exprs])
    return map_, [parser.resolve(name, INDEX) for name in names], list(map(len, groups))


def _parse_kind(parser: Parser) -> int:
    offset, kind = parser.offset, parser.string()
    if kind not in REDUCTIONS:
        raise parser.error(f"invalid reduction; the kinds are {', '.join(REDUCTIONS)}", offset)
    return REDUCTIONS.index(kind)
