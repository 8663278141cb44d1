"""NumPy arrays on their way into compiled code, and out of it."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from loopwright.analysis.alias import MemoryModel
from loopwright.backends import calling
from loopwright.backends.calling import Array
from loopwright.ir.attributes import StridedLayout
from loopwright.ir.core import Value
from loopwright.ir.types import MemRefType

from .values import static_layout

_free = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("free", ctypes.CDLL(None)))


@contextmanager
def relaid(parameter: Value, arguments: list[Any], written: Container[int]) -> Iterator[list[Any]]:
    """The arguments, with a copy in the parameter's layout standing in for one of them."""
    position, type_ = parameter.index, parameter.type
    assert isinstance(type_, MemRefType)
    array, strides = arguments[position], _strides_for(type_, arguments[position].shape)
    is_written = position in written
    rivals = (x for i, x in enumerate(arguments) if i != position and (is_written or i in written))
    if (
        not _is_one_to_one(type_, array.shape, strides)
        or (is_written and not _is_one_to_one(type_, array.shape, _in_elements(array)))
        or any(isinstance(rival, np.ndarray) and _overlap(array, rival) for rival in rivals)
    ):
        problem = "does not have the strides of its type, and cannot be copied as it overlaps"
        raise calling.argument_error(parameter, f"{problem} itself or another argument")
    spans = [(size - 1) * stride for size, stride in zip(array.shape, strides, strict=True)]
    buffer = np.zeros(sum(map(abs, spans)) + 1, array.dtype)
    offset = -sum(span for span in spans if span < 0) * array.itemsize
    in_bytes = [stride * array.itemsize for stride in strides]
    copy: Array = np.ndarray(array.shape, array.dtype, buffer, offset, in_bytes)
    copy[...] = array
    try:
        yield [copy if i == position else argument for i, argument in enumerate(arguments)]
    finally:
        if is_written:
            array[...] = copy


def _strides_for(type_: MemRefType, shape: Sequence[int]) -> list[int]:
    """The type's strides. Each that it leaves open steps over all that is settled so far."""
    strides = list(static_layout(type_)[1 + type_.rank :])
    for axis in reversed(range(type_.rank)):
        if strides[axis] is None:
            strides[axis] = 1 + sum(
                (n - 1) * abs(s or 0) for n, s in zip(shape, strides, strict=True)
            )
    return [stride or 0 for stride in strides]


def _in_elements(array: Array) -> list[int]:
    return [abs(stride) // array.itemsize for stride in array.strides]


def _is_one_to_one(type_: MemRefType, shape: tuple[int, ...], strides: Sequence[int]) -> bool:
    laid_out = MemRefType(shape, type_.element, StridedLayout(tuple(strides)))
    return MemoryModel().has_distinct_elements(Value(laid_out))


def _overlap(first: Array, second: Array) -> bool:
    try:
        return np.shares_memory(first, second, max_work=100_000)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


class _Memory:
    """Shows NumPy some elements that compiled code has returned."""

    def __init__(self, interface: dict[str, object]) -> None:
        self.__array_interface__ = {"version": 3, **interface}


def adopt(type_: MemRefType, words: Sequence[int]) -> Array:
    """A returned memref. The array owns the block that came with it, or else is a copy."""
    block, data, *extents = words
    dtype = calling.dtype_of(type_.element)
    shape, strides = extents[: type_.rank], [n * dtype.itemsize for n in extents[type_.rank :]]
    layout = {"shape": tuple(shape), "strides": tuple(strides), "typestr": dtype.str}
    memory = _Memory({"data": (data, False), **layout})
    if not block:
        return np.array(memory, order="C")
    weakref.finalize(memory, _free, block).atexit = False
    return np.asarray(memory)
