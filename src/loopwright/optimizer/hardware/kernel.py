"""A perfect nest as the model of cycles sees it: its loops, accesses, ops and dependences."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cached_property
from math import gcd
from typing import NamedTuple

from loopwright.analysis.dependence import Dependence, Distance, carried_dependences, dependences
from loopwright.analysis.domain import Facts
from loopwright.analysis.nest import Leaf, Loop, Nest, band, leaves
from loopwright.analysis.statement import (
    Access,
    Apply,
    Expression,
    accesses_of,
    operands_of,
    variables,
)
from loopwright.dialects import arith
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import MemRefType
from loopwright.targets.operators import OperatorLibrary
from loopwright.transforms.pad import hull

from .timing import is_data, mean_trips

Vector = tuple[int, ...]


class Axis(NamedTuple):
    """One of the loops."""

    name: str
    start: int  # the least value of its variable, if that is known
    step: int
    extent: int | None  # the iterations of all its runs, laid over each other
    trips: float  # in an average run
    is_ragged: bool  # its bounds are read from memory, so that runs may be very short


class Subscript(NamedTuple):
    """In iterations that are counted from the start of each axis."""

    origin: int
    slopes: Vector  # along each axis
    grain: int  # what divides all its other terms, or 0 if it has none


class Reference(NamedTuple):
    is_write: bool
    pattern: Hashable  # equal for accesses that are a constant distance apart
    subscripts: tuple[Subscript, ...]
    moves: frozenset[int]  # the axes that it varies with
    is_regular: bool  # whether the subscripts tell just which element it is


class Carried(NamedTuple):
    """A dependence between iterations."""

    gaps: tuple[Distance, ...]  # along each axis
    is_binding: bool  # its order must be kept
    latency: float | None  # of the ops on a recurrence through it, if there is one
    buffer: Value | None  # None is a register


class Kernel:
    def __init__(self, nest: Nest, root: Loop, library: OperatorLibrary) -> None:
        self.nest, self.library = nest, library
        self.loops = band(root)
        self.leaves = leaves(root)
        facts = Facts()
        self.axes = [_axis(loop, facts) for loop in self.loops]
        self._iterators = [loop.origins[0].iv for loop in self.loops]
        self._written = {a.buffer for s in self.leaves for a in s.statement.accesses if a.is_write}

    @cached_property
    def _moves(self) -> dict[Expression, frozenset[int]]:
        roots = [root for leaf in self.leaves for root in leaf.statement.roots]
        return {
            node: frozenset(n for n, iterator in enumerate(self._iterators) if iterator in used)
            for node, used in variables(roots).items()
        }

    # Ops

    @cached_property
    def operations(self) -> Counter[tuple[str, frozenset[int]]]:
        """How many there are of each mnemonic, by the axes along which their copies differ."""
        found, changing = Counter[tuple[str, frozenset[int]]](), set[Expression]()
        for node, moves in self._moves.items():
            reads = any(access.buffer in self._written for access in accesses_of(node))
            if reads or not changing.isdisjoint(operands_of(node)):
                changing.add(node)
            axes = frozenset(range(len(self.axes))) if node in changing else moves
            found.update((mnemonic_of(op), axes) for op in _computing(node))
        return found

    def _latency(self, node: Expression) -> float:
        """Of its ops alone. Under a clock period, a delay is a part of a cycle."""
        period, total = self.library.clock_period, 0.0
        for op in _computing(node):
            if circuit := self.library.circuits.get(mnemonic_of(op)):
                total += circuit.latency + (circuit.outgoing_delay / period if period else 0)
        return total

    def _path(self, leaf: Leaf, start: Access | None = None) -> float:
        """The longest chain of ops in a statement, or that from the loads of one element."""
        reached: dict[Expression, float] = {}
        for node in leaf.statement.nodes:
            times = [reached[each] for each in operands_of(node) if each in reached]
            if times or not start or any(_is_same(start, each) for each in accesses_of(node)):
                reached[node] = max(times, default=0) + self._latency(node)
        return max(reached.values(), default=0)

    @cached_property
    def latency(self) -> float:
        return max(map(self._path, self.leaves))

    # Memory

    @cached_property
    def references(self) -> dict[Value, list[Reference]]:
        found: dict[Value, dict[Reference, None]] = {}
        for node, moves in self._moves.items():
            for access in accesses_of(node):
                if isinstance(buffer := access.buffer, Value):
                    found.setdefault(buffer, {})[self._reference(access, buffer, moves)] = None
        return {buffer: list(references) for buffer, references in found.items()}

    def _reference(self, access: Access, buffer: Value, moves: frozenset[int]) -> Reference:
        rank = buffer.type.rank if isinstance(buffer.type, MemRefType) else 0
        rows = [self._subscript(form) for form in access.coordinates or [None] * rank]
        is_regular = None not in rows
        subscripts = tuple(row or Subscript(0, (0,) * len(self.axes), 1) for row in rows)
        if not is_regular:
            return Reference(access.is_write, access, subscripts, moves, False)
        moves = frozenset(n for row in subscripts for n, slope in enumerate(row.slopes) if slope)
        return Reference(access.is_write, _pattern(access), subscripts, moves, True)

    def _subscript(self, form: Linear | None) -> Subscript | None:
        strides = [form.stride(iterator) for iterator in self._iterators] if form else []
        if form is None or None in strides:
            return None
        pairs = [(stride or 0, axis) for stride, axis in zip(strides, self.axes, strict=True)]
        return Subscript(
            form.constant + sum(stride * axis.start for stride, axis in pairs),
            tuple(stride * axis.step for stride, axis in pairs),
            gcd(*(scale for term, scale in form.terms.items() if term not in self._iterators)),
        )

    # Dependences

    @cached_property
    def tangled(self) -> set[Value]:
        """The memories in which accesses meet that are not a constant distance apart."""
        return {
            buffer
            for found in dependences(self.nest, self.leaves)
            for buffer in (found.source_access.buffer, found.target_access.buffer)
            if isinstance(buffer, Value)
            and not _are_alike(found.source_access, found.target_access)
        }

    @cached_property
    def carried(self) -> list[Carried]:
        found = [each for loop in self.loops for each in carried_dependences(self.nest, loop)]
        return list(dict.fromkeys(map(self._carried, found)))

    def _carried(self, found: Dependence) -> Carried:
        gaps = tuple(
            Distance(least and least // axis.step, greatest and -(-greatest // axis.step))
            for (least, greatest), axis in zip(found.distances, self.axes, strict=True)
        )
        latency = None
        if found.kind == "flow" and self._leads(found.target, found.source):
            latency = self._path(found.target, found.target_access)
            latency += 0 if found.source is found.target else self._path(found.source)
        buffer = found.source_access.buffer
        memory = buffer if isinstance(buffer, Value) else None
        return Carried(gaps, not found.is_reduction, latency, memory)

    def _leads(self, first: Leaf, last: Leaf) -> bool:
        """Whether what one statement writes may reach another."""
        reached = [first]
        for leaf in reached:
            written = {a.buffer for a in leaf.statement.accesses if a.is_write}
            reached += [
                other
                for other in self.leaves
                if other not in reached
                and any(a.buffer in written and not a.is_write for a in other.statement.accesses)
            ]
        return last in reached


def _axis(loop: Loop, facts: Facts) -> Axis:
    op = loop.origins[0]
    values, range_ = hull(op, facts), facts.forms.range(op)
    assert range_
    if values:
        extent = len(values[:: loop.step])
        return Axis(loop.name, values.start, loop.step, extent, mean_trips(op), False)
    start = range_.lower[0].as_constant or 0
    is_ragged = any(is_data(v) for form in (*range_.lower, *range_.upper) for v in form.values())
    return Axis(loop.name, start, loop.step, None, mean_trips(op), is_ragged)


def _computing(node: Expression) -> Iterator[Operation]:
    if isinstance(node, Apply):
        yield from (op for op in node.op.walk() if isinstance(op, arith.Elementwise))


def mnemonic_of(op: Operation) -> str:
    return op.name.partition(".")[2]


def _pattern(access: Access) -> Hashable:
    return tuple(form - form.constant for form in access.forms)


def _are_alike(first: Access, second: Access) -> bool:
    is_known = all(
        each.coordinates is not None and all(each.coordinates) for each in (first, second)
    )
    return is_known and first.buffer is second.buffer and _pattern(first) == _pattern(second)


def _is_same(first: Access, second: Access) -> bool:
    return first.buffer is second.buffer and first.coordinates == second.coordinates
