"""Computing in single precision what is widened, computed and rounded back.

Python's `math.sqrt` does that to a float32. For a root, a sum, a product or a quotient, rounding
twice gives the same as rounding once, since 53 >= 2 * 24 + 2 (Figueroa, 1995).
"""

from __future__ import annotations

from loopwright.dialects import arith
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import F32, F64

CORRECTLY_ROUNDED = ("math.sqrt", "arith.addf", "arith.subf", "arith.mulf", "arith.divf")


def narrow_floats(root: Operation) -> None:
    for op in root.walk():
        if op.name != "arith.truncf" or op.result.type != F32 or "roundingmode" in op.properties:
            continue
        wide = op.operands[0].op
        if not (isinstance(wide, arith.Elementwise) and wide.name in CORRECTLY_ROUNDED):
            continue
        operands = [narrow for narrow in map(_widened_from, wide.operands) if narrow]
        if wide.result.type == F64 and len(operands) == len(wide.operands):
            narrow = type(wide)(wide.name, operands, [F32], dict(wide.properties))
            # What was finite in double precision may overflow in single.
            narrow.set_fastmath(wide.fastmath - {"ninf"})
            op.replace(Builder.before(op).add(narrow).results)


def _widened_from(value: Value) -> Value | None:
    source = value.op.operands[0] if value.op and value.op.name == "arith.extf" else None
    return source if source and source.type == F32 else None
