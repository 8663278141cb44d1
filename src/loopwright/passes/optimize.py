"""The optimizer as a pass: `-O`."""

from __future__ import annotations

from loopwright.dialects.builtin import Module
from loopwright.optimizer import driver

from .context import Context


def optimize(module: Module, context: Context, threads: int) -> None:
    options = driver.Options(
        threads=threads, fast_math=context.fast_math, pure_unknown_ops=context.pure_unknown_ops
    )
    for remark in driver.optimize(module, options):
        context.remark(remark)
