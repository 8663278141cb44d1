"""The passes that tidy up."""

from __future__ import annotations

from loopwright.analysis.alias import MemoryModel
from loopwright.ir.core import Operation
from loopwright.transforms.canonicalize import canonicalize as canonicalize_in
from loopwright.transforms.cse import cse as cse_in

from .context import Context


def canonicalize(op: Operation, context: Context) -> None:
    canonicalize_in(op)


def cse(op: Operation, context: Context) -> None:
    cse_in(op, MemoryModel(pure_unknown_ops=context.pure_unknown_ops))
