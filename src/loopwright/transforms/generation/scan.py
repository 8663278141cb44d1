"""Asking isl for loops that visit a nest's instances in the order of their times."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import islpy as isl

from loopwright.analysis.domain import INPUT, ISL, OUTPUT, parse_map
from loopwright.analysis.nest import Leaf, Loop, Nest, Node, leaves, loops, walk
from loopwright.ir.linear import Linear, Term

from .indices import kind_of
from .steady_state import steady_state


class Scan:
    """isl's syntax tree for a nest. Its marks and calls are named by `nodes`.

    A call has an argument for each of its leaf's `terms`. Quotients are among them because isl
    knows, as we do not, that `floor(i / 8)` is just the variable of the loop over tiles.
    """

    def __init__(self, nest: Nest, terms: dict[Leaf, list[Term]]) -> None:
        self.terms = terms
        self.nodes = {f"n{i}": node for i, node in enumerate(walk(nest.body))}
        self._labels = {node: label for label, node in self.nodes.items()}
        schedule = self._sequence(nest.body, 0)
        if any(loop.core == "steady state" for loop in loops(*nest.body)):
            schedule = self._isolate_cores(nest, schedule.get_root()).get_schedule()
        self.tree = isl.AstBuild.alloc(ISL).node_from_schedule(schedule)

    def _isolate_cores(self, nest: Nest, node: isl.ScheduleNode) -> isl.ScheduleNode:
        """This comes last, as isl lets no loop be put around one that has a core."""
        for i in range(node.n_children()):
            node = self._isolate_cores(nest, node.child(i)).parent()
        if kind_of(node) != "mark":
            return node
        loop = self.nodes[node.mark_get_id().get_name()]
        assert isinstance(loop, Loop)
        if loop.core != "steady state" or (times := steady_state(nest, loop)) is None:
            return node
        core = isl.Map.from_range(times)
        option = core.move_dims(INPUT, 0, OUTPUT, 0, nest.depth(loop)).wrap()
        band = node.parent().band_set_ast_build_options(option.set_tuple_name("isolate"))
        band = band.band_member_set_isolate_ast_loop_type(0, isl.ast_loop_type.atomic)
        return band.band_member_set_ast_loop_type(0, isl.ast_loop_type.atomic).child(0)

    def _sequence(self, nodes: Sequence[Node], depth: int) -> isl.Schedule:
        parts = (self._leaf(n) if isinstance(n, Leaf) else self._loop(n, depth) for n in nodes)
        return reduce(isl.Schedule.sequence, parts)

    def _leaf(self, leaf: Leaf) -> isl.Schedule:
        coordinates = (*leaf.times, *map(Linear.of, self.terms[leaf]))
        points = leaf.domain.map(coordinates).range().detect_equalities().coalesce()
        return isl.Schedule.from_domain(points.set_tuple_name(self._labels[leaf]).to_union_set())

    def _loop(self, loop: Loop, depth: int) -> isl.Schedule:
        times = reduce(isl.UnionMap.union, (self._time(leaf, depth) for leaf in leaves(loop)))
        schedule = self._sequence(loop.body, depth + 1)
        schedule = schedule.insert_partial_schedule(isl.MultiUnionPwAff.from_union_map(times))
        band = schedule.get_root().child(0).band_member_set_ast_loop_type(0, _loop_type(loop))
        # The mark goes inside, since isl leaves out a loop that runs once.
        return band.child(0).insert_mark(isl.Id(self._labels[loop], context=ISL)).get_schedule()

    def _time(self, leaf: Leaf, depth: int) -> isl.UnionMap:
        coordinates = ", ".join(f"x{i}" for i in range(len(leaf.times) + len(self.terms[leaf])))
        return isl.UnionMap.from_map(
            parse_map(f"{{ {self._labels[leaf]}[{coordinates}] -> [x{depth}] }}")
        )


def _loop_type(loop: Loop) -> isl.ast_loop_type:
    """Each statement is written once, unless the loop would then have to scan a gap for it."""
    (first, *others) = loop.body
    has_gaps = isinstance(first, Leaf) and first.domain.points.coalesce().n_basic_set() > 1
    return isl.ast_loop_type.separate if has_gaps and not others else isl.ast_loop_type.atomic
