"""DMA. A transfer copies its elements one by one as it starts, so there is nothing to wait for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from loopwright.backends import calling
from loopwright.dialects import affine, memref
from loopwright.dialects.memref.dma import is_scatter
from loopwright.ir.core import Operation, Value

from ..translator import Rule, Translator
from ..values import UnsupportedError
from ..writer import Index, Operand, Span
from .accesses import address, check_inside, read, write
from .affine import apply_map, divide_with_remainder


class _End(NamedTuple):
    memref: Value
    start: Sequence[Index]


def _start_affine(code: Translator, op: affine.DmaStart) -> None:
    source, target, _ = (
        _End(end.memref, apply_map(code, op, end.map, end.operands)) for end in op.elements
    )
    _transfer(code, op, source, target, op.sizes)


def _start_memref(code: Translator, op: memref.DmaStart) -> None:
    *ends, count, _, striding = op.transfer
    source, target = (_End(end.memref, list(map(code.index, end.indices))) for end in ends)
    _transfer(code, op, source, target, (count, *striding))


def _transfer(
    code: Translator, op: Operation, source: _End, target: _End, sizes: Sequence[Value]
) -> None:
    count, *striding = map(code.index, sizes)
    element = code.descriptor(source.memref).element
    if element != code.descriptor(target.memref).element:
        raise UnsupportedError("its source and its target have different elements")

    def body(number: Operand, carried: list[Operand]) -> list[Operand]:
        strided: Index = number
        if striding:
            stride, per_stride = striding
            run, offset = divide_with_remainder(code, op, number, per_stride)
            strided = code.indices.dot(offset, [run], [stride])
        scatters = is_scatter(source.memref, target.memref)
        taken, put = (number, strided) if scatters else (strided, number)
        value = read(code, element, _advanced(code, op, source, taken))
        write(code, value, _advanced(code, op, target, put))
        return carried

    code.loop(Span(0, count), body)


def _advanced(code: Translator, op: Operation, end: _End, distance: Index) -> Operand:
    """The address so many elements after the first, carrying from each axis to the one before."""
    array, subscripts = code.descriptor(end.memref), list(end.start)
    for axis in reversed(range(1, len(subscripts))):
        total = code.indices.add(subscripts[axis], distance)
        size = code.indices.greatest(array.sizes[axis], 1)
        distance, subscripts[axis] = divide_with_remainder(code, op, total, size)
    if subscripts:
        subscripts[0] = code.indices.add(subscripts[0], distance)
    else:
        code.check(code.indices.holds(distance, "eq", 0), op, calling.out_of_range, [distance], [])
    check_inside(code, op, array, subscripts)
    return address(code, array, subscripts)


RULES: dict[str, Rule] = {
    "affine.dma_start": _start_affine,
    "memref.dma_start": _start_memref,
    **dict.fromkeys(("affine.dma_wait", "memref.dma_wait"), lambda code, op: None),
}
