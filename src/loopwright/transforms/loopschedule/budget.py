"""A function's own limits on units, which travel with it as an attribute.

func.func @f(...) attributes {loopwright.units = {mulf = 64 : i64}}
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from loopwright.ir.attributes import DictionaryAttr, IntegerAttr
from loopwright.ir.core import Operation
from loopwright.targets.operators import OperatorLibrary

UNITS = "loopwright.units"


def set_budget(function: Operation, units: Mapping[str, int]) -> None:
    if units:
        entries = tuple((name, IntegerAttr(count)) for name, count in sorted(units.items()))
        function.attributes[UNITS] = DictionaryAttr(entries)


def within_budget(library: OperatorLibrary, op: Operation) -> OperatorLibrary:
    """The library, with the limits of the function that `op` is or is in, where they are lower."""
    owner = next((each for each in (op, *op.ancestors()) if UNITS in each.attributes), None)
    if owner is None:
        return library
    circuits, resources = dict(library.circuits), dict(library.resources)
    budget, fault = owner.attributes[UNITS], f"needs '{UNITS}' to be like {{mulf = 4}}"
    if not isinstance(budget, DictionaryAttr):
        raise owner.error(fault)
    for mnemonic, count in budget.entries:
        if mnemonic not in circuits or not isinstance(count, IntegerAttr) or count.value < 1:
            raise owner.error(fault)
        uses = dict.fromkeys((mnemonic, *circuits[mnemonic].uses))
        circuits[mnemonic] = circuits[mnemonic]._replace(uses=tuple(uses))
        resources[mnemonic] = min(count.value, resources.get(mnemonic, count.value))
    return replace(library, circuits=circuits, resources=resources)
