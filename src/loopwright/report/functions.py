"""The explanation of a function that was compiled for a CPU."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from loopwright.dialects import func, scf
from loopwright.ir.diagnostics import Location
from loopwright.optimizer.record import FunctionRecord

from .document import Document, Finding, Panel, Prose, Section, Table, say, shelf
from .excerpt import excerpt
from .nests import NestReport, Setting, report_nest

MAX_NESTS = 50


def report_function(record: FunctionRecord, setting: Setting) -> Document:
    reports = [report_nest(nest, setting) for nest in record.nests[:MAX_NESTS]]
    places = [nest.location for nest in record.nests]
    sections = [*zip(places, (report.section for report in reports), strict=False)]
    sections += list(_while_loops(record.function))[:MAX_NESTS]
    sections.sort(key=lambda each: each[0].offset if each[0] else 0)
    findings = [
        Finding("note", (_sentence(split.message),), _at(split.location))
        for split in record.splits[:MAX_NESTS]
    ]
    if len(record.nests) > MAX_NESTS:
        headline = say("Only the first {} of {} nests are shown.", MAX_NESTS, len(record.nests))
        findings.append(Finding("note", headline))
    if not sections:
        findings.append(Finding("note", say("It has no loops.")))
    shelves = [shelf([Panel("Where the time goes", _shares(reports))])] * (len(reports) > 1)
    overview = [Section(("Overview",), "", findings, shelves)] if findings or shelves else []
    cpu, threads = setting.cpu, "1 thread" if setting.threads == 1 else f"{setting.threads} threads"
    machine = (
        f"for {threads}, {cpu.vector_bytes * 8}-bit vectors and {cpu.l2 // 1024} KiB of L2 cache"
    )
    return titled(record.function, machine, [*overview, *(section for _, section in sections)])


def titled(function: func.Func, machine: str, sections: Sequence[Section]) -> Document:
    place = function.location
    where = f"{place.source.name}:{place.line}, " if place else ""
    return Document(function.symbol, f"{where}{machine}", sections)


def _sentence(message: str) -> str:
    return f"{message[:1].upper()}{message[1:]}."


def _at(place: Location | None) -> Prose:
    return (f"(line {place.line})",) if place else ()


def _shares(reports: Sequence[NestReport]) -> Table:
    """How often a nest runs inside a loop that we could not read is not known."""
    cycles = [report.cycles or 0 for report in reports]
    total = sum(cycles) if all(report.cycles is not None for report in reports) else 0
    rows = [
        [
            section.title,
            (section.remark.partition(";")[0],),
            (f"{part / total:.0%}" if total else "not known",),
            section.findings[0].headline if section.findings else (),
        ]
        for (section, _), part in zip(reports, cycles, strict=True)
    ]
    return Table(["Nest", "Place", "Rough share", "What matters most"], rows)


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
