"""Explaining a function: what the optimizer did, with figures for the arguments that are known."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from loopwright.report.explanation import Explanation
from loopwright.report.functions import report_function
from loopwright.report.nests import Setting
from loopwright.report.sizes import Given
from loopwright.targets.cpu import host_cpu

from .prepared import COMPILING, Prepared


def explain(prepared: Prepared, arguments: Mapping[int, object]) -> Explanation:
    """Of the entry, and of the module's other functions that have loops.

    `arguments` are the entry's, by position. A shape may stand for an array.
    """
    with COMPILING:
        entry, given = prepared.record(), _sizes_in(arguments)
        others = [record for record in prepared.records() if record.nests and record is not entry]
        cpu, threads = host_cpu(), prepared.threads
        return Explanation(
            report_function(record, Setting(record.function, cpu, threads, facts))
            for record, facts in [(entry, given), *((other, {}) for other in others)]
        )


def _sizes_in(arguments: Mapping[int, object]) -> Given:
    found = {i: x.shape if isinstance(x, np.ndarray) else x for i, x in arguments.items()}
    return {i: size for i, size in found.items() if isinstance(size, int | tuple)}
