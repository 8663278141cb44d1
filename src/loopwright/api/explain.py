"""Explaining a function: what the optimizer did, with figures for the arguments that are known."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from loopwright.optimizer.driver import compile_module
from loopwright.optimizer.record import FunctionRecord
from loopwright.report.explanation import Explanation
from loopwright.report.functions import report_function
from loopwright.report.nests import Setting
from loopwright.report.sizes import Given
from loopwright.targets.cpu import host_cpu
from loopwright.transforms.schedule import Directive, replay

from .prepared import COMPILING, Prepared


def explain(prepared: Prepared, arguments: Mapping[int, object]) -> Explanation:
    """Of the entry, and of the module's other functions that have loops.

    `arguments` are the entry's, by position. A shape may stand for an array.
    """
    with COMPILING:
        records, given = _readable_records(prepared), _sizes_in(arguments)
        entry = next(each for each in records if each.function.symbol == prepared.source.symbol)
        others = [record for record in records if record.nests and record is not entry]
        cpu, threads = host_cpu(), prepared.threads
        return Explanation(
            report_function(record, Setting(record.function, cpu, threads, facts))
            for record, facts in [(entry, given), *((other, {}) for other in others)]
        )


def _readable_records(prepared: Prepared) -> list[FunctionRecord]:
    """Generating loops destroys the ops that a nest was read from, so we plan once more, without.

    What came to nothing when the loops were generated is then taken back.
    """
    nests = (nest for record in prepared.records() for nest in record.nests)
    outcomes = {(nest.name, nest.location): nest for nest in nests}
    options = prepared.options()
    rest = [Directive.OPTIMIZE] if prepared.recipe.optimize else []
    schedules = {record.function.symbol: rest for record in prepared.records()}
    options = replace(options, schedules={**schedules, **options.schedules})
    records = compile_module(prepared.input(), options, is_trial=True)
    for nest in (nest for record in records for nest in record.nests):
        if not (nest.before and nest.steps and (real := outcomes.get((nest.name, nest.location)))):
            continue
        nest.dropped_marks, nest.excuse = real.dropped_marks, real.excuse
        nest.steps = [step for step in real.steps if step not in real.idle_steps]
        if real.excuse or real.idle_steps:
            nest.after = replay(nest.before, nest.steps)
    return records


def _sizes_in(arguments: Mapping[int, object]) -> Given:
    found = {i: x.shape if isinstance(x, np.ndarray) else x for i, x in arguments.items()}
    return {i: size for i, size in found.items() if isinstance(size, int | tuple)}
