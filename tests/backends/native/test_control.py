import numpy as np
import pytest
from agreement import Both
from oracles import shared_files

import loopwright as lw

LARGEST = 2**63 - 1


def test_affine_division_rounds_down_for_any_sign():
    results = [f"d0 {op} {by}" for op in ("floordiv", "ceildiv", "mod") for by in (1, 8, 7, "s0")]
    lines = [
        f"%{i} = affine.apply affine_map<(d0)[s0] -> ({r})>(%x)[%y]" for i, r in enumerate(results)
    ]
    names, types = ", ".join(f"%{i}" for i in range(12)), ", ".join(["index"] * 12)
    f = Both(f"""func.func @f(%x: index, %y: index) -> ({types}) {{
      {" ".join(lines)}
      return {names} : {types}
    }}""")
    for x in (0, 1, -1, 7, -7, -8, 57, LARGEST, -LARGEST - 1):
        assert f(x, 3)[2] == x // 7
        assert f(x, -3)[11] == x % -3
    assert "division by zero" in f(5, 0)


@pytest.mark.parametrize("signedness", ["", "unsigned"])
def test_a_loop_ends_even_if_its_last_step_overflows(signedness):
    f = Both(f"""func.func @f(%lower: i8, %upper: i8, %step: i8) -> (i32, i8) {{
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %r:2 = scf.for {signedness} %i = %lower to %upper step %step
          iter_args(%count = %zero, %last = %lower) -> (i32, i8) : i8 {{
        %more = arith.addi %count, %one : i32
        scf.yield %more, %i : i32, i8
      }}
      return %r#0, %r#1 : i32, i8
    }}""")
    for bounds in [(-128, 127, 1), (-128, 127, 100), (100, -1, 90), (5, 5, 1), (0, 9, -1)]:
        f(*bounds)
    assert f(120, 127, 5) == [2, 125]
    assert "step must be positive" in f(0, 9, 0)


def test_branches_carry_values_and_memrefs():
    f = Both("""func.func @f(%n: i32, %A: memref<?xi32>, %B: memref<?xi32>) -> i32 {
      %c0 = arith.constant 0 : index
      %one = arith.constant 1 : i32
      cf.br ^loop(%n, %A, %B : i32, memref<?xi32>, memref<?xi32>)
    ^done(%r: i32):
      %s = arith.addi %r, %less : i32
      return %s : i32
    ^loop(%k: i32, %X: memref<?xi32>, %Y: memref<?xi32>):
      memref.store %k, %X[%c0] : memref<?xi32>
      %less = arith.subi %k, %one : i32
      cf.switch %k : i32, [
        default: ^loop(%less, %Y, %X : i32, memref<?xi32>, memref<?xi32>),
        0: ^done(%one : i32),
        7: ^done(%n : i32)
      ]
    }""")
    assert f(3, np.zeros(1, np.int32), np.zeros(2, np.int32))[0] == 0
    assert f(9, np.zeros(1, np.int32), np.zeros(2, np.int32))[0] == 15


def test_structured_choices_and_while_loops():
    f = Both("""func.func @f(%n: index) -> (index, index) {
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c3 = arith.constant 3 : index
      %r:2 = scf.while (%x = %n, %steps = %c1) : (index, index) -> (index, index) {
        %goes_on = arith.cmpi sgt, %x, %c1 : index
        scf.condition(%goes_on) %x, %steps : index, index
      } do {
      ^bb0(%x: index, %steps: index):
        %parity = arith.remui %x, %c2 : index
        %next = scf.index_switch %parity -> index
        case 0 {
          %half = arith.divui %x, %c2 : index
          scf.yield %half : index
        }
        default {
          %triple = arith.muli %x, %c3 : index
          %odd = arith.addi %triple, %c1 : index
          scf.yield %odd : index
        }
        %more = scf.execute_region -> index {
          %sum = arith.addi %steps, %c1 : index
          scf.yield %sum : index
        }
        scf.yield %next, %more : index, index
      }
      %positive = arith.cmpi sgt, %r#0, %r#1 : index
      %ok = arith.cmpi sge, %n, %c1 : index
      cf.assert %ok, "n is \\22small\\22"
      return %r#0, %r#1 : index, index
    }""")
    assert f(27) == [1, 112]
    assert 'assertion failed: n is "small"' in f(0)


def test_parallel_reductions_run_in_row_major_order():
    f = Both("""func.func @f(%A: memref<5x7xf32>) -> (f32, f32, f32) {
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %c5 = arith.constant 5 : index
      %sum, %most = affine.parallel (%i, %j) = (0, 1) to (5, 7) step (1, 2)
          reduce ("addf", "maximumf") -> (f32, f32) {
        %x = affine.load %A[%i, %j] : memref<5x7xf32>
        affine.yield %x, %x : f32, f32
      }
      %less = scf.parallel (%i, %j) = (%c0, %c0) to (%c5, %c5) step (%c2, %c2) init (%sum) -> f32 {
        %x = memref.load %A[%i, %j] : memref<5x7xf32>
        scf.reduce(%x : f32) {
        ^bb0(%a: f32, %b: f32):
          %d = arith.subf %a, %b : f32
          scf.reduce.return %d : f32
        }
      }
      return %sum, %most, %less : f32, f32, f32
    }""")
    a = np.random.default_rng(0).normal(size=(5, 7)).astype(np.float32)
    assert f(a)[1] == a[:, 1::2].max()


def test_recursion_has_a_limit():
    f = Both("""func.func @f(%n: i64) -> i64 {
      %one = arith.constant 1 : i64
      %frame = memref.alloca() : memref<4000xi64>
      affine.store %n, %frame[3999] : memref<4000xi64>
      %is_last = arith.cmpi slt, %n, %one : i64
      %r = scf.if %is_last -> i64 {
        scf.yield %n : i64
      } else {
        %less = arith.subi %n, %one : i64
        %rest = func.call @f(%less) : (i64) -> i64
        %own = affine.load %frame[3999] : memref<4000xi64>
        %sum = arith.addi %rest, %own : i64
        scf.yield %sum : i64
      }
      return %r : i64
    }""")
    assert f(1000) == [500500]
    assert "nested more than 1000 deep" in f(1001)


CALLER = """func.func private @NAME(f64) -> f64
func.func @f(%x: f64) -> f64 {
  %y = func.call @NAME(%x) : (f64) -> f64
  return %y : f64
}"""


def test_a_declared_function_of_libm_can_be_called():
    assert Both(CALLER.replace("NAME", "cbrt"))(8.0) == [2.0]


def test_no_other_declared_function_can():
    with pytest.raises(lw.ExecutionError, match=r"3:\d+: error: cannot call @exit"):
        lw.compile(CALLER.replace("NAME", "exit"))


def test_a_function_may_have_any_name():
    text = 'func.func @"exp \\22\\0A%"(%x: f64) -> f64 { %y = math.exp %x : f64 return %y : f64 }'
    assert lw.compile(text)(0.0) == 1.0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('"other.op"() : () -> ()', "cannot run 'other.op'"),
        ("%0 = arith.constant dense<0> : tensor<2xi32>", "cannot compile 'arith.constant'"),
        ("%0 = memref.alloc() : memref<2xf80>", "cannot compile 'memref.alloc'"),
        ("%0 = arith.constant 0 : i200", "integers of up to 128 bits"),
        ("%0 = arith.constant dense<0> : vector<99999xi8>", "at most 4096 lanes"),
    ],
)
def test_what_cannot_be_compiled_is_a_located_error(line, message):
    with pytest.raises(lw.ExecutionError, match=rf"<input>:2:\d+: error: .*{message}"):
        lw.compile(f"func.func @f() {{\n{line}\nreturn }}", optimize=False)


def test_functions_that_the_entry_does_not_reach_are_ignored():
    text = """func.func @other() { "other.op"() : () -> () return }
    func.func @main() -> i1 { %t = arith.constant true return %t : i1 }"""
    assert lw.compile(text)() == 1


@pytest.mark.parametrize("path", shared_files("traps")[::8])
def test_whole_programs_agree_with_the_interpreter(path):
    assert isinstance(Both(path.read_text(), "main")(), list)
