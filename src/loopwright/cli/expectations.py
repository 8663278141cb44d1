"""`--verify-diagnostics`: comparing what was said with the input's `expected-*` comments.

// expected-error {{text}}            on this line, with `text` in the message
// expected-remark@+1 {{text}}        one line down; also @-N
// expected-warning@below {{text}}    on the next line that expects nothing; also @above
// expected-note@unknown {{text}}     with no location
// expected-error-re {{a {{.*}} b}}   inner braces hold a regular expression
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from loopwright.ir.diagnostics import Diagnostic, Location, ParseError, Source

_COMMENT = re.compile(
    r"expected-(?P<severity>error|warning|remark|note)(?P<regex>-re)? *"
    r"(?:@(?P<place>[+-][0-9]{1,9}|above|below|unknown))? *\{\{(?P<text>.*)\}\}"
)


@dataclass(slots=True)
class _Expectation:
    severity: str
    text: str
    pattern: re.Pattern[str]
    comment: Location
    is_met: bool = False

    def fits(self, diagnostic: Diagnostic) -> bool:
        return diagnostic.severity == self.severity and bool(
            self.pattern.search(diagnostic.message)
        )


def compare(source: Source, said: Iterable[Diagnostic], only_expected: bool) -> list[Diagnostic]:
    """An error for each diagnostic that was not expected, and each that did not come."""
    expected = _expectations_by_line(source)
    errors = []
    for diagnostic in _with_notes(said):
        line = diagnostic.location.line if diagnostic.location else None
        fitting = [each for each in expected.get(line, ()) if each.fits(diagnostic)]
        if fitting:
            min(fitting, key=lambda each: each.is_met).is_met = True
        # Our notes explain more than upstream's, so its tests cannot be expected to list them.
        elif not only_expected and diagnostic.severity != "note":
            message = f"unexpected {diagnostic.severity}: {diagnostic.message}"
            errors.append(Diagnostic("error", message, diagnostic.location))
    for expectations in expected.values():
        for each in expectations:
            if not each.is_met:
                message = f'expected {each.severity} "{each.text}" was not produced'
                errors.append(Diagnostic("error", message, each.comment))
    return errors


def _with_notes(diagnostics: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    for diagnostic in diagnostics:
        yield diagnostic
        yield from diagnostic.notes


def _expectations_by_line(source: Source) -> dict[int | None, list[_Expectation]]:
    by_line: dict[int | None, list[_Expectation]] = defaultdict(list)
    waiting: list[_Expectation] = []  # those for the next line that expects nothing
    last_plain_line = offset = 0
    for number, line in enumerate(source.text.split("\n"), start=1):
        if found := _COMMENT.search(line):
            expectation = _read(found, Location(source, offset + found.start()))
            match found["place"]:
                case "below":
                    waiting.append(expectation)
                case "above":
                    by_line[last_plain_line].append(expectation)
                case "unknown":
                    by_line[None].append(expectation)
                case distance:
                    by_line[number + int(distance or 0)].append(expectation)
        else:
            last_plain_line = number
            if waiting:
                by_line[number] += waiting
                waiting = []
        offset += len(line) + 1
    by_line[0] += waiting  # no line follows them, so they are never met
    return by_line


def _read(comment: re.Match[str], location: Location) -> _Expectation:
    text = comment["text"]
    pieces = re.split(r"\{\{(.*?)\}\}(?!\})", text) if comment["regex"] else [text]
    regex = "".join(f"(?:{piece})" if i % 2 else re.escape(piece) for i, piece in enumerate(pieces))
    try:
        return _Expectation(comment["severity"], text, re.compile(regex), location)
    except re.error as error:
        raise ParseError(f"invalid regular expression: {error.msg}", location) from None
