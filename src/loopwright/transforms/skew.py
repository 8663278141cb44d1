"""Skewing and shifting: running some instances of a loop a few of its iterations later."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from loopwright.analysis.nest import Leaf, Loop, Nest, leaves, map_leaves, statements
from loopwright.dialects.base import all_effects
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation

from .refusal import Refusal, ScheduleError
from .reorder import reorder


def skew(nest: Nest, loop: str, by: str, factor: int = 1) -> Nest:
    """Start `loop` `factor` iterations later with each count of `by`, a loop around it.

    for i:                      for i:
        for j in range(n):  ->      for j in range(i, i + n):
            S(i, j)                     S(i, j - i)

    The order stays. The point is that the two loops may then be interchanged or tiled.
    """
    old, outer, action = nest.loop(loop), nest.loop(by), f"skew {loop} by {by}"
    if outer not in nest.path(old):
        raise ScheduleError(action, Refusal(f"{by} is not around {loop}", old.location))
    depth, other = nest.depth(old), nest.depth(outer)

    def retime(leaf: Leaf) -> Leaf:
        return leaf.delayed(depth, leaf.times[other] * (factor * old.step))

    return nest.replaced(old, replace(old, body=map_leaves(old.body, retime), tile_size=None))


def shift(nest: Nest, loop: str, delays: Mapping[str, int]) -> Nest:
    """Delay statements by whole iterations of `loop`. The others stay where they are.

    for i in range(n):          S0(0)
        S0(i)           ->      for i in range(1, n):
        S1(i)                       S0(i)
                                    S1(i - 1)
    with {"S1": 1}              S1(n - 1)
    """
    old, action = nest.loop(loop), f"shift the body of {loop}"
    if unknown := [name for name in delays if name not in statements(old)]:
        raise ScheduleError(action, Refusal(f"it holds no statement {unknown[0]}", old.location))
    depth = nest.depth(old)

    def retime(leaf: Leaf) -> Leaf:
        return leaf.delayed(depth, delays.get(leaf.statement.name, 0) * old.step)

    new = replace(old, body=map_leaves(old.body, retime), tile_size=None, core="steady state")
    return reorder(nest, old, [new], action)


def effects_in(loop: ForLoop) -> list[Operation]:
    """The ops of a body that do more than compute and read: stores, and loops that hold some."""
    ops = loop.body.without_terminator()
    return [op for op in ops if any(effect.kind != "read" for effect in all_effects(op))]


def delays_by_op(loop: Loop, shifts: Sequence[int]) -> dict[str, int]:
    """The delays of a loop's statements, given a shift for each of the `effects_in` its source.

    A load that cannot follow its user goes with the next effect, a carried value with the last.
    """
    (source,) = loop.origins
    own = dict(zip(effects_in(source), shifts, strict=True))
    delays: dict[Operation | None, int] = {source: shifts[0]}
    delay = shifts[-1]
    for op in reversed(list(source.body)):
        delay = own.get(op, delay)
        delays |= dict.fromkeys(op.walk(), delay)
    return {leaf.statement.name: delays[leaf.statement.origin] for leaf in leaves(loop)}
