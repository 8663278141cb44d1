"""Memrefs as MLIR lowers them: a buffer, an offset, sizes and strides. Every access is checked."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from loopwright.backends import calling
from loopwright.backends.calling import Array
from loopwright.dialects.memref.layouts import layout_of
from loopwright.ir.attributes import StridedLayout
from loopwright.ir.core import Operation
from loopwright.ir.types import Extent, FloatType, MemRefType, Type, VectorType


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


def new_layout(type_: MemRefType, sizes: Sequence[int]) -> tuple[int, list[int]]:
    """An offset and strides for the type. A stride that it leaves open steps over the others."""
    layout = layout_of(type_) if type_.layout else None
    if layout is None:
        return 0, row_major_strides(sizes)
    strides = [stride or 0 for stride in layout.strides]
    for axis in reversed(range(type_.rank)):
        if layout.strides[axis] is None:
            first, last = span(sizes, strides)
            strides[axis] = last - first + 1
    return layout.offset or 0, strides


def _have_strides(sizes: Sequence[int], strides: Sequence[int], wanted: Sequence[Extent]) -> bool:
    """The stride of an axis with one element means nothing."""
    axes = zip(sizes, strides, wanted, strict=True)
    return all(size == 1 or want in (None, stride) for size, stride, want in axes)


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
    # For an argument whose type has another layout: which element is at each of its positions.
    element_at: dict[int, int] | None = None

    @staticmethod
    def of(array: Array, type_: Type) -> MemRef:
        """An argument, with the offset and the strides that its type states."""
        sizes = array.shape
        plain = MemRef(array, Lifetime(), 0, sizes, row_major_strides(sizes))
        if not (isinstance(type_, MemRefType) and type_.layout and (layout := layout_of(type_))):
            return plain
        offset, strides = new_layout(type_, sizes)
        own = [stride // array.itemsize for stride in array.strides]
        if array.size and array.flags.aligned and _have_strides(sizes, own, layout.strides):
            strides = [a if b is None else b for a, b in zip(own, layout.strides, strict=True)]
        laid_out = replace(plain, offset=offset, strides=strides)
        if (offset, strides) != (0, plain.strides):
            laid_out.element_at = {at: i for i, at in enumerate(laid_out._grid().tolist())}
        return laid_out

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
        known = self.element_at or range(self.buffer.size)
        is_inside = 0 in sizes or (offset + first in known and offset + last in known)
        if min(sizes, default=0) < 0 or not is_inside:
            raise calling.view_out_of_range(op, sizes, self.sizes)
        return replace(self, offset=offset, sizes=sizes, strides=strides)

    def has_layout(self, type_: MemRefType) -> bool:
        """Whether the offset and the strides are those that the type states."""
        row_major = StridedLayout(tuple(row_major_strides(self.sizes)))
        layout = layout_of(type_) if type_.layout else row_major
        if layout is None or 0 in self.sizes:
            return True
        has_offset = layout.offset in (None, self.offset)
        return has_offset and _have_strides(self.sizes, self.strides, layout.strides)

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
        return position if self.element_at is None else self._element(op, position)

    def _element(self, op: Operation, position: int) -> int:
        assert self.element_at is not None
        if position not in self.element_at:  # a view has reached into a gap of the argument
            raise calling.view_out_of_range(op, self.sizes, self.buffer.shape)
        return self.element_at[position]

    def _positions(self, op: Operation) -> Array:
        self._check_alive(op)
        if self.element_at is None:
            return self._grid()
        return np.array([self._element(op, at) for at in self._grid().tolist()], np.int64)

    def _grid(self) -> Array:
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
