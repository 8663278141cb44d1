"""The one check behind every reordering: do the new times keep each dependence running forwards?"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import product

import islpy as isl

from loopwright.analysis.dependence import carried_dependences, dependences
from loopwright.analysis.nest import Leaf, Loop, Mode, Nest, Node, leaves, loops

from .refusal import Refusal, ScheduleError, reversal


def reorder(nest: Nest, old: Loop, new: Sequence[Node], action: str) -> Nest:
    """Put `new`, which runs the same instances, in the place of `old`."""
    if refusal := check_reorder(nest, old, new):
        raise ScheduleError(action, refusal)
    return nest.replaced(old, *new)


def check_reorder(nest: Nest, old: Loop, new: Sequence[Node]) -> Refusal | None:
    reordered = nest.replaced(old, *new)
    pieces: dict[str, list[Leaf]] = {}
    for leaf in leaves(*new):
        pieces.setdefault(leaf.statement.name, []).append(leaf)

    @cache
    def backwards(source: Leaf, target: Leaf) -> isl.Map:
        return reordered.runs_before(target, source).reverse()

    for found in dependences(nest, leaves(old)):
        ends = pieces[found.source.statement.name], pieces[found.target.statement.name]
        for source, target in product(*ends):
            if broken := found.restricted(backwards(source, target)):
                return reversal(broken, old.location)
    for loop in loops(*new):
        if loop.mode and (refusal := check_independent(reordered, loop, loop.mode)):
            return refusal
    return None


def check_independent(nest: Nest, loop: Loop, mode: Mode) -> Refusal | None:
    """Iterations may run side by side if none of them waits for another."""
    found = next(carried_dependences(nest, loop, mode.width), None)
    if found is None:
        return None
    verb = "depend" if found.is_exact else "may depend"
    return Refusal(f"iterations of {loop.name} {verb} on each other", loop.location, found)


def require_positive(number: int, what: str, action: str, loop: Loop) -> None:
    if number < 1:
        raise ScheduleError(action, Refusal(f"the {what} must be at least 1", loop.location))
