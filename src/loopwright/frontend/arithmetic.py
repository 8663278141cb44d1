"""Python's operators and NumPy's ufuncs on scalars.

NumPy itself says which type each ufunc computes in. Between Python's own numbers, Python does.
"""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from loopwright.dialects.base import constant_int
from loopwright.ir.core import Value
from loopwright.ir.types import I1, I64, IntegerType

from .code import Code, Hazard, is_natural, is_pythons
from .items import (
    BOOL,
    FLOAT,
    INT,
    Item,
    Number,
    Scalar,
    Unsupported,
    is_constant,
    require_number,
)
from .mixing import COMPARISONS, by_cases

Rule = Callable[..., Value]  # from the code, the type and the operands

OPERATORS: dict[type[ast.AST], tuple[Callable[..., Any], np.ufunc]] = {
    ast.Add: (operator.add, np.add),
    ast.Sub: (operator.sub, np.subtract),
    ast.Mult: (operator.mul, np.multiply),
    ast.Div: (operator.truediv, np.divide),
    ast.FloorDiv: (operator.floordiv, np.floor_divide),
    ast.Mod: (operator.mod, np.remainder),
    ast.Pow: (operator.pow, np.power),
    ast.LShift: (operator.lshift, np.left_shift),
    ast.RShift: (operator.rshift, np.right_shift),
    ast.BitAnd: (operator.and_, np.bitwise_and),
    ast.BitOr: (operator.or_, np.bitwise_or),
    ast.BitXor: (operator.xor, np.bitwise_xor),
    ast.UAdd: (operator.pos, np.positive),
    ast.USub: (operator.neg, np.negative),
    ast.Invert: (operator.invert, np.invert),
    ast.Eq: (operator.eq, np.equal),
    ast.NotEq: (operator.ne, np.not_equal),
    ast.Lt: (operator.lt, np.less),
    ast.LtE: (operator.le, np.less_equal),
    ast.Gt: (operator.gt, np.greater),
    ast.GtE: (operator.ge, np.greater_equal),
}
_MAY_OVERFLOW = (np.add, np.subtract, np.multiply, np.left_shift, np.power)
_MAY_OVERFLOW_AT_LEAST = (np.negative, np.absolute, np.floor_divide)  # given -2 ** 63
_KEEP_BOOLS = (np.bitwise_and, np.bitwise_or, np.bitwise_xor)
_KEEP_NATURALS: dict[np.ufunc, Callable[[list[bool]], bool]] = {  # given which operands are
    **dict.fromkeys((np.add, np.multiply, np.floor_divide, np.right_shift), all),
    np.bitwise_and: any,
    np.remainder: operator.itemgetter(1),
    np.absolute: lambda are_natural: True,
}
MIN_MASKING_MODULUS = 1 << 16  # a smaller one is likelier to be in a subscript, and so affine
MAX_FOLDED_EXPONENT = 4096  # Python would take any time over a larger power or shift


def operate(code: Code, operator_: type[ast.AST], *items: Item) -> Item:
    """What one of Python's operators gives."""
    if operator_ not in OPERATORS:
        raise Unsupported("@ is not supported; write the loops of the product")
    fold, ufunc = OPERATORS[operator_]
    if is_constant(items) and not (operator_ in (ast.Pow, ast.LShift) and _is_huge(items[1])):
        with suppress(ArithmeticError, TypeError, ValueError):  # left until the line runs
            return fold(*items)
    return python_result(code, ufunc, *items)


def _is_huge(exponent: Item) -> bool:
    return isinstance(exponent, int) and exponent > MAX_FOLDED_EXPONENT


def python_result(code: Code, ufunc: np.ufunc, *items: Item) -> Scalar:
    """Like the ufunc, but Python's numbers alone give one of Python's."""
    return by_cases(code, ufunc, partial(_python_result, code, ufunc), *items)


def _python_result(code: Code, ufunc: np.ufunc, *items: Item) -> Scalar:
    kinds = list(map(require_number, items))
    if not all(kind.is_weak for kind in kinds):
        return _apply(code, ufunc, *items)
    is_reciprocal = ufunc is np.power and is_constant(items[1]) and items[1] < 0
    if FLOAT in kinds or ufunc is np.divide or is_reciprocal:
        kind = FLOAT
    else:
        kind = BOOL if INT not in kinds and ufunc in _KEEP_BOOLS else INT
    are_held = all(isinstance(x, Scalar | float) or INT.holds(x) for x in items)
    is_exact = FLOAT not in kinds if ufunc is np.divide else ufunc in COMPARISONS and FLOAT in kinds
    if is_exact and INT in kinds and are_held:
        return _on_unrounded_ints(code, ufunc, *items)
    if ufunc in COMPARISONS:
        return Scalar(BOOL, _compare(code, COMPARISONS[ufunc], kind, *items))
    is_kept = kind == INT and ufunc in _KEEP_NATURALS
    stays_natural = is_kept and _KEEP_NATURALS[ufunc](list(map(is_natural, items)))
    value = _compute(code, ufunc, kind, items)
    if kind == INT and ufunc in _MAY_OVERFLOW + _MAY_OVERFLOW_AT_LEAST and value.op:
        operands = [code.cast(item, INT) for item in items]
        code.hazards.setdefault(value.op, Hazard(ufunc, operands, INT, []))
    return Scalar(kind, value, stays_natural)


def _on_unrounded_ints(code: Code, ufunc: np.ufunc, *items: Item) -> Scalar:
    """A quotient or a comparison of floats, which `exact.py` mends if the ints may be large."""
    operands = [code.cast(x, FLOAT if require_number(x).is_float else INT) for x in items]
    a, b = (code.convert(item, FLOAT) for item in items)
    version = tuple(operand.value for operand in operands)
    if ufunc is np.divide:
        result = Scalar(FLOAT, code.op("divf", a, b, version=version))
    else:
        result = Scalar(BOOL, code.compare(_ordered(COMPARISONS[ufunc]), a, b, version=version))
    assert result.value.op
    code.hazards.setdefault(result.value.op, Hazard(ufunc, operands, FLOAT, []))
    return result


def _ordered(relation: str) -> str:
    return "une" if relation == "ne" else f"o{relation}"


def apply(code: Code, ufunc: np.ufunc, *items: Item) -> Scalar:
    if len(items) != ufunc.nin:
        raise Unsupported(f"np.{ufunc.__name__} takes {ufunc.nin} here, not {len(items)} arguments")
    return by_cases(code, ufunc, partial(_apply, code, ufunc), *items)


def _apply(code: Code, ufunc: np.ufunc, *items: Item) -> Scalar:
    kinds = list(map(require_number, items))
    is_mixed = not all(kind.is_weak for kind in kinds)
    given = [{INT: int, FLOAT: float}.get(k, k.dtype) if is_mixed else k.dtype for k in kinds]
    try:
        *inputs, output = ufunc.resolve_dtypes((*given, None))
    except TypeError:
        raise _undefined(ufunc, *kinds) from None
    kind = Number(inputs[0])
    if ufunc in COMPARISONS:
        return Scalar(Number(output), _compare(code, COMPARISONS[ufunc], kind, *items))
    return Scalar(Number(output), _compute(code, ufunc, kind, items))


def _undefined(ufunc: np.ufunc, *kinds: Number) -> Unsupported:
    types = " and ".join(map(str, kinds))
    return Unsupported(f"{ufunc.__name__} is not defined on {types}; convert with int or float")


def _compute(code: Code, ufunc: np.ufunc, kind: Number, items: tuple[Item, ...]) -> Value:
    tables = {"f": [_ON_FLOATS], "i": [_ON_SIGNED, _ON_INTEGERS], "u": [_ON_INTEGERS]}
    for table in tables.get(kind.dtype.kind, [_ON_BOOLS, _ON_INTEGERS]):
        if rule := table.get(ufunc):
            values = [code.fit(item, kind, is_pythons).value for item in items]
            return code.op(rule, *values) if isinstance(rule, str) else rule(code, kind, *values)
    raise _undefined(ufunc, kind)


def _compare(code: Code, relation: str, kind: Number, *items: Item) -> Value:
    if kind.is_float:
        return code.compare(_ordered(relation), *(code.convert(item, kind) for item in items))
    # Integers compare by value, whatever their types.
    if not all(_fits(item, kind) for item in items):
        kind = INT
    if all(_fits(item, kind) for item in items):
        values = [code.convert(item, kind) for item in items]
        sign = "s" if kind.is_signed else "u"
    else:
        values, sign = [_widest(code, item) for item in items], "s"
    return code.compare(relation if relation in ("eq", "ne") else sign + relation, *values)


def _fits(item: Item, kind: Number) -> bool:
    if isinstance(item, Scalar):
        return bool(np.can_cast(item.kind.dtype, kind.dtype))
    return kind.holds(int(item))


def _widest(code: Code, item: Item) -> Value:
    if isinstance(item, Scalar):
        return code.resize(item.value, IntegerType(128), item.kind.is_signed)
    return code.constant(max(-(1 << 64), min(int(item), 1 << 64)), IntegerType(128))


# Rules that take more than one op


def _unchanged(code: Code, kind: Number, a: Value) -> Value:
    return a


def _always(truth: bool) -> Rule:
    return lambda code, kind, a: code.constant(truth, I1)


def _classify(name: str) -> Rule:
    return lambda code, kind, a: code.op(f"math.{name}", a, to=I1)


def _with_constant(name: str, number: float) -> Rule:
    return lambda code, kind, a: code.op(name, code.constant(number, a.type), a)


def _logical(name: str) -> Rule:
    def rule(code: Code, kind: Number, *values: Value) -> Value:
        truths = [code.convert(Scalar(kind, value), BOOL) for value in values]
        return code.op(name, *truths, *[code.constant(1, I1)] * (2 - len(truths)))

    return rule


def _floor_remainder(code: Code, kind: Number, a: Value, b: Value) -> Value:
    if (modulus := constant_int(b) or 0) >= MIN_MASKING_MODULUS and modulus.bit_count() == 1:
        return code.op("andi", a, code.constant(modulus - 1, a.type))
    remainder = code.op("subi", a, code.op("muli", code.op("floordivsi", a, b), b))
    code.moduli[remainder] = b
    return remainder


def _integer_power(code: Code, kind: Number, base: Value, exponent: Value) -> Value:
    if constant_int(exponent) == 2:
        return code.op("muli", base, base)
    known = constant_int(exponent)
    if kind.is_signed and (known is None or known < 0):
        is_whole = Scalar(BOOL, code.compare("sge", exponent, 0))
        code.require(is_whole, ValueError, "an integer to a negative power; make the base a float")
    wide = (code.resize(value, I64, kind.is_signed) for value in (base, exponent))
    return code.resize(code.op("math.ipowi", *wide), kind.type, kind.is_signed)


def _float_power(code: Code, kind: Number, base: Value, exponent: Value) -> Value:
    """A square is a product, as in NumPy's arrays. libm's `pow` is far slower, and less exact."""
    is_square = exponent is code.constant(2.0, exponent.type)
    return code.op("mulf", base, base) if is_square else code.op("math.powf", base, exponent)


def _integer_sign(code: Code, kind: Number, a: Value) -> Value:
    at_most_one = code.op("minsi", a, code.constant(1, a.type))
    return code.op("maxsi", at_most_one, code.constant(-1, a.type))


def _float_sign(code: Code, kind: Number, a: Value) -> Value:
    unit = code.op("math.copysign", code.constant(1, a.type), a)
    return code.select(code.compare("one", a, 0), unit, code.op("math.absf", a))


def _float_divmod(code: Code, a: Value, b: Value) -> tuple[Value, Value]:
    """Python's and NumPy's way: from fmod, which is exact, so that the two results agree."""
    zero, one = code.constant(0, a.type), code.constant(1, a.type)
    rest, ratio = code.op("remf", a, b), code.op("divf", a, b)
    signs_differ = code.op("xori", code.compare("olt", b, 0), code.compare("olt", rest, 0))
    is_exact = code.compare("oeq", rest, 0)
    moved = code.select(signs_differ, code.op("addf", rest, b), rest)
    remainder = code.select(is_exact, code.op("math.copysign", zero, b), moved)

    near = code.op("divf", code.op("subf", a, rest), b)
    near = code.select(is_exact, near, code.select(signs_differ, code.op("subf", near, one), near))
    floor = code.op("math.floor", near)
    is_low = code.compare("ogt", code.op("subf", near, floor), 0.5)
    whole = code.select(is_low, code.op("addf", floor, one), floor)
    whole = code.select(code.compare("oeq", near, 0), code.op("math.copysign", zero, ratio), whole)
    return code.select(code.compare("oeq", b, 0), ratio, whole), remainder


def _extreme(predicate: str) -> Rule:
    """NumPy's maximum or minimum: a NaN if there is one."""

    def rule(code: Code, kind: Number, a: Value, b: Value) -> Value:
        is_first = code.op("ori", code.compare(predicate, a, b), code.compare("uno", a, a))
        return code.select(is_first, a, b)

    return rule


def _from_libm(name: str) -> Rule:
    def rule(code: Code, kind: Number, *values: Value) -> Value:
        wide = Number(np.promote_types(kind.dtype, np.float32))
        operands = (code.convert(Scalar(kind, value), wide) for value in values)
        result = code.call_libm(name + "f" * (wide.width == 32), *operands)
        return code.convert(Scalar(wide, result), kind)

    return rule


def _sign_bit(code: Code, kind: Number, a: Value) -> Value:
    return code.compare("slt", code.op("bitcast", a, to=IntegerType(kind.width)), 0)


def _rescale(above: float, below: float) -> Rule:
    def rule(code: Code, kind: Number, a: Value) -> Value:
        factor = kind.dtype.type(above) / kind.dtype.type(below)
        return code.op("mulf", a, code.constant(float(factor), a.type))

    return rule


_LOGICAL: dict[np.ufunc, str | Rule] = {
    np.logical_and: _logical("andi"),
    np.logical_or: _logical("ori"),
    np.logical_xor: _logical("xori"),
    np.logical_not: _logical("xori"),
}
_ON_BOOLS: dict[np.ufunc, str | Rule] = {np.add: "ori", np.multiply: "andi"}
_ON_INTEGERS: dict[np.ufunc, str | Rule] = {  # unsigned, where that matters
    **_LOGICAL,
    **dict.fromkeys((np.positive, np.absolute, np.floor, np.ceil, np.trunc), _unchanged),
    **dict.fromkeys((np.maximum, np.fmax), "maxui"),
    **dict.fromkeys((np.minimum, np.fmin), "minui"),
    **dict.fromkeys((np.remainder, np.fmod), "remui"),
    **dict.fromkeys((np.isnan, np.isinf), _always(False)),
    np.isfinite: _always(True),
    np.add: "addi",
    np.subtract: "subi",
    np.multiply: "muli",
    np.floor_divide: "divui",
    np.power: _integer_power,
    np.square: lambda code, kind, a: code.op("muli", a, a),
    np.negative: _with_constant("subi", 0),
    np.sign: _with_constant("minui", 1),
    np.invert: _with_constant("xori", -1),
    np.bitwise_and: "andi",
    np.bitwise_or: "ori",
    np.bitwise_xor: "xori",
    np.left_shift: "shli",
    np.right_shift: "shrui",
}
_ON_SIGNED: dict[np.ufunc, str | Rule] = {
    **dict.fromkeys((np.maximum, np.fmax), "maxsi"),
    **dict.fromkeys((np.minimum, np.fmin), "minsi"),
    np.floor_divide: "floordivsi",
    np.remainder: _floor_remainder,
    np.fmod: "remsi",
    np.absolute: "math.absi",
    np.sign: _integer_sign,
    np.right_shift: "shrsi",
}
_SAME_NAMES = "sin cos tan sinh cosh tanh exp exp2 expm1 log log2 log10 log1p sqrt cbrt"
_SAME_NAMES += " asin acos atan atan2 asinh acosh atanh floor ceil trunc copysign"
_ON_FLOATS: dict[np.ufunc, str | Rule] = {
    **_LOGICAL,
    **{getattr(np, name): f"math.{name}" for name in _SAME_NAMES.split()},
    **{getattr(np, name): _classify(name) for name in ("isnan", "isinf", "isfinite")},
    **dict.fromkeys((np.absolute, np.fabs), "math.absf"),
    **dict.fromkeys((np.degrees, np.rad2deg), _rescale(180, math.pi)),
    **dict.fromkeys((np.radians, np.deg2rad), _rescale(math.pi, 180)),
    np.add: "addf",
    np.subtract: "subf",
    np.multiply: "mulf",
    np.divide: "divf",
    np.floor_divide: lambda code, kind, a, b: _float_divmod(code, a, b)[0],
    np.remainder: lambda code, kind, a, b: _float_divmod(code, a, b)[1],
    np.fmod: "remf",
    np.power: _float_power,
    np.square: lambda code, kind, a: code.op("mulf", a, a),
    np.reciprocal: _with_constant("divf", 1),
    np.positive: _unchanged,
    np.negative: "negf",
    np.sign: _float_sign,
    np.signbit: _sign_bit,
    np.hypot: _from_libm("hypot"),
    np.rint: "math.roundeven",
    np.maximum: _extreme("ogt"),
    np.minimum: _extreme("olt"),
    np.fmax: "maxnumf",
    np.fmin: "minnumf",
}
UFUNCS = frozenset([*COMPARISONS, *_ON_INTEGERS, *_ON_FLOATS])
