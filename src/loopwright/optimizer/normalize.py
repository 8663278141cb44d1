"""Normalization: the many ways to write a computation become one."""

from __future__ import annotations

from loopwright.analysis.alias import MemoryModel, is_allocation
from loopwright.analysis.nest import Loop, leaves, loops
from loopwright.analysis.statement import Store
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import MemRefType
from loopwright.transforms.dead_code import remove_dead_code
from loopwright.transforms.expand import check_expand, expand
from loopwright.transforms.hoist import hoist_invariants
from loopwright.transforms.min_max import recognize_min_max
from loopwright.transforms.reduction_steps import normalize_reduction_steps
from loopwright.transforms.scalar_replace import replace_scalars

from .plan import Plan


def normalize(function: Operation, memory: MemoryModel) -> None:
    """What is done to a whole function, before its nests are read."""
    hoist_invariants(function)
    recognize_min_max(function)
    if variables := {
        value for op in function.walk() for value in op.results if _is_variable(value)
    }:
        replace_scalars(function, memory, only=variables)
        remove_dead_code(function)
    normalize_reduction_steps(function)


def _is_variable(value: Value) -> bool:
    return is_allocation(value) and isinstance(value.type, MemRefType) and not value.type.shape


def expand_scratch(plan: Plan) -> None:
    """Buffers that iterations merely reuse become private to them, as far in as they can."""
    for name in [loop.name for loop in reversed(loops(*plan.nest.body))]:
        for buffer, statement in _candidates(plan, plan.nest.loop(name)).items():
            if not check_expand(plan.nest, plan.nest.loop(name), buffer):
                plan.apply(expand, name, statement)


def _candidates(plan: Plan, loop: Loop) -> dict[Value, str]:
    """Buffers that every iteration first writes, at the same places, and then reads."""
    depth, read = plan.nest.depth(loop), set[object]()
    written: dict[Value, str] = {}
    for leaf in leaves(loop):
        read.update(access.buffer for access in leaf.statement.accesses if not access.is_write)
        store = leaf.statement.roots[0]
        if not isinstance(store, Store) or not isinstance(buffer := store.access.buffer, Value):
            continue
        if buffer not in read and all(leaf.slope(f, depth) == 0 for f in store.access.forms):
            written.setdefault(buffer, leaf.statement.name)
    return {buffer: statement for buffer, statement in written.items() if buffer in read}
