// A filter of 32 taps. Try:
//
//   loopwright run examples/taps.mlir --on verilog --check --remarks

func.func @taps(%x: memref<1055xf32>, %h: memref<32xf32>, %y: memref<1024xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to 1024 {
    %sum = affine.for %k = 0 to 32 iter_args(%partial = %zero) -> f32 {
      %tap = affine.load %h[%k] : memref<32xf32>
      %sample = affine.load %x[%i + %k] : memref<1055xf32>
      %product = arith.mulf %tap, %sample : f32
      %next = arith.addf %partial, %product : f32
      affine.yield %next : f32
    }
    affine.store %sum, %y[%i] : memref<1024xf32>
  }
  return
}
