"""The explanation of a function that was compiled for a CPU."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from loopwright.dialects import affine, func, scf
from loopwright.ir.diagnostics import Diagnostic, Location
from loopwright.optimizer.record import FunctionRecord, NestRecord

from .document import Document, Finding, Panel, Prose, Section, Table, say, shelf
from .excerpt import excerpt
from .nests import NestReport, Setting, report_nest, report_unread

MAX_NESTS = 50


def report_function(record: FunctionRecord, setting: Setting) -> Document:
    groups = [list(group) for _, group in groupby(record.nests, key=_obstacle)]
    on_threads, reports = _places_on_threads(record), []
    for group in groups[:MAX_NESTS]:
        # Inside a loop that threads share, there are no more to be had.
        local = setting._replace(threads=1) if group[0].location in on_threads else setting
        is_nest = group[0].before
        reports.append(report_nest(group[0], local) if is_nest else report_unread(group, local))
    placed = [
        (group[0].location, each.section) for group, each in zip(groups, reports, strict=False)
    ]
    placed += islice(_while_loops(record.function), MAX_NESTS)
    placed.sort(key=lambda each: each[0].offset if each[0] else 0)
    notes = []
    if len(groups) > MAX_NESTS:
        notes.append(Finding("note", say("Only {} of {} nests are shown.", MAX_NESTS, len(groups))))
    if not placed:
        notes.append(Finding("note", say("It has no loops.")))
    panels = (
        _shares(reports),
        remarks_panel("Boundary conditions, split off first", record.splits),
        remarks_panel("Irregular loops on threads", record.shared),
    )
    shelves = [shelf([panel]) for panel in panels if panel]
    overview = [Section(("Overview",), "", notes, shelves)] if notes or shelves else []
    return titled(record.function, _machine(setting), [*overview, *(each for _, each in placed)])


def _places_on_threads(record: FunctionRecord) -> set[Location | None]:
    shared = {remark.location for remark in record.shared}
    loops = (op for op in record.function.walk() if isinstance(op, affine.Parallel))
    return {op.location for loop in loops if loop.location in shared for op in loop.walk()}


def _obstacle(nest: NestRecord) -> object:
    """The same for loops that were left alone for one op inside them all."""
    notes = nest.excuse.notes if nest.excuse and not nest.before else ()
    return notes[0].location if notes else id(nest)


def _machine(setting: Setting) -> str:
    cpu, threads = setting.cpu, f"{setting.threads} thread{'s' * (setting.threads > 1)}"
    return f"for {threads}, {cpu.vector_bytes * 8}-bit vectors and {cpu.l2 // 1024} KiB of L2 cache"


def titled(function: func.Func, machine: str, sections: Sequence[Section]) -> Document:
    place = function.location
    where = f"{place.source.name}:{place.line}, " if place else ""
    return Document(function.symbol, f"{where}{machine}", sections)


def remarks_panel(title: str, remarks: Sequence[Diagnostic]) -> Panel | None:
    def row(remark: Diagnostic) -> list[Prose]:
        text = "; ".join(line.strip() for line in remark.message.splitlines())
        place = f"line {remark.location.line}" if remark.location else ""
        return [(place,), (f"{text[:1].upper()}{text[1:]}.",)]

    rows = list(map(row, remarks[:MAX_NESTS]))
    return Panel(title, Table(["Place", "What was done"], rows, is_wordy=True)) if rows else None


def _shares(reports: Sequence[NestReport]) -> Panel | None:
    """None if any nest could not be read, as the loops inside it run we know not how often."""
    total = sum(report.cycles or 0 for report in reports)
    if len(reports) < 2 or not total or any(report.cycles is None for report in reports):
        return None
    rows = [
        [
            section.title,
            (section.remark.partition(";")[0],),
            (f"{(cycles or 0) / total:.0%}",),
            section.findings[0].headline if section.findings else (),
        ]
        for section, cycles in reports
    ]
    header = ["Nest", "Place", "Share", "What matters most"]
    return Panel("Where the time goes, roughly", Table(header, rows, is_wordy=True))


def _while_loops(function: func.Func) -> Iterator[tuple[Location, Section]]:
    """They are no nests, so the optimizer has no record of them."""
    places = (op.location for op in function.walk() if isinstance(op, scf.While))
    for place in dict.fromkeys(filter(None, places)):
        finding = Finding(
            "slow",
            say("It runs one iteration at a time."),
            say("When it will end is not known ahead, as with any {} or {}.", "while", "break"),
        )
        lines = excerpt([place])
        shelves = [shelf([lines and Panel("Source", lines)])]
        yield place, Section(("A loop with a test",), f"line {place.line}", [finding], shelves)
