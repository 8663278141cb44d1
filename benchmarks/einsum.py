"""Contractions written out as plain loops, in MLIR and in C, from a short description."""

import re
from dataclasses import dataclass, field

import numpy as np

DTYPES = {"f64": np.float64, "f32": np.float32, "i32": np.int32, "i16": np.int16, "i8": np.int8}
C_TYPES = {"f64": "double", "f32": "float", "i32": "int", "i16": "short", "i8": "signed char"}

# How two operands combine and how that joins the sum, as MLIR ops less their suffix; then all in C.
SEMIRINGS = {
    "sum-product": (["mul a b"], "add", "s + a * b"),
    "min-plus": (["add a b"], "min", "a + b < s ? a + b : s"),
    "distance": (["sub a b", "mul t t"], "add", "s + (a - b) * (a - b)"),
}


@dataclass(frozen=True)
class Einsum:
    """`formula` is like "i k, k j -> i j"; a subscript may be a sum, such as "x+s"."""

    formula: str
    sizes: dict[str, int]  # of the loops, outermost first
    element: str = "f64"
    operand_element: str | None = None  # if narrower than the sums
    semiring: str = "sum-product"
    starts: dict[str, str] = field(default_factory=dict)  # a loop that starts at another's variable
    is_dynamic: bool = False  # sizes are arguments, and memrefs have `?` extents
    dialect: str = "affine"  # or "scf"
    in_iter_args: bool = False  # the sum starts from zero and is carried; reductions must be last

    @property
    def arrays(self):
        subscripts = [part.split() for part in re.split(",|->", self.formula)]
        return dict(zip("ABC", subscripts, strict=True))

    def shape(self, name):
        return [sum(self.sizes[v] - 1 for v in s.split("+")) + 1 for s in self.arrays[name]]

    def element_of(self, name):
        return self.element if name == "C" else self.operand_element or self.element

    def arguments(self, seed=0):
        draw = np.random.default_rng(seed)
        scale = 1 if self.element.startswith("f") else 100
        arrays = [
            (draw.uniform(-1, 1, np.maximum(self.shape(name), 0)) * scale).astype(
                DTYPES[self.element_of(name)]
            )
            for name in "ABC"
        ]
        return [*arrays, *(self.sizes.values() if self.is_dynamic else ())]

    def mlir(self):
        parameters = [f"%{name}: {self._memref(name)}" for name in "ABC"]
        lines = ["%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index"]
        lines.append(f"%zero = arith.constant {0.0 if self._is_float else 0} : {self.element}")
        for loop, size in self.sizes.items():
            if self.is_dynamic:
                parameters.append(f"%n{loop}: index")
            else:
                lines.append(f"%n{loop} = arith.constant {size} : index")
        lines += self._loops(list(self.sizes), "%zero")
        body = "\n".join(lines)
        return f"func.func @kernel({', '.join(parameters)}) {{\n{body}\nreturn\n}}\n"

    def c(self):
        """With static sizes and `restrict`: the best case for a C compiler."""

        def element(name, indices):
            return name + "".join(f"[{index}]" for index in indices)

        parameters = [
            f"{C_TYPES[self.element_of(name)]} {element(name, self.shape(name))}".replace(
                "[", "[restrict ", 1
            )
            for name in "ABC"
        ]
        loops = [
            f"for (long {v} = {self.starts.get(v, 0)}; {v} < {n}; {v}++)"
            for v, n in self.sizes.items()
        ]
        a, b, s = (element(name, indices) for name, indices in self.arrays.items())
        update = re.sub(
            r"\b[abs]\b", lambda m: {"a": a, "b": b, "s": s}[m[0]], SEMIRINGS[self.semiring][2]
        )
        if self.in_iter_args:
            loops.insert(len(self.arrays["C"]), f"if ({s} = 0, 1)")
        return f"void kernel({', '.join(parameters)}) {{ {' '.join(loops)} {s} = {update}; }}\n"

    @property
    def _is_float(self):
        return self.element.startswith("f")

    def _memref(self, name):
        extents = "".join("?x" if self.is_dynamic else f"{n}x" for n in self.shape(name))
        return f"memref<{extents}{self.element_of(name)}>"

    def _loops(self, loops, total):
        if not loops:
            return self._update(total)
        loop, start = loops[0], self.starts.get(loops[0])
        if self.dialect == "scf":
            header = f"scf.for %{loop} = %{start or 'c0'} to %n{loop} step %c1"
        else:
            lower = f"affine_map<(d) -> (d)>(%{start})" if start else "0"
            header = f"affine.for %{loop} = {lower} to %n{loop}"
        if not self.in_iter_args or loop in self.arrays["C"]:
            return [header + " {", *self._loops(loops[1:], total), "}"]
        inner = f"%sum{loops[1]}" if loops[1:] else "%new"
        lines = [
            f"%sum{loop} = {header} iter_args(%part{loop} = {total}) -> ({self.element}) {{",
            *self._loops(loops[1:], f"%part{loop}"),
            f"{self.dialect}.yield {inner} : {self.element}",
            "}",
        ]
        return lines + (self._access("C", f"store %sum{loop},") if total == "%zero" else [])

    def _update(self, total):
        lines = []
        for name in "AB":
            if self.operand_element:
                lines += self._access(name, "load", f"%narrow{name} = ")
                widen, types = (
                    "extf" if self._is_float else "extsi",
                    f"{self.operand_element} to {self.element}",
                )
                lines.append(f"%of{name} = arith.{widen} %narrow{name} : {types}")
            else:
                lines += self._access(name, "load", f"%of{name} = ")
        steps, join, _ = SEMIRINGS[self.semiring]
        term = ""
        for i, (op, *operands) in enumerate(map(str.split, steps)):
            names = [term if operand == "t" else f"%of{operand.upper()}" for operand in operands]
            term = f"%term{i}"
            lines.append(f"{term} = {self._op(op)} {', '.join(names)} : {self.element}")
        if self.in_iter_args:
            return [*lines, f"%new = {self._op(join)} {total}, {term} : {self.element}"]
        lines += self._access("C", "load", "%old = ")
        lines.append(f"%new = {self._op(join)} %old, {term} : {self.element}")
        return lines + self._access("C", "store %new,")

    def _op(self, name):
        if name == "min":
            return "arith.minimumf" if self._is_float else "arith.minsi"
        return f"arith.{name}{'f' if self._is_float else 'i'}"

    def _access(self, name, op, result=""):
        lines, indices = [], []
        for axis, subscript in enumerate(self.arrays[name]):
            terms = [f"%{variable}" for variable in subscript.split("+")]
            if self.dialect == "scf" and len(terms) > 1:
                lines.append(f"%{name}{axis} = arith.addi {', '.join(terms)} : index")
                terms = [f"%{name}{axis}"]
            indices.append(" + ".join(terms))
        dialect = "memref" if self.dialect == "scf" else "affine"
        return [
            *lines,
            f"{result}{dialect}.{op} %{name}[{', '.join(indices)}] : {self._memref(name)}",
        ]
