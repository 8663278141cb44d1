"""How the values in a loop differ from lane to lane, and whether vectors can hold them."""

from __future__ import annotations

from typing import Literal

from loopwright.analysis.forms import Forms
from loopwright.dialects import affine, arith, memref, scf
from loopwright.dialects.base import MemoryAccess, is_pure
from loopwright.dialects.memref.layouts import layout_of, type_of
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import ScalarType, Type

from ..refusal import Refusal

PlainAccess = affine.Load | affine.Store | memref.Load | memref.Store
Branch = affine.If | scf.If
# "scattered" is anywhere in one row, and "slanted" is in even steps along any axes.
Walk = Literal["row", "column", "scattered", "slanted"]

MAX_STRIDE = 4  # lanes up to so far apart are picked out of whole vectors, and not gathered


def is_vector_element(type_: Type) -> bool:
    """Whether a vector of the type lies in memory as a row of scalars does."""
    return isinstance(type_, ScalarType) and type_.width in (8, 16, 32, 64)


class Lanes:
    """A value is uniform (the same in all lanes), or steps by a constant, or just varies."""

    def __init__(self, loop: affine.For, may_scatter: bool = False) -> None:
        """`may_scatter` allows accesses whose lanes are not neighbours in memory."""
        self.loop = loop
        self.may_scatter = may_scatter
        self._forms = Forms()
        self._varying = {loop.iv, *loop.iter_args}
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

    def axis(self, op: PlainAccess) -> int | None:
        """The axis along which an access moves from lane to lane, if there is just one."""
        moving = [axis for axis, form in enumerate(op.subscripts) if self.stride(form) != 0]
        return moving[0] if len(moving) == 1 and not self.varies(op.memref) else None

    def walk(self, op: PlainAccess) -> Walk | None:
        """How the lanes of an access lie in memory, if some vector op can reach them."""
        type_, axis = type_of(op.memref), self.axis(op)
        if None in op.subscripts or self.varies(op.memref) or not is_vector_element(type_.element):
            return None
        strides = list(map(self.stride, op.subscripts))
        slanted: Walk | None = "slanted" if any(strides) and None not in strides else None
        if axis is None:
            return slanted
        form, layout = op.subscripts[axis], layout_of(type_)
        is_in_row = axis == type_.rank - 1 and layout is not None and layout.strides[-1] == 1
        if (stride := self.stride(form)) == 1:
            return "row" if is_in_row else "column"
        is_known = stride is not None or (form and isinstance(form.as_term, Value))
        return "scattered" if is_in_row and is_known else slanted


def check_lanes(lanes: Lanes) -> Refusal | None:
    loop = lanes.loop
    if loop.step != 1:
        return Refusal("its step is not 1", loop.location)
    if None in loop.lower + loop.upper:
        return Refusal("its bounds are not linear", loop.location)
    return _check_block(lanes, loop.body)


def _check_block(lanes: Lanes, block: Block) -> Refusal | None:
    for op in block.without_terminator():
        if cause := _obstacle(lanes, op):
            return Refusal(cause, op.location)
        for inner in op.blocks() if lanes.varies(op) else ():
            if refusal := _check_block(lanes, inner):
                return refusal
    return None


def _obstacle(lanes: Lanes, op: Operation) -> str | None:
    if not lanes.varies(op):
        only_reads = all(
            is_pure(o) or o.is_terminator or _is_load(o) or o.regions for o in op.walk()
        )
        return None if only_reads else "all lanes would have the same effect here"
    if not all(isinstance(result.type, ScalarType) for result in op.results):
        return f"the result of '{op.name}' does not fit in a lane"
    if isinstance(op, PlainAccess):
        reached = ("row", "column", "scattered") if lanes.may_scatter else ("row",)
        is_reached = lanes.walk(op) in reached  # a slanted access cannot take a mask
        return None if is_reached else "neighbouring lanes are not neighbours in memory"
    if isinstance(op, affine.For):
        if None in op.lower + op.upper:
            return "the bounds of this loop are not linear"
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
