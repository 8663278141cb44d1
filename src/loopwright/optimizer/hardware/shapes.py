"""Ways to make a nest into perfect ones, which are the kernels to be designed.

for i:                      unrolled: one kernel            distributed: two kernels
    y[i] = 0                for i:                          for i: y[i] = 0
    for k in range(3):          y[i] = 0 + x[i] + ...       for i: for k: y[i] += x[i + k]
        y[i] += x[i + k]
"""

from __future__ import annotations

from collections.abc import Iterator, Set
from math import prod
from typing import NamedTuple, TypeGuard

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.extraction import extract
from loopwright.analysis.nest import Loop, Nest, band, loops, statements
from loopwright.analysis.queries import is_innermost, outermost_loops, perfect_nest
from loopwright.analysis.storage import plan_storage
from loopwright.dialects import affine, scf
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation, Value
from loopwright.targets.cpu import Cpu
from loopwright.transforms.canonicalize import canonicalize
from loopwright.transforms.cse import cse
from loopwright.transforms.hoist import hoist_invariants
from loopwright.transforms.limits import check_size
from loopwright.transforms.scalar_replace import (
    forward_stores,
    remove_unread_buffers,
    replace_scalars,
)
from loopwright.transforms.speculate import speculate
from loopwright.transforms.split.scalars import EXTREMA, name_of
from loopwright.transforms.unroll import check_unroll_fully, unroll_fully
from loopwright.transforms.unwrap import unwrap_subscripts

from ..boundaries import clear_boundaries
from ..normalize import expand_scratch
from ..plan import Plan
from .build import write_plainly

MAX_UNROLLED_OPS = 700
MAX_BUFFER_ELEMENTS = 1 << 16  # of a sum that distribution makes into an array


class Shape(NamedTuple):
    levels: int  # of innermost loops, that are unrolled fully
    is_cleared: bool  # of boundary conditions, by splitting loops
    is_distributed: bool


AS_WRITTEN = Shape(levels=0, is_cleared=False, is_distributed=False)


def reshape(
    scope: Operation, shape: Shape, memory: MemoryModel, overread: Set[Value]
) -> list[str] | None:
    """Returns what was done to the nest in `scope`, or None if a simpler shape gives the same.

    Loads from the memrefs in `overread` may be left to be confined.
    """
    deeds = []
    for _ in range(shape.levels):
        if not (short := [op for op in scope.walk() if _is_short(op, scope)]):
            return None
        for loop in short:
            deeds.append(f"unrolled {loop.iv.name} fully")
            unroll_fully(loop)
        canonicalize(scope)
    if shape.levels:
        replace_scalars(scope, memory)
        remove_unread_buffers(scope)
        cse(scope, memory)
    if shape.is_cleared:
        hoist_invariants(scope)
        if not clear_boundaries(scope):
            return None
        unwrap_subscripts(scope)  # a clamp had hidden their signs
        deeds.append("split off the iterations at its boundaries")
    for op in scope.walk():
        if isinstance(op, ForLoop) and is_innermost(op) and any(map(_is_choice, op.body)):
            speculate(op, memory, overread)
    canonicalize(scope)
    if shape.is_distributed:
        steps = [step for nest in list(_nests(scope, memory)) for step in _distribute(nest)]
        if not steps:
            return None
        deeds += steps
        canonicalize(scope)
        forward_stores(scope, memory)  # a value that was spilled would tie all iterations together
        remove_unread_buffers(scope)
    return deeds


def is_kernel(loop: ForLoop) -> bool:
    """Whether it is a perfect nest without conditions, which no other shape could better."""
    innermost = perfect_nest(loop)[-1]
    return not (innermost.results and innermost is not loop) and not any(
        op.regions or name_of(op) in EXTREMA for op in innermost.body
    )


def kernels_in(scope: Operation, memory: MemoryModel) -> list[ForLoop]:
    """The outermost loop of each perfect nest."""
    roots: dict[Loop, Loop] = {}
    for nest in _nests(scope, memory):
        for loop in loops(*nest.body):
            if loops(last := band(loop)[-1]) == [last]:
                roots.setdefault(last, loop)
    return [root.origins[0] for root in roots.values()]


def _is_choice(op: Operation) -> bool:
    """Whether a nest would make a statement of each branch, which a select does as well."""
    return isinstance(op, affine.If | scf.If) and op.else_block is not None


def _is_short(op: Operation, scope: Operation) -> TypeGuard[ForLoop]:
    """Whether it is an innermost loop, within another, that is worth writing out."""
    if not isinstance(op, ForLoop) or not is_innermost(op) or check_unroll_fully(op):
        return False
    is_nested = any(isinstance(up, ForLoop) and scope.contains(up) for up in op.ancestors())
    return is_nested and (op.constant_trips or 0) * (len(op.walk()) - 2) <= MAX_UNROLLED_OPS


def _nests(scope: Operation, memory: MemoryModel) -> Iterator[Nest]:
    for loop in outermost_loops(scope):
        if check_size(loop) or (nest := extract([loop], memory)).obstacle:
            yield from _nests(loop, memory)
        else:
            yield nest


def _distribute(nest: Nest) -> list[str]:
    """Give each innermost loop as many of the loops around it as it can have to itself."""
    plan = Plan(nest, Cpu())
    expand_scratch(plan)
    expanded = len(plan.steps)
    for own in [statements(loop) for loop in plan.innermost_loops()]:
        for depth in range(len(plan.path(own[0])) - 1):
            with plan.attempt():
                plan.isolate(own, depth)
                if not _has_room(plan.nest):
                    raise plan.refuse(
                        "distribute", "its buffers would be too large", plan.path(own[0])[depth]
                    )
                break
    if len(plan.steps) == expanded:
        return []
    write_plainly(plan.nest)
    return [str(step) for step in plan.steps]


def _has_room(nest: Nest) -> bool:
    """A RAM has a fixed size."""
    for storage in plan_storage(nest).values():
        sizes = [axis.size for axis in storage.axes if isinstance(axis.size, int)]
        if len(sizes) < len(storage.axes) or prod(sizes) > MAX_BUFFER_ELEMENTS:
            return False
    return True
