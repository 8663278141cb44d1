"""The dependences between the loads and stores of one loop body, with their least distances."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

from loopwright.dialects.base import MemoryAccess
from loopwright.dialects.loops import ForLoop

from .alias import MemoryModel
from .body import Body


class Ordering(NamedTuple):
    """`target` may touch what `source` did `distance` iterations before, but no fewer."""

    source: MemoryAccess
    target: MemoryAccess
    distance: int


def orderings(
    loop: ForLoop,
    memory: MemoryModel,
    may_collide: Callable[[MemoryAccess, MemoryAccess], bool] = lambda first, second: True,
) -> Iterator[Ordering]:
    """Those of a loop that holds no other, in any one run of it. None joins an op to itself."""
    body = Body(loop, memory)
    ops = {place: op for place in body.places if isinstance(op := place.access.op, MemoryAccess)}
    pairs = (pair for pair in combinations(ops, 2) if may_collide(ops[pair[0]], ops[pair[1]]))
    for source, target, distance in body.conflicts(pairs):
        yield Ordering(ops[source], ops[target], distance)
