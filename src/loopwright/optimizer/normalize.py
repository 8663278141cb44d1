"""Normalization: the many ways to write a computation become one."""

from __future__ import annotations

from collections.abc import Container, Sequence

from loopwright.analysis.alias import MemoryModel, is_variable
from loopwright.analysis.dependence import carried_dependences
from loopwright.analysis.forms import Forms
from loopwright.analysis.nest import Leaf, Loop, leaves, loops
from loopwright.analysis.statement import Store
from loopwright.dialects.base import MemoryAccess
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation, Value
from loopwright.transforms.delinearize import delinearize
from loopwright.transforms.expand import check_expand, expand
from loopwright.transforms.hoist import hoist_invariants
from loopwright.transforms.min_max import recognize_min_max
from loopwright.transforms.narrow_floats import narrow_floats
from loopwright.transforms.reduction_steps import normalize_reduction_steps
from loopwright.transforms.reindex import reindex
from loopwright.transforms.variables import promote_variables
from loopwright.transforms.widen_indices import loaded_by, widen_indices

from . import cost
from .cost import Walk
from .plan import Plan


def normalize(function: Operation, memory: MemoryModel, *, is_circuit: bool = False) -> None:
    """What is done to a whole function, before its nests are read."""
    hoist_invariants(function)
    promote_variables(function, memory)
    widen_indices(function, memory)
    if not is_circuit:  # a view of a RAM has constant strides
        delinearize(function)
    hoist_invariants(function)
    recognize_min_max(function)
    narrow_floats(function)
    normalize_reduction_steps(function)


def find_loaded_offset(source: Sequence[Operation]) -> Operation | None:
    """An access such as `A[start[i] + j]`, which is affine in a part of the nest but not in all."""
    forms = Forms()
    for op in (op for root in source for op in root.walk() if isinstance(op, MemoryAccess)):
        loop = next((outer for outer in op.ancestors() if isinstance(outer, ForLoop)), None)
        for form in filter(None, map(forms.expand, op.subscripts)):
            others = [value for value in form.values() if loop and value is not loop.iv]
            if loop and loop.iv in form.values() and not any(map(loop.defines, others)):
                loads = filter(None, map(loaded_by, others))
                if any(root.contains(load) for load in loads for root in source):
                    return op
    return None


def gather_scatters(plan: Plan) -> None:
    """`C[i + j] += ...` is a convolution like any other, once a loop counts its elements."""
    for loop in plan.innermost_loops():
        leaf, *others = leaves(loop)
        if not others and (pairs := _scattering_pairs(leaf)):
            with plan.attempt():
                _gather(plan, leaf.statement.name, pairs)


def _scattering_pairs(leaf: Leaf) -> list[list[int]]:
    """If a statement updates `C[i + j]`, the depths of `i` and `j`, for each axis like that."""
    store = leaf.statement.roots[0]
    if not isinstance(store, Store) or not store.access.is_exact:
        return []
    own = store.access
    places = [each.coordinates for each in leaf.statement.accesses if each.buffer is own.buffer]
    if places != [own.coordinates] * 2:  # one load and the store
        return []
    pairs = []
    for form in own.forms:
        slopes = [leaf.slope(form, depth) for depth in range(len(leaf.times))]
        if [slope for slope in slopes if slope != 0] == [1, 1]:
            pairs.append([depth for depth, slope in enumerate(slopes) if slope])
    are_apart = len({depth for pair in pairs for depth in pair}) == 2 * len(pairs)
    return pairs if are_apart else []


def _gather(plan: Plan, statement: str, pairs: list[list[int]]) -> None:
    """The inner loop of each pair comes to count the elements, and the outer one their terms."""
    top = min(outer for outer, _ in pairs)
    plan.isolate([statement], top)
    names = [loop.name for loop in plan.path(statement)]
    for outer, inner in pairs:
        plan.apply(reindex, names[inner], names[outer])
    counting = [names[inner] for _, inner in pairs]
    plan.order([*counting, *(name for name in names[top:] if name not in counting)])
    for outer, inner in pairs:
        plan.apply(reindex, names[outer], names[inner], -1)


def expand_scratch(plan: Plan) -> None:
    """Buffers that iterations merely reuse become private to them, as far in as they can."""
    for name in [loop.name for loop in reversed(loops(*plan.nest.body))]:
        candidates = _candidates(plan, plan.nest.loop(name))
        for buffer, statement in candidates.items():
            loop = plan.nest.loop(name)
            is_wanted = is_variable(buffer) or not _is_sequential(plan, loop, candidates)
            if is_wanted and not check_expand(plan.nest, loop, buffer):
                plan.apply(expand, name, statement)


def _is_sequential(plan: Plan, loop: Loop, scratch: Container[Value]) -> bool:
    """Whether iterations hand on values anyway, as time steps do. Then copies only cost."""
    return any(
        found.kind == "flow"
        and found.source_access.buffer not in scratch
        and any(
            cost.walks(found.source, depth)[found.source_access] is not Walk.STAYS
            for depth in range(plan.nest.depth(loop) + 1, len(found.source.times))
        )
        for found in carried_dependences(plan.nest, loop)
    )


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
