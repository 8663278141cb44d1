"""The schedules that are one change away from a schedule. Not all of them are legal."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise, product
from typing import NamedTuple

from loopwright.transforms.pack import pack
from loopwright.transforms.schedule import Step, Steps
from loopwright.transforms.side_by_side import jam, parallelize, vectorize, vectorize_reduction
from loopwright.transforms.skew import shift, skew
from loopwright.transforms.tile_elements import tile_time

MAX_JAM = 16
MAX_LANES = 256
PACKING_LOOP = re.compile(r"\.(pack|pad)")


class Knob(NamedTuple):
    """A size that steps have in common, as `strip_mine("i", 6)` and `jam("i.inner", 6)` do."""

    loop: str  # of the source
    size: int


def neighbours(steps: Steps) -> list[list[Steps]]:
    """In groups, with the boldest change of each first."""
    sized = [step for step in steps if isinstance(step, Step)]
    knobs = dict.fromkeys(knob for step in sized for knob in _knobs(step))
    jams, vectors = (
        dict.fromkeys(k for step in sized if step.transformation in marks for k in _knobs(step))
        for marks in ([jam], [vectorize, vectorize_reduction])
    )
    groups = [
        [_turned(steps, {knob: size}) for size in _sizes(knob, knob in jams, knob in vectors)]
        for knob in knobs
    ]
    groups += [list(_reshaped(steps, rows, columns)) for rows, columns in product(jams, vectors)]
    return [*groups, list(_plainer(steps))]


def _plainer(steps: Steps) -> Iterator[Steps]:
    sized = [step for step in steps if isinstance(step, Step)]
    threading = [step for step in sized if step.transformation is parallelize]
    packing = [s for s in sized if s.transformation is pack or PACKING_LOOP.search(s.names[0])]
    # Other steps make loops that later ones name.
    single = ([s] for s in sized if s.is_mark or s.transformation is tile_time)
    for dropped in filter(None, (threading, packing, *single)):
        yield tuple(step for step in steps if step not in dropped)


def _sizes(knob: Knob, is_jam: bool, is_vector: bool) -> list[int]:
    size = knob.size
    sizes = [2 * size, size // 2, size * 3 // 2, size * 3 // 4]
    if is_vector:
        sizes = [each for each in sizes if 2 <= each <= MAX_LANES and each % 2 == 0]
    elif is_jam:
        sizes = [each for each in (*sizes, size + 1, size - 1) if each <= MAX_JAM]
    else:
        sizes += [4 * size, size // 4]
    return [each for each in dict.fromkeys(sizes) if each not in (0, size)]


def _reshaped(steps: Steps, rows: Knob, columns: Knob) -> Iterator[Steps]:
    """Register tiles of about the same area, which neither knob can reach alone."""
    marks = [s for s in steps if isinstance(s, Step) and s.transformation in (jam, vectorize)]
    is_tile = any(
        columns in _knobs(first) and rows in _knobs(second) for first, second in pairwise(marks)
    )
    for width in _sizes(columns, is_jam=False, is_vector=True) if is_tile else ():
        if 1 <= (height := rows.size * columns.size // width) <= MAX_JAM:
            yield _turned(steps, {rows: height, columns: width})


def _knobs(step: Step) -> list[Knob]:
    found: list[Knob] = []

    def note(knob: Knob) -> int:
        found.append(knob)
        return knob.size

    _with_sizes(step, note)
    return found


def _turned(steps: Steps, sizes: Mapping[Knob, int]) -> Steps:
    def size_for(knob: Knob) -> int:
        return sizes.get(knob, knob.size)

    return tuple(_with_sizes(step, size_for) if isinstance(step, Step) else step for step in steps)


def _with_sizes(step: Step, size_for: Callable[[Knob], int]) -> Step:
    def changed(argument: object, loop: str) -> object:
        if isinstance(argument, Mapping):
            return {name: changed(size, name) for name, size in argument.items()}
        if isinstance(argument, list):
            return [changed(item, loop) for item in argument]
        if type(argument) is int and abs(argument) > 1:
            size = size_for(Knob(loop.partition(".")[0], abs(argument)))
            return size if argument > 0 else -size
        return argument

    if step.transformation in (skew, shift):  # the dependences decide those numbers
        return step
    return Step(step.transformation, tuple(changed(each, step.names[0]) for each in step.arguments))
