"""Allocations, globals, copies, and the loads and stores of both memref and affine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from loopwright.backends import calling
from loopwright.dialects import memref
from loopwright.dialects.memref.layouts import type_of
from loopwright.dialects.symbols import lookup_symbol
from loopwright.ir.attributes import UNIT
from loopwright.ir.core import Operation, Value

from .affine import applied
from .arith import elements_of, reducer
from .machine import Frame, Machine, Step, assign, prepares, read, runs
from .memory import Lifetime, MemRef, new_layout


def result_shape(op: Operation, frame: Frame, dynamic: Sequence[Value]) -> list[int]:
    extents = iter(read(frame, dynamic))
    return [next(extents) if extent is None else extent for extent in type_of(op.result).shape]


def _allocate(op: Operation, sizes: Sequence[int], lifetime: Lifetime) -> MemRef:
    type_ = type_of(op.result)
    offset, strides = new_layout(type_, sizes)
    return MemRef.allocate(op, type_.element, sizes, strides, offset, lifetime)


@prepares("memref.alloc", "memref.alloca")
def alloc(op: memref.Alloc | memref.Alloca, machine: Machine) -> Step:
    def run(frame: Frame) -> None:
        lifetime = Lifetime(is_on_heap=True) if isinstance(op, memref.Alloc) else machine.scope
        frame[op.result] = _allocate(op, result_shape(op, frame, op.sizes), lifetime)

    return run


@prepares("memref.alloca_scope")
def alloca_scope(op: Operation, machine: Machine) -> Step:
    body = machine.scoped(machine.body(op.regions[0]))
    return lambda frame: assign(frame, op.results, body(frame, ()))


@runs("memref.dealloc")
def dealloc(op: Operation, frame: Frame) -> None:
    frame[op.operands[0]].free(op)


@runs("memref.realloc")
def realloc(op: Operation, frame: Frame) -> MemRef:
    old = frame[op.operands[0]]
    new = _allocate(op, result_shape(op, frame, op.operands[1:]), Lifetime(is_on_heap=True))
    kept = old.to_array(op)[: new.sizes[0]]
    new.buffer[: kept.size] = kept
    old.free(op)
    return new


@prepares("memref.get_global")
def get_global(op: memref.GetGlobal, machine: Machine) -> Step:
    def define(definition: memref.Global) -> MemRef:
        initial = definition.initial_value
        if initial is None:
            raise calling.no_value(op, op.symbol)
        memory = _allocate(op, result_shape(op, {}, ()), Lifetime())
        if initial != UNIT:
            memory.fill(op, elements_of(op, initial, memory.sizes))
        memory.buffer.flags.writeable = not definition.is_read_only
        return memory

    definition = lookup_symbol(op, op.symbol, machine.symbols)
    assert isinstance(definition, memref.Global)

    def run(frame: Frame) -> None:
        if definition not in machine.globals:
            machine.globals[definition] = define(definition)
        frame[op.result] = machine.globals[definition]

    return run


# Accesses


def subscripts_of(op: Any) -> Callable[[Frame], list[int]]:
    """The function from a frame to the place where an access starts."""
    if op.name.startswith("affine."):
        return applied(op.map, op.map_operands)
    indices = op.indices
    return lambda frame: [frame[index] for index in indices]


@prepares("memref.load", "affine.load")
def load(op: memref.Load, machine: Machine) -> Step:
    source, subscripts, result = op.memref, subscripts_of(op), op.result

    def run(frame: Frame) -> None:
        frame[result] = frame[source].load(op, subscripts(frame))

    return run


@prepares("memref.store", "affine.store")
def store(op: memref.Store, machine: Machine) -> Step:
    target, subscripts, stored = op.memref, subscripts_of(op), op.stored
    return lambda frame: frame[target].store(op, subscripts(frame), frame[stored])


@runs("memref.atomic_rmw")
def read_modify_write(op: memref.AtomicRMW, frame: Frame) -> Any:
    operand, target, *subscripts = read(frame, op.operands)
    old = target.load(op, subscripts)
    target.store(op, subscripts, reducer(op.kind, op.result.type)(old, operand))
    return old


@prepares("memref.generic_atomic_rmw")
def update(op: memref.GenericAtomicRMW, machine: Machine) -> Step:
    body = machine.body(op.regions[0])

    def run(frame: Frame) -> None:
        target, *subscripts = read(frame, op.operands)
        frame[op.result] = old = target.load(op, subscripts)
        target.store(op, subscripts, *body(frame, [old]))

    return run


@runs("memref.copy")
def copy(op: Operation, frame: Frame) -> None:
    source, target = read(frame, op.operands)
    if list(source.sizes) != list(target.sizes):
        raise calling.shapes_differ(op, source.sizes, target.sizes)
    target.fill(op, source.to_array(op))


@runs("memref.prefetch", "affine.prefetch", "memref.dma_wait", "affine.dma_wait")
def nothing(op: Operation, frame: Frame) -> None:
    """A prefetch is a hint, and a transfer is over as soon as it starts."""
