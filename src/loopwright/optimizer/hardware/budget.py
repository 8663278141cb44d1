"""Sharing the budget among the kinds of multiplier, as none can do the work of another."""

from __future__ import annotations

from collections import defaultdict

from loopwright.dialects import func
from loopwright.dialects.base import constant_int
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.ir.types import INDEX, Type
from loopwright.targets.fpga import MULTIPLIES, Fpga
from loopwright.transforms.loopschedule.budget import set_budget

from .timing import runs


def share_out_multipliers(function: func.Func, fpga: Fpga) -> None:
    """Mark the function with a limit for each kind. The busiest for its units gets the next one.

    A limit is for a mnemonic, so it may be spent on each of the types that it is used with.
    """
    work, types = defaultdict[str, float](float), defaultdict[str, set[Type]](set)
    for op in filter(_needs_multiplier, function.walk()):
        mnemonic = op.name.partition(".")[2]
        work[mnemonic] += runs(op)
        types[mnemonic].add(op.operands[0].type)
    units = dict.fromkeys(work, 1)
    if (spare := fpga.multipliers - sum(map(len, types.values()))) < 0:
        kinds = fpga.multipliers - spare
        message = f"this function needs {kinds} multipliers, one for each kind of product in it"
        raise LoopwrightError(f"{message}, but the budget is {fpga.multipliers}", function.location)
    while affordable := [mnemonic for mnemonic in units if len(types[mnemonic]) <= spare]:
        busiest = max(affordable, key=lambda mnemonic: work[mnemonic] / units[mnemonic])
        units[busiest] += 1
        spare -= len(types[busiest])
    set_budget(function, units)


def _needs_multiplier(op: Operation) -> bool:
    """An index is scaled by shifts and sums."""
    if op.name.partition(".")[2] not in MULTIPLIES:
        return False
    is_scaled = any(constant_int(operand) is not None for operand in op.operands)
    return not (is_scaled and op.results[0].type == INDEX)
