"""The passes that take conditions out of loops."""

from __future__ import annotations

from loopwright.ir.core import Operation
from loopwright.transforms.split.split import Policy, split_loops
from loopwright.transforms.split.unswitch import unswitch_loops

from .context import Context


def split(op: Operation, context: Context, split_threshold: int, extended: bool) -> None:
    done, refused = split_loops(op, Policy(split_threshold, extended))
    for remark in *done, *refused:
        context.remark(remark)


def unswitch(op: Operation, context: Context) -> None:
    for remark in unswitch_loops(op):
        context.remark(remark)
