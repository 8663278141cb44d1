"""Floating-point arithmetic, rounded as `dialects.scalars.floats` rounds it.

f16 and bf16 are computed in f32 and rounded after every op, which few CPUs can do themselves.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from loopwright.dialects import arith
from loopwright.dialects.math import LIBM_NAMES
from loopwright.dialects.scalars.floats import FORMATS
from loopwright.ir.types import FloatType, element_type

from ..translator import Rule, Translator
from ..values import UnsupportedError, kind_of, number
from ..writer import Operand, Writer, listed, zero

# Not nnan and ninf: LLVM punishes breaking those with poison, which could get past a bounds check.
# Only minima and maxima get nnan, which makes them one instruction, and their results are frozen.
_PERMISSIONS = ("reassoc", "nsz", "arcp", "contract", "afn")

_INSTRUCTIONS = {f"arith.{name}f": f"f{name}" for name in ("add", "sub", "mul", "div", "rem")}

# These have one right answer, whoever computes it.
_INTRINSICS = {
    "arith.maximumf": "maximum",
    "arith.minimumf": "minimum",
    "arith.maxnumf": "maximumnum",
    "arith.minnumf": "minimumnum",
    "math.absf": "fabs",
    **{
        f"math.{name}": name
        for name in ("sqrt", "copysign", "floor", "ceil", "trunc", "round", "roundeven", "fma")
    },
}

FUNCTIONS = frozenset([*_INSTRUCTIONS, *_INTRINSICS, *LIBM_NAMES])


def flags_of(names: frozenset[str], function: str = "") -> str:
    is_extreme = function.startswith(("arith.min", "arith.max"))
    return " ".join(flag for flag in (*_PERMISSIONS, *["nnan"] * is_extreme) if flag in names)


def compute(code: Translator, name: str, operands: Sequence[Operand], flags: str = "") -> Operand:
    """One of `FUNCTIONS`."""
    scalar = operands[0].kind.scalar
    if name == "math.fma" and operands[0].kind.width == 16:
        return convert(
            code, _narrow_fma(code, *(convert(code, x, "f64") for x in operands)), scalar
        )
    wide = [widen(code, operand) for operand in operands]
    kind = wide[0].kind
    if name in _INSTRUCTIONS:
        result = code.binary(f"{_INSTRUCTIONS[name]} {flags}", *wide)
    elif name in _INTRINSICS:
        result = code.emit(kind, f"call {flags} {kind} @llvm.{_INTRINSICS[name]}({listed(wide)})")
        if "nnan" in flags:
            result = code.emit(kind, f"freeze {result}")
    else:
        result = call_libm(code, LIBM_NAMES[name] + "f" * (kind.scalar == "f32"), wide)
    return convert(code, result, scalar)


def call_libm(code: Translator, symbol: str, operands: Sequence[Operand]) -> Operand:
    """`nobuiltin` keeps LLVM from folding the call, or making it one that rounds otherwise."""
    kind = operands[0].kind
    scalar = kind.times(0)
    head = f"declare {scalar} @{symbol}({listed([scalar] * len(operands))})"
    code.unit.add(f"{head} nobuiltin nounwind willreturn memory(none)")
    if not kind.lanes:
        return code.call(scalar, symbol, *operands)
    result = zero(kind)
    for lane in range(kind.lanes):
        value = code.call(scalar, symbol, *(code.lane(operand, lane) for operand in operands))
        result = code.with_lane(result, lane, value)
    return result


# Conversions


def widen(writer: Writer, value: Operand) -> Operand:
    """The value in a type that the CPU computes with."""
    single = value.kind.of("f32")
    if value.kind.scalar == "bf16":  # the upper half of an f32
        bits = writer.binary("shl", writer.cast("zext", value, value.kind.of("i32")), 16)
        return writer.cast("bitcast", bits, single)
    return writer.cast("fpext", value, single) if value.kind.scalar == "f16" else value


def convert(writer: Writer, value: Operand, scalar: str) -> Operand:
    """The nearest value of another float type."""
    if value.kind.scalar == scalar:
        return value
    value, kind = widen(writer, value), value.kind.of(scalar)
    if value.kind == kind:
        return value
    if kind.width > 16:
        return writer.cast("fpext" if scalar == "f64" else "fptrunc", value, kind)
    if value.kind.scalar == "f64":
        nearest = convert(writer, value, "f32")
        error = writer.binary("fsub", value, convert(writer, nearest, "f64"))
        value = _to_odd(writer, nearest, error)
    return _to_bf16(writer, value) if scalar == "bf16" else writer.cast("fptrunc", value, kind)


def _bits(writer: Writer, value: Operand) -> Operand:
    return writer.cast("bitcast", value, value.kind.of(f"i{value.kind.width}"))


def _to_odd(writer: Writer, nearest: Operand, error: Operand) -> Operand:
    """Whichever neighbour of `nearest + error` has its last bit set, unless the error is zero.

    Rounding that to fewer digits is as good as rounding once (Boldo and Melquiond, 2008).
    """
    bits = _bits(writer, nearest)
    is_inexact = writer.compare("one", error, zero(error.kind))
    signs = writer.compare("slt", bits, 0), writer.compare("olt", error, zero(error.kind))
    overshoot = writer.resize(writer.binary("xor", *signs), bits.kind.scalar, "zext")
    odd = writer.binary("or", writer.binary("sub", bits, overshoot), 1)
    return writer.cast("bitcast", writer.select(is_inexact, odd, bits), nearest.kind)


def _to_bf16(writer: Writer, single: Operand) -> Operand:
    bits = _bits(writer, single)
    upper = writer.binary("lshr", bits, 16)
    nearly_half = writer.binary("add", writer.binary("and", upper, 1), 0x7FFF)  # ties go to even
    rounded = writer.binary("lshr", writer.binary("add", bits, nearly_half), 16)
    quiet_nan = writer.binary("or", upper, 0x40)
    result = writer.select(writer.compare("uno", single, single), quiet_nan, rounded)
    return writer.cast("trunc", result, single.kind.of("bf16"))


def _narrow_fma(writer: Writer, a: Operand, b: Operand, c: Operand) -> Operand:
    """The product of 16-bit floats is exact in f64, and Knuth's two-sum finds the sum's error."""
    product = writer.binary("fmul", a, b)
    total = writer.binary("fadd", product, c)
    from_c = writer.binary("fsub", total, product)
    lost_of_product = writer.binary("fsub", product, writer.binary("fsub", total, from_c))
    error = writer.binary("fadd", lost_of_product, writer.binary("fsub", c, from_c))
    return _to_odd(writer, total, error)


def _change_format(code: Translator, op: arith.Elementwise) -> Operand:
    if "roundingmode" in op.properties and op.integer("roundingmode") != 0:
        raise UnsupportedError("native code rounds only to nearest even")
    return convert(code, code.operand(op.operands[0]), kind_of(op.result.type).scalar)


def _from_integer(code: Translator, op: arith.Elementwise) -> Operand:
    value, kind = code.operand(op.operands[0]), kind_of(op.result.type)
    opcode = op.name.removeprefix("arith.")
    if kind.width > 16:
        return code.cast(opcode, value, kind)
    if kind.scalar == "bf16" and value.kind.width > 53:
        value = _fit_in_double(code, value, is_signed=opcode == "sitofp")
    return convert(code, code.cast(opcode, value, kind.of("f64")), kind.scalar)


def _fit_in_double(writer: Writer, value: Operand, is_signed: bool) -> Operand:
    """Rounds an integer of over 53 bits to odd, so that it converts exactly."""
    if value.kind.width > 64:
        raise UnsupportedError("only integers of up to 64 bits convert to bf16")
    low = (1 << 11) - 1
    sticky = writer.binary("add", writer.binary("and", value, low), low)
    odd = writer.binary("and", writer.binary("or", value, sticky), ~low)
    shifted = writer.binary("add", value, 1 << 52) if is_signed else value
    return writer.select(writer.compare("ult", shifted, 1 << 53), value, odd)


def _to_integer(code: Translator, op: arith.Elementwise) -> Operand:
    value = widen(code, code.operand(op.operands[0]))
    return code.call(kind_of(op.result.type), f"llvm.{op.name.removeprefix('arith.')}.sat", value)


# Ops that are made of others


def _compare(code: Translator, op: arith.CmpF) -> Operand:
    a, b = (widen(code, code.operand(value)) for value in op.operands)
    return code.compare(op.predicate, a, b)


def _negate(code: Translator, op: arith.Elementwise) -> Operand:
    value = code.operand(op.operands[0])
    if value.kind.scalar == "bf16":
        return code.binary("xor", value, 0x8000)
    return code.emit(value.kind, f"fneg {value}")


def _classify(*bounds: tuple[str, Callable[[FloatType], float]]) -> Rule:
    """A test that compares the magnitude with some numbers."""

    def rule(code: Translator, op: arith.Elementwise) -> Operand:
        type_ = element_type(op.operands[0].type)
        assert isinstance(type_, FloatType)
        size = compute(code, "math.absf", [widen(code, code.operand(op.operands[0]))])
        return code.all(code.compare(how, size, number(size.kind, at(type_))) for how, at in bounds)

    return rule


def _infinity(type_: FloatType) -> float:
    return math.inf


def _reciprocal_root(code: Translator, op: arith.Elementwise) -> Operand:
    value, flags = code.operand(op.operands[0]), flags_of(op.fastmath)
    root = compute(code, "math.sqrt", [value], flags)
    return compute(code, "arith.divf", [number(value.kind, 1), root], flags)


def _integer_power(code: Translator, op: arith.Elementwise) -> Operand:
    base, exponent = map(code.operand, op.operands)
    doubles = convert(code, base, "f64"), code.cast("sitofp", exponent, base.kind.of("f64"))
    return convert(code, compute(code, "math.powf", doubles), base.kind.scalar)


def _clamp(code: Translator, op: arith.Elementwise) -> Operand:
    value, low, high = map(code.operand, op.operands)
    return compute(code, "arith.maximumf", [compute(code, "arith.minimumf", [value, high]), low])


def _sine_and_cosine(code: Translator, op: arith.Elementwise) -> list[Operand]:
    return [
        compute(code, name, [code.operand(op.operands[0])]) for name in ("math.sin", "math.cos")
    ]


def _function(code: Translator, op: arith.Elementwise) -> Operand:
    operands = list(map(code.operand, op.operands))
    return compute(code, op.name, operands, flags_of(op.fastmath, op.name))


RULES: dict[str, Rule] = {
    **dict.fromkeys(FUNCTIONS, _function),
    **dict.fromkeys(("arith.extf", "arith.truncf"), _change_format),
    **dict.fromkeys(("arith.sitofp", "arith.uitofp"), _from_integer),
    **dict.fromkeys(("arith.fptosi", "arith.fptoui"), _to_integer),
    "arith.cmpf": _compare,
    "arith.negf": _negate,
    "math.isnan": _classify(("uno", _infinity)),
    "math.isinf": _classify(("oeq", _infinity)),
    "math.isfinite": _classify(("olt", _infinity)),
    "math.isnormal": _classify(("olt", _infinity), ("oge", lambda t: FORMATS[t].smallest_normal)),
    "math.rsqrt": _reciprocal_root,
    "math.fpowi": _integer_power,
    "math.clampf": _clamp,
    "math.sincos": _sine_and_cosine,
}
