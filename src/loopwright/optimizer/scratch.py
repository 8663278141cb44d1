"""Normalization: buffers that iterations merely reuse become private to them."""

from __future__ import annotations

from loopwright.analysis.nest import Loop, leaves, loops
from loopwright.analysis.statement import Store
from loopwright.ir.core import Value
from loopwright.transforms.expand import check_expand, expand

from .plan import Plan


def expand_scratch(plan: Plan) -> None:
    """Expand along the innermost loop that allows it. Storage shrinks back where it can."""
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
