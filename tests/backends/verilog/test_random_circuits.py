"""Random programs as circuits. LOOPWRIGHT_SEEDS=500 tries that many; 200:300, those seeds."""

import os
import random

import numpy as np
import pytest
import random_programs
from circuits import Simulated

SEEDS = range(*map(int, os.environ.get("LOOPWRIGHT_SEEDS", "5").split(":")))

LIBRARIES = [
    "",
    "ports = 2\n[operators.mulf]\nlimit = 1\nlatency = 2\n[operators.addf]\nlimit = 1\nlatency = 1",
    "[operators.load]\nlatency = 2\n[operators.addi]\nlatency = 1\n[operators.muli]\nlatency = 0",
    "clock_period = 2\n"
    + "".join(f"[operators.{op}]\ndelay = 1\n" for op in ("addi", "subi", "cmpi", "select", "load"))
    + "[operators.mulf]\nlimit = 2\noccupancy = 2",
]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_nest_simulates_as_it_is_interpreted(seed):
    sizes = random_programs.SIZES
    circuit = Simulated(
        random_programs.program(seed),
        *random_programs.arguments(*sizes[0]),
        library=LIBRARIES[seed % 4],
        optimize=seed % 5 == 4,
    )
    for n, m in sizes[0], sizes[1 + seed % 3]:
        assert not circuit(*random_programs.arguments(n, m)).error


BINARY = [
    *("addi", "subi", "muli", "andi", "ori", "xori", "shli", "shrsi", "shrui"),
    *("minsi", "minui", "maxsi", "maxui"),
]
DIVISIONS = ["divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi"]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
WIDTHS = {"i1": 1, "i3": 3, "i8": 8, "i32": 32, "i64": 64, "index": 64}
ROWS, OUTPUTS = 48, 24


class IntegerProgram:
    """Ops of all widths on data, constants and the loop's variable, so that ranges vary widely."""

    def __init__(self, seed):
        self.draw, self.lines = random.Random(seed), []
        self.values = [("%i", "index"), ("%sum", "i32")]
        for column in range(3):
            self.define(f"affine.load %A[%i + 5, {column}] : memref<{ROWS}x3xi64>", "i64")
        for _ in range(60):
            self.values.append(self.operation(self.draw.choice(list(WIDTHS))))
        for column, value in enumerate(self.values[-2 * OUTPUTS :: 2]):
            target = f"%B[%i + 5, {column}] : memref<{ROWS}x{OUTPUTS}xi64>"
            self.lines.append(f"affine.store {self.cast(*value, 'i64')}, {target}")
        self.lines.append(f"affine.yield {self.operand('i32')} : i32")

    @property
    def text(self):
        body = "\n".join(self.lines)
        return f"""
            func.func @f(%A: memref<{ROWS}x3xi64>, %B: memref<{ROWS}x{OUTPUTS}xi64>) -> i32 {{
              %zero = arith.constant 0 : i32
              %r = affine.for %i = -5 to {ROWS - 5} iter_args(%sum = %zero) -> i32 {{\n{body}\n}}
              return %r : i32
            }}"""

    def define(self, text, type_):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        name = f"%v{len(self.lines) - 1}"
        self.values += [(name, type_)] * text.startswith("affine.load")
        return name

    def constant(self, type_, *, nonzero=False):
        half = 1 << WIDTHS[type_] - 1
        number = self.draw.choice([0, 1, 2, 3, 4, 7, 10, 15, 63, 220, -1, -3, -8, half - 1, half])
        number = (number + half) % (2 * half) - half
        return self.define(f"arith.constant {number or -nonzero} : {type_}", type_)

    def cast(self, name, source, target):
        if source == target:
            return name
        if "index" in (source, target):
            op = self.draw.choice(["index_cast", "index_castui"])
        else:
            op = (
                "trunci"
                if WIDTHS[source] > WIDTHS[target]
                else self.draw.choice(["extsi", "extui"])
            )
        return self.define(f"arith.{op} {name} : {source} to {target}", target)

    def operand(self, type_):
        if self.draw.random() < 0.25:
            return self.constant(type_)
        return self.cast(*self.draw.choice(self.draw.choice([self.values, self.values[:5]])), type_)

    def operation(self, type_):
        a, b, choose = self.operand(type_), self.operand(type_), self.draw.choice
        match choose(["binary"] * 5 + ["divide"] * 2 + ["compare", "select", "count", "extended"]):
            case "binary":
                text = f"arith.{choose(BINARY)} {a}, {b} : {type_}"
            case "divide":
                divisor = self.constant(type_, nonzero=True)
                if choose([True, False, False]):
                    divisor = self.define(f"arith.ori {b}, {divisor} : {type_}", type_)
                text = f"arith.{choose(DIVISIONS)} {a}, {divisor} : {type_}"
            case "compare":
                text, type_ = f"arith.cmpi {choose(PREDICATES)}, {a}, {b} : {type_}", "i1"
            case "select":
                text = f"arith.select {self.operand('i1')}, {a}, {b} : {type_}"
            case "count":
                text = f"math.{choose(['ctlz', 'cttz', 'ctpop', 'absi'])} {a} : {type_}"
            case _:
                op = choose(["mulsi_extended", "mului_extended", "addui_extended"])
                name, which = f"%v{len(self.lines)}", choose([0, 1])
                is_sum = op.startswith("add")
                self.lines.append(f"{name}:2 = arith.{op} {a}, {b} : {type_}{', i1' * is_sum}")
                return f"{name}#{which}", "i1" if is_sum and which else type_
        return self.define(text, type_), type_


@pytest.mark.parametrize("seed", SEEDS)
def test_narrowed_integer_ops_keep_every_bit(seed):
    draw = np.random.default_rng(seed)
    data = draw.integers(-(2**63), 2**63 - 1, (ROWS, 3)) >> draw.integers(0, 64, (ROWS, 3))
    data[:4] = [[-(2**63), -1, 0], [2**63 - 1, 1, -1], [-(2**31), -1, 128], [0, 0, 64]]
    arguments = data, np.zeros((ROWS, OUTPUTS), np.int64)
    assert not Simulated(IntegerProgram(seed).text, *arguments, library="ports = 8")().error
