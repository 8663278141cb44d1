"""Whether an op may touch one given element: the question behind moving a single load or store.

The dependence test relates all iterations of a nest. Here the element's subscripts stay fixed, so
it is enough to show that the other access is somewhere else wherever it runs.
"""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import NamedTuple

from loopwright.dialects import affine, memref
from loopwright.dialects.base import MemoryAccess
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import MemRefType

from .alias import MemoryModel
from .domain import Facts
from .views import locate

PlainAccess = (
    affine.Load | affine.Store | affine.VectorLoad | affine.VectorStore | memref.Load | memref.Store
)


class Element(NamedTuple):
    """One element or a vector of them. Equal places have equal Elements, whatever the view."""

    buffer: Value
    coordinates: tuple[Linear, ...]
    lanes: tuple[int, ...]

    @property
    def widths(self) -> tuple[int, ...]:
        """How far it reaches along each axis."""
        return (1,) * (len(self.coordinates) - len(self.lanes)) + self.lanes


class Touch(NamedTuple):
    """A read or a write of `element`, or else of anything in `memref`, or else of anything."""

    op: Operation
    is_write: bool
    memref: Value | None
    element: Element | None


class Elements:
    def __init__(
        self, memory: MemoryModel, facts: Facts | None = None, only: Container[Value] | None = None
    ) -> None:
        """Given `only`, accesses to other memrefs count as being anywhere in them."""
        self.memory = memory
        self.only = only
        self.facts = facts or Facts()

    def of(self, op: Operation) -> Element | None:
        if not isinstance(op, PlainAccess) or len(op.lanes) > len(op.subscripts):
            return None
        if self.only is not None and op.memref not in self.only:
            return None
        forms = self.facts.forms
        buffer, at = op.memref, tuple(map(forms.expand, op.subscripts))
        if not op.lanes:  # a view may step through its source, which would part the lanes
            below, there = locate(buffer, at, forms.of)
            buffer, at = (buffer, at) if None in there else (below, there)
        return None if None in at else Element(buffer, tuple(filter(None, at)), op.lanes)

    def touches(self, root: Operation) -> list[Touch]:
        """Those of an op and of all inside it. To free memory counts as writing it."""
        return [
            Touch(op, kind != "read", target, self.of(op))
            for op in root.walk()
            for kind, target in self.memory.effects(op)
            if kind != "allocate"
        ]

    def conflict(self, fixed: Touch, others: Iterable[Touch]) -> Touch | None:
        """The first of `others` that may not change places with `fixed`."""
        rivals = (other for other in others if fixed.is_write or other.is_write)
        return next((other for other in rivals if self.may_meet(fixed, other)), None)

    def may_meet(self, fixed: Touch, other: Touch) -> bool:
        """A value in the subscripts of both must be the same for both."""
        if not self.memory.may_alias(fixed.memref, other.memref):
            return False
        here, there = fixed.element, other.element
        if not (here and there and here.buffer is there.buffer):
            return True
        gaps = _gaps(here, there) + _gaps(there, here)
        is_apart = any(not gap.terms and gap.constant >= 0 for gap in gaps) or any(
            gap.terms and self.facts.proves(other.op.block, gap) for gap in gaps
        )
        return not (is_apart and self.memory.has_distinct_elements(here.buffer))

    def is_in_range(self, op: MemoryAccess, at: Operation) -> bool:
        """Whether the memref's type shows that the access could run at `at` without failing."""
        type_, element = op.memref.type, self.of(op)
        if not (element and isinstance(type_, MemRefType)) or None in type_.shape:
            return False
        own = Element(op.memref, tuple(filter(None, op.subscripts)), op.lanes)
        axes = zip(own.coordinates, own.widths, type_.shape, strict=True)
        room = [-first + ((extent or 0) - width) for first, width, extent in axes]
        return self.facts.proves(at.block, *own.coordinates, *room)


def _gaps(first: Element, second: Element) -> list[Linear]:
    """For each axis, how far `second` starts past the end of `first`."""
    axes = zip(first.coordinates, first.widths, second.coordinates, strict=True)
    return [later - start - width for start, width, later in axes]
