"""The passes that save or stage a loop's memory traffic."""

from __future__ import annotations

from collections.abc import Iterable

from loopwright.analysis.domain import Facts
from loopwright.analysis.footprint import Footprint, Span
from loopwright.analysis.queries import loops_by_depth, outermost_loops
from loopwright.dialects.func import Func
from loopwright.ir.diagnostics import Diagnostic
from loopwright.targets.cpu import KIB
from loopwright.transforms.canonicalize import fold_constants
from loopwright.transforms.copies.options import CopyOptions
from loopwright.transforms.copies.overlap import incoming_transfers, overlap_transfers
from loopwright.transforms.copies.place import rewritable_accesses
from loopwright.transforms.copies.stage import copy_footprint, generate_copies
from loopwright.transforms.hoist import hoist_from_loop
from loopwright.transforms.legalize import legalize
from loopwright.transforms.scalar_replace import remove_unread_buffers, replace_scalars

from .context import Context


def hoist(function: Func, context: Context) -> None:
    memory = context.memory_of(function)
    for level in reversed(loops_by_depth(function)):
        for loop in level:
            context.explain("hoist this op", hoist_from_loop(loop, memory))


def scalar_replace(function: Func, context: Context) -> None:
    refusals = replace_scalars(function, context.memory_of(function))
    context.explain("keep this element in a value", refusals)
    remove_unread_buffers(function)


def copy(
    function: Func,
    context: Context,
    fast_mem_capacity: int | None,
    fast_mem_space: int,
    generate_dma: bool,
    skip_non_unit_stride_loops: bool,
    slow_mem_space: int,
    tag_mem_space: int,
) -> None:
    spaces = slow_mem_space, fast_mem_space, tag_mem_space
    capacity = fast_mem_capacity and fast_mem_capacity * KIB
    options = CopyOptions(*spaces, capacity, generate_dma, skip_non_unit_stride_loops)
    for block in function.blocks():
        _say(context, generate_copies(block, context.memory_of(function), options))
    legalize(function)


def copy_nests(
    function: Func,
    context: Context,
    capacity_kib: int | None,
    for_memref_region: bool,
    memref_filter: bool,
) -> None:
    """The filters take the first load of a nest's innermost loop: its memref, or its region."""
    memory = context.memory_of(function)
    options = CopyOptions(fast_space=0, capacity=capacity_kib and capacity_kib * KIB)
    for nest in outermost_loops(function):
        innermost, *_ = [[nest], *loops_by_depth(nest)][-1]
        load = next((op for op in rewritable_accesses([innermost]) if not op.is_write), None)
        if not (memref_filter or for_memref_region):
            _say(context, generate_copies([nest], memory, options))
        elif load and memref_filter:
            _say(context, generate_copies(nest.body, memory, options, only=load.memref))
        elif load:
            users = [op for op in rewritable_accesses([nest]) if op.memref is load.memref]
            # A store would leave a copy of only the load's region out of date.
            accesses = tuple(users) if any(op.is_write for op in users) else (load,)
            region = Footprint(Span([nest], memory, Facts()), load.memref, accesses)
            with context.skipping_if_refused():
                copy_footprint(region, memory, options)
    legalize(function)


def pipeline_transfers(function: Func, context: Context) -> None:
    loops = [loop for level in reversed(loops_by_depth(function)) for loop in level]
    # Listed first: to start an inner loop's prologue early would double its buffers again.
    transfers = {loop: found for loop in loops if (found := incoming_transfers(loop))}
    has_changed = False
    for loop, own in transfers.items():
        with context.skipping_if_refused():
            refusals = overlap_transfers(loop, own, context.memory_of(function))
            context.explain("start a transfer early", refusals)
            has_changed = True
    if has_changed:
        fold_constants(function)
        legalize(function)


def _say(context: Context, diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        (context.remark if diagnostic.severity == "remark" else context.report)(diagnostic)
