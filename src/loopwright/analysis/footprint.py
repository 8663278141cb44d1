"""The region of a memref that adjacent ops read and write, in one iteration of the loops around.

The region is a box: on each axis a range in terms of the outer loops' variables, cut to the
memref's extent. Whatever is not affine makes the box larger, up to the whole memref.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod

import islpy as isl

from loopwright.dialects import affine, scf
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.memref.layouts import type_of
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Constraint, Linear
from loopwright.ir.types import INDEX

from .accesses import AccessReader
from .alias import MemoryModel
from .box import Window, along, bounds, shortest_window
from .dependence import elements
from .domain import INPUT, OUTPUT, PARAMETER, SET, Domain, Facts
from .elements import PlainAccess
from .forms import MAX_HARDNESS, Range, are_tractable, hardness
from .statement import Access

Box = tuple[Range, ...]


class Span:
    """Adjacent ops. While they run, the variables of the loops around them are fixed."""

    def __init__(self, ops: Sequence[Operation], memory: MemoryModel, facts: Facts) -> None:
        self.ops = tuple(ops)
        self.facts = facts
        self.is_outer = AccessReader(ops, memory).is_outer

    @property
    def context(self) -> Domain:
        return self.facts.domain(self.ops[0].block)

    def reach(self, op: PlainAccess) -> tuple[isl.Map, bool]:
        """From the outer variables to the elements that `op` may touch; and whether it does."""
        domain, depth = self.facts.domain(op.block), len(self.context.iterators)
        at = tuple(map(self.facts.forms.expand, op.subscripts))
        forms = list(filter(None, at))
        at = at if are_tractable(forms) else (None,) * len(at)
        reach = elements(domain, Access(op, op.is_write, op.memref, at, op.lanes))
        reach = reach.project_out(INPUT, depth, len(domain.iterators) - depth)
        # To prove that a hard quotient leaves no gaps could take minutes.
        is_plain = None not in at and hardness(forms) < MAX_HARDNESS
        is_certain = is_plain and self._runs_throughout_domain(op)
        for position in reversed(range(reach.dim(PARAMETER))):
            value = domain.parameters.values[reach.get_dim_name(PARAMETER, position) or ""]
            if not self.is_outer(value):  # computed here, so it could be anything
                reach, is_certain = reach.project_out(PARAMETER, position, 1), False
        return reach, is_certain

    def _runs_throughout_domain(self, op: Operation) -> bool:
        while op.block is not self.ops[0].block:
            assert op.parent
            op, forms = op.parent, self.facts.forms
            is_counted = isinstance(op, ForLoop) and forms.range(op)
            if not (is_counted or (isinstance(op, affine.If | scf.If) and forms.condition(op))):
                return False
        return True


@dataclass(frozen=True, eq=False)
class Footprint:
    span: Span
    memref: Value
    accesses: tuple[PlainAccess, ...]

    @cached_property
    def extents(self) -> tuple[Linear, ...]:
        """The memref's sizes. A new value, defined nowhere, stands for each that is dynamic."""
        shape = type_of(self.memref).shape
        return tuple(Linear.of(Value(INDEX) if size is None else size) for size in shape)

    @cached_property
    def box(self) -> Box | None:
        """Around all that may be touched, or None if nothing is."""
        return self._around(self.accesses, [Range([Linear.of(0)], [e], 1) for e in self.extents])

    @cached_property
    def written_box(self) -> Box | None:
        """Around all that may be written, and within `box`."""
        writes = [op for op in self.accesses if op.is_write]
        if not self.box or len(writes) == len(self.accesses):
            return self.box
        return self._around(writes, self.box)

    @cached_property
    def windows(self) -> tuple[Window, ...]:
        """Where `box` starts on each axis, and how long it can be."""
        return tuple(map(self._window, self.box or ()))

    @property
    def size(self) -> int | None:
        """The number of elements in the windows, if that is a constant."""
        sizes = [window.size for window in self.windows]
        return None if None in sizes else prod(size or 0 for size in sizes)

    @cached_property
    def fills_written_box(self) -> bool:
        """Whether every element of `written_box` is surely written."""
        if not self.written_box:
            return True
        writes = (self._reaches[op] for op in self.accesses if op.is_write)
        certain = [reach for reach, is_certain in writes if is_certain]
        if not certain:
            return False
        written = reduce(isl.Map.union, certain).wrap().flatten()
        return self._domain_of(self.written_box).points.is_subset(written)

    @cached_property
    def _reaches(self) -> dict[PlainAccess, tuple[isl.Map, bool]]:
        return {op: self.span.reach(op) for op in self.accesses}

    def _around(self, accesses: Iterable[PlainAccess], limits: Sequence[Range]) -> Box | None:
        reaches = [self._reaches[op][0] for op in accesses]
        if not reaches or (reach := reduce(isl.Map.union, reaches).coalesce()).is_empty():
            return None
        context, box = self.span.context, []
        for axis in range(reach.dim(OUTPUT)):
            iterators = (*context.iterators, Value(INDEX))
            lower, upper, _ = bounds(Domain(context.parameters, iterators, along(reach, axis)))
            lower = self._decisive([*limits[axis].lower, *lower], sign=1)
            box.append(Range(lower, self._decisive([*limits[axis].upper, *upper], sign=-1), 1))
        return tuple(box)

    def _decisive(self, forms: Sequence[Linear], sign: int) -> list[Linear]:
        """Fewer forms with the same max (or, with a sign of -1, the same min)."""
        kept: list[Linear] = []
        for form in dict.fromkeys(forms):
            if not any(self._is_at_least(other * sign, form * sign) for other in kept):
                kept = [other for other in kept if not self._is_at_least(form * sign, other * sign)]
                kept.append(form)
        return kept

    def _is_at_least(self, first: Linear, second: Linear) -> bool:
        gap, context = first - second, self.span.context
        if not gap.terms:
            return gap.constant >= 0
        return bool(context.iterators) and context.implies(gap)

    def _window(self, range_: Range) -> Window:
        lengths = [(upper - lower, lower) for lower in range_.lower for upper in range_.upper]
        if len(lengths) == 1 and (size := lengths[0][0].as_constant) is not None:
            return Window(range_.lower[0], max(size, 0))
        return shortest_window(self._domain_of([range_]), range_.lower)

    def _domain_of(self, box: Sequence[Range]) -> Domain:
        context, places = self.span.context, [Value(INDEX) for _ in box]
        points = context.points.add_dims(SET, len(box))
        forms = [
            form
            for place, (lower, upper, _) in zip(map(Linear.of, places), box, strict=True)
            for form in [place - first for first in lower] + [end - place - 1 for end in upper]
        ]
        domain = Domain(context.parameters, (*context.iterators, *places), points)
        return domain.where([Constraint(form) for form in forms])
