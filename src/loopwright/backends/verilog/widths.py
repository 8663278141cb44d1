"""How many bits each value gets: no more than its range needs, nor than its users look at.

An address of 10 bits takes only the low 10 bits of the sums behind it, whatever their type.
"""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.dialects import arith, memref, scf
from loopwright.dialects.base import MemoryAccess, constant_int
from loopwright.dialects.memref.layouts import type_of
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import ScalarType

from .plan import Run, datapaths_of
from .ranges import Ranges, width_of

ALL = 1 << 30

# The low bits of these ops' results depend only on the low bits of their operands.
_FROM_LOW_BITS = {
    *("arith.addi", "arith.subi", "arith.muli", "arith.andi", "arith.ori", "arith.xori"),
    *("arith.extsi", "arith.extui", "arith.trunci", "arith.index_cast", "arith.index_castui"),
}


def find_widths(function: Operation, run: Run, ranges: Ranges) -> dict[Value, int]:
    widths: dict[Value, int] = {}
    pending = [need for op in function.walk() for need in _fixed_needs(op)]
    steps = (step for datapath in datapaths_of(run) for step in datapath.steps)
    pending += [(step.predicate, 1) for step in steps if step.predicate]
    while pending:
        value, wanted = pending.pop()
        width = max(min(wanted, ranges[value].bits), 1)
        if width > widths.get(value, 0):
            widths[value] = width
            pending += _needs(value, width)
    return widths


def _fixed_needs(op: Operation) -> Iterator[tuple[Value, int]]:
    """What an op needs of its operands, however little is needed of its results."""
    yield from ((value, 1) for value in op.results if isinstance(value.type, ScalarType))
    if isinstance(op, MemoryAccess):
        depth = type_of(op.memref).shape[0] or 1
        yield op.operands[-1], (depth - 1).bit_length()
        if op.is_write:
            yield op.stored, ALL
    elif isinstance(op, scf.For):
        yield from ((value, ALL) for value in (*op.control, op.iv))
    elif isinstance(op, scf.While):
        yield from ((value, ALL) for value in (*op.operands, *op.results, *op.before.arguments))
    elif isinstance(op, scf.Yield):
        yield from ((value, ALL) for value in op.operands if isinstance(op.parent, scf.While))
    elif isinstance(op, scf.If) or not op.results:
        yield from ((value, ALL) for value in op.operands)


def _needs(value: Value, width: int) -> Iterator[tuple[Value, int]]:
    """What it takes to know the low `width` bits of a value."""
    op = value.op or (value.block.parent if value.block else None)
    if isinstance(op, scf.For) and value is not op.iv:
        slot = value.index if value.op else value.index - 1
        kin = op.results, op.iter_args, op.inits, op.yielded
        yield from ((values[slot], width) for values in kin)
    elif isinstance(op, scf.If):
        yield from ((block.terminator.operands[value.index], width) for block in op.blocks())
    elif op and not op.regions and not isinstance(op, memref.Load):
        yield from zip(op.operands, _operand_widths(op, width), strict=False)


def _operand_widths(op: Operation, width: int) -> list[int]:
    if op.name in _FROM_LOW_BITS or not isinstance(op, arith.Elementwise):
        return [width, width]
    if isinstance(op, arith.Select):
        return [1, width, width]
    places = constant_int(op.operands[-1])
    if places is not None and 0 <= places < width_of(op.operands[0]):
        if op.name == "arith.shli":
            return [width - places]
        if op.name in ("arith.shrsi", "arith.shrui"):
            return [width + places]
    return [ALL] * len(op.operands)
