// Each row of A is copied to a staging buffer, and its sum of squares goes to `sums`.
func.func @staged_rows(%A: memref<16x8xf32>, %sums: memref<16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0.0 : f32
  %stage = memref.alloc() : memref<8xf32>
  scf.for %i = %c0 to %c16 step %c1 {
    %row = memref.subview %A[%i, 0] [1, 8] [1, 1] : memref<16x8xf32> to memref<8xf32, strided<[1], offset: ?>>
    memref.copy %row, %stage : memref<8xf32, strided<[1], offset: ?>> to memref<8xf32>
    %sum = scf.for %j = %c0 to %c8 step %c1 iter_args(%partial = %zero) -> f32 {
      %x = memref.load %stage[%j] : memref<8xf32>
      %square = arith.mulf %x, %x : f32
      %next = arith.addf %partial, %square : f32
      scf.yield %next : f32
    }
    memref.store %sum, %sums[%i] : memref<16xf32>
  }
  memref.dealloc %stage : memref<8xf32>
  return
}
