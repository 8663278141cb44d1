"""A Python loop function as C."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .source import C_TYPE, OPERATORS, Writer, indices_of, unsupported


def to_c(function: Callable[..., None], args: Sequence[Any], dynamic: bool) -> str:
    """C for these arguments. If dynamic, each array's extents are passed before it."""
    return _C(function, args, dynamic).text()


class _C(Writer):
    def text(self) -> str:
        parameters = []
        for name, arg in self.args.items():
            c_type = C_TYPE[self.kinds[name]]
            extents = {f"{name}_dim{i}": n for i, n in enumerate(np.shape(arg))}
            if self.dynamic:
                parameters += [f"long {extent}" for extent in extents]
            elif extents:
                values = ", ".join(f"{extent} = {n}" for extent, n in extents.items())
                self.write(f"enum {{ {values} }};")
            elif isinstance(arg, int):
                self.write(f"{name} = {arg};")
            shape = "][".join(extents if self.dynamic else map(str, extents.values()))
            parameters.append(f"{c_type} {name}" + (shape and f"[restrict {shape}]"))
        for name in self.locals:
            self.write(f"{C_TYPE[self.kinds[name]]} {name};")
        self.block(self.body)
        head = f"void {self.name}({', '.join(parameters)}) {{"
        return "\n".join([head, *self.lines, "}\n"])

    def assign(self, target: ast.Name | ast.Subscript, value: ast.expr) -> None:
        self.write(f"{self.value(target)} = {self.cast(value, self.kind(target))};")

    def loop(self, name: str, start: ast.expr, stop: ast.expr, step: int) -> str:
        test = f"{name} {'<' if step > 0 else '>'} {self.value(stop)}"
        return f"for (long {name} = {self.value(start)}; {test}; {name} += {step})"

    def branch(self, test: ast.expr) -> str:
        return f"if ({self.value(test)})"

    def cast(self, node: ast.expr, kind: str) -> str:
        same = C_TYPE[self.kind(node)] == C_TYPE[kind]
        return self.value(node) if same else f"({C_TYPE[kind]}){self.value(node)}"

    def value(self, node: ast.expr) -> str:
        match node:
            case ast.Constant() | ast.Name():
                return ast.unparse(node)
            case ast.Subscript(ast.Name(name)):
                return name + "".join(f"[{self.value(i)}]" for i in indices_of(node))
            case ast.UnaryOp(ast.USub(), operand):
                return f"(-{self.value(operand)})"
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]):
                left, right = (self.cast(x, self.kind(node)) for x in (a, b))
                return f"({left} {OPERATORS[type(op)][0]} {right})"
            case ast.BoolOp(ast.And(), tests):
                return " && ".join(map(self.value, tests))
            case ast.IfExp(test, a, b):
                left, right = (self.cast(x, self.kind(node)) for x in (a, b))
                return f"({self.value(test)} ? {left} : {right})"
            case ast.Call(ast.Attribute(_, name), [operand]):
                kind = self.kind(node)
                return f"__builtin_{name}{'f' * (kind == 'f32')}({self.cast(operand, kind)})"
        raise unsupported(node)
