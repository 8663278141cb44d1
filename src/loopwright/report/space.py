"""Slices through a nest's iteration space: a corner with its dependences, and the tiles."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import NamedTuple

import islpy as isl

from loopwright.analysis.dependence import Dependence, dependences
from loopwright.analysis.domain import SET
from loopwright.analysis.nest import Leaf, Nest, leaves
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear, Quotient

from .sizes import Sizes, at_sizes, length, span, volume, within

CORNER = 8  # iterations along each side of the close view
SAMPLES = 36  # along each side of the view of the tiles
MAX_PLANES = 3  # that are tried for it
TILES_SHOWN = 3  # of the largest, along each side

ARROWS = {"flow": "hands on a value", "reuse": "reuses memory", "possible": "may collide"}

Point = tuple[int, int]  # along the rows' loop, and along the columns'


class Tile(NamedTuple):
    """The times of the loops over tiles, at a point."""

    major: tuple[int, ...] = ()  # of the first loop to cut each axis
    minor: tuple[int, ...] = ()  # of those that cut these tiles further


class Arrow(NamedTuple):
    source: Point
    target: Point
    kind: str  # a key of ARROWS


@dataclass(frozen=True)
class View:
    """The iterations of one statement along two of its loops. The others stand still."""

    statement: str
    names: tuple[str, str]
    rows: range
    columns: range
    fixed: Mapping[str, int]
    tiles: Mapping[Point, Tile]  # for each point at which the statement runs
    arrows: Sequence[Arrow] = ()
    tile_sizes: tuple[int, int] = (0, 0)  # of the largest tiles, down and across

    @property
    def focus(self) -> Point | None:
        """The point whose arrows say the most, and of those the most central."""
        middle = self.rows[len(self.rows) // 2], self.columns[len(self.columns) // 2]

        def merit(point: Point) -> tuple[int, int]:
            count = sum(arrow.target == point for arrow in self.arrows)
            return count, -abs(point[0] - middle[0]) - abs(point[1] - middle[1])

        return max(sorted({arrow.target for arrow in self.arrows}), key=merit, default=None)

    @property
    def focused(self) -> list[Arrow]:
        focus = self.focus
        return [arrow for arrow in self.arrows if arrow.target == focus]

    @property
    def is_tiled(self) -> bool:
        return any(tile.major for tile in self.tiles.values())

    @property
    def order(self) -> dict[tuple[int, ...], int]:
        """From 1, the turn of each of the largest tiles."""
        return {tile: n for n, tile in enumerate(sorted({t.major for t in self.tiles.values()}), 1)}


def corner_view(nest: Nest, sizes: Sizes) -> View | None:
    """The first few iterations of the busiest statement, along the loops that dependences cross."""
    if not (slicer := _Slicer.of_busiest(nest, sizes)):
        return None
    points = slicer.points
    for axis in range(points.dim(SET)):
        points = within(points, axis, span(points, axis)[:CORNER])
    found = list(dependences(nest, leaves(*nest.body), [slicer.leaf]))
    views = [slicer.corner(points, plane, found) for plane in slicer.planes()]
    return max(views, key=_variety)


def tile_view(after: Nest, sizes: Sizes) -> View | None:
    """The first few tiles of the busiest statement, if it has any."""
    if not (slicer := _Slicer.of_busiest(after, sizes)):
        return None
    planes = sorted(slicer.planes(), key=lambda plane: -len(slicer.tile_forms(plane)))
    views = [slicer.overview(plane) for plane in planes[:MAX_PLANES] if slicer.tile_forms(plane)]
    cut = [view for view in views if len(view.order) > 1]
    return max(cut, key=lambda view: min(len(view.order), TILES_SHOWN**2), default=None)


def _variety(view: View) -> int:
    """In how many directions values are handed on."""
    flows = [arrow for arrow in view.arrows if arrow.kind == "flow"]
    return len({(target[0] - source[0], target[1] - source[1]) for source, target, _ in flows})


@dataclass(frozen=True)
class _Slicer:
    """A plane is the axes of two of the leaf's iterators, or of its only one."""

    nest: Nest
    leaf: Leaf
    sizes: Sizes

    @staticmethod
    def of_busiest(nest: Nest, sizes: Sizes) -> _Slicer | None:
        slicers = [_Slicer(nest, leaf, sizes) for leaf in leaves(*nest.body)]
        running = [each for each in slicers if each.iterators and volume(each.points)]
        return max(running, key=lambda each: volume(each.points), default=None)

    @property
    def iterators(self) -> tuple[Value, ...]:
        return self.leaf.domain.iterators

    @property
    def points(self) -> isl.Set:
        return at_sizes(self.leaf.domain.points, self.nest.parameters, self.sizes)

    def planes(self) -> list[tuple[int, ...]]:
        """The innermost first."""
        axes = range(len(self.iterators))
        return sorted(combinations(axes, min(2, len(axes))), reverse=True)

    def corner(self, points: isl.Set, plane: Sequence[int], found: Sequence[Dependence]) -> View:
        section, fixed = self._section(points, plane)
        inside = {_on(plane, point) for point in _enumerate(section)}
        arrows = {
            (arrow.source, arrow.target): arrow
            for each in sorted(found, key=lambda each: each.is_exact and each.kind == "flow")
            for arrow in self._arrows(each, section, plane)
        }
        shown = sorted(arrows.values())
        ranges = [span(section, axis) for axis in plane]
        return self._view(plane, ranges, fixed, dict.fromkeys(inside, Tile()), shown)

    def _arrows(self, found: Dependence, section: isl.Set, plane: Sequence[int]) -> Iterator[Arrow]:
        """To each point from the last that it waits for. Other statements as deep stand in line."""
        if len(found.source.times) != len(self.iterators):
            return
        kind = "possible" if not found.is_exact else "flow" if found.kind == "flow" else "reuse"
        pairs = at_sizes(found.pairs.reverse().wrap(), self.nest.parameters, self.sizes).unwrap()
        for pair in _enumerate(
            pairs.intersect_domain(section).intersect_range(section).lexmax().wrap()
        ):
            target, source = pair[: len(self.iterators)], pair[len(self.iterators) :]
            if source != target:
                yield Arrow(_on(plane, source), _on(plane, target), kind)

    def tile_forms(self, plane: Sequence[int]) -> list[Linear]:
        """The times of the loops over tiles that cut through a plane."""
        moving = {self.iterators[axis] for axis in plane}
        return [
            time
            for time in self.leaf.times
            if all(isinstance(term, Quotient) for term in time.terms)
            and not moving.isdisjoint(time.values())
        ]

    def overview(self, plane: Sequence[int]) -> View:
        section, fixed = self._section(self.points, plane)
        forms = self.tile_forms(plane)
        iterators = [self.iterators[axis] for axis in plane]
        longest = [
            max((n for f in forms for n in _tile_sizes(f, it)), default=0) for it in iterators
        ]
        ranges = []
        for axis, size in zip(plane, longest, strict=True):
            ranges.append(_samples(span(section, axis), size))
            section = within(section, axis, ranges[-1])
        firsts = {next((f for f in forms if each in f.values()), None) for each in iterators}
        major = [form for form in forms if form in firsts]
        spacing = dict(zip(iterators, (values.step for values in ranges), strict=True))
        minor = [form for form in forms if form not in firsts and _is_visible(form, spacing)]
        known = {**self.sizes, **{self.iterators[axis]: at for axis, at in fixed.items()}}
        tiles = {}
        for place in product(*ranges):
            probe = section
            for axis, at in zip(plane, place, strict=True):
                probe, known[self.iterators[axis]] = within(probe, axis, range(at, at + 1)), at
            if not probe.is_empty():
                numbers = {value: Linear.of(number) for value, number in known.items()}
                times = ((*(f.substitute(numbers).constant for f in fs),) for fs in (major, minor))
                tiles[_on(range(len(place)), place)] = Tile(*times)
        sizes = _on(range(len(plane)), longest)
        return replace(self._view(plane, ranges, fixed, tiles), tile_sizes=sizes)

    def _section(self, points: isl.Set, plane: Sequence[int]) -> tuple[isl.Set, dict[int, int]]:
        """The other iterators stand where they leave the most of the plane."""
        fixed = {}
        for axis in range(len(self.iterators)):
            if axis not in plane:
                values = span(points, axis)
                choices = values[0], values[length(values) // 2], values[-1]
                cuts = {at: within(points, axis, range(at, at + 1)) for at in choices}
                fixed[axis] = max(cuts, key=lambda at: volume(cuts[at]))
                points = cuts[fixed[axis]]
        return points, fixed

    def _view(
        self,
        plane: Sequence[int],
        ranges: Sequence[range],
        fixed: Mapping[int, int],
        tiles: Mapping[Point, Tile],
        arrows: Sequence[Arrow] = (),
    ) -> View:
        names = [iterator.name or "?" for iterator in self.iterators]
        down, across = ["", *(names[axis] for axis in plane)][-2:]
        rows, columns = [range(1), *ranges][-2:]
        others = {names[axis]: at for axis, at in fixed.items()}
        return View(self.leaf.statement.name, (down, across), rows, columns, others, tiles, arrows)


def _on(plane: Sequence[int], point: Sequence[int]) -> Point:
    row, column = [0, *(point[axis] for axis in plane)][-2:]
    return row, column


def _samples(values: range, tile_size: int) -> range:
    """Evenly spaced, over the first few tiles along an iterator."""
    end = values[0] + SAMPLES // 2 * values.step
    if tile_size:
        end = (values[0] // tile_size + max(TILES_SHOWN, SAMPLES // 3 // tile_size)) * tile_size
    shown = range(values.start, min(values.stop, end), values.step)
    return shown[:: -(-length(shown) // SAMPLES)]


def _tile_sizes(form: Linear, iterator: Value) -> list[int]:
    quotients = [term for term in form.terms if isinstance(term, Quotient)]
    return [term.divisor for term in quotients if iterator in term.dividend.values()]


def _is_visible(form: Linear, spacing: Mapping[Value, int]) -> bool:
    """Whether samples so far apart show its tiles, rather than a pattern of their own."""
    return all(size >= 2 * gap for it, gap in spacing.items() for size in _tile_sizes(form, it))


def _enumerate(points: isl.Set) -> list[tuple[int, ...]]:
    axes, found = range(points.dim(SET)), list[isl.Point]()
    points.foreach_point(found.append)
    return [tuple(p.get_coordinate_val(SET, axis).to_python() for axis in axes) for p in found]
