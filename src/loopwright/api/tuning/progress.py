"""The progress bar, on standard error or in a notebook. A pipe or a file gets none."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from .search import Standing


@contextmanager
def progress_bar(name: str, seconds: float) -> Iterator[Callable[[float, Standing | None], None]]:
    """Gives a function to call with the seconds that have passed, and the best schedule so far."""
    console = Console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TextColumn("{task.fields[state]}"),
        console=console,
        auto_refresh=False,  # which would take a thread
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not (console.is_terminal or console.is_jupyter),
    )
    task = bar.add_task(f"tuning {name}", total=seconds, state="")

    def show(elapsed: float, best: Standing | None) -> None:
        bar.update(task, completed=elapsed, state=_describe(best), refresh=True)

    with bar:
        yield show
        bar.update(task, completed=seconds)


def _describe(best: Standing | None) -> str:
    if not best:
        return "compiling"
    return f"{best.timed} timed, best {1000 * best.seconds:.3g} ms ({best.speedup:.2f}x)"
