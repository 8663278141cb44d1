// C += A * B, written the plain way. Try:
//
//   loopwright run examples/matmul.mlir --check --bench
//   loopwright opt examples/matmul.mlir -O --remarks

func.func @matmul(%A: memref<600x800xf64>, %B: memref<800x700xf64>, %C: memref<600x700xf64>) {
  affine.for %i = 0 to 600 {
    affine.for %j = 0 to 700 {
      affine.for %k = 0 to 800 {
        %a = affine.load %A[%i, %k] : memref<600x800xf64>
        %b = affine.load %B[%k, %j] : memref<800x700xf64>
        %c = affine.load %C[%i, %j] : memref<600x700xf64>
        %product = arith.mulf %a, %b : f64
        %sum = arith.addf %c, %product : f64
        affine.store %sum, %C[%i, %j] : memref<600x700xf64>
      }
    }
  }
  return
}
