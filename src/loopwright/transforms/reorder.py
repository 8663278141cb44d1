"""The one check behind every reordering: do the new times keep each dependence running forwards?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import product

import islpy as isl

from loopwright.analysis.dependence import Dependence, carried_dependences, dependences
from loopwright.analysis.domain import parse_map
from loopwright.analysis.nest import Leaf, Loop, Mode, Nest, Node, leaves, loops

from .refusal import Refusal, ScheduleError, carrying, reversal


def reorder(nest: Nest, old: Loop | Sequence[Node], new: Sequence[Node], action: str) -> Nest:
    """Put `new`, which runs the same instances, in the place of a loop or of adjacent nodes."""
    old = [old] if isinstance(old, Loop) else old
    new = [_with_true_steps(node, nest.depth(old[0])) for node in new]
    if refusal := check_reorder(nest, old, new):
        raise ScheduleError(action, refusal)
    return nest.spliced(old, new)


def check_reorder(nest: Nest, old: Sequence[Node], new: Sequence[Node]) -> Refusal | None:
    reordered = nest.spliced(old, new)
    pieces: dict[str, list[Leaf]] = {}
    for leaf in leaves(*new):
        pieces.setdefault(leaf.statement.name, []).append(leaf)

    @cache
    def backwards(source: Leaf, target: Leaf) -> isl.Map:
        return reordered.runs_before(target, source).reverse()

    for found in dependences(nest, leaves(*old)):
        if found.is_reduction:
            continue
        ends = pieces[found.source.statement.name], pieces[found.target.statement.name]
        for source, target in product(*ends):
            if broken := found.restricted(backwards(source, target)):
                return reversal(broken, loops(*old)[0].location)
    for loop in loops(*new):
        if loop.mode and (refusal := check_independent(reordered, loop, loop.mode)):
            return refusal
    return None


def check_independent(nest: Nest, loop: Loop, mode: Mode) -> Refusal | None:
    """Iterations may run side by side if none of them waits for another."""
    for found in carried_dependences(nest, loop, mode.width):
        if not (mode.shares_totals and _is_one_total(found, nest.depth(loop))):
            return carrying(found, loop.name, loop.location)
    return None


def _is_one_total(found: Dependence, depth: int) -> bool:
    """Whether both ends add to one element all through the loop at `depth`."""
    ends = (found.source, found.source_access), (found.target, found.target_access)
    return found.is_reduction and all(
        leaf.slope(form, depth) == 0 for leaf, access in ends for form in access.forms
    )


def require_positive(number: int, what: str, action: str, loop: Loop) -> None:
    if number < 1:
        raise ScheduleError(action, Refusal(f"the {what} must be at least 1", loop.location))


def _with_true_steps(node: Node, depth: int) -> Node:
    """`for j in range(i, n, 2)` takes every value once it is outside `i`, so its step is then 1."""
    if isinstance(node, Leaf) or all(loop.step == 1 for loop in loops(node)):
        return node
    times = reduce(isl.Set.union, (leaf.schedule(depth + 1).range() for leaf in leaves(node)))
    outer = "".join(f"t{i}, " for i in range(depth))
    off_step = parse_map(f"{{ [{outer}a] -> [{outer}b] : (a - b) mod {node.step} > 0 }}")
    step = node.step if times.apply(off_step).is_disjoint(times) else 1
    body = tuple(_with_true_steps(child, depth + 1) for child in node.body)
    return replace(node, step=step, body=body)
