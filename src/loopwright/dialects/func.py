"""The func dialect: functions, calls and returns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Self

from loopwright.ir.attributes import (
    ArrayAttr,
    Attribute,
    DictionaryAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    UnitAttr,
)
from loopwright.ir.core import Block, Region, Value
from loopwright.ir.diagnostics import note
from loopwright.ir.types import FunctionType, Type
from loopwright.syntax.attribute_parser import NO_ATTRIBUTES
from loopwright.syntax.attribute_printer import type_text
from loopwright.syntax.dialect import Dialect
from loopwright.syntax.parser import Argument, Parser
from loopwright.syntax.printer import Printer
from loopwright.syntax.scopes import Name

from .base import Memo, Op, PureOp, types_of
from .control import Terminator, empty_body
from .shape import ANY, Kind, Shape, array_of, at_least, flat_symbol
from .symbols import VISIBILITIES, SymbolTable, lookup_symbol, visibility

DIALECT = Dialect("func")

# For each argument and each result, a dictionary of attributes.
ANNOTATIONS: dict[str, Kind] = dict.fromkeys(("arg_attrs", "res_attrs"), array_of(DictionaryAttr))


class _Parameter(NamedTuple):
    """An argument or a result, as a signature spells it."""

    name: Name | None
    type: Type
    attributes: DictionaryAttr = NO_ATTRIBUTES


def is_function_type(value: Attribute) -> bool:
    return isinstance(value, TypeAttr) and isinstance(value.value, FunctionType)


class Function(Op):
    """What the functions of all dialects share: a signature, and a body that stands alone."""

    __slots__ = ()

    is_isolated = True
    is_affine_scope = True

    @property
    def function_type(self) -> FunctionType:
        type_ = self.get("function_type", TypeAttr).value
        assert isinstance(type_, FunctionType)
        return type_

    @property
    def is_declaration(self) -> bool:
        return not self.regions[0].blocks

    @property
    def body(self) -> Block:
        """The entry block."""
        return self.regions[0].blocks[0]

    @staticmethod
    def parse_signature(parser: Parser) -> tuple[dict[str, Attribute], list[Argument]]:
        """`(%a: type) -> type`: the properties that it gives, and the arguments that it names."""
        inputs, results = _parse_inputs(parser), _parse_results(parser)
        type_ = FunctionType(tuple(p.type for p in inputs), tuple(p.type for p in results))
        properties: dict[str, Attribute] = {"function_type": TypeAttr(type_)}
        for key, parameters in zip(ANNOTATIONS, (inputs, results), strict=True):
            if any(parameter.attributes.entries for parameter in parameters):
                properties[key] = ArrayAttr(tuple(p.attributes for p in parameters))
        return properties, [(p.name, p.type) for p in inputs if p.name]

    def print_signature(self, printer: Printer) -> str:
        type_ = self.function_type
        if self.is_declaration:
            inputs = list(map(printer.type, type_.inputs))
        else:
            inputs = list(map(printer.argument, self.body.arguments[: len(type_.inputs)]))
        text = f"({self._annotate(printer, 'arg_attrs', inputs)})"
        if "res_attrs" in self.properties and type_.results:
            results = list(map(printer.type, type_.results))
            return f"{text} -> ({self._annotate(printer, 'res_attrs', results)})"
        return text + printer.arrow_types(type_.results)

    def _annotate(self, printer: Printer, key: str, parameters: list[str]) -> str:
        for number, attributes in enumerate(self._annotations(key)):
            if attributes.entries:
                parameters[number] += f" {printer.attribute(attributes)}"
        return ", ".join(parameters)

    def _annotations(self, key: str) -> list[DictionaryAttr]:
        items = self.get(key, ArrayAttr).elements if key in self.properties else ()
        return [item for item in items if isinstance(item, DictionaryAttr)]

    def verify(self) -> None:
        type_ = self.function_type
        if isinstance(self.parent, Op) and not isinstance(self.parent, SymbolTable):
            raise self.error("must lie directly in a symbol table, such as a module")
        for key, types in zip(ANNOTATIONS, (type_.inputs, type_.results), strict=True):
            annotations = self._annotations(key)
            if key in self.properties and len(annotations) != len(types):
                raise self.error(f"expects '{key}' to have {len(types)} entries")
            if any("." not in name for item in annotations for name, _ in item.entries):
                raise self.error("arguments and results may only have dialect attributes")


@DIALECT.op("func")
class Func(Function):
    __slots__ = ()

    shape = Shape(
        regions=1,
        properties={"sym_name": StringAttr, "function_type": is_function_type},
        optional={"sym_visibility": visibility, "no_inline": UnitAttr, **ANNOTATIONS},
    )
    default_dialect = "func"

    @classmethod
    def build(cls, symbol: str, type_: FunctionType) -> Self:
        properties = {"sym_name": StringAttr(symbol), "function_type": TypeAttr(type_)}
        return cls.create((), (), properties, [empty_body(type_.inputs)])

    @property
    def symbol(self) -> str:
        return self.string("sym_name")

    @property
    def is_public(self) -> bool:
        return "sym_visibility" not in self.properties or self.string("sym_visibility") == "public"

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        properties: dict[str, Attribute] = {}
        if parser.token in VISIBILITIES:
            properties["sym_visibility"] = StringAttr(parser.advance())
        properties["sym_name"] = StringAttr(parser.symbol())
        signature, arguments = cls.parse_signature(parser)
        attributes = parser.keyword_attributes()
        region = Region()
        if parser.token == "{":
            offset = parser.offset
            region = parser.region(arguments)
            if not region.blocks:
                raise parser.error("expected non-empty function body", offset)
        return cls(name, (), (), properties | signature, attributes, [region])

    def print(self, printer: Printer) -> str:
        text = f" {self.string('sym_visibility')}" if "sym_visibility" in self.properties else ""
        text += f" {printer.symbol(self.symbol)}{self.print_signature(printer)}"
        text += printer.keyword_attributes(self, "no_inline")
        if self.is_declaration:
            return text
        return f"{text} {printer.region(self.regions[0], arguments=False)}"

    def verify(self) -> None:
        if self.is_declaration:
            self.require(not self.is_public, "symbol declaration cannot have public visibility")
        else:
            inputs = self.function_type.inputs
            self.require_types("entry block arguments", self.body.arguments, inputs)
        super().verify()


def _parse_inputs(parser: Parser) -> list[_Parameter]:
    def parameter() -> _Parameter:
        name, type_ = parser.argument() if parser.at_operand else (None, parser.type())
        attributes = parser.dictionary()
        parser.skip_location()
        return _Parameter(name, type_, attributes)

    offset = parser.offset
    inputs = parser.delimited("()", parameter)
    if len({parameter.name is None for parameter in inputs}) > 1:
        raise parser.error("either all arguments have names, or none has", offset)
    return inputs


def _parse_results(parser: Parser) -> list[_Parameter]:
    if not parser.accept("->"):
        return []
    if parser.token != "(":
        return [_Parameter(None, parser.type())]
    return parser.delimited("()", lambda: _Parameter(None, parser.type(), parser.dictionary()))


@DIALECT.op("return")
class Return(Terminator):
    __slots__ = ()

    parents = ("func.func",)

    def verify_context(self, memo: Memo) -> None:
        function = self.parent
        assert isinstance(function, Func)
        what = f"the results of @{function.symbol}"
        self.require_types(what, self.operands, function.function_type.results)


def _check_reference(op: Op, symbol: str, type_: Type, memo: Memo) -> None:
    function = lookup_symbol(op, symbol, memo)
    if not isinstance(function, Func):
        raise op.error(f"'{symbol}' does not reference a valid function")
    if function.function_type != type_:
        actual = type_text(function.function_type)
        raise op.error(f"uses @{symbol} as '{type_text(type_)}', but its type is '{actual}'")


def _type_of_call(arguments: Sequence[Value], results: Sequence[Value]) -> FunctionType:
    return FunctionType(tuple(types_of(arguments)), tuple(types_of(results)))


@DIALECT.op("call")
class Call(Op):
    __slots__ = ()

    shape = Shape(
        operands=ANY,
        results=ANY,
        properties={"callee": flat_symbol},
        optional={"no_inline": UnitAttr, **ANNOTATIONS},
    )

    @property
    def callee(self) -> str:
        return self.get("callee", SymbolRefAttr).name

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        callee = SymbolRefAttr(parser.symbol())
        names, attributes = parser.delimited("()", parser.operand), parser.attributes()
        parser.expect(":")
        type_ = parser.function_type()
        operands = parser.resolve_all(names, type_.inputs)
        return cls(name, operands, type_.results, {"callee": callee}, attributes)

    def print(self, printer: Printer) -> str:
        call = f"{printer.symbol(self.callee)}({printer.values(self.operands)})"
        attributes = printer.attributes(self, "no_inline", *ANNOTATIONS)
        return f" {call}{attributes} : {printer.signature(self)}"

    def verify_context(self, memo: Memo) -> None:
        _check_reference(self, self.callee, _type_of_call(self.operands, self.results), memo)


@DIALECT.op("call_indirect")
class CallIndirect(Op):
    __slots__ = ()

    shape = Shape(operands=at_least(1), results=ANY, optional=ANNOTATIONS)

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        names = [parser.operand(), *parser.delimited("()", parser.operand)]
        attributes = parser.attributes()
        parser.expect(":")
        type_ = parser.function_type()
        operands = parser.resolve_all(names, [type_, *type_.inputs])
        return cls(name, operands, type_.results, None, attributes)

    def print(self, printer: Printer) -> str:
        callee, *arguments = self.operands
        call = f"{printer.value(callee)}({printer.values(arguments)})"
        return f" {call}{printer.attributes(self, *ANNOTATIONS)} : {printer.type(callee.type)}"

    def verify(self) -> None:
        type_ = _type_of_call(self.operands[1:], self.results)
        self.require_types("the callee", self.operands[:1], [type_])


@DIALECT.op("constant")
class Constant(PureOp):
    """A function, as a value."""

    __slots__ = ()

    shape = Shape(results=1, properties={"value": flat_symbol})

    @property
    def symbol(self) -> str:
        return self.get("value", SymbolRefAttr).name

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        start, attributes = parser.previous_end - len("constant"), parser.attributes()
        if not parser.token.startswith("@"):
            cure = note("for a number, write 'arith.constant', as MLIR has required since 2022")
            raise parser.error(f"'{name}' expects a symbol such as '@name'", start, cure)
        value = SymbolRefAttr(parser.symbol())
        return cls(name, (), [parser.colon_type()], {"value": value}, attributes)

    def print(self, printer: Printer) -> str:
        symbol, type_ = printer.symbol(self.symbol), printer.type(self.result.type)
        return f"{printer.attributes(self)} {symbol} : {type_}"

    def result_name(self) -> str:
        return "f"

    def verify_context(self, memo: Memo) -> None:
        _check_reference(self, self.symbol, self.result.type, memo)
