// The dot product of two vectors, whose length is known only at run time.
func.func @dot(%x: memref<?xf64>, %y: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %sum = affine.for %i = 0 to %n iter_args(%partial = %zero) -> f64 {
    %a = affine.load %x[%i] : memref<?xf64>
    %b = affine.load %y[%i] : memref<?xf64>
    %product = arith.mulf %a, %b : f64
    %next = arith.addf %partial, %product : f64
    affine.yield %next : f64
  }
  return %sum : f64
}
