// C += A * B in binary32, sized for hardware. Try:
//
//   loopwright explain examples/product.mlir --target fpga --multipliers 64
//   loopwright emit verilog examples/product.mlir --multipliers 64 -o product.v

func.func @product(%A: memref<200x240xf32>, %B: memref<240x220xf32>, %C: memref<200x220xf32>) {
  affine.for %i = 0 to 200 {
    affine.for %j = 0 to 220 {
      affine.for %k = 0 to 240 {
        %a = affine.load %A[%i, %k] : memref<200x240xf32>
        %b = affine.load %B[%k, %j] : memref<240x220xf32>
        %c = affine.load %C[%i, %j] : memref<200x220xf32>
        %product = arith.mulf %a, %b : f32
        %sum = arith.addf %c, %product : f32
        affine.store %sum, %C[%i, %j] : memref<200x220xf32>
      }
    }
  }
  return
}
