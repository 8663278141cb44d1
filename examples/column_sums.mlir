// The sum of each column of a matrix, in an imperfect nest.
func.func @column_sums(%A: memref<64x64xi32>, %sums: memref<64xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %j = 0 to 64 {
    affine.store %zero, %sums[%j] : memref<64xi32>
    affine.for %i = 0 to 64 {
      %a = affine.load %A[%i, %j] : memref<64x64xi32>
      %old = affine.load %sums[%j] : memref<64xi32>
      %new = arith.addi %old, %a : i32
      affine.store %new, %sums[%j] : memref<64xi32>
    }
  }
  return
}
