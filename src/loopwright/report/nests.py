"""What there is to say about one nest, as plain text and numbers for any medium to lay out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import islpy as isl

from loopwright.analysis.dependence import Dependence, carried_dependences
from loopwright.analysis.domain import work_limit
from loopwright.analysis.nest import Leaf, Loop, Nest, leaves, loops, walk
from loopwright.ir.core import Value
from loopwright.ir.diagnostics import Location
from loopwright.optimizer.cost import TYPICAL_EXTENT
from loopwright.optimizer.driver import MAX_ISL_OPERATIONS
from loopwright.optimizer.record import NestRecord
from loopwright.targets.cpu import Cpu
from loopwright.transforms.refusal import assignments

from .excerpt import Excerpt, excerpt
from .refusals import account_of, example_of
from .roofline import Roofline, roofline_of
from .space import View, corner_view, tile_view
from .spelling import spell_form, spell_range, spell_statement

T = TypeVar("T")

MODES = {"threads": "on threads", "vector": "in vectors of {}", "jam": "jammed by {}"}


class Row(NamedTuple):
    """A line of a loop tree."""

    depth: int
    is_loop: bool
    name: str
    text: str  # a loop's range, or what a statement does
    tags: tuple[str, ...] = ()


class Verdict(NamedTuple):
    """On one loop of the source."""

    loop: str
    deeds: tuple[str, ...]
    is_independent: bool
    dependence: str  # what it carries, with an example, or that it carries nothing


@dataclass
class NestReport:
    name: str
    source: Excerpt | None
    summary: str
    before: list[Row] = field(default_factory=list)
    after: list[Row] = field(default_factory=list)  # empty if nothing changed
    steps: list[str] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    corner: View | None = None
    tiles: View | None = None
    roofline: Roofline | None = None
    sizes: str = ""  # at which the pictures and the roofline hold


def report_nest(record: NestRecord, cpu: Cpu, known: Callable[[Value], int | None]) -> NestReport:
    """`known` gives the value of a parameter, if the arguments tell it."""
    before, after, count = record.before, record.after, len(record.steps)
    changed = f"changed in {count} step{'s' * (count > 1)}"
    summary = record.excuse.message if record.excuse else changed
    report = NestReport(record.name, excerpt(_places(record)), summary)
    report.refusals = [account_of(error.diagnostic, error.refusal) for error in record.refusals]
    report.refusals += [account_of(mark, None) for mark in record.dropped_marks]
    report.refusals = list(dict.fromkeys(report.refusals))
    if not (before and after):
        return report
    sizes = {value: known(value) or TYPICAL_EXTENT for value in before.parameters.names}
    report.before = _rows(before)
    report.after = _rows(after) if record.steps else []
    report.steps = [str(step) for step in record.steps]
    report.verdicts = [_verdict(record, before, loop) for loop in loops(*before.body)]
    report.corner = _if_quick(lambda: corner_view(before, sizes))
    report.tiles = _if_quick(lambda: tile_view(after, sizes))
    report.roofline = _if_quick(lambda: roofline_of(before, sizes, cpu))
    report.sizes = _spell_sizes(before, sizes)
    return report


def _if_quick(analysis: Callable[[], T]) -> T | None:
    try:
        with work_limit(MAX_ISL_OPERATIONS):
            return analysis()
    except isl.Error:
        return None


def _places(record: NestRecord) -> list[Location | None]:
    group = leaves(*record.before.body) if record.before else []
    notes = record.excuse.notes if record.excuse else ()
    inside = [leaf.statement.location for leaf in group] + [note.location for note in notes]
    return [record.location, *inside]


def _spell_sizes(nest: Nest, sizes: Mapping[Value, int]) -> str:
    bounds = [bound for leaf in leaves(*nest.body) for bound in leaf.outline.bounds]
    used = {value for bound in bounds for value in bound.values()}
    return assignments({value: size for value, size in sizes.items() if value in used})


def _rows(nest: Nest) -> list[Row]:
    return [
        _loop_row(nest, node) if isinstance(node, Loop) else _leaf_row(nest, node)
        for node in walk(nest.body)
    ]


def _leaf_row(nest: Nest, leaf: Leaf) -> Row:
    return Row(nest.depth(leaf), False, leaf.statement.name, spell_statement(leaf.statement))


def _loop_row(nest: Nest, loop: Loop) -> Row:
    range_ = _if_quick(lambda: spell_range(nest, loop)) or "range(...)"
    tags = (*_skew(nest, loop), *_marks(loop))
    return Row(nest.depth(loop), True, loop.name, range_, tags)


def _skew(nest: Nest, loop: Loop) -> Iterator[str]:
    """What a loop counts, where that is not plain from its name."""
    time, *others = {leaf.times[nest.depth(loop)] for leaf in leaves(loop)}
    if not others and not time.as_term and all(isinstance(term, Value) for term in time.terms):
        yield f"counts {spell_form(time)}"


def _marks(loop: Loop) -> Iterator[str]:
    if loop.mode:
        yield MODES[loop.mode.kind].format(loop.mode.width)
    if loop.rewrite:
        yield loop.rewrite.label


def _verdict(record: NestRecord, before: Nest, loop: Loop) -> Verdict:
    deeds = tuple(dict.fromkeys(_deeds(record, loop)))
    if finding := _if_quick(lambda: _finding(before, loop)):
        return Verdict(loop.name, deeds, *finding)
    return Verdict(loop.name, deeds, False, "analysing its dependences takes too long")


def _deeds(record: NestRecord, loop: Loop) -> Iterator[str]:
    """The steps that name the loop or one made from it. Those have its place in the source."""
    assert record.before
    assert record.after
    others = {each.name for each in loops(*record.before.body)} - {loop.name}
    heirs = {each.name for each in loops(*record.after.body) if each.location == loop.location}
    stems = {loop.name} | {name.partition(".")[0] for name in heirs} - others
    for step in record.steps:
        if any(name in stems or name.partition(".")[0] in stems for name in step.names):
            yield step.transformation.__name__


def _finding(nest: Nest, loop: Loop) -> tuple[bool, str]:
    """Whether the iterations are independent and, if not, the most telling dependence."""
    carried = list(carried_dependences(nest, loop))
    if not carried:
        return True, "none: its iterations are independent"
    found = min(carried, key=lambda each: (not each.is_exact, each.kind != "flow"))
    return False, f"{_distance(found, nest.depth(loop))}: {example_of(found)}"


def _distance(found: Dependence, depth: int) -> str:
    if not found.is_exact:
        return f"{found.kind}, not ruled out"
    least, greatest = found.distances[depth]
    more = "" if least == greatest else " or more"
    return f"{found.kind}, at distance {least or 1}{more}"
