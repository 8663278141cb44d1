"""scf.parallel and scf.forall: nests of loops whose iterations may run in any order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Self

from loopwright.ir.attributes import ArrayAttr, Attribute
from loopwright.ir.core import Block, Value
from loopwright.ir.types import I64, INDEX, TensorType
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from ..base import PureOp, constant_int, join_mixed, split_mixed, types_of
from ..control import Terminator, check_body, empty_body, parse_body
from ..shape import ANY, Shape, at_least, integers_of, segment_sizes
from .dialect import DIALECT

Mixed = Sequence[int | Value]

_RANGE_TOKENS = ("=", "to", "step")
_STATIC_RANGE = ("staticLowerBound", "staticUpperBound", "staticStep")


class ParallelNest(PureOp):
    """The operands fall into four groups: lower bounds, upper bounds, steps and inits."""

    __slots__ = ()

    @property
    def body(self) -> Block:
        return self.regions[0].blocks[0]

    @property
    def ivs(self) -> list[Value]:
        return self.body.arguments[: len(self.steps)]

    @property
    def steps(self) -> Mixed:
        raise NotImplementedError

    @property
    def inits(self) -> tuple[Value, ...]:
        return self.segment(3)

    @property
    def may_fail(self) -> bool:
        return any(step is None or step <= 0 for step in self.constant_steps())

    def constant_steps(self) -> list[int | None]:
        return [constant_int(step) if isinstance(step, Value) else step for step in self.steps]

    def verify_range(self, lowers: Mixed, uppers: Mixed) -> None:
        fits = len(lowers) == len(uppers) == len(self.steps)
        self.require(fits, "expects as many lower bounds, upper bounds and steps")
        self.require_indices(
            self.operands[: len(self.operands) - len(self.inits)], "bounds and steps"
        )
        self.require_types("results", self.results, types_of(self.inits))


def _print_range(printer: Printer, *parts: Mixed) -> str:
    pairs = zip(_RANGE_TOKENS, parts, strict=True)
    return "".join(f" {token} ({printer.mixed_indices(part)})" for token, part in pairs)


@DIALECT.op("parallel")
class Parallel(ParallelNest):
    __slots__ = ()

    shape = Shape(segments=(ANY, ANY, at_least(1), ANY), results=ANY, regions=1)

    @classmethod
    def build(
        cls,
        lowers: Sequence[Value],
        uppers: Sequence[Value],
        steps: Sequence[Value],
        inits: Sequence[Value] = (),
    ) -> Self:
        groups, body = (lowers, uppers, steps, inits), empty_body([INDEX] * len(steps))
        return cls.create(chain(*groups), types_of(inits), segment_sizes(*groups), [body])

    @property
    def lower_bounds(self) -> tuple[Value, ...]:
        return self.segment(0)

    @property
    def upper_bounds(self) -> tuple[Value, ...]:
        return self.segment(1)

    @property
    def steps(self) -> tuple[Value, ...]:
        return self.segment(2)

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        ivs, groups = parser.delimited("()", parser.operand), []
        for token in _RANGE_TOKENS:
            parser.expect(token)
            groups.append(parser.indices("()"))
        inits = parser.delimited("()", parser.operand) if parser.accept("init") else []
        types = parser.arrow_types()
        groups.append(parser.resolve_all(inits, types))
        body = parse_body(parser, Reduce, [(iv, INDEX) for iv in ivs])
        return cls(name, chain(*groups), types, segment_sizes(*groups), parser.attributes(), [body])

    def print(self, printer: Printer) -> str:
        text = f" ({printer.values(self.ivs)})"
        text += _print_range(printer, self.lower_bounds, self.upper_bounds, self.steps)
        if self.inits:
            text += (
                f" init ({printer.values(self.inits)}){printer.arrow_types(types_of(self.inits))}"
            )
        return (
            f"{text} {printer.region(self.regions[0], arguments=False)}{printer.attributes(self)}"
        )

    def verify(self) -> None:
        self.verify_range(self.lower_bounds, self.upper_bounds)
        is_positive = all(step is None or step > 0 for step in self.constant_steps())
        self.require(is_positive, "constant step operand must be positive")
        check_body(self, self.regions[0], [INDEX] * len(self.steps), Reduce, types_of(self.results))


@DIALECT.op("reduce")
class Reduce(Terminator):
    """Each operand has a region, which combines it with the total so far."""

    __slots__ = ()

    shape = Shape(operands=ANY, regions=ANY)
    parents = ("scf.parallel",)

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        operands, regions = [], []
        if parser.accept("("):
            operands = parser.typed_values()
            parser.expect(")")
            regions = parser.separated(parser.region)
        return cls(name, operands, (), None, parser.attributes(), regions)

    def print(self, printer: Printer) -> str:
        operands = f"({printer.typed_values(self.operands)[1:]})" if self.operands else ""
        return (
            f"{operands} {', '.join(map(printer.region, self.regions))}{printer.attributes(self)}"
        )

    def verify(self) -> None:
        super().verify()
        self.require(len(self.regions) == len(self.operands), "expects a region for each operand")
        for region, type_ in zip(self.regions, types_of(self.operands), strict=True):
            check_body(self, region, [type_, type_], ReduceReturn, [type_])


@DIALECT.op("reduce.return")
class ReduceReturn(Terminator):
    __slots__ = ()

    shape = Shape(operands=1)
    parents = ("scf.reduce",)

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        operand, attributes = parser.operand(), parser.attributes()
        return cls(name, [parser.resolve(operand, parser.colon_type())], (), None, attributes)

    def print(self, printer: Printer) -> str:
        value, type_ = printer.values(self.operands), printer.types_of(self.operands)
        return f" {value}{printer.attributes(self)} : {type_}"


@DIALECT.op("forall")
class Forall(ParallelNest):
    """Its range may hold constants, and its inits are tensors that the iterations share."""

    __slots__ = ()

    shape = Shape(
        segments=(ANY, ANY, ANY, ANY),
        results=ANY,
        regions=1,
        properties=dict.fromkeys(_STATIC_RANGE, integers_of(I64)),
        optional={"mapping": ArrayAttr},
    )

    @property
    def lower_bounds(self) -> Mixed:
        return self._range_part(0)

    @property
    def upper_bounds(self) -> Mixed:
        return self._range_part(1)

    @property
    def steps(self) -> Mixed:
        return self._range_part(2)

    def _range_part(self, number: int) -> Mixed:
        return join_mixed(self.integers(_STATIC_RANGE[number]), self.segment(number))

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        ivs = parser.delimited("()", parser.operand)
        properties: dict[str, Attribute] = {}
        groups = []
        for key, part in zip(_STATIC_RANGE, cls._parse_range(parser), strict=True):
            properties[key], values = split_mixed(part)
            groups.append(values)
        shared, initial = parser.assignments() if parser.accept("shared_outs") else ([], [])
        types = parser.arrow_types()
        groups.append(parser.resolve_all(initial, types))
        arguments = [*((iv, INDEX) for iv in ivs), *zip(shared, types, strict=True)]
        body = parse_body(parser, InParallel, arguments)
        properties |= segment_sizes(*groups)
        return cls(name, chain(*groups), types, properties, parser.attributes(), [body])

    @staticmethod
    def _parse_range(parser: Parser) -> list[Mixed]:
        if parser.accept("in"):
            uppers = parser.mixed_indices("()")
            return [[0] * len(uppers), uppers, [1] * len(uppers)]
        parts: list[Mixed] = []
        for token in _RANGE_TOKENS:
            parser.expect(token)
            parts.append(parser.mixed_indices("()"))
        return parts

    def print(self, printer: Printer) -> str:
        text = f" ({printer.values(self.ivs)})"
        if all(lower == 0 for lower in self.lower_bounds) and all(step == 1 for step in self.steps):
            text += f" in ({printer.mixed_indices(self.upper_bounds)})"
        else:
            text += _print_range(printer, self.lower_bounds, self.upper_bounds, self.steps)
        if self.inits:
            shared = printer.assignments(self.body.arguments[len(self.ivs) :], self.inits)
            text += f" shared_outs{shared} -> ({printer.types_of(self.results)})"
        body = printer.region(self.regions[0], arguments=False, terminator=bool(self.results))
        return f"{text} {body}{printer.attributes(self, 'mapping')}"

    def verify(self) -> None:
        for number, key in enumerate(_STATIC_RANGE):
            self.require_mixed("bounds and steps", self.integers(key), self.segment(number))
        self.verify_range(self.lower_bounds, self.upper_bounds)
        shared = types_of(self.inits)
        self.require(all(isinstance(t, TensorType) for t in shared), "can share only tensors")
        check_body(self, self.regions[0], [INDEX] * len(self.steps) + shared, InParallel)


@DIALECT.op("forall.in_parallel")
class InParallel(Terminator):
    """Holds the ops that put an iteration's part into the shared tensors."""

    __slots__ = ()

    shape = Shape(regions=1)
    parents = ("scf.forall",)
    needs_terminators = False

    @classmethod
    def build(cls, values: Iterable[Value] = ()) -> Self:
        return cls.create(values, regions=[empty_body()])

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        region = parser.region()
        if not region.blocks:
            region.append(Block())
        return cls(name, (), (), None, parser.attributes(), [region])

    def print(self, printer: Printer) -> str:
        return f" {printer.region(self.regions[0], arguments=False)}{printer.attributes(self)}"

    def verify(self) -> None:
        super().verify()
        blocks = self.regions[0].blocks
        self.require(len(blocks) == 1 and not blocks[0].arguments, "expects one plain block")
