"""Leaves one function, of static shapes, with only plain loops and ifs for control flow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod

from loopwright.analysis.alias import root_of
from loopwright.backends import calling
from loopwright.dialects import affine, arith, cf, func, memref
from loopwright.dialects.base import MemoryAccess, constant_int, types_of
from loopwright.dialects.memref.layouts import type_of
from loopwright.dialects.memref.queries import size_of
from loopwright.ir.attributes import UNIT, StringAttr, TypeAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.ir.linear import Linear
from loopwright.ir.types import FunctionType, MemRefType, UnrankedMemRefType
from loopwright.transforms.annotations import IN_BOUNDS, SCRATCH
from loopwright.transforms.canonicalize import canonicalize
from loopwright.transforms.inline import inline_calls
from loopwright.transforms.wrapping import mark_wrapping

from .fresh import mark_overwritten_buffers
from .plain import make_plain
from .support import check_supported

Shape = tuple[int, ...]


def specialize(function: func.Func, sizes: Mapping[Value, Shape | int]) -> None:
    """Give the memref arguments these shapes, and pass on what follows from them.

    An integer argument stays an input, unless a buffer's size depends on it.
    """
    inline_calls(function)
    for op in function.walk():
        for proof in IN_BOUNDS, SCRATCH:  # ours hold, but these came with the input
            op.attributes.pop(proof, None)
    canonicalize(function)  # a constant exponent needs no loop
    make_plain(function)
    for argument, shape in sizes.items():
        if isinstance(shape, tuple):
            _fix_shape(argument, shape)
    canonicalize(function)
    if sizing := [each for each in _behind_allocations(function) if each in sizes]:
        for argument in sizing:
            _fix_number(function, argument, sizes[argument])
        canonicalize(function)
    while fixed := [op for op in function.walk() if _has_constant_sizes(op)]:
        for op in fixed:
            _fix_allocation(op)
        canonicalize(function)
    for op in function.walk():
        if isinstance(op, memref.Copy):
            _expand_copy(op)
    check_supported(function)
    mark_wrapping(function)
    mark_overwritten_buffers(function)
    types = types_of(function.body.arguments), types_of(function.body.terminator.operands)
    function.properties["function_type"] = TypeAttr(FunctionType(*map(tuple, types)))


def _fix_shape(value: Value, shape: Shape) -> None:
    """Accesses take any type of memref. Other users get the old one back, through a cast."""
    old = value.type
    assert isinstance(old, MemRefType | UnrankedMemRefType)
    value.type = MemRefType(shape, old.element, None, old.memory_space)
    takers = MemoryAccess, memref.Dim, memref.Copy, memref.Rank, func.Return
    for user in value.users if value.type != old else ():
        if passed := _shape_passed_on(user, shape):
            _fix_shape(user.result, passed)
        elif not isinstance(user, takers):
            cast = Builder.before(user).add(memref.Cast.build(value, old)).result
            user.set_operands([cast if each is value else each for each in user.operands])


def _shape_passed_on(user: Operation, shape: Shape) -> Shape | None:
    """That of a view of the whole, in the same order."""
    type_ = user.result.type if isinstance(user, memref.View) else None
    if not isinstance(type_, MemRefType) or type_.layout:
        return None
    if isinstance(user, memref.CollapseShape):
        return tuple(prod(shape[axis] for axis in group) for group in user.reassociation)
    return shape if isinstance(user, memref.Cast) and calling.fits(shape, type_) else None


def _behind_allocations(function: func.Func) -> list[Value]:
    """The integers from which the sizes of buffers are computed."""
    allocations = (op for op in function.walk() if isinstance(op, memref.Allocation))
    found = list(dict.fromkeys(size for op in allocations for size in op.sizes))
    for value in found:
        if isinstance(value.op, arith.Elementwise | affine.Apply | affine.Min | affine.Max):
            found += [operand for operand in value.op.operands if operand not in found]
    return found


def _fix_number(function: func.Func, argument: Value, number: Shape | int) -> None:
    """The circuit checks that it is given the number that it was made for."""
    assert isinstance(number, int)
    top = Builder(function.body, function.body.first, function.location)
    argument.replace_uses(constant := arith.constant(top, number, argument.type))
    is_same = top.add(arith.CmpI.build("eq", argument, constant)).result
    message = f"%{calling.argument_name(argument)} sets the size of a RAM, so must be {number}"
    top.add(cf.Assert.create([is_same], (), {"msg": StringAttr(message)}))


def _has_constant_sizes(op: Operation) -> bool:
    sizes = op.sizes if isinstance(op, memref.Allocation) else ()
    return bool(sizes) and all(constant_int(size) is not None for size in sizes)


def _fix_allocation(op: Operation) -> None:
    assert isinstance(op, memref.Allocation)
    shape = tuple(_extent(op.result, axis) for axis in range(type_of(op.result).rank))
    if min(shape) < 0:
        raise calling.cannot_allocate(op, shape)
    _fix_shape(op.result, shape)
    fixed = Builder.before(op).add(op.build(type_of(op.result)))
    fixed.result.name = op.result.name
    op.replace(fixed.results)


def _extent(value: Value, axis: int) -> int:
    size = size_of(value, axis)
    extent = constant_int(size) if isinstance(size, Value) else size
    if extent is None:
        where = value.op.location if value.op else None
        raise LoopwrightError("in hardware the shape of this memref must be constant", where)
    return extent


def _expand_copy(copy: memref.Copy) -> None:
    source, target = copy.operands
    if not (isinstance(source.type, MemRefType) and isinstance(target.type, MemRefType)):
        return
    shapes = [[_extent(value, axis) for axis in range(source.type.rank)] for value in copy.operands]
    if shapes[0] != shapes[1]:
        raise calling.shapes_differ(copy, *shapes)
    builder = Builder.before(copy)
    if root_of(source) is root_of(
        target
    ):  # they may overlap, and all is read before any is written
        spare = builder.add(memref.Alloca.build(MemRefType((*shapes[0],), source.type.element)))
        spare.attributes[SCRATCH] = UNIT
        _copy_loops(builder, source, spare.result, shapes[0])
        source = spare.result
    _copy_loops(builder, source, target, shapes[0])
    copy.erase()


def _copy_loops(builder: Builder, source: Value, target: Value, shape: Sequence[int]) -> None:
    subscripts = []
    for extent in shape:
        loop = builder.add(affine.For.build([Linear.of(0)], [Linear.of(extent)]))
        loop.finish()
        subscripts.append(Linear.of(loop.iv))
        builder = Builder.before(loop.body.terminator)
    element = builder.add(affine.Load.build(source, subscripts)).result
    builder.add(affine.Store.build(element, target, subscripts))
