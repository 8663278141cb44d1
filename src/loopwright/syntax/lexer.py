"""A cursor over MLIR's tokens, and the small phrases that every grammar above it needs.

Tokens are plain strings, matched one at a time: MLIR's shapes (`4x?xf32`) and the bodies of
unknown types are not made of tokens, so the parser must be able to look at the raw text.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from loopwright.ir.diagnostics import Diagnostic, Location, ParseError, Source

T = TypeVar("T")

# Regions, types, attributes and parentheses together nest no deeper than this, so that every
# recursive walk over a program fits in Python's stack.
MAX_NESTING = 64
MAX_DIGITS = 1000
INT64 = range(-(2**63), 2**63)

BARE_NAME = r"[A-Za-z_][A-Za-z0-9_$.]*+"
SUFFIX = r"(?:[A-Za-z$._-][A-Za-z0-9_$.-]*+|[0-9]++)"
STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
COMMENT = r"//[^\n\r]*"
# Spaces and comments, then a token. `(?:x|)` is `(?:x)?`, which `re` runs much more slowly.
_TOKEN = re.compile(
    rf"""\s*+(?:(?!//)|(?:{COMMENT}\s*)+)(
        [,:=()\[\]<>}}]
      | %{SUFFIX}(?:\#\d+|)
      | {BARE_NAME}
      | 0x[0-9a-fA-F]+ | \d+(?:\.\d*(?:[eE][-+]?\d+|)|)
      | [\^\#!]{SUFFIX}
      | {STRING} | @{STRING} | @{BARE_NAME}
      | -> | \{{-\# | .?
    )""",
    re.VERBOSE | re.ASCII,
)
_BRACKET = re.compile(rf"{STRING}|->|>=|[<>(){{}}\[\]]")
_BRACKET_OR_COMMENT = re.compile(f"{_BRACKET.pattern}|{COMMENT}")
_CLOSERS = {"<": ">", "(": ")", "[": "]", "{": "}"}
_STARTS_NUMBER = frozenset("-0123456789")
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)")
_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}

is_bare_name = re.compile(BARE_NAME, re.ASCII).fullmatch


class Lexer:
    """`token` is the next token, or "" at the end. Only `source.text[start:end]` is read."""

    def __init__(self, source: Source, start: int = 0, end: int | None = None) -> None:
        self.source = source
        self.text = source.text
        self.end = len(source.text) if end is None else end
        self.depth = 0
        self.deepest = 0
        self._phrases: dict[str, Any] = {}
        self.seek(start)

    # Moving. These are the parser's inner loop, so each takes the step itself.

    def seek(self, offset: int) -> None:
        """Go on from this place in the text."""
        self._matches = matches = _TOKEN.finditer(self.text, offset, self.end)
        self._match = match = next(matches)
        self.token: str = match[1]

    def advance(self) -> str:
        """Take the next token, which must not be the end."""
        token = self.token
        self._match = match = next(self._matches)
        self.token = match[1]
        return token

    def accept(self, token: str) -> bool:
        """Take the next token if it is this one."""
        if self.token != token:
            return False
        self._match = match = next(self._matches)
        self.token = match[1]
        return True

    def expect(self, token: str) -> None:
        if self.token != token:
            raise self.expected(f"'{token}'")
        self._match = match = next(self._matches)
        self.token = match[1]

    def recall(self, phrase: re.Pattern[str], read: Callable[[], T]) -> T:
        """`read()`, or what it gave before if the same text matches `phrase` again.

        Programs repeat their types and subscripts endlessly. The pattern must match only text
        that means the same anywhere.
        """
        match = phrase.match(self.text, self._match.start(1), self.end)
        if match is None:
            return read()
        meaning: T | None = self._phrases.get(match[0])
        if meaning is not None:
            self.seek(match.end())
            return meaning
        meaning = read()
        if self.previous_end == match.end():
            self._phrases[match[0]] = meaning
        return meaning

    def enter(self, levels: int = 1) -> None:
        """Go deeper into something nested. `leave` comes back."""
        self.depth += levels
        if self.depth > self.deepest:
            self.deepest = self.depth
            if self.depth > MAX_NESTING:
                raise self.error(f"nesting is deeper than the limit of {MAX_NESTING} levels")

    def leave(self, levels: int = 1) -> None:
        self.depth -= levels

    # Places and errors

    @property
    def offset(self) -> int:
        """Where the next token starts."""
        return self._match.start(1)

    @property
    def previous_end(self) -> int:
        """Where the last token taken ends."""
        return self._match.start()

    def location(self, offset: int | None = None) -> Location:
        return Location(self.source, self.offset if offset is None else offset)

    def error(self, message: str, offset: int | None = None, *notes: Diagnostic) -> ParseError:
        return ParseError(message, self.location(offset), *notes)

    def expected(self, what: str) -> ParseError:
        if not self.token:
            return self.error(f"expected {what}, but the input ends here", self.previous_end)
        if self.token == '"':
            return self.error("this string has no closing quote")
        return self.error(f"expected {what}, found {self.token[:40]!r}")

    # Phrases

    def separated(self, item: Callable[[], T]) -> list[T]:
        """`item, item, ...`: at least one."""
        items = [item()]
        while self.token == ",":
            self.advance()
            items.append(item())
        return items

    def delimited(self, brackets: str, item: Callable[[], T]) -> list[T]:
        """A list, perhaps empty, in a pair of brackets such as "[]"."""
        self.expect(brackets[0])
        items = [] if self.token == brackets[1] else self.separated(item)
        self.expect(brackets[1])
        return items

    def keyword(self, choices: Collection[str] | None = None) -> str:
        """A bare word: one of `choices`, if they are given."""
        if choices is None and not is_bare_name(self.token):
            raise self.expected("a name")
        if choices is not None and self.token not in choices:
            raise self.expected("one of " + ", ".join(f"'{choice}'" for choice in choices))
        return self.advance()

    @property
    def at_number(self) -> bool:
        return self.token[:1] in _STARTS_NUMBER

    def natural(self) -> int:
        """Decimal or hexadecimal digits, of any width."""
        token = self.token
        if not "0" <= token[:1] <= "9" or "." in token:
            raise self.expected("an integer")
        if len(token) > MAX_DIGITS:
            raise self.error(f"this integer is longer than the limit of {MAX_DIGITS} digits")
        return int(self.advance(), 16 if token.startswith("0x") else 10)

    def integer(self) -> int:
        """An integer that fits in 64 signed bits."""
        token = self.token
        if len(token) < 19 and token.isdigit() and token.isascii():
            return int(self.advance())
        offset = self.offset
        value = -self.natural() if self.accept("-") else self.natural()
        if value not in INT64:
            raise self.error("this integer does not fit in 64 bits", offset)
        return value

    @property
    def at_string(self) -> bool:
        return len(self.token) > 1 and self.token[0] == '"'

    def string(self) -> str:
        if not self.at_string:
            raise self.expected("a string")
        return self._take_string(self.token[1:-1])

    def name_or_string(self) -> str:
        return self.string() if self.at_string else self.keyword()

    def symbol(self) -> str:
        """`@name` or `@"name"`, without the `@`."""
        if len(self.token) < 2 or self.token[0] != "@":
            raise self.expected("a symbol such as '@name'")
        return self._take_string(self.token[1:].removeprefix('"').removesuffix('"'))

    def _take_string(self, body: str) -> str:
        """Escapes stand for bytes. Those that are not UTF-8 are kept as lone surrogates."""
        if "\\" in body:
            data = _ESCAPE.sub(self._unescape, body.encode(errors="surrogateescape"))
            body = data.decode(errors="surrogateescape")
        self.advance()
        return body

    def _unescape(self, escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        if len(code) == 2:
            return bytes([int(code, 16)])
        if code not in _ESCAPES:
            raise self.error("unknown escape in a string")
        return _ESCAPES[code]

    def bracketed_text(self, has_comments: bool = False) -> str:
        """The raw text from the opening bracket that comes next through its partner.

        In what belongs to an unknown dialect, `//` starts no comment.
        """
        start = self.offset
        if self.token not in _CLOSERS:
            raise self.expected("an opening bracket")
        closers: list[str] = []
        marks = _BRACKET_OR_COMMENT if has_comments else _BRACKET
        for match in marks.finditer(self.text, start, self.end):
            mark = match[0]
            if mark in _CLOSERS:
                closers.append(_CLOSERS[mark])
            elif mark[0] == closers[-1]:
                closers.pop()
            elif mark in _CLOSERS.values():
                raise self.error(f"expected '{closers[-1]}', found '{mark}'", match.start())
            if not closers:
                self.seek(match.start() + 1)
                return self.text[start : match.start() + 1]
        raise self.error(f"this '{self.token}' is never closed")
