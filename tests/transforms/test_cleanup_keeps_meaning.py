"""The cleanup and lowering passes, on random programs and on other people's."""

import random
import subprocess

import numpy as np
import pytest
import random_programs
from oracles import mlir_opt, shared_files, tool

from loopwright.backends.interpreter import interpret
from loopwright.dialects import parse, to_text, verify
from loopwright.ir.diagnostics import VerifyError
from loopwright.transforms.canonicalize import canonicalize
from loopwright.transforms.cse import cse
from loopwright.transforms.lower_affine import lower_affine

PASSES = [canonicalize, cse, lower_affine]


def results(module):
    found = []
    for n, m in [(5, 4), (0, 3)]:
        arguments = random_programs.arguments(n, m)
        found += [*interpret(module, "f", arguments), *arguments]
    return [np.asarray(each).tobytes() for each in found]


def assert_any_order_of_passes_keeps(observe, text, seed):
    module = parse(text)
    expected = observe(module)
    for transform in random.Random(seed).sample([*PASSES, canonicalize], 4):
        transform(module)
        verify(module)
        assert observe(module) == expected, f"{transform.__name__} changed the result of\n{text}"


@pytest.mark.parametrize("seed", range(25))
def test_random_loop_programs_keep_their_results(seed):
    assert_any_order_of_passes_keeps(results, random_programs.program(seed), seed)


def random_expression(draw, depth=2):
    if not depth or draw.random() < 0.2:
        return draw.choice(["d0", "d1", "d0", str(draw.randint(-9, 9))])
    left, operator = random_expression(draw, depth - 1), draw.choice("++-*%/^")
    if operator in "+-":
        return f"({left} {operator} {random_expression(draw, depth - 1)})"
    word = {"*": "*", "%": "mod", "/": "floordiv", "^": "ceildiv"}[operator]
    return f"({left} {word} {draw.choice([1, 2, 3, 4, 6, 16])})"


def random_index_program(draw):
    """A hash of many affine expressions, composed with each other, over negative values too."""

    def application(results, template="affine_map<(d0, d1) -> ({})>"):
        written = template.format(", ".join(random_expression(draw) for _ in range(results)))
        return f"{written}({draw.choice(dims)}, {draw.choice(dims)})"

    dims = ["%i", "%n", "%c"]
    stop = f"min affine_map<(d0) -> (3, d0 + {draw.randint(0, 9)}, {random_expression(draw)})>"
    lines = [
        f"%c = arith.constant {draw.randint(-9, 9)} : index",
        f"%r = affine.for %i = {draw.randint(-9, 2)} to {draw.randint(0, 12)}",
        f"step {draw.randint(1, 4)} iter_args(%outer = %c) -> index {{",
        f"%s = affine.for %j = max affine_map<(d0) -> (-4, d0 - {draw.randint(0, 20)})>(%i)",
        f"to {stop.replace('d1', 'd0')}(%i) step {draw.randint(1, 3)}",
        "iter_args(%hash = %outer) -> index {",
    ]
    dims.append("%j")
    for k in range(3):
        lines.append(f"%a{k} = affine.apply {application(1)}")
        dims.append(f"%a{k}")
    test = "affine_set<(d0, d1) : ({} " + draw.choice([">=", "=="]) + " 0)>"
    lines += [
        f"%low = affine.min {application(3)}",
        f"%high = affine.max {application(3)}",
        f"%pick = affine.if {application(1, test)} -> index",
        "{ affine.yield %low : index } else { affine.yield %high : index }",
        "%prime = arith.constant 1000003 : index",
        "%scaled = arith.muli %hash, %prime : index",
        "%next = arith.addi %scaled, %pick : index",
        "affine.yield %next : index } affine.yield %s : index }",
    ]
    return "\n".join(["func.func @f(%n: index) -> index {", *lines, "return %r : index }"])


@pytest.mark.parametrize("seed", range(150))
def test_random_index_arithmetic_keeps_its_results(seed):
    def hashes(module):
        return [interpret(module, "f", [n]) for n in (-7, 5)]

    assert_any_order_of_passes_keeps(hashes, random_index_program(random.Random(seed)), seed)


@pytest.mark.parametrize("path", shared_files("upstream/mlir"))
def test_mlir_opt_accepts_what_the_passes_make_of_upstreams_tests(path):
    # In generic form we can read other dialects too. A chunk that mlir-opt rejects comes out empty.
    flags = ["--allow-unregistered-dialect", "--split-input-file", "--mlir-print-op-generic"]
    generic = subprocess.run([tool("mlir-opt-22"), path, *flags], capture_output=True, check=False)
    try:
        sources = [parse(chunk) for chunk in generic.stdout.decode().split("// -----")]
    except VerifyError as error:
        pytest.skip(f"needs facts about another dialect: {error.diagnostic.message}")
    outputs = []
    for source in sources:
        for transform in PASSES:
            module = source.clone()
            transform(module)
            verify(module)
            outputs.append(to_text(module))
    printed = mlir_opt("// -----\n".join(outputs), "--split-input-file")
    assert printed.count("// -----") == len(outputs) - 1


def test_mlir_opt_reads_subscripts_that_come_to_name_one_result_twice():
    module = parse("""
        func.func @f(%A: memref<?x?xf32>, %i: index) -> f32 {
          %d:2 = affine.delinearize_index %i into (4, 4) : index, index
          %next = affine.apply affine_map<(d0) -> (d0 + 1)>(%d#1)
          %a = affine.load %A[%d#1, %next] : memref<?x?xf32>
          return %a : f32
        }""")
    canonicalize(module)
    assert "[symbol(%0#1), symbol(%0#1) + 1]" in mlir_opt(to_text(module))
