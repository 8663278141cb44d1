"""Linear forms over SSA values: the algebra behind subscripts, bounds and conditions.

An affine map has many spellings and numbers its operands. A linear form has one spelling and
names them, so forms from different ops can be added, compared and substituted into each other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from math import gcd
from typing import NamedTuple

from .affine import (
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    AffineSymbol,
    Operator,
    evaluate,
)
from .core import Value
from .frozen import frozen

# A remainder holds its dividend twice, so without a limit nested ones would grow exponentially.
MAX_DIVIDEND_SIZE = 256


@frozen
class Quotient:
    """`dividend floordiv divisor`. Remainders and ceilings are written with it."""

    dividend: Linear
    divisor: int


Term = Value | Quotient


class Linear:
    """A constant plus integer multiples of values and of quotients. Immutable."""

    __slots__ = ("constant", "terms")

    def __init__(self, terms: Mapping[Term, int], constant: int = 0) -> None:
        self.terms: Mapping[Term, int] = {term: scale for term, scale in terms.items() if scale}
        self.constant = constant

    @staticmethod
    def of(item: Linear | Term | int) -> Linear:
        if isinstance(item, Linear):
            return item
        return Linear({}, item) if isinstance(item, int) else Linear({item: 1})

    @property
    def as_constant(self) -> int | None:
        return None if self.terms else self.constant

    @property
    def as_term(self) -> Term | None:
        """The one term that this form is, unscaled and with nothing added."""
        if self.constant or list(self.terms.values()) != [1]:
            return None
        return next(iter(self.terms))

    @property
    def size(self) -> int:
        """The number of terms, counting those inside quotients."""
        return sum(1 if isinstance(term, Value) else 1 + term.dividend.size for term in self.terms)

    def values(self) -> list[Value]:
        """The values that occur, quotients included, in order of appearance."""
        found: dict[Value, None] = {}
        for term in self.terms:
            found |= dict.fromkeys([term] if isinstance(term, Value) else term.dividend.values())
        return list(found)

    def quotients(self) -> set[Quotient]:
        """Those that occur, nested ones included."""
        own = {term for term in self.terms if isinstance(term, Quotient)}
        return own.union(*(term.dividend.quotients() for term in own))

    def stride(self, value: Value) -> int | None:
        """How much the form grows when `value` grows by one, or None if that varies."""
        for term in self.terms:
            if isinstance(term, Quotient) and value in term.dividend.values():
                return None
        return self.terms.get(value, 0)

    def substitute(self, forms: Mapping[Term, Linear] | Mapping[Value, Linear]) -> Linear:
        terms: dict[Term, int] = {}
        constant = self.constant
        for term, scale in self.terms.items():
            form = forms.get(term)  # type: ignore[arg-type]
            if form is None and isinstance(term, Quotient):
                form = term.dividend.substitute(forms) // term.divisor
            for part, times in form.terms.items() if form else [(term, 1)]:
                terms[part] = terms.get(part, 0) + scale * times
            constant += scale * form.constant if form else 0
        return Linear(terms, constant)

    def __add__(self, other: Linear | int) -> Linear:
        other = Linear.of(other)
        if not other.terms:
            return Linear(self.terms, self.constant + other.constant) if other.constant else self
        terms = dict(self.terms)
        for term, scale in other.terms.items():
            terms[term] = terms.get(term, 0) + scale
        return Linear(terms, self.constant + other.constant)

    def __sub__(self, other: Linear | int) -> Linear:
        return self + other * -1

    def __neg__(self) -> Linear:
        return self * -1

    def __mul__(self, factor: int) -> Linear:
        if factor == 1:
            return self
        terms = {term: scale * factor for term, scale in self.terms.items()}
        return Linear(terms, self.constant * factor)

    def __floordiv__(self, divisor: int) -> Linear:
        """Floor division by a positive constant. Whole multiples move out of the quotient."""
        whole = {t: scale // divisor for t, scale in self.terms.items() if scale % divisor == 0}
        rest = {t: scale for t, scale in self.terms.items() if t not in whole}
        quotient = Linear(whole, self.constant // divisor)
        if not rest:
            return quotient
        common = gcd(divisor, *rest.values())
        reduced = {term: scale // common for term, scale in rest.items()}
        dividend, divisor = Linear(reduced, self.constant % divisor // common), divisor // common
        if isinstance(inner := dividend.as_term, Quotient):
            return quotient + inner.dividend // (inner.divisor * divisor)
        return quotient + Linear.of(Quotient(dividend, divisor))

    def __mod__(self, divisor: int) -> Linear:
        return self - self // divisor * divisor

    def ceildiv(self, divisor: int) -> Linear:
        return (self + (divisor - 1)) // divisor

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Linear):
            return NotImplemented
        return self.constant == other.constant and self.terms == other.terms

    def __hash__(self) -> int:
        return hash((frozenset(self.terms.items()), self.constant))

    def spell(self, name: Callable[[Value], str]) -> str:
        """The form as text that people and isl both read, such as `2*i + floor((j)/4) - 1`."""
        parts = []
        for term, scale in self.terms.items():
            if isinstance(term, Value):
                text = name(term)
            else:
                text = f"floor(({term.dividend.spell(name)})/{term.divisor})"
            parts.append({1: text, -1: f"-{text}"}.get(scale, f"{scale}*{text}"))
        if self.constant or not parts:
            parts.append(str(self.constant))
        return " + ".join(parts).replace("+ -", "- ")

    def __repr__(self) -> str:
        return self.spell(repr)


class Constraint(NamedTuple):
    """`form == 0`, or else `form >= 0`."""

    form: Linear
    is_equality: bool = False


def combine(operator: Operator, left: Linear | None, right: Linear | None) -> Linear | None:
    """Apply an affine operator, or give None if the result is not linear, or too large."""
    if left is None or right is None:
        return None
    if operator == "+":
        return left + right
    if operator == "*" and not left.terms:
        left, right = right, left
    if right.terms:
        return None
    if operator == "*":
        return left * right.constant
    if right.constant <= 0 or left.size > MAX_DIVIDEND_SIZE:
        return None
    if operator == "ceildiv":
        return left.ceildiv(right.constant)
    return left % right.constant if operator == "mod" else left // right.constant


def apply_map(map_: AffineMap, operands: Iterable[Linear | Value | None]) -> list[Linear | None]:
    """Each result of a map, or None where it is not linear, as `d0 * s0` is not."""
    forms = [None if operand is None else Linear.of(operand) for operand in operands]
    return [evaluate(result, forms, map_.dims, Linear.of, combine) for result in map_.results]


def to_map(
    forms: Sequence[Linear], is_symbol: Callable[[Value], bool]
) -> tuple[AffineMap, list[Value]]:
    """A map with these results, and the operands to apply it to."""
    values = dict.fromkeys(value for form in forms for value in form.values())
    symbols = [value for value in values if is_symbol(value)]
    dims = [value for value in values if value not in symbols]
    leaves: dict[Value, AffineExpr] = {value: AffineDim(i) for i, value in enumerate(dims)}
    leaves |= {value: AffineSymbol(i) for i, value in enumerate(symbols)}
    results = tuple(_to_expr(form, leaves) for form in forms)
    return AffineMap(len(dims), len(symbols), results), dims + symbols


def _to_expr(form: Linear, leaves: Mapping[Value, AffineExpr]) -> AffineExpr:
    for term, scale in form.terms.items():
        if isinstance(term, Quotient) and scale % term.divisor == 0:
            times = -scale // term.divisor
            rest = form - term.dividend % term.divisor * times
            if len(rest.terms) < len(form.terms) - 1:  # `x mod 4` reads better than its expansion
                dividend = _to_expr(term.dividend, leaves)
                part = _scaled(AffineBinary("mod", dividend, AffineConstant(term.divisor)), times)
                is_all = rest.as_constant == 0
                return part if is_all else AffineBinary("+", part, _to_expr(rest, leaves))
    parts = [
        _scaled(
            leaves[term]
            if isinstance(term, Value)
            else AffineBinary(
                "floordiv", _to_expr(term.dividend, leaves), AffineConstant(term.divisor)
            ),
            scale,
        )
        for term, scale in form.terms.items()
    ]
    if form.constant or not parts:
        parts.append(AffineConstant(form.constant))
    return reduce(lambda left, right: AffineBinary("+", left, right), parts)


def _scaled(expr: AffineExpr, scale: int) -> AffineExpr:
    return expr if scale == 1 else AffineBinary("*", expr, AffineConstant(scale))
