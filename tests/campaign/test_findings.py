"""What campaigns have found, each made small."""

import numpy as np
import pytest

import loopwright as lw
from loopwright.dialects import parse, verify


@pytest.mark.parametrize("type_", ["i32", "i64"])
def test_a_narrow_parameter_that_is_in_no_subscript_or_bound_is_widened_too(type_):
    text = f"""
    func.func @f(%A: memref<9xi64>, %k: {type_}) {{
      %offset = arith.index_cast %k : {type_} to index
      affine.for %i = 0 to 9 {{
        %sum = arith.addi %i, %offset : index
        %x = arith.index_cast %sum : index to i64
        affine.store %x, %A[%i] : memref<9xi64>
      }}
      return
    }}"""
    function, a = lw.compile(text, optimize=False).reverse("i"), np.zeros(9, np.int64)
    verify(parse(function.mlir))
    function(a, -3)
    assert a.tolist() == list(range(-3, 6))
