"""Multi-buffering: successive iterations take turns with several copies of a staging buffer."""

from __future__ import annotations

from dataclasses import replace

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.body import Body
from loopwright.dialects import affine, arith, linalg, memref
from loopwright.dialects.base import MemoryAccess
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.memref.layouts import strides_of, type_of
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX, MemRefType

from .limits import within_limits
from .refusal import Refusal, ScheduleError
from .remainder import check_step

# A copy of the buffer differs from it only in its offset. These ops mind no offset,
TAKES_ANY_OFFSET = (
    *(MemoryAccess, memref.Copy, memref.Dim, linalg.Generic),
    *(affine.DmaStart, affine.DmaWait, memref.DmaStart, memref.DmaWait),
)
# and these hand it on to their results.
KEEPS_OFFSET = memref.SubView, memref.Transpose, memref.ExpandShape, memref.CollapseShape


def multi_buffer(loop: ForLoop, buffer: Value, count: int, memory: MemoryModel) -> None:
    """Let no two of any `count` successive iterations share `buffer`, so that they may overlap.

    t = alloc(8)                    t = alloc(2, 8)
    for i:                  ->      for i:
        copy(A[i], t)                   copy(A[i], t[i % 2])
        use(t)                          use(t[i % 2])
    """
    action = f"multi-buffer {buffer.name or 'a buffer'}"
    if count < 1:
        raise ScheduleError(action, Refusal("it needs at least one copy", loop.location))
    with within_limits(loop, action):
        if refusal := check_multi_buffer(Body(loop, memory), buffer):
            raise ScheduleError(action, refusal)
    add_copies(loop, buffer, count)


def check_multi_buffer(body: Body, buffer: Value) -> Refusal | None:
    if refusal := check_confined(body.loop, buffer):
        return refusal
    if stale := body.stale_read(buffer):
        return Refusal("this may read a value from before its iteration", stale.access.op.location)
    return None


def check_confined(loop: ForLoop, buffer: Value) -> Refusal | None:
    """Whether only the loop sees the buffer, and only through ops that could take a copy of it.

    That is all that `add_copies` needs. Results stay if each iteration writes what it reads.
    """
    allocation = buffer.op
    if not isinstance(allocation, memref.Allocation) or type_of(buffer).layout:
        return Refusal("it is not a local buffer with the default layout", loop.location)
    if 0 in type_of(buffer).shape:
        return Refusal("it has no elements", allocation.location)
    if loop.contains(allocation) and (allocation.parent is not loop or allocation.sizes):
        return Refusal("its allocation cannot move ahead of the loop", allocation.location)
    for view in _views(buffer):
        for user in view.users:
            if isinstance(user, memref.Dealloc) and view is buffer:
                if user.block is not allocation.block:
                    return Refusal("it is not freed where it is allocated", user.location)
            elif not loop.contains(user):
                return Refusal("it is also used outside the loop", user.location)
            elif not _can_take_copy(user, view):
                return Refusal(f"'{user.name}' needs the buffer as it is", user.location)
    return check_step(loop)


def add_copies(loop: ForLoop, buffer: Value, count: int) -> Value:
    """Rewrite a confined buffer, and return the new one.

    Each op of the body that uses it gets a view of its own just ahead, and can move with that.
    """
    old = buffer.op
    assert isinstance(old, memref.Allocation)
    is_inside = loop.contains(old)
    type_ = replace(type_of(buffer), shape=(count, *type_of(buffer).shape))
    new = type(old)(old.name, old.operands, [type_], dict(old.properties), dict(old.attributes))
    copies = Builder.before(loop if is_inside else old).add(new).result
    copies.name = buffer.name
    for view in _views(buffer)[1:]:
        view.type = _with_unknown_offset(view)
    for owner in loop.body:
        users = [op for op in owner.walk() if buffer in op.operands]
        if users and not isinstance(owner, memref.Dealloc):
            builder = Builder.before(owner)
            view = _copy_at(builder, copies, _turn(loop, builder, count), buffer)
            for user in users:
                user.set_operands([view if value is buffer else value for value in user.operands])
    for dealloc in buffer.users if is_inside else ():
        Builder.after(loop).add(dealloc)
    old.replace([copies])
    return copies


def _views(buffer: Value) -> list[Value]:
    views = [buffer]
    for view in views:
        views += [user.result for user in view.users if isinstance(user, KEEPS_OFFSET)]
    return views


def _can_take_copy(user: Operation, view: Value) -> bool:
    if isinstance(user, MemoryAccess):  # it must not store the buffer, or count on its alignment
        return user.memref is view and "alignment" not in user.properties
    return isinstance(user, (*TAKES_ANY_OFFSET, *KEEPS_OFFSET))


def _with_unknown_offset(view: Value) -> MemRefType:
    return replace(type_of(view), layout=replace(strides_of(view), offset=None))


def _turn(loop: ForLoop, builder: Builder, count: int) -> Value:
    """The number of the iteration, modulo `count`."""
    counter = loop.counter(builder)
    number = counter.quotient(Linear.of(loop.iv) - counter.start, counter.step)
    if loop.iv.type == INDEX:
        return counter.value(counter.remainder(number, Linear.of(count)))
    wide = counter.convert("extui", counter.value(number), INDEX)
    return arith.binary(builder, "remui", wide, arith.constant(builder, count, INDEX))


def _copy_at(builder: Builder, copies: Value, turn: Value, buffer: Value) -> Value:
    assert buffer.op
    shape, dynamic = type_of(buffer).shape, iter(buffer.op.operands)
    sizes = [next(dynamic) if size is None else size for size in shape]
    offsets: list[int | Value] = [turn, *[0] * len(shape)]
    view = builder.add(memref.SubView.build(copies, offsets, [1, *sizes], [1] * len(offsets)))
    view.result.type = _with_unknown_offset(buffer)  # without the axis of the copies
    return view.result
