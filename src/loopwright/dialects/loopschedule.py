"""CIRCT's loopschedule dialect: loops as pipelines, with a cycle for every op.

Iteration k tests the condition in cycle `k * II`, and runs each stage in cycle `k * II + start`.
A stage hands values on through its results, which are its registers.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Self

from loopwright.ir.attributes import Attribute, IntegerAttr
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.types import I1, I64, IntegerType, Type
from loopwright.syntax.attribute_printer import type_text
from loopwright.syntax.dialect import Dialect
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from .base import Op, types_of
from .control import Terminator, check_body, empty_body
from .shape import ANY, OPTIONAL, Shape, integer_of, segment_sizes

DIALECT = Dialect("loopschedule")

SI64 = IntegerType(64, "s")
COMBINATIONAL = frozenset(
    f"arith.{mnemonic}"
    for mnemonics in (
        "constant addi subi andi ori xori shli shrsi shrui cmpi select",
        "maxsi maxui minsi minui bitcast index_cast trunci extsi extui",
    )
    for mnemonic in mnemonics.split()
)


@DIALECT.op("pipeline")
class Pipeline(Op):
    __slots__ = ()

    shape = Shape(
        operands=ANY,
        results=ANY,
        regions=2,
        properties={"II": integer_of(I64)},
        optional={"tripCount": integer_of(I64)},
    )

    @classmethod
    def build(
        cls, ii: int, trip_count: int | None, inits: Sequence[Value], result_types: Sequence[Type]
    ) -> Self:
        regions = [empty_body(types_of(inits)), empty_body(types_of(inits))]
        return cls.create(inits, result_types, _timing(ii, trip_count), regions)

    @property
    def ii(self) -> int:
        return self.integer("II")

    @property
    def trip_count(self) -> int | None:
        return self.integer("tripCount") if "tripCount" in self.properties else None

    @property
    def condition(self) -> Block:
        return self.regions[0].blocks[0]

    @property
    def body(self) -> Block:
        return self.regions[1].blocks[0]

    @property
    def stages(self) -> list[Stage]:
        return [op for op in self.body if isinstance(op, Stage)]

    @property
    def end(self) -> End:
        assert isinstance(self.body.last, End)
        return self.body.last

    @property
    def next_values(self) -> dict[Value, Value]:
        """For each iter_arg, as either region knows it, the register that it next comes from."""
        pairs = (zip(block.arguments, self.end.passed, strict=True) for block in self.blocks())
        return dict(chain.from_iterable(pairs))

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        ii = _parse_setting(parser, "II")
        trip_count = _parse_setting(parser, "trip_count") if parser.token == "trip_count" else None
        parser.expect("iter_args")
        bound, initial = parser.assignments()
        parser.expect(":")
        type_ = parser.function_type()
        inits = parser.resolve_all(initial, type_.inputs)
        arguments = list(zip(bound, type_.inputs, strict=True))
        condition = parser.region(arguments)
        parser.expect("do")
        regions = [condition, parser.region(arguments)]
        return cls(name, inits, type_.results, _timing(ii, trip_count), None, regions)

    def print(self, printer: Printer) -> str:
        trips = "" if self.trip_count is None else f" trip_count = {self.trip_count}"
        iter_args = printer.assignments(self.body.arguments, self.operands)
        condition, body = (printer.region(region, arguments=False) for region in self.regions)
        head = f" II = {self.ii}{trips} iter_args{iter_args} : {printer.signature(self)}"
        return f"{head} {condition} do {body}"

    def verify(self) -> None:
        check_body(self, self.regions[0], types_of(self.operands), Register)
        check_body(self, self.regions[1], types_of(self.operands), End)
        self._verify_condition()
        stages = self.body.without_terminator()
        self.require(stages, "stages must contain at least one stage")
        for op in stages:
            if not isinstance(op, Stage):
                allowed = f"'{Stage.NAME}' or '{End.NAME}' ops"
                raise self.error(f"stages may only contain {allowed}, found {_generic_text(op)}")

    def _verify_condition(self) -> None:
        for op in self.condition.without_terminator():
            if op.name not in COMBINATIONAL:
                found = _generic_text(op)
                raise self.error(f"condition must have a combinational body, found {found}")
        results = self.condition.terminator.operands
        if types_of(results) != [I1]:
            wanted = "an i1" if len(results) == 1 else "a single"
            found = _quoted_types(results)
            raise self.error(f"condition must terminate with {wanted} result, found {found}")


@DIALECT.op("pipeline.stage")
class Stage(Op):
    __slots__ = ()

    shape = Shape(operands=OPTIONAL, results=ANY, regions=1, properties={"start": integer_of(SI64)})

    @classmethod
    def build(cls, start: int, body: Block) -> Self:
        """A stage round a block that ends in its registers."""
        types = types_of(body.terminator.operands)
        return cls.create((), types, {"start": IntegerAttr(start, SI64)}, [Region([body])])

    @property
    def start(self) -> int:
        return self.integer("start")

    @property
    def when(self) -> Value | None:
        """Where this is false the stage does nothing, and its results are undefined."""
        return next(iter(self.operands), None)

    @property
    def body(self) -> Block:
        return self.regions[0].blocks[0]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        start = IntegerAttr(_parse_setting(parser, "start"), SI64)
        operands = [parser.value(I1)] if parser.accept("when") else []
        region = parser.region()
        types = parser.colon_types() if parser.token == ":" else []
        return cls(name, operands, types, {"start": start}, parser.attributes(), [region])

    def print(self, printer: Printer) -> str:
        when = f" when {printer.value(self.when)}" if self.when else ""
        types = f" : {printer.types_of(self.results)}" if self.results else ""
        body = printer.region(self.regions[0])
        return f" start = {self.start}{when} {body}{types}{printer.attributes(self)}"

    def verify(self) -> None:
        self.require(isinstance(self.parent, Pipeline), f"expects parent op '{Pipeline.NAME}'")
        check_body(self, self.regions[0], (), Register)
        self.require_types("the 'when' operand", self.operands, [I1] * len(self.operands))
        self.require(self.start >= 0, "'start' must be non-negative")
        if isinstance(self.previous, Stage) and self.start <= self.previous.start:
            raise self.error(f"'start' must be after previous 'start' ({self.previous.start})")


@DIALECT.op("register")
class Register(Terminator):
    __slots__ = ()

    parents = (Pipeline.NAME, Stage.NAME)

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        return cls(name, parser.typed_values(), (), None, parser.attributes())

    def print(self, printer: Printer) -> str:
        return printer.typed_values(self.operands) + printer.attributes(self)

    def verify(self) -> None:
        super().verify()
        if isinstance(self.parent, Stage):
            _require_match(self, "operand", self.operands, "result", self.parent.results)


@DIALECT.op("terminator")
class End(Terminator):
    """Names the registers that hold the next iteration's iter_args, and the last one's results."""

    __slots__ = ()

    shape = Shape(segments=(ANY, ANY))
    parents = (Pipeline.NAME,)

    @classmethod
    def of(cls, passed: Sequence[Value], returned: Sequence[Value]) -> Self:
        return cls.create([*passed, *returned], (), segment_sizes(passed, returned))

    @property
    def passed(self) -> tuple[Value, ...]:
        return self.segment(0)

    @property
    def returned(self) -> tuple[Value, ...]:
        return self.segment(1)

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        parser.expect("iter_args")
        passed = parser.delimited("()", parser.operand)
        parser.expect(",")
        parser.expect("results")
        returned, attributes = parser.delimited("()", parser.operand), parser.attributes()
        parser.expect(":")
        type_ = parser.function_type()
        operands = parser.resolve_all(passed, type_.inputs)
        operands += parser.resolve_all(returned, type_.results)
        return cls(name, operands, (), segment_sizes(passed, returned), attributes)

    def print(self, printer: Printer) -> str:
        passed, returned = map(printer.values, (self.passed, self.returned))
        types = (
            f"({printer.types_of(self.passed)}) -> {printer.result_types(types_of(self.returned))}"
        )
        return f" iter_args({passed}), results({returned}){printer.attributes(self)} : {types}"

    def verify(self) -> None:
        super().verify()
        pipeline = self.parent
        assert pipeline
        for ours, values, theirs, wanted in (
            ("'iter_args'", self.passed, "pipeline 'iter_args'", pipeline.operands),
            ("'results'", self.returned, "pipeline result", pipeline.results),
        ):
            _require_match(self, ours, values, theirs, wanted)
            are_registers = all(value.op and value.op.block is self.block for value in values)
            self.require(are_registers, f"{ours} must be defined by a '{Stage.NAME}'")


def _timing(ii: int, trip_count: int | None) -> dict[str, Attribute]:
    known = {"II": ii, "tripCount": trip_count}
    return {name: IntegerAttr(number) for name, number in known.items() if number is not None}


def _parse_setting(parser: Parser, name: str) -> int:
    parser.expect(name)
    parser.expect("=")
    return parser.integer()


def _require_match(
    op: Op, ours: str, values: Sequence[Value], theirs: str, wanted: Sequence[Value]
) -> None:
    if types_of(values) != types_of(wanted):
        found, expected = _quoted_types(values), _quoted_types(wanted)
        raise op.error(f"{ours} types ({found}) must match {theirs} types ({expected})")


def _quoted_types(values: Sequence[Value]) -> str:
    return ", ".join(f"'{type_text(value.type)}'" for value in values)


def _generic_text(op: Operation) -> str:
    """The op's first line. It is not verified yet, so only the generic form is safe to print."""
    *_, root = op.ancestors()
    return Printer(root, generic=True, local_scope=True).operation(op).partition("\n")[0]
