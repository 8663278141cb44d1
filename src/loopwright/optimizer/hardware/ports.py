"""The model of memory: how many cycles an iteration needs at each port, and how banks would help.

Banks are cyclic, and their counts are powers of two. An access whose bank changes from iteration to
iteration then needs only the low bits of its subscripts, though it takes a port of every bank.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import gcd, prod
from typing import NamedTuple

from loopwright.dialects.memref.layouts import type_of
from loopwright.ir.core import Value
from loopwright.transforms.loopschedule.banks import is_splittable

from .kernel import Reference, Vector

REUSE_DISTANCE = 4  # how many iterations back the model looks for the same element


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


class Tile(NamedTuple):
    """What one iteration of a pipeline covers."""

    factors: Vector  # the copies along each axis
    stepping: frozenset[int]  # the axes that take more than one tile
    pipelined: frozenset[int]  # those of them that the pipeline itself runs through
    sliding: int | None  # the axis along which loaded values are passed on in registers


class Demand(NamedTuple):
    """On the busiest bank of a memory."""

    split: Split
    each: int  # accesses in an iteration
    once: int  # accesses ahead of the pipeline and after it


class Traffic:
    """The accesses of one tile to one memory."""

    def __init__(self, references: Sequence[Reference], tile: Tile) -> None:
        self.tile = tile
        is_written = any(each.is_write for each in references)
        # Elements that are written can be kept in registers only if accesses are told apart.
        self.is_tangled = is_written and not (
            len({each.pattern for each in references}) == 1 and references[0].is_regular
        )
        self.is_held = not self.is_tangled and not references[0].moves & tile.pipelined
        groups: dict[object, tuple[Reference, list[Vector]]] = {}
        for each in references:
            groups.setdefault((each.pattern, each.is_write), (each, []))[1].extend(self._of(each))
        self._groups = [(self._grains(each), *self._sort(each, at)) for each, at in groups.values()]
        self.size = sum(len(repeated) + len(once) for _, repeated, once in self._groups)

    def demands(self, choices: Sequence[Vector]) -> Iterator[Demand]:
        """For the first choice, and each other under which some access keeps to one bank."""
        for counts in choices:
            fixed = [
                all(g % n == 0 for g, n in zip(each[0], counts, strict=False))
                for each in self._groups
            ]
            if counts is not choices[0] and not any(fixed):
                continue
            grains: Vector = (0,) * len(counts)
            banks, roaming = (Counter[Vector](), Counter[Vector]()), [0, 0]
            for is_fixed, (own, *parts) in zip(fixed, self._groups, strict=True):
                grains = tuple(map(gcd, grains, own)) if is_fixed and own else grains
                for n, part in enumerate(parts):
                    if is_fixed:
                        banks[n].update(tuple(map(int.__mod__, at, counts)) for at in part)
                    else:
                        roaming[n] += len(part)
            each, once = (max(banks[n].values(), default=0) + roaming[n] for n in range(2))
            yield Demand(Split(counts, grains), each, once)

    def _of(self, reference: Reference) -> list[Vector]:
        """The constants of its subscripts, in each copy."""
        copies = [
            range(factor if self.is_tangled or axis in reference.moves else 1)
            for axis, factor in enumerate(self.tile.factors)
        ]
        return [
            tuple(s.origin + sum(map(int.__mul__, s.slopes, copy)) for s in reference.subscripts)
            for copy in product(*copies)
        ]

    def _grains(self, reference: Reference) -> Vector:
        factors = self.tile.factors
        return tuple(
            gcd(s.grain, *(s.slopes[axis] * factors[axis] for axis in self.tile.stepping))
            for s in reference.subscripts
        )

    def _sort(self, reference: Reference, at: list[Vector]) -> tuple[list[Vector], list[Vector]]:
        """The accesses that stay in the pipeline, and those that are made just once."""
        if self.is_tangled or not reference.is_regular:
            return at, []
        elements, axis = dict.fromkeys(at), self.tile.sliding
        if not reference.moves & self.tile.pipelined:
            return [], list(elements)
        if axis is None or reference.is_write:
            return list(elements), []
        stride = [s.slopes[axis] * self.tile.factors[axis] for s in reference.subscripts]
        seen = {
            tuple(index - n * step for index, step in zip(element, stride, strict=True))
            for element in elements
            for n in range(1, REUSE_DISTANCE + 1)
        }
        return [e for e in elements if e not in seen], [e for e in elements if e in seen]
