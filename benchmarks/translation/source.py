"""Reading a Python loop function: its statements, and the kind of each value."""

import ast
import inspect
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

# The kinds of value, narrowest first. "int" and "float" are Python's own.
KINDS = ("int", "i32", "float", "f32", "f64")
ELEMENT = {"int32": "i32", "float32": "f32", "float64": "f64"}
C_TYPE = dict(zip(KINDS, ("long", "int", "double", "float", "double"), strict=True))
MLIR_TYPE = dict(zip(KINDS, ("index", "i32", "f64", "f32", "f64"), strict=True))
UFUNCS = ("sqrt", "exp", "log", "log1p", "tanh", "sin", "cos")  # they keep a float's type
# operator: (C, MLIR on integers, MLIR on floats)
OPERATORS: dict[type, tuple[str, str, str]] = {
    ast.Add: ("+", "addi", "addf"),
    ast.Sub: ("-", "subi", "subf"),
    ast.Mult: ("*", "muli", "mulf"),
    ast.Div: ("/", "", "divf"),
    ast.Lt: ("<", "cmpi slt,", "cmpf olt,"),
    ast.LtE: ("<=", "cmpi sle,", "cmpf ole,"),
    ast.Gt: (">", "cmpi sgt,", "cmpf ogt,"),
    ast.GtE: (">=", "cmpi sge,", "cmpf oge,"),
    ast.Eq: ("==", "cmpi eq,", "cmpf oeq,"),
    ast.NotEq: ("!=", "cmpi ne,", "cmpf une,"),
}


def unsupported(node: ast.AST) -> NotImplementedError:
    return NotImplementedError(f"cannot translate `{ast.unparse(node)}`")


def _join(*kinds: str) -> str:
    widest = max(kinds, key=KINDS.index)
    return "f64" if "i32" in kinds and widest != "i32" else widest


def indices_of(node: ast.Subscript) -> list[ast.expr]:
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def _range(loop: ast.For) -> tuple[ast.expr, ast.expr, int]:
    match loop.iter:
        case ast.Call(ast.Name("range"), [stop]):
            return ast.Constant(0), stop, 1
        case ast.Call(ast.Name("range"), [start, stop]):
            return start, stop, 1
        case ast.Call(ast.Name("range"), [start, stop, step]):
            return start, stop, ast.literal_eval(step)
    raise unsupported(loop.iter)


class _Desugar(ast.NodeTransformer):
    """Remove `+=`, unpacking and min/max, and name `a.shape[0]` as `a_dim0`."""

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        value = ast.BinOp(node.target, node.op, node.value)
        return self.generic_visit(ast.Assign([node.target], value, lineno=0))

    def visit_Assign(self, node: ast.Assign) -> ast.AST | list[ast.Assign]:
        match node:
            case ast.Assign([ast.Tuple(names)], ast.Attribute(ast.Name(a), "shape")):
                return [
                    ast.Assign([name], ast.Name(f"{a}_dim{axis}"), lineno=0)
                    for axis, name in enumerate(names)
                ]
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        match node:
            case ast.Subscript(ast.Attribute(ast.Name(a), "shape"), ast.Constant(axis)):
                return ast.Name(f"{a}_dim{axis!r}")
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("min" | "max" as which), [best, *others]):
                beats = ast.Lt() if which == "min" else ast.Gt()
                for other in others:
                    best = ast.IfExp(ast.Compare(other, [beats], [best]), other, best)
                return best
        return node


class Writer:
    """A function's statements, the kind of every name, and the lines written so far."""

    def __init__(self, function: Callable[..., None], args: Sequence[Any], dynamic: bool) -> None:
        source = textwrap.dedent(inspect.getsource(function))
        tree = _Desugar().visit(ast.parse(source)).body[0]
        self.name = function.__name__
        self.body = tree.body[1:] if ast.get_docstring(tree) else tree.body
        self.args = dict(zip((a.arg for a in tree.args.args), args, strict=True))
        self.dynamic = dynamic
        self.lines: list[str] = []
        self.depth = 1
        self.kinds = {
            name: ELEMENT[arg.dtype.name] if np.ndim(arg) else type(arg).__name__
            for name, arg in self.args.items()
        }
        assignments = [
            (node.targets[0].id, node.value)
            for node in ast.walk(tree)
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
        ]
        self.locals = Counter(name for name, _ in assignments)
        for name, value in assignments * len(assignments):  # enough for a fixed point
            known = self.kinds.get(name, "int")
            self.kinds[name] = max(known, self.kind(value), key=KINDS.index)

    def kind(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value):
                return type(value).__name__
            case ast.Name(name) | ast.Subscript(ast.Name(name)):
                return self.kinds.get(name, "int")
            case ast.UnaryOp(ast.USub(), operand):
                return self.kind(operand)
            case ast.BinOp(a, ast.Div(), b):
                return _join(self.kind(a), self.kind(b), "float")
            case ast.BinOp(a, _, b) | ast.IfExp(_, a, b) | ast.Compare(a, _, [b]):
                return _join(self.kind(a), self.kind(b))
            case ast.Call(ast.Attribute(ast.Name("math"), "sqrt" | "exp" | "erf")):
                return "float"
            case ast.Call(ast.Attribute(ast.Name("np"), name), [operand]) if name in UFUNCS:
                return _join(self.kind(operand), "float")
        raise unsupported(node)

    def write(self, line: str) -> None:
        self.lines.append("  " * self.depth + line)

    @contextmanager
    def braces(self, head: str) -> Iterator[None]:
        self.write(head + " {")
        self.depth += 1
        yield
        self.depth -= 1
        self.write("}")

    def block(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            match node:
                case ast.Assign([ast.Name() | ast.Subscript() as target], value):
                    self.assign(target, value)
                case ast.For(ast.Name(name), orelse=[]):
                    with self.braces(self.loop(name, *_range(node))):
                        self.block(node.body)
                case ast.If(test, body, orelse):
                    with self.braces(self.branch(test)):
                        self.block(body)
                        if orelse:
                            self.lines.append("  " * (self.depth - 1) + "} else {")
                            self.block(orelse)
                case _:
                    raise unsupported(node)

    def assign(self, target: ast.Name | ast.Subscript, value: ast.expr) -> None:
        raise NotImplementedError

    def loop(self, name: str, start: ast.expr, stop: ast.expr, step: int) -> str:
        raise NotImplementedError

    def branch(self, test: ast.expr) -> str:
        raise NotImplementedError
