"""Distribution: running some of a loop's statements in a loop of their own."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import permutations

from loopwright.analysis.dependence import dependences, local_dependences
from loopwright.analysis.nest import Loop, Nest, Node, leaves, loops, map_leaves, statements

from .refusal import Refusal, ScheduleError
from .reorder import reorder


def distribute(nest: Nest, loop: str, *parts: Sequence[str]) -> Nest:
    """Give each part, a list of statements, its own copy of the loop. The parts run in order.

    for i:              for i:
        S0(i)     ->        S0(i)
        S1(i)           for i_1:
                            S1(i)
    """
    old, action = nest.loop(loop), f"distribute {loop}"
    held = statements(old)
    if sorted(name for part in parts for name in part) != sorted(held) or not all(parts):
        cause = f"the parts must hold each of {', '.join(held)} once"
        raise ScheduleError(action, Refusal(cause, old.location))
    copies = [_only(old, part) for part in parts]
    names = nest.names(without=old)
    # The deepest part is the one that people care about, so it keeps the names.
    for i in sorted(range(len(copies)), key=lambda i: -len(loops(copies[i]))):
        copies[i] = names.relabel(copies[i])
    return reorder(nest, old, copies, action)


def distribute_fully(nest: Nest, loop: str) -> Nest:
    """Distribute `loop` and the loops inside it as finely as their dependences allow."""
    for inner in [node.name for node in nest.loop(loop).body if isinstance(node, Loop)]:
        nest = distribute_fully(nest, inner)
    parts = finest_parts(nest, nest.loop(loop))
    return distribute(nest, loop, *parts) if len(parts) > 1 else nest


def isolating_parts(nest: Nest, loop: Loop, wanted: Collection[str]) -> list[list[str]]:
    """What can run before the `wanted` statements, what must stay with them, and the rest."""
    held, edges = statements(loop), _edges(nest, loop)
    later = _reached(wanted, edges)
    # Statements that are free to go either way keep to the side on which they were written.
    first = min(map(held.index, wanted))
    leading = [name for name in held[:first] if name not in later]
    earlier = _reached([*wanted, *leading], {(target, source) for source, target in edges})
    return [
        [name for name in held if name in earlier and name not in later],
        [name for name in held if name in earlier and name in later],
        [name for name in held if name not in earlier],
    ]


def finest_parts(nest: Nest, loop: Loop) -> list[list[str]]:
    """The most parts that `loop` can be distributed into: the cycles of its dependences, in order.

    Statements that share a temporary stay together, or else a scalar would become an array.
    """
    held, edges = statements(loop), _edges(nest, loop)
    for first, second in permutations(leaves(loop), 2):
        if set(first.statement.temporaries) & set(second.statement.temporaries):
            edges.add((first.statement.name, second.statement.name))
    later = {name: _reached([name], edges) for name in held}
    parts = []
    while held:
        # The first statement that waits for none outside its own cycle.
        name = next(n for n in held if all(m in later[n] for m in held if n in later[m]))
        parts.append([other for other in held if name in later[other]])
        held = [other for other in held if other not in parts[-1]]
    return parts


def _edges(nest: Nest, loop: Loop) -> set[tuple[str, str]]:
    """The statements between which there is a dependence within one run of the loop."""
    return {
        (found.source.statement.name, found.target.statement.name)
        for found in local_dependences(nest, dependences(nest, leaves(loop)), nest.depth(loop))
        if not found.is_reduction
    }


def _only(loop: Loop, part: Sequence[str]) -> Node:
    (copy,) = map_leaves([loop], lambda leaf: leaf if leaf.statement.name in part else None)
    return copy


def _reached(starts: Collection[str], edges: set[tuple[str, str]]) -> set[str]:
    reached = set(starts)
    while more := {target for source, target in edges if source in reached} - reached:
        reached |= more
    return reached
