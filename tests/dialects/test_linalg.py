from pathlib import Path

import numpy as np
import pytest
from oracles import mlir_opt

from loopwright.backends.interpreter import interpret
from loopwright.dialects import linalg, parse, to_text
from loopwright.ir.diagnostics import LoopwrightError

TEXT = (Path(__file__).parent / "programs" / "linalg.mlir").read_text()


@pytest.mark.parametrize("generic", [False, True], ids=["to custom", "to generic"])
def test_printing_keeps_the_meaning(generic):
    for spelling in (TEXT, mlir_opt(TEXT, "--mlir-print-op-generic")):
        assert mlir_opt(to_text(parse(spelling), generic=generic)) == mlir_opt(TEXT)


def test_the_other_ops_pass_through_with_their_yields():
    text = """func.func @f(%x: f32, %A: memref<4xf32>) {
      linalg.fill ins(%x : f32) outs(%A : memref<4xf32>)
      return
    }"""
    assert mlir_opt(to_text(parse(mlir_opt(text, "--mlir-print-op-generic")))) == mlir_opt(text)


def test_it_runs_on_memrefs():
    matrix, sums = np.arange(6.0).reshape(2, 3), np.ones(2)
    interpret(parse(TEXT), "on_memrefs", [matrix, 2.0, sums])
    assert sums.tolist() == [7.0, 25.0]


def test_it_touches_only_its_memrefs():
    first, second = (op for op in parse(TEXT).walk() if isinstance(op, linalg.Generic))
    effects = [(kind, memref.name) for kind, memref in first.effects()]
    assert effects == [("read", "A"), ("read", "sums"), ("write", "sums")]
    assert not second.effects()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"reduction"', '"window"', "'parallel' or 'reduction'"),
        (", #row]", "]", "a map for each operand"),
        ("(i, j) -> (i)>", "(i) -> (i)>", "a dim for each loop"),
        ("(i, j) -> (i)>", "(i, j) -> (i, j)>", "a result for each axis"),
        ("linalg.yield %next : f64", "linalg.yield", "operands must have types"),
        ("generic #traits", "generic #row", "expected a dictionary"),
        ("  iterator_types = [", "  kinds = [", "requires attribute 'iterator_types'"),
    ],
)
def test_a_malformed_op_is_an_error(old, new, message):
    with pytest.raises(LoopwrightError, match=message):
        parse(TEXT.replace(old, new, 1))
