"""What DMA transfers read and write, for whoever knows that they are waited for in time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from loopwright.dialects import affine, memref
from loopwright.dialects.base import constant_int
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.memref.dma import is_scatter
from loopwright.dialects.memref.layouts import type_of
from loopwright.ir.core import Effect, Operation, Value
from loopwright.ir.linear import Linear, apply_map
from loopwright.ir.types import INDEX

from .alias import MemoryModel
from .body import Body, Place
from .domain import Domain
from .forms import Range
from .statement import Access
from .views import delinearize, linearize

Start = affine.DmaStart | memref.DmaStart
Wait = affine.DmaWait | memref.DmaWait


class End(NamedTuple):
    memref: Value
    subscripts: Sequence[Linear | None]


def ends_of(op: Start | Wait) -> list[End]:
    """The source, the target and the tag of a start, or the tag of a wait."""
    if isinstance(op, affine.DmaStart | affine.DmaWait):
        return [End(each.memref, apply_map(each.map, each.operands)) for each in op.elements]
    if isinstance(op, memref.DmaWait):
        return [End(op.memref, [*map(Linear.of, op.indices)])]
    source, target, _, tag, _ = op.transfer
    return [End(each.memref, [*map(Linear.of, each.indices)]) for each in (source, target, tag)]


def _sizes(op: Start) -> Sequence[Value]:
    if isinstance(op, affine.DmaStart):
        return op.sizes
    return op.transfer.length, *op.transfer.striding


class _Synchronous(MemoryModel):
    """A transfer does all its work when it starts."""

    def effects(self, op: Operation) -> Sequence[Effect]:
        if isinstance(op, Start):
            source, target, _ = ends_of(op)
            return Effect("read", source.memref), Effect("write", target.memref)
        return () if isinstance(op, Wait) else super().effects(op)


class BodyWithTransfers(Body):
    """Each transfer is a loop over its elements, at the place of its start. Tags are left out."""

    def __init__(self, loop: ForLoop, memory: MemoryModel) -> None:
        super().__init__(loop, _Synchronous(**vars(memory)))

    def _visit(self, op: Operation, owner: Operation, domain: Domain) -> Iterator[Place]:
        if isinstance(op, Start):
            yield from self._transfer(op, owner, domain)
        else:
            yield from super()._visit(op, owner, domain)

    def _transfer(self, op: Start, owner: Operation, domain: Domain) -> Iterator[Place]:
        (source, target, _), (count, *striding) = ends_of(op), _sizes(op)
        number, limits = Value(INDEX, name="element"), self._limits(count)
        domain = domain.inside(number, Range([Linear.of(0)], limits, 1))
        strided = target if is_scatter(source.memref, target.memref) else source
        for end in source, target:
            offset = _offset(Linear.of(number), striding if end is strided else ())
            at = self._coordinates(end, offset) if offset else None
            yield Place(owner, domain, Access(op, end is target, end.memref, at, (), bool(limits)))

    def _limits(self, count: Value) -> list[Linear]:
        """Forms whose least is the count wherever that is positive, or else none."""
        forms = self._reader.forms
        form = forms.of(count)
        for term, scale in form.terms.items():
            op = term.op if isinstance(term, Value) and form == Linear({term: scale}) else None
            if isinstance(op, affine.Max) and scale > 0 and op.forms[1:] == [Linear.of(0)]:
                form = (op.forms[0] or Linear.of(term)) * scale
        limits = forms.extremes([form], "min")
        return limits if limits and self._reader.is_affine(*limits) else []

    def _coordinates(self, end: End, offset: Linear) -> tuple[Linear, ...] | None:
        """Those of the element so far past the end's first, in row-major order."""
        type_ = type_of(end.memref)
        if type_.layout or isinstance(end.memref.op, memref.View):
            return None
        first = linearize(tuple(map(self._reader.affine, end.subscripts)), type_.shape)
        at = (
            first and self._reader.is_outer(end.memref) and delinearize(first + offset, type_.shape)
        )
        return tuple(at) if at else None


def _offset(number: Linear, striding: Sequence[Value]) -> Linear | None:
    if not striding:
        return number
    stride, run = map(constant_int, striding)
    return number // run * stride + number % run if stride and run and run > 0 else None
