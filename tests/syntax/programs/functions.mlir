module @outer attributes {x.target = "cpu"} {
  func.func private @declared(i32 {x.pinned}, f32) -> (f32 {x.unit = "m"})
  func.func nested @"odd name"(%f: (i32) -> i32) -> ((i32) -> i32) attributes {no_inline, note = 1} {
    return %f : (i32) -> i32
  }
  func.func @calls(%i: i32 loc("i"), %x: f32) -> (f32, f32) {
    %y = call @declared(%i, %x) {no_inline, hot} : (i32, f32) -> f32
    %f = constant @declared : (i32, f32) -> f32
    %z = func.call_indirect %f(%i, %y) : (i32, f32) -> f32
    %p, %q = builtin.unrealized_conversion_cast %y, %z : f32, f32 to i32, i64 {why}
    %poison = ub.poison : vector<4xf32>
    %undef = llvm.mlir.undef {note} : f64
    return {last} %y, %z : f32, f32
  }
  func.func @branches(%c: i1, %n: i8) -> i8 {
    cf.assert %c, "must \"hold\""
    cf.cond_br %c weights([3, 1]), ^define, ^exit(%n : i8)
  ^use:
    cf.switch %n : i8, [default: ^exit(%later : i8), 3: ^define, 7: ^exit(%n : i8), 9: ^never]
  ^define:
    %later = arith.addi %n, %n : i8
    cf.br ^use {cold}
  ^never:
    ub.unreachable
  ^unreached:
    cf.switch %later : i8, [default: ^never]
  ^exit(%result: i8):
    return %result : i8
  }
  module {}
}
