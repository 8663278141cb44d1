"""Memrefs as MLIR lowers them: a buffer, an offset, sizes and strides. Every access is checked."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from loopwright.backends import calling
from loopwright.backends.calling import Array
from loopwright.ir.core import Operation
from loopwright.ir.types import FloatType, MemRefType, Type, VectorType


def zero(type_: Type) -> Any:
    if isinstance(type_, MemRefType):  # in a memref of memrefs: one that cannot be used
        return MemRef(np.zeros(0), Lifetime(is_over=True), 0, [0] * type_.rank, [0] * type_.rank)
    if isinstance(type_, VectorType):
        return np.full(type_.shape, zero(type_.element), object)
    return 0.0 if isinstance(type_, FloatType) else 0


def row_major_strides(sizes: Sequence[int]) -> list[int]:
    return [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]


def span(sizes: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The least and the greatest distance of any element from the first."""
    reaches = [(size - 1) * stride for size, stride in zip(sizes, strides, strict=True)]
    return sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)


@dataclass(slots=True)
class Lifetime:
    """Shared by all views of an allocation."""

    is_on_heap: bool = False
    is_over: bool = False


@dataclass(slots=True)
class MemRef:
    # Positions count the buffer's elements in row-major order, wherever NumPy keeps them. So an
    # argument of any strides is used in place, and arguments overlap just as their memory does.
    buffer: Array
    lifetime: Lifetime
    offset: int
    sizes: Sequence[int]
    strides: Sequence[int]

    @staticmethod
    def of(array: Array) -> MemRef:
        return MemRef(array, Lifetime(), 0, array.shape, row_major_strides(array.shape))

    @staticmethod
    def allocate(
        op: Operation,
        element: Type,
        sizes: Sequence[int],
        strides: Sequence[int],
        offset: int,
        lifetime: Lifetime,
    ) -> MemRef:
        """Zeroed memory for this layout."""
        if min(sizes, default=0) < 0:
            raise calling.cannot_allocate(op, sizes)
        first, last = span(sizes, strides)
        offset = max(offset, -first)
        count, dtype = 0 if 0 in sizes else offset + last + 1, calling.find_dtype(element)
        try:
            buffer = np.zeros(count, object if dtype is None else dtype)
        except (MemoryError, ValueError):
            raise calling.cannot_allocate(op, sizes) from None
        if dtype is None:
            buffer.fill(zero(element))
        return MemRef(buffer, lifetime, offset, sizes, strides)

    def view(
        self, op: Operation, offset: int, sizes: Sequence[int], strides: Sequence[int]
    ) -> MemRef:
        """Another layout of the same buffer, within which it must lie."""
        first, last = span(sizes, strides)
        is_inside = 0 in sizes or 0 <= offset + first <= offset + last < self.buffer.size
        if min(sizes, default=0) < 0 or not is_inside:
            raise calling.view_out_of_range(op, sizes, self.sizes)
        return replace(self, offset=offset, sizes=sizes, strides=strides)

    def load(self, op: Operation, subscripts: Sequence[int]) -> Any:
        element = self.buffer.item(self._position(op, subscripts))
        return int(element) if isinstance(element, bool) else element

    def store(self, op: Operation, subscripts: Sequence[int], element: Any) -> None:
        self._write(op, self._position(op, subscripts), element)

    def to_array(self, op: Operation) -> Array:
        """A copy of the elements."""
        return np.asarray(self.buffer.flat[self._positions(op)]).reshape(self.sizes)

    def fill(self, op: Operation, elements: Array) -> None:
        self._write(op, self._positions(op), elements.ravel())

    def free(self, op: Operation) -> None:
        self._check_alive(op)
        if not self.lifetime.is_on_heap:
            raise calling.bad_free(op)
        self.lifetime.is_over = True

    def _check_alive(self, op: Operation) -> None:
        if self.lifetime.is_over:
            raise calling.use_after_free(op)

    def _position(self, op: Operation, subscripts: Sequence[int]) -> int:
        self._check_alive(op)
        position = self.offset
        for subscript, size, stride in zip(subscripts, self.sizes, self.strides, strict=True):
            if not 0 <= subscript < size:
                raise calling.out_of_range(op, subscripts, self.sizes)
            position += subscript * stride
        return position

    def _positions(self, op: Operation) -> Array:
        self._check_alive(op)
        if 0 in self.sizes:
            return np.zeros(0, np.int64)
        positions = np.array([self.offset])
        for size, stride in zip(self.sizes, self.strides, strict=True):
            positions = np.add.outer(positions, np.arange(size) * stride).ravel()
        return positions

    def _write(self, op: Operation, where: int | Array, what: Any) -> None:
        if not self.buffer.flags.writeable:
            raise calling.read_only(op)
        self.buffer.flat[where] = what
