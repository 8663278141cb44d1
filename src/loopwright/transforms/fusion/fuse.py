"""Fusion as a step on a nest. Every instance runs once: nothing is computed again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from loopwright.analysis.dependence import dependences, local_dependences
from loopwright.analysis.nest import Leaf, Loop, Nest, Node, band, chain, leaves, map_leaves

from ..refusal import Refusal, ScheduleError
from ..reorder import reorder
from .align import Aligner, Alignment


def fuse(nest: Nest, first: str, second: str, needs_reuse: bool = False) -> Nest:
    """Run `first` inside `second`, a later loop in the same body, as deep down as is legal.

    for i in range(n):                  A[0] = ...
        A[i] = ...              ->      for j in range(n - 1):
    for j in range(n - 1):                  A[j + 1] = ...
        B[j] = A[j] + A[j + 1]              B[j] = A[j] + A[j + 1]

    `first` is shifted, transposed or reshaped so that each iteration runs just ahead of the first
    use of its data. Failing that the loops run in step, unless the fusion `needs_reuse`.
    """
    early, late, action = nest.loop(first), nest.loop(second), f"fuse {first} and {second}"
    siblings = nest.siblings(early)
    if late not in siblings[siblings.index(early) + 1 :]:
        cause = f"{second} does not follow {first} in one body"
        raise ScheduleError(action, Refusal(cause, early.location))
    old = siblings[siblings.index(early) : siblings.index(late) + 1]
    before, after = _moved_aside(nest, early, old[1:-1])
    aligner = Aligner(nest, early, late)
    error = ScheduleError(action, Refusal("no data would be used any sooner", early.location))
    for alignment in dict.fromkeys(aligner.by_reuse() + ([] if needs_reuse else aligner.in_step())):
        try:
            return reorder(nest, old, [*before, _fused(aligner, alignment), *after], action)
        except ScheduleError as refused:
            error = refused
    raise error


def _moved_aside(nest: Nest, first: Loop, between: Sequence[Node]) -> tuple[list[Node], list[Node]]:
    """What stands between the loops goes ahead of both, unless it has to wait for the first."""
    before, after = list[Node](), list[Node]()
    for node in between:
        found = dependences(nest, leaves(first, *after), leaves(node))
        (after if any(local_dependences(nest, found, nest.depth(first))) else before).append(node)
    return before, after


def _fused(aligner: Aligner, alignment: Alignment) -> Node:
    """The first nest, as a new first part of the body of the second's outer loops."""
    top, guest, host = aligner.top, band(aligner.first), band(aligner.second)[: len(alignment)]
    remaining = aligner.remaining(alignment)

    def retime(leaf: Leaf) -> Leaf:
        now = dict(zip(aligner.times, leaf.times, strict=False))
        shared = (form.substitute(now) for form in alignment)
        own = (leaf.times[depth] for depth in remaining)
        return replace(leaf, times=(*leaf.times[:top], *shared, *own, *leaf.times[len(now) :]))

    kept = [guest[depth - top] for depth in remaining]
    headers = [replace(loop, tile_size=None, core="steady state") for loop in host]
    for i, gone in enumerate(loop for loop in guest if loop not in kept):
        heir = min(i, len(headers) - 1)
        headers[heir] = replace(headers[heir], origins=gone.origins + headers[heir].origins)
    (fused,) = chain(headers, (*chain(kept, map_leaves(guest[-1].body, retime)), *host[-1].body))
    return fused
