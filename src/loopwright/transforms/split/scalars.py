"""Reading integer ops alike, whether they are written in arith or in cuda_tile.

That dialect is slow to import, so this folder leaves it alone until it meets a tile.
"""

from __future__ import annotations

from loopwright.dialects import arith
from loopwright.dialects.base import constant_int
from loopwright.dialects.scalars import integers
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import IndexType, IntegerType, Type
from loopwright.syntax.dialect import CustomShapedType

# For each min and max, the comparison under which it gives its first operand.
EXTREMA = {"minsi": "slt", "maxsi": "sge", "minui": "ult", "maxui": "uge"}


def name_of(op: Operation | None) -> str | None:
    """The op's name in arith, such as `addi`. An integer comparison goes by its predicate."""
    if isinstance(op, arith.CmpI):
        return op.predicate
    if isinstance(op, arith.Elementwise):
        return op.name.partition(".")[2]
    if not (op and op.name.startswith("cuda_tile.")):
        return None
    from loopwright.dialects.cuda_tile import twin_of

    return twin_of(op)


def width_of(value: Value) -> int:
    """The bits of a scalar integer. Anything else has none."""
    if is_tile(type_ := value.type):
        from loopwright.dialects.cuda_tile import unwrapped

        type_ = unwrapped(type_)
    return type_.width if isinstance(type_, IntegerType | IndexType) else 0


def number_of(value: Value, is_signed: bool = False) -> int | None:
    """The constant that a scalar integer is."""
    if not (width := width_of(value)):
        return None
    if is_tile(value.type):
        from loopwright.dialects.cuda_tile import splat_integer

        held = splat_integer(value)
    else:
        held = constant_int(value)
    return None if held is None else integers.reader(width, is_signed)(held)


def with_numbers(form: Linear, is_signed: bool) -> Linear:
    numbers = {value: number_of(value, is_signed) for value in form.values()}
    return form.substitute({v: Linear.of(n) for v, n in numbers.items() if n is not None})


def is_tile(type_: Type) -> bool:
    if not isinstance(type_, CustomShapedType):
        return False
    from loopwright.dialects.cuda_tile import TileType

    return isinstance(type_, TileType)


def is_tile_op(op: Operation, *kinds: str) -> bool:
    """Whether an op is of one of these classes of cuda_tile."""
    is_theirs = op.name.startswith("cuda_tile.")
    return is_theirs and any(kind.__name__ in kinds for kind in type(op).__mro__)


def boolean(builder: Builder, truth: bool, type_: Type) -> Value:
    if not is_tile(type_):
        return arith.constant(builder, truth, type_)
    from loopwright.dialects.cuda_tile import constant

    return constant(builder, truth, type_)
