// Each element takes the value of the one above and to the right, and B keeps a copy.
func.func @diagonal(%A: memref<64x65xf32>, %B: memref<64x64xf32>) {
  affine.for %i = 1 to 64 {
    affine.for %j = 0 to 64 {
      %above = affine.load %A[%i - 1, %j + 1] : memref<64x65xf32>
      affine.store %above, %A[%i, %j] : memref<64x65xf32>
      affine.store %above, %B[%i, %j] : memref<64x64xf32>
    }
  }
  return
}
