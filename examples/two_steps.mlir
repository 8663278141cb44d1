// y = (2 * x) squared, through a buffer that nothing else uses.
func.func @two_steps(%x: memref<100xf32>, %y: memref<100xf32>) {
  %t = memref.alloc() : memref<100xf32>
  affine.for %i = 0 to 100 {
    %a = affine.load %x[%i] : memref<100xf32>
    %twice = arith.addf %a, %a : f32
    affine.store %twice, %t[%i] : memref<100xf32>
  }
  affine.for %i = 0 to 100 {
    %b = affine.load %t[%i] : memref<100xf32>
    %square = arith.mulf %b, %b : f32
    affine.store %square, %y[%i] : memref<100xf32>
  }
  memref.dealloc %t : memref<100xf32>
  return
}
