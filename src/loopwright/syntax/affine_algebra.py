"""The local simplifications that MLIR makes as it reads an affine expression.

Making the same ones means that we print what mlir-opt prints, and that equal maps compare equal
as often as they do there. Real algebra is the business of `ir.linear`.
"""

from __future__ import annotations

from math import gcd

from loopwright.ir.affine import (
    INTEGER_OPERATORS,
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineSymbol,
    Operator,
)

from .lexer import INT64

MINUS_ONE = AffineConstant(-1)


def combine(operator: Operator, left: AffineExpr, right: AffineExpr) -> AffineExpr:
    """`left operator right`, simplified. Constants end up on the right, then symbols."""
    simpler: AffineExpr | None = None
    if isinstance(left, AffineConstant) and isinstance(right, AffineConstant):
        simpler = _fold(operator, left.value, right.value)
    elif operator in ("+", "*"):
        if _belongs_after(left, right):
            left, right = right, left
        simpler = _sum(left, right) if operator == "+" else _product(left, right)
    elif isinstance(right, AffineConstant) and operator == "mod":
        simpler = _remainder(left, right) if right.value > 0 else None
    elif isinstance(right, AffineConstant) and right.value:
        simpler = _quotient(operator, left, right)
    return simpler or AffineBinary(operator, left, right)


def negate(expr: AffineExpr) -> AffineExpr:
    return combine("*", expr, MINUS_ONE)


def is_symbolic(expr: AffineExpr) -> bool:
    """Whether no dim occurs in it."""
    if isinstance(expr, AffineBinary):
        return is_symbolic(expr.left) and is_symbolic(expr.right)
    return not isinstance(expr, AffineDim)


def _fold(operator: Operator, left: int, right: int) -> AffineConstant | None:
    if (operator == "mod" and right < 1) or (operator.endswith("div") and right == 0):
        return None
    value = INTEGER_OPERATORS[operator](left, right)
    return AffineConstant(value) if value in INT64 else None


def _belongs_after(left: AffineExpr, right: AffineExpr) -> bool:
    if isinstance(left, AffineConstant) or isinstance(right, AffineConstant):
        return isinstance(left, AffineConstant)
    if isinstance(left, AffineDim | AffineSymbol) and isinstance(right, type(left)):
        return left.position > right.position
    return not is_symbolic(right) and is_symbolic(left)


def _constant_part(operator: Operator, expr: AffineExpr) -> tuple[AffineExpr, int] | None:
    """`x` and `c`, if the expression is `x operator c`."""
    if not isinstance(expr, AffineBinary) or expr.operator != operator:
        return None
    return (expr.left, expr.right.value) if isinstance(expr.right, AffineConstant) else None


def _regroup(operator: Operator, left: AffineExpr, right: AffineExpr) -> AffineExpr | None:
    """`(x + c) + y` is `(x + y) + c`, and likewise for products."""
    if not (part := _constant_part(operator, left)):
        return None
    rest, constant = part
    if not isinstance(right, AffineConstant):
        return combine(operator, combine(operator, rest, right), AffineConstant(constant))
    merged = _fold(operator, constant, right.value)
    return merged and combine(operator, rest, merged)


def _sum(left: AffineExpr, right: AffineExpr) -> AffineExpr | None:
    if isinstance(right, AffineConstant):
        return _regroup("+", left, right) if right.value else left
    first, first_scale = _constant_part("*", left) or (left, 1)
    second, scale = _constant_part("*", right) or (right, 1)
    if first == second and (total := _fold("+", first_scale, scale)):
        return combine("*", first, total)
    if regrouped := _regroup("+", left, right):
        return regrouped
    match right:  # x - (x floordiv q) * q is x mod q
        case AffineBinary("*", AffineBinary("floordiv", x, q)):
            if x == left and isinstance(q, AffineConstant) and 0 < q.value == -scale:
                return combine("mod", x, q)
            return _sum_with_last_term(left, right)
        case AffineBinary("*", AffineBinary("*", AffineBinary("floordiv", x, q), factor)):
            if x == left and q == factor and scale == -1:
                return combine("mod", x, q)
    return None


def _sum_with_last_term(left: AffineExpr, right: AffineExpr) -> AffineExpr | None:
    """`(a + x) + right` is `a + (x + right)`, if that changes the inner sum."""
    match left:
        case AffineBinary("+", a, x):
            inner = combine("+", x, right)
            return None if inner == AffineBinary("+", x, right) else combine("+", a, inner)
    return None


def _product(left: AffineExpr, right: AffineExpr) -> AffineExpr | None:
    if isinstance(right, AffineConstant) and right.value in (0, 1):
        return left if right.value else right
    return _regroup("*", left, right)


def _quotient(operator: Operator, left: AffineExpr, right: AffineConstant) -> AffineExpr | None:
    divisor = right.value
    match left:
        case _ if divisor == 1:
            return left
        case AffineBinary("*", x, AffineConstant(scale)) if scale % divisor == 0:
            reduced = _fold(operator, scale, divisor)
            return reduced and combine("*", x, reduced)
        case AffineBinary("+", a, b) if operator == "floordiv":
            if _known_divisor(a) % divisor == 0 or _known_divisor(b) % divisor == 0:
                return combine("+", combine(operator, a, right), combine(operator, b, right))
    return None


def _remainder(left: AffineExpr, right: AffineConstant) -> AffineExpr | None:
    modulus = right.value
    if _known_divisor(left) % modulus == 0:
        return AffineConstant(0)
    if isinstance(left, AffineBinary) and left.operator == "+":
        for multiple, rest in (left.left, left.right), (left.right, left.left):
            if _known_divisor(multiple) % modulus == 0:
                return combine("mod", rest, right)
    inner = _constant_part("mod", left)
    if inner and inner[1] > 0 and inner[1] % modulus == 0:
        return combine("mod", inner[0], right)
    return None


def _known_divisor(expr: AffineExpr) -> int:
    if not isinstance(expr, AffineBinary):
        return abs(expr.value) if isinstance(expr, AffineConstant) else 1
    left = _known_divisor(expr.left)
    if expr.operator == "*":
        return left * _known_divisor(expr.right)
    if expr.operator in ("+", "mod"):
        return gcd(left, _known_divisor(expr.right))
    divisor = abs(expr.right.value) if isinstance(expr.right, AffineConstant) else 0
    return left // divisor if divisor and left % divisor == 0 else 1
