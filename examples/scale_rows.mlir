// Each row of A is multiplied by twice its element of s.
func.func @scale_rows(%A: memref<64x64xf32>, %s: memref<64xf32>) {
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 64 {
      %half = affine.load %s[%i] : memref<64xf32>
      %factor = arith.addf %half, %half : f32
      %a = affine.load %A[%i, %j] : memref<64x64xf32>
      %scaled = arith.mulf %a, %factor : f32
      affine.store %scaled, %A[%i, %j] : memref<64x64xf32>
    }
  }
  return
}
