// Buffers that trade places through iter_args.
%r:2 = affine.for %t = 0 to %m iter_args(%from = %x, %to = %y) -> (!R, !R) {
  affine.for %i = 1 to %n {
    %a = affine.load %from[%i - 1] : !R
    %b = affine.load %to[%i] : !R
    %c = arith.subf %a, %b : f64
    affine.store %c, %to[%i] : !R
  }
  affine.yield %to, %from : !R, !R
}
affine.for %i = 0 to %n {
  %a = affine.load %r#0[%i + 1] : !R
  affine.store %a, %x[%i] : !R
}
affine.for %i = 0 to %n {
  %a = affine.load %x[%i + 1] : !R
  affine.store %a, %y[%i] : !R
}
// -----
// A memref that is chosen at run time.
%less = arith.cmpi slt, %n, %m : index
%S = arith.select %less, %A, %B : !M
affine.for %i = 1 to %n {
  affine.for %j = 0 to %m {
    %a = affine.load %S[%i - 1, %j + 1] : !M
    %k = affine.load %S[1, 1] : !M
    %c = arith.subf %a, %k : f64
    affine.store %c, %A[%i, %j] : !M
    affine.store %a, %C[%j, %i] : !M
  }
}
// -----
// A callee that writes its argument and a global.
%g = memref.get_global @g : memref<4xf64>
affine.for %i = 0 to %n {
  affine.for %j = 0 to %m {
    %a = affine.load %g[0] : memref<4xf64>
    %b = affine.load %x[2] : !R
    func.call @bump(%x) : (!R) -> ()
    %c = arith.subf %a, %b : f64
    affine.store %c, %A[%i, %j] : !M
  }
}
// -----
// A subscript that is carried, and one that is loaded.
%last = affine.for %i = 0 to %n iter_args(%k = %c0) -> index {
  %inner = affine.for %j = 0 to %m iter_args(%p = %k) -> index {
    %a = memref.load %x[%p] : !R
    %b = affine.load %A[%i, %j] : !M
    %c = arith.subf %b, %a : f64
    %q = arith.addi %p, %j : index
    %next = arith.remui %q, %c3 : index
    memref.store %c, %x[%next] : !R
    affine.store %c, %B[%j, %i] : !M
    affine.yield %next : index
  }
  affine.yield %inner : index
}
memref.store %one, %y[%last] : !R
// -----
// A division and a load that are safe only under their condition, or in a loop that runs.
%far = arith.muli %n, %m : index
affine.for %i = 0 to %m {
  affine.for %j = 0 to %n {
    %q = arith.divsi %c3, %n : index
    %ok = arith.cmpi ult, %far, %c3 : index
    scf.if %ok {
      %a = memref.load %x[%far] : !R
      affine.store %a, %A[%i, %j] : !M
    }
    %b = memref.load %y[%q] : !R
    affine.store %b, %B[%j, %i] : !M
  }
}
// -----
// An invariant store and load, out of range where the loop is empty.
affine.for %i = 0 to %m {
  affine.for %j = 0 to %n {
    %a = affine.load %x[symbol(%n) - 1] : !R
    %b = affine.load %A[%i, %j] : !M
    %c = arith.subf %b, %a : f64
    affine.store %c, %x[symbol(%n) - 1] : !R
    affine.store %one, %y[symbol(%m) - 1] : !R
  }
}
// -----
// A step that is zero where the loop around is empty.
scf.for %i = %c0 to %n step %c1 {
  scf.for %j = %c0 to %m step %n {
    %a = memref.load %A[%i, %j] : !M
    %b = arith.subf %a, %one : f64
    memref.store %b, %B[%j, %i] : !M
  }
}
// -----
// Scratch arrays in the body, which start as zeros each time.
affine.for %i = 0 to %n {
  %t = memref.alloc() : memref<4xf64>
  %s = memref.alloca() : memref<f64>
  affine.for %j = 0 to %m {
    %a = affine.load %A[%i, %j] : !M
    %old = affine.load %t[%j mod 4] : memref<4xf64>
    %new = arith.subf %a, %old : f64
    affine.store %new, %t[%j mod 4] : memref<4xf64>
    %u = affine.load %s[] : memref<f64>
    %v = arith.subf %new, %u : f64
    affine.store %v, %s[] : memref<f64>
  }
  affine.for %j = 0 to 4 {
    %b = affine.load %t[3 - %j] : memref<4xf64>
    %u = affine.load %s[] : memref<f64>
    %c = arith.addf %b, %u : f64
    affine.store %c, %B[%i, %j] : !M
  }
  memref.dealloc %t : memref<4xf64>
}
// -----
// A scalar variable of each iteration, which is read before it is written.
affine.for %i = 0 to %n {
  affine.for %j = 0 to %m {
    %s = memref.alloca() : memref<f64>
    %a = affine.load %A[%i, %j] : !M
    %is = arith.cmpf olt, %a, %zero : f64
    scf.if %is {
      affine.store %a, %s[] : memref<f64>
    }
    %b = affine.load %s[] : memref<f64>
    affine.store %b, %B[%i, %j] : !M
  }
}
// -----
// Vector accesses that overlap scalar ones.
affine.for %i = 0 to %n {
  affine.for %j = 0 to %m {
    %v = affine.vector_load %A[%i, %j] : !M, vector<2xf64>
    %k = affine.load %x[1] : !R
    %w = arith.negf %v : vector<2xf64>
    affine.vector_store %w, %A[%i + 1, %j + 1] : !M, vector<2xf64>
    affine.vector_store %w, %x[0] : !R, vector<2xf64>
    affine.store %k, %B[%i, %j] : !M
  }
}
affine.for %i = 0 to %n {
  affine.for %j = 0 to %m {
    %a = affine.load %A[%i + 1, %j + 1] : !M
    affine.store %a, %C[%i, %j] : !M
  }
}
// -----
// One buffer under three shapes.
%flat = memref.collapse_shape %A [[0, 1]] : !M into memref<576xf64>
%T = memref.transpose %A (i, j) -> (j, i) : !M to memref<24x24xf64, strided<[1, 24]>>
affine.for %i = 0 to %n {
  affine.for %j = 0 to %m {
    %a = affine.load %flat[%i * 23 + %j] : memref<576xf64>
    %b = arith.subf %one, %a : f64
    affine.store %b, %A[%i, %j] : !M
  }
}
affine.for %i = 0 to %n {
  affine.for %j = 0 to %m {
    %a = affine.load %T[%i, %j] : memref<24x24xf64, strided<[1, 24]>>
    %b = affine.load %A[%i, %j] : !M
    %c = arith.subf %a, %b : f64
    affine.store %c, %B[%i, %j] : !M
  }
}
// -----
// A view that moves with the loop, and a copy between the loops.
affine.for %i = 0 to %n {
  %row = memref.subview %A[%i, 0] [1, 24] [1, 1] : !M to memref<24xf64, strided<[1], offset: ?>>
  affine.for %j = 0 to %m {
    %a = affine.load %A[%j, %i] : !M
    %b = affine.load %x[%j] : !R
    %c = arith.subf %a, %b : f64
    affine.store %c, %row[%j] : memref<24xf64, strided<[1], offset: ?>>
  }
  memref.copy %row, %x : memref<24xf64, strided<[1], offset: ?>> to !R
  affine.for %j = 0 to %m {
    %a = affine.load %x[%j] : !R
    affine.store %a, %B[%i, %j] : !M
  }
}
// -----
// Conditions with results, with an equality and a remainder, under negative bounds.
%sum = affine.for %i = -3 to %n step 2 iter_args(%s = %zero) -> f64 {
  %inner = affine.for %j = -2 to %m iter_args(%p = %s) -> f64 {
    %v = affine.if affine_set<(i, j) : ((i + j) mod 3 == 0, i - 1 >= 0)>(%i, %j) -> f64 {
      %a = affine.load %A[%i, %j + 2] : !M
      affine.yield %a : f64
    } else {
      affine.store %p, %B[%i + 3, %j floordiv 2 + 1] : !M
      affine.yield %one : f64
    }
    %next = arith.subf %v, %p : f64
    affine.yield %next : f64
  }
  affine.yield %inner : f64
}
affine.store %sum, %x[0] : !R
// -----
// Loops in a parallel loop, which fill parts of the same rows.
affine.parallel (%p) = (1) to (5) step (2) {
  affine.for %i = 0 to %n {
    affine.for %j = affine_map<(p) -> (p)>(%p) to %m step 4 {
      %a = affine.load %B[%i, %j] : !M
      affine.store %a, %A[%i, %j] : !M
    }
  }
}
// -----
// Loops in a while loop, and one in a loop.
%end = scf.while (%k = %c0) : (index) -> index {
  %more = arith.cmpi slt, %k, %c3 : index
  scf.condition(%more) %k : index
} do {
^bb0(%k: index):
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %m {
      %a = memref.load %A[%k, %j] : !M
      %r = scf.while (%v = %a) : (f64) -> f64 {
        %big = arith.cmpf olt, %v, %one : f64
        scf.condition(%big) %v : f64
      } do {
      ^bb0(%v: f64):
        %w = arith.addf %v, %one : f64
        scf.yield %w : f64
      }
      %d = arith.subf %a, %r : f64
      affine.store %d, %A[%i, %j] : !M
    }
  }
  %next = arith.addi %k, %c1 : index
  scf.yield %next : index
}
// -----
// Loops in a cycle of blocks.
cf.br ^head(%c0 : index)
^head(%k: index):
%first = affine.load %x[0] : !R
affine.for %i = 0 to %n {
  %a = affine.load %x[%i + symbol(%k)] : !R
  %b = arith.subf %a, %first : f64
  affine.store %b, %y[%i] : !R
}
affine.for %i = 0 to %n {
  affine.for %j = 0 to 3 {
    %a = affine.load %y[%i] : !R
    affine.store %a, %x[%i + %j] : !R
  }
}
%next = arith.addi %k, %c1 : index
%more = arith.cmpi slt, %next, %c3 : index
cf.cond_br %more, ^head(%next : index), ^exit
^exit:
// -----
// Integer reductions that are not quite: read on the way, subtracted from, doubled, or narrow.
%i1 = arith.constant 1 : i8
%true = arith.constant true
%r:5 = affine.for %i = 0 to %n iter_args(%a = %i1, %b = %i1, %c = %i1, %d = %i1, %e = %true) -> (i8, i8, i8, i8, i1) {
  %v = arith.index_cast %i : index to i8
  %w = affine.for %j = 0 to %m iter_args(%p = %d) -> i8 {
    %u = arith.index_cast %j : index to i8
    %q = arith.addi %p, %u : i8
    affine.yield %q : i8
  }
  %a2 = arith.addi %a, %v : i8
  %b2 = arith.subi %v, %b : i8
  %c2 = arith.addi %c, %c : i8
  %odd = arith.trunci %v : i8 to i1
  %e2 = arith.xori %e, %odd : i1
  %f = arith.sitofp %a2 : i8 to f64
  affine.store %f, %x[%i] : !R
  affine.yield %a2, %b2, %c2, %w, %e2 : i8, i8, i8, i8, i1
}
%s1 = arith.addi %r#0, %r#1 : i8
%s2 = arith.xori %r#2, %r#3 : i8
%s3 = arith.select %r#4, %s1, %s2 : i8
%s4 = arith.addi %s3, %s1 : i8
%s5 = arith.subi %s4, %s2 : i8
%out = arith.sitofp %s5 : i8 to f64
affine.store %out, %y[0] : !R
// -----
// Two reductions by different operators in one element, and one in two.
%t = memref.alloca() : memref<3xi32>
affine.for %i = 0 to %n {
  affine.for %j = 0 to %m {
    %k = affine.apply affine_map<(i, j) -> (i * 3 + j + 1)>(%i, %j)
    %v = arith.index_cast %k : index to i32
    %a = affine.load %t[0] : memref<3xi32>
    %b = arith.addi %a, %v : i32
    affine.store %b, %t[0] : memref<3xi32>
    %c = affine.load %t[0] : memref<3xi32>
    %d = arith.xori %c, %v : i32
    affine.store %d, %t[0] : memref<3xi32>
  }
}
affine.for %i = 0 to %n {
  affine.for %j = 0 to %m {
    %v = arith.index_cast %j : index to i32
    %a = affine.load %t[1] : memref<3xi32>
    %b = arith.addi %a, %v : i32
    affine.store %b, %t[1] : memref<3xi32>
    affine.store %a, %t[2] : memref<3xi32>
  }
}
affine.for %i = 0 to 3 {
  %a = affine.load %t[%i] : memref<3xi32>
  %f = arith.sitofp %a : i32 to f64
  affine.store %f, %y[%i] : !R
}
// -----
// A buffer of run-time size, of which a producer fills a part that the consumer reads beyond.
%size = affine.max affine_map<()[n] -> (n + 2, 2)>()[%n]
%t = memref.alloc(%size) : memref<?xf64>
affine.for %t0 = 0 to 2 {
  affine.for %i = 0 to %n step 2 {
    %a = affine.load %A[%t0, %i] : !M
    affine.store %a, %t[%i + %t0] : memref<?xf64>
  }
  affine.for %i = 0 to %n {
    %a = affine.load %t[%i] : memref<?xf64>
    affine.store %a, %B[%t0, %i] : !M
  }
}
memref.dealloc %t : memref<?xf64>
// -----
// Bounds that are products, remainders and quotients.
affine.for %i = 0 to min affine_map<()[n, m] -> (n * m, 9)>()[%n, %m] {
  affine.for %j = affine_map<(i) -> (i mod 3)>(%i) to affine_map<(i)[m] -> ((m + i) ceildiv 2)>(%i)[%m] step 3 {
    %a = affine.load %A[%j, %i] : !M
    %b = arith.subf %one, %a : f64
    affine.store %b, %B[%i, %j] : !M
    affine.store %a, %x[%j] : !R
  }
}
// -----
// Narrow and unsigned loops that end near the limits of their type.
%lo = arith.constant 100 : i8
%hi = arith.constant 127 : i8
%top = arith.constant 255 : i8
%step = arith.constant 9 : i8
%n8 = arith.index_cast %n : index to i8
%cut = arith.addi %n8, %lo : i8
scf.for %i = %lo to %hi step %step : i8 {
  scf.for unsigned %j = %cut to %top step %step : i8 {
    %k = arith.index_castui %j : i8 to index
    %p = arith.remui %k, %c3 : index
    %a = memref.load %x[%p] : !R
    %f = arith.sitofp %i : i8 to f64
    %early = arith.cmpi sle, %i, %cut : i8
    %late = arith.cmpi ugt, %j, %hi : i8
    %g = arith.select %early, %f, %one : f64
    %b = arith.subf %g, %a : f64
    scf.if %late {
      memref.store %b, %x[%p] : !R
    }
  }
}
// -----
// An atomic update, and results that are just the variable, a constant or an outer value.
%r:3 = affine.for %i = 0 to %n iter_args(%a = %c3, %b = %zero, %c = %zero) -> (index, f64, f64) {
  %v = affine.load %y[%i] : !R
  affine.for %j = 0 to %m {
    %old = memref.atomic_rmw addf %v, %x[%c1] : (f64, !R) -> f64
    affine.store %old, %A[%i, %j] : !M
  }
  affine.store %c, %B[0, %i] : !M
  affine.yield %i, %one, %b : index, f64, f64
}
memref.store %r#1, %C[%r#0, %c0] : !M
memref.store %r#2, %C[%r#0, %c1] : !M
// -----
// A bound that an earlier loop computes, and a buffer that is freed between loops.
%t = memref.alloc() : !R
%count = affine.for %i = 0 to %n iter_args(%k = %c0) -> index {
  %a = affine.load %x[%i] : !R
  affine.store %a, %t[%i] : !R
  %next = arith.addi %k, %c1 : index
  affine.yield %next : index
}
affine.for %i = 0 to %count {
  %a = affine.load %t[%i] : !R
  affine.store %a, %y[%i] : !R
}
memref.dealloc %t : !R
affine.for %i = 0 to %m {
  %a = affine.load %y[%i] : !R
  affine.store %a, %A[%i, %i] : !M
}
// -----
// Rows of a stride of zero, which are all one row.
%same = memref.reinterpret_cast %x to offset: [0], sizes: [24, 24], strides: [0, 1] : !R to memref<24x24xf64, strided<[0, 1]>>
affine.for %i = 0 to %n {
  affine.for %j = 0 to %m {
    %a = affine.load %same[%i, %j + 1] : memref<24x24xf64, strided<[0, 1]>>
    %b = arith.subf %one, %a : f64
    affine.store %b, %same[%i, %j] : memref<24x24xf64, strided<[0, 1]>>
  }
}
// -----
// A subscript that wraps round in a narrow type.
affine.for %i = 0 to %n {
  affine.for %j = 0 to %m {
    %small = arith.index_cast %j : index to i2
    %k = arith.index_castui %small : i2 to index
    %a = memref.load %A[%i, %k] : !M
    %b = arith.subf %one, %a : f64
    memref.store %b, %A[%i, %k] : !M
    %c = affine.load %A[%i + 1, 0] : !M
    affine.store %c, %B[%i, %j] : !M
  }
}
// -----
// Conditions inside others that are the same.
affine.for %i = 0 to %n {
  affine.for %j = 0 to %m {
    affine.if affine_set<(i) : (i - 2 >= 0)>(%i) {
      affine.store %one, %x[%j] : !R
      affine.if affine_set<(i) : (i - 2 >= 0)>(%i) {
        affine.store %one, %A[%i, %j] : !M
      } else {
        affine.store %zero, %B[%i, %j] : !M
      }
    } else {
      affine.if affine_set<(i) : (i - 2 >= 0)>(%i) {
        affine.store %zero, %C[%i, %j] : !M
      }
    }
  }
}
