"""A loop's body as a pipeline sees it: op by op, within an iteration as well as between them.

A nest folds each load into the statement that uses it. Here every access keeps its own place.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import islpy as isl

from loopwright.dialects import affine, linalg, memref, scf
from loopwright.dialects.loops import ForLoop
from loopwright.ir.affine import AffineDim
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Constraint, Linear
from loopwright.ir.types import INDEX, MemRefType

from .accesses import AccessReader
from .alias import MemoryModel, is_allocation, root_of
from .dependence import Dependence, collisions, elements, instances
from .domain import INPUT, OUTPUT, SET, Domain, Facts, least, parse_map
from .forms import Range
from .nest import Leaf
from .statement import Access, Statement
from .views import locate


@dataclass(frozen=True, eq=False)
class Place:
    """An access that is made, somewhere in `owner`, at each point of `domain`."""

    owner: Operation  # stands directly in the body
    domain: Domain
    access: Access

    @cached_property
    def root(self) -> Value | None:
        buffer = self.access.buffer
        return root_of(buffer) if isinstance(buffer, Value) else None

    @cached_property
    def constants(self) -> tuple[int, ...]:
        return tuple(form.constant if form else 0 for form in self.access.coordinates or ())

    @cached_property
    def pattern(self) -> Hashable:
        """All that its collisions depend on, but for `constants`."""
        forms = self.access.coordinates
        slopes = forms and tuple(form and form - form.constant for form in forms)
        return self.domain, self.access.buffer, slopes, self.access.lanes


class Conflict(NamedTuple):
    """`target` may touch what `source` did `distance` iterations before, but no fewer."""

    source: Place
    target: Place
    distance: int


class Body:
    """The accesses of one run of a loop, in the order of the text."""

    def __init__(self, loop: ForLoop, memory: MemoryModel) -> None:
        self.loop = loop
        self.memory = memory
        self._reader = _Reader(loop, memory)
        self._step = loop.constant_step if self._range(loop) else None
        if not loop.is_unsigned:  # whatever the step, a later iteration has a greater variable
            self._reader.iterators.add(loop.iv)
        domain = Facts().domain(loop.block).inside(loop.iv, self._range(loop) or Range((), (), 1))
        self._depth = len(domain.iterators)
        self.places = [place for op in loop.body for place in self._visit(op, op, domain)]

    # Dependences

    def conflicts(self, pairs: Iterable[tuple[Place, Place]]) -> Iterator[Conflict]:
        """Those, either way, within pairs of places that are in the order of the text."""
        # Unrolled bodies have many pairs, but few that differ by more than a shift of both places.
        known: dict[Hashable, tuple[int | None, int | None]] = {}
        for first, second in pairs:
            is_written = first.access.is_write or second.access.is_write
            if not (is_written and first.access.may_alias(second.access, self.memory)):
                continue
            shifts = tuple(b - a for a, b in zip(first.constants, second.constants, strict=False))
            if (key := (first.pattern, second.pattern, shifts)) not in known:
                known[key] = self._least_distances(first, second)
            forward, backward = known[key]
            if forward is not None:
                yield Conflict(first, second, forward)
            if backward is not None:
                yield Conflict(second, first, backward)

    def evidence(self, conflict: Conflict) -> Dependence:
        """The pairs of iterations that collide, and are as close as any."""
        source, target, distance = conflict
        pairs = collisions(source.domain, source.access, target.domain, target.access)
        first = source.access if self._step else replace(source.access, is_certain=False)
        found = Dependence(_leaf(source), first, _leaf(target), target.access, pairs, self._depth)
        gap = f"= a + {distance * (self._step or 0)}" if self._step or not distance else "> a"
        outer = "".join(f"t{i}, " for i in range(self._depth - 1))
        apart = parse_map(f"{{ [{outer}a] -> [{outer}b] : b {gap} }}")
        return found.restricted(instances(found, apart)) or found

    def _least_distances(self, first: Place, second: Place) -> tuple[int | None, int | None]:
        pairs = collisions(first.domain, first.access, second.domain, second.access)
        gaps = _outermost(_outermost(pairs, INPUT, self._depth), OUTPUT, self._depth).deltas()
        is_fresh = first.root is second.root and first.root in self._reader.fresh
        for depth in range(self._depth if is_fresh else self._depth - 1):
            gaps = gaps.fix_val(SET, depth, 0)
        gaps = gaps.project_out(SET, 0, self._depth - 1)
        return self._least(gaps, 0), self._least(gaps.neg(), 1)

    def _least(self, gaps: isl.Set, floor: int) -> int | None:
        if (gap := least(gaps.lower_bound_val(SET, 0, floor))) is None:
            return None
        return -(-gap // self._step) if self._step else min(gap, 1)

    def stale_read(self, buffer: Value) -> Place | None:
        """A read of `buffer` that may see what its own iteration has not written."""
        assert isinstance(buffer.type, MemRefType)
        writes: list[Place] = []
        for place in self.places:
            if place.root is not buffer:
                continue
            if not place.access.is_write:
                unwritten = _reach(place, buffer)
                for write in writes:
                    unwritten -= _in_step(place, write).apply_range(_reach(write, buffer))
                if not unwritten.is_empty():
                    return place
            elif place.access.is_exact and place.access.buffer is buffer:
                writes.append(place)
        return None

    # Reading ops

    def _visit(self, op: Operation, owner: Operation, domain: Domain) -> Iterator[Place]:
        if (parts := self._parts(op, domain)) is not None:
            for block, inner in parts:
                for child in block or ():
                    yield from self._visit(child, owner, inner)
            return
        for access in self._reader.accesses(op):
            place = Place(owner, domain, access)
            is_sweep = isinstance(access.op, memref.Copy | linalg.Generic)
            yield self._element_by_element(place, access.op is op) if is_sweep else place

    def _parts(self, op: Operation, domain: Domain) -> list[tuple[Block | None, Domain]] | None:
        """The blocks of affine control flow, and just where each runs."""
        if isinstance(op, ForLoop) and (range_ := self._range(op)):
            self._reader.iterators.add(op.iv)
            return [(op.body, domain.inside(op.iv, range_))]
        if isinstance(op, affine.If | scf.If):
            tests = self._reader.forms.condition(op)
            if tests and self._reader.is_affine(*(test.form for test in tests)):
                return [(op.then_block, domain.where(tests)), (op.else_block, domain.unless(tests))]
        return None

    def _range(self, loop: ForLoop) -> Range | None:
        range_ = self._reader.forms.range(loop)
        return range_ if range_ and self._reader.is_affine(*range_.lower, *range_.upper) else None

    def _element_by_element(self, place: Place, is_sure_to_run: bool) -> Place:
        """An access to all of a view, as if by a loop over each of its axes."""
        access, domain, view = place.access, place.domain, place.access.buffer
        if not (isinstance(view, Value) and isinstance(view.type, MemRefType)):
            return place
        axes = [Value(INDEX, name=f"axis{number}") for number in range(view.type.rank)]
        buffer, at = locate(view, [Linear.of(axis) for axis in axes], self._reader.affine)
        if not (self._reader.is_outer(buffer) and self.memory.has_distinct_elements(buffer)):
            return place
        extents = self._extents(view, view.type)
        for axis, extent in zip(axes, extents, strict=True):
            domain = domain.inside(axis, Range([Linear.of(0)], [extent] if extent else [], 1))
        is_bounded = view is buffer or all(extents)
        is_certain = is_sure_to_run and is_bounded and _reaches_all(access.op, view)
        located = replace(access, buffer=buffer, coordinates=at, is_certain=is_certain)
        return Place(place.owner, domain, located)

    def _extents(self, view: Value, type_: MemRefType) -> list[Linear | None]:
        if isinstance(op := view.op, memref.SubView):
            sizes = op.sizes
            return [self._reader.affine(Linear.of(sizes[axis])) for axis in op.kept_axes]
        return [None if size is None else Linear.of(size) for size in type_.shape]


class _Reader(AccessReader):
    """Subscripts tell apart the elements of a buffer that each iteration allocates, too."""

    def __init__(self, loop: ForLoop, memory: MemoryModel) -> None:
        super().__init__([loop], memory)
        self.fresh = {value for op in loop.body for value in op.results if is_allocation(value)}

    def is_outer(self, value: Value) -> bool:
        return value in self.fresh or super().is_outer(value)


def _reaches_all(op: Operation, view: Value) -> bool:
    """Whether a copy or a linalg.generic touches every element of its operand `view`."""
    if not isinstance(op, linalg.Generic):
        return True
    loops = [AffineDim(position) for position in range(len(op.iterator_types))]
    maps = [map_ for map_, operand in zip(op.maps, op.operands, strict=True) if operand is view]
    return all(len(each.results) == len(loops) and {*each.results} == {*loops} for each in maps)


def _reach(place: Place, buffer: Value) -> isl.Map:
    """From each instance to the elements of `buffer` that it may touch without an error."""
    assert isinstance(buffer.type, MemRefType)
    access, shape = place.access, buffer.type.shape
    if access.buffer is not buffer or access.coordinates is None:
        access = replace(access, coordinates=(None,) * len(shape), lanes=())
    axes = [Value(INDEX) for _ in shape]
    limits = [Linear.of(axis) for axis in axes]
    limits += [-x + (size - 1) for x, size in zip(limits, shape, strict=True) if size is not None]
    box = Domain(place.domain.parameters, axes).where([Constraint(form) for form in limits])
    return elements(place.domain, access).intersect_range(box.points)


def _in_step(first: Place, second: Place) -> isl.Map:
    """The pairs of their instances that are in one iteration of each loop around both."""
    shared = [Linear.of(it) for it in first.domain.iterators if it in second.domain.iterators]
    return first.domain.map(shared).apply_range(second.domain.map(shared).reverse())


def _outermost(pairs: isl.Map, side: isl.dim_type, depth: int) -> isl.Map:
    return pairs.project_out(side, depth, pairs.dim(side) - depth)


def _leaf(place: Place) -> Leaf:
    statement = Statement(place.access.op.name, place.domain, (), place.access.op.location)
    return Leaf(statement, place.domain, tuple(map(Linear.of, place.domain.iterators)))
