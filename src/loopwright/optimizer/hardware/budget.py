"""From a budget of multipliers to a limit on each kind of unit, which every schedule then keeps."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from loopwright.dialects import arith, func
from loopwright.dialects.base import constant_int
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.ir.types import INDEX, Type
from loopwright.targets.fpga import MAX_MULTIPLIERS, MULTIPLIES, Fpga
from loopwright.transforms.loopschedule.budget import set_budget

from .kernel import mnemonic_of
from .timing import runs


def limit_units(function: func.Func, fpga: Fpga) -> None:
    """Apart from multipliers, a function may always have a unit for each op of its source."""
    ops = [op for op in function.walk() if isinstance(op, arith.Elementwise) and not _is_wiring(op)]
    units = {
        mnemonic: max(allowed, count)
        for mnemonic, count in Counter(map(mnemonic_of, ops)).items()
        if (allowed := fpga.units(mnemonic))
    }
    products = [op for op in ops if mnemonic_of(op) in MULTIPLIES]
    budget = min(fpga.multipliers, MAX_MULTIPLIERS)
    set_budget(function, units | _share_out(function, products, budget))


def _share_out(function: func.Func, products: Sequence[Operation], budget: int) -> dict[str, int]:
    """No kind of multiplier can do the work of another. The busiest for its number gets the next.

    A limit is for a mnemonic, so it may be spent on each of the types that it is used with.
    """
    work, types = defaultdict[str, float](float), defaultdict[str, set[Type]](set)
    for op in products:
        work[mnemonic_of(op)] += runs(op)
        types[mnemonic_of(op)].add(op.operands[0].type)
    units, kinds = dict.fromkeys(work, 1), sum(map(len, types.values()))
    if (spare := budget - kinds) < 0:
        message = f"this function needs {kinds} multipliers, one for each kind of product in it"
        raise LoopwrightError(f"{message}, but the budget is {budget}", function.location)
    while affordable := [mnemonic for mnemonic in units if len(types[mnemonic]) <= spare]:
        busiest = max(affordable, key=lambda mnemonic: work[mnemonic] / units[mnemonic])
        units[busiest] += 1
        spare -= len(types[busiest])
    return units


def _is_wiring(op: Operation) -> bool:
    """An index is scaled by shifts and sums."""
    is_by_constant = any(constant_int(operand) is not None for operand in op.operands)
    return is_by_constant and op.results[0].type == INDEX
