"""Writes affine expressions, maps and sets."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.affine import (
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    AffineSymbol,
    IntegerSet,
)

from .lexer import INT64


def map_text(map_: AffineMap) -> str:
    header, results = _over_names(map_)
    return f"{header} -> ({', '.join(results)})"


def set_text(set_: IntegerSet) -> str:
    header, results = _over_names(set_.map)
    pairs = zip(results, set_.equalities, strict=True)
    constraints = [f"{text} {'==' if is_equality else '>='} 0" for text, is_equality in pairs]
    return f"{header} : ({', '.join(constraints)})"


def over_values(map_: AffineMap, names: Sequence[str]) -> list[str]:
    """Each result, with the names of the map's operands written in."""
    symbols = [f"symbol({name})" for name in names[map_.dims :]] if map_.symbols else ()
    return [_text(result, names, symbols) for result in map_.results]


def _over_names(map_: AffineMap) -> tuple[str, list[str]]:
    dims = [f"d{i}" for i in range(map_.dims)]
    symbols = [f"s{i}" for i in range(map_.symbols)]
    header = f"({', '.join(dims)})" + (f"[{', '.join(symbols)}]" if symbols else "")
    return header, [_text(result, dims, symbols) for result in map_.results]


def _text(expr: AffineExpr, dims: Sequence[str], symbols: Sequence[str]) -> str:
    if isinstance(expr, AffineDim):
        return dims[expr.position]
    if isinstance(expr, AffineSymbol):
        return symbols[expr.position]
    if isinstance(expr, AffineConstant):
        return str(expr.value)
    left = _text(expr.left, dims, symbols)
    if expr.operator == "+":
        return f"{left} {_signed_term(expr.right, dims, symbols)}"
    if expr.operator == "*" and expr.right == AffineConstant(-1):
        return f"-{_grouped(expr.left, left)}"
    right = _text(expr.right, dims, symbols)
    return f"{_grouped(expr.left, left)} {expr.operator} {_grouped(expr.right, right)}"


def _signed_term(term: AffineExpr, dims: Sequence[str], symbols: Sequence[str]) -> str:
    """`+ term`, or `- x` for a term that is the negative of x."""
    if isinstance(term, AffineConstant):
        return f"- {-term.value}" if INT64.start < term.value < 0 else f"+ {term.value}"
    match term:
        case AffineBinary("*", factor, AffineConstant(scale)) if INT64.start < scale < 0:
            text = _text(factor, dims, symbols)
            if scale < -1:
                return f"- {_grouped(factor, text)} * {-scale}"
            is_sum = isinstance(factor, AffineBinary) and factor.operator == "+"
            return f"- ({text})" if is_sum else f"- {text}"
    return f"+ {_text(term, dims, symbols)}"


def _grouped(expr: AffineExpr, text: str) -> str:
    return f"({text})" if isinstance(expr, AffineBinary) else text
