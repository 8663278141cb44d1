"""Modules, entries, loops and ifs. A `continue`, `break` or `return` may stand inside ifs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, Self

from loopwright.dialects.base import Memo, Op, PureOp, types_of
from loopwright.dialects.control import Conditional, Terminator, check_body, parse_body
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.shape import ANY, Shape, array_of, at_least
from loopwright.dialects.symbols import SymbolTable
from loopwright.ir.attributes import (
    UNIT,
    ArrayAttr,
    Attribute,
    DictionaryAttr,
    StringAttr,
    TypeAttr,
    UnitAttr,
)
from loopwright.ir.core import ANY_EFFECT, Block, Effect, Operation, Region, Value
from loopwright.ir.types import I1, FunctionType, Type

from .attributes import is_hints, parse_hints, print_hints
from .counter import TileCounter
from .dialect import DIALECT
from .types import INTEGER, parse_type, parse_types, print_type, print_types, scalar

if TYPE_CHECKING:
    from loopwright.syntax.parser import Argument, Parser
    from loopwright.syntax.printer import Printer


def parse_arguments(parser: Parser) -> list[Argument]:
    """`(%a: tile<f32>, %b: tile<f32>)`."""
    return parser.delimited("()", lambda: _parse_argument(parser))


def _parse_argument(parser: Parser) -> Argument:
    name = parser.operand()
    parser.expect(":")
    type_ = parse_type(parser)
    parser.skip_location()
    return name, type_


def print_arguments(printer: Printer, arguments: Iterable[Value]) -> str:
    parts = [f"{printer.value(value)}: {print_type(printer, value.type)}" for value in arguments]
    return f"({', '.join(parts)})"


def _print_body(printer: Printer, region: Region, implied: type[Op]) -> str:
    is_shown = not isinstance(region.blocks[0].last, implied)
    return printer.region(region, arguments=False, terminator=is_shown)


def _parse_result_types(parser: Parser) -> list[Type]:
    """`-> (tile<f32>)`, or nothing."""
    return parser.delimited("()", lambda: parse_type(parser)) if parser.accept("->") else []


def _print_result_types(printer: Printer, op: Operation) -> str:
    return f" -> ({print_types(printer, types_of(op.results))})" if op.results else ""


# Terminators


class TileTerminator(Terminator):
    __slots__ = ()

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        attributes, names = parser.attributes(), parser.operands()
        if names:
            parser.expect(":")
        operands = parser.resolve_all(names, parse_types(parser) if names else [])
        return cls(name, operands, (), None, attributes)

    def print(self, printer: Printer) -> str:
        values, types = printer.values(self.operands), print_types(printer, types_of(self.operands))
        return printer.attributes(self) + (f" {values} : {types}" if values else "")


@DIALECT.op("yield")
class Yield(TileTerminator):
    __slots__ = ()

    parents = ("cuda_tile.if", "cuda_tile.reduce", "cuda_tile.scan")


class Exit(TileTerminator):
    """Leaves all the ifs around it, and then the body of its `target`, one of `parents`."""

    __slots__ = ()

    @property
    def target(self) -> Operation | None:
        return next((op for op in self.ancestors() if not isinstance(op, If)), None)

    def effects(self) -> Sequence[Effect]:
        """An `if` that holds an exit decides what runs after it, so must stay where it is."""
        return ANY_EFFECT if isinstance(self.parent, If) else ()

    def verify(self) -> None:
        target, names = self.target, " or ".join(f"'{name}'" for name in self.parents)
        if not target or target.name not in self.parents:
            raise self.error(f"must lie in {names}, with only ifs in between")
        self.require_types("operands", self.operands, self.passed_types(target))

    def passed_types(self, target: Operation) -> list[Type]:
        return types_of(target.results)


@DIALECT.op("continue")
class Continue(Exit):
    __slots__ = ()

    parents = ("cuda_tile.for", "cuda_tile.loop")

    def passed_types(self, target: Operation) -> list[Type]:
        return types_of(target.operands if isinstance(target, Loop) else target.results)


@DIALECT.op("break")
class Break(Exit):
    __slots__ = ()

    parents = ("cuda_tile.loop",)


@DIALECT.op("return")
class Return(Exit):
    __slots__ = ()

    parents = ("cuda_tile.entry",)


# Modules and entries


@DIALECT.op("module")
class Module(SymbolTable):
    __slots__ = ()

    shape = Shape(regions=1, properties={"sym_name": StringAttr}, optional={"producer": StringAttr})
    default_dialect = "cuda_tile"
    is_isolated = True
    needs_terminators = False

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        symbol, attributes = StringAttr(parser.symbol()), parser.keyword_attributes()
        return cls(name, (), (), {"sym_name": symbol}, attributes, [parser.region()])

    def print(self, printer: Printer) -> str:
        symbol, region = printer.symbol(self.string("sym_name")), self.regions[0]
        attributes = printer.keyword_attributes(self, "producer")
        return f" {symbol}{attributes} {printer.region(region, arguments=False)}"

    def verify(self) -> None:
        blocks = self.regions[0].blocks
        is_plain = len(blocks) <= 1 and not any(block.arguments for block in blocks)
        self.require(is_plain, "expects one block, with no arguments")


@DIALECT.op("entry")
class Entry(Op):
    """A kernel, which runs once for each block of a grid."""

    __slots__ = ()

    shape = Shape(
        regions=1,
        properties={"sym_name": StringAttr, "function_type": TypeAttr},
        optional={"arg_attrs": array_of(DictionaryAttr), "optimization_hints": is_hints},
    )
    default_dialect = "cuda_tile"
    is_isolated = True

    @property
    def symbol(self) -> str:
        return self.string("sym_name")

    @property
    def body(self) -> Block:
        return self.regions[0].blocks[0]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        def parameter() -> tuple[Argument, DictionaryAttr]:
            argument, attributes = _parse_argument(parser), parser.dictionary()
            parser.skip_location()
            return argument, attributes

        properties: dict[str, Attribute] = {"sym_name": StringAttr(parser.symbol())}
        parameters = parser.delimited("()", parameter)
        arguments = [argument for argument, _ in parameters]
        properties["function_type"] = TypeAttr(FunctionType(tuple(t for _, t in arguments), ()))
        if any(attributes.entries for _, attributes in parameters):
            properties["arg_attrs"] = ArrayAttr(tuple(attributes for _, attributes in parameters))
        properties |= parse_hints(parser)
        body = parse_body(parser, Return, arguments)
        return cls(name, (), (), properties, parser.attributes(), [body])

    def print(self, printer: Printer) -> str:
        head = printer.symbol(self.symbol) + print_arguments(printer, self.body.arguments)
        body = printer.region(self.regions[0], arguments=False)
        return f" {head}{print_hints(self)} {body}{printer.attributes(self, 'arg_attrs')}"

    def verify(self) -> None:
        type_ = self.get("function_type", TypeAttr).value
        if not isinstance(type_, FunctionType) or type_.results:
            raise self.error("must have a function type with no results")
        check_body(self, self.regions[0], type_.inputs, Return)

    def verify_context(self, memo: Memo) -> None:
        """Passes for other dialects need then never ask whether a block is left early."""
        for op in self.walk()[1:]:
            if isinstance(op, Op) and op.regions and not op.name.startswith("cuda_tile."):
                raise op.error("cannot lie in a 'cuda_tile.entry'")


# Loops and ifs


class Structured(PureOp):
    __slots__ = ()

    default_dialect: ClassVar[str] = "cuda_tile"
    has_early_exits = True

    def verify_context(self, memo: Memo) -> None:
        owner = next((op for op in self.ancestors() if op.is_isolated), None)
        self.require(isinstance(owner, Entry), "must lie in a 'cuda_tile.entry'")


@DIALECT.op("if")
class If(Structured, Conditional):
    __slots__ = ()

    shape = Shape(operands=1, results=ANY, regions=2)
    yield_op = Yield

    @classmethod
    def build(
        cls, condition: Value, result_types: Iterable[Type] = (), has_else: bool = False
    ) -> Self:
        return cls.create([condition], result_types, None, cls.empty_branches(has_else))

    @property
    def condition(self) -> Value:
        return self.operands[0]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        condition, types = parser.value(scalar(I1)), _parse_result_types(parser)
        branches = cls.parse_branches(parser)
        return cls(name, [condition], types, None, parser.attributes(), branches)

    def print(self, printer: Printer) -> str:
        head = printer.value(self.condition) + _print_result_types(printer, self)
        branches = [_print_body(printer, region, Yield) for region in self.regions if region.blocks]
        return f" {head} {' else '.join(branches)}{printer.attributes(self)}"

    def verify(self) -> None:
        self.require_types("the condition", self.operands, [scalar(I1)])
        has_else = self.else_block is not None
        self.require(has_else or not self.results, "must have an else block if defining values")
        for region in self.regions[: 1 + has_else]:
            if region.blocks and isinstance(region.blocks[0].last, Exit):
                check_body(self, region, (), Exit)
            else:
                check_body(self, region, (), Yield, types_of(self.results))


@DIALECT.op("for")
class For(Structured, ForLoop):
    __slots__ = ()

    shape = Shape(operands=at_least(3), results=ANY, regions=1, optional={"unsignedCmp": UnitAttr})
    yield_op = Continue
    counter_class = TileCounter

    @property
    def is_unsigned(self) -> bool:
        return "unsignedCmp" in self.properties

    @property
    def may_fail(self) -> bool:
        return (self.constant_step or 0) <= 0

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        properties: dict[str, Attribute] = (
            {"unsignedCmp": UNIT} if parser.accept("unsigned") else {}
        )
        iv, range_ = parser.operand(), []
        for tokens in ("in", "("), ("to",), (",", "step"):
            for token in tokens:
                parser.expect(token)
            range_.append(parser.operand())
        parser.expect(")")
        parser.expect(":")
        type_ = parse_type(parser)
        bound, initial = parser.assignments() if parser.accept("iter_values") else ([], [])
        carried = _parse_result_types(parser)
        operands = parser.resolve_all([*range_, *initial], [type_] * 3 + carried)
        body = parse_body(parser, Continue, [(iv, type_), *zip(bound, carried, strict=True)])
        return cls(name, operands, carried, properties, parser.attributes(), [body])

    def print(self, printer: Printer) -> str:
        iv, lower, upper, step = map(printer.value, (self.iv, *self.control))
        text = " unsigned" if self.is_unsigned else ""
        text += f" {iv} in ({lower} to {upper}, step {step}) : {print_type(printer, self.iv.type)}"
        if self.results:
            text += f" iter_values{printer.assignments(self.iter_args, self.inits)}"
        body = _print_body(printer, self.regions[0], Continue)
        return f"{text}{_print_result_types(printer, self)} {body}{printer.attributes(self)}"

    def verify(self) -> None:
        type_ = self.operands[0].type
        INTEGER.require(self, "the bounds", type_)
        self.require_types("the bounds and the step", self.operands[:3], [type_] * 3)
        self.verify_body(type_, len(self.operands) - 3, Continue)


@DIALECT.op("loop")
class Loop(Structured):
    """Runs until a `break`, whose operands are the results."""

    __slots__ = ()

    shape = Shape(operands=ANY, results=ANY, regions=1)

    @property
    def may_fail(self) -> bool:
        return True

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        bound, initial = parser.assignments() if parser.accept("iter_values") else ([], [])
        carried, results = [], parse_types(parser) if parser.accept(":") else []
        if bound:
            carried, results = results, parse_types(parser) if parser.accept("->") else []
        inits = parser.resolve_all(initial, carried)
        body = parse_body(parser, Continue, list(zip(bound, carried, strict=True)))
        return cls(name, inits, results, None, parser.attributes(), [body])

    def print(self, printer: Printer) -> str:
        region, text = self.regions[0], ""
        if self.operands:
            text = f" iter_values{printer.assignments(region.blocks[0].arguments, self.operands)}"
        parts = [part for part in (self.operands, self.results) if part]
        if parts:
            text += " : " + " -> ".join(print_types(printer, types_of(part)) for part in parts)
        return f"{text} {_print_body(printer, region, Continue)}{printer.attributes(self)}"

    def verify(self) -> None:
        blocks = self.regions[0].blocks
        ending = Break if blocks and isinstance(blocks[0].last, Break) else Continue
        check_body(self, self.regions[0], types_of(self.operands), ending)
