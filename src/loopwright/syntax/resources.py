"""Reads `{-# dialect_resources: {builtin: {name: "0x..."}} #-}`, where importers put weights.

The section usually ends the file, so the first `dense_resource<name>` looks ahead for it.
"""

from __future__ import annotations

import re

from .lexer import Lexer

OPENING = "{-#"
ALIGNMENT_BYTES = 4  # with which a blob starts

_BLOB = re.compile(rf"0x(?:[0-9a-fA-F]{{2}}){{{ALIGNMENT_BYTES},}}+")
_REFERENCE = re.compile(r'dense_resource<\s*"?([^">\s]+)')


class Resources:
    def __init__(self, lexer: Lexer) -> None:
        self._lexer = lexer
        self._start = lexer.offset
        self._blobs: dict[str, bytes] = {}
        self._taken: set[str] = set()
        self._has_looked_ahead = False

    def section(self) -> None:
        """Read the section that comes next."""
        lexer = self._lexer
        lexer.expect(OPENING)
        if lexer.token != "#-":
            self._key("dialect_resources")
            lexer.delimited("{}", self._dialect)
        lexer.expect("#-")
        lexer.expect("}")

    def take(self, name: str) -> bytes | None:
        """The blob of this name, unless the file leaves it out."""
        lexer = self._lexer
        if not self._has_looked_ahead:
            self._has_looked_ahead, place = True, lexer.previous_end
            while lexer.token:
                if lexer.token == OPENING:
                    self.section()
                else:
                    lexer.advance()
            lexer.seek(place)
        self._taken.add(name)
        return self._blobs.get(name)

    def finish(self) -> None:
        """Refuse to lose a blob that is named only in text that we pass through unread."""
        lexer = self._lexer
        if unread := self._blobs.keys() - self._taken:
            for match in _REFERENCE.finditer(lexer.text, self._start, lexer.end):
                if match[1] in unread:
                    message = "a resource cannot be used inside an unknown attribute or type"
                    raise lexer.error(message, match.start())

    def _key(self, word: str) -> None:
        if not self._lexer.accept(word):
            raise self._lexer.expected(f"'{word}', as other resources are not supported")
        self._lexer.expect(":")

    def _dialect(self) -> None:
        self._key("builtin")
        self._lexer.delimited("{}", self._blob)

    def _blob(self) -> None:
        lexer = self._lexer
        name = lexer.name_or_string()
        lexer.expect(":")
        offset, text = lexer.offset, lexer.string()
        if not _BLOB.fullmatch(text):
            raise lexer.error("expected hexadecimal data that starts with its alignment", offset)
        self._blobs[name] = bytes.fromhex(text[2:])
