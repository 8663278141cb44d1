"""Arrays: their elements, their attributes, and making and freeing new ones."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from loopwright.dialects import scf
from loopwright.ir.core import Value
from loopwright.ir.types import INDEX

from .arithmetic import operate
from .code import Code, is_natural
from .items import Array, Item, Scalar, Unsupported

NO_SLICES = "slices of arrays are not supported; loop over the range, or slice outside the function"

ATTRIBUTES: dict[str, Callable[[Code, Array], Item]] = {
    "shape": lambda code, array: array.shape,
    "ndim": lambda code, array: len(array.shape),
    "size": lambda code, array: reduce(partial(operate, code, ast.Mult), array.shape or [1]),
    "dtype": lambda code, array: array.kind.element.dtype,
    "itemsize": lambda code, array: array.kind.element.dtype.itemsize,
}


def read(code: Code, array: Array, subscript: Item) -> Scalar | Array:
    indices = _indices(code, array, subscript)
    if len(indices) < array.kind.rank:
        return replace(array, row=indices)
    return code.load(array, indices)


def write(code: Code, array: Array, subscript: Item, item: Item) -> None:
    """Where subscripts are left out, or are `:` at the end, a number goes into every element."""
    items = list(subscript) if isinstance(subscript, tuple) else [subscript]
    while 0 < len(items) <= len(array.shape) and isinstance(last := items[-1], slice):
        if last != slice(None):
            raise Unsupported(NO_SLICES)
        items.pop()
    part, to = replace(array, row=_indices(code, array, tuple(items))), array.kind.element
    # NumPy wraps its own numbers round on their way into an unsigned array, and refuses the rest.
    value = code.fit(item, to, lambda number: number.is_weak or to.is_signed)
    fill(code, part, lambda indices: value)


def unpack(code: Code, array: Array, count: int) -> tuple[Item, ...]:
    is_right = operate(code, ast.Eq, array.shape[0], count)
    code.require(is_right, ValueError, f"cannot unpack an array whose length is not {count}")
    return tuple(read(code, array, position) for position in range(count))


def _indices(code: Code, array: Array, subscript: Item) -> tuple[Value, ...]:
    items = subscript if isinstance(subscript, tuple) else (subscript,)
    if any(isinstance(item, slice) for item in items):
        raise Unsupported(NO_SLICES)
    if len(items) > len(array.shape):
        rank = len(array.shape)
        raise Unsupported(f"too many subscripts: {len(items)}, for a {rank}-dimensional array")
    return (*array.row, *map(partial(wrapped, code), items, array.shape))


def wrapped(code: Code, item: Item, size: Item) -> Value:
    """A subscript, counted from the end if it is negative.

    One that is out of range stays as it is, for the error to show. `transforms/unwrap.py` knows
    this idiom, and takes it out of the loops that do not need it.
    """
    index, extent = code.index(item, "a subscript"), code.index(size, "a size")
    if is_natural(item):
        return index
    from_end = code.op("addi", index, extent)
    return code.select(code.compare("ult", from_end, extent), from_end, index)


def fill(code: Code, array: Array, element: Callable[[tuple[Value, ...]], Item]) -> None:
    """Give each element the value that `element` finds for its subscripts."""

    def loop(indices: tuple[Value, ...]) -> None:
        if len(indices) == len(array.shape):
            code.store(element(indices), array, (*array.row, *indices))
            return
        zero, one = code.constant(0, INDEX), code.constant(1, INDEX)
        op = code.add(scf.For.build(zero, array.shape[len(indices)].value, one))
        op.iv.name = f"axis{len(indices)}"
        with code.inside(op.body):
            loop((*indices, op.iv))
            code.add(scf.Yield.build())

    loop(())
