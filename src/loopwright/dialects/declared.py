"""Ops whose shape, parser, printer and type checks all come from one declaration.

    class Copy(Declared):
        source = Operand(ANY_MEMREF)
        target = Operand(ANY_MEMREF)
        syntax = " $source, $target attributes : type(source) to type(target)"

In `syntax`, `$name` is a field, and the operands are stored in the order in which they stand there.
`type(name)` is the type of an operand, or of `result`. `attributes` is the dictionary, which takes
the properties that have no place of their own, and `region` is the op's one region. A part in
`{braces}` is optional: it is read if its first token comes next, and printed if its field is
present. All else is literal, spaces included.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from loopwright.ir.attributes import Attribute
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import I64, INDEX, Type
from loopwright.syntax.attribute_printer import type_text

from .base import Op
from .fields import Draft, Field, Group, MixedIndices, Piece, Property
from .kinds import TypeKind
from .shape import Count, Shape, integers_of, segment_sizes

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

Types = Mapping[str, Any]  # by the name of an operand or "result"; None for no result
Properties = Mapping[str, Attribute]


class Declared(Op):
    __slots__ = ()

    syntax: ClassVar[str]
    result_kind: ClassVar[TypeKind | None] = None  # None for an op with no result
    result_count: ClassVar[Count] = 1
    shape: ClassVar[Declaration]

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "syntax"):
            cls.shape = Declaration(cls)

    @classmethod
    def implied_types(cls, types: Types, properties: Properties) -> Types:
        """The types that the syntax leaves out, given those that it has. The rest are `index`."""
        return {}

    @classmethod
    def result_types(cls, types: Types) -> list[Type]:
        result = types.get("result")
        return [result] * (cls.shape.results.start or 1) if result else []

    @staticmethod
    def parse_type(parser: Parser) -> Type:
        """A dialect may spell types in its own way within its ops."""
        return parser.type()

    @staticmethod
    def print_type(printer: Printer, type_: Type) -> str:
        return printer.type(type_)

    @classmethod
    def assemble(
        cls,
        *groups: Value | Sequence[Value],
        result: Type | None = None,
        **properties: Attribute | None,
    ) -> Self:
        """A detached op, from its groups of operands and the properties that are not None."""
        lists = [[group] if isinstance(group, Value) else group for group in groups]
        given = {name: value for name, value in properties.items() if value is not None}
        if cls.shape.segments:
            given |= segment_sizes(*lists)
        operands = [operand for group in lists for operand in group]
        return cls.create(operands, [result] if result else (), given)

    def group(self, name: str) -> tuple[Value, ...]:
        place = self.shape.places[name]
        return self.operands[place] if isinstance(place, slice) else self.segment(place)

    def shown_properties(self) -> list[str]:
        """Those to print in the dictionary."""
        return [field.key for field in self.shape.unplaced if field.is_present(self)]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        draft = Draft()
        for piece in cls.shape.template:
            piece.parse(parser, draft)
        types = {**draft.types, **cls.implied_types(draft.types, draft.attributes)}
        groups = [_resolve(parser, draft, group.name, types) for group in cls.shape.groups]
        return cls(
            name,
            [operand for group in groups for operand in group],
            cls.result_types(types),
            segment_sizes(*groups) if cls.shape.segments else {},
            draft.attributes,
            draft.regions,
        )

    def print(self, printer: Printer) -> str:
        return "".join([piece.print(self, printer) for piece in self.shape.template])


def _resolve(parser: Parser, draft: Draft, name: str, types: Types) -> list[Value]:
    type_ = types.get(name) or INDEX
    items = draft.operands.get(name, ())
    return [item if isinstance(item, Value) else parser.resolve(item, type_) for item in items]


class Declaration(Shape):
    """The shape that an op's fields give it. It checks their types too, ahead of any `verify`."""

    def __init__(self, cls: type[Declared]) -> None:
        self.cls = cls
        members = {name: item for base in cls.__mro__[::-1] for name, item in vars(base).items()}
        self.fields = {name: item for name, item in members.items() if isinstance(item, Field)}
        placed = [self.fields[name] for name in re.findall(r"\$(\w+)", cls.syntax)]
        properties = [field for field in self.fields.values() if isinstance(field, Property)]
        self.unplaced = [field for field in properties if field not in placed]
        self.groups = [field for field in placed if isinstance(field, Group)]
        self.mixed = [group for group in self.groups if isinstance(group, MixedIndices)]

        counts = [group.count for group in self.groups]
        is_segmented = sum(len(count) > 1 for count in counts) > 1
        places: Iterable[int | slice] = range(len(counts)) if is_segmented else _slices(counts)
        self.places = dict(zip([group.name for group in self.groups], places, strict=True))
        required = [field for field in properties if not field.optional]
        super().__init__(
            operands=_total(counts),
            segments=counts if is_segmented else (),
            results=cls.result_count if cls.result_kind else 0,
            regions=cls.syntax.count(" region"),
            properties={field.key: field.kind for field in required}
            | {group.key: integers_of(I64) for group in self.mixed},
            optional={field.key: field.kind for field in properties if field.optional},
            defaults={field.key: field.default for field in required if field.default},
        )

    @cached_property
    def template(self) -> list[Piece]:
        """Made on first use, so that a file pays only for the ops that it holds."""
        return _pieces(self.cls, self.cls.syntax)

    def check(self, op: Operation) -> None:
        super().check(op)
        assert isinstance(op, Declared)
        parts = {group.name: op.group(group.name) for group in self.groups}
        for group in self.groups:
            for value in parts[group.name]:
                group.kind.require(op, group.name, value.type)
        for group in self.mixed:
            op.require_mixed(group.name, op.integers(group.key), parts[group.name])
        for result in op.results:
            assert op.result_kind
            op.result_kind.require(op, "result", result.type)
        _check_implied_types(op, parts | {"result": op.results})


def _check_implied_types(op: Declared, parts: Mapping[str, Sequence[Value]]) -> None:
    types = {name: values[0].type for name, values in parts.items() if values}
    for name, wanted in op.implied_types(types, op.properties).items():
        for value in parts[name]:
            if value.type is not wanted and value.type != wanted:
                need = f"have type '{type_text(wanted)}'" if wanted else "be absent"
                raise op.error(f"{name} must {need}, but has type '{type_text(value.type)}'")


def _total(counts: Sequence[range]) -> range:
    least = sum(count.start for count in counts)
    return range(least, least + max(map(len, counts), default=1))


def _slices(counts: Sequence[range]) -> Iterator[slice]:
    """Where each group is, if at most one varies in size. Those after it count from the end."""
    start: int = 0
    for position, count in enumerate(counts):
        stop = start + 1 if len(count) == 1 else position + 1 - len(counts)
        yield slice(start, stop or None)
        start = stop


# The pieces of a syntax


class _Literal(Piece):
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[str] = re.findall(r"\w+|->|\S", text)

    def parse(self, parser: Parser, draft: Draft) -> None:
        for token in self.tokens:
            parser.expect(token)

    def print(self, op: Declared, printer: Printer) -> str:
        return self.text


class _Attributes(Piece):
    def parse(self, parser: Parser, draft: Draft) -> None:
        draft.attributes = parser.attributes() | draft.attributes

    def print(self, op: Declared, printer: Printer) -> str:
        return printer.attributes(op, *op.shown_properties())


class _Region(Piece):
    def parse(self, parser: Parser, draft: Draft) -> None:
        draft.regions.append(parser.region())

    def print(self, op: Declared, printer: Printer) -> str:
        return f" {printer.region(op.regions[0])}"


class _TypeOf(Piece):
    def __init__(self, cls: type[Declared], name: str, kind: TypeKind) -> None:
        self.cls = cls
        self.name = name
        self.kind = kind

    def parse(self, parser: Parser, draft: Draft) -> None:
        offset, type_ = parser.offset, self.cls.parse_type(parser)
        if not self.kind.accepts(type_):
            raise parser.error(self.kind.complaint(self.name, type_), offset)
        draft.types[self.name] = type_

    def print(self, op: Declared, printer: Printer) -> str:
        return op.print_type(printer, self._values(op)[0].type)

    def is_present(self, op: Declared) -> bool:
        return bool(self._values(op))

    def _values(self, op: Declared) -> Sequence[Value]:
        return op.results if self.name == "result" else op.group(self.name)


class _Optional(Piece):
    def __init__(self, text: str, pieces: Sequence[Piece]) -> None:
        self.first_token = _Literal(text).tokens[0]  # "$" if it starts with an operand
        self.pieces = pieces

    def parse(self, parser: Parser, draft: Draft) -> None:
        if parser.at_operand if self.first_token == "$" else parser.token == self.first_token:
            for piece in self.pieces:
                piece.parse(parser, draft)

    def print(self, op: Declared, printer: Printer) -> str:
        pieces = self.pieces if self.is_present(op) else ()
        return "".join([piece.print(op, printer) for piece in pieces])

    def is_present(self, op: Declared) -> bool:
        return any(piece.is_present(op) for piece in self.pieces)


def _pieces(cls: type[Declared], syntax: str) -> list[Piece]:
    texts = re.split(r"(\$\w+|type\(\w+\)| attributes| region|\{.*?\})", syntax)
    return [_piece(cls, text) for text in texts if text]


def _piece(cls: type[Declared], text: str) -> Piece:
    if text.startswith("$"):
        return cls.shape.fields[text[1:]]
    if text.startswith("{"):
        return _Optional(text[1:-1], _pieces(cls, text[1:-1]))
    if text.startswith("type("):
        name = text.removeprefix("type(").removesuffix(")")
        kinds = {group.name: group.kind for group in cls.shape.groups}
        kind = kinds.get(name, cls.result_kind)
        assert kind
        return _TypeOf(cls, name, kind)
    if text == " region":
        return _Region()
    return _Attributes() if text == " attributes" else _Literal(text)
