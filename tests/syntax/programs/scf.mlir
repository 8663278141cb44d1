func.func @sequential(%n: index, %k: i16, %c: i1, %x: f32) -> f32 {
  scf.for unsigned %i = %k to %k step %k : i16 {} {note}
  %r:2 = scf.for %i = %n to %n step %n iter_args(%a = %x, %b = %n) -> (f32, index) {
    scf.if %c {} {rare}
    %y = scf.if %c -> f32 {
      scf.yield %a : f32
    } else {
      scf.yield %x : f32
    }
    scf.yield %y, %i : f32, index
  }
  %w = scf.while (%a = %r#1) : (index) -> f32 {
    scf.condition(%c) {note} %x : f32
  } do {
  ^body(%b: f32):
    scf.yield %n : index
  } attributes {slow}
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  %e = scf.execute_region -> f32 no_inline {
    cf.br ^next(%w : f32)
  ^next(%v: f32):
    scf.yield %v : f32
  }
  %s = scf.index_switch %n {note} -> f32
  case -1 { scf.yield %e : f32 }
  case 4 { scf.yield %x : f32 }
  default { scf.yield %w : f32 }
  return %s : f32
}

func.func @parallel(%n: index, %x: f32, %t: tensor<4xf32>) {
  scf.parallel (%i) = (%n) to (%n) step (%n) {}
  %r:2 = scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) init (%x, %n) -> (f32, index) {
    scf.reduce(%x, %i : f32, index) {
    ^bb0(%a: f32, %b: f32):
      scf.reduce.return %a : f32
    }, {
    ^bb0(%a: index, %b: index):
      scf.reduce.return %b : index
    }
  }
  scf.forall (%i, %j) in (%n, 4) {}
  %u = scf.forall (%i) = (1) to (%n) step (2) shared_outs(%shared = %t) -> tensor<4xf32> {
    scf.forall.in_parallel {}
  } {note}
  return
}
