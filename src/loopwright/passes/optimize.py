"""The optimizer as a pass: `-O`."""

from __future__ import annotations

from typing import Literal

from loopwright.dialects.builtin import Module
from loopwright.optimizer import driver
from loopwright.targets.fpga import DEFAULT_MULTIPLIERS, Fpga
from loopwright.targets.operators import read_library

from .context import Context


def optimize(
    module: Module,
    context: Context,
    threads: int,
    target: Literal["cpu", "fpga"],
    multipliers: int | None,
    library: str | None,
) -> None:
    fpga = Fpga(multipliers or DEFAULT_MULTIPLIERS, read_library(library))
    options = driver.Options(
        threads=threads,
        fast_math=context.fast_math,
        pure_unknown_ops=context.pure_unknown_ops,
        fpga=fpga if target == "fpga" else None,
    )
    for remark in driver.optimize(module, options):
        context.remark(remark)
