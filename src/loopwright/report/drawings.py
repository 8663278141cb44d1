"""The figures as SVG. Their colours come from the page's style sheet, so they follow its theme."""

from __future__ import annotations

from bisect import bisect_left
from cmath import phase, rect
from collections.abc import Iterator
from math import ceil, log10

from .markup import Child, Markup, tag
from .roofline import Roofline
from .space import Point, View
from .stages import StageChart

WIDTH, HEIGHT = 340, 290  # of the iteration space and of the roofline
CHART_WIDTH = 530
LEFT, TOP = 48, 44  # the room for the axes of an iteration space
DOT = 3.2
MAX_LABEL = 24  # characters
SHADES = 6


def _figure(label: str, width: float, height: float, *parts: Child) -> Markup:
    box = f"0 0 {width:.0f} {height:.0f}"
    return tag("svg", *parts, viewBox=box, width=round(width), role="img", aria_label=label)


def _text(words: object, x: float, y: float, style: str = "middle") -> Markup:
    text = str(words)
    shown = text if len(text) <= MAX_LABEL else f"{text[: MAX_LABEL - 1]}…"
    return tag(f"text.{style}", shown, x=float(x), y=float(y))


def _path(style: str, *points: complex) -> Markup:
    return tag(f"path.{style}", d="M" + "L".join(map(_pair, points)))


def _pair(point: complex) -> str:
    return f"{point.real:.1f} {point.imag:.1f}"


def _box(corner: complex, width: float, height: float) -> str:
    return f"M{_pair(corner)}h{width:.1f}v{height:.1f}h{-width:.1f}z"


# The iteration space


def draw_space(view: View) -> Markup:
    grid = _Grid(view)
    label = f"iterations of {view.statement} along {' and '.join(filter(None, view.names))}"
    parts = _tiles(view, grid) if view.is_tiled else _dependences(view, grid)
    return _figure(
        label, WIDTH, HEIGHT if view.names[0] else grid.bottom + 8, _axes(view, grid), parts
    )


class _Grid:
    """Points of the plane are complex numbers, with the imaginary axis downwards."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.across = min((WIDTH - LEFT - 12) / len(view.columns), 40)
        self.down = min((HEIGHT - TOP - 8) / len(view.rows), 40)
        self.top = TOP if view.names[0] or view.is_tiled else TOP + 16  # room for arcs
        self.bottom = self.top + self.down * len(view.rows)

    def centre(self, point: Point) -> complex:
        row, column = self.view.rows.index(point[0]), self.view.columns.index(point[1])
        return complex(LEFT + (column + 0.5) * self.across, self.top + (row + 0.5) * self.down)

    def corner(self, point: Point) -> complex:
        return self.centre(point) - complex(self.across, self.down) / 2


def _axes(view: View, grid: _Grid) -> Iterator[Markup]:
    down, across = view.names
    place = grid.corner if view.is_tiled else grid.centre
    yield _text(f"{across} →", WIDTH - 12, 14, "name.end")
    for label, column in _ticks(view.columns, view.tile_sizes[1]):
        yield _text(label, place((view.rows[0], column)).real, TOP - 8)
    if down:
        yield _text(f"↓ {down}", 4, 14, "name")
        for label, row in _ticks(view.rows, view.tile_sizes[0]):
            yield _text(label, LEFT - 8, place((row, view.columns[0])).imag + 4, "end")


def _ticks(values: range, tile_size: int) -> list[tuple[int, int]]:
    """Each label, and the value that it stands at: where tiles begin, or as many as have room."""
    if 2 * values.step <= tile_size <= values[-1] - values[0]:
        starts = range(values[0] - values[0] % tile_size + tile_size, values[-1] + 1, tile_size)
        return [(at, values[bisect_left(values, at)]) for at in (values[0], *starts)]
    digits = max(len(str(values[0])), len(str(values[-1])))
    return [(at, at) for at in values[:: -(-len(values) // (8 if digits <= 3 else 3))]]


def _dependences(view: View, grid: _Grid) -> Iterator[Markup]:
    """Arrows that hand on values are faint in the background. All into the focus stand out."""
    focus, near = view.focus, view.focused
    far = [arrow for arrow in view.arrows if arrow.kind == "flow" and arrow.target != focus]
    for style, arrows in ("faint", far), ("bold", near):
        for source, target, kind in arrows:
            steps = max(abs(source[0] - target[0]), abs(source[1] - target[1]))
            is_long = steps > max(view.rows.step, view.columns.step)
            if style == "bold" or not is_long:
                ends = grid.centre(source), grid.centre(target)
                yield tag(f"g.arrow.{style}.{kind}", _arrow(*ends, bend=0.22 * is_long))
    sources = {arrow.source for arrow in near}
    for point in view.tiles:
        centre = grid.centre(point)
        style = "focus" if point == focus else "source" if point in sources else "dot"
        radius = DOT + 2 * (point == focus)
        yield tag(f"circle.{style}", cx=centre.real, cy=centre.imag, r=radius)


def _arrow(start: complex, end: complex, bend: float) -> list[Markup]:
    """A long one bends, to pass by the points between its ends."""
    control = (start + end) / 2 - 1j * bend * (end - start)
    heading = rect(1, phase(end - control))
    tail, tip = start + rect(DOT + 2, phase(control - start)), end - heading * (DOT + 3.5)
    base = tip - 6 * heading
    return [
        tag("path.shaft", d=f"M{_pair(tail)}Q{_pair(control)} {_pair(base)}"),
        _path("head", tip, base + 2.6j * heading, base - 2.6j * heading),
    ]


def _tiles(view: View, grid: _Grid) -> Iterator[Markup]:
    order = view.order
    members: dict[int, list[Point]] = {}
    for point, tile in view.tiles.items():
        members.setdefault(order[tile.major], []).append(point)
    for turn, points in members.items():
        cells = "".join(_box(grid.corner(point), grid.across, grid.down) for point in points)
        yield tag(f"path.tile.shade{(turn - 1) * SHADES // len(order)}", d=cells)
    borders: dict[str, list[str]] = {"minor": [], "major": []}
    for (row, column), tile in view.tiles.items():
        above, before = (row - view.rows.step, column), (row, column - view.columns.step)
        for neighbour, stroke in (above, f"h{grid.across:.1f}"), (before, f"v{grid.down:.1f}"):
            if (other := view.tiles.get(neighbour, tile)) != tile:
                kind = "minor" if other.major == tile.major else "major"
                borders[kind].append(f"M{_pair(grid.corner((row, column)))}{stroke}")
    yield from (tag(f"path.{kind}", d="".join(lines)) for kind, lines in borders.items() if lines)
    for turn, points in members.items():
        if len(points) * grid.across * grid.down >= 500:
            middle = sum(map(grid.centre, points)) / len(points)
            yield _text(turn, middle.real, middle.imag + 4, "turn.middle")


# The roofline


def draw_roofline(roofline: Roofline) -> Markup:
    left, right, top, bottom = 44, WIDTH - 14, 26, HEIGHT - 42
    intensities, speeds = roofline.decades()

    def at(intensity: float, speed: float) -> complex:
        x = (log10(intensity) - intensities[0]) / (len(intensities) - 1)
        y = (log10(speed) - speeds[0]) / (len(speeds) - 1)
        return complex(left + x * (right - left), bottom - y * (bottom - top))

    def on_roof(*places: float) -> list[complex]:
        return [at(place, roofline.speed(place)) for place in places]

    def parts() -> Iterator[Markup]:
        for power in intensities[:: -(-len(intensities) // 7)]:
            x = at(10.0**power, 1).real
            yield _path("grid", complex(x, top), complex(x, bottom))
            yield _text(f"{10.0**power:g}", x, bottom + 16)
        for power in speeds:
            y = at(1, 10.0**power).imag
            yield _path("grid", complex(left, y), complex(right, y))
            yield _text(f"{10.0**power:g}", left - 6, y + 4, "end")
        yield _text("operations a byte →", right, HEIGHT - 6, "name.end")
        yield _text("↑ operations a cycle", 4, 14, "name")
        first, last = 10.0 ** intensities[0], 10.0 ** intensities[-1]
        least, greatest = roofline.least_intensity, roofline.greatest_intensity
        span = on_roof(least, min(max(roofline.ridge, least), greatest), greatest)
        yield _path("band", complex(span[0].real, bottom), *span, complex(span[-1].real, bottom))
        scalar = roofline.scalar_peak
        yield _path("ceiling", at(scalar / roofline.bandwidth, scalar), at(last, scalar))
        yield _text("scalars", right - 2, at(last, scalar).imag + 14, "end")
        yield _path("roof", *on_roof(first, roofline.ridge, last))
        yield _text("vectors", right - 2, at(last, roofline.peak).imag - 9, "end")
        yield _path("span", *span)
        yield tag("circle.hollow", cx=span[0].real, cy=span[0].imag, r=4.5)
        yield tag("circle.focus", cx=span[-1].real, cy=span[-1].imag, r=4.5)

    return _figure("the nest's arithmetic intensity on a roofline", WIDTH, HEIGHT, parts())


# A pipeline


def draw_stages(chart: StageChart) -> Markup:
    """A bar for each operation. The shaded bands are an initiation interval long."""
    left = 56 + 7.3 * min(max((len(bar.name) for bar in chart.bars), default=0), MAX_LABEL)
    unit, pitch, top = min(40, (CHART_WIDTH - left) / chart.cycles), 22, 40
    right, bottom = left + unit * chart.cycles, top + pitch * len(chart.bars)

    def parts() -> Iterator[Markup]:
        yield _text("cycle →", left, 12, "name")
        yield _text("line", 28, top - 8, "end")
        for start in range(0, chart.cycles, 2 * chart.ii) if chart.ii * unit >= 6 else ():
            width = unit * min(chart.ii, chart.cycles - start)
            yield tag("path.stage", d=_box(complex(left + unit * start, top), width, bottom - top))
        for cycle in range(0, chart.cycles, ceil(26 / unit)):
            yield _text(cycle, left + unit * (cycle + 0.5), top - 8)
        for i, bar in enumerate(chart.bars):
            x, y, style = left + unit * bar.start, top + pitch * i, ".limit" * bar.is_limiting
            yield _text(bar.line or "", 28, y + 15, "end")
            yield _text(bar.name, 40, y + 15, f"code{style}")
            width = max(unit * bar.latency - 2, 3.0)
            yield tag(f"rect.bar{style}", x=x + 1.0, y=y + 4, width=float(width), height=14, rx=2)

    label = f"the operations of one iteration, at an initiation interval of {chart.ii}"
    return _figure(label, max(right, left + 50) + 12, bottom + 4, parts())
