// A repeated load, an apply that a subscript could hold, and a condition that is always true.
func.func @untidy(%A: memref<8xf32>) {
  affine.for %i = 0 to 7 {
    %next = affine.apply affine_map<(i) -> (i + 1)>(%i)
    %a = affine.load %A[%next] : memref<8xf32>
    %b = affine.load %A[%next] : memref<8xf32>
    %sum = arith.addf %a, %b : f32
    affine.if affine_set<(i) : (i >= 0)>(%i) {
      affine.store %sum, %A[%i] : memref<8xf32>
    }
  }
  return
}
