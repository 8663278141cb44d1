// B[i] = A[i] * A[i], in three stages. Within a beat the store runs first and the load last.
func.func @square(%A: memref<4xf32>, %B: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %c4 step %c1 {
    %x = memref.load %A[%i] {__test_pipelining_stage__ = 0, __test_pipelining_op_order__ = 2} : memref<4xf32>
    %y = arith.mulf %x, %x {__test_pipelining_stage__ = 1, __test_pipelining_op_order__ = 1} : f32
    memref.store %y, %B[%i] {__test_pipelining_stage__ = 2, __test_pipelining_op_order__ = 0} : memref<4xf32>
  } {__test_pipelining_loop__}
  return
}
