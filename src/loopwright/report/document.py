"""What an explanation is made of, whatever medium lays it out.

Words are plain data, never markup, so nothing in a user's program can be taken for any.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from .excerpt import Excerpt
from .roofline import Roofline
from .space import View
from .stages import StageChart


class Code(str):
    """Words from the user's program."""


Prose = tuple[str, ...]  # some parts of which are Code
Tone = Literal["fast", "slow", "note"]


def say(template: str, *names: object) -> Prose:
    """Each `{}` stands for code, unless it is given prose or a number."""
    first, *rest = template.split("{}")
    parts = [first]
    for name, following in zip(names, rest, strict=True):
        if isinstance(name, tuple):
            parts += name
        else:
            parts.append(f"{name:,}" if isinstance(name, int) else Code(name))
        parts.append(following)
    return tuple(filter(None, parts))


def listed(names: Iterable[str], most: int = 4) -> Prose:
    """As in "a, b and c"."""
    items: list[object] = list(dict.fromkeys(names))
    if len(items) > most:
        items[most - 1 :] = [(f"{len(items) - most + 1} more",)]
    *others, last = ["{}"] * len(items)
    return say(" and ".join(filter(None, [", ".join(others), last])), *items)


def printable(text: str) -> str:
    """Without the characters that would steer a terminal, or turn the text round."""
    return "".join(c if c.isprintable() or c == "\n" else "\N{REPLACEMENT CHARACTER}" for c in text)


class Finding(NamedTuple):
    """One reason why a nest is fast or slow."""

    tone: Tone
    headline: Prose
    detail: Prose = ()


class Row(NamedTuple):
    """A line of a loop tree."""

    depth: int
    is_loop: bool
    name: str
    text: str  # a loop's range, or what a statement does
    tags: tuple[str, ...] = ()


class Tree(NamedTuple):
    rows: Sequence[Row]


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Prose]]
    is_wordy: bool = False  # whether the last column holds sentences, which need no header


class Quotes(NamedTuple):
    """Texts whose spacing matters."""

    texts: Sequence[str]


Content = Excerpt | Tree | Table | Quotes | View | Roofline | StageChart


class Panel(NamedTuple):
    title: str
    content: Content
    caption: Prose = ()
    is_folded: bool = False  # whether a page shows it only when asked


Column = Sequence[Panel]
Shelf = Sequence[Column]  # side by side, if there is room


def shelf(*columns: Sequence[Panel | None]) -> Shelf:
    """Of those panels that there are."""
    return [column for column in (list(filter(None, each)) for each in columns) if column]


class Section(NamedTuple):
    title: Prose
    remark: str  # such as its place in the source
    findings: Sequence[Finding]
    shelves: Sequence[Shelf] = ()


class Document(NamedTuple):
    title: str
    subtitle: str
    sections: Sequence[Section]
