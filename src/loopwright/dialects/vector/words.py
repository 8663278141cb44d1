"""The dialect's enumerations, each written `#vector.mnemonic<word>`, or just `<word>` in an op."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from loopwright.dialects.fields import Property
from loopwright.ir.attributes import Attribute
from loopwright.syntax.dialect import CustomAttr

from .dialect import DIALECT

if TYPE_CHECKING:
    from loopwright.dialects.declared import Declared
    from loopwright.syntax.attribute_printer import AttributePrinter
    from loopwright.syntax.lexer import Lexer
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

# For each kind of reduction, the arith op that combines two integers, or two floats.
INTEGER_COMBINERS = {
    "add": "addi",
    "mul": "muli",
    "and": "andi",
    "or": "ori",
    "xor": "xori",
    **{name: name for name in ("minsi", "minui", "maxsi", "maxui")},
}
FLOAT_COMBINERS = {
    "add": "addf",
    "mul": "mulf",
    **{name: name for name in ("minnumf", "maxnumf", "minimumf", "maximumf")},
}
# What `vector.print` writes after its value.
PUNCTUATION = {"no_punctuation": "", "newline": "\n", "comma": ", ", "open": "( ", "close": " )"}

_WORDS = {"kind": INTEGER_COMBINERS | FLOAT_COMBINERS, "punctuation": PUNCTUATION}


@dataclass(frozen=True, slots=True)
class WordAttr(CustomAttr):
    mnemonic: str
    word: str

    def print(self, printer: AttributePrinter) -> str:
        return f"#vector.{self.mnemonic}<{self.word}>"


def _parse_word(mnemonic: str, parser: Lexer) -> WordAttr:
    parser.expect("<")
    word = parser.keyword(_WORDS[mnemonic])
    parser.expect(">")
    return WordAttr(mnemonic, word)


DIALECT.attributes |= {mnemonic: partial(_parse_word, mnemonic) for mnemonic in _WORDS}


class Word(Property[str]):
    """A property from the enumeration that has the field's name."""

    def __init__(self, default: WordAttr | None = None) -> None:
        super().__init__(self._is_word, default=default)

    def _is_word(self, value: Attribute) -> bool:
        return isinstance(value, WordAttr) and value.mnemonic == self.key

    def unpack(self, attribute: WordAttr) -> str:
        return attribute.word

    def parse_value(self, parser: Parser) -> Attribute:
        return _parse_word(self.key, parser) if parser.token == "<" else parser.attribute()

    def print(self, op: Declared, printer: Printer) -> str:
        return f"<{op.get(self.key, WordAttr).word}>"
