"""Reading and writing columns a block at a time, when the lanes are rows of an array.

A column costs a load for each lane. If an inner loop walks along the rows, it is unrolled, and a
few neighbouring columns are read as one short vector from each row, and transposed in registers:

    a0 a1 a2 a3  b0 b1 b2 b3  c0 ...     ->     a0 b0 c0 d0 ...   a1 b1 c1 d1 ...   and so on
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.elements import Elements, Touch
from loopwright.dialects import affine, vector
from loopwright.dialects.memref.layouts import layout_of, type_of
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import ScalarType, VectorType

from ..annotations import IN_BOUNDS
from ..canonicalize import canonicalize
from ..refusal import ScheduleError
from ..scalar_replace import forward_stores
from ..unroll import unroll
from .lanes import Lanes

ROW_BITS = 256  # read from each row at once; two such loads fill the widest register

Access = affine.Load | affine.Store


class Columns(NamedTuple):
    """Accesses to neighbouring columns, which all happen where `leader` stands."""

    leader: Access
    first: Access  # of the lowest column
    depth: int  # how many columns
    members: dict[Access, int]  # with their columns, counted from the first


def unroll_along_rows(lanes: Lanes, width: int, memory: MemoryModel) -> bool:
    """Give inner loops as many columns in their bodies as a block has. Returns whether any did."""
    has_changed = False
    for loop in lanes.loop.walk()[1:]:
        if not isinstance(loop, affine.For) or any(op.regions for op in loop.body):
            continue
        walking = [op for op in _columns(lanes, list(loop.body)) if _walks_row(op, loop)]
        if depth := max((_depth(op, width) for op in walking), default=0):
            with suppress(ScheduleError):  # too short or too large: its columns are gathered
                unroll(loop, depth)
                has_changed = True
    if has_changed:
        canonicalize(lanes.loop)
        forward_stores(lanes.loop, memory)
    return has_changed


def find_blocks(lanes: Lanes, width: int, memory: MemoryModel) -> dict[Operation, Columns]:
    """For each access that is part of a block."""
    elements, found = Elements(memory), dict[Operation, Columns]()
    for body in (block for op in lanes.loop.walk() for block in op.blocks()):
        ops, rows = list(body), dict[Hashable, dict[int, Access]]()
        for op in _columns(lanes, ops):
            *outer, last = op.subscripts
            assert last
            is_proved = IN_BOUNDS in op.attributes  # a block is checked as a whole, or not at all
            row = op.memref, op.is_write, is_proved, *outer, last - last.constant
            rows.setdefault(row, {}).setdefault(last.constant, op)
        touches = [elements.touches(op) for op in ops] if rows else []
        for columns in rows.values():
            for block in _blocks(columns, width, ops):
                if _may_join(block, ops, touches, elements):
                    found |= dict.fromkeys(block.members, block)
                    _join(block, ops, touches)
    return found


def _columns(lanes: Lanes, ops: Sequence[Operation]) -> Iterator[Access]:
    for op in ops:
        if isinstance(op, Access) and lanes.walk(op) in ("column", "slanted"):
            layout = layout_of(type_of(op.memref))
            if layout and layout.strides[-1] == 1:
                yield op


def _walks_row(op: Access, loop: affine.For) -> bool:
    *outer, last = (form and form.stride(loop.iv) for form in op.subscripts)
    return loop.step == 1 and last in (1, -1) and all(stride == 0 for stride in outer)


def _depth(op: Access, width: int) -> int:
    """Zero if the lanes cannot be transposed."""
    assert isinstance(op.moved_type, ScalarType)
    is_halvable = width > 1 and width.bit_count() == 1
    return min(ROW_BITS // op.moved_type.width, width) if is_halvable else 0


def _blocks(columns: dict[int, Access], width: int, ops: list[Operation]) -> Iterator[Columns]:
    """If a run of loads does not divide evenly, its last block overlaps the one before."""
    example = next(iter(columns.values()))
    depth, left = _depth(example, width), set(columns)
    for column in sorted(columns) if depth else ():
        slack = 1 if example.is_write else depth
        starts = (column - back for back in range(slack) if column in left)
        for start in starts:
            if all(start + i in columns for i in range(depth)):
                members = {columns[start + i]: i for i in range(depth) if start + i in left}
                left -= {start + i for i in range(depth)}
                leader = (max if example.is_write else min)(members, key=ops.index)
                yield Columns(leader, columns[start], depth, members)


def _may_join(
    block: Columns, ops: list[Operation], touches: list[list[Touch]], elements: Elements
) -> bool:
    """Whether each member may move to the leader's place."""
    for member in block.members:
        start, end = sorted(map(ops.index, (member, block.leader)))
        passed = (t for each in touches[start : end + 1] for t in each if t.op is not member)
        if elements.conflict(elements.touches(member)[0], passed):
            return False
    return True


def _join(block: Columns, ops: list[Operation], touches: list[list[Touch]]) -> None:
    """Note where the members now happen, since two blocks may move towards each other."""
    places = [ops.index(member) for member in block.members]
    joined = [touch for place in places for touch in touches[place]]
    for place in places:
        touches[place] = []
    touches[ops.index(block.leader)] = joined


def rows_to_columns(builder: Builder, rows: Sequence[Value], depth: int) -> list[Value]:
    def join(pieces: Sequence[Value]) -> Value:
        if len(pieces) == 1:
            return pieces[0]
        half = len(pieces) // 2
        return shuffle(builder, join(pieces[:half]), join(pieces[half:]), range(2 * half * depth))

    return _transpose_squares(builder, [join(rows[row::depth]) for row in range(depth)])


def columns_to_rows(builder: Builder, columns: Sequence[Value]) -> list[Value]:
    depth, joined = len(columns), _transpose_squares(builder, columns)
    return [
        shuffle(builder, each, each, range(start, start + depth))
        for start in range(0, _width(columns[0]), depth)
        for each in joined
    ]


def _transpose_squares(builder: Builder, vectors: Sequence[Value]) -> list[Value]:
    """Of each square of lanes. A round swaps one bit of the lane with that of the vector."""
    result, width = list(vectors), _width(vectors[0])
    for bit in (1 << power for power in range(len(vectors).bit_length() - 1)):
        lows = [lane - bit + width if lane & bit else lane for lane in range(width)]
        for i in (i for i in range(len(vectors)) if not i & bit):
            pair = result[i], result[i + bit]
            result[i] = shuffle(builder, *pair, lows)
            result[i + bit] = shuffle(builder, *pair, [lane + bit for lane in lows])
    return result


def shuffle(builder: Builder, first: Value, second: Value, lanes: Sequence[int]) -> Value:
    return builder.add(vector.Shuffle.build(first, second, lanes)).result


def _width(value: Value) -> int:
    assert isinstance(value.type, VectorType)
    return value.type.shape[0] or 0
