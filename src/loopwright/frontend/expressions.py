"""Translates expressions, within one call of one function."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Protocol

import numpy as np

from loopwright.ir.diagnostics import CompileError

from . import arrays, library, sequences
from .arithmetic import operate
from .code import Code
from .flow import assigned
from .items import (
    UNBOUND,
    Array,
    Item,
    Scalar,
    Unsupported,
    describe_item,
    is_constant,
)
from .merging import Variables, choose
from .prelude import STAND_INS
from .source import MISSING, Attributes, Capture, Definition, StandIn

_ADVICE: dict[type[ast.AST], str] = {
    **dict.fromkeys((ast.List, ast.Set, ast.Dict), "use a tuple, or an array from np.zeros"),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), "write a loop"),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), "fill an array, and return it"),
    **dict.fromkeys((ast.Lambda, ast.FunctionDef), "define it outside, with @lw.jit"),
    **dict.fromkeys((ast.Global, ast.Nonlocal), "return the new value, or keep it in an array"),
    **dict.fromkeys((ast.Import, ast.ImportFrom), "import outside the function"),
    ast.NamedExpr: "assign in a statement of its own",
    ast.Match: "write if and elif",
    ast.Try: "test the condition with if, or catch the error outside",
}


class Program(Protocol):
    """What all the calls within one compiled function share."""

    code: Code

    def adopt(self, value: object, name: str, capture: Capture | None = None) -> Item:
        """The item for an object from outside."""

    def inline(self, callee: Definition, items: list[Item], keywords: dict[str, Item]) -> Item: ...


def bound_flag(name: str) -> str:
    """The variable that says whether another has a value."""
    return f"?{name}"


def unsupported(node: ast.AST) -> Unsupported:
    text = ast.unparse(node).partition("\n")[0]
    advice = _ADVICE.get(type(node), "do it outside the function")
    return Unsupported(f"cannot compile '{text[:60]}'; {advice}")


class Expressions:
    def __init__(self, program: Program, definition: Definition, arguments: Variables) -> None:
        self.program = program
        self.code = program.code
        self.definition = definition
        self.variables = arguments | {bound_flag(name): True for name in arguments}
        self._locals = {*arguments, *assigned(*definition.body)}

    @contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        """New ops, and errors, have the node's place."""
        outer, self.code.location = self.code.location, self.definition.locate(node)
        try:
            yield
        except Unsupported as error:
            raise CompileError(str(error), self.definition.locate(node)) from None
        self.code.location = outer

    def evaluate(self, node: ast.expr) -> Item:
        with self.at(node):
            match node:
                case ast.Constant(value):
                    return value
                case ast.Name(name):
                    return self.variable(name)
                case ast.Tuple(parts):
                    return tuple(self._spread(parts, self.evaluate))
                case ast.UnaryOp(ast.Not(), operand):
                    return self._negation(self.test(operand))
                case ast.UnaryOp(operator, operand):
                    return operate(self.code, type(operator), self.evaluate(operand))
                case ast.BinOp(left, binary, right):
                    return self.binary(binary, self.evaluate(left), self.evaluate(right))
                case ast.BoolOp(connective, parts):
                    return self._connect(connective, parts, self.evaluate)
                case ast.Compare(left, relations, rights):
                    return self._chain(self.evaluate(left), relations, rights)
                case ast.IfExp(test, chosen, other):
                    paths = partial(self.evaluate, chosen), partial(self.evaluate, other)
                    return choose(self.code, self.test(test), *paths)
                case ast.Subscript(owner, subscript):
                    return self.element(self.evaluate(owner), self.evaluate(subscript))
                case ast.Slice(lower, upper, step):
                    return self._slice(
                        [part and self.evaluate(part) for part in (lower, upper, step)]
                    )
                case ast.Attribute(owner, name):
                    return self._attribute(self.evaluate(owner), name)
                case ast.Call():
                    return self._call(node)
            raise unsupported(node)

    def evaluate_parts(self, node: ast.expr) -> Item:
        """Where only its parts are read, a list that is written out is as good as a tuple."""
        return (
            tuple(self._spread(node.elts, self.evaluate))
            if isinstance(node, ast.List)
            else self.evaluate(node)
        )

    def test(self, node: ast.expr) -> Scalar | bool:
        """Only the truth of an expression, for which its parts need no common type."""
        with self.at(node):
            if isinstance(node, ast.BoolOp):
                return self.code.truth(self._connect(node.op, node.values, self.test))
            return self.code.truth(self.evaluate(node))

    # Names

    def variable(self, name: str) -> Item:
        if not name.isidentifier():  # a flag
            return self.variables[name]
        if name not in self._locals:
            return self._outer(name)
        problem = f"'{name}' is read before it is assigned"
        if self.variables.get(name, UNBOUND.value) is UNBOUND.value:
            raise Unsupported(f"{problem}; give it a first value, ahead of any loop")
        self.code.require(self.variables[bound_flag(name)], UnboundLocalError, problem)
        return self.variables[name]

    def _outer(self, name: str) -> Item:
        capture = self.definition.capture(name)
        value = getattr(builtins, name, MISSING) if capture.value is MISSING else capture.value
        if value is MISSING:
            raise Unsupported(f"'{name}' is not defined")
        return self.program.adopt(value, name, capture)

    def _attribute(self, owner: Item, name: str) -> Item:
        if isinstance(owner, Scalar | Array):
            return library.attribute(self.code, owner, name)
        if not hasattr(owner, name):
            raise Unsupported(f"{describe_item(owner)} has no attribute '{name}'")
        value = getattr(owner, name)
        if isinstance(owner, np.dtype | np.generic | np.finfo | np.iinfo):  # which never change
            return value
        is_stored = isinstance(owner, ModuleType) and name in vars(owner)
        namespace = vars(owner) if is_stored else Attributes(owner)
        return self.program.adopt(value, name, Capture(namespace, name, value))

    # Operators

    def binary(self, operator: ast.operator, left: Item, right: Item) -> Item:
        if isinstance(operator, ast.Add) and isinstance(left, tuple) and isinstance(right, tuple):
            return left + right
        return operate(self.code, type(operator), left, right)

    def _negation(self, truth: Scalar | bool) -> Item:
        return operate(self.code, ast.BitXor, truth, True)

    def _connect(
        self, connective: ast.boolop, parts: Sequence[ast.expr], read: Callable[[ast.expr], Item]
    ) -> Item:
        first = read(parts[0])
        if len(parts) == 1:
            return first
        return self._short_circuit(
            first,
            isinstance(connective, ast.And),
            lambda: self._connect(connective, parts[1:], read),
        )

    def _short_circuit(self, first: Item, is_and: bool, rest: Callable[[], Item]) -> Item:
        stopped = first
        if isinstance(first, Scalar) and first.kind.is_bool:  # then its value is known there
            stopped = not is_and if first.kind.is_weak else np.bool_(not is_and)
        paths = (rest, lambda: stopped) if is_and else (lambda: stopped, rest)
        return choose(self.code, first, *paths)

    def _chain(self, left: Item, relations: list[ast.cmpop], rights: list[ast.expr]) -> Item:
        is_search = isinstance(relations[0], ast.In | ast.NotIn)
        right = (self.evaluate_parts if is_search else self.evaluate)(rights[0])
        holds = self._relate(relations[0], left, right)
        if len(relations) == 1:
            return holds
        return self._short_circuit(
            holds, True, lambda: self._chain(right, relations[1:], rights[1:])
        )

    def _relate(self, relation: ast.cmpop, left: Item, right: Item) -> Item:
        match relation:
            case ast.IsNot() | ast.NotIn():
                opposite = ast.Is() if isinstance(relation, ast.IsNot) else ast.In()
                return self._negation(self.code.truth(self._relate(opposite, left, right)))
            case ast.Is() if left is None or right is None or is_constant((left, right)):
                return left is right
            case ast.In() if isinstance(right, tuple):
                return self._all_or_any(ast.BitOr, [(left, each) for each in right])
            case ast.Is() | ast.In():
                raise Unsupported("'is' works only with None, and 'in' with a tuple; write ==")
            case ast.Eq() if isinstance(left, tuple) and isinstance(right, tuple):
                pairs = list(zip(left, right, strict=False))
                return len(left) == len(right) and self._all_or_any(ast.BitAnd, pairs)
            case ast.NotEq() if isinstance(left, tuple) and isinstance(right, tuple):
                return self._negation(self._relate(ast.Eq(), left, right))
        return operate(self.code, type(relation), left, right)

    def _all_or_any(self, connective: type[ast.operator], pairs: list[tuple[Item, Item]]) -> Item:
        """Whether all, or any, of the pairs are equal."""
        total: Item = connective is ast.BitAnd
        for pair in pairs:
            is_equal = self.code.truth(self._relate(ast.Eq(), *pair))
            total = operate(self.code, connective, total, is_equal)
        return total

    # Subscripts and calls

    def element(self, owner: Item, subscript: Item) -> Item:
        if isinstance(owner, Array):
            return arrays.read(self.code, owner, subscript)
        if isinstance(owner, tuple):
            return sequences.element(self.code, owner, subscript)
        found = describe_item(owner)
        raise Unsupported(f"only arrays and tuples take subscripts, not {found}")

    def _slice(self, parts: list[Item]) -> slice:
        if not all(part is None or isinstance(part, int) for part in parts) or parts[2] == 0:
            raise Unsupported(arrays.NO_SLICES)
        return slice(*parts)

    def _spread(self, nodes: Sequence[ast.expr], read: Callable[[ast.expr], Item]) -> list[Item]:
        items: list[Item] = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                items.append(read(node))
            elif isinstance(parts := self.evaluate(node.value), tuple):
                items += parts
            else:
                raise Unsupported("only a tuple can be spread with *")
        return items

    def _call(self, node: ast.Call) -> Item:
        function = self.evaluate(node.func)
        callee = getattr(function, "definition", None)
        items = self._spread(node.args, self.evaluate if callee else self.evaluate_parts)
        if not all(keyword.arg for keyword in node.keywords):
            raise Unsupported("**keywords are not supported; name each argument")
        keywords = {each.arg or "": self.evaluate(each.value) for each in node.keywords}
        if isinstance(callee, Definition):
            return self.program.inline(callee, items, keywords)
        if isinstance(function, Hashable) and (stand_in := STAND_INS.get(function)):
            return self.program.inline(StandIn(stand_in, self.code.location), items, keywords)
        return library.call(self.code, function, ast.unparse(node.func), items, keywords)
