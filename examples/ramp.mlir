// Fills A with %low up to the index %k, and with %high from there on, if %is_on.
func.func @ramp(%A: memref<100xf32>, %k: index, %low: f32, %high: f32, %is_on: i1) {
  affine.for %i = 0 to 100 {
    %is_early = arith.cmpi slt, %i, %k : index
    %level = arith.select %is_early, %low, %high : f32
    scf.if %is_on {
      affine.store %level, %A[%i] : memref<100xf32>
    }
  }
  return
}
