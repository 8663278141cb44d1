"""Reads affine expressions: in maps and sets, and over SSA values as in `%A[%i + 1]`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, cast

from loopwright.ir.affine import (
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    AffineSymbol,
    IntegerSet,
    Operator,
)
from loopwright.ir.core import Value
from loopwright.ir.types import INDEX

from .affine_algebra import combine, is_symbolic, negate
from .lexer import INT64, Lexer

if TYPE_CHECKING:
    from .parser import Parser
    from .scopes import Name

# `a + b + ...` is a tree as high as it is long, and trees are walked by recursion.
MAX_EXPRESSION_HEIGHT = 100

_SUBSCRIPTS = re.compile(r"\[[^\[\]\n]*\]")
_MAP = re.compile(r"<[^<>\n]*->[^<>\n]*>")

Tree = tuple[AffineExpr, int]  # with its height


class ExpressionParser:
    """The grammar of expressions. A subclass says what a variable looks like."""

    def __init__(self, lexer: Lexer) -> None:
        self.lexer = lexer

    def variable(self) -> AffineExpr:
        raise NotImplementedError

    def expression(self) -> AffineExpr:
        return self._sum()[0]

    def _sum(self) -> Tree:
        lexer = self.lexer
        tree = self._product()
        while lexer.token in ("+", "-"):
            is_negated = lexer.advance() == "-"
            term, height = self._product()
            tree = self._join("+", tree, (negate(term) if is_negated else term, height))
        return tree

    def _product(self) -> Tree:
        lexer = self.lexer
        tree = self._factor()
        while lexer.token in ("*", "mod", "floordiv", "ceildiv"):
            offset, operator = lexer.offset, cast(Operator, lexer.advance())
            factor = self._factor()
            if not (is_symbolic(factor[0]) or (operator == "*" and is_symbolic(tree[0]))):
                side = "one operand" if operator == "*" else "the right operand"
                message = f"non-affine expression: {side} of '{operator}' must be free of dims"
                raise lexer.error(message, offset)
            tree = self._join(operator, tree, factor)
        return tree

    def _factor(self) -> Tree:
        lexer = self.lexer
        if lexer.token not in ("(", "-"):
            return AffineConstant(lexer.integer()) if lexer.at_number else self.variable(), 0
        lexer.enter()
        if lexer.advance() == "(":
            tree = self._sum()
            lexer.expect(")")
        elif lexer.accept(str(-INT64.start)):  # whose magnitude alone does not fit
            tree = AffineConstant(INT64.start), 0
        else:
            tree = self._join("*", self._factor(), (AffineConstant(-1), 0))
        lexer.leave()
        return tree

    def _join(self, operator: Operator, left: Tree, right: Tree) -> Tree:
        height = max(left[1], right[1]) + 1
        if height > MAX_EXPRESSION_HEIGHT:
            limit = f"the limit of {MAX_EXPRESSION_HEIGHT} operators"
            raise self.lexer.error(f"this affine expression is deeper than {limit}")
        return combine(operator, left[0], right[0]), height


class _OverNames(ExpressionParser):
    """Expressions over the names declared by `(d0, d1)[s0]`, which it reads first."""

    def __init__(self, lexer: Lexer) -> None:
        super().__init__(lexer)
        self._names: dict[str, AffineExpr] = {}
        self.dims = self._declare("()", AffineDim)
        self.symbols = self._declare("[]", AffineSymbol) if lexer.token == "[" else 0

    def _declare(self, brackets: str, kind: type[AffineDim | AffineSymbol]) -> int:
        first = len(self._names)

        def declare() -> None:
            if self.lexer.token in self._names:
                raise self.lexer.error(f"redefinition of identifier '{self.lexer.token}'")
            self._names[self.lexer.keyword()] = kind(len(self._names) - first)

        return len(self.lexer.delimited(brackets, declare))

    def variable(self) -> AffineExpr:
        if self.lexer.token not in self._names:
            raise self.lexer.expected("a declared dim or symbol, or a constant")
        return self._names[self.lexer.advance()]

    def constraint(self) -> tuple[AffineExpr, bool]:
        """`a >= b`, `a <= b` or `a == b`: the difference, and whether it is an equality."""
        left = self.expression()
        if self.lexer.token not in ("<", ">", "="):
            raise self.lexer.expected("'>=', '<=' or '=='")
        relation = self.lexer.advance()
        self.lexer.expect("=")
        right = self.expression()
        greater, less = (right, left) if relation == "<" else (left, right)
        return combine("+", greater, negate(less)), relation == "="


class OverValues(ExpressionParser):
    """Expressions in which `%x` is a dim and `symbol(%x)` a symbol."""

    def __init__(self, parser: Parser) -> None:
        self.lexer = self._parser = parser
        self._dims: dict[str, tuple[int, Name]] = {}  # each one's position and first mention
        self._symbols: dict[str, tuple[int, Name]] = {}

    def variable(self) -> AffineExpr:
        if not self.lexer.accept("symbol"):
            return AffineDim(self._position_among(self._dims))
        self.lexer.expect("(")
        position = self._position_among(self._symbols)
        self.lexer.expect(")")
        return AffineSymbol(position)

    def _position_among(self, seen: dict[str, tuple[int, Name]]) -> int:
        name = self._parser.operand()
        return seen.setdefault(name[0], (len(seen), name))[0]

    def to_map(self, results: list[AffineExpr]) -> tuple[AffineMap, list[Name]]:
        """A map of expressions read here, and its operands."""
        names = [name for _, name in (*self._dims.values(), *self._symbols.values())]
        return AffineMap(len(self._dims), len(self._symbols), tuple(results)), names


def subscripts(parser: Parser) -> tuple[AffineMap, list[Value]]:
    """`[%i + 1, symbol(%n)]`."""
    start = parser.offset

    def read() -> tuple[AffineMap, list[Name], int]:
        reader = OverValues(parser)
        return *reader.to_map(parser.delimited("[]", reader.expression)), start

    map_, names, first_start = parser.recall(_SUBSCRIPTS, read)
    shift = start - first_start
    return map_, [parser.resolve((name, offset + shift), INDEX) for name, offset in names]


def affine_map(lexer: Lexer) -> AffineMap:
    """`<(d0)[s0] -> (d0 + s0)>`, after `affine_map`."""
    return lexer.recall(_MAP, lambda: _new_map(lexer))


def _new_map(lexer: Lexer) -> AffineMap:
    lexer.expect("<")
    map_ = bare_map(lexer)
    lexer.expect(">")
    return map_


def bare_map(lexer: Lexer) -> AffineMap:
    """`(d0)[s0] -> (d0 + s0)`."""
    reader = _OverNames(lexer)
    lexer.expect("->")
    results = lexer.delimited("()", reader.expression)
    return AffineMap(reader.dims, reader.symbols, tuple(results))


def integer_set(lexer: Lexer) -> IntegerSet:
    """`<(d0)[s0] : (d0 >= s0)>`, after `affine_set`."""
    lexer.expect("<")
    reader = _OverNames(lexer)
    lexer.expect(":")
    constraints = lexer.delimited("()", reader.constraint) or [(AffineConstant(0), True)]
    lexer.expect(">")
    results, equalities = zip(*constraints, strict=True)
    return IntegerSet(AffineMap(reader.dims, reader.symbols, results), equalities)
