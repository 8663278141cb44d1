"""Control flow, on Python's syntax: jumps become flags, and variables are live or not.

    for i in r:                 for i in r, while not broke:
        if c:                       if c:
            break         ->            broke = True
        S                           else:
                                        S

Flags have names that Python's variables cannot have.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import count
from typing import TypeVar

from .merging import RESULT

RETURNED = ".returned"
Node = TypeVar("Node", bound=ast.AST)


class Loop(ast.stmt):
    """A `for`, if it has an iterable, or a `while`. It ends as soon as its test is false."""

    _fields = ("target", "iterable", "test", "body")
    target: ast.expr | None
    iterable: ast.expr | None
    test: ast.expr | None
    body: list[ast.stmt]


def without_jumps(body: Sequence[ast.stmt]) -> list[ast.stmt]:
    """A function's body, with what it returns left in the variable `RESULT`."""
    ending = [] if _always_leaves(body) else [_like(body[-1], ast.Return(None))]
    lowered, _ = _Lowering().block([*body, *ending], {ast.Return: RETURNED})
    return [_assign(body[0], RETURNED, False), *lowered]


Flags = dict[type[ast.stmt], str]  # the flag that each kind of jump sets
Lowered = tuple[list[ast.stmt], list[str]]  # with the flags that may be set when they end


class _Lowering:
    def __init__(self) -> None:
        self._numbers = count()

    def block(self, body: Sequence[ast.stmt], flags: Flags) -> Lowered:
        lowered: list[ast.stmt] = []
        for position, node in enumerate(body):
            rest = list(body[position + 1 :])
            if isinstance(node, ast.If) and rest and (merged := _absorbing(node, rest)):
                node, rest = merged, []
            statements, raised = self._statement(node, flags)
            lowered += statements
            if _always_leaves([node]) or not rest:
                return lowered, raised
            if raised:
                guarded, later = self.block(rest, flags)
                lowered.append(_like(rest[0], ast.If(_none_of(raised, node), guarded, [])))
                return lowered, raised + later
        return lowered, []

    def _statement(self, node: ast.stmt, flags: Flags) -> Lowered:
        if isinstance(node, ast.Return):
            result = _assign(node, RESULT, node.value)
            return [result, _assign(node, RETURNED, True)], [RETURNED]
        if isinstance(node, ast.Break | ast.Continue):
            return [_assign(node, flags[type(node)], True)], [flags[type(node)]]
        if isinstance(node, ast.If):
            (body, first), (other, second) = (
                self.block(b, flags) for b in (node.body, node.orelse)
            )
            return [_like(node, ast.If(node.test, body, other))], first + second
        if isinstance(node, ast.For | ast.While):
            return self._loop(node, flags)
        return [node], []

    def _loop(self, node: ast.For | ast.While, flags: Flags) -> Lowered:
        number = next(self._numbers)
        broke, continued = f".broke{number}", f".continued{number}"
        body, raised = self.block(node.body, flags | {ast.Break: broke, ast.Continue: continued})
        exits = [flag for flag in (broke, RETURNED) if flag in raised]
        going = _none_of(exits, node) if exits else None
        body = [_assign(node, continued, False), *body]
        if isinstance(node, ast.For):
            loop = Loop(node.target, node.iter, going, body)  # type: ignore[call-arg, arg-type]
        else:
            test = (
                _like(node.test, ast.BoolOp(ast.And(), [going, node.test])) if going else node.test
            )
            loop = Loop(None, None, test, body)  # type: ignore[call-arg, arg-type]
        otherwise, later = self.block(node.orelse, flags)
        if going and otherwise:
            otherwise = [_like(node, ast.If(going, otherwise, []))]
        lowered = [_assign(node, broke, False), _like(node, loop), *otherwise]
        return lowered, [flag for flag in exits if flag != broke] + later


def _absorbing(node: ast.If, rest: list[ast.stmt]) -> ast.If | None:
    """If only one branch reaches what follows, that can join the branch, and needs no flag."""
    if _always_leaves(node.body) and not isinstance(node.body[-1], ast.Raise):
        return _like(node, ast.If(node.test, node.body, node.orelse + rest))
    if _always_leaves(node.orelse):
        return _like(node, ast.If(node.test, node.body + rest, node.orelse))
    return None


def _always_leaves(body: Sequence[ast.stmt]) -> bool:
    """Whether control never reaches the end of the statements."""
    for node in body:
        match node:
            case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
                return True
            case ast.If(_, first, second) if _always_leaves(first) and _always_leaves(second):
                return True
            case ast.While(ast.Constant(test), inner) if test and not _breaks(inner):
                return True
            case ast.For() | ast.While() if _always_leaves(node.orelse) and not _breaks(node.body):
                return True
    return False


def _breaks(body: Sequence[ast.stmt]) -> bool:
    return any(
        isinstance(node, ast.Break)
        or (isinstance(node, ast.If) and _breaks(node.body))
        or (isinstance(node, ast.If | ast.For | ast.While) and _breaks(node.orelse))
        for node in body
    )


def _like(model: ast.AST, node: Node) -> Node:
    return ast.copy_location(node, model)


def _assign(place: ast.stmt, name: str, value: ast.expr | bool | None) -> ast.stmt:
    expression = value if isinstance(value, ast.expr) else _like(place, ast.Constant(value))
    return _like(place, ast.Assign([_like(place, ast.Name(name, ast.Store()))], expression))


def _none_of(flags: Iterable[str], place: ast.stmt) -> ast.expr:
    names: list[ast.expr] = [_like(place, ast.Name(f, ast.Load())) for f in dict.fromkeys(flags)]
    return _like(place, ast.UnaryOp(ast.Not(), _like(place, ast.BoolOp(ast.Or(), names))))


# Liveness, once there are no jumps


def assigned(*nodes: ast.AST | None) -> list[str]:
    """The variables that may be assigned, in the order of the text."""
    return _names(nodes, ast.Store)


def _names(nodes: Iterable[ast.AST | None], use: type[ast.expr_context]) -> list[str]:
    found = (name for node in nodes if node for name in _variables(node))
    return [*{name.id: None for name in found if isinstance(name.ctx, use)}]


@lru_cache(maxsize=1024)
def _variables(node: ast.AST) -> list[ast.Name]:
    if isinstance(node, ast.Name):
        return [node]
    return [name for child in ast.iter_child_nodes(node) for name in _variables(child)]


class Liveness:
    def __init__(self) -> None:
        self._summaries: dict[ast.stmt, tuple[set[str], set[str]]] = {}

    def before(self, body: Sequence[ast.stmt], after: set[str]) -> set[str]:
        """The variables whose values may yet be read, given those after the statements."""
        for node in reversed(body):
            exposed, killed = self._summary(node)
            after = exposed | (after - killed)
        return after

    def around(self, loop: Loop) -> set[str]:
        """The variables that an iteration may read before it assigns them."""
        inside = self.before(loop.body, set()) - set(assigned(loop.target))
        return inside | set(_names([loop.test, loop.target], ast.Load))

    def _summary(self, node: ast.stmt) -> tuple[set[str], set[str]]:
        """What a statement may read before assigning it, and what it surely assigns."""
        if node not in self._summaries:
            self._summaries[node] = self._summarize(node)
        return self._summaries[node]

    def _summarize(self, node: ast.stmt) -> tuple[set[str], set[str]]:
        if isinstance(node, Loop):
            return self.around(node) | set(_names([node.iterable], ast.Load)), set()
        if isinstance(node, ast.If):
            branches = node.body, node.orelse
            first, second = ({n for s in body for n in self._summary(s)[1]} for body in branches)
            exposed = [self.before(body, set()) for body in branches]
            return set(_names([node.test], ast.Load)).union(*exposed), first & second
        read, written = set(_names([node], ast.Load)), set(assigned(node))
        if isinstance(node, ast.AnnAssign) and not node.value:
            return set(), set()
        return read | written if isinstance(node, ast.AugAssign) else read, written
