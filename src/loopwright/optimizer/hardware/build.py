"""From a design to the loops that it describes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Set

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.domain import Facts
from loopwright.analysis.nest import Nest
from loopwright.analysis.queries import is_innermost
from loopwright.analysis.storage import plan_storage
from loopwright.dialects import affine, scf
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.targets.cpu import Cpu
from loopwright.transforms.annotations import SCRATCH
from loopwright.transforms.canonicalize import canonicalize
from loopwright.transforms.coalesce import check_coalesce, check_nesting, coalesce
from loopwright.transforms.cse import cse
from loopwright.transforms.draft import drafted
from loopwright.transforms.generation.loops import write_nest
from loopwright.transforms.hoist import hoist_from_loop, hoist_invariants
from loopwright.transforms.pad import can_pad, hull, pad
from loopwright.transforms.reuse_loads import reuse_loads
from loopwright.transforms.scalar_replace import (
    carry_accumulators,
    forward_stores,
    remove_unread_buffers,
    replace_scalars,
)
from loopwright.transforms.speculate import confine_loads, safely_read, speculate
from loopwright.transforms.tile import strip_mine
from loopwright.transforms.unroll import unroll_fully

from ..plan import Plan
from .layout import Layout


def write_plainly(nest: Nest) -> None:
    """Generate a nest's loops, and leave each access in the loop that its statement is in."""
    with drafted(nest.source, list(nest.results)) as block:
        builder = Builder(block, location=nest.source[0].location)
        builder.add(scf.Yield.build(write_nest(builder, nest, plan_storage(nest))))


def build(scope: Operation, nest: Nest, layout: Layout, overread: Set[Value]) -> None:
    """Rewrite the kernel that `scope` holds. `overread` is as for `speculate`."""
    plan, tiles, points = Plan(nest, Cpu()), dict[int, str](), dict[str, range]()
    for number, (axis, factor) in enumerate(zip(layout.axes, layout.factors, strict=True)):
        if factor == 1 and number in layout.order:
            tiles[number] = axis.name
            continue
        names = plan.nest.names()
        plan.apply(strip_mine, axis.name, factor, *[axis.start] * bool(axis.start))
        tiles[number] = names.fresh(f"{axis.name}.outer")
        points[names.fresh(f"{axis.name}.inner")] = range(factor)
    single = [name for number, name in tiles.items() if number not in layout.order]
    plan.order([*single, *(tiles[number] for number in layout.order), *points])
    write_plainly(plan.nest)
    canonicalize(scope)
    flattened = {tiles[number] for number in layout.pipelined}
    overread = overread | safely_read(scope, nest.memory)
    _unroll_tiles(scope, points)
    _make_pipelines(scope, nest.memory, flattened, layout.slides, overread)


def _unroll_tiles(scope: Operation, points: Mapping[str, range]) -> None:
    for loop in _loops(scope):
        if (range_ := points.get(loop.iv.name or "")) and can_pad(loop):
            pad([loop], [range_])
            unroll_fully(loop)


def _make_pipelines(
    scope: Operation,
    memory: MemoryModel,
    flattened: Collection[str],
    slides: bool,
    overread: Set[Value],
) -> None:
    """There is one, unless isl has cut the kernel in pieces."""
    bands = [_padded_band(loop, flattened) for loop in _loops(scope) if is_innermost(loop)]
    for band in bands:
        speculate(band[-1], memory, overread)
    _tidy(scope, memory)
    for band in (band for band in bands if len(band) == 1 and scope.contains(band[0])):
        _keep_in_registers(band[0], memory, slides)
    confine_loads(scope, overread)
    for band in bands:
        if len(band) > 1 and scope.contains(band[-1]) and not check_coalesce(band):
            flat = coalesce(band)
            flat.iv.name = "_".join((each.iv.name or "").partition(".")[0] for each in band)
            _keep_in_registers(flat, memory, slides=False)
    canonicalize(scope)
    if temporaries := _temporaries(scope):
        replace_scalars(scope, memory, only=temporaries)
        remove_unread_buffers(scope)
    cse(scope, memory)


def _loops(scope: Operation) -> list[affine.For]:
    """Inner ones first."""
    return [op for op in reversed(scope.walk()) if isinstance(op, affine.For)]


def _padded_band(loop: affine.For, flattened: Collection[str]) -> list[affine.For]:
    """An innermost loop, with those of `flattened` around it that can be made a box."""
    band, ranges, facts = list[affine.For](), list[range](), Facts()
    for each in (loop, *loop.ancestors()):
        if not (isinstance(each, affine.For) and each.iv.name in flattened and can_pad(each)):
            break
        if not (range_ := hull(each, facts)) or (band and check_nesting(each, band[0])):
            break
        band.insert(0, each)
        ranges.insert(0, range_)
    if len(band) < 2:
        return [loop]
    pad(band, ranges)
    return band


def _tidy(scope: Operation, memory: MemoryModel) -> None:
    """Speculation has left one access to each element, so only temporaries need more work."""
    canonicalize(scope)
    hoist_invariants(scope)
    cse(scope, memory)
    if temporaries := _temporaries(scope):
        forward_stores(scope, memory, only=temporaries)
        remove_unread_buffers(scope)


def _temporaries(scope: Operation) -> set[Value]:
    return {op.result for op in scope.walk() if SCRATCH in op.attributes}


def _keep_in_registers(loop: ForLoop, memory: MemoryModel, slides: bool) -> None:
    carry_accumulators(loop, memory)
    if slides and isinstance(loop, affine.For):
        reuse_loads(loop, memory)
    else:
        hoist_from_loop(loop, memory)
