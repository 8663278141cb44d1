"""Reading integer ops alike, whether they are written in arith or in cuda_tile."""

from __future__ import annotations

from loopwright.dialects import arith, cuda_tile
from loopwright.dialects.base import constant_int
from loopwright.dialects.scalars import integers
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import IndexType, IntegerType, Type

# For each min and max, the comparison under which it gives its first operand.
EXTREMA = {"minsi": "slt", "maxsi": "sge", "minui": "ult", "maxui": "uge"}


def name_of(op: Operation | None) -> str | None:
    """The op's name in arith, such as `addi`. An integer comparison goes by its predicate."""
    if isinstance(op, arith.CmpI):
        return op.predicate
    if isinstance(op, arith.Elementwise):
        return op.name.partition(".")[2]
    return cuda_tile.twin_of(op) if op else None


def width_of(value: Value) -> int:
    """The bits of a scalar integer. Anything else has none."""
    type_ = cuda_tile.unwrapped(value.type)
    return type_.width if isinstance(type_, IntegerType | IndexType) else 0


def number_of(value: Value, is_signed: bool = False) -> int | None:
    """The constant that a scalar integer is."""
    if not (width := width_of(value)):
        return None
    held = cuda_tile.splat_integer(value) if is_tile(value.type) else constant_int(value)
    return None if held is None else integers.reader(width, is_signed)(held)


def with_numbers(form: Linear, is_signed: bool) -> Linear:
    numbers = {value: number_of(value, is_signed) for value in form.values()}
    return form.substitute({v: Linear.of(n) for v, n in numbers.items() if n is not None})


def is_tile(type_: Type) -> bool:
    return isinstance(type_, cuda_tile.TileType)


def boolean(builder: Builder, truth: bool, type_: Type) -> Value:
    return (cuda_tile.constant if is_tile(type_) else arith.constant)(builder, truth, type_)
