"""linalg.generic on memrefs. Its loops run in row-major order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from loopwright.backends import calling
from loopwright.dialects import linalg
from loopwright.ir.affine import AffineDim
from loopwright.ir.core import Value
from loopwright.ir.types import INDEX

from .affine import applied
from .control import points
from .machine import Frame, Machine, Step, assign, prepares, read
from .memory import MemRef


@prepares("linalg.generic")
def generic(op: linalg.Generic, machine: Machine) -> Step:
    if op.results:  # they are tensors
        raise calling.cannot_run(op)
    body, ivs = machine.body(op.regions[0]), [Value(INDEX) for _ in op.iterator_types]
    maps = [applied(map_, ivs) for map_ in op.maps]

    def run(frame: Frame) -> None:
        operands = read(frame, op.operands)
        for point in points(_loops(op, operands)):
            assign(frame, ivs, point)
            places = [(x, map_(frame)) for x, map_ in zip(operands, maps, strict=True)]
            elements = [x.load(op, at) if isinstance(x, MemRef) else x for x, at in places]
            for (out, at), value in zip(places[len(op.ins) :], body(frame, elements), strict=True):
                out.store(op, at, value)

    return run


def _loops(op: linalg.Generic, operands: Sequence[Any]) -> list[range]:
    """Each loop is as long as the first axis that it indexes by itself."""
    sizes: dict[int, int] = {}
    for operand, map_ in zip(operands, op.maps, strict=True):
        for axis, subscript in enumerate(map_.results):
            if isinstance(subscript, AffineDim):
                sizes.setdefault(subscript.position, operand.sizes[axis])
    if len(sizes) < len(op.iterator_types):
        raise calling.cannot_run(op)
    return [range(sizes[loop]) for loop in sorted(sizes)]
