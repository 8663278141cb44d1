"""The parts that an op must have. The generic form can spell an op with any of them missing."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence, Sized

from loopwright.ir.attributes import (
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    IntegerAttr,
    SymbolRefAttr,
)
from loopwright.ir.core import Operation
from loopwright.ir.types import I32, Type

Count = int | range
Kind = type[Attribute] | Callable[[Attribute], bool]  # a class of attributes, or a test

SEGMENT_SIZES = "operandSegmentSizes"


def at_least(count: int) -> range:
    return range(count, sys.maxsize)


ANY = at_least(0)
OPTIONAL = range(2)


class Shape:
    """How many of each part an op has, and the kinds of its properties.

    An op with several groups of operands gives `segments`, a count for each, and not `operands`.
    It must have all of `properties` and may have `optional` ones. `defaults` fill in for
    properties left out; their kind is their class, unless `properties` gives one.
    """

    def __init__(
        self,
        *,
        operands: Count = 0,
        segments: Sequence[Count] = (),
        results: Count = 0,
        regions: Count = 0,
        successors: Count = 0,
        properties: Mapping[str, Kind] | None = None,
        optional: Mapping[str, Kind] | None = None,
        defaults: Mapping[str, Attribute] | None = None,
    ) -> None:
        self.operands = ANY if segments else _as_range(operands)
        self.segments = [_as_range(count) for count in segments]
        self.results = _as_range(results)
        self.regions = _as_range(regions)
        self.successors = _as_range(successors)
        self.defaults = defaults or {}
        required: dict[str, Kind] = {name: type(value) for name, value in self.defaults.items()}
        required |= properties or {}
        if segments:
            required[SEGMENT_SIZES] = integers_of(I32)
        self.required = tuple(required)
        # What most ops have, and needs no further check.
        self._plain_properties = self.defaults if len(required) == len(self.defaults) else None
        self._good_counts: set[tuple[int, ...]] = set()  # as a test of four ranges is slow
        self.kinds = {**required, **(optional or {})}

    def check(self, op: Operation) -> None:
        counts = len(op.operands), len(op.results), len(op.regions), len(op.successors)
        if counts not in self._good_counts:
            self._check_counts(op)
            self._good_counts.add(counts)
        if op.properties != self._plain_properties:
            self._check_properties(op)

    def _check_counts(self, op: Operation) -> None:
        if len(op.operands) not in self.operands:
            raise op.error(_miscount("operand", self.operands, op.operands))
        if len(op.results) not in self.results:
            raise op.error(_miscount("result", self.results, op.results))
        if len(op.regions) not in self.regions:
            raise op.error(_miscount("region", self.regions, op.regions))
        if len(op.successors) not in self.successors:
            raise op.error(_miscount("successor", self.successors, op.successors))

    def _check_properties(self, op: Operation) -> None:
        properties = op.properties
        for name in self.required:
            if name not in properties:
                raise op.error(f"requires attribute '{name}'")
        for name, value in properties.items():
            kind = self.kinds.get(name)
            if kind is type(value):
                continue
            if kind is None:
                raise op.error(f"has no property '{name}'")
            if not (isinstance(value, kind) if isinstance(kind, type) else kind(value)):
                raise op.error(f"has the wrong kind of value for attribute '{name}'")
        if self.segments:
            self._check_segments(op)

    def _check_segments(self, op: Operation) -> None:
        sizes = op.properties[SEGMENT_SIZES]
        assert isinstance(sizes, DenseArrayAttr)
        if (
            len(sizes.values) != len(self.segments)
            or sum(sizes.values) != len(op.operands)
            or not all(map(range.__contains__, self.segments, sizes.values))
        ):
            raise op.error(f"has operands that do not fit its '{SEGMENT_SIZES}'")


def segment_sizes(*groups: Sized) -> dict[str, Attribute]:
    """The property that says how the operands fall into these groups."""
    return {SEGMENT_SIZES: DenseArrayAttr(I32, tuple(map(len, groups)))}


def _as_range(count: Count) -> range:
    return count if isinstance(count, range) else range(count, count + 1)


def _miscount(part: str, allowed: range, found: Sized) -> str:
    bound = "" if len(allowed) == 1 else "at least " if len(found) < allowed[0] else "at most "
    count = allowed[0] if len(found) < allowed[0] else allowed[-1]
    return f"requires {bound}{count} {part}{'' if count == 1 else 's'}, but has {len(found)}"


# Kinds of properties


def integer_of(type_: Type) -> Kind:
    """`1 : type`."""
    return lambda value: isinstance(value, IntegerAttr) and value.type == type_


def integers_of(type_: Type) -> Kind:
    """`array<type: 1, 2>`."""
    return lambda value: isinstance(value, DenseArrayAttr) and value.element == type_


def array_of(kind: type[Attribute]) -> Kind:
    """`[a, b]`."""
    return lambda value: (
        isinstance(value, ArrayAttr) and all(isinstance(item, kind) for item in value.elements)
    )


def flat_symbol(value: Attribute) -> bool:
    """`@name`."""
    return isinstance(value, SymbolRefAttr) and not value.nested
