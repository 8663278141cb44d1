// B is A transposed. The first two arguments are tile sizes.
func.func @transpose(%rows: index, %columns: index, %A: memref<64x64xf32>, %B: memref<64x64xf32>) {
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 64 {
      %a = affine.load %A[%i, %j] : memref<64x64xf32>
      affine.store %a, %B[%j, %i] : memref<64x64xf32>
    }
  }
  return
}
