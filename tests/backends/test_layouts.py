"""A memref has the offset and the strides that its type states, on both back ends."""

import numpy as np
import pytest
from agreement import Both
from oracles import mlir_opt

from loopwright.backends.interpreter import interpret
from loopwright.dialects import parse
from loopwright.ir.diagnostics import ExecutionError

GRID = np.arange(48.0).reshape(6, 8)


@pytest.mark.parametrize("array", [GRID[:3, :4], GRID[:3, ::2], GRID.T[:3, :4]])
@pytest.mark.parametrize(
    "layout", ["[8, 2]", "[4, 1], offset: 5", "[1, 3]", "[?, 2], offset: ?", "[?, ?], offset: ?"]
)
def test_upstreams_lowering_of_a_subview_finds_the_same_elements(layout, array):
    whole = f"memref<3x4xf64, strided<{layout}>>"
    strides = layout[: layout.index("]") + 1]
    part = f"memref<2x2xf64, strided<{strides}, offset: ?>>"
    text = f"""func.func @f(%A: {whole}, %j: index) -> f64 {{
      %v = memref.subview %A[1, %j] [2, 2] [1, 1] : {whole} to {part}
      %x = affine.load %v[1, 0] : {part}
      affine.store %x, %v[0, 1] : {part}
      return %x : f64
    }}"""
    lowered = mlir_opt(text, "--expand-strided-metadata")
    assert "memref.reinterpret_cast" in lowered
    expected = array.copy()
    expected[1, 3] = array[2, 2]
    loaded, stored = Both(lowered)(array, 2)
    assert (loaded, stored.tolist()) == (array[2, 2], expected.tolist())


@pytest.mark.parametrize(("offset", "step"), [(0, 2), (2, 1)])
def test_a_cast_asserts_the_offset_and_the_strides(offset, step):
    any_ = "memref<4xf64, strided<[?], offset: ?>>"
    f = Both(f"""func.func @f(%A: memref<8xf64>, %offset: index, %step: index) -> f64 {{
      %v = memref.subview %A[%offset] [4] [%step] : memref<8xf64> to {any_}
      %plain = memref.cast %v : {any_} to memref<4xf64>
      %x = affine.load %plain[1] : memref<4xf64>
      return %x : f64
    }}""")
    assert f(GRID[0], 0, 1)[0] == 1
    assert "with this offset and these strides" in f(GRID[0], offset, step)


def test_a_new_buffer_keeps_the_strides_that_are_stated():
    type_ = "memref<2x3xf64, strided<[?, 2]>>"
    f = Both(f"""func.func @f(%k: index) -> (index, index) {{
      %A = memref.alloc()[%k] : {type_}
      %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %A
        : {type_} -> memref<f64>, index, index, index, index, index
      return %strides#0, %strides#1 : index, index
    }}""")
    assert f(5) == [5, 2]


def test_the_interpreter_refuses_to_read_between_the_elements_of_an_argument():
    gaps = "memref<4xf64, strided<[2]>>"
    module = parse(f"""func.func @f(%A: {gaps}, %i: index) -> f64 {{
      %v = memref.reinterpret_cast %A to offset: [0], sizes: [7], strides: [1]
        : {gaps} to memref<7xf64>
      %x = memref.load %v[%i] : memref<7xf64>
      return %x : f64
    }}""")
    assert interpret(module, "f", [GRID[0, ::2], 4]) == [4]
    with pytest.raises(ExecutionError, match="does not fit its source"):
        interpret(module, "f", [GRID[0, ::2], 3])
