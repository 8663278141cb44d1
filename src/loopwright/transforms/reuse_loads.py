"""Reusing what an earlier iteration loaded or stored, in place of loading it again.

    for i:                              x0 = A[0]
        y = A[i] + A[i + 1]      ->     for i, carrying x0:
                                            x1 = A[i + 1]
                                            y = x0 + x1
                                            x0 = x1

A window of loads becomes a shift register. Compilers know this as predictive commoning.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.distances import orderings
from loopwright.analysis.domain import Facts
from loopwright.dialects import affine
from loopwright.dialects.base import MemoryAccess
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear

from .hoist import are_invariant, hoist_from_loop
from .nonempty import run_only_if_not_empty

MAX_DISTANCE = 64  # each iteration of it costs a register


class _Address(NamedTuple):
    memref: Value
    subscripts: tuple[Linear, ...]

    def at(self, iv: Value, form: Linear) -> _Address:
        return _Address(self.memref, tuple(each.substitute({iv: form}) for each in self.subscripts))


class _Reuse(NamedTuple):
    """`load` reads what `source` read or wrote at its `address`, `distance` iterations before."""

    load: MemoryAccess
    source: MemoryAccess
    address: _Address
    distance: int


def reuse_loads(loop: affine.For, memory: MemoryModel) -> None:
    """Take loads out of a loop that holds no other. One that never moves is simply hoisted."""
    hoist_from_loop(loop, memory)
    start, *other_starts = loop.lower
    if start is None or other_starts:
        return
    reuses, facts = list(_reuses(loop, memory)), Facts()
    if reuses and (facts.runs_once_at_least(loop) or run_only_if_not_empty(loop, facts)):
        # All registers are in place before any load goes, since one load may feed another's.
        delayed = [_delay(loop, start, reuse) for reuse in reuses]
        for reuse, value in zip(reuses, delayed, strict=True):
            reuse.load.replace([value])


def _reuses(loop: affine.For, memory: MemoryModel) -> Iterator[_Reuse]:
    """For each load, the latest access to its element, if no other store can have come since."""
    addresses = _moving_addresses(loop)
    last_access = {address: op for op, address in addresses.items()}
    stores: dict[MemoryAccess, dict[MemoryAccess, int]] = {
        op: {} for op in addresses if not op.is_write
    }
    for store, load, distance in orderings(loop, memory):
        if load in stores:
            stores[load][store] = distance
    for load, distances in stores.items():
        for distance in range(1, MAX_DISTANCE + 1):
            address = addresses[load].at(loop.iv, Linear.of(loop.iv) + distance * loop.step)
            if source := last_access.get(address):
                if all(store is source or d > distance for store, d in distances.items()):
                    yield _Reuse(load, source, address, distance)
                break


def _moving_addresses(loop: affine.For) -> Mapping[MemoryAccess, _Address]:
    """The accesses that every iteration makes, each time a fixed stride further on."""
    found: dict[MemoryAccess, _Address] = {}
    for op in loop.body:
        if not isinstance(op, affine.Load | affine.Store) or None in op.subscripts:
            continue
        subscripts = tuple(filter(None, op.subscripts))
        strides = [form.stride(loop.iv) for form in subscripts]
        others = [value for value in (op.memref, *op.map_operands) if value is not loop.iv]
        if None not in strides and any(strides) and are_invariant(others, loop):
            found[op] = _Address(op.memref, subscripts)
    return found


def _delay(loop: affine.For, start: Linear, reuse: _Reuse) -> Value:
    """Pass the source's value down a chain of iter_args, which begin with what memory holds.

    Those first elements lie between two that the first iteration accesses, so they are in range
    if the loop runs at all.
    """
    source = reuse.source
    value = source.stored if source.is_write else source.result
    for age in range(1, reuse.distance + 1):
        first = affine.Load.build(*reuse.address.at(loop.iv, start - age * loop.step))
        first.location = source.location
        value = loop.delayed(value, Builder.before(loop).add(first).result)
    return value
