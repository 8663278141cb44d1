import numpy as np
import pytest

import loopwright as lw

PROGRAM = """
func.func @f(%A: memref<?xf32>, %B: memref<?xf32>) {{
  %zero = arith.constant 0 : index
  %n = memref.dim %A, %zero : memref<?xf32>
  affine.for %i = 0 to %n {{
    %a = affine.load %A[%i] : memref<?xf32>
    %b = affine.load %B[%i] : memref<?xf32>
    %x = arith.extf %a : f32 to f64
    %y = arith.extf %b : f32 to f64
    {body}
    %c = arith.truncf %z : f64 to f32
    affine.store %c, %A[%i] : memref<?xf32>
  }}
  return
}}"""


@pytest.mark.parametrize(
    ("body", "is_narrowed"),
    [
        ("%z = math.sqrt %x : f64", True),
        ("%z = arith.divf %x, %y : f64", True),
        ("%z = arith.mulf %x, %y : f64", True),
        ("%w = arith.mulf %x, %y : f64  %z = arith.addf %w, %y : f64", False),
    ],
)
def test_only_one_rounding_is_done_in_single_precision(body, is_narrowed):
    text = PROGRAM.format(body=body)
    fast, plain = lw.compile(text, threads=1), lw.compile(text, optimize=False)
    assert ("xf64>" not in fast.mlir) == is_narrowed
    # Any bits but those of NaNs and negative numbers, subnormals included.
    a, b = np.random.default_rng(0).integers(1, 0x7F800000, (2, 10_000), np.int32).view(np.float32)
    expected = a.copy()
    plain(expected, b)
    fast(a, b)
    assert a.tobytes() == expected.tobytes()
