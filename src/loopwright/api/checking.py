"""Refusing a step when it is taken, rather than at the first call.

A long chain of steps would be checked in quadratic time, so each check goes on from the last one's
nests. That shortcut only ever says yes: a refusal is found again in full, for its message.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopwright.transforms.refusal import ScheduleError
from loopwright.transforms.schedule import Step

from . import cache
from .prepared import COMPILING, Prepared

if TYPE_CHECKING:
    from loopwright.analysis.nest import Nest

MAX_RECENT = 8

_recent: dict[str, list[Nest]] = {}  # what the latest schedules led to, by their keys


def check_last_step(prepared: Prepared) -> None:
    if cache.load(key := prepared.key("is legal")):
        return
    with COMPILING:
        try:
            _recent[key] = _continued(prepared) or _rehearsed(prepared)
        except ScheduleError as error:
            from .advice import with_advice

            raise with_advice(error, prepared) from None
        if len(_recent) > MAX_RECENT:
            del _recent[next(iter(_recent))]
    cache.store(key, b"yes")


def _continued(prepared: Prepared) -> list[Nest] | None:
    from loopwright.optimizer.rehearsal import try_step

    *earlier, step = prepared.recipe.steps or ()
    nests = _recent.get(prepared.following((*earlier,)).key("is legal"))
    return try_step(nests, step) if nests and isinstance(step, Step) else None


def _rehearsed(prepared: Prepared) -> list[Nest]:
    return [record.after for record in prepared.rehearse().nests if record.after]
