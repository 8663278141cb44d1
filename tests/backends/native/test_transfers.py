import numpy as np
import pytest
from agreement import Both

import loopwright as lw

SLOW, FAST = "memref<?x?xf64>", "memref<3x4xf64, 1>"


def transfer(dialect, is_incoming=True, **options):
    ends = [("%A[%i, %j]", SLOW), ("%B[%c0, %c0]", FAST)]
    (source, source_type), (target, target_type) = ends if is_incoming else reversed(ends)
    middle = "%T[%c0], %count" if dialect == "affine" else "%count, %T[%c0]"
    text = f"""func.func @f(%A: {SLOW}, %B: {FAST}, %i: index, %j: index,
                            %count: index, %stride: index, %run: index) {{
      %c0 = arith.constant 0 : index
      %T = memref.alloca() : memref<1xi32>
      {dialect}.dma_start {source}, {target}, {middle}, %stride, %run
        : {source_type}, {target_type}, memref<1xi32>
      {dialect}.dma_wait %T[%c0], %count : memref<1xi32>
      return
    }}"""
    return Both(text, **options)


def arrays():
    return np.arange(30.0).reshape(5, 6), -np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize("dialect", ["affine", "memref"])
def test_a_transfer_strides_through_the_slower_memory(dialect):
    slow, fast = transfer(dialect)(*arrays(), 1, 2, 12, 6, 4)
    np.testing.assert_array_equal(fast, slow[1:4, 2:6])
    slow, fast = transfer(dialect, is_incoming=False, optimize=True)(*arrays(), 1, 2, 12, 6, 4)
    np.testing.assert_array_equal(slow[1:4, 2:6], arrays()[1])


def test_a_transfer_stops_at_the_first_element_that_is_out_of_range():
    f = transfer("memref")
    assert "subscript [5, 0] is out of range" in f(*arrays(), 4, 3, 4, 1, 1)
    assert "subscript [3, 0] is out of range" in f(*arrays(), 0, 0, 13, 1, 1)
    assert "subscript [-1, 5] is out of range" in f(*arrays(), 0, 0, 2, -1, 1)
    assert "out of range" in f(np.zeros((5, 0)), arrays()[1], 0, 0, 1, 1, 1)
    assert "division by zero" in f(*arrays(), 0, 0, 1, 1, 0)
    assert f(*arrays(), 9, 9, -1, 1, 0)[1][0, 1] == -1


def test_the_target_of_a_transfer_must_be_writable():
    slow, fast = arrays()
    fast.flags.writeable = False
    with pytest.raises(lw.ArgumentError, match="read-only"):
        transfer("affine").native(slow, fast, 0, 0, 1, 1, 1)
