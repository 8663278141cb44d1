"""Hill climbing: time the neighbours of the best schedule, and move to any that is faster."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, zip_longest
from typing import NamedTuple

from loopwright.backends.native.kernel import Kernel
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.transforms.schedule import Steps

from ..prepared import Prepared
from .moves import neighbours

MARGIN = 0.97  # a smaller gain may be noise
REMATCHES = 3

Timer = Callable[[Kernel], float]


class Standing(NamedTuple):
    """The best schedule so far."""

    steps: Steps
    seconds: float
    speedup: float  # over the first
    timed: int  # how many schedules


def search(start: Prepared, time: Timer) -> Iterator[Standing]:
    """The standing after each timing, until no neighbour is left."""
    champion = start.kernel()
    best = Standing(start.record().steps, time(champion), 1, 1)
    seen = {repr(best.steps)}
    yield best
    pending = _candidates(start, best.steps)
    while (steps := next(pending, None)) is not None:
        if repr(steps) in seen:
            continue
        seen.add(repr(steps))
        try:
            challenger = start.following(steps).kernel()
        except LoopwrightError:
            continue
        best = best._replace(timed=best.timed + 1)
        if (seconds := time(challenger)) < best.seconds / MARGIN:
            # Take turns, as the machine's load may have changed since the champion was timed.
            rounds = [(time(champion), time(challenger)) for _ in range(REMATCHES)]
            old, seconds = map(min, zip(*rounds, strict=True))
            best = best._replace(seconds=old)
            if seconds < old * MARGIN:
                best = Standing(steps, seconds, best.speedup * old / seconds, best.timed)
                champion, pending = challenger, _candidates(start, steps)
        yield best


def _candidates(start: Prepared, steps: Steps) -> Iterator[Steps]:
    """One change to each size comes first. The plain function may take long, so it comes next."""
    rounds = (
        [each for each in round_ if each is not None] for round_ in zip_longest(*neighbours(steps))
    )
    yield from next(rounds, [])
    yield ()
    yield from chain.from_iterable(rounds)
