// Each public function returns the number above it.

// EXPECT: 1088
func.func @triangle_with_step_and_carried_values() -> i64 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %r:2 = affine.for %i = -3 to 11 step 2 iter_args(%a = %zero, %b = %one) -> (index, index) {
    %s = affine.for %j = max affine_map<(i) -> (i - 4, 0)>(%i) to min affine_map<(i) -> (i + 1, 8)>(%i) iter_args(%t = %a) -> index {
      %u = arith.addi %t, %j : index
      affine.yield %u : index
    }
    affine.yield %b, %s : index, index
  }
  %p = arith.muli %r#0, %r#1 : index
  %n = arith.index_cast %p : index to i64
  return %n : i64
}

// EXPECT: -40212
func.func @divisions_round_toward_minus_infinity() -> i64 {
  %x = arith.constant -17 : index
  %k = arith.constant 5 : index
  %a = affine.apply affine_map<(x)[k] -> ((x floordiv k) * 10000 + (x ceildiv 5) * 100 + x mod k)>(%x)[%k]
  %b = affine.min affine_map<(x)[k] -> (x * k, k)>(%x)[%k]
  %c = affine.max affine_map<(a, b) -> (a - b, a)>(%a, %b)
  %n = arith.index_cast %c : index to i64
  return %n : i64
}

// EXPECT: 4764
func.func @conditions() -> i64 {
  %zero = arith.constant 0 : i64
  %r = affine.for %i = 0 to 20 iter_args(%sum = %zero) -> i64 {
    %x = arith.index_cast %i : index to i64
    %s = affine.if affine_set<(i) : (i mod 3 == 0, i - 4 >= 0)>(%i) -> i64 {
      %t = arith.addi %sum, %x : i64
      affine.yield %t : i64
    } else {
      %t = arith.addi %sum, %sum : i64
      affine.yield %t : i64
    }
    affine.yield %s : i64
  }
  return %r : i64
}

// EXPECT: 674
func.func @parallel_reductions() -> i64 {
  %r:3 = affine.parallel (%i, %j) = (1, max(0, 2)) to (min(4, 9), 7) step (1, 2) reduce ("addi", "ori", "mulf") -> (i64, i64, f64) {
    %k = affine.apply affine_map<(i, j) -> (i * 3 - j - 20)>(%i, %j)
    %x = arith.index_cast %k : index to i64
    %f = arith.constant 2.0 : f64
    affine.yield %x, %x, %f : i64, i64, f64
  }
  %p = arith.muli %r#0, %r#1 : i64
  %q = arith.fptosi %r#2 : f64 to i64
  %n = arith.addi %p, %q : i64
  return %n : i64
}

// EXPECT: 2935
func.func @delinearize_then_linearize() -> i64 {
  %x = arith.constant 1234 : index
  %k = arith.constant 7 : index
  %d:3 = affine.delinearize_index %x into (%k, 5) : index, index, index
  %y = affine.linearize_index [%d#2, %d#1, %d#0] by (5, %k, 100) : index
  %n = arith.index_cast %y : index to i64
  return %n : i64
}

// EXPECT: 320
func.func @vector_accesses() -> i64 {
  %A = memref.alloca() : memref<2x6xi64>
  %v = arith.constant dense<[1, 20, 300, 4000]> : vector<4xi64>
  affine.for %i = 0 to 2 {
    affine.vector_store %v, %A[%i, %i + 1] : memref<2x6xi64>, vector<4xi64>
  }
  %w = affine.vector_load %A[1, 3] : memref<2x6xi64>, vector<2xi64>
  %n = vector.reduction <add>, %w : vector<2xi64> into i64
  return %n : i64
}
