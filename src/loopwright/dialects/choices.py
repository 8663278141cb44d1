"""Enumerations, which MLIR writes as a word and stores as that word's number."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.types import Type
from loopwright.syntax.lexer import Lexer

from .shape import Kind


def numbered(words: Sequence[str], type_: Type) -> Kind:
    """The kind of property that picks one of `words`."""
    return lambda value: (
        isinstance(value, IntegerAttr) and value.type == type_ and value.value in range(len(words))
    )


def parse_choice(parser: Lexer, words: Sequence[str]) -> int:
    """The number of the word that comes next, bare or in quotes."""
    if parser.at_string and parser.token[1:-1] in words:
        return words.index(parser.string())
    return words.index(parser.keyword(words))
