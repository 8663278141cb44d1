"""A function's loops and statements, under the names that steps know them by."""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.optimizer.record import FunctionRecord, NestRecord

from .trees import rows_of


class Outline(str):
    """Text that shows as itself at a prompt."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def outline(record: FunctionRecord) -> Outline:
    return Outline("\n".join(line for nest in record.nests for line in _lines(nest)))


def _lines(nest: NestRecord) -> Iterator[str]:
    if not nest.after:
        assert nest.excuse
        yield f"# {nest.name} takes no steps: {nest.excuse.message.partition(': ')[2]}"
        return
    for row in rows_of(nest.after):
        text = f"for {row.name} in {row.text}:" if row.is_loop else f"{row.name}: {row.text}"
        yield "    " * row.depth + text + (f"  # {', '.join(row.tags)}" if row.tags else "")
