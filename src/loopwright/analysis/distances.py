"""The dependences between the loads and stores of one loop body, with their least distances.

This is the view that a pipeline needs: op by op, and within an iteration as well as between them.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import combinations
from typing import NamedTuple

import islpy as isl

from loopwright.dialects import affine, scf
from loopwright.dialects.base import MemoryAccess
from loopwright.ir.core import Block

from .accesses import AccessReader
from .alias import MemoryModel
from .dependence import collisions
from .domain import SET, Domain, Facts
from .forms import Range
from .statement import Access


class Ordering(NamedTuple):
    """`target` may touch what `source` did `distance` iterations before, but no fewer."""

    source: MemoryAccess
    target: MemoryAccess
    distance: int


class _Site(NamedTuple):
    op: MemoryAccess
    domain: Domain
    access: Access
    pattern: Hashable  # all that its collisions depend on, but for `constants`
    constants: tuple[int, ...]  # of its coordinates


def orderings(loop: affine.For, memory: MemoryModel) -> Iterator[Ordering]:
    """Those of a loop that holds no other, in any one run of it. None joins an op to itself."""
    # Unrolled bodies have many pairs, but few that differ by more than a shift of both accesses.
    known: dict[Hashable, tuple[int | None, int | None]] = {}
    for first, second in combinations(_sites(loop, memory), 2):
        is_written = first.op.is_write or second.op.is_write
        if not (is_written and first.access.may_alias(second.access, memory)):
            continue
        shifts = tuple(b - a for a, b in zip(first.constants, second.constants, strict=False))
        if (key := (first.pattern, second.pattern, shifts)) not in known:
            known[key] = _least_distances(first, second, loop.step)
        forward, backward = known[key]
        if forward is not None:
            yield Ordering(first.op, second.op, forward)
        if backward is not None:
            yield Ordering(second.op, first.op, backward)


def _least_distances(first: _Site, second: _Site, step: int) -> tuple[int | None, int | None]:
    """From the access that stands first in the body to the second, and from that one back."""
    gaps = collisions(first.domain, first.access, second.domain, second.access).deltas()
    outer_loops = gaps.dim(SET) - 1
    for depth in range(outer_loops):
        gaps = gaps.fix_val(SET, depth, 0)
    gaps = gaps.project_out(SET, 0, outer_loops)
    return _least(gaps, 0, step), _least(gaps.neg(), 1, step)


def _least(gaps: isl.Set, floor: int, step: int) -> int | None:
    # Not `dim_min_val`, which answers 0 for a union that begins with an empty piece.
    least = gaps.lower_bound_val(SET, 0, floor).project_out_all_params().lexmin().sample_point()
    return None if least.is_void() else -(-least.get_coordinate_val(SET, 0).to_python() // step)


def _sites(loop: affine.For, memory: MemoryModel) -> Iterator[_Site]:
    reader = AccessReader([loop], memory)
    reader.iterators.add(loop.iv)
    patterns: dict[Hashable, int] = {}

    def visit(block: Block | None, domain: Domain) -> Iterator[_Site]:
        for op in block or ():
            if isinstance(op, MemoryAccess):
                access = reader.access(op)
                forms = access.coordinates or ()
                slopes = tuple(form and form - form.constant for form in forms)
                pattern = domain, access.buffer, access.coordinates and slopes, access.lanes
                constants = tuple(form.constant if form else 0 for form in forms)
                yield _Site(
                    op, domain, access, patterns.setdefault(pattern, len(patterns)), constants
                )
            elif isinstance(op, affine.If | scf.If):
                tests = reader.forms.condition(op)
                if tests is not None and reader.is_affine(*(test.form for test in tests)):
                    yield from visit(op.then_block, domain.where(tests))
                    yield from visit(op.else_block, domain.unless(tests))
                else:
                    yield from visit(op.then_block, domain)
                    yield from visit(op.else_block, domain)

    range_ = reader.forms.range(loop) or Range((), (), 1)
    return visit(loop.body, Facts().domain(loop.block).inside(loop.iv, range_))
