"""Integer arithmetic, with the fixed meanings that we give to what LLVM leaves undefined."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from loopwright.backends import calling
from loopwright.ir.core import Operation

from ..translator import Rule, Translator
from ..values import kind_of
from ..writer import BOOL, FALSE, TRUE, Operand, Writer, literal, zero

Function = Callable[..., Any]  # from a writer and the operands to the result, or a list of them


def _instruction(opcode: str) -> Function:
    return lambda writer, a, b: writer.binary(opcode, a, b)


def _intrinsic(name: str, *more: Operand) -> Function:
    return lambda writer, *operands: writer.call(operands[0].kind, f"llvm.{name}", *operands, *more)


def _logical_shift(opcode: str) -> Function:
    def shift(writer: Writer, a: Operand, count: Operand) -> Operand:
        is_within = writer.compare("ule", count, a.kind.width - 1)
        return writer.select(is_within, writer.binary(opcode, a, count), 0)

    return shift


def _arithmetic_shift(writer: Writer, a: Operand, count: Operand) -> Operand:
    most = literal(a.kind, a.kind.width - 1)
    return writer.binary("ashr", a, writer.call(a.kind, "llvm.umin", count, most))


def _add_with_carry(writer: Writer, a: Operand, b: Operand) -> list[Operand]:
    total = writer.binary("add", a, b)
    return [total, writer.compare("ult", total, a)]


def _full_product(extension: str) -> Function:
    def multiply(writer: Writer, a: Operand, b: Operand) -> list[Operand]:
        wide = (writer.resize(x, f"i{2 * a.kind.width}", extension) for x in (a, b))
        product = writer.binary("mul", *wide)
        halves = product, writer.binary("lshr", product, a.kind.width)
        return [writer.resize(half, a.kind.scalar) for half in halves]

    return multiply


# Those that cannot fail
FUNCTIONS: dict[str, Function] = {
    **{f"arith.{name}i": _instruction(name) for name in ("add", "sub", "mul", "and", "or", "xor")},
    "arith.maxsi": _intrinsic("smax"),
    "arith.maxui": _intrinsic("umax"),
    "arith.minsi": _intrinsic("smin"),
    "arith.minui": _intrinsic("umin"),
    "arith.shli": _logical_shift("shl"),
    "arith.shrui": _logical_shift("lshr"),
    "arith.shrsi": _arithmetic_shift,
    "arith.addui_extended": _add_with_carry,
    "arith.mulsi_extended": _full_product("sext"),
    "arith.mului_extended": _full_product("zext"),
    "math.absi": _intrinsic("abs", FALSE),
    "math.ctlz": _intrinsic("ctlz", FALSE),
    "math.cttz": _intrinsic("cttz", FALSE),
    "math.ctpop": _intrinsic("ctpop"),
}


# Division


def _signed_division(writer: Writer, a: Operand, b: Operand) -> tuple[Operand, Operand]:
    """The truncated quotient and its remainder. The least integer over -1 would trap."""
    if a.kind.width == 1:  # the divisor is -1, and there is no 1 to put in its place
        return a, zero(a.kind)
    is_negation = writer.compare("eq", b, -1)
    divisor = writer.select(is_negation, literal(b.kind, 1), b)
    negated = writer.binary("sub", zero(a.kind), a)
    quotient = writer.select(is_negation, negated, writer.binary("sdiv", a, divisor))
    return quotient, writer.binary("srem", a, divisor)


def _rounded_division(signs: str, correction: str) -> Function:
    """Truncation, corrected by one if it is inexact and the signs' xor compares so with zero."""

    def divide(writer: Writer, a: Operand, b: Operand) -> Operand:
        quotient, rest = _signed_division(writer, a, b)
        is_off = writer.all(
            [writer.compare("ne", rest, 0), writer.compare(signs, writer.binary("xor", a, b), 0)]
        )
        return writer.binary(correction, quotient, writer.resize(is_off, a.kind.scalar, "zext"))

    return divide


def _unsigned_ceiling(writer: Writer, a: Operand, b: Operand) -> Operand:
    is_inexact = writer.compare("ne", writer.binary("urem", a, b), 0)
    extra = writer.resize(is_inexact, a.kind.scalar, "zext")
    return writer.binary("add", writer.binary("udiv", a, b), extra)


_DIVISIONS: dict[str, Callable[[Writer, Operand, Operand], Operand]] = {
    "arith.divui": _instruction("udiv"),
    "arith.remui": _instruction("urem"),
    "arith.divsi": lambda writer, a, b: _signed_division(writer, a, b)[0],
    "arith.remsi": lambda writer, a, b: _signed_division(writer, a, b)[1],
    "arith.floordivsi": _rounded_division("slt", "sub"),
    "arith.ceildivsi": _rounded_division("sge", "add"),
    "arith.ceildivui": _unsigned_ceiling,
}


def in_all_lanes(writer: Writer, condition: Operand) -> Operand:
    if condition is TRUE or not condition.kind.lanes:
        return condition
    return writer.call(BOOL, "llvm.vector.reduce.and", condition)


def divide(code: Translator, op: Operation, name: str, a: Operand, b: Operand) -> Operand:
    code.check(in_all_lanes(code, code.compare("ne", b, 0)), op, calling.division_by_zero)
    return _DIVISIONS[name](code, a, b)


def _power(code: Translator, op: Operation) -> Operand:
    """A negative exponent raises the truncated reciprocal, which is zero unless it is 1 or -1."""
    base, exponent = map(code.operand, op.operands)
    is_inverse = code.compare("slt", exponent, 0)
    is_defined = code.select(is_inverse, code.compare("ne", base, 0), literal(is_inverse.kind, 1))
    code.check(in_all_lanes(code, is_defined), op, calling.division_by_zero)
    is_unit = code.compare("eq", FUNCTIONS["math.absi"](code, base), 1)
    base = code.select(is_inverse, code.select(is_unit, base, 0), base)
    return _square_and_multiply(code, base, FUNCTIONS["math.absi"](code, exponent))


def _square_and_multiply(writer: Writer, base: Operand, exponent: Operand) -> Operand:
    top, done = writer.label([base.kind] * 3), writer.label([base.kind])
    writer.jump(top, [literal(base.kind, 1), base, exponent])
    power, square, bits = writer.start(top)
    power = writer.select(writer.resize(bits, "i1"), writer.binary("mul", power, square), power)
    square = writer.binary("mul", square, square)
    bits = FUNCTIONS["arith.shrui"](writer, bits, literal(bits.kind, 1))
    is_over = in_all_lanes(writer, writer.compare("eq", bits, 0))
    writer.branch(is_over, (done, [power]), (top, [power, square, bits]))
    return writer.start(done)[0]


def _resize(extension: str) -> Rule:
    def rule(code: Translator, op: Operation) -> Operand:
        return code.resize(code.operand(op.operands[0]), kind_of(op.result.type).scalar, extension)

    return rule


RULES: dict[str, Rule] = {
    **dict.fromkeys(
        FUNCTIONS, lambda code, op: FUNCTIONS[op.name](code, *map(code.operand, op.operands))
    ),
    **dict.fromkeys(
        _DIVISIONS, lambda code, op: divide(code, op, op.name, *map(code.operand, op.operands))
    ),
    **dict.fromkeys(("arith.extsi", "arith.trunci", "arith.index_cast"), _resize("sext")),
    **dict.fromkeys(("arith.extui", "arith.index_castui"), _resize("zext")),
    "arith.cmpi": lambda code, op: code.compare(op.predicate, *map(code.operand, op.operands)),
    "math.ipowi": _power,
}
