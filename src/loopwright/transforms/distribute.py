"""Distribution: running some of a loop's statements in a loop of their own."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from loopwright.analysis.dependence import dependences, local_dependences
from loopwright.analysis.nest import Loop, Nest, Node, leaves, loops, map_leaves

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
    statements = _statements(old)
    if sorted(name for part in parts for name in part) != sorted(statements) or not all(parts):
        cause = f"the parts must hold each of {', '.join(statements)} once"
        raise ScheduleError(action, Refusal(cause, old.location))
    copies = [_only(old, part) for part in parts]
    names = nest.names(without=old)
    # The deepest part is the one that people care about, so it keeps the names.
    for i in sorted(range(len(copies)), key=lambda i: -len(loops(copies[i]))):
        copies[i] = names.relabel(copies[i])
    return reorder(nest, old, copies, action)


def isolating_parts(nest: Nest, loop: Loop, wanted: Collection[str]) -> list[list[str]]:
    """What can run before the `wanted` statements, what must stay with them, and the rest."""
    statements = _statements(loop)
    edges = {
        (found.source.statement.name, found.target.statement.name)
        for found in local_dependences(nest, dependences(nest, leaves(loop)), nest.depth(loop))
    }
    later = _reached(wanted, edges)
    # Statements that are free to go either way keep to the side on which they were written.
    first = min(map(statements.index, wanted))
    leading = [name for name in statements[:first] if name not in later]
    earlier = _reached([*wanted, *leading], {(target, source) for source, target in edges})
    return [
        [name for name in statements if name in earlier and name not in later],
        [name for name in statements if name in earlier and name in later],
        [name for name in statements if name not in earlier],
    ]


def _statements(loop: Loop) -> list[str]:
    return list(dict.fromkeys(leaf.statement.name for leaf in leaves(loop)))


def _only(loop: Loop, part: Sequence[str]) -> Node:
    (copy,) = map_leaves([loop], lambda leaf: leaf if leaf.statement.name in part else None)
    return copy


def _reached(starts: Collection[str], edges: set[tuple[str, str]]) -> set[str]:
    reached = set(starts)
    while more := {target for source, target in edges if source in reached} - reached:
        reached |= more
    return reached
