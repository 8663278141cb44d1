"""Reads attributes."""

from __future__ import annotations

from collections.abc import Callable

from loopwright.ir.attributes import (
    UNIT,
    ArrayAttr,
    Attribute,
    DictionaryAttr,
    OpaqueAttr,
    StridedLayout,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
)
from loopwright.ir.diagnostics import note
from loopwright.ir.types import Extent

from . import affine_parser, literals
from .attribute_printer import quoted, type_text
from .type_parser import TypeParser

NO_ATTRIBUTES = DictionaryAttr(())


class AttributeParser(TypeParser):
    def attribute(self) -> Attribute:
        if self.at_number or self.token in ("true", "false"):
            return literals.number(self)
        self.enter()
        attribute = self._compound_attribute()
        self.leave()
        return attribute

    def attributes(self) -> dict[str, Attribute]:
        """`{name = attribute, flag}`, or nothing."""
        entries: dict[str, Attribute] = {}
        if self.token == "{":
            self.delimited("{}", lambda: self._entry(entries))
        return entries

    def dictionary(self) -> DictionaryAttr:
        """The same, as one attribute."""
        if self.token != "{":
            return NO_ATTRIBUTES
        return DictionaryAttr(tuple(sorted(self.attributes().items())))

    def keyword_attributes(self) -> dict[str, Attribute]:
        """`attributes {...}`, or nothing: the form used where a region may follow."""
        if not self.accept("attributes"):
            return {}
        if self.token != "{":
            raise self.expected("'{'")
        return self.attributes()

    def symbol_ref(self) -> SymbolRefAttr:
        """`@name` or `@outer::@inner`."""
        names = [self.symbol()]
        while self.text.startswith("::", self.offset, self.end):
            self.seek(self.offset + 2)
            names.append(self.symbol())
        return SymbolRefAttr(names[0], tuple(names[1:]))

    def _entry(self, entries: dict[str, Attribute]) -> None:
        offset = self.offset
        name = self.name_or_string()
        if not name:
            raise self.error("an attribute's name cannot be empty", offset)
        if name in entries:
            raise self.error(f"duplicate key '{name}' in dictionary attribute", offset)
        entries[name] = self.attribute() if self.accept("=") else UNIT

    def _compound_attribute(self) -> Attribute:
        if read := _BY_KEYWORD.get(self.token):
            self.advance()
            return read(self)
        if self.token in ("sparse", "distinct", "loc"):
            return self._opaque_builtin()
        match self.token[:1]:
            case "#":
                return self._dialect_attribute()
            case "[":
                return ArrayAttr(tuple(self.delimited("[]", self.attribute)))
            case "{" if self.token == "{":
                return self.dictionary()
            case "@":
                return self.symbol_ref()
            case '"':
                text = self.string()
                return self._with_type(quoted(text)) if self.token == ":" else StringAttr(text)
        if self.token == "offset":
            cure = note("since 2022 this layout is written 'strided<[4, 1], offset: ?>'")
            raise self.error("expected an attribute, found 'offset'", None, cure)
        if not self.at_type:
            raise self.expected("an attribute")
        return TypeAttr(self.type())

    def _dialect_attribute(self) -> Attribute:
        if self._at_alias:
            meaning = self._use_alias()
            assert isinstance(meaning, Attribute)
            return meaning
        dialect, mnemonic = self._dialect_of_token()
        if dialect and mnemonic in dialect.attributes:
            self.advance()
            return dialect.attributes[mnemonic](self)
        return self._with_type(self._opaque_text())

    def _opaque_builtin(self) -> Attribute:
        word = self.advance()
        text = word + self._opaque_body()
        return self._with_type(text + self._opaque_body() if word == "distinct" else text)

    def _with_type(self, text: str) -> OpaqueAttr:
        return OpaqueAttr(f"{text} : {type_text(self.type())}" if self.accept(":") else text)

    def _strided_layout(self) -> StridedLayout:
        self.expect("<")
        strides = self.delimited("[]", self._extent)
        offset: Extent = 0
        if self.accept(","):
            self.expect("offset")
            self.expect(":")
            offset = self._extent()
        self.expect(">")
        return StridedLayout(tuple(strides), offset)

    def _extent(self) -> Extent:
        return None if self.accept("?") else self.integer()


_BY_KEYWORD: dict[str, Callable[[AttributeParser], Attribute]] = {
    "affine_map": affine_parser.affine_map,
    "affine_set": affine_parser.integer_set,
    "array": literals.dense_array,
    "dense": lambda parser: literals.typed_elements(parser, literals.dense_literal),
    "dense_resource": lambda parser: literals.typed_elements(parser, literals.resource_literal),
    "strided": AttributeParser._strided_layout,
    "unit": lambda _: UNIT,
}
