"""Making ops work on a copy of their footprint, in a buffer of its own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.footprint import Box, Footprint
from loopwright.analysis.forms import Range
from loopwright.dialects import arith, memref
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.memref.layouts import type_of
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import Diagnostic
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX

from ..refusal import ScheduleError
from ..subscripts import redirect
from .options import CopyOptions
from .place import check_copy, place_copies
from .transfer import Stage, allocate, length, transfer


def generate_copies(
    ops: Iterable[Operation], memory: MemoryModel, options: CopyOptions, only: Value | None = None
) -> list[Diagnostic]:
    """Stage in the fast memory what adjacent ops use, as far out as it fits.

    for ii in range(0, n, 32):             for ii in range(0, n, 32):
        for i in range(ii, ii + 32):  ->       F = alloc(32); F[:] = A[ii : ii + 32]
            A[i] *= 2                          for i in range(ii, ii + 32):
                                                   F[i - ii] *= 2
                                               A[ii : ii + 32] = F[:]; dealloc(F)

    Returns remarks on the memrefs that stay, and warnings. The caller must `legalize`.
    """
    footprints, diagnostics = place_copies(ops, memory, options, only)
    for footprint in footprints:
        _stage(footprint, options)
    return diagnostics


def copy_footprint(footprint: Footprint, memory: MemoryModel, options: CopyOptions) -> None:
    """Stage one region: that of some accesses to a memref, around the ops of its span."""
    if refusal := check_copy(footprint, memory):
        raise ScheduleError(f"copy {footprint.memref.name or 'a memref'}", refusal)
    _stage(footprint, options)


def _stage(footprint: Footprint, options: CopyOptions) -> None:
    ahead, behind = Builder.before(footprint.span.ops[0]), Builder.after(footprint.span.ops[-1])
    assert footprint.box
    indices = _indices(ahead, footprint)
    box = _in_terms_of(indices, footprint.box)
    origins = [window.origin.substitute(indices) for window in footprint.windows]
    sizes = [
        length(ahead, Range([origin], range_.upper, 1)) if size is None else Linear.of(size)
        for (_, size), origin, range_ in zip(footprint.windows, origins, box, strict=True)
    ]
    slow = footprint.memref
    fast = allocate(ahead, sizes, type_of(slow).element, options.fast_space)
    fast.name = slow.name and f"{slow.name}_fast"
    stage = Stage(slow, fast, origins, sizes, options)

    # Elements of the written box that no store reaches must go back as they came.
    if not (all(op.is_write for op in footprint.accesses) and footprint.fills_written_box):
        transfer(ahead, stage, box, is_incoming=True)
    for op in footprint.accesses:
        redirect(op, fast, stage.in_buffer([form for form in op.subscripts if form]))
    if footprint.written_box:
        transfer(behind, stage, _in_terms_of(indices, footprint.written_box), is_incoming=False)
    behind.add(memref.Dealloc.build(fast))


def _indices(builder: Builder, footprint: Footprint) -> dict[Value, Linear]:
    """Values of type `index` for the dynamic extents and the narrow integers that the box uses."""
    ranges = (*(footprint.box or ()), *(footprint.written_box or ()))
    forms = [form for lower, upper, _ in ranges for form in (*lower, *upper)]
    indices = {}
    for value in dict.fromkeys(value for form in forms for value in form.values()):
        if value.type != INDEX:
            indices[value] = arith.cast(builder, "index_cast", value, INDEX)
        elif Linear.of(value) in footprint.extents:
            indices[value] = _dim(footprint, footprint.extents.index(Linear.of(value)))
    return {value: Linear.of(index) for value, index in indices.items()}


def _dim(footprint: Footprint, axis: int) -> Value:
    """It stands outside the loops, where it is a symbol to all that analyse them later."""
    place = footprint.span.ops[0]
    while isinstance(place.parent, ForLoop) and not place.parent.defines(footprint.memref):
        place = place.parent
    builder = Builder.before(place)
    return builder.add(
        memref.Dim.build(footprint.memref, arith.constant(builder, axis, INDEX))
    ).result


def _in_terms_of(indices: dict[Value, Linear], box: Box) -> Box:
    def replaced(forms: Sequence[Linear]) -> list[Linear]:
        return [form.substitute(indices) for form in forms]

    return tuple(Range(replaced(lower), replaced(upper), 1) for lower, upper, _ in box)
