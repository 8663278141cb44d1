"""The steps that turn a contraction into blocks, panels and a register tile.

for each block of columns:
    for each tile of the reduction:
        pack the column operands                        stay in L2
        for each panel of rows:
            pack the row operands                       stay in L1
            for each panel of columns:
                for row: for column:                    jammed, and in vectors
                    for step in the reduction's tile:   accumulators stay in registers
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from loopwright.analysis.nest import Loop, innermost_loops, leaves, loops, statements
from loopwright.analysis.statement import Load
from loopwright.transforms.distribute import distribute
from loopwright.transforms.index_sets import separate, trim
from loopwright.transforms.interchange import reverse
from loopwright.transforms.pack import find_operands, pack
from loopwright.transforms.side_by_side import jam, vectorize

from . import cost
from .contraction import Blocking, best_blocking, cache_tiles
from .cost import Walk
from .plan import Plan

# Rows of a block, when sums are kept in a temporary and so need room for a whole block.
PANELS_PER_BLOCK = 80


def block_contractions(plan: Plan) -> None:
    free = [loop for loop in plan.innermost_loops() if not plan.is_in_lanes(loop)]
    groups = [group for loop in free for group in _groups(plan, loop)]
    for group in groups:
        top = 0  # if a loop will not join in, as one over time steps, we try within it
        while (blocking := _best(plan, group, top)) and not _block(plan, group, blocking, top):
            top = blocking.contraction.top + 1


def _block(plan: Plan, group: Sequence[str], blocking: Blocking, top: int) -> bool:
    with plan.attempt():
        column = blocking.contraction.column
        if blocking.contraction.is_clipped(column):
            plan.apply(trim, plan.path(group[0])[column].name)
            blocking = _best(plan, group, top) or blocking
        _Blocker(plan, group, blocking).run()
        return True
    return False


def blockings_in(plan: Plan, loop: Loop) -> Iterator[Blocking]:
    """The best way to block each contraction inside a loop."""
    groups = (group for inner in innermost_loops(loop) for group in _groups(plan, inner))
    return filter(None, (_best(plan, group) for group in groups))


def _best(plan: Plan, statements: Sequence[str], top: int = 0) -> Blocking | None:
    group = [plan.leaf(name) for name in statements]
    return best_blocking(group, plan.nest.path(group[0]), plan.cpu, top)


def _groups(plan: Plan, loop: Loop) -> list[list[str]]:
    """The statements of an innermost loop, apart unless temporaries or a slow op tie them."""
    slow = {leaf.statement.name: cost.slow_operations(leaf) for leaf in leaves(loop)}
    groups: list[list[str]] = []
    for name, own in slow.items():
        tied = {name, *(other for other in slow if own & slow[other])}
        family = {*plan.family(tied, loop)}
        family.update(*(group for group in groups if family.intersection(group)))
        groups = [group for group in groups if family.isdisjoint(group)]
        groups.append([each for each in slow if each in family])
    return sorted(groups, key=lambda group: list(slow).index(group[0]))


class _Blocker:
    """The contraction's loops go by the depths that they had when it was found."""

    def __init__(self, plan: Plan, statements: Sequence[str], blocking: Blocking) -> None:
        self.plan = plan
        self.statements = statements
        self.blocking = blocking
        self.found = blocking.contraction
        # The loops still to be arranged, which are the innermost ones around the statements.
        self.band = list(range(self.found.top, len(self.found.group[0].times)))
        self.tiles = cache_tiles(blocking, plan.cpu)

    def run(self) -> None:
        plan, found, blocking = self.plan, self.found, self.blocking
        if found.is_backward:
            plan.apply(reverse, self._names()[found.column])
        is_blocked = self._isolate()
        names = self._names()
        free = [d for d in self.band if d not in (found.row, found.column, *found.reductions)]
        outer_reductions = [depth for depth in found.reductions if depth < self.tiles.reduction]
        reusing = [depth for depth in free if found.reuses_columns(depth)]
        outside = [names[depth] for depth in free + outer_reductions if depth not in reusing]
        if not is_blocked and blocking.packs_columns:
            self._cut(names, found.column, self.tiles.width, outside)
        self._cut(names, self.tiles.reduction, self.tiles.length, outside)
        steps = [names[depth] for depth in found.reductions if depth >= self.tiles.reduction]
        panels = [names[depth] for depth in reusing]
        if found.row is not None:
            self._cut(names, found.row, blocking.rows, panels)
        rows = [] if found.row is None else [names[found.row]]
        column_panel, column = plan.strip_mine(names[found.column], blocking.columns)
        # Until operands are packed, only this order is sure to read them before they are written.
        plan.order([*outside, *panels, column_panel, *steps, *rows, column])

        if blocking.packs_columns:
            self._pack_columns([*panels, column_panel][0], column_panel, steps, column)
        if rows:
            self._pack_rows(column_panel, rows[0], steps)
        plan.order([*rows, column, *steps])
        self._register_tile(len(rows) + 1, steps)

    def _names(self) -> dict[int, str]:
        """What the loops of the band are called now."""
        innermost = self.plan.path(self.statements[0])[-len(self.band) :]
        return {depth: loop.name for depth, loop in zip(self.band, innermost, strict=True)}

    def _top(self) -> int:
        return len(self.plan.path(self.statements[0])) - len(self.band)

    def _cut(self, names: dict[int, str], depth: int, size: int, tile_loops: list[str]) -> None:
        """Strip-mine a loop unless it is short enough, and go on with the part within a tile."""
        nest = self.plan.nest
        known = cost.known_trips(
            self.plan.leaf(self.statements[0]), nest.depth(nest.loop(names[depth]))
        )
        if known is None or known > size:
            outer, names[depth] = self.plan.strip_mine(names[depth], size)
            tile_loops.append(outer)

    def _isolate(self) -> bool:
        """Make the contraction a perfect nest. Returns whether that took a block of columns.

        Statements that share a temporary with it, such as the start and the end of a sum, leave
        it only within a block. Otherwise the temporary would grow as large as the whole result.
        """
        plan, found = self.plan, self.found
        sizes = {found.column: self.tiles.width, found.row: PANELS_PER_BLOCK * self.blocking.rows}
        is_blocked = False
        for depth in [depth for depth in self.band if depth not in found.reductions]:
            family = plan.family(self.statements, plan.path(self.statements[0])[self._top()])
            if set(family) == set(self.statements) or self._is_one_block(sizes):
                break
            inside = {leaf.statement.name for leaf in leaves(plan.nest.loop(self._names()[depth]))}
            plan.isolate([name for name in family if name in inside], self._top())
            names, hoisted = self._names(), list[str]()
            enclosing = [names[outer] for outer in self.band if outer < depth]
            if depth in sizes:
                self._cut(names, depth, sizes[depth], hoisted)
            else:
                hoisted.append(names[depth])
                self.band.remove(depth)
            plan.order([*hoisted, *enclosing] if hoisted else [])
            is_blocked |= depth == found.column
        self._keep_sweeps_together()
        plan.isolate(self.statements, self._top())
        return is_blocked

    def _keep_sweeps_together(self) -> None:
        """If memory is the limit, neighbours that read the same rows find them still cached."""
        plan, found, depth = self.plan, self.found, self.band[0]
        own = {access.buffer for access in found.column_loads}
        others = [
            leaf.statement
            for leaf in leaves(plan.path(self.statements[0])[self._top()])
            if leaf.statement.name not in self.statements
        ]
        is_shared = any(access.buffer in own for other in others for access in other.accesses)
        if is_shared and found.row is None and depth == self.tiles.reduction:
            plan.strip_mine(self._names()[depth], self.tiles.length)

    def _is_one_block(self, sizes: dict[int | None, int]) -> bool:
        free = [depth for depth in self.band if depth not in self.found.reductions]
        trips = [cost.known_trips(self.found.group[0], depth) for depth in free]
        return all(n is not None and n <= sizes.get(d, 0) for d, n in zip(free, trips, strict=True))

    def _pack(self, before: str, layout: Sequence[str], pad: bool = False) -> list[Loop]:
        """Returns the nests that copy."""
        known = {loop.name for loop in loops(*self.plan.nest.body)}
        options = [pad] if pad else []  # the schedule prints no default
        self.plan.apply(pack, before, list(layout), *options)
        nest = self.plan.nest
        depth = nest.depth(nest.loop(before))
        return [
            loop
            for loop in loops(*nest.body)
            if loop.name not in known and nest.depth(loop) == depth
        ]

    def _pack_columns(self, before: str, panel: str, steps: Sequence[str], column: str) -> None:
        for copy in self._pack(before, [panel, *steps, column], pad=True):
            (leaf,), names = leaves(copy), [loop.name for loop in loops(copy)]
            walks = cost.walks(leaf, len(leaf.times) - 1)
            if len(walks) > 1 and Walk.JUMPS not in walks.values():
                self.plan.order([*names[1:-1], names[0], names[-1]])  # read whole rows at a time

    def _pack_rows(self, before: str, row: str, steps: Sequence[str]) -> None:
        """Rows that can be read as they lie are not worth copying."""
        nest = self.plan.nest
        group = [self.plan.leaf(name) for name in self.statements]
        axes = [nest.loop(name) for name in (row, *steps)]
        operands = [o for leaf in group for o in find_operands(nest, nest.loop(before), leaf, axes)]
        last = self.found.reductions[-1]
        jumps = any(self.found.walk(load, last) is Walk.JUMPS for load in self.found.row_loads)
        is_reused = self.found.trips(self.found.column) > self.blocking.columns
        if (
            operands
            and is_reused
            and (jumps or any(not isinstance(o.node, Load) for o in operands))
        ):
            with self.plan.attempt():
                self._pack(before, [*steps, row] if jumps else [row, *steps])

    def _register_tile(self, rank: int, steps: Sequence[str]) -> None:
        plan, leaf = self.plan, self.plan.leaf(self.statements[0])
        top = len(leaf.times) - len(steps) - rank
        inner = range(len(leaf.times) - len(steps), len(leaf.times))
        if any(cost.bounds_depend(leaf, d, outer) for d in inner for outer in range(top, inner[0])):
            self._separate_edges(top, steps[0])
        *row, column = (loop.name for loop in plan.path(self.statements[0])[top : inner[0]])
        plan.apply(vectorize, column, self.blocking.columns)
        if row and self.blocking.rows > 1:
            plan.apply(jam, row[0], self.blocking.rows)

    def _separate_edges(self, top: int, step: str) -> None:
        """On the slanted edges of a tile, each step has its own columns, so those go innermost."""
        plan = self.plan
        depth = plan.nest.depth(plan.nest.loop(step))
        plan.apply(separate, step)
        parts = [statements(part) for part in plan.nest.siblings(plan.nest.loop(step))]
        plan.apply(distribute, plan.path(self.statements[0])[top].name, *parts)
        for edge in (part for part in parts if self.statements[0] not in part):
            column, *steps = (loop.name for loop in plan.path(edge[0])[depth - 1 :])
            plan.order([*steps, column])
