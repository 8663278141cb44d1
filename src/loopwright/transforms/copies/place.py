"""Choosing where to copy: around the outermost loops whose footprints fit in the fast memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.domain import Facts
from loopwright.analysis.elements import PlainAccess
from loopwright.analysis.footprint import Footprint, Span
from loopwright.analysis.forms import Forms
from loopwright.dialects import affine, scf
from loopwright.dialects.base import is_pure, is_registered
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.memref.layouts import space_of, type_of
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import Diagnostic
from loopwright.ir.types import MemRefType

from ..limits import checked_within_limits
from ..refusal import Refusal
from .options import CopyOptions, bytes_in

MAX_ACCESSES = 500  # to one memref; past that, the loops further in get copies of their own

Filter = Callable[[Value], bool]


class Placement(NamedTuple):
    footprints: list[Footprint]
    diagnostics: list[Diagnostic]  # remarks and warnings


def place_copies(
    ops: Iterable[Operation], memory: MemoryModel, options: CopyOptions, only: Value | None = None
) -> Placement:
    """What to copy for adjacent ops: of all memrefs in the slow memory, or `only` of one."""
    placer = _Placer(memory, options)
    pieces = placer.in_sequence(ops, lambda memref: only in (None, memref), options.capacity, True)
    return Placement([footprint for piece in pieces for footprint in piece], placer.diagnostics)


def check_copy(footprint: Footprint, memory: MemoryModel) -> Refusal | None:
    """Whether the span can work on a copy without anything noticing."""
    span, memref, accesses = footprint.span, footprint.memref, set(footprint.accesses)
    is_written, location = any(op.is_write for op in accesses), span.ops[0].location
    if not span.is_outer(memref):
        return Refusal("it is defined within these ops", location)
    if is_written and not memory.has_distinct_elements(memref):
        return Refusal("its elements may overlap", location)
    for op in (inner for root in span.ops for inner in root.walk() if inner not in accesses):
        for kind, other in memory.effects(op):
            matters = kind in ("write", "free") or (kind == "read" and is_written)
            if matters and memory.may_alias(memref, other):
                return Refusal(f"this '{op.name}' may {kind} it and not the copy", op.location)
    if len(accesses) > MAX_ACCESSES:
        return Refusal(f"it has more than {MAX_ACCESSES} accesses here", location)
    return checked_within_limits(span.ops[0], lambda: _check_region(footprint))


def _check_region(footprint: Footprint) -> Refusal | None:
    first = footprint.span.ops[0]
    if footprint.size == 0 or not footprint.box:
        return Refusal("none of its elements is touched", first.location)
    if not footprint.fills_written_box and any(map(_may_run_at_once, first.ancestors())):
        return Refusal("copying it back could undo what other threads write", first.location)
    return None


def bytes_of(footprints: Iterable[Footprint]) -> int | None:
    """The room that their buffers take, if it is a constant."""
    total = 0
    for footprint in footprints:
        element = bytes_in(type_of(footprint.memref).element)
        if footprint.size is None or element is None:
            return None
        total += footprint.size * element
    return total


class _Placer:
    """`room` is how many bytes are left for buffers, or None for any number."""

    def __init__(self, memory: MemoryModel, options: CopyOptions) -> None:
        self.memory = memory
        self.options = options
        self.diagnostics: list[Diagnostic] = []
        self.facts = Facts()

    def in_sequence(
        self, ops: Iterable[Operation], wanted: Filter, room: int | None, with_statements: bool
    ) -> list[list[Footprint]]:
        """The copies for each nest, and for each run of statements between the nests."""
        pieces = []
        for is_statement, group in groupby(ops, _is_statement):
            if not is_statement:
                pieces += [self._around_or_in(op, wanted, room) for op in group if op.regions]
            elif with_statements:
                pieces.append(self._around_statements(list(group), wanted, room))
        return [piece for piece in pieces if piece]

    def _around_or_in(self, op: Operation, wanted: Filter, room: int | None) -> list[Footprint]:
        if op.is_isolated or not is_registered(op):
            return []
        around, refused = self._footprints([op], wanted)
        is_skipped = self.options.skip_tile_loops and _runs_over_tiles(op, self.facts.forms)
        if _fits(around, room) and not is_skipped:
            # What cannot be copied around this loop may well be around one inside it.
            left = None if room is None else room - (bytes_of(around) or 0)
            inside = self._inside(op, refused.__contains__, left, False) if refused else []
            return around + [footprint for piece in inside for footprint in piece]
        pieces = self._inside(op, wanted, room, True)
        if len(pieces) == 1:
            return _hoisted(pieces[0], around)
        return [footprint for piece in pieces for footprint in piece]

    def _inside(
        self, op: Operation, wanted: Filter, room: int | None, with_statements: bool
    ) -> list[list[Footprint]]:
        sequences = (self.in_sequence(b, wanted, room, with_statements) for b in op.blocks())
        return [piece for pieces in sequences for piece in pieces]

    def _around_statements(
        self, ops: Sequence[Operation], wanted: Filter, room: int | None
    ) -> list[Footprint]:
        positions = [i for i, op in enumerate(ops) if isinstance(op, PlainAccess)]
        if not positions:
            return []
        footprints, _ = self._footprints(ops[positions[0] : positions[-1] + 1], wanted)
        if not _fits(footprints, room):
            needed = bytes_of(footprints) or "an unknown number of"
            message = (
                f"the copy buffers for these statements take {needed} bytes, "
                f"which exceeds the fast memory's capacity of {room}"
            )
            self.diagnostics.append(Diagnostic("warning", message, ops[positions[0]].location))
        return footprints

    def _footprints(
        self, ops: Sequence[Operation], wanted: Filter
    ) -> tuple[list[Footprint], set[Value]]:
        """Those that can be copied around `ops`, and the memrefs that cannot."""
        accesses: dict[Value, list[PlainAccess]] = {}
        for op in rewritable_accesses(ops):
            is_slow = space_of(op.memref) == self.options.slow_space
            if is_slow and type_of(op.memref).rank and wanted(op.memref):
                accesses.setdefault(op.memref, []).append(op)
        span, footprints, refused = Span(ops, self.memory, self.facts), [], set()
        for memref, users in accesses.items():
            footprint = Footprint(span, memref, tuple(users))
            if refusal := check_copy(footprint, self.memory):
                refused.add(memref)
                action = f"copy {memref.name or 'a memref'}"
                self.diagnostics.append(refusal.as_remark(action))
            else:
                footprints.append(footprint)
        return footprints, refused


def _hoisted(inside: Sequence[Footprint], around: Sequence[Footprint]) -> list[Footprint]:
    """Copy around the loop whatever takes no more room there, as a product's tile of results."""
    outer = {footprint.memref: footprint for footprint in around}
    chosen: dict[Value, list[Footprint]] = {}
    for footprint in inside:
        chosen.setdefault(footprint.memref, []).append(footprint)
    for memref, (first, *others) in chosen.items():
        if memref in outer and not others and first.size and outer[memref].size == first.size:
            chosen[memref] = [outer[memref]]
    return [footprint for footprints in chosen.values() for footprint in footprints]


def _fits(footprints: Sequence[Footprint], room: int | None) -> bool:
    needed = bytes_of(footprints)
    return room is None or (needed is not None and needed <= room)


def rewritable_accesses(ops: Iterable[Operation]) -> Iterator[PlainAccess]:
    for op in (inner for root in ops for inner in root.walk()):
        if not isinstance(op, PlainAccess):
            continue
        if None not in (subscripts := op.subscripts) and len(op.lanes) <= len(subscripts):
            yield op


def _is_statement(op: Operation) -> bool:
    """Whether the op can be part of a run of loads, stores and arithmetic."""
    if isinstance(op, PlainAccess):
        return True
    makes_memref = any(isinstance(result.type, MemRefType) for result in op.results)
    return not op.regions and not makes_memref and is_pure(op)


def _runs_over_tiles(op: Operation, forms: Forms) -> bool:
    """Whether a loop steps by more than 1, or counts tiles, as `t` does in `A[32 * t + i]`."""
    if not isinstance(op, ForLoop):
        return False
    subscripts = (forms.expand(f) for each in rewritable_accesses([op]) for f in each.subscripts)
    return op.constant_step != 1 or any(
        abs(form.stride(op.iv) or 0) > 1 and sum(map(op.defines, form.values())) > 1
        for form in filter(None, subscripts)
    )


def _may_run_at_once(op: Operation) -> bool:
    return isinstance(op, affine.Parallel | scf.Parallel | scf.Forall) or op.name == "gpu.launch"
