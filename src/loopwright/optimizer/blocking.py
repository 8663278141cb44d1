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

from collections.abc import Sequence

from loopwright.analysis.nest import Loop, leaves, loops
from loopwright.analysis.statement import Load
from loopwright.transforms.interchange import reverse
from loopwright.transforms.pack import find_operands, pack
from loopwright.transforms.separate import separate
from loopwright.transforms.side_by_side import jam, vectorize
from loopwright.transforms.trim import trim

from . import cost
from .contraction import Blocking, best_blocking, cache_tiles
from .cost import Walk
from .plan import Plan

# Rows of a block, when sums are kept in a temporary and so need room for a whole block.
PANELS_PER_BLOCK = 80


def block_contractions(plan: Plan) -> None:
    groups = [group for loop in plan.innermost_loops() for group in _groups(plan, loop)]
    for statements in groups:
        with plan.attempt():
            blocking = _best(plan, statements)
            if blocking and blocking.contraction.is_clipped(column := blocking.contraction.column):
                plan.apply(trim, plan.path(statements[0])[column].name)
                blocking = _best(plan, statements)
            if blocking:
                _Blocker(plan, statements, blocking).run()


def _best(plan: Plan, statements: Sequence[str]) -> Blocking | None:
    group = [plan.leaf(name) for name in statements]
    return best_blocking(group, plan.nest.path(group[0]), plan.cpu)


def _groups(plan: Plan, loop: Loop) -> list[list[str]]:
    """The statements of an innermost loop, apart unless temporaries tie them."""
    families = (plan.family([leaf.statement.name], loop) for leaf in leaves(loop))
    return [list(family) for family in dict.fromkeys(map(tuple, families))]


class _Blocker:
    """The contraction's loops go by the depths that they had when it was found."""

    def __init__(self, plan: Plan, statements: Sequence[str], blocking: Blocking) -> None:
        self.plan = plan
        self.statements = statements
        self.blocking = blocking
        self.found = blocking.contraction
        # The loops still to be arranged, which are the innermost ones around the statements.
        self.band = list(range(self.found.top, len(self.found.group[0].times)))
        self.tiled_reduction, self.tile_length, self.block_width = cache_tiles(blocking, plan.cpu)

    def run(self) -> None:
        plan, found, blocking = self.plan, self.found, self.blocking
        if found.is_backward:
            plan.apply(reverse, self._names()[found.column])
        is_blocked = self._isolate()
        names = self._names()
        free = [d for d in self.band if d not in (found.row, found.column, *found.reductions)]
        outer_reductions = [depth for depth in found.reductions if depth < self.tiled_reduction]
        reusing = [depth for depth in free if found.reuses_columns(depth)]
        outside = [names[depth] for depth in free + outer_reductions if depth not in reusing]
        if not is_blocked and blocking.packs_columns:
            self._cut(names, found.column, self.block_width, outside)
        self._cut(names, self.tiled_reduction, self.tile_length, outside)
        steps = [names[depth] for depth in found.reductions if depth >= self.tiled_reduction]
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
        self._register_tile(rows, column, steps)

    def _names(self) -> dict[int, str]:
        """What the loops of the band are called now."""
        innermost = self.plan.path(self.statements[0])[-len(self.band) :]
        return {depth: loop.name for depth, loop in zip(self.band, innermost, strict=True)}

    def _top(self) -> int:
        return len(self.plan.path(self.statements[0])) - len(self.band)

    def _cut(self, names: dict[int, str], depth: int, size: int, tile_loops: list[str]) -> None:
        """Strip-mine a loop unless it is short enough, and go on with the part within a tile."""
        known = cost.known_trips(self.found.group[0], depth)
        if known is None or known > size:
            outer, names[depth] = self.plan.strip_mine(names[depth], size)
            tile_loops.append(outer)

    def _isolate(self) -> bool:
        """Make the contraction a perfect nest. Returns whether that took a block of columns.

        Statements that share a temporary with it, such as the start and the end of a sum, leave
        it only within a block. Otherwise the temporary would grow as large as the whole result.
        """
        plan, found = self.plan, self.found
        sizes = {found.column: self.block_width, found.row: PANELS_PER_BLOCK * self.blocking.rows}
        is_blocked = False
        for depth in [depth for depth in self.band if depth not in found.reductions]:
            family = plan.family(self.statements, plan.path(self.statements[0])[self._top()])
            if set(family) == set(self.statements):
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
        plan.isolate(self.statements, self._top())
        return is_blocked

    def _pack(self, before: str, layout: Sequence[str], pad: bool = False) -> list[Loop]:
        """Returns the nests that copy."""
        known = {loop.name for loop in loops(*self.plan.nest.body)}
        self.plan.apply(pack, before, list(layout), *[True] * pad)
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

    def _register_tile(self, rows: Sequence[str], column: str, steps: Sequence[str]) -> None:
        plan, found = self.plan, self.found
        tile = [depth for depth in (found.row, found.column) if depth is not None]
        for depth, step in zip(found.reductions[-len(steps) :], steps, strict=True):
            if any(cost.bounds_depend(found.group[0], depth, outer) for outer in tile):
                plan.apply(separate, [*rows, column][0], step)
                self._order_edges(rows, column, steps)
        plan.apply(vectorize, column, self.blocking.columns)
        if rows and self.blocking.rows > 1:
            plan.apply(jam, rows[0], self.blocking.rows)

    def _order_edges(self, rows: Sequence[str], column: str, steps: Sequence[str]) -> None:
        """On the slanted edges of a tile, each step has its own columns, so those go innermost."""
        present = {loop.name for loop in loops(*self.plan.nest.body)}
        for edge in (".head", ".tail"):
            if column + edge in present:
                self.plan.order([name + edge for name in (*rows, *steps, column)])
