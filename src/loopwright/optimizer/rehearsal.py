"""Trying one more step on a function's nests, without changing its IR."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace

import islpy as isl

from loopwright.analysis.domain import work_limit
from loopwright.analysis.nest import Nest, leaves, loops, map_leaves, statements
from loopwright.transforms.generation.generate import check_marks
from loopwright.transforms.limits import MAX_ISL_OPERATIONS
from loopwright.transforms.refusal import ScheduleError
from loopwright.transforms.schedule import Step


def try_step(nests: Sequence[Nest], step: Step) -> list[Nest] | None:
    """The nests after a step. None if it is refused, or is not about just one of them."""
    for position, nest in enumerate(nests):
        names = [loop.name for loop in loops(*nest.body)]
        if all(name in names and step.arguments.count(name) <= 1 for name in step.loops):
            try:
                with work_limit(MAX_ISL_OPERATIONS):
                    return [*nests[:position], _take(step, nest), *nests[position + 1 :]]
            except (ScheduleError, isl.Error):
                break
    return None


def _take(step: Step, nest: Nest) -> Nest:
    """Loops are generated only around the statements that the step is about, if that tells."""
    new, touched = step.apply(nest), statements(*map(nest.loop, step.loops))
    part = map_leaves(new.body, lambda leaf: leaf if leaf.statement.name in touched else None)
    check_marks(replace(new, body=part, results={}) if _stand_alone(touched, new) else new, _raise)
    return new


def _stand_alone(names: Container[str], nest: Nest) -> bool:
    """Whether the statements' loops come out the same without the others.

    A rewrite such as coalescing minds what else stands in its loop, and so does a marked loop.
    A temporary whose readers are gone takes its loops with it, marks and all.
    """
    own = [leaf for leaf in leaves(*nest.body) if leaf.statement.name in names]
    others = [leaf for leaf in leaves(*nest.body) if leaf.statement.name not in names]
    shared = {*nest.results.values(), *(t for leaf in others for t in leaf.statement.temporaries)}
    marked = {loop.name for leaf in others for loop in nest.path(leaf) if loop.mode}
    return not any(loop.rewrite for loop in loops(*nest.body)) and all(
        shared.isdisjoint(leaf.statement.temporaries)
        and marked.isdisjoint(loop.name for loop in nest.path(leaf))
        for leaf in own
    )


def _raise(loop: str, error: ScheduleError) -> None:
    raise error
