"""How the values in a loop differ from lane to lane, and whether vectors can hold them."""

from __future__ import annotations

from loopwright.analysis.forms import Forms
from loopwright.dialects import affine, arith, memref, scf
from loopwright.dialects.base import MemoryAccess, is_pure, is_speculatable
from loopwright.ir.attributes import strided_layout
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import MemRefType, ScalarType, Type

from ..refusal import Refusal

PlainAccess = affine.Load | affine.Store | memref.Load | memref.Store
Branch = affine.If | scf.If


def is_vector_element(type_: Type) -> bool:
    """Whether a vector of the type lies in memory as a row of scalars does."""
    return isinstance(type_, ScalarType) and type_.width in (8, 16, 32, 64)


class Lanes:
    """A value is uniform (the same in all lanes), or steps by a constant, or just varies."""

    def __init__(self, loop: affine.For) -> None:
        self.loop = loop
        self._forms = Forms()
        self._varying = {loop.iv}
        self._strides = {loop.iv: 1}
        for op in filter(self.varies, loop.walk()[1:]):
            self._varying.update(op.results)
            if isinstance(op, affine.For):
                self._varying.update(op.iter_args)
            elif len(op.results) == 1 and None not in map(self.stride, op.operands):
                form = self._forms.of(op.result)
                if op.result not in form.values() and (stride := self.stride(form)) is not None:
                    self._strides[op.result] = stride

    def varies(self, item: Value | Operation) -> bool:
        values = [item] if isinstance(item, Value) else item.inputs()
        return not self._varying.isdisjoint(values)

    def stride(self, item: Linear | Value | None) -> int | None:
        """How much an index grows from one lane to the next, if that is a constant."""
        if item is None:
            return None
        form, total = Linear.of(item), 0
        for value in filter(self.varies, form.values()):
            if value not in self._strides or (scale := form.stride(value)) is None:
                return None
            total += scale * self._strides[value]
        return total

    def diverges(self, branch: Branch) -> bool:
        return any(map(self.varies, branch.operands))


def check_lanes(lanes: Lanes) -> Refusal | None:
    loop = lanes.loop
    if loop.inits or loop.step != 1:
        return Refusal("it carries a value" if loop.inits else "its step is not 1", loop.location)
    return _check_block(lanes, loop.body, may_be_idle=False)


def _check_block(lanes: Lanes, block: Block, may_be_idle: bool) -> Refusal | None:
    """`may_be_idle` says that the block may run with no lane active."""
    for op in block.without_terminator():
        if cause := _obstacle(lanes, op, may_be_idle):
            return Refusal(cause, op.location)
        if lanes.varies(op):
            is_masked = may_be_idle or (isinstance(op, Branch) and lanes.diverges(op))
            for inner in op.blocks():
                if refusal := _check_block(lanes, inner, is_masked):
                    return refusal
    return None


def _obstacle(lanes: Lanes, op: Operation, may_be_idle: bool) -> str | None:
    if not lanes.varies(op):
        if may_be_idle and not is_speculatable(op):
            return f"this '{op.name}' must not run unless some lane needs it"
        only_reads = all(
            is_pure(o) or o.is_terminator or _is_load(o) or o.regions for o in op.walk()
        )
        return None if only_reads else "all lanes would have the same effect here"
    if not all(isinstance(result.type, ScalarType) for result in op.results):
        return f"the result of '{op.name}' does not fit in a lane"
    if isinstance(op, PlainAccess):
        return (
            None if _is_contiguous(lanes, op) else "neighbouring lanes are not neighbours in memory"
        )
    if isinstance(op, affine.For):
        is_even = not any(map(lanes.varies, op.lower_operands + op.upper_operands))
        return None if is_even else "the bounds of this loop differ from lane to lane"
    if isinstance(op, affine.If):
        is_even = op.constraints is not None and None not in [
            lanes.stride(constraint.form) for constraint in op.constraints
        ]
        return None if is_even else "the condition does not step evenly from lane to lane"
    if isinstance(op, arith.Elementwise):
        return f"'{op.name}' could fail in an unused lane" if op.may_fail else None
    if isinstance(op, scf.If) or (
        isinstance(op, affine.Apply) and lanes.stride(op.result) is not None
    ):
        return None
    return f"'{op.name}' has no vector form"


def _is_load(op: Operation) -> bool:
    return isinstance(op, MemoryAccess) and not op.is_write


def _is_contiguous(lanes: Lanes, op: PlainAccess) -> bool:
    type_ = op.memref.type
    assert isinstance(type_, MemRefType)
    layout = strided_layout(type_)
    return (
        not lanes.varies(op.memref)
        and is_vector_element(type_.element)
        and layout is not None
        and layout.strides[-1:] == (1,)
        and [lanes.stride(index) for index in op.subscripts] == [0] * (type_.rank - 1) + [1]
    )
