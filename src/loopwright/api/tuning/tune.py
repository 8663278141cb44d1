"""Running the search for a given time, and remembering its winner.

It runs in a forked process. So it can be stopped on time in the middle of LLVM or of a slow call,
and leaves behind no machine code and no change to a `memref.global`.
"""

from __future__ import annotations

import os
import pickle
import signal
import warnings
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from math import ceil
from multiprocessing.connection import Connection, Pipe
from numbers import Real
from time import monotonic
from typing import Any

import numpy as np

from loopwright.ir.diagnostics import UsageError
from loopwright.transforms.schedule import Steps

from .. import cache
from ..prepared import Prepared
from .progress import progress_bar
from .search import Standing, search
from .stopwatch import Stopwatch

TICK = 0.1  # seconds between redrawings of the bar
MAX_ALARM = 2**31 - 1


def tune(
    prepared: Prepared, arguments: Sequence[Any], seconds: float, start: float
) -> Steps | None:
    """The winner, or None if there was no time for even one call."""
    if not (isinstance(seconds, Real) and 0 < seconds < float("inf")):
        raise UsageError(f"seconds must be a positive number, not {seconds!r}")
    key = prepared.key("tuned for", *map(_outward, arguments))
    winner: Steps | None = None
    if contents := cache.load(key):
        searched, winner = pickle.loads(contents)
        if searched >= seconds:
            return winner
    first = prepared if winner is None else prepared.following(winner)
    reports = _reports(first, arguments, start + seconds - min(TICK, seconds / 10))  # to tidy up in
    with closing(reports), progress_bar(prepared.source.symbol, seconds) as show:
        standing = None
        for report in reports:
            standing = report or standing
            show(monotonic() - start, standing)
    if standing:
        winner = standing.steps
        cache.store(key, pickle.dumps((seconds, winner)))
    return winner


def _outward(argument: Any) -> object:
    """What of an argument is likely to bear on the choice."""
    if isinstance(argument, np.ndarray):
        return argument.shape, argument.strides
    return None if isinstance(argument, float | np.floating) else int(argument)


def _reports(
    first: Prepared, arguments: Sequence[Any], deadline: float
) -> Generator[Standing | None, None, None]:
    """Each standing as it comes, and None for each tick without one."""
    reader, writer = Pipe(duplex=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # our threads and locks expect a fork
        child = os.fork()
    if not child:
        try:
            _end_at(deadline + 1)
            _search_and_tell(first, arguments, writer)
        finally:
            os._exit(0)
    try:
        writer.close()
        with suppress(EOFError):
            while (left := deadline - monotonic()) > 0:
                report = reader.recv() if reader.poll(min(left, TICK)) else None
                if isinstance(report, BaseException):
                    raise report
                yield report
    finally:
        reader.close()
        with suppress(ProcessLookupError, ChildProcessError):  # SIGCHLD may be ignored
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _end_at(deadline: float) -> None:
    """Even if the parent is no longer there to see to it."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(ceil(min(max(deadline - monotonic(), 1), MAX_ALARM)))


def _search_and_tell(first: Prepared, arguments: Sequence[Any], writer: Connection) -> None:
    try:
        for standing in search(first, Stopwatch(arguments).time):
            writer.send(standing)
    except Exception as error:
        writer.send(error)
