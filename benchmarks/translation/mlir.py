"""A Python loop function as MLIR, in the style of Polygeist."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .source import MLIR_TYPE, OPERATORS, Writer, indices_of, unsupported

Affine = dict[str, int]  # SSA name: coefficient, with the constant term under ""


def to_mlir(function: Callable[..., None], args: Sequence[Any], dynamic: bool) -> str:
    """MLIR for these arguments. Unless dynamic, extents and ints are constants."""
    return _Mlir(function, args, dynamic).text()


def _sum(*terms: tuple[int, Affine]) -> Affine:
    total: Affine = {}
    for scale, form in terms:
        for name, coefficient in form.items():
            total[name] = total.get(name, 0) + scale * coefficient
    return {name: value for name, value in total.items() if value}


def _spell(form: Affine, names: dict[str, str]) -> str:
    terms = [
        {1: names[name], -1: f"-{names[name]}"}.get(scale, f"{names[name]} * {scale}")
        for name, scale in form.items()
        if name
    ]
    if form.get("") or not terms:
        terms.append(str(form.get("", 0)))
    return " + ".join(terms).replace("+ -", "- ")


class _Mlir(Writer):
    def text(self) -> str:
        self.count = 0
        self.constants: dict[str, str] = {}  # definition: SSA name
        self.forms: dict[str, Affine] = {}  # the names that are affine
        self.values: dict[str, str] = {}  # the other immutable scalars
        self.memrefs: dict[str, str] = {}  # types of arrays and mutable scalars
        self.symbols: set[str] = set()
        self.computed: dict[tuple[ast.expr, str], str] = {}
        parameters = [f"%{name}: {self.parameter(name)}" for name in self.args]
        for name, assignments in self.locals.items():
            if assignments > 1:
                self.memrefs[name] = f"memref<{MLIR_TYPE[self.kinds[name]]}>"
                self.write(f"%{name} = memref.alloca() : {self.memrefs[name]}")
        self.block(self.body)
        head = f"func.func @{self.name}({', '.join(parameters)}) {{"
        constants = [f"  {name} = {text}" for text, name in self.constants.items()]
        return "\n".join([head, *constants, *self.lines, "  return", "}\n"])

    def parameter(self, name: str) -> str:
        """Bind an argument and return its type."""
        arg = self.args[name]
        if isinstance(arg, float):
            self.values[name] = f"%{name}"
            return "f64"
        if isinstance(arg, int):
            self.size(name, arg, f"arith.index_cast %{name} : i32 to index")
            return "i32"
        shape = "".join("?x" if self.dynamic else f"{n}x" for n in arg.shape)
        memref = self.memrefs[name] = f"memref<{shape}{self.kinds[name]}>"
        for axis, extent in enumerate(arg.shape):
            dim = f"{name}_dim{axis}"
            if any(dim in ast.unparse(statement) for statement in self.body):
                index = self.constant(axis, "index") if self.dynamic else ""
                self.size(dim, extent, f"memref.dim %{name}, {index} : {memref}")
        return memref

    def size(self, name: str, value: int, definition: str) -> None:
        if self.dynamic:
            symbol = self.emit(definition)
            self.symbols.add(symbol)
            self.forms[name] = {symbol: 1}
        else:
            self.forms[name] = {"": value}

    def fresh(self) -> str:
        self.count += 1
        return f"%{self.count}"

    def emit(self, operation: str) -> str:
        result = self.fresh()
        self.write(f"{result} = {operation}")
        return result

    def constant(self, value: float, type_: str) -> str:
        if type_ == "f32":
            value = float(np.float32(value))
        literal = str(value)
        if type_[0] == "f":
            literal = np.format_float_scientific(float(value), trim="0")
        definition = f"arith.constant {literal} : {type_}"
        if definition not in self.constants:
            self.constants[definition] = self.fresh()
        return self.constants[definition]

    def affine(self, node: ast.expr) -> Affine | None:
        match node:
            case ast.Constant(int(value)):
                return {"": value}
            case ast.Name(name):
                return self.forms.get(name)
            case ast.UnaryOp(ast.USub(), operand):
                return self.affine(ast.BinOp(ast.Constant(0), ast.Sub(), operand))
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() as op, right):
                a, b = self.affine(left), self.affine(right)
                if a is None or b is None:
                    return None
                if not isinstance(op, ast.Mult):
                    return _sum((1, a), (1 if isinstance(op, ast.Add) else -1, b))
                for factor, other in ((a, b), (b, a)):
                    if not any(factor):
                        return _sum((factor.get("", 0), other))
        return None

    def applied(self, template: str, *forms: Affine) -> str:
        """An affine map or set whose body is `template`, applied to its operands."""
        used = dict.fromkeys(name for form in forms for name in form if name)
        dims = {v: f"d{i}" for i, v in enumerate(sorted(used.keys() - self.symbols))}
        symbols = {v: f"s{i}" for i, v in enumerate(sorted(used.keys() & self.symbols))}
        formal, actual = (
            f"({', '.join(d)})" + (f"[{', '.join(s)}]" if s else "")
            for d, s in ((dims.values(), symbols.values()), (dims, symbols))
        )
        bodies = (_spell(form, dims | symbols) for form in forms)
        return template.format(formal, *bodies) + actual

    def bound(self, form: Affine) -> str:
        if not any(form):
            return str(form.get("", 0))
        if list(form.values()) == [1] and form.keys() <= self.symbols:
            return next(iter(form))
        return self.applied("affine_map<{} -> ({})>", form)

    def access(self, node: ast.Name | ast.Subscript) -> tuple[str, str]:
        """The dialect that can reach an element or mutable scalar, and its address."""
        if isinstance(node, ast.Name):
            return "affine", f"%{node.id}[] : {self.memrefs[node.id]}"
        name, indices = ast.unparse(node.value), indices_of(node)
        forms = [form for form in map(self.affine, indices) if form is not None]
        if len(forms) == len(indices):
            names = {v: v for form in forms for v in form}
            names |= {symbol: f"symbol({symbol})" for symbol in self.symbols}
            dialect, spelled = "affine", [_spell(form, names) for form in forms]
        else:
            dialect, spelled = "memref", [self.cast(i, "int") for i in indices]
        return dialect, f"%{name}[{', '.join(spelled)}] : {self.memrefs[name]}"

    def assign(self, target: ast.Name | ast.Subscript, value: ast.expr) -> None:
        self.computed.clear()
        if isinstance(target, ast.Subscript) or target.id in self.memrefs:
            result = self.cast(value, self.kind(target))
            dialect, address = self.access(target)
            self.write(f"{dialect}.store {result}, {address}")
        elif (form := self.affine(value)) is not None:
            self.forms[target.id] = form
        else:
            self.values[target.id] = self.cast(value, self.kind(target))

    def loop(self, name: str, start: ast.expr, stop: ast.expr, step: int) -> str:
        first, end = self.affine(start), self.affine(stop)
        stride = f" step {step}" if step > 1 else ""
        if first is not None and end is not None and (step > 0 or step == -1):
            self.forms[name] = {f"%{name}": 1}
            if step == -1:  # count upward over the same values and negate the index
                self.forms[name] = _sum((1, {f"%{name}": -1, "": 1}), (1, first), (1, end))
                first, end = (_sum((1, form), (1, {"": 1})) for form in (end, first))
            bounds = f"{self.bound(first)} to {self.bound(end)}"
            return f"affine.for %{name} = {bounds}{stride}"
        if step < 0:
            raise unsupported(start)
        low, high = self.cast(start, "int"), self.cast(stop, "int")
        self.forms.pop(name, None)
        self.values[name] = f"%{name}"
        return f"scf.for %{name} = {low} to {high} step {self.constant(step, 'index')}"

    def constraint(self, test: ast.expr) -> Affine | None:
        """An affine form that is at least zero exactly when the test holds."""
        match test:
            case ast.Compare(low, [ast.Lt() | ast.LtE() as op], [high]) | ast.Compare(
                high, [ast.Gt() | ast.GtE() as op], [low]
            ):
                slack = ast.Constant(int(isinstance(op, ast.Lt | ast.Gt)))
                least = ast.BinOp(low, ast.Add(), slack)
                return self.affine(ast.BinOp(high, ast.Sub(), least))
        return None

    def branch(self, test: ast.expr) -> str:
        match test:
            case ast.BoolOp(ast.And(), tests):
                pass
            case _:
                tests = [test]
        forms = [form for form in map(self.constraint, tests) if form is not None]
        if len(forms) < len(tests):
            return f"scf.if {self.value(test)}"
        constraints = ", ".join(["{} >= 0"] * len(forms))
        return "affine.if " + self.applied(f"affine_set<{{}} : ({constraints})>", *forms)

    def cast(self, node: ast.expr, kind: str) -> str:
        """The node's value as `kind`; a node shared within a statement is reused."""
        if (node, kind) not in self.computed:
            self.computed[node, kind] = self.convert(node, MLIR_TYPE[kind])
        return self.computed[node, kind]

    def convert(self, node: ast.expr, wanted: str) -> str:
        form = self.affine(node)
        if form is not None and not any(form):
            return self.constant(form.get("", 0), wanted)
        match node:
            case ast.Constant(float(number)) if wanted[0] == "f":
                return self.constant(number, wanted)
            case ast.IfExp(test, a, b) if self.kind(node) == "int" and wanted == "i32":
                return self.select(test, a, b, "i32")
        result, have = self.value(node), MLIR_TYPE[self.kind(node)]
        if have == "index" and wanted[0] == "f":
            result, have = self.emit(f"arith.index_cast {result} : index to i64"), "i64"
        if have == wanted:
            return result
        if have[0] == "i":
            how = "index_cast" if wanted[0] == "i" else "sitofp"
        else:
            how = {"f32": "truncf", "f64": "extf"}.get(wanted, "fptosi")
        return self.emit(f"arith.{how} {result} : {have} to {wanted}")

    def select(self, test: ast.expr, a: ast.expr, b: ast.expr, kind: str) -> str:
        operands = f"{self.value(test)}, {self.cast(a, kind)}, {self.cast(b, kind)}"
        return self.emit(f"arith.select {operands} : {MLIR_TYPE[kind]}")

    def value(self, node: ast.expr) -> str:
        if (form := self.affine(node)) is not None:
            if list(form.values()) == [1] and any(form):
                return next(iter(form))
            applied = self.applied("affine_map<{} -> ({})>", form)
            return self.emit(f"affine.apply {applied}")
        kind = self.kind(node)
        type_ = MLIR_TYPE[kind]
        match node:
            case ast.Name(name) if name in self.values:
                return self.values[name]
            case ast.Name() | ast.Subscript():
                return self.emit("{}.load {}".format(*self.access(node)))
            case ast.UnaryOp(ast.USub(), operand) if type_[0] == "f":
                return self.emit(f"arith.negf {self.cast(operand, kind)} : {type_}")
            case ast.UnaryOp(ast.USub(), operand):
                return self.value(ast.BinOp(ast.Constant(0), ast.Sub(), operand))
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]):
                name = OPERATORS[type(op)][2 if type_[0] == "f" else 1]
                operands = f"{self.cast(a, kind)}, {self.cast(b, kind)}"
                return self.emit(f"arith.{name} {operands} : {type_}")
            case ast.IfExp(test, a, b):
                return self.select(test, a, b, kind)
            case ast.Call(ast.Attribute(_, name), [operand]):
                return self.emit(f"math.{name} {self.cast(operand, kind)} : {type_}")
        raise unsupported(node)
