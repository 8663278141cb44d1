"""Seeded random loop programs: imperfect nests, symbolic and empty ranges, carried values,
scratch buffers, views and conditions. Every subscript is in range."""

import random
from dataclasses import dataclass, field, replace

import numpy as np

EXTENT = 40  # of every axis; loop variables stay below LIMIT, so sums of two fit
LIMIT = 14
MATRIX, ROW = f"memref<{EXTENT}x{EXTENT}xf64>", f"memref<{EXTENT}xf64>"
SHIFTED = f"memref<{EXTENT - 1}x{EXTENT - 2}xf64, strided<[{EXTENT}, 1], offset: {EXTENT + 2}>>"
MEMREFS = {
    "A": MATRIX,
    "B": MATRIX,
    "C": MATRIX,
    "x": ROW,
    "y": ROW,
    "V": SHIFTED,
    "t": "memref<f64>",
}
SIZES = [(13, 9), (0, 5), (1, 1), (7, 0), (-2, 11)]  # values of %n and %m to run with


def arguments(n, m):
    draw = np.random.default_rng(0)
    arrays = [draw.uniform(-1, 1, (EXTENT,) * rank) for rank in (2, 2, 2, 1, 1)]
    return [*arrays, draw.integers(0, LIMIT, EXTENT, dtype=np.int32), n, m]


def program(seed):
    return _Writer(random.Random(seed)).function()


@dataclass(frozen=True)
class _Scope:
    variables: tuple[str, ...] = ()
    values: list[str] = field(default_factory=list)
    is_affine: bool = True  # false inside an scf.for, whose variable is no dim

    def inner(self, **changes):
        return replace(self, values=list(self.values), **changes)


class _Writer:
    def __init__(self, draw):
        self.draw = draw
        self.lines = []
        self.count = 0
        # Programs that write few arrays have few dependences, and so get transformed the most.
        self.outputs = draw.sample(list(MEMREFS), draw.choice([1, 1, 2, 3, 7]))
        self.inputs = [name for name in MEMREFS if name not in self.outputs or self.chance(0.5)]
        self.inputs = self.inputs or ["A"]

    def chance(self, probability):
        return self.draw.random() < probability

    def fresh(self, stem="v"):
        self.count += 1
        return f"%{stem}{self.count}"

    def define(self, text):
        name = self.fresh()
        self.lines.append(f"{name} = {text}")
        return name

    def function(self):
        scope = _Scope(values=["%half"])
        for _ in range(self.draw.choice([1, 1, 2])):
            self.loop(scope, self.draw.choice([1, 2, 2, 3, 3, 3]))
        result = self.binary(scope.values[-1], self.define("affine.load %t[] : memref<f64>"))
        arrays = ", ".join(f"%{name}: {MEMREFS[name]}" for name in "ABCxy")
        return "\n".join(
            [
                f"func.func @f({arrays}, %P: memref<{EXTENT}xi32>, %n: index, %m: index) -> f64 {{",
                "%half = arith.constant 0.5 : f64",
                "%t = memref.alloca() : memref<f64>",
                "affine.store %half, %t[] : memref<f64>",
                f"%V = memref.subview %A[1, 2] [{EXTENT - 1}, {EXTENT - 2}] [1, 1]",
                f": {MATRIX} to {SHIFTED}",
                *self.lines,
                f"return {result} : f64",
                "}\n",
            ]
        )

    # Control flow

    def block(self, scope, depth):
        for _ in range(self.draw.choice([0, 0, 1]) if depth else self.draw.choice([1, 1, 2])):
            self.statement(scope)
        for _ in range(self.draw.choice([1, 1, 1, 2]) if depth else 0):
            self.loop(scope, depth)
            if self.chance(0.3):
                self.statement(scope)

    def loop(self, scope, depth):
        variable, step = self.fresh("i"), self.draw.choice([1] * 8 + [2, 3])
        lower = self.draw.choice([["0"]] * 6 + [["1"], ["2"]] + [[v] for v in scope.variables[-2:]])
        uppers = [["%n"], ["%m"], ["%n"], ["13"], ["%n", "%m"]] + [
            [v] for v in scope.variables[-2:]
        ]
        upper = self.draw.choice(uppers)
        is_affine = scope.is_affine and self.chance(0.9)
        if is_affine:
            bounds = f"max {self.map(lower)} to min {self.map(upper)} step {step}"
        else:
            low, high, by = (self.index(e) for e in (lower[0], upper[0], str(step)))
            bounds = f"{low} to {high} step {by}"
        dialect = "affine" if is_affine else "scf"
        inits = [
            self.draw.choice(scope.values) for _ in range(self.draw.choice([0, 0, 0, 0, 1, 2]))
        ]
        carried, results = [self.fresh() for _ in inits], [self.fresh() for _ in inits]
        types, header = ", ".join(["f64"] * len(inits)), f"{dialect}.for {variable} = {bounds}"
        if inits:
            pairs = ", ".join(f"{name} = {init}" for name, init in zip(carried, inits, strict=True))
            header = f"{', '.join(results)} = {header} iter_args({pairs}) -> ({types})"
        self.lines.append(header + " {")
        body = scope.inner(variables=(*scope.variables, variable), is_affine=is_affine)
        body.values.extend(carried)
        self.block(body, depth - 1)
        if inits:
            self.draw.shuffle(carried)
            yielded = [self.binary(c, self.value(body)) if self.chance(0.8) else c for c in carried]
            self.lines.append(f"{dialect}.yield {', '.join(yielded)} : {types}")
        self.lines.append("}")
        scope.values.extend(results)

    def condition(self, scope):
        first, second = (
            self.draw.choice(scope.variables),
            self.draw.choice([*scope.variables, "%m", "4"]),
        )
        if self.chance(0.3):
            return "scf.if " + self.define(f"arith.cmpf olt, {self.load(scope)}, %half : f64")
        if not scope.is_affine:
            predicate = self.draw.choice(["slt", "sge", "ne", "eq"])
            return "scf.if " + self.define(
                f"arith.cmpi {predicate}, {first}, {self.index(second)} : index"
            )
        test = self.draw.choice(["{} - {} >= 0", "{} + {} - 6 >= 0", "({} + {}) mod 3 == 0"])
        return "affine.if " + self.map([test.format(first, second)], "affine_set<({}) : ({})>")

    def statement(self, scope):
        if not self.chance(0.12):
            return self.assignment(scope)
        self.lines.append(self.condition(scope) + " {")
        self.assignment(scope.inner())
        if self.chance(0.3):
            self.lines.append("} else {")
            self.assignment(scope.inner())
        return self.lines.append("}")

    # Values and memory

    def assignment(self, scope):
        value = self.value(scope)
        dialect, address = self.address(scope, self.draw.choice(self.outputs))
        if self.chance(0.6):
            value = self.binary(self.define(f"{dialect}.load {address}"), value)
        self.lines.append(f"{dialect}.store {value}, {address}")

    def value(self, scope):
        other = self.draw.choice(scope.values[-3:]) if self.chance(0.4) else self.load(scope)
        if self.chance(0.08):
            number = self.define(
                f"arith.index_cast {self.draw.choice(scope.variables)} : index to i32"
            )
            other = self.define(f"arith.sitofp {number} : i32 to f64")
        scope.values.append(self.binary(self.load(scope), other))
        return scope.values[-1]

    def binary(self, left, right):
        # Scaled down, so that long chains stay finite and a wrong order still shows.
        value = self.define(
            f"arith.{self.draw.choice(['addf', 'addf', 'subf'])} {left}, {right} : f64"
        )
        return self.define(f"arith.mulf {value}, %half : f64")

    def load(self, scope):
        dialect, address = self.address(scope, self.draw.choice(self.inputs))
        scope.values.append(self.define(f"{dialect}.load {address}"))
        return scope.values[-1]

    def address(self, scope, name):
        rank = MEMREFS[name].partition("f64")[0].count("x")
        variables = self.draw.sample(scope.variables * rank, rank)
        if len(scope.variables) >= rank and self.chance(0.8):
            variables = self.draw.sample(scope.variables, rank)
        subscripts = [self.subscript(scope, variable) for variable in variables]
        is_indirect = rank and self.chance(0.04)
        if scope.is_affine and not is_indirect:
            return "affine", f"%{name}[{', '.join(subscripts)}] : {MEMREFS[name]}"
        indices = [self.index(subscript) for subscript in subscripts]
        if is_indirect:
            number = self.define(f"memref.load %P[{indices[0]}] : memref<{EXTENT}xi32>")
            indices[0] = self.define(f"arith.index_cast {number} : i32 to index")
        return "memref", f"%{name}[{', '.join(indices)}] : {MEMREFS[name]}"

    def subscript(self, scope, variable):
        other = self.draw.choice(scope.variables)
        unusual = [
            f"{variable} + 1",
            f"{variable} + 3",
            f"{variable} + {other}",
            f"{LIMIT} - {variable}",
            "2",
        ]
        if scope.is_affine:
            unusual += [f"{variable} floordiv 2", f"{variable} mod 3", f"{variable} * 2"]
        return self.draw.choice(unusual) if self.chance(0.25) else variable

    def index(self, expression):
        first, *rest = expression.split()
        value = first if first.startswith("%") else self.define(f"arith.constant {first} : index")
        if not rest:
            return value
        op = {"+": "addi", "-": "subi", "*": "muli", "mod": "remsi", "floordiv": "floordivsi"}[
            rest[0]
        ]
        return self.define(f"arith.{op} {value}, {self.index(rest[1])} : index")

    def map(self, expressions, template="affine_map<({}) -> ({})>"):
        text = ", ".join(expressions)
        operands = list(
            dict.fromkeys(
                w
                for w in text.replace("(", " ").replace(")", " ").replace(",", " ").split()
                if w[0] == "%"
            )
        )
        names = ", ".join(operands)
        return template.format(names, text).replace("%", "") + f"({names})"
