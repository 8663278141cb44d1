"""The section of an explanation that is about one nest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from loopwright.analysis.nest import Nest, leaves, loops
from loopwright.dialects import func
from loopwright.optimizer.record import NestRecord
from loopwright.targets.cpu import Cpu
from loopwright.transforms.refusal import Refusal, ScheduleError, carrying

from .document import Finding, Panel, Prose, Quotes, Section, Shelf, listed, say, shelf
from .effort import if_quick
from .excerpt import excerpt
from .findings import Examination
from .refusals import account_of
from .roofline import Roofline, roofline_of
from .sizes import Given, Sizes, bounding, choose_sizes
from .space import View, corner_view, tile_view
from .spelling import spell_bytes, spell_count, spell_value
from .trees import tree_of
from .verdicts import telling_dependence, verdicts

MAX_REFUSALS = 6

# What it means to the user that an op of this kind cannot be moved.
OBSTACLES = {
    "scf.while": "inside is a loop that ends on a test",
    **dict.fromkeys(["scf.for", "affine.for"], "inside is a loop whose range comes from data"),
    **dict.fromkeys(
        ["scf.if", "affine.if"], "whether a loop inside runs, or how far, depends on data"
    ),
    **dict.fromkeys(["memref.alloc", "memref.alloca"], "each iteration allocates an array"),
}


class Setting(NamedTuple):
    """What a function was compiled for, and what is known of its arguments."""

    function: func.Func
    cpu: Cpu
    threads: int
    given: Given


class NestReport(NamedTuple):
    section: Section
    cycles: float | None  # roughly, in one run of it


def report_nest(record: NestRecord, setting: Setting) -> NestReport:
    before, after = record.before, record.after
    assert before
    assert after
    sizes = if_quick(choose_sizes, before, setting.function, setting.given) or {}
    roofline = if_quick(roofline_of, before, sizes, setting.cpu)
    examination = Examination(after, sizes, setting.cpu, setting.threads)
    findings = if_quick(examination.findings, roofline) or []
    if record.excuse and (record.refusals or not findings):
        findings.append(Finding("note", say("It stays as it is written."), _cause(record)))
    shelves = [*anatomy(record), *pictures(record, sizes, roofline), *reasoning(record)]
    cycles = if_quick(lambda: sum(map(examination.cycles, leaves(*after.body))))
    return NestReport(Section(*heading(record, sizes), findings, shelves), cycles)


def heading(record: NestRecord, sizes: Sizes) -> tuple[Prose, str]:
    nest = record.before
    names = [loop.name for loop in loops(*nest.body)] if nest else []
    place = [f"line {record.location.line}"] if record.location else []
    values = (if_quick(bounding, nest) or []) if nest and sizes else []
    if assumed := ", ".join(sorted(f"{spell_value(each)} = {sizes[each]}" for each in values)):
        place.append(f"figures are for {assumed}")
    return _title(names or [record.name]), "; ".join(place)


def report_unread(records: Sequence[NestRecord], setting: Setting) -> NestReport:
    """On loops, each inside the last, that one obstacle kept from being read as a nest."""
    first, names = records[0], [record.name for record in records]
    verb = "runs as it is" if len(names) == 1 else "run as they are"
    where = ", on one thread" if setting.threads > 1 else ""
    headline = say("{} {} written{}.", listed(names), (verb,), (where,))
    detail = (*_cause(first), " Loops further in are optimized on their own.")
    shelves = [shelf([_source(first)])]
    section = Section(
        _title(names), heading(first, {})[1], [Finding("slow", headline, detail)], shelves
    )
    return NestReport(section, None)


def _title(names: Sequence[str]) -> Prose:
    return say("Loops {}" if len(names) > 1 else "Loop {}", listed(names, 6))


def _cause(record: NestRecord) -> Prose:
    assert record.excuse
    cause = record.excuse.message.partition(": ")[2]
    cause = next((words for op, words in OBSTACLES.items() if f"'{op}'" in cause), cause)
    lines = [f" (line {note.location.line})" for note in record.excuse.notes if note.location]
    return (f"{cause[:1].upper()}{cause[1:]}{''.join(lines[:1])}.",)


def _source(record: NestRecord) -> Panel | None:
    lines = excerpt([record.location])
    return lines and Panel("Source", lines)


def anatomy(record: NestRecord) -> list[Shelf]:
    """The source beside the trees, and the verdict on each loop."""
    before, after = record.before, record.after
    if not (before and after):
        return [shelf([_source(record)])]
    source, old = _source(record), tree_of(before)
    if not record.steps:
        trees = shelf([source], [Panel("Before and after", old)])
    elif len((new := tree_of(after)).rows) > 2 * len(old.rows):  # to even out the columns
        trees = shelf([source, Panel("Before", old)], [Panel("After", new)])
    else:
        trees = shelf([source], [Panel("Before", old), Panel("After", new)])
    table = verdicts(record, before, after)
    return [
        trees,
        shelf([Panel("Loop by loop", table)] * bool(table.rows)),
    ]


def pictures(record: NestRecord, sizes: Sizes, roofline: Roofline | None) -> list[Shelf]:
    corner = if_quick(corner_view, record.before, sizes)
    tiles = if_quick(tile_view, record.after, sizes)
    return [
        shelf(
            [Panel("Dependences", corner, _on_corner(corner)) if corner else None],
            [Panel("Tiles", tiles, _on_tiles(tiles)) if tiles else None],
            [Panel("Roofline", roofline, _on_roofline(roofline)) if roofline else None],
        )
    ]


def _plane(view: View) -> Prose:
    others = ", ".join(f"{name}={number}" for name, number in view.fixed.items())
    where = say(", at {}.", others) if others else (".",)
    return say("The first iterations of {}{}", view.statement, where)


def _on_corner(view: View) -> Prose:
    if not view.arrows:
        return (*_plane(view), " None of these waits for another.")
    return (*_plane(view), " The marked one must follow those that lead to it.")


def _on_tiles(view: View) -> Prose:
    return (*_plane(view), " Tiles are numbered as they run.")


def _on_roofline(roofline: Roofline) -> Prose:
    if roofline.least_intensity >= roofline.ridge:
        verdict = "Arithmetic is the limit."
    elif roofline.greatest_intensity >= roofline.ridge:
        verdict = "Arithmetic is the limit if the cache provides the reuse."
    else:
        verdict = "Memory is the limit, unless the data is in the cache already."
    operations, data = spell_count(roofline.operations), spell_bytes(roofline.distinct_bytes)
    return (f"{operations} operations on {data}; an estimate, for one core. {verdict}",)


def reasoning(record: NestRecord) -> list[Shelf]:
    """The steps that were refused, and those that were taken."""
    errors = [error for error in record.refusals if _is_about_the_source(error)][:MAX_REFUSALS]
    refused = [if_quick(_account, record.before, error) for error in errors]
    refused += [account_of(mark, None) for mark in record.dropped_marks[:MAX_REFUSALS]]
    texts = list(dict.fromkeys(filter(None, refused)))
    steps = "\n".join(f".{step}" for step in record.steps)
    panels = [
        Panel("Steps that were refused", Quotes(texts), is_folded=True) if texts else None,
        Panel("Steps that were taken", Quotes([steps]), is_folded=True) if steps else None,
    ]
    return [shelf([panel]) for panel in panels]


def _is_about_the_source(error: ScheduleError) -> bool:
    """Rather than about a copy that an earlier step made, whose loops the user never named."""
    found = error.refusal.dependence
    ends = (found.source, found.target) if found else ()
    return all(iterator.name for leaf in ends for iterator in leaf.domain.iterators)


def _account(before: Nest, error: ScheduleError) -> str:
    """A check stops at the first dependence in its way. We show the one that tells most."""
    refusal: Refusal = error.refusal
    for loop in loops(*before.body) if refusal.dependence else ():
        assert refusal.dependence
        if refusal.cause == carrying(refusal.dependence, loop.name, None).cause:
            found = telling_dependence(before, loop)
            refusal = replace(refusal, dependence=found or refusal.dependence)
    return account_of(error.diagnostic, refusal)
