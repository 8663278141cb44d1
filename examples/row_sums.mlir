// The sum of all elements of the first %n rows of a matrix.
func.func @row_sums(%A: memref<?x6xi32>, %n: index, %start: i32) -> i32 {
  %total = affine.for %i = 0 to %n iter_args(%outer = %start) -> i32 {
    %row = affine.for %j = 0 to 6 iter_args(%sum = %outer) -> i32 {
      %a = affine.load %A[%i, %j] : memref<?x6xi32>
      %next = arith.addi %sum, %a : i32
      affine.yield %next : i32
    }
    affine.yield %row : i32
  }
  return %total : i32
}
