// Each public function returns the number above it.

func.func private @fibonacci(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %small = arith.cmpi sle, %n, %one : i64
  cf.cond_br %small, ^done(%n : i64), ^recur
^recur:
  %a = arith.subi %n, %one : i64
  %b = arith.subi %a, %one : i64
  %x = func.call @fibonacci(%a) : (i64) -> i64
  %y = func.call @fibonacci(%b) : (i64) -> i64
  %sum = arith.addi %x, %y : i64
  cf.br ^done(%sum : i64)
^done(%r: i64):
  return %r : i64
}

// EXPECT: 144
func.func @recursion() -> i64 {
  %n = arith.constant 12 : i64
  %r = func.call @fibonacci(%n) : (i64) -> i64
  return %r : i64
}

// EXPECT: -1
func.func @branches_pass_arguments_all_at_once() -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %ten = arith.constant 10 : i64
  cf.br ^loop(%zero, %one, %ten : i64, i64, i64)
^loop(%i: i64, %a: i64, %b: i64):
  %next = arith.addi %i, %one : i64
  %more = arith.addi %a, %ten : i64
  cf.switch %i : i64, [
    default: ^loop(%next, %b, %a : i64, i64, i64),
    2: ^loop(%next, %b, %more : i64, i64, i64),
    5: ^done
  ]
^done:
  %r = arith.subi %a, %b : i64
  return %r : i64
}

// EXPECT: 111
func.func @collatz_steps() -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %three = arith.constant 3 : i64
  %start = arith.constant 27 : i64
  %r:2 = scf.while (%x = %start, %n = %zero) : (i64, i64) -> (i64, i64) {
    %go = arith.cmpi ne, %x, %one : i64
    scf.condition(%go) %x, %n : i64, i64
  } do {
  ^bb0(%x: i64, %n: i64):
    %odd = arith.trunci %x : i64 to i1
    %y = scf.if %odd -> i64 {
      %t = arith.muli %x, %three : i64
      %u = arith.addi %t, %one : i64
      scf.yield %u : i64
    } else {
      %t = arith.shrui %x, %one : i64
      scf.yield %t : i64
    }
    %m = arith.addi %n, %one : i64
    scf.yield %y, %m : i64, i64
  }
  return %r#1 : i64
}

// EXPECT: -121
func.func @unsigned_loop_crosses_the_sign_bit() -> i64 {
  %zero = arith.constant 0 : i64
  %low = arith.constant 120 : i8
  %high = arith.constant 140 : i8
  %step = arith.constant 3 : i8
  %r = scf.for unsigned %i = %low to %high step %step iter_args(%sum = %zero) -> i64 : i8 {
    %x = arith.extsi %i : i8 to i64
    %s = arith.addi %sum, %x : i64
    scf.yield %s : i64
  }
  return %r : i64
}

// EXPECT: 76
func.func @parallel_loop_of_switches() -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %init = arith.constant 7 : i64
  %r = scf.parallel (%i, %j) = (%c0, %c1) to (%c4, %c4) step (%c1, %c1) init (%init) -> i64 {
    %x = scf.index_switch %i -> i64
    case 2 {
      %t = arith.index_cast %j : index to i64
      scf.yield %t : i64
    }
    default {
      %t = scf.execute_region -> i64 {
        cf.br ^next(%init : i64)
      ^next(%u: i64):
        scf.yield %u : i64
      }
      scf.yield %t : i64
    }
    scf.reduce(%x : i64) {
    ^bb0(%a: i64, %b: i64):
      %s = arith.addi %a, %b : i64
      scf.reduce.return %s : i64
    }
  }
  return %r : i64
}

// EXPECT: 6
func.func @forall() -> i64 {
  %c3 = arith.constant 3 : index
  %A = memref.alloca() : memref<4x4xindex>
  scf.forall (%i, %j) = (1, 0) to (4, 4) step (2, %c3) {
    %x = arith.addi %i, %j : index
    memref.store %x, %A[%i, %j] : memref<4x4xindex>
  }
  %r = memref.load %A[%c3, %c3] : memref<4x4xindex>
  %n = arith.index_cast %r : index to i64
  return %n : i64
}

func.func private @expf(f32) -> f32

// EXPECT: 22026
func.func @a_call_into_libm_through_a_value() -> i64 {
  %x = arith.constant 10.0 : f32
  %f = func.constant @expf : (f32) -> f32
  %y = func.call_indirect %f(%x) : (f32) -> f32
  %r = arith.fptosi %y : f32 to i64
  return %r : i64
}
