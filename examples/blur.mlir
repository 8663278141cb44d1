// A weighted 3x3 blur. Try:
//
//   loopwright run examples/blur.mlir --on verilog --multipliers 9 --check --remarks

func.func @blur(%image: memref<66x66xf32>, %weights: memref<3x3xf32>, %out: memref<64x64xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 64 {
      %sum = affine.for %u = 0 to 3 iter_args(%rows = %zero) -> f32 {
        %row = affine.for %v = 0 to 3 iter_args(%partial = %rows) -> f32 {
          %weight = affine.load %weights[%u, %v] : memref<3x3xf32>
          %pixel = affine.load %image[%i + %u, %j + %v] : memref<66x66xf32>
          %product = arith.mulf %weight, %pixel : f32
          %next = arith.addf %partial, %product : f32
          affine.yield %next : f32
        }
        affine.yield %row : f32
      }
      affine.store %sum, %out[%i, %j] : memref<64x64xf32>
    }
  }
  return
}
