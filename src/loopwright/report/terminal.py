"""An explanation for a terminal. Rich is given only `Text`, so it never reads words as markup."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from io import StringIO

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.padding import Padding
from rich.rule import Rule
from rich.table import Table as Grid
from rich.text import Text

from .document import (
    Code,
    Document,
    Panel,
    Prose,
    Quotes,
    Row,
    Section,
    Shelf,
    Table,
    Tree,
    printable,
)
from .excerpt import Excerpt
from .roofline import Roofline
from .sketches import Line, sketch_roofline, sketch_space, sketch_stages
from .space import View
from .stages import StageChart

PLAIN_WIDTH = 100
FIGURE_WIDTH, LISTING_WIDTH = 45, 72  # the least that each needs, to stand beside another

# Named colours, which a terminal's theme suits to its background.
STYLES = {
    "strong": "bold",
    "quiet": "dim",
    "code": "cyan",
    "fast": "green",
    "slow": "red",
    "note": "dim",
    "flow": "bold cyan",
    "reuse": "bold red",
    "possible": "bold magenta",
}


def as_text(documents: list[Document]) -> str:
    """With no colour, and the same whatever the terminal."""
    stream = StringIO()
    plain = Console(
        file=stream, width=PLAIN_WIDTH, height=25, color_system=None, force_jupyter=False
    )
    plain.print(Layout(documents))
    return "\n".join(line.rstrip() for line in stream.getvalue().split("\n")).strip("\n")


def show(documents: list[Document]) -> None:
    console = Console(force_jupyter=False)
    if console.is_terminal:
        with console.capture() as captured:
            console.print(Layout(documents))
        output = captured.get()
    else:
        output = as_text(documents) + "\n"
    console.file.write(output.encode(console.encoding, "replace").decode(console.encoding))


class Layout:
    """What Rich prints. It suits itself to the console's width."""

    def __init__(self, documents: list[Document]) -> None:
        self.documents = documents

    def __rich_console__(
        self, console: Console, options: ConsoleOptions
    ) -> Iterator[RenderableType]:
        for document in self.documents:
            yield _text([(document.title, "strong"), (f"  {document.subtitle}", "quiet")])
            for section in document.sections:
                yield from _section(section, options.max_width)
            yield Text()


def _text(line: Line, *, wraps: bool = True) -> Text:
    pieces = [(printable(words), STYLES.get(style, "")) for words, style in line]
    return Text.assemble(*pieces, overflow="fold" if wraps else "crop", no_wrap=not wraps)


def _prose(prose: Prose, style: str = "") -> Line:
    return [(part, "code" if isinstance(part, Code) else style) for part in prose]


def _hanging(rows: Iterable[tuple[Line, Line]]) -> Group:
    """Lines that wrap beside what stands ahead of them, not under it."""

    def grid(ahead: Text, words: Text) -> Grid:
        table = Grid.grid()
        table.add_column(width=ahead.cell_len or None, no_wrap=True)
        table.add_column(overflow="fold")
        table.add_row(ahead, words)
        return table

    return Group(*(grid(_text(a), _text(b)) if a else _text(b) for a, b in rows))


def _section(section: Section, width: int) -> Iterator[RenderableType]:
    yield Text()
    yield Rule(style="dim")
    yield _text([*_prose(section.title, "strong"), (f"  {section.remark}", "quiet")])
    if section.findings:
        yield Text()
        yield _hanging(
            ([(f"  {tone}  ", tone)], [*_prose(headline, "strong"), (" ", ""), *_prose(detail)])
            for tone, headline, detail in section.findings
        )
    for shelf in section.shelves:
        yield from _shelf(shelf, width)


def _shelf(shelf: Shelf, width: int) -> Iterator[RenderableType]:
    is_figure = all(isinstance(column[0].content, View | Roofline) for column in shelf)
    abreast = max(width // (FIGURE_WIDTH if is_figure else LISTING_WIDTH), 1)
    for first in range(0, len(shelf), abreast):
        columns = shelf[first : first + abreast]
        grid = Grid.grid(padding=(0, 2), expand=True)
        for _ in columns:
            grid.add_column(ratio=1)
        grid.add_row(*(Group(*map(_panel, column)) for column in columns))
        yield grid


def _panel(panel: Panel) -> Group:
    caption = [_text(_prose(panel.caption, "quiet"))] if panel.caption else []
    body = Padding(Group(*_content(panel), *caption), (0, 0, 0, 2))
    return Group(Text(), _text([(panel.title, "strong")]), body)


def _content(panel: Panel) -> Iterable[RenderableType]:
    match content := panel.content:
        case Excerpt(_, first, lines):
            digits = len(str(first + len(lines)))
            return [_hanging(_numbered(f"{n:{digits}}", s) for n, s in enumerate(lines, first))]
        case Tree(rows):
            return [_hanging(map(_row, rows))]
        case Table():
            return [_table(content)]
        case Quotes(texts):
            return [_text([("\n\n".join(texts), "")])]
        case View():
            sketch = sketch_space(content)
        case Roofline():
            sketch = sketch_roofline(content)
        case StageChart():
            sketch = sketch_stages(content)
    return [_text(line, wraps=False) for line in sketch]


def _numbered(number: str, line: str) -> tuple[Line, Line]:
    words = line.lstrip(" ")
    return [(f"{number}  {' ' * min(len(line) - len(words), 24)}", "quiet")], [(words, "")]


def _row(row: Row) -> tuple[Line, Line]:
    margin = "  " * row.depth
    if not row.is_loop:
        return [(f"{margin}{row.name}  ", "quiet")], [(row.text, "")]
    tags = [(f"  # {', '.join(row.tags)}", "fast")] if row.tags else []
    words = [(row.name, "code"), (" in ", "quiet"), (row.text, ""), *tags]
    return [(f"{margin}for ", "quiet")], words


def _table(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, border_style="dim")
    for title in table.header:
        grid.add_column(_text([(title, "")]), header_style="dim", overflow="fold")
    for row in table.rows:
        grid.add_row(*(_text(_prose(cell)) for cell in row))
    return grid
