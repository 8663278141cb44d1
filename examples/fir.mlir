// y[i] = h[0] * x[i] + h[1] * x[i + 1] + h[2] * x[i + 2]
func.func @fir(%x: memref<66xi32>, %h: memref<3xi32>, %y: memref<64xi32>) {
  affine.for %i = 0 to 64 {
    %x0 = affine.load %x[%i] : memref<66xi32>
    %x1 = affine.load %x[%i + 1] : memref<66xi32>
    %x2 = affine.load %x[%i + 2] : memref<66xi32>
    %h0 = affine.load %h[0] : memref<3xi32>
    %h1 = affine.load %h[1] : memref<3xi32>
    %h2 = affine.load %h[2] : memref<3xi32>
    %p0 = arith.muli %h0, %x0 : i32
    %p1 = arith.muli %h1, %x1 : i32
    %p2 = arith.muli %h2, %x2 : i32
    %partial = arith.addi %p0, %p1 : i32
    %sum = arith.addi %partial, %p2 : i32
    affine.store %sum, %y[%i] : memref<64xi32>
  }
  return
}
