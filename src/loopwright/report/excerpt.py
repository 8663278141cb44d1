"""The lines of the user's program that hold a nest."""

from __future__ import annotations

from collections.abc import Iterable
from textwrap import dedent
from typing import NamedTuple

from loopwright.ir.diagnostics import Location

MAX_LINES = 60
MAX_WIDTH = 200


class Excerpt(NamedTuple):
    name: str
    first: int  # the number of the first line
    lines: list[str]

    @property
    def place(self) -> str:
        return f"{self.name}:{self.first}"


def excerpt(places: Iterable[Location | None]) -> Excerpt | None:
    """From the first place to the last, and on to the end of what the first one's line opens."""
    known = [place for place in places if place]
    if not known:
        return None
    start = known[0]
    last = max(place.offset for place in known if place.source is start.source)
    text, position = start.source.text, start.offset - start.column + 1
    lines: list[str] = []
    while position < len(text) and len(lines) < MAX_LINES:
        end = text.find("\n", position) + 1 or len(text)
        line = text[position : min(end, position + MAX_WIDTH)].rstrip().expandtabs(4)
        if position > last and not _continues(lines[0], line):
            break
        lines.append(line)
        position = end
    rest = ["..."] if len(lines) == MAX_LINES else []
    return Excerpt(start.source.name, start.line, dedent("\n".join(lines)).splitlines() + rest)


def _continues(opening: str, line: str) -> bool:
    margin, own = (len(each) - len(each.lstrip()) for each in (opening, line))
    return own > margin or (own == margin and line.lstrip().startswith("}"))
