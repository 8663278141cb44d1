// Each public function returns the number above it.

memref.global "private" constant @table : memref<3x4xi64> = dense<[[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12]]>
memref.global "private" @counter : memref<i64> = dense<40>

// The elements in row-major order, as the digits of a number in base 13.
func.func private @digits(%A: memref<?x?xi64, strided<[?, ?], offset: ?>>) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %base = arith.constant 13 : i64
  %m = memref.dim %A, %c0 : memref<?x?xi64, strided<[?, ?], offset: ?>>
  %n = memref.dim %A, %c1 : memref<?x?xi64, strided<[?, ?], offset: ?>>
  %r = affine.for %i = 0 to %m iter_args(%a = %zero) -> i64 {
    %s = affine.for %j = 0 to %n iter_args(%b = %a) -> i64 {
      %x = affine.load %A[%i, %j] : memref<?x?xi64, strided<[?, ?], offset: ?>>
      %y = arith.muli %b, %base : i64
      %z = arith.addi %x, %y : i64
      affine.yield %z : i64
    }
    affine.yield %s : i64
  }
  return %r : i64
}

// EXPECT: 936714
func.func @transposed_subview() -> i64 {
  %c1 = arith.constant 1 : index
  %T = memref.get_global @table : memref<3x4xi64>
  %S = memref.subview %T[0, %c1] [3, 2] [1, 2] : memref<3x4xi64> to memref<3x2xi64, strided<[4, 2], offset: ?>>
  %P = memref.transpose %S (i, j) -> (j, i) : memref<3x2xi64, strided<[4, 2], offset: ?>> to memref<2x3xi64, strided<[2, 4], offset: ?>>
  %A = memref.cast %P : memref<2x3xi64, strided<[2, 4], offset: ?>> to memref<?x?xi64, strided<[?, ?], offset: ?>>
  %r = func.call @digits(%A) : (memref<?x?xi64, strided<[?, ?], offset: ?>>) -> i64
  return %r : i64
}

// EXPECT: 21618
func.func @row_expanded_to_a_square() -> i64 {
  %T = memref.get_global @table : memref<3x4xi64>
  %row = memref.subview %T[2, 0] [1, 4] [1, 1] : memref<3x4xi64> to memref<4xi64, strided<[1], offset: 8>>
  %E = memref.expand_shape %row [[0, 1]] output_shape [2, 2] : memref<4xi64, strided<[1], offset: 8>> into memref<2x2xi64, strided<[2, 1], offset: 8>>
  %A = memref.cast %E : memref<2x2xi64, strided<[2, 1], offset: 8>> to memref<?x?xi64, strided<[?, ?], offset: ?>>
  %r = func.call @digits(%A) : (memref<?x?xi64, strided<[?, ?], offset: ?>>) -> i64
  return %r : i64
}

// EXPECT: 4325481
func.func @collapsed_then_reinterpreted_backward() -> i64 {
  %T = memref.get_global @table : memref<3x4xi64>
  %flat = memref.collapse_shape %T [[0, 1]] : memref<3x4xi64> into memref<12xi64>
  %R = memref.reinterpret_cast %flat to offset: [10], sizes: [2, 3], strides: [-1, -3] : memref<12xi64> to memref<2x3xi64, strided<[-1, -3], offset: 10>>
  %A = memref.cast %R : memref<2x3xi64, strided<[-1, -3], offset: 10>> to memref<?x?xi64, strided<[?, ?], offset: ?>>
  %r = func.call @digits(%A) : (memref<?x?xi64, strided<[?, ?], offset: ?>>) -> i64
  return %r : i64
}

// EXPECT: 14988
func.func @metadata_of_a_subview() -> i64 {
  %T = memref.get_global @table : memref<3x4xi64>
  %S = memref.subview %T[1, 1] [2, 2] [1, 2] : memref<3x4xi64> to memref<2x2xi64, strided<[4, 2], offset: 5>>
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %S : memref<2x2xi64, strided<[4, 2], offset: 5>> -> memref<i64>, index, index, index, index, index
  %A = memref.reinterpret_cast %base to offset: [%offset], sizes: [%sizes#0, %sizes#1], strides: [%strides#1, %strides#0] : memref<i64> to memref<?x?xi64, strided<[?, ?], offset: ?>>
  %r = func.call @digits(%A) : (memref<?x?xi64, strided<[?, ?], offset: ?>>) -> i64
  return %r : i64
}

// EXPECT: 2103296752283
func.func @copy_then_store() -> i64 {
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i64
  %T = memref.get_global @table : memref<3x4xi64>
  %B = memref.alloc(%c3) : memref<?x4xi64>
  memref.copy %T, %B : memref<3x4xi64> to memref<?x4xi64>
  affine.store %zero, %B[1, 2] : memref<?x4xi64>
  %A = memref.cast %B : memref<?x4xi64> to memref<?x?xi64, strided<[?, ?], offset: ?>>
  %r = func.call @digits(%A) : (memref<?x?xi64, strided<[?, ?], offset: ?>>) -> i64
  memref.dealloc %B : memref<?x4xi64>
  return %r : i64
}

// EXPECT: 4609434218613702656
func.func @bytes_viewed_as_two_types() -> i64 {
  %c8 = arith.constant 8 : index
  %x = arith.constant 1.5 : f64
  %bytes = memref.alloca() {alignment = 8} : memref<16xi8>
  %F = memref.view %bytes[%c8][] : memref<16xi8> to memref<1xf64>
  %I = memref.view %bytes[%c8][] : memref<16xi8> to memref<i64>
  affine.store %x, %F[0] : memref<1xf64>
  %r = affine.load %I[] : memref<i64>
  return %r : i64
}

// EXPECT: 1680
func.func @a_global_is_one_buffer() -> i64 {
  %two = arith.constant 2 : i64
  %A = memref.get_global @counter : memref<i64>
  %B = memref.get_global @counter : memref<i64>
  %old = memref.atomic_rmw addi %two, %A[] : (i64, memref<i64>) -> i64
  %new = memref.load %B[] : memref<i64>
  %r = arith.muli %old, %new : i64
  return %r : i64
}

// EXPECT: 16776916
func.func @elements_that_numpy_lacks() -> i64 {
  %v = arith.constant dense<[100, -3]> : vector<2xi24>
  %A = memref.alloca() : memref<3xvector<2xi24>>
  affine.store %v, %A[1] : memref<3xvector<2xi24>>
  %w = affine.load %A[1] : memref<3xvector<2xi24>>
  %p = vector.reduction <mul>, %w : vector<2xi24> into i24
  %r = arith.extui %p : i24 to i64
  return %r : i64
}
