"""Helpers for tests of hardware pipelines: converting a loop with its results checked, and
writing random loops."""

from dataclasses import dataclass

import numpy as np

from loopwright.analysis.alias import memory_models
from loopwright.backends.interpreter import interpret
from loopwright.backends.interpreter.machine import Machine
from loopwright.dialects import parse, to_text, verify
from loopwright.dialects.loopschedule import Pipeline
from loopwright.ir.diagnostics import ExecutionError
from loopwright.transforms.loopschedule.convert import Options, pipeline_loops

ALL_REWRITES = dict.fromkeys(
    ["forward_stores", "keep_accumulators", "reuse_loads", "flatten"], True
)
SIZES = [-3, 0, 1, 2, 11]  # values of %n


def function(body):
    """`body` in a function of rows A, B, C, a matrix M, a number k and a size n."""
    types = "!R = memref<80xi32>\n!M = memref<8x8xi32>"
    head = "func.func @f(%A: !R, %B: !R, %C: !R, %M: !M, %k: i32, %n: index)"
    return f"{types}\n{head} {{\n{body}\nreturn\n}}\n"


def arguments(n):
    draw = np.random.default_rng(0)
    shapes = [80, 80, 80, (8, 8)]
    return [*(draw.integers(-3, 6, shape, dtype=np.int32) for shape in shapes), 7, n]


@dataclass
class Converted:
    text: str
    remarks: list[str]
    pipelines: list[Pipeline]
    cycles: int = 0

    @property
    def intervals(self):
        return [pipeline.ii for pipeline in self.pipelines]


def run(module, **options):
    remarks = [
        remark.message
        for owner, memory in memory_models(module).items()
        for remark in pipeline_loops(owner, memory, Options(**options))
    ]
    verify(module)
    pipelines = [op for op in module.walk() if isinstance(op, Pipeline)]
    return Converted(to_text(module), remarks, pipelines)


def pipelined(body, **options):
    """What the conversion makes of `body`, having checked that the printed text keeps results."""
    source, done = parse(function(body)), run(parse(function(body)), **options)
    module = parse(done.text)
    for n in SIZES:
        expected, actual, machine = arguments(n), arguments(n), Machine()
        try:
            interpret(source, "f", expected)
        except ExecutionError:
            assert n < 0  # a size that puts some subscript out of range
            continue
        interpret(module, "f", actual, machine)
        assert all(map(np.array_equal, actual, expected)), f"n = {n}:\n{body}"
        done.cycles = machine.cycles
    return done


def random_loop(draw):
    """One loop with recurrences through memory and carried values, branches and indirection."""
    carried = [f"%c{n}" for n in range(draw.randint(1, 3))]
    writer, values = _Writer(draw), ["%k", *carried]
    writer.block(values, draw.randint(2, 10), depth=2)
    lower, upper = draw.choice(["0", "-2", "3", "%n"]), draw.choice(["12", "%n"])
    inits, types = ", ".join(f"{name} = %k" for name in carried), ", ".join(["i32"] * len(carried))
    return "\n".join(
        [
            f"%r:{len(carried)} = affine.for %i = {lower} to {upper} step {draw.choice([1, 1, 2])}",
            f"iter_args({inits}) -> ({types}) {{",
            *writer.lines,
            f"affine.yield {', '.join(draw.choice(values) for _ in carried)} : {types} }}",
            *(f"affine.store %r#{n}, %C[{n}] : !R" for n in range(len(carried))),
        ]
    )


class _Writer:
    def __init__(self, draw):
        self.draw = draw
        self.lines = []

    def define(self, text):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def block(self, values, length, depth):
        for _ in range(length):
            kind = self.draw.choice(["load"] * 4 + ["store", "store", "compute", "compute", "if"])
            a, b = self.draw.choice(values[-2:]), self.draw.choice(values)
            if kind == "load":
                values.append(self.define("{}.load {}".format(*self.address(b))))
            elif kind == "store":
                self.lines.append("{}.store {value}, {}".format(*self.address(b), value=a))
            elif kind == "if" and depth:
                values.append(self.branch(values, a, b, depth))
            else:
                op = self.draw.choice(["addi", "addi", "subi", "muli", "xori"])
                values.append(self.define(f"arith.{op} {a}, {b} : i32"))
        total = values[0]
        for value in values[1:]:  # so that every value matters
            total = self.define(f"arith.addi {total}, {value} : i32")
        values.append(total)

    def branch(self, values, a, b, depth):
        tests = ["i - 4 >= 0", "i mod 2 == 0", "i - 5 == 0"]
        heads = [f"affine.if affine_set<(i) : ({test})>(%i)" for test in tests]
        heads += [f"scf.if {self.define(f'arith.cmpi slt, {a}, {b} : i32')}"] * 3
        head = self.draw.choice(heads)
        result = self.define(f"{head} -> i32 {{")
        for ending in "} else {", "}":
            self.block(inner := list(values), self.draw.randint(0, 3), depth - 1)
            self.lines.append(f"{head.partition('.')[0]}.yield {inner[-1]} : i32 {ending}")
        return result

    def address(self, data):
        name, offset = self.draw.choice("AAAB"), self.draw.randint(4, 8)
        if self.draw.random() < 0.1:
            small = self.define(f"arith.andi {data}, %k : i32")
            return (
                "memref",
                f"%{name}[{self.define(f'arith.index_cast {small} : i32 to index')}] : !R",
            )
        moving = self.draw.choice(
            ["%i"] * 8 + ["%i * 2 + 2", "12 - %i", "%i floordiv 2", "%i + 50", "0"]
        )
        return "affine", f"%{name}[{moving} + {offset}] : !R"
