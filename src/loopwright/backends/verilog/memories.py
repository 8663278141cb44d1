"""The memories of a function, and the RAMs into which its bank views split them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import lcm, prod
from typing import Literal, NamedTuple

from loopwright.analysis.alias import is_argument, root_of
from loopwright.analysis.views import locate
from loopwright.backends import calling
from loopwright.dialects import func, memref
from loopwright.dialects.base import constant_int
from loopwright.dialects.memref.layouts import type_of
from loopwright.dialects.symbols import lookup_symbol
from loopwright.ir.attributes import UNIT, Attribute, DenseElementsAttr
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.ir.linear import Linear
from loopwright.ir.types import MemRefType, ScalarType
from loopwright.transforms.loopschedule.hardware import BANK

MAX_BANKS = 4096  # of one memory
MAX_LOCAL_WORDS = 1 << 28

Kind = Literal["argument", "result", "local", "global"]


class Axis(NamedTuple):
    """An index's bank is its remainder if the banks are cyclic, and otherwise its block."""

    extent: int
    banks: int = 1
    block: int | None = None  # the size of one

    @property
    def rows(self) -> int:
        """The extent within a bank. The last banks may not use all of it."""
        return self.block or -(-self.extent // self.banks)

    @property
    def occupied(self) -> range:
        """The banks that hold anything."""
        return range(min(self.banks, self.extent))

    def indices(self, bank: int) -> slice:
        if self.block:
            return slice(bank * self.block, (bank + 1) * self.block)
        return slice(bank, None, self.banks)


@dataclass(eq=False)
class Memory:
    """The RAM of an argument or a result is outside the module, and the others are inside."""

    name: str
    kind: Kind
    value: Value
    element: ScalarType
    axes: list[Axis]
    contents: Sequence[Attribute] = ()  # of a global: each element, or one for all
    is_read_only: bool = False
    rams: dict[tuple[int, ...], Ram] = field(default_factory=dict)  # by the bank along each axis

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.extent for axis in self.axes)

    @property
    def is_external(self) -> bool:
        return self.kind in ("argument", "result")

    @property
    def depth(self) -> int:
        """The words in each of its RAMs."""
        return prod(axis.rows for axis in self.axes)


@dataclass(eq=False)
class Ram:
    """One bank, whose elements lie in row-major order."""

    memory: Memory
    bank: tuple[int, ...]
    value: Value  # a memref of rank 1, which stands for it in the lowered function

    @property
    def name(self) -> str:
        split = [n for n, axis in zip(self.bank, self.memory.axes, strict=True) if axis.banks > 1]
        return self.memory.name + "_bank" * bool(split) + "_".join(map(str, split))

    @property
    def address_bits(self) -> int:
        return (self.memory.depth - 1).bit_length()

    def words(self) -> Iterator[tuple[int, int]]:
        """For each element here, its address and its row-major position in the whole memory."""
        axes = self.memory.axes
        held = [
            enumerate(range(a.extent)[a.indices(n)]) for a, n in zip(axes, self.bank, strict=True)
        ]
        for element in product(*held):
            address = position = 0
            for axis, (row, index) in zip(axes, element, strict=True):
                address, position = address * axis.rows + row, position * axis.extent + index
            yield address, position


def find_memories(function: func.Func) -> dict[Value, Memory]:
    """The memory behind each memref that is no view. Several may name one global."""
    memories: dict[Value, Memory] = {}
    globals_: dict[str, Memory] = {}
    for argument in function.body.arguments:
        if isinstance(argument.type, MemRefType):
            name = calling.argument_name(argument)
            memories[argument] = _memory(name, "argument", argument, function)
    for op in function.walk():
        if isinstance(op, memref.Allocation):
            memories[op.result] = _memory(op.result.name or "buffer", "local", op.result, op)
        elif isinstance(op, memref.GetGlobal):
            memories[op.result] = globals_[op.symbol] = globals_.get(op.symbol) or _global(op)
        elif isinstance(op, memref.SubView) and BANK in op.attributes:
            _split(memories[root_of(op.result)], op)
    return memories


def memory_returned(value: Value, memories: dict[Value, Memory]) -> Memory | None:
    """The memory that a result is, if it is the whole of an argument or an allocation."""
    while isinstance(value.op, memref.Cast):
        value = value.op.source
    return (
        memories[value] if is_argument(value) or isinstance(value.op, memref.Allocation) else None
    )


def _memory(name: str, kind: Kind, value: Value, op: Operation) -> Memory:
    type_ = type_of(value)
    extents = [extent for extent in type_.shape if extent is not None]
    if len(extents) < type_.rank:
        message = "a RAM needs a fixed size, but this one is known only when the function runs"
        raise LoopwrightError(message, op.location)
    if kind != "argument" and prod(extents) > MAX_LOCAL_WORDS:
        message = "this buffer is too large for a RAM inside a module; pass it as an argument"
        raise LoopwrightError(message, op.location)
    assert isinstance(type_.element, ScalarType)
    return Memory(name, kind, value, type_.element, list(map(Axis, extents)))


def _global(op: memref.GetGlobal) -> Memory:
    definition = lookup_symbol(op, op.symbol)
    assert isinstance(definition, memref.Global)
    memory, initial = _memory(op.symbol, "global", op.result, op), definition.initial_value
    if isinstance(initial, DenseElementsAttr):
        memory.contents = initial.elements
    elif initial != UNIT:
        raise calling.no_value(op, op.symbol)
    memory.is_read_only = definition.is_read_only
    return memory


def span_of(view: Value) -> list[range] | None:
    """The indices that a view takes along each axis of its memory, if it is a fixed subview."""
    inner = view
    while isinstance(inner.op, memref.SubView):
        inner = inner.op.source
    shape = type_of(view).shape
    if isinstance(inner.op, memref.View) or not all(shape):
        return None
    ends = []
    for corner in [0] * len(shape), [1] * len(shape), shape:
        _, place = locate(view, [Linear.of(index or 0) for index in corner], _constant_form)
        ends.append([index.constant for index in place if index])
        if None in place:
            return None
    if any(second < first for first, second, _ in zip(*ends, strict=True)):
        return None
    return [
        range(first, max(stop, first + 1), max(second - first, 1))
        for first, second, stop in zip(*ends, strict=True)
    ]


def _constant_form(value: Value) -> Linear | None:
    number = constant_int(value)
    return None if number is None else Linear.of(number)


def _split(memory: Memory, view: memref.SubView) -> None:
    """Where loops disagree on an axis, cyclic banks win, and there are enough for each loop."""
    for number, indices in enumerate(span_of(view.result) or ()):
        axis = memory.axes[number]
        if indices.step > 1:
            banks = indices.step if axis.block else lcm(axis.banks, indices.step)
            memory.axes[number] = Axis(axis.extent, banks)
        elif len(indices) < axis.extent and (axis.block or axis.banks == 1):
            block = max(len(indices), axis.block or 0)  # the last may be short
            memory.axes[number] = Axis(axis.extent, -(-axis.extent // block), block)
    if prod(len(axis.occupied) for axis in memory.axes) > MAX_BANKS:
        raise LoopwrightError(
            f"this splits a memory into more than {MAX_BANKS} banks", view.location
        )
