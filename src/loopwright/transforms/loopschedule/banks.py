"""Banking: splitting a memory into parts with ports of their own.

    cyclic   0 1 2 0 1 2 0 1 2        block   0 0 0 1 1 1 2 2 2

A bank is a `memref.subview` with the attribute `loopwright.bank`, so the function keeps its
arguments and its meaning. An access whose bank cannot be told stays on the whole memref.

`bank_memories` splits along one axis for one loop. `split_memory` deals elements out along several
axes at once, for all the loops of a function.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import product
from typing import Literal, NamedTuple

from loopwright.analysis.alias import MemoryModel, is_allocation, is_argument, root_of
from loopwright.analysis.domain import Facts
from loopwright.analysis.elements import PlainAccess
from loopwright.analysis.forms import Forms
from loopwright.dialects import affine, arith, memref
from loopwright.dialects.base import all_effects
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Constraint, Linear
from loopwright.ir.types import INDEX, MemRefType

from ..subscripts import over_indices, redirect
from .hardware import BANK
from .predication import filler

Access = affine.Load | affine.Store


class Banking(NamedTuple):
    scheme: Literal["cyclic", "block"]
    banks: int
    axis: int = -1  # a negative one counts from the last

    def __str__(self) -> str:
        return f"{self.banks} {self.scheme} banks"


def bank_memories(
    loop: affine.For, memory: MemoryModel, banking: Banking, ports: int
) -> list[Value]:
    """Bank the memories that the loop accesses more often than they have ports. Returns those."""
    accesses: dict[Value, list[Access]] = {}
    for op in loop.walk():
        if isinstance(op, Access) and None not in op.subscripts:
            accesses.setdefault(op.memref, []).append(op)
    banked = []
    for value, ops in accesses.items():
        if len(ops) > ports and _can_split(loop, value, banking):
            banks = _Banks(loop, value, banking)
            banks.assign(ops, memory)
            banked += [value] if banks.views else []
    return banked


def _can_split(loop: affine.For, value: Value, banking: Banking) -> bool:
    assert isinstance(value.type, MemRefType)
    shape = value.type.shape
    return (
        root_of(value) is value
        and not loop.defines(value)
        and value.type.layout is None
        and None not in shape
        and -len(shape) <= banking.axis < len(shape)
        and (shape[banking.axis] or 0) >= banking.banks
    )


def is_splittable(whole: Value) -> bool:
    """Whether the memory is the function's own or an argument, and is seen through no view."""
    return (
        (is_argument(whole) or is_allocation(whole))
        and isinstance(whole.type, MemRefType)
        and whole.type.layout is None
        and None not in whole.type.shape
        and all(
            user.memref is whole and not user.lanes
            if isinstance(user, PlainAccess)
            else isinstance(user, memref.Dealloc | memref.Dim)
            for user in whole.users
        )
    )


def split_memory(
    whole: Value, counts: Sequence[int], users: Iterable[Operation], builder: Builder
) -> None:
    """Make `counts` cyclic banks along each axis, and move to them those `users` that can move.

    A[2 * i + 1, 4 * j + 2]     ->     bank[1, 2][i, j]        with the counts (2, 4)
    """
    assert isinstance(whole.type, MemRefType)
    dealt = [
        [range(first, extent or 0, count) for first in range(min(count, extent or 0))]
        for extent, count in zip(whole.type.shape, counts, strict=True)
    ]
    views = {
        tuple(Linear.of(axis.start) for axis in axes): _bank(builder, whole, axes, number)
        for number, axes in enumerate(product(*dealt))
    }
    forms = Forms()
    for op in users:
        if not isinstance(op, PlainAccess):
            continue
        subscripts = [forms.expand_exactly(form) for form in op.subscripts if form]
        axes = list(zip(subscripts, counts, strict=False))
        if view := views.get(tuple(form % count for form, count in axes)):
            ahead = Builder.before(op)
            redirect(op, view, [over_indices(ahead, form // count) for form, count in axes])


def _bank(builder: Builder, whole: Value, axes: Sequence[range], number: int) -> Value:
    offsets, strides = [axis.start for axis in axes], [axis.step for axis in axes]
    view = memref.SubView.build(whole, offsets, list(map(len, axes)), strides)
    view.attributes[BANK] = IntegerAttr(number)
    view.result.name = whole.name and f"{whole.name}_{number}"
    return builder.add(view).result


class _Banks:
    def __init__(self, loop: affine.For, whole: Value, banking: Banking) -> None:
        assert isinstance(whole.type, MemRefType)
        self.loop, self.whole = loop, whole
        self.is_cyclic = banking.scheme == "cyclic"
        self.count, self.axis = banking.banks, banking.axis
        self.shape = [extent or 0 for extent in whole.type.shape]
        self.views: dict[int, Value] = {}
        self.facts = Facts()

    def assign(self, accesses: list[Access], memory: MemoryModel) -> None:
        banks = {op: self._fixed_bank(op) for op in accesses}
        if len(set(banks.values()) - {None}) > 1:  # one bank alone would relieve nothing
            for op, bank in banks.items():
                if bank is not None:
                    self._redirect(op, bank)
        if self.is_cyclic:
            roaming = {op for op in accesses if banks[op] is None and isinstance(op, affine.Load)}
            for window in list(self._windows(roaming, memory)):
                self._load_window(window)

    def _elements(self, bank: int) -> range:
        extent = self.shape[self.axis]
        size = -(-extent // self.count)
        whole = range(extent)
        return whole[bank :: self.count] if self.is_cyclic else whole[bank * size :][:size]

    def _view(self, bank: int) -> Value:
        if bank not in self.views:
            axes = list(map(range, self.shape))
            axes[self.axis] = self._elements(bank)
            self.views[bank] = _bank(Builder.before(self.loop), self.whole, axes, bank)
        return self.views[bank]

    def _position(self, op: Access) -> Linear:
        position = op.subscripts[self.axis]
        assert position
        return position

    def _subscripts(self, op: Access, position: Linear) -> list[Linear]:
        """Those of `op`, with another position along the banked axis."""
        subscripts = [form for form in op.subscripts if form]
        subscripts[self.axis] = position
        return subscripts

    # Accesses that are always to one bank

    def _fixed_bank(self, op: Access) -> int | None:
        position = self._position(op)
        for bank in range(self.count):
            elements = self._elements(bank)
            along = position - elements.start
            tests = (
                [-(along % self.count)] if self.is_cyclic else [along, -along + len(elements) - 1]
            )
            if elements and self.facts.proves(op.block, *tests):
                return bank
        return None

    def _redirect(self, op: Access, bank: int) -> None:
        elements = self._elements(bank)
        subscripts = self._subscripts(op, (self._position(op) - elements.start) // elements.step)
        redirect(op, self._view(bank), subscripts)

    # Windows: loads of neighbours, which are always in different banks, but not the same ones

    def _windows(self, loads: set[affine.Load], memory: MemoryModel) -> Iterator[list[affine.Load]]:
        """Loads fewer than `count` apart, in the order of the body, with no write between them."""
        rows: dict[Hashable, list[affine.Load]] = {}
        writes = 0
        for op in self.loop.body:
            if isinstance(op, affine.Load) and op in loads:
                position = self._position(op)
                row = writes, *self._subscripts(op, position - position.constant)
                rows.setdefault(row, []).append(op)
            effects = all_effects(op)
            writes += any(
                e.kind != "read" and memory.may_alias(e.memref, self.whole) for e in effects
            )
        for ops in rows.values():
            offsets = {op: self._position(op).constant for op in ops}
            while offsets:
                end = min(offsets.values()) + self.count
                window = [op for op, offset in offsets.items() if offset < end]
                offsets = {op: offset for op, offset in offsets.items() if offset >= end}
                if len(window) > 1:
                    yield window

    def _load_window(self, window: list[affine.Load]) -> None:
        """Read once from each bank, and rotate what comes out by where the window starts."""
        builder, positions = Builder.before(window[0]), list(map(self._position, window))
        base = min(positions, key=lambda position: position.constant)
        offsets = [position.constant - base.constant for position in positions]
        read = [
            self._read_bank(builder, window[0], bank, base, max(offsets))
            for bank in range(self.count)
        ]
        phase = builder.add(affine.Apply.build(base % self.count)).result
        is_phase = [
            builder.add(
                arith.CmpI.build("eq", phase, arith.constant(builder, number, INDEX))
            ).result
            for number in range(1, self.count)
        ]
        values = []
        for offset in offsets:
            value = read[offset]
            for number, test in enumerate(is_phase, start=1):
                other = read[(number + offset) % self.count]
                value = builder.add(arith.Select.build(test, other, value)).result
            values.append(value)
        for load, value in zip(window, values, strict=True):
            load.replace([value])

    def _read_bank(
        self, builder: Builder, like: affine.Load, bank: int, base: Linear, reach: int
    ) -> Value:
        """The bank's first element from `base` on, provided that it is within `reach` of there."""
        subscripts = self._subscripts(like, (base - bank).ceildiv(self.count))
        load = affine.Load.build(self._view(bank), subscripts)
        if reach == self.count - 1:
            return builder.add(load).result
        is_near = Constraint(-((-base + bank) % self.count) + reach)
        nothing = filler(builder, load.result.type)
        guard = builder.add(affine.If.build([is_near], [load.result.type], has_else=True))
        Builder(guard.then_block, location=like.location).add(load)
        for block, value in zip(guard.blocks(), (load.result, nothing), strict=True):
            Builder(block, location=like.location).add(affine.Yield.build([value]))
        return guard.result
