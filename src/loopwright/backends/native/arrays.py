"""NumPy arrays on their way into compiled code, and out of it."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, cast

import numpy as np

from loopwright.analysis.alias import MemoryModel
from loopwright.backends import calling
from loopwright.backends.calling import Array
from loopwright.ir.attributes import StridedLayout
from loopwright.ir.core import Value
from loopwright.ir.types import MemRefType

from .indices import Indices
from .values import settle_strides
from .writer import Writer

_FOLDING = Indices(Writer(count()))  # given only numbers, it writes nothing
_free = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("free", ctypes.CDLL(None)))


@contextmanager
def relaid(parameter: Value, arguments: list[Any], written: Container[int]) -> Iterator[list[Any]]:
    """The arguments, with a copy in the parameter's layout standing in for one of them."""
    position, type_ = parameter.index, parameter.type
    assert isinstance(type_, MemRefType)
    array, is_written = arguments[position], position in written
    strides = cast(Sequence[int], settle_strides(_FOLDING, type_, array.shape))
    rivals = (x for i, x in enumerate(arguments) if i != position and (is_written or i in written))
    if (
        not _is_one_to_one(type_, array.shape, strides)
        or (is_written and not _is_one_to_one(type_, array.shape, _in_elements(array)))
        or any(isinstance(rival, np.ndarray) and _overlap(array, rival) for rival in rivals)
    ):
        problem = "does not have the strides of its type, and cannot be copied as it overlaps"
        raise calling.argument_error(parameter, f"{problem} itself or another argument")
    copy = _copy_of(array, strides)
    try:
        yield [copy if i == position else argument for i, argument in enumerate(arguments)]
    finally:
        if is_written:
            array[...] = copy


def _copy_of(array: Array, strides: Sequence[int]) -> Array:
    spans = [(size - 1) * stride for size, stride in zip(array.shape, strides, strict=True)]
    buffer = np.zeros(sum(map(abs, spans)) + 1, array.dtype)
    offset = -sum(span for span in spans if span < 0) * array.itemsize
    in_bytes = [stride * array.itemsize for stride in strides]
    copy: Array = np.ndarray(array.shape, array.dtype, buffer, offset, in_bytes)
    copy[...] = array
    return copy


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
