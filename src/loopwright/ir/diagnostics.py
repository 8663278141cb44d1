"""Places in the user's program, and what we have to say about them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from .frozen import frozen

MAX_SOURCE_SIZE = 64 << 20  # about a million ops


class Source:
    """The text of one input, under the name that messages call it."""

    __slots__ = ("name", "text")

    def __init__(self, text: str, name: str = "<input>") -> None:
        if len(text) > MAX_SOURCE_SIZE:
            raise Source.too_large(name)
        self.text = text.removeprefix("\N{BYTE ORDER MARK}")
        self.name = name

    @staticmethod
    def too_large(name: str) -> LoopwrightError:
        return LoopwrightError(f"{name} is larger than the limit of {MAX_SOURCE_SIZE >> 20} MB")


class Location(NamedTuple):
    """An offset in a source. Lines and columns are worked out only for a message."""

    source: Source
    offset: int

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.offset) + 1

    @property
    def column(self) -> int:
        return self.offset - self.source.text.rfind("\n", 0, self.offset)

    def excerpt(self, width: int = 160) -> str:
        """The line, cut to `width` characters either side of the place, over a caret."""
        text = self.source.text
        start = max(self.offset - self.column + 1, self.offset - width)
        line = text[start : self.offset + width].partition("\n")[0].rstrip()
        indent = "".join(c if c == "\t" else " " for c in text[start : self.offset])
        return f"{line}\n{indent}^"

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


Severity = Literal["error", "warning", "remark", "note"]


@frozen
class Diagnostic:
    severity: Severity
    message: str
    location: Location | None = None
    notes: tuple[Diagnostic, ...] = ()

    def __str__(self) -> str:
        text = f"{self.severity}: {self.message}"
        if self.location:
            text = f"{self.location}: {text}\n{self.location.excerpt()}"
        return "\n".join([text, *map(str, self.notes)])


def note(message: str, location: Location | None = None) -> Diagnostic:
    return Diagnostic("note", message, location)


class LoopwrightError(Exception):
    """A fault in the user's input. The library raises it; the command line prints it."""

    def __init__(self, message: str, location: Location | None = None, *notes: Diagnostic) -> None:
        super().__init__(message)
        self.diagnostic = Diagnostic("error", message, location, notes)

    def __str__(self) -> str:
        return str(self.diagnostic)


class UsageError(LoopwrightError):
    """The command line, or an option on it, is wrong."""

    @staticmethod
    def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
        """The error for a name that does not exist, with the one that was probably meant."""
        from difflib import get_close_matches

        near = get_close_matches(name, list(known), n=1)
        hint = f"did you mean '{near[0]}'?" if near else "--help lists them"
        return UsageError(f"unknown {kind} '{name}'; {hint}")


class ParseError(LoopwrightError):
    """The text is not MLIR that we can read."""


class VerifyError(LoopwrightError):
    """The program breaks a rule of one of its ops."""


class ExecutionError(LoopwrightError):
    """A running program did what has no meaning, or holds an op that cannot be run."""


class CompileError(LoopwrightError):
    """A Python function holds what `lw.jit` does not support."""
