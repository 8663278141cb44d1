"""The figures in characters, for a terminal."""

from __future__ import annotations

from collections.abc import Iterator
from math import log10
from string import ascii_lowercase, digits

from .roofline import Roofline
from .space import ARROWS, Point, View
from .stages import StageChart

Line = list[tuple[str, str]]  # pieces of text, each with the name of its style

TILE_ROWS = 12
ROOF_COLUMNS, ROOF_ROWS = 36, 7
STAGE_COLUMNS = 48
SIGNS = {"flow": "v", "reuse": "m", "possible": "?"}
TURNS = digits[1:] + ascii_lowercase


def sketch_space(view: View) -> Iterator[Line]:
    (down, across), order, focus = view.names, view.order, view.focus
    kinds = {arrow.source: arrow.kind for arrow in view.focused}

    def cell(point: Point) -> tuple[str, str]:
        if point not in view.tiles:
            return " ", ""
        if view.is_tiled:
            turn = order[view.tiles[point].major]
            return TURNS[(turn - 1) % len(TURNS)], "code" if turn % 2 else "quiet"
        if point == focus:
            return "●", "strong"
        return (SIGNS[kinds[point]], kinds[point]) if point in kinds else ("·", "quiet")

    rows = view.rows[:: -(-len(view.rows) // TILE_ROWS)]
    labels = [f"{down}={rows[0]}", *map(str, rows[1:])] if down else [""]
    margin, gap = max(map(len, labels)) + 2, ("" if view.is_tiled else " ", "")
    yield [(f"{'':{margin}}{across}={view.columns[0]} to {view.columns[-1]}", "quiet")]
    for label, row in zip(labels, rows, strict=True):
        cells = [piece for column in view.columns for piece in (cell((row, column)), gap)]
        yield [(f"{label}  ".rjust(margin), "quiet"), *cells]
    for kind, words in ARROWS.items():
        if kind in kinds.values():
            yield [(SIGNS[kind], kind), (f" {words}", "quiet")]


def sketch_roofline(roofline: Roofline) -> Iterator[Line]:
    """Both scales are logarithmic."""
    intensities, _ = roofline.decades()
    low, width = intensities[0], (intensities[-1] - intensities[0]) / (ROOF_COLUMNS - 1)
    floor = log10(roofline.speed(10.0**low))

    def column_of(intensity: float) -> int:
        return round((log10(intensity) - low) / width)

    def height(column: int) -> int:
        speed = log10(roofline.speed(10 ** (low + column * width)))
        return round((speed - floor) / (log10(roofline.peak) - floor) * (ROOF_ROWS - 1))

    least, greatest = roofline.least_intensity, roofline.greatest_intensity
    first, last = column_of(least), column_of(greatest)

    def cell(row: int, column: int) -> tuple[str, str]:
        is_ours = first <= column <= last
        if row == height(column):
            return {first: "○", last: "●"}.get(column, "_"), "code" if is_ours else "quiet"
        return ("░", "code") if is_ours and row < height(column) else (" ", "")

    yield [(f"{roofline.peak} operations a cycle".rjust(ROOF_COLUMNS), "quiet")]
    for row in reversed(range(ROOF_ROWS)):
        yield [cell(row, column) for column in range(ROOF_COLUMNS)]
    yield [("○", "code"), (f" {least:.3g} operations a byte, no reuse", "quiet")]
    yield [("●", "code"), (f" {greatest:.3g} with full reuse", "quiet")]


def sketch_stages(chart: StageChart) -> Iterator[Line]:
    """`#` marks what sets the interval, and `|` an operation that takes no time."""
    scale = -(-chart.cycles // STAGE_COLUMNS)  # cycles to a column
    columns, width = -(-chart.cycles // scale), max([4, *(len(bar.name) for bar in chart.bars)])
    ruler = "".join(f"{column * scale:<5}" for column in range(0, columns, 5))
    yield [(f"line  {'cycle':>{width}}  {ruler}", "quiet")]
    for bar in chart.bars:
        start, length = bar.start // scale, -(-bar.latency // scale)
        style = "slow" if bar.is_limiting else "code"
        yield [
            (f"{bar.line or '':>4}  ", "quiet"),
            (f"{bar.name:<{width}}  ", style),
            ("·" * start, "quiet"),
            (("#" if bar.is_limiting else "=") * length or "|", style),
            ("·" * (columns - start - max(length, 1)), "quiet"),
        ]
    if any(bar.is_limiting for bar in chart.bars):
        yield [("#", "slow"), (" sets the interval", "quiet")]
