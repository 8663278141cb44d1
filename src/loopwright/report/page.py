"""An explanation as HTML, with no script, and nothing to load from elsewhere."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from .document import Code, Document, Finding, Panel, Prose, Quotes, Row, Section, Table, Tree
from .drawings import draw_roofline, draw_space, draw_stages
from .excerpt import Excerpt
from .markup import Child, Markup, tag
from .roofline import Roofline
from .space import ARROWS, View
from .stages import StageChart

_ELEMENT = re.compile(r"([\w%.]{1,16}\[[^][]{1,24}\])")

HEAD = Markup(
    '<meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta name="color-scheme" content="light dark">'
    '<meta http-equiv="Content-Security-Policy"'
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)


def as_page(documents: list[Document]) -> str:
    head = tag(
        "head", HEAD, tag("title", ", ".join(each.title for each in documents[:3])), _style()
    )
    body = tag("body.loopwright", tag("main", map(_article, documents)))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def as_fragment(documents: list[Document]) -> str:
    """For a notebook. Its styles reach nothing outside it, and MathJax leaves its `$` alone."""
    root = "div.loopwright.tex2jax_ignore.mathjax_ignore"
    return str(tag(root, _style(), tag("main", map(_article, documents))))


@cache
def _style() -> Markup:
    return tag("style", Markup(files(__package__).joinpath("page.css").read_text("utf-8")))


def _article(document: Document) -> Markup:
    header = tag("header", tag("h1", document.title), tag("p.quiet", document.subtitle))
    return tag("article", header, map(_section, document.sections))


def _section(section: Section) -> Markup:
    shelves = [
        tag("div.shelf", (tag("div.column", map(_panel, column)) for column in shelf))
        for shelf in section.shelves
        if shelf
    ]
    header = tag("header", tag("h2", _prose(section.title)), tag("p.quiet", section.remark))
    findings = tag("ul.findings", map(_finding, section.findings)) if section.findings else None
    return tag("section", header, findings, shelves)


def _prose(prose: Prose) -> list[str]:
    return [tag("code", part) if isinstance(part, Code) else part for part in prose]


def _finding(finding: Finding) -> Markup:
    words = tag("p", tag("strong", _prose(finding.headline)), " ", _prose(finding.detail))
    return tag(f"li.{finding.tone}", tag("span.badge", finding.tone), words)


def _panel(panel: Panel) -> Markup:
    caption = tag("p.caption", _prose(panel.caption)) if panel.caption else None
    if panel.is_folded:
        return tag("details", tag("summary", panel.title), _content(panel), caption)
    return tag("div.panel", tag("h3", panel.title), _content(panel), caption)


def _content(panel: Panel) -> Child:
    match content := panel.content:
        case Excerpt(_, first, lines):
            numbered = (_line(str(n), line) for n, line in enumerate(lines, first))
            return tag("div.listing", numbered)
        case Tree(rows):
            return tag("div.listing.tree", map(_row, rows))
        case Table(header, rows, is_wordy):
            head = tag("thead", tag("tr", (tag("th", title) for title in header)))
            body = tag("tbody", (tag("tr", (tag("td", _prose(c)) for c in row)) for row in rows))
            return tag("div.scroll", tag("table.wordy" if is_wordy else "table", head, body))
        case Quotes(texts):
            return [tag("pre.listing", text) for text in texts]
        case View():
            kinds = [kind for kind in ARROWS if any(kind == a.kind for a in content.focused)]
            return _figure(draw_space(content), {kind: ARROWS[kind] for kind in kinds})
        case Roofline():
            least, greatest = content.least_intensity, content.greatest_intensity
            key = {"hollow": f"no reuse: {least:.3g}", "focus": f"full reuse: {greatest:.3g}"}
            return _figure(draw_roofline(content), key)
        case StageChart():
            key = {"limit": "sets the interval"} if any(b.is_limiting for b in content.bars) else {}
            return _figure(draw_stages(content), {**key, "interval": "II cycles"}, ".wide")


def _figure(drawing: Markup, key: dict[str, str], style: str = "") -> Iterator[Markup]:
    yield tag(f"div.figure{style}", drawing)
    if key:
        yield tag("p.key", (tag(f"span.{kind}", words) for kind, words in key.items()))


def _unbroken(code: str) -> list[str]:
    """A line is not to wrap inside `a[i + 1]`."""
    return [
        tag("span.unit", part) if i % 2 else part for i, part in enumerate(_ELEMENT.split(code))
    ]


def _line(number: str, text: str) -> Markup:
    """A long line wraps, to further in than it began."""
    words = text.lstrip(" ")
    code = tag(
        "span.words", _unbroken(words), style=f"margin-left:{min(len(text) - len(words), 24)}ch"
    )
    return tag("div.line", tag("span.number", number), code)


def _row(row: Row) -> Markup:
    if row.is_loop:
        words = [tag("i", "for "), tag("b", row.name), tag("i", " in "), _unbroken(row.text)]
    else:
        words = [tag("span.label", row.name), " ", _unbroken(row.text)]
    tags = [(" ", tag("span.tag", each)) for each in row.tags]
    return tag("div.line", [tag("span.guide")] * row.depth, tag("span.words", words, tags))
