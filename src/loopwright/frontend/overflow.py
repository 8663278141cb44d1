"""Stopping where a Python int, which has 64 bits here, would go on growing.

A check keeps the optimizer out of its nest, so there are checks only where numbers really do grow:
in a power or a shift outside all loops, and in what a loop multiplies, or adds to itself, again and
again. Such a loop is sequential anyway. A value of which only the low bits are kept needs none.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial, reduce

from loopwright.dialects import scf
from loopwright.dialects.base import constant_int
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.types import I64, INDEX, IntegerType

from .code import Code, Growth
from .items import BOOL, FLOAT, INT, Scalar

_WIDE = IntegerType(128)
_EXACT_IN_WIDE = {"add": "addi", "subtract": "subi", "multiply": "muli"}
# The low bits of their results depend only on the low bits of their operands.
_KEEP_LOW_BITS = {f"arith.{name}" for name in ("addi", "subi", "muli", "xori", "ori", "select")}


def check_growth(code: Code) -> None:
    for op in [op for outer in code.entry for op in outer.walk() if op in code.growths]:
        growth = code.growths[op]
        if _may_grow(op, growth) and not _is_masked(op.result, set()):
            assert op.next
            code.location = op.location or code.location
            with code.ahead_of(op.next):
                is_idle = (code.compare("ne", *pair) for pair in growth.only_if)
                holds = reduce(partial(code.op, "ori"), is_idle, _fits(code, op.result, growth))
                message = "this int needs more than 64 bits; use a float, or np.int64 to wrap round"
                code.require(Scalar(BOOL, holds), OverflowError, message)


def _may_grow(op: Operation, growth: Growth) -> bool:
    if not any(isinstance(outer, scf.For | scf.While) for outer in op.ancestors()):
        return growth.name not in _EXACT_IN_WIDE and constant_int(growth.operands[1]) is None
    is_fed_back = (_comes_from(operand, op.result) for operand in growth.operands)
    return all(is_fed_back) if growth.name in ("add", "subtract") else any(is_fed_back)


def _comes_from(value: Value, origin: Value) -> bool:
    pending, seen = [value], set[Value]()
    while pending and origin not in seen:
        if (value := pending.pop()) not in seen and value.type in (INDEX, I64):
            seen.add(value)
            pending += _sources(value)
    return origin in seen


def _sources(value: Value) -> Iterable[Value]:
    op = value.op or (value.block and value.block.parent)
    if not isinstance(op, scf.For | scf.While | scf.If):
        return op.operands if op and op.name.startswith(("arith.", "math.")) else ()
    # What ifs yield and loops carry comes last among all operands and arguments.
    owner = value.owner
    place = value.index - len(owner.arguments if isinstance(owner, Block) else op.results)
    if -place > len(op.results):
        return ()  # a loop's counter
    givers = [block.terminator for block in op.blocks()] + [op] * (not isinstance(op, scf.If))
    return [giver.operands[place] for giver in givers]


def _is_masked(value: Value, seen: set[Operation]) -> bool:
    for user in set(value.users) - seen:
        seen.add(user)
        if user.name == "arith.andi":
            if any((constant_int(operand) or 0) < 0 for operand in user.operands):
                return False
        elif not (user.name in _KEEP_LOW_BITS and _is_masked(user.result, seen)):
            return False
    return True


def _fits(code: Code, result: Value, growth: Growth) -> Value:
    if growth.name == "left_shift":
        shifted, count = growth.operands
        return code.compare("eq", code.op("shrsi", result, count), shifted)
    if growth.name == "power":  # wrapping round changes a number by far more than rounding does
        *operands, real = (code.convert(Scalar(INT, v), FLOAT) for v in (*growth.operands, result))
        gap = code.op("subf", code.op("math.powf", *operands), real)
        return code.compare("olt", code.op("math.absf", gap), 2.0**32)
    *operands, wide = (code.resize(v, _WIDE, is_signed=True) for v in (*growth.operands, result))
    return code.compare("eq", code.op(_EXACT_IN_WIDE[growth.name], *operands), wide)
