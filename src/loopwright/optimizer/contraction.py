"""Recognizing a contraction, and sizing its tiles.

A contraction is any statement that updates the same element all through some loops (its
*reductions*), and neighbouring elements along another (its *column* loop). A third loop may serve
as *rows*. What it computes does not matter: a matrix product, a convolution, shortest paths.

A register tile of rows x columns accumulators stays in vectors while the reductions run in order,
so each element sees its updates as in the source. The blocking around that follows Goto and van de
Geijn: a block of the column operands stays in L2, and a panel of the row operands in L1.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import NamedTuple

from loopwright.analysis.nest import Leaf, Loop
from loopwright.analysis.statement import Access, Apply, variables
from loopwright.targets.cpu import Cpu

from . import cost
from .cost import Walk

VECTORS_PER_ROW = (1, 2, 4, 8)  # LLVM splits a wide vector well only if it is a power of two
MAX_ROWS = 12
MIN_PANELS_TO_PACK = 3
MIN_PANELS_PER_BLOCK = 6  # of columns: how often a panel of rows is used once it is in L1
# Shares by which a tile is slower than its instructions suggest, as its loads miss the cache.
NO_ROWS = 0.25  # with no rows to share the column operands
FAR_ROWS = 0.02  # for each loop inside the row loop, which puts the rows farther apart
MAX_WINDOW = 16
SHORT_REDUCTION = 3  # assumed of an inner reduction whose length is not known
STREAMS = 8  # rows of an array that the prefetcher follows at once


@dataclass(frozen=True)
class Contraction:
    """Loops are given by their depths."""

    group: tuple[Leaf, ...]
    reductions: tuple[int, ...]
    column: int
    row: int | None
    is_backward: bool  # the column loop walks the accumulators downwards
    accumulators: int
    # The loads, by what they vary with in a register tile. Those of neither cost next to nothing.
    column_loads: tuple[Access, ...]
    row_loads: tuple[Access, ...]
    streamed_loads: tuple[Access, ...]
    must_pack: bool  # a column load cannot be a vector as it lies
    operations: int  # for each element, once those on operands alone are packed away

    @property
    def top(self) -> int:
        return min(self.column, *self.reductions, self.column if self.row is None else self.row)

    def trips(self, depth: int | None) -> int:
        return 1 if depth is None else cost.trips(self.group[0], depth)

    @property
    def block_bytes(self) -> int:
        """The size of one column operand, for one panel of rows."""
        elements = prod(map(self.trips, (self.column, *self.reductions)))
        return elements * cost.element_bytes(self.group)

    def is_clipped(self, depth: int) -> bool:
        """Whether a short reduction is cut shorter at the ends of a loop, as a filter is."""
        is_first_short = self.trips(self.reductions[0]) <= MAX_WINDOW
        short = self.reductions if is_first_short else self.reductions[1:]
        return any(cost.bounds_depend(self.group[0], reduction, depth) for reduction in short)

    def reuses_columns(self, depth: int) -> bool:
        """Whether each iteration of a loop reads the same column operands."""
        walks = {self.walk(load, depth) for load in self.column_loads}
        return walks == {Walk.STAYS}

    def walk(self, access: Access, depth: int) -> Walk:
        return next(w[access] for leaf in self.group if access in (w := cost.walks(leaf, depth)))


@dataclass(frozen=True)
class Blocking:
    contraction: Contraction
    rows: int
    columns: int
    cycles: float  # for each update of an element
    packs_columns: bool


class CacheTiles(NamedTuple):
    reduction: int  # the depth of the one that is cut into tiles
    length: int  # of those tiles
    width: int  # of a block of columns


def best_blocking(
    group: Sequence[Leaf], loops: Sequence[Loop], cpu: Cpu, top: int
) -> Blocking | None:
    """The fastest way to run statements as a contraction over `loops[top:]`, if they are one."""
    ways = (found for found in _contractions(tuple(group), top) if loops[found.column].step == 1)
    blockings = (blocking for found in ways for blocking in _blockings(found, cpu))
    return min(blockings, key=lambda blocking: blocking.cycles, default=None)


def _contractions(group: tuple[Leaf, ...], top: int) -> Iterator[Contraction]:
    """Each way to see statements of one loop as a contraction."""
    first = group[0]
    if not all(cost.has_vector_form(op) for leaf in group for op in cost.operations(leaf)):
        return
    if any(leaf.domain is not first.domain for leaf in group):
        return
    tiles = [depth for depth in range(len(first.times)) if first.iterator(depth) is None]
    band = range(max([top - 1, *tiles]) + 1, len(first.times))
    walks = {d: {a: w for leaf in group for a, w in cost.walks(leaf, d).items()} for d in band}
    accesses = {
        (access.buffer, access.coordinates, access.is_write): access
        for leaf in group
        for access in leaf.statement.accesses
        if not first.is_intermediate(access)
    }
    writes = [access for access in accesses.values() if access.is_write]
    loads = [access for key, access in accesses.items() if (*key[:2], True) not in accesses]
    if not writes or len(accesses) - len(loads) != 2 * len(writes):  # each must be read too
        return
    reductions = tuple(d for d in band if all(walks[d][w] is Walk.STAYS for w in writes))
    free = [d for d in band if all(walks[d][w] is not Walk.STAYS for w in writes)]
    if not reductions or len(reductions) + len(free) < len(band):
        return
    for column, row in product(free, [*free, None]):
        along = walks[column][writes[0]]
        if (
            row == column
            or cost.trips(first, column) < cost.MIN_LANES
            or along is Walk.JUMPS
            or any(walks[column][w] is not along for w in writes)
        ):
            continue
        in_columns = [load for load in loads if walks[column][load] is not Walk.STAYS]
        in_rows = [load for load in loads if row is not None and walks[row][load] is not Walk.STAYS]
        awkward = [load for load in in_columns if walks[column][load] is not along]
        if any(row is None or load in in_rows for load in awkward):
            continue
        yield Contraction(
            group,
            reductions,
            column,
            row,
            along is Walk.BACKWARD,
            len(writes),
            tuple(load for load in in_columns if load not in in_rows),
            tuple(load for load in in_rows if load not in in_columns),
            tuple(load for load in in_rows if load in in_columns),
            bool(awkward),
            _operations_per_element(group, column, row),
        )


def _operations_per_element(group: Sequence[Leaf], column: int, row: int | None) -> int:
    needed = {group[0].iterator(depth) for depth in (column, row) if depth is not None}
    return sum(
        isinstance(node, Apply) and needed <= used
        for leaf in group
        for node, used in variables(leaf.statement.roots).items()
    )


def _blockings(found: Contraction, cpu: Cpu) -> Iterator[Blocking]:
    if found.row is not None and found.is_clipped(found.row):
        return
    lanes = cost.lanes(found.group, cpu)
    height, width = found.trips(found.row), found.trips(found.column)
    for rows, vectors in product(range(1, min(height, MAX_ROWS) + 1), VECTORS_PER_ROW):
        if not _fits_in_registers(found, rows, vectors, cpu):
            continue
        panels, spare_rows = divmod(height, rows)
        tiles = _tiles(found, found.column, vectors * lanes)
        if found.row is not None and cost.known_trips(found.group[0], found.row) is None:
            spare_rows = (rows - 1) // 2
        column_cycles = panels * _step_cycles(found, rows, vectors, cpu)
        column_cycles += spare_rows * _step_cycles(found, 1, vectors, cpu)
        cycles = tiles * column_cycles / ((panels * rows + spare_rows) * width)
        if found.row is None:
            cycles *= 1 + NO_ROWS
        else:
            cycles *= 1 + FAR_ROWS * (len(found.group[0].times) - found.row)
        # A copy pays if it is used often, or if it saves fetching a large operand a second time.
        pays = panels >= MIN_PANELS_TO_PACK or (height > rows and found.block_bytes > cpu.l2)
        packs = found.must_pack or (bool(found.column_loads) and pays)
        if found.must_pack:
            cycles += len(found.column_loads) / height  # a cycle to copy each element
        yield Blocking(found, rows, vectors * lanes, cycles, packs)


def _fits_in_registers(found: Contraction, rows: int, vectors: int, cpu: Cpu) -> bool:
    accumulators = rows * vectors * found.accumulators
    # With one row, a column operand is used once, straight from memory.
    columns = vectors * len(found.column_loads) if rows > 1 else 0
    intermediates = 2 if found.operations > 2 else 1
    spare = 1 if cpu.vector_registers > 16 else 0  # where one can be spared
    held = accumulators + columns + len(found.row_loads) + intermediates
    return held + spare <= cpu.vector_registers


def _tiles(found: Contraction, depth: int, size: int) -> float:
    """How many tiles cover a loop. With an unknown length, the last is half empty on average."""
    if cost.known_trips(found.group[0], depth) is None:
        return found.trips(depth) / size + 0.5
    return -(-found.trips(depth) // size)


def _step_cycles(found: Contraction, rows: int, vectors: int, cpu: Cpu) -> float:
    """For one step of the reductions, over a whole register tile."""
    loads = vectors * len(found.column_loads) + rows * len(found.row_loads)
    loads += rows * vectors * len(found.streamed_loads)
    arithmetic = rows * vectors * max(found.operations, 1) / cpu.operations_per_cycle
    loading = loads / cpu.loads_per_cycle
    # Loads that are not the bottleneck still take slots, and sometimes miss.
    return max(arithmetic, loading, cpu.latency) + loading / 4


def cache_tiles(blocking: Blocking, cpu: Cpu) -> CacheTiles:
    """A panel of rows gets a third of L1, and a block of columns half of L2."""
    found = blocking.contraction
    size = cost.element_bytes(found.group)
    steps = cpu.l1 // 3 // (size * blocking.rows * max(len(found.row_loads), 1))
    block = cpu.l2 // 2 // (size * max(len(found.column_loads), 1))
    if blocking.packs_columns:
        steps = min(steps, block // (MIN_PANELS_PER_BLOCK * blocking.columns))
    unpacked = found.streamed_loads + (() if blocking.packs_columns else found.column_loads)

    # Inner reductions that fit in a panel stay whole. So do unknown ones, as most are short.
    inside = 1
    for depth in reversed(found.reductions):
        jumps = any(found.walk(load, depth) is Walk.JUMPS for load in unpacked)
        is_streaming = jumps and found.block_bytes > cpu.l1
        limit = max(1, STREAMS // len(unpacked)) if is_streaming else max(1, steps // inside)
        extent = cost.known_trips(found.group[0], depth) or SHORT_REDUCTION
        if depth == found.reductions[0] or extent > 2 * limit:
            break
        inside *= extent
    length = _balanced(cost.known_trips(found.group[0], depth), limit)
    panels = max(1, block // (length * inside * blocking.columns))
    columns = cost.known_trips(found.group[0], found.column)
    all_panels = -(-columns // blocking.columns) if columns else None
    return CacheTiles(depth, length, blocking.columns * _balanced(all_panels, panels))


def _balanced(extent: int | None, limit: int) -> int:
    """The size of tile, at most `limit`, that cuts `extent` into as few and as even parts."""
    return -(-extent // -(-extent // limit)) if extent else limit
