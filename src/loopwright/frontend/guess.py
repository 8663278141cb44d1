"""The kinds of a function's arguments before any call: from annotations, defaults and uses."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from .items import BOOL, FLOAT, INT, ArrayKind, Constant, Kind, Number, is_supported, number_of
from .source import Definition
from .translate import array_kind

FLOATS, INTEGERS = Number(np.dtype("float64")), Number(np.dtype("int64"))

_BITWISE = (ast.BitAnd, ast.BitOr, ast.BitXor, ast.LShift, ast.RShift)
_TAKE_INTEGERS = {"range", "zeros", "ones", "empty", "full"}  # in `range`, or as a shape
_TAKE_ARRAYS = {"len", "enumerate", "zip", "zeros_like", "ones_like", "empty_like", "full_like"}
_ANNOTATIONS = {"bool": BOOL, "int": INT, "float": FLOAT}


@dataclass
class Use:
    """What the code shows of one variable."""

    rank: int = 0
    is_integral: bool = False  # of an array, its elements


def guess_kinds(definition: Definition, element: Number = FLOATS) -> tuple[Kind, ...]:
    """Arrays hold `element`s unless something shows otherwise."""
    uses, arguments = _Uses(definition, ()).uses, definition.node.args
    written = (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)
    annotated = {a.arg: _annotated(a.annotation, definition) for a in written if a.annotation}
    kinds: list[Kind] = []
    for name, parameter in definition.signature.parameters.items():
        use, number = uses.get(name, Use()), annotated.get(name)
        if use.rank and not isinstance(parameter.default, tuple | np.ndarray):
            held = number or (INTEGERS if use.is_integral else element)
            kinds.append(ArrayKind.contiguous(Number(held.dtype), use.rank))
        elif parameter.default is not parameter.empty and not number:
            kinds.append(_kind_of(parameter.default))
        else:
            kinds.append(number or (FLOAT if element.is_float and not use.is_integral else INT))
    return tuple(kinds)


def _kind_of(default: Any) -> Kind:
    if isinstance(default, tuple):
        return tuple(map(_kind_of, default))
    if isinstance(default, np.ndarray) and is_supported(default.dtype):
        return array_kind(default)
    return number_of(default) or Constant(default)


def _annotated(annotation: ast.expr, definition: Definition) -> Number | None:
    """The type of number that an annotation names, as `int` and `NDArray[np.int32]` do."""
    pending: list[Any] = []
    for node in ast.walk(annotation):
        if isinstance(node, ast.Attribute):
            pending.append(np.sctypeDict.get(node.attr))
        elif isinstance(node, ast.Name):  # perhaps an alias
            pending.append(definition.capture(node.id).value)
    for type_ in pending:
        is_scalar = any(type_ is each for each in np.sctypeDict.values())
        if is_scalar and is_supported(dtype := np.dtype(type_)):
            return Number(dtype)
        pending += get_args(type_)
    return _ANNOTATIONS.get(ast.unparse(annotation))


class _Uses:
    def __init__(self, definition: Definition, callers: tuple[Definition, ...]) -> None:
        self.definition = definition
        self.callers = (*callers, definition)
        self.uses: dict[str, Use] = {}
        nodes = [node for statement in definition.body for node in ast.walk(statement)]
        # What is learned of a local passes to what it was made from, one assignment at a time.
        self._is_changed = True
        for _ in range(len(nodes)):
            if not self._is_changed:
                break
            self._is_changed = False
            for node in nodes:
                self._learn(node)

    def _learn(self, node: ast.AST) -> None:
        match node:
            case ast.Subscript(ast.Attribute(array, "shape"), ast.Constant(int(axis))):
                self._note(array, Use(axis + 1))
            case ast.Subscript(_, index):
                self._note(node, Use())
                self._note(index, Use(is_integral=True))
            case ast.Attribute(array, "shape" | "size" | "ndim" | "dtype"):
                self._note(array, Use(1))
            case ast.BinOp(left, op, right) | ast.AugAssign(left, op, right):
                for operand in (left, right) if isinstance(op, _BITWISE) else ():
                    self._note(operand, Use(is_integral=True))
            case ast.Assign([ast.Tuple(sizes)], ast.Attribute(array, "shape")):
                self._note(array, Use(len(sizes)))
            case ast.Assign([target], value):
                for part, source in _pairs(target, value):
                    self._note(source, self._use(part))
            case ast.Compare(left, _, [right]):
                for one, other in (left, right), (right, left):
                    if isinstance(one, ast.Name) and self._use(other).is_integral:
                        self._note(one, Use(is_integral=True))
            case ast.For(target, ast.Call(ast.Name("range"))):
                self._note(target, Use(is_integral=True))
            case ast.For(target, ast.Name() | ast.Subscript() as array):
                item = self._use(target)
                self._note(array, Use(item.rank + 1, item.is_integral))
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments):
                for argument, use in zip(arguments, self._parameters(name), strict=False):
                    self._note(argument, use)

    def _use(self, node: ast.expr) -> Use:
        return self.uses.get(node.id, Use()) if isinstance(node, ast.Name) else Use()

    def _parameters(self, name: str) -> list[Use]:
        if name in _TAKE_INTEGERS:
            return [Use(is_integral=True)] * (3 if name == "range" else 1)
        if name in _TAKE_ARRAYS:
            return [Use(1)] * (8 if name == "zip" else 1)
        callee = getattr(self.definition.capture(name).value, "definition", None)
        if not isinstance(callee, Definition) or callee in self.callers:
            return []
        uses = _Uses(callee, self.callers).uses
        return [uses.get(parameter, Use()) for parameter in callee.signature.parameters]

    def _note(self, node: ast.expr, use: Use) -> None:
        """Pass what is known of an expression's value on to the variables in it."""
        match node:
            case ast.Name(name):
                old = self.uses.get(name, Use())
                new = Use(max(old.rank, use.rank), old.is_integral or use.is_integral)
                self.uses[name] = new
                self._is_changed |= new != old
            case ast.Subscript(array, index):
                count = len(index.elts) if isinstance(index, ast.Tuple) else 1
                self._note(array, Use(use.rank + count, use.is_integral))
            case ast.BinOp() | ast.UnaryOp() | ast.Tuple() | ast.Call(ast.Name("min" | "max")):
                for part in ast.iter_child_nodes(node):
                    if isinstance(part, ast.expr):
                        self._note(part, Use(is_integral=use.is_integral))


def _pairs(target: ast.expr, value: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        yield from zip(target.elts, value.elts, strict=False)
    else:
        yield target, value
