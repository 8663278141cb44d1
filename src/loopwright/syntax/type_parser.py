"""Reads types, and what they share with attributes: aliases, and the names of dialects."""

from __future__ import annotations

import builtins
import re
from typing import NamedTuple, TypeVar

from loopwright.ir.affine import AffineMap
from loopwright.ir.attributes import (
    Attribute,
    DictionaryAttr,
    IntegerAttr,
    OpaqueAttr,
    StridedLayout,
    StringAttr,
)
from loopwright.ir.diagnostics import Source
from loopwright.ir.types import (
    F16,
    F32,
    F64,
    I1,
    I8,
    I16,
    I32,
    I64,
    INDEX,
    Extent,
    FloatType,
    FunctionType,
    IntegerType,
    MemRefType,
    OpaqueType,
    ScalarType,
    TensorType,
    Type,
    UnrankedMemRefType,
    VectorType,
)

from .attribute_printer import attribute_text, type_text
from .dialect import CustomAttr, Dialect, FindDialect
from .lexer import INT64, STRING, SUFFIX, Lexer
from .resources import Resources

SomeType = TypeVar("SomeType", bound=Type)

MAX_INTEGER_WIDTH = 2**24 - 1
MAX_RANK = 32  # the most that all of NumPy works with
MAX_ALIAS_GROWTH = 1_000_000  # characters that other aliases may add to an alias's definition

_INTEGER_TYPE = re.compile(r"([su]?)i(\d{1,8})")
_FLOAT_TYPE = re.compile(
    r"b?f(16)|tf(32)|f(32|64|80|128)|f(4)E2M1FN|f(6)E(?:2M3|3M2)FN"
    r"|f(8)E(?:5M2(?:FNUZ)?|4M3(?:FN|FNUZ|B11FNUZ)?|3M4|8M0FNU)"
)
_SHAPE = re.compile(r"\*\s*x|(?:\s*(?:\d{1,30}|\?|\[\s*\d{1,30}\s*\])\s*x)+", re.ASCII)
_FLAT_TYPE = re.compile(r"(?:memref|vector|tensor)<[\w?, ]*>")
_STRING_OR_ALIAS = re.compile(rf"{STRING}|[#!]{SUFFIX}", re.ASCII)
_MEMORY_SPACES = (IntegerAttr, StringAttr, DictionaryAttr, OpaqueAttr, CustomAttr)
_NONE = OpaqueType("none")
# Reading these as the very objects that the code compares with makes most comparisons trivial.
_COMMON_TYPES = {type_text(t): t for t in (INDEX, I1, I8, I16, I32, I64, F16, F32, F64, _NONE)}
_KINDS = {
    MemRefType: "a ranked memref type",
    VectorType: "a vector type",
    FunctionType: "a function type",
    IntegerType: "an integer type",
}


class Alias(NamedTuple):
    meaning: Type | Attribute
    depth: int  # how deeply it nests, and how long its text is, with all aliases written out
    length: int


class TypeParser(Lexer):
    def __init__(
        self,
        source: Source,
        find_dialect: FindDialect,
        allow_unregistered: bool = True,
        start: int = 0,
        end: int | None = None,
    ) -> None:
        super().__init__(source, start, end)
        self.find_dialect = find_dialect
        self.allow_unregistered = allow_unregistered
        self.resources = Resources(self)
        self._types: dict[str, Type] = dict(_COMMON_TYPES)  # those that are one word
        self._aliases: dict[str, Alias] = {}
        self._growth: int | None = None  # counted while an alias is being defined

    def attribute(self) -> Attribute:
        raise NotImplementedError

    def type(self) -> Type:
        if known := self._types.get(self.token):
            self._match = match = next(self._matches)
            self.token = match[1]
            return known
        return self.recall(_FLAT_TYPE, self._nested_type)

    def _nested_type(self) -> Type:
        self.enter()
        type_ = self._new_type()
        self.leave()
        return type_

    def type_of(self, kind: builtins.type[SomeType]) -> SomeType:
        """A type that must be of this class."""
        offset = self._match.start(1)
        type_ = self.type()
        if not isinstance(type_, kind):
            wanted = _KINDS.get(kind, "another kind of type")
            raise self.error(f"expected {wanted}, found '{type_text(type_)}'", offset)
        return type_

    def colon_type(self) -> Type:
        self.expect(":")
        return self.type()

    def colon_types(self) -> list[Type]:
        self.expect(":")
        return self.separated(self.type)

    def result_types(self) -> list[Type]:
        """One type, or a list in parentheses."""
        return self.delimited("()", self.type) if self.token == "(" else [self.type()]

    def arrow_types(self) -> list[Type]:
        """`-> result types`, or nothing."""
        return self.result_types() if self.accept("->") else []

    def function_type(self) -> FunctionType:
        if self.token != "(":
            return self.type_of(FunctionType)
        inputs = self.delimited("()", self.type)
        self.expect("->")
        return FunctionType(tuple(inputs), tuple(self.result_types()))

    def _new_type(self) -> Type:
        word = self.token
        if word == "(":
            return self.function_type()
        if word[:1] == "!":
            return self._dialect_type()
        if word in ("memref", "vector", "tensor"):
            return self._shaped_type()
        if word in ("complex", "tuple"):
            self.advance()
            return OpaqueType(
                f"{word}<{', '.join(map(type_text, self.delimited('<>', self.type)))}>"
            )
        scalar = _scalar_type(word)
        if not scalar:
            raise self.expected("a type")
        self._types[self.advance()] = scalar
        return scalar

    @property
    def at_type(self) -> bool:
        word = self.token
        starters = ("(", "memref", "vector", "tensor", "complex", "tuple", "none", "index")
        return word in starters or word[:1] == "!" or _scalar_type(word) is not None

    # Shaped types

    def shape(self) -> tuple[tuple[Extent, ...] | None, tuple[int, ...]]:
        """`4x?x[8]x`: the extents, or None for `*x`, and the axes in square brackets."""
        start = self.offset
        match = _SHAPE.match(self.text, start, self.end)
        if match is None:
            return (), ()
        self.seek(match.end())
        words = "".join(match[0].split()).split("x")[:-1]
        if words == ["*"]:
            return None, ()
        if len(words) > MAX_RANK:
            raise self.error(f"this shape has more than the limit of {MAX_RANK} axes", start)
        extents = [None if word == "?" else int(word.strip("[]")) for word in words]
        if max(filter(None, extents), default=0) not in INT64:
            raise self.error("an extent does not fit in 64 bits", start)
        return tuple(extents), tuple([axis for axis, word in enumerate(words) if "[" in word])

    def _shaped_type(self) -> Type:
        offset = self.offset
        kind = self.advance()
        self.expect("<")
        shape, scalable = self.shape()
        element = self.type()
        extras = self.separated(self.attribute) if self.accept(",") else []
        self.expect(">")
        if isinstance(element, (FunctionType, TensorType)) or element is _NONE:
            raise self.error(f"invalid {kind} element type '{type_text(element)}'", offset)
        if kind == "vector":
            extents = tuple(extent for extent in shape or () if extent)
            if extents != shape or extras or not isinstance(element, ScalarType | OpaqueType):
                raise self.error("a vector has positive constant sizes and scalar elements", offset)
            return VectorType(extents, element, scalable)
        if scalable:
            raise self.error("only a vector can have scalable sizes", offset)
        if kind == "memref":
            if shape is not None and not extras:
                return MemRefType(shape, element)
            return self._memref_type(shape, element, extras, offset)
        if len(extras) > 1:
            raise self.error("a tensor has at most one encoding", offset)
        return TensorType(shape, element, *extras)

    def _memref_type(
        self, shape: tuple[Extent, ...] | None, element: Type, extras: list[Attribute], offset: int
    ) -> Type:
        layouts = [extra for extra in extras if isinstance(extra, AffineMap | StridedLayout)]
        spaces = extras[len(layouts) :]
        if len(layouts) > 1 or len(spaces) > 1 or extras[: len(layouts)] != layouts:
            raise self.error("a memref has at most a layout and then a memory space", offset)
        layout = layouts[0] if layouts else None
        space = spaces[0] if spaces else None
        if space and not isinstance(space, _MEMORY_SPACES):
            raise self.error(f"'{attribute_text(space)}' cannot be a memory space", offset)
        if isinstance(space, IntegerAttr) and space.value == 0:
            space = None
        if shape is None:
            if layout:
                raise self.error("an unranked memref cannot have a layout", offset)
            return UnrankedMemRefType(element, space)
        if layout:
            rank = layout.dims if isinstance(layout, AffineMap) else len(layout.strides)
            if rank != len(shape):
                raise self.error(f"the layout has rank {rank}, the memref {len(shape)}", offset)
        is_row_major = layout is None or layout == AffineMap.identity(len(shape))
        return MemRefType(shape, element, None if is_row_major else layout, space)

    # Dialects and aliases

    def require_dialect(self, name: str, what: str, offset: int) -> Dialect | None:
        dialect = self.find_dialect(name)
        if dialect is None and not self.allow_unregistered:
            raise self.error(
                f"{what} belongs to an unregistered dialect; "
                "if that is intended, use --allow-unregistered-dialect",
                offset,
            )
        return dialect

    def _dialect_type(self) -> Type:
        if self._at_alias:
            meaning = self._use_alias()
            assert isinstance(meaning, Type)
            return meaning
        dialect, mnemonic = self._dialect_of_token()
        if dialect and mnemonic in dialect.types:
            self.advance()
            return dialect.types[mnemonic](self)  # type: ignore[arg-type]
        return OpaqueType(self._opaque_text())

    def _dialect_of_token(self) -> tuple[Dialect | None, str]:
        name, _, mnemonic = self.token[1:].partition(".")
        if not name:
            raise self.expected("the name of a dialect or an alias")
        return self.require_dialect(name, f"'{self.token}'", self.offset), mnemonic

    @property
    def _has_body(self) -> bool:
        return self.text.startswith("<", self.offset + len(self.token), self.end)

    @property
    def _at_alias(self) -> bool:
        return "." not in self.token and not self._has_body

    def _opaque_text(self) -> str:
        """A name and its body, if it has one, as they are written."""
        has_body = self._has_body
        return self.advance() + (self._opaque_body() if has_body else "")

    def _opaque_body(self) -> str:
        """Aliases are written out, for their definitions will not be printed."""

        def expand(match: re.Match[str]) -> str:
            if match[0] not in self._aliases:
                return match[0]
            meaning = self._expand(self._aliases[match[0]])
            return type_text(meaning) if isinstance(meaning, Type) else attribute_text(meaning)

        return _STRING_OR_ALIAS.sub(expand, self.bracketed_text())

    def alias_definition(self) -> None:
        """`#name = attribute` or `!name = type`."""
        name, start = self.token, self.offset
        if "." in name or len(name) < 2:
            raise self.expected("an alias, whose name has no '.'")
        if name in self._aliases:
            raise self.error(f"redefinition of alias '{name}'")
        self.advance()
        self.expect("=")
        self.deepest = self._growth = 0
        meaning = self.type() if name[0] == "!" else self.attribute()
        self._aliases[name] = Alias(meaning, self.deepest, self.offset - start + self._growth)
        self._growth = None

    def _use_alias(self) -> Type | Attribute:
        if self.token not in self._aliases:
            raise self.error(f"undefined symbol alias id '{self.token[1:]}'")
        meaning = self._expand(self._aliases[self.token])
        self.advance()
        return meaning

    def _expand(self, alias: Alias) -> Type | Attribute:
        """Aliases of aliases could nest without end, or double in size with each line."""
        self.enter(alias.depth)
        self.leave(alias.depth)
        if self._growth is not None:
            self._growth += alias.length
            if self._growth > MAX_ALIAS_GROWTH:
                raise self.error(f"this alias expands past the limit of {MAX_ALIAS_GROWTH:,} bytes")
        return alias.meaning


def _scalar_type(word: str) -> Type | None:
    if (match := _INTEGER_TYPE.fullmatch(word)) and int(match[2]) <= MAX_INTEGER_WIDTH:
        return IntegerType(int(match[2]), match[1])  # type: ignore[arg-type]
    if match := _FLOAT_TYPE.fullmatch(word):
        return FloatType(word, int("".join(match.groups(""))))
    return None
