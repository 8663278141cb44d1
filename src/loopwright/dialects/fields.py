"""The named parts of a `Declared` op. Each is an accessor that can also parse and print itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from loopwright.ir.attributes import ArrayAttr, Attribute, DenseArrayAttr, IntegerAttr
from loopwright.ir.core import Region, Value
from loopwright.ir.types import I64, Type

from .base import join_mixed, split_mixed
from .choices import numbered, parse_choice
from .kinds import INDEX_TYPE, TypeKind
from .shape import ANY, OPTIONAL, Kind, integer_of, integers_of

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer
    from loopwright.syntax.scopes import Name

    from .declared import Declared

T = TypeVar("T")


class Draft:
    """What has been read of an op so far."""

    __slots__ = ("attributes", "operands", "regions", "types")

    def __init__(self) -> None:
        self.operands: dict[str, Sequence[Name | Value]] = {}
        self.regions: list[Region] = []
        self.types: dict[str, Type | None] = {}
        self.attributes: dict[str, Attribute] = {}  # the properties too, until `normalize`


class Piece:
    """A piece of an op's syntax."""

    def parse(self, parser: Parser, draft: Draft) -> None:
        raise NotImplementedError

    def print(self, op: Declared, printer: Printer) -> str:
        raise NotImplementedError

    def is_present(self, op: Declared) -> bool:
        """Whether an optional part that holds this piece must be printed."""
        return False


class Field(Piece, Generic[T]):
    """A piece that is also an attribute of the op's class, and reads as a `T`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, op: Declared, owner: type) -> T:
        raise NotImplementedError


class Property(Field[T]):
    """A property, written as an attribute and read as one. Subclasses unpack theirs."""

    def __init__(
        self, kind: Kind, *, key: str = "", optional: bool = False, default: Attribute | None = None
    ) -> None:
        self.kind = kind
        self.key = key  # its name in MLIR, if that is not the field's
        self.optional = optional
        self.default = default  # not printed; stored in place of a missing one unless `optional`

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.key = name, self.key or name

    def __get__(self, op: Declared, owner: type) -> T:
        attribute = op.properties.get(self.key)
        value: T = attribute and self.unpack(attribute)  # type: ignore[assignment]
        return value

    def unpack(self, attribute: Any) -> Any:
        return attribute

    def parse(self, parser: Parser, draft: Draft) -> None:
        draft.attributes[self.key] = self.parse_value(parser)

    def parse_value(self, parser: Parser) -> Attribute:
        return parser.attribute()

    def print(self, op: Declared, printer: Printer) -> str:
        return printer.attribute(op.properties[self.key])

    def is_present(self, op: Declared) -> bool:
        return op.properties.get(self.key, self.default) != self.default


class Integer(Property[int]):
    """`1 : type`, written `1`."""

    def __init__(self, type_: Type, key: str = "") -> None:
        super().__init__(integer_of(type_), key=key)
        self.type = type_

    def unpack(self, attribute: IntegerAttr) -> int:
        return attribute.value

    def parse_value(self, parser: Parser) -> Attribute:
        return IntegerAttr(parser.integer(), self.type)

    def print(self, op: Declared, printer: Printer) -> str:
        return str(op.integer(self.key))


class Integers(Property[tuple[int, ...]]):
    """`array<i64: 1, 2>`, written `[1, 2]`."""

    def __init__(self, key: str = "") -> None:
        super().__init__(integers_of(I64), key=key)

    def unpack(self, attribute: DenseArrayAttr) -> tuple[int, ...]:
        return attribute.values

    def parse_value(self, parser: Parser) -> Attribute:
        return DenseArrayAttr(I64, tuple(parser.delimited("[]", parser.integer)))

    def print(self, op: Declared, printer: Printer) -> str:
        return str(list(op.integers(self.key)))


class Array(Property[T]):
    """Integers in lists nested `depth` deep, as in `[[0, 1], [2]]`. They are read as tuples."""

    def __init__(self, depth: int = 1, element: Type = I64) -> None:
        def fits(value: Attribute, depth: int = depth) -> bool:
            if not depth:
                return isinstance(value, IntegerAttr) and value.type == element
            return isinstance(value, ArrayAttr) and all(fits(x, depth - 1) for x in value.elements)

        super().__init__(fits)

    def unpack(self, attribute: Any) -> Any:
        is_list = isinstance(attribute, ArrayAttr)
        return tuple(map(self.unpack, attribute.elements)) if is_list else attribute.value


class Choice(Property[str]):
    """One of some words, stored as its number."""

    def __init__(self, words: Sequence[str], type_: Type = I64, key: str = "") -> None:
        super().__init__(numbered(words, type_), key=key)
        self.words = words
        self.type = type_

    def unpack(self, attribute: IntegerAttr) -> str:
        return self.words[attribute.value]

    def parse_value(self, parser: Parser) -> Attribute:
        return IntegerAttr(parse_choice(parser, self.words), self.type)

    def print(self, op: Declared, printer: Printer) -> str:
        return self.words[op.integer(self.key)]


class Group(Field[T]):
    """A run of operands."""

    count: ClassVar[range] = ANY

    def __init__(self, kind: TypeKind = INDEX_TYPE) -> None:
        self.kind = kind

    def parse(self, parser: Parser, draft: Draft) -> None:
        draft.operands[self.name] = parser.operands() if self.count is ANY else [parser.operand()]

    def print(self, op: Declared, printer: Printer) -> str:
        return printer.values(op.group(self.name))

    def is_present(self, op: Declared) -> bool:
        return bool(op.group(self.name))


class Operand(Group[Value]):
    count = range(1, 2)

    def __get__(self, op: Declared, owner: type) -> Value:
        return op.group(self.name)[0]


class OptionalOperand(Group[Value | None]):
    count = OPTIONAL

    def __get__(self, op: Declared, owner: type) -> Value | None:
        return next(iter(op.group(self.name)), None)


class Operands(Group[tuple[Value, ...]]):
    def __get__(self, op: Declared, owner: type) -> tuple[Value, ...]:
        return op.group(self.name)


class MixedIndices(Group[list[int | Value]]):
    """`[%i, 4]`: index operands, and a property `static_<name>` that holds the integers."""

    @property
    def key(self) -> str:
        return f"static_{self.name}"

    def __get__(self, op: Declared, owner: type) -> list[int | Value]:
        return join_mixed(op.integers(self.key), op.group(self.name))

    def parse(self, parser: Parser, draft: Draft) -> None:
        draft.attributes[self.key], draft.operands[self.name] = split_mixed(parser.mixed_indices())

    def print(self, op: Declared, printer: Printer) -> str:
        return f"[{printer.mixed_indices(self.__get__(op, type(op)))}]"


class Alignment(Property[int | None]):
    """A number of bytes: a power of two."""

    def __init__(self) -> None:
        super().__init__(is_alignment, optional=True)

    def unpack(self, attribute: IntegerAttr) -> int:
        return attribute.value


def is_power_of_two(number: int) -> bool:
    return number > 0 and number.bit_count() == 1


def is_alignment(value: Attribute) -> bool:
    return isinstance(value, IntegerAttr) and value.type == I64 and is_power_of_two(value.value)
