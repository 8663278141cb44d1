"""The model of memory: how many cycles an iteration needs at each port, and how banks would help.

Banks are cyclic, and their counts are powers of two. An access whose bank changes from iteration to
iteration then needs only the low bits of its subscripts, though it takes a port of every bank.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, product
from math import gcd, prod
from operator import mod
from typing import NamedTuple

from loopwright.dialects.memref.layouts import type_of
from loopwright.ir.core import Value
from loopwright.transforms.loopschedule.banks import is_splittable

from .kernel import Kernel, Reference, Vector
from .layout import Tile

REUSE_DISTANCE = 4  # how many iterations back the model looks for the same element
_FIELD = 48
_BIAS = 1 << (_FIELD - 1)  # keeps a field from being negative


class Split(NamedTuple):
    """The banks of one memory, along each axis."""

    counts: Vector
    grains: Vector  # counts that divide these would serve the same loops as well; 0 is any count


@dataclass(frozen=True)
class Banks:
    """A memory has one split for the whole function, which later nests may only refine."""

    limit: int
    splits: Mapping[Value, Split] = field(default_factory=dict)

    @property
    def counts(self) -> dict[Value, Vector]:
        return {memory: split.counts for memory, split in self.splits.items()}

    def refined(self, splits: Mapping[Value, Split]) -> Banks:
        merged = dict(self.splits)
        for memory, (counts, grains) in splits.items():
            if prod(counts) > 1:
                before = merged[memory].grains if memory in merged else grains
                merged[memory] = Split(counts, tuple(map(gcd, before, grains)))
        return Banks(self.limit, merged)

    def choices(self, memory: Value) -> list[Vector]:
        """The counts that it may still be given, fewest banks first."""
        shape = type_of(memory).shape
        now, grains = self.splits.get(memory, Split((1,) * len(shape), (0,) * len(shape)))
        if not is_splittable(memory):
            return [now]
        powers = [1 << n for n in range(self.limit.bit_length())]
        along = [
            [n for n in powers if n == count or (count < n < 2 * (extent or 0) and grain % n == 0)]
            for count, grain, extent in zip(now, grains, shape, strict=True)
        ]
        return sorted((each for each in product(*along) if prod(each) <= self.limit), key=prod)


class Demand(NamedTuple):
    """On the busiest bank of a memory."""

    split: Split
    each: int  # accesses in an iteration
    once: int  # accesses ahead of the pipeline and after it


class _Group(NamedTuple):
    """The reads, or the writes, that are constant distances apart."""

    grains: Vector  # what divides the steps of each subscript from iteration to iteration
    repeated: list[int]  # the places of those that stay in the pipeline
    once: list[int]  # and of those that can leave it


class Traffic:
    """The accesses of one tile to one memory."""

    def __init__(self, kernel: Kernel, memory: Value, tile: Tile, banks: Sequence[Vector]) -> None:
        self.tile, references = tile, kernel.references[memory]
        # Elements that are written can be kept in registers only if accesses are told apart.
        self.is_tangled = memory in kernel.tangled
        self.is_held = not self.is_tangled and not any(
            each.moves & tile.pipelined for each in references if each.is_write
        )
        alike: dict[object, list[Reference]] = {}
        for each in references:
            alike.setdefault((each.pattern, each.is_write), []).append(each)
        self._groups = list(map(self._group, alike.values()))
        self.size = sum(len(group.repeated) + len(group.once) for group in self._groups)
        self.demands = list(self._demands(banks))

    def _demands(self, choices: Sequence[Vector]) -> Iterator[Demand]:
        """For the first choice, and each other under which some access keeps to one bank."""
        for counts in choices:
            fixed = [each for each in self._groups if not any(map(mod, each.grains, counts))]
            if not fixed and counts is not choices[0]:
                continue
            roaming = [each for each in self._groups if each not in fixed]
            mask = _place(count - 1 for count in counts)
            each = _busiest((group.repeated for group in fixed), mask)
            each += sum(len(group.repeated) for group in roaming)
            once = _busiest((group.once for group in fixed), mask)
            once += sum(len(group.once) for group in roaming)
            grains = tuple(gcd(*(g.grains[axis] for g in fixed)) for axis in range(len(counts)))
            yield Demand(Split(counts, grains), each, once)

    def _group(self, references: Sequence[Reference]) -> _Group:
        first, (factors, stepping, pipelined, sliding) = references[0], self.tile
        slopes = [_place(s.slopes[axis] for s in first.subscripts) for axis in range(len(factors))]
        grains = tuple(
            gcd(s.grain, *(s.slopes[axis] * factors[axis] for axis in stepping))
            for s in first.subscripts
        )
        is_merged = first.is_regular and not self.is_tangled
        places = [_place(s.origin + _BIAS for s in each.subscripts) for each in references]
        for axis in range(len(factors)) if self.is_tangled else first.moves:
            places = [place + n * slopes[axis] for place in places for n in range(factors[axis])]
            places = list(set(places)) if is_merged else places
        if is_merged and not first.moves & pipelined:
            return _Group(grains, [], places)
        if not is_merged or first.is_write or sliding not in first.moves:
            return _Group(grains, places, [])
        stride = slopes[sliding] * factors[sliding]
        seen = {place - n * stride for place in places for n in range(1, REUSE_DISTANCE + 1)}
        return _Group(grains, list(set(places) - seen), list(seen.intersection(places)))


def _place(subscripts: Iterable[int]) -> int:
    """Subscripts as the fields of one number, so that a sum moves it and a mask finds its bank."""
    return sum(subscript << (_FIELD * axis) for axis, subscript in enumerate(subscripts))


def _busiest(places: Iterable[list[int]], mask: int) -> int:
    return max(Counter(map(mask.__and__, chain(*places))).values(), default=0)
