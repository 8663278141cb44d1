// Each public function returns the number above it.

memref.global "private" @table : memref<3x4xi64> = dense<[[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12]]>
memref.global "private" @line : memref<6xi64> = dense<[10, 20, 30, 40, 50, 60]>

// The lanes as the digits of a number in base 100.
func.func private @digits(%v: vector<4xi64>) -> i64 {
  %weights = arith.constant dense<[1000000, 10000, 100, 1]> : vector<4xi64>
  %terms = arith.muli %v, %weights : vector<4xi64>
  %r = vector.reduction <add>, %terms : vector<4xi64> into i64
  return %r : i64
}

// EXPECT: 9030902
func.func @lanes_moved_about() -> i64 {
  %c2 = arith.constant 2 : index
  %nine = arith.constant 9 : i64
  %steps = vector.step : vector<4xindex>
  %a = arith.index_cast %steps : vector<4xindex> to vector<4xi64>
  %x = vector.extract %a[%c2] : i64 from vector<4xi64>
  %b = vector.from_elements %nine, %x : vector<2xi64>
  %c = vector.shuffle %a, %b [4, 3, 0, 5] : vector<4xi64>, vector<2xi64>
  %d = vector.insert %nine, %c[2] : i64 into vector<4xi64>
  %r = func.call @digits(%d) : (vector<4xi64>) -> i64
  return %r : i64
}

// EXPECT: 1070208
func.func @two_axes() -> i64 {
  %a = arith.constant dense<[1, 2]> : vector<2xi64>
  %b = arith.constant dense<[7, 8]> : vector<2xi64>
  %m = vector.broadcast %a : vector<2xi64> to vector<2x2xi64>
  %n = vector.insert %b, %m[1] : vector<2xi64> into vector<2x2xi64>
  %t = vector.transpose %n, [1, 0] : vector<2x2xi64> to vector<2x2xi64>
  %v = vector.shape_cast %t : vector<2x2xi64> to vector<4xi64>
  %r = func.call @digits(%v) : (vector<4xi64>) -> i64
  return %r : i64
}

// EXPECT: 7600707
func.func @masked_lanes_may_lie_outside() -> i64 {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %A = memref.get_global @line : memref<6xi64>
  %other = arith.constant dense<7> : vector<4xi64>
  %two = vector.create_mask %c2 : vector<4xi1>
  %one = vector.constant_mask [1] : vector<4xi1>
  vector.maskedstore %A[%c4], %one, %other : memref<6xi64>, vector<4xi1>, vector<4xi64>
  %v = vector.maskedload %A[%c4], %two, %other : memref<6xi64>, vector<4xi1>, vector<4xi64> into vector<4xi64>
  %r = func.call @digits(%v) : (vector<4xi64>) -> i64
  return %r : i64
}

// EXPECT: 50303050
func.func @gather_and_scatter() -> i64 {
  %c1 = arith.constant 1 : index
  %A = memref.get_global @line : memref<6xi64>
  %at = arith.constant dense<[3, 0, 99, 1]> : vector<4xi32>
  %to = arith.constant dense<[0, 2, 99, 2]> : vector<4xi32>
  %mask = arith.constant dense<[true, true, false, true]> : vector<4xi1>
  %other = arith.constant dense<7> : vector<4xi64>
  %v = vector.gather %A[%c1][%at], %mask, %other : memref<6xi64>, vector<4xi32>, vector<4xi1>, vector<4xi64> into vector<4xi64>
  vector.scatter %A[%c1][%to], %mask, %v : memref<6xi64>, vector<4xi32>, vector<4xi1>, vector<4xi64>
  %w = vector.load %A[%c1] : memref<6xi64>, vector<4xi64>
  %r = func.call @digits(%w) : (vector<4xi64>) -> i64
  return %r : i64
}

// EXPECT: 7111582
func.func @transfers_pad_and_clip() -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant 77 : i64
  %A = memref.get_global @table : memref<3x4xi64>
  %column = vector.transfer_read %A[%c0, %c1], %pad {permutation_map = affine_map<(i, j) -> (i)>} : memref<3x4xi64>, vector<4xi64>
  vector.transfer_write %column, %A[%c1, %c1] : vector<4xi64>, memref<3x4xi64>
  %row = vector.transfer_read %A[%c1, %c1], %pad : memref<3x4xi64>, vector<4xi64>
  %same = vector.transfer_read %A[%c1, %c0], %pad {in_bounds = [true], permutation_map = affine_map<(i, j) -> (0)>} : memref<3x4xi64>, vector<4xi64>
  %v = arith.addi %row, %same : vector<4xi64>
  %r = func.call @digits(%v) : (vector<4xi64>) -> i64
  return %r : i64
}

// EXPECT: 1066947051
func.func @float_lanes_round_in_order() -> i64 {
  %start = arith.constant 0.1 : f32
  %a = arith.constant dense<[1.0e4, 0.3, -1.0e4, 0.7]> : vector<4xf32>
  %b = math.absf %a : vector<4xf32>
  %less = arith.cmpf olt, %a, %b : vector<4xf32>
  %c = arith.select %less, %a, %b : vector<4xi1>, vector<4xf32>
  %d = vector.fma %c, %b, %a : vector<4xf32>
  %sum = vector.reduction <add>, %d, %start : vector<4xf32> into f32
  %bits = arith.bitcast %sum : f32 to i32
  %r = arith.extui %bits : i32 to i64
  return %r : i64
}

// EXPECT: 30400808
func.func @slices_and_interleaving() -> i64 {
  %m = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : vector<2x4xi64>
  %p = arith.constant dense<[30, 40]> : vector<2xi64>
  %n = vector.insert_strided_slice %p, %m {offsets = [1, 1], strides = [1]} : vector<2xi64> into vector<2x4xi64>
  %row = vector.extract %n[1] : vector<4xi64> from vector<2x4xi64>
  %even, %odd = vector.deinterleave %row : vector<4xi64> -> vector<2xi64>
  %mid = vector.extract_strided_slice %row {offsets = [2], sizes = [2], strides = [1]} : vector<4xi64> to vector<2xi64>
  %v = vector.interleave %odd, %mid : vector<2xi64> -> vector<4xi64>
  %r = func.call @digits(%v) : (vector<4xi64>) -> i64
  return %r : i64
}

// EXPECT: 2020440
func.func @compress_then_expand() -> i64 {
  %c1 = arith.constant 1 : index
  %A = memref.get_global @line : memref<6xi64>
  %v = arith.constant dense<[1, 2, 3, 4]> : vector<4xi64>
  %two = arith.constant dense<[false, true, false, true]> : vector<4xi1>
  %three = arith.constant dense<[true, false, true, true]> : vector<4xi1>
  vector.compressstore %A[%c1], %two, %v : memref<6xi64>, vector<4xi1>, vector<4xi64>
  %w = vector.expandload %A[%c1], %three, %v : memref<6xi64>, vector<4xi1>, vector<4xi64> into vector<4xi64>
  %r = func.call @digits(%w) : (vector<4xi64>) -> i64
  return %r : i64
}

// EXPECT: 4035444069969708800
func.func @outer_product_as_bits() -> i64 {
  %a = arith.constant dense<[1.5, -2.0]> : vector<2xf16>
  %b = arith.constant dense<[4.0, 0.25]> : vector<2xf16>
  %c = arith.constant dense<1.0> : vector<2x2xf16>
  %m = vector.outerproduct %a, %b, %c : vector<2xf16>, vector<2xf16>
  %v = vector.shape_cast %m : vector<2x2xf16> to vector<4xf16>
  %bits = vector.bitcast %v : vector<4xf16> to vector<1xi64>
  %r = vector.extract %bits[0] : i64 from vector<1xi64>
  return %r : i64
}
