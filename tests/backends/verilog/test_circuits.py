"""Each kind of control flow, operator and failure, as a circuit that is linted and simulated."""

import re

import numpy as np
import pytest
from circuits import Simulated, integers, lint
from oracles import shared_files

from loopwright.backends.calling import DivisionError, SubscriptError
from loopwright.ir.diagnostics import LoopwrightError


@pytest.mark.parametrize("path", shared_files("pipelines"))
def test_each_shared_pipeline_simulates_at_its_best_interval(path):
    text = path.read_text()
    circuit = Simulated(text)
    assert circuit().cycles == circuit.cost.cycles
    best = int(re.search(r"II: (\d+)", text)[1])
    assert circuit.cost.pipelines[0].ii <= best


# Control flow

RANGE = """
func.func @f(%lo: {0}, %hi: {0}, %step: {0}) -> ({0}, i32) {{
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %r:2 = scf.for {1} %i = %lo to %hi step %step iter_args(%last = %step, %n = %zero)
      -> ({0}, i32) : {0} {{
    %m = arith.addi %n, %one : i32
    scf.yield %i, %m : {0}, i32
  }}
  return %r#0, %r#1 : {0}, i32
}}"""


@pytest.mark.parametrize("sign", ["", "unsigned"])
def test_a_loop_counts_over_any_range_without_wrapping_round(sign):
    circuit = Simulated(RANGE.format("i8", sign), 0, 1, 1)
    for range_ in (0, 0, 1), (5, 2, 1), (3, 4, 9), (-7, 8, 3), (100, 127, 20), (1, -1, 100):
        run = circuit(*range_)
        assert run.cycles == run.predicted
    assert "step must be positive" in str(circuit(0, 5, 0).error)


TRIANGLE = """
func.func @f(%A: memref<12x12xi32>) {
  affine.for %i = 0 to 12 {
    affine.for %j = affine_map<(i) -> (i)>(%i) to 11 step 2 {
      affine.if affine_set<(i, j) : (i + j - 6 >= 0)>(%i, %j) {
        affine.for %k = 2 to min affine_map<(i, j) -> (j, i + 3)>(%i, %j) {
          %a = affine.load %A[%i, %k] : memref<12x12xi32>
          %b = affine.load %A[%k, %j] : memref<12x12xi32>
          %c = arith.muli %a, %b : i32
          affine.store %c, %A[%i, %j] : memref<12x12xi32>
        }
      }
    }
  }
  return
}"""


def test_the_cycles_of_a_triangular_nest_with_branches_are_known_ahead():
    circuit = Simulated(TRIANGLE)
    assert circuit().cycles == circuit.cost.cycles
    assert f"It takes {circuit.cost.cycles} cycles" in circuit.verilog


def test_the_cycles_of_a_large_triangle_are_found_without_stepping_through_it():
    text = """
    func.func @f(%A: memref<1500xi32>, %x: i32) {
      affine.for %i = 0 to 1500 {
        affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {
          affine.for %k = 0 to affine_map<(j) -> (j)>(%j) {
            affine.store %x, %A[%k] : memref<1500xi32>
          }
        }
      }
      return
    }"""
    n = 1500  # a cycle for each iteration of each loop, and one to begin
    assert Simulated(text).cost.cycles == 1 + n + n * (n - 1) // 2 + n * (n - 1) * (n - 2) // 6


COLLATZ = """
func.func private @next(%x: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %odd = arith.trunci %x : i32 to i1
  %y = scf.if %odd -> i32 {
    %t = arith.muli %x, %c3 : i32
    %u = arith.addi %t, %c1 : i32
    scf.yield %u : i32
  } else {
    %h = arith.divsi %x, %c2 : i32
    scf.yield %h : i32
  }
  return %y : i32
}
func.func @main(%start: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %steps, %end = scf.while (%x = %start, %n = %c0) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi sgt, %x, %c1 : i32
    scf.condition(%more) %n, %x : i32, i32
  } do {
  ^bb0(%m: i32, %y: i32):
    %z = func.call @next(%y) : (i32) -> i32
    %k = arith.addi %m, %c1 : i32
    scf.yield %z, %k : i32, i32
  }
  return %steps : i32
}"""


def test_a_while_loop_with_a_call_runs_until_its_test_fails():
    circuit = Simulated(COLLATZ, 1)
    assert [circuit(n).results for n in (1, 6, 27)] == [[0], [8], [111]]
    assert circuit(27).predicted == circuit(27).cycles
    assert "Its time depends on its inputs" in circuit.verilog


def test_a_bound_that_is_read_from_memory_leaves_the_cycles_unknown():
    text = """
    func.func @f(%A: memref<4xindex>) {
      %n = affine.load %A[0] : memref<4xindex>
      affine.for %i = 1 to %n { affine.store %i, %A[%i] : memref<4xindex> }
      return
    }"""
    circuit = Simulated(text, np.full(4, 3))
    assert (circuit().cycles, circuit.cost.cycles) == (4, None)


def test_a_switch_takes_its_case_or_its_default_and_yields_from_loops():
    text = """
    func.func @f(%which: index, %A: memref<4xi32>) -> i32 {
      %c7 = arith.constant 7 : i32
      %r = scf.index_switch %which -> i32
      case 2 { scf.yield %c7 : i32 }
      case -1 {
        %s = affine.for %i = 0 to 4 iter_args(%t = %c7) -> i32 {
          %a = affine.load %A[%i] : memref<4xi32>
          %u = arith.addi %t, %a : i32
          affine.yield %u : i32
        }
        scf.yield %s : i32
      }
      default {
        %a = affine.load %A[3] : memref<4xi32>
        scf.yield %a : i32
      }
      return %r : i32
    }"""
    circuit = Simulated(text, 0, integers(4))
    assert len({circuit(which, integers(4)).results[0] for which in (2, -1, 0)}) == 3


@pytest.mark.parametrize("library", ["", "[operators.muli]\nlatency = 5"])
@pytest.mark.parametrize("trips", [0, 1, 2, 9])
def test_carried_values_may_rotate_repeat_and_stay(trips, library):
    text = f"""
    func.func @f(%A: memref<9xi32>, %x: i32) -> (i32, i32, i32, i32, i32) {{
      %c1 = arith.constant 1 : i32
      %r:5 = affine.for %i = 0 to {trips} iter_args(%a = %x, %b = %c1, %c = %x, %d = %c1, %e = %c1)
          -> (i32, i32, i32, i32, i32) {{
        %v = affine.load %A[%i] : memref<9xi32>
        %p = arith.muli %a, %v : i32
        %q = arith.addi %p, %d : i32
        affine.yield %b, %c, %q, %q, %a : i32, i32, i32, i32, i32
      }}
      return %r#0, %r#1, %r#2, %r#3, %r#4 : i32, i32, i32, i32, i32
    }}"""
    assert not Simulated(text, integers(9), 3, library=library)().error


def test_a_flag_that_only_guards_a_store_is_read():
    text = """
    func.func @f(%flag: i1, %x: i32, %A: memref<i32>) {
      scf.if %flag { memref.store %x, %A[] : memref<i32> }
      return
    }"""
    circuit = Simulated(text, 0, 7, np.array(1, np.int32))
    assert [circuit(flag, 7, np.array(1, np.int32)).arrays["A"] for flag in (0, 1)] == [1, 7]


def test_a_function_that_does_nothing_takes_one_cycle():
    assert Simulated("func.func @f(%x: f32, %A: memref<0x3xf32>) { return }")().cycles == 1


# Operators

PRODUCTS = """
func.func @f(%A: memref<8xf32>, %B: memref<8xf32>) {
  affine.for %i = 0 to 8 {
    %a = affine.load %A[%i] : memref<8xf32>
    %b = arith.mulf %a, %a : f32
    %c = arith.mulf %b, %a : f32
    %d = arith.mulf %c, %b : f32
    affine.store %d, %B[%i] : memref<8xf32>
  }
  affine.for %i = 0 to 8 {
    %a = affine.load %B[%i] : memref<8xf32>
    %b = arith.mulf %a, %a : f32
    affine.store %b, %A[%i] : memref<8xf32>
  }
  return
}"""


@pytest.mark.parametrize(("limit", "interval"), [(1, 3), (2, 2), (3, 1)])
def test_operators_are_shared_within_a_loop_and_between_loops(limit, interval):
    circuit = Simulated(PRODUCTS, library=f"[operators.mulf]\nlimit = {limit}")
    assert not circuit().error
    assert circuit.cost.operators == {"mulf f32": limit}
    assert circuit.cost.pipelines[0].ii == interval


def test_subscripts_need_no_multiplier_no_divider_and_no_wide_adder():
    text = """
    func.func @f(%A: memref<7x11xi32>, %B: memref<11x7xi32>) {
      affine.for %t = 0 to 77 {
        %a = affine.load %A[%t floordiv 11, %t mod 11] : memref<7x11xi32>
        affine.store %a, %B[(%t * 3 + 1) mod 11, %t floordiv 11] : memref<11x7xi32>
      }
      return
    }"""
    circuit = Simulated(text)
    assert not circuit().error
    assert circuit.cost.operators == {}
    assert "[63:0]" not in circuit.verilog
    assert "// always 0" in circuit.verilog


def test_integer_powers_and_atomic_updates_have_circuits():
    text = """
    func.func @f(%x: i8, %n: i8, %A: memref<i8>) -> (i8, i8) {
      %five = arith.constant 5 : i8
      %y = math.ipowi %x, %n : i8
      %z = math.ipowi %x, %five : i8
      %old = memref.atomic_rmw maxs %z, %A[] : (i8, memref<i8>) -> i8
      return %y, %old : i8, i8
    }"""
    circuit = Simulated(text, 0, 0, np.array(9, np.int8))
    for x, n in (3, 4), (0, 0), (-3, 127), (-1, -128), (-1, -3), (2, -1):
        assert not circuit(x, n, np.array(9, np.int8)).error
    assert isinstance(circuit(0, -1, np.array(9, np.int8)).error, DivisionError)


def filter_of(taps):
    lines = [f"%x{taps} = affine.load %x[%i] : memref<40xf32>"]
    lines.append("%s0 = arith.mulf %x0, %h : f32")
    for tap in range(1, taps + 1):
        lines.append(f"%p{tap} = arith.mulf %x{tap}, %h : f32")
        lines.append(f"%s{tap} = arith.addf %s{tap - 1}, %p{tap} : f32")
    carried, types = ", ".join(f"%x{tap} = %h" for tap in range(taps)), ", ".join(["f32"] * taps)
    return f"""
    func.func @f(%x: memref<40xf32>, %y: memref<40xf32>, %h: f32) {{
      %r:{taps} = affine.for %i = 0 to 40 iter_args({carried}) -> ({types}) {{
        {" ".join(lines)}
        affine.store %s{taps}, %y[%i] : memref<40xf32>
        affine.yield {", ".join(f"%x{tap + 1}" for tap in range(taps))} : {types}
      }}
      return
    }}"""


@pytest.mark.parametrize(
    ("library", "interval"),
    [("", 1), ("[operators.load]\nlatency = 3", 1), ("[operators.mulf]\nlimit = 6", 3)],
)
def test_the_registers_of_a_filter_grow_in_proportion_to_its_taps(library, interval):
    circuit = Simulated(filter_of(16), library=library)
    assert not circuit().error
    assert circuit.cost.pipelines[0].ii == interval
    assert circuit.verilog.partition("endmodule")[0].count("reg [31:0]") <= 300  # else 500


# Failures

GATHER = """
func.func @f(%A: memref<6xi32>, %at: memref<6xi32>, %d: i32) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 6 {
    %p = affine.load %at[%i] : memref<6xi32>
    %is_given = arith.cmpi ne, %p, %zero : i32
    scf.if %is_given {
      %q = arith.divsi %p, %d : i32
      %j = arith.index_cast %q : i32 to index
      memref.store %p, %A[%j] : memref<6xi32>
    }
  }
  return
}"""


def test_a_check_that_fails_stops_the_circuit_and_names_its_place():
    def run(positions, divisor):
        return circuit(integers(6), np.array(positions, np.int32), divisor)

    circuit = Simulated(GATHER, integers(6), integers(6), 1)
    assert run([0, 5, 1, 0, 2, 3], 1).error is None
    assert run([0] * 6, 0).error is None
    for bad in 6, 8, -1, -(2**31):
        error = run([0, 1, 2, 3, 4, bad], 1).error
        assert isinstance(error, SubscriptError)
        assert error.diagnostic.location.line == 10
    failed = run([1] * 6, 0)
    assert isinstance(failed.error, DivisionError)
    assert failed.error.diagnostic.location.line == 8
    assert failed.cycles < failed.predicted


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%y = math.exp %x : f32", "no circuit for 'math.exp' on f32"),
        ('%y = "my.op"(%x) : (f32) -> f32', "no circuit for 'my.op'"),
        ("%y = func.call @outside(%x) : (f32) -> f32", "@outside has no body"),
        ("%y = func.call @main(%x, %c, %A) : (f32, i1, memref<4xf32>) -> f32", "is recursive"),
        (
            "%v = vector.broadcast %x : f32 to vector<4xf32> "
            "%y = vector.reduction <add>, %v : vector<4xf32> into f32",
            "no circuit for 'vector.broadcast'",
        ),
        (
            "%B = memref.alloc() : memref<4xf32> %m = arith.select %c, %A, %B : memref<4xf32> "
            "%y = affine.load %m[0] : memref<4xf32>",
            "which RAM is accessed must be fixed",
        ),
        (
            "%i = arith.fptosi %x : f32 to i32 %n = arith.index_cast %i : i32 to index "
            "%B = memref.alloc(%n) : memref<?xf32> %y = affine.load %B[0] : memref<?xf32>",
            "a RAM needs a fixed size",
        ),
    ],
)
def test_what_has_no_circuit_is_an_error_at_its_place(line, message):
    text = f"""func.func private @outside(f32) -> f32
    func.func @main(%x: f32, %c: i1, %A: memref<4xf32>) -> f32 {{
      {line}
      return %y : f32
    }}"""
    with pytest.raises(LoopwrightError, match=re.escape(message)) as caught:
        Simulated(text, 1.0, 1, np.zeros(4, np.float32))
    assert caught.value.diagnostic.location.line == 3


# The text


@pytest.mark.parametrize("name", ["module", "clk", '"*/ x\\0A`define"', "lw_multiply", "lw_bench"])
def test_any_name_becomes_a_legal_and_distinct_one(name):
    text = f"""
    func.func @{name}(%start: i32, %reg: memref<4xi32>, %reg_re: i32, %a.b: i32, %a$b: i32,
                      %new: i32, %unused: i32, %0: i32, %lw_bench: i32, %result0: i32) -> i32 {{
      %ok = arith.cmpi sgt, %start, %0 : i32
      cf.assert %ok, "one line\\0A`and another \\\\"
      affine.for %begin = 0 to 4 {{
        %wire = affine.load %reg[%begin] : memref<4xi32>
        %- = arith.muli %wire, %a.b : i32
        %busy = arith.subi %-, %a$b : i32
        %muli_unit = arith.xori %busy, %reg_re : i32
        affine.store %muli_unit, %reg[%begin] : memref<4xi32>
      }}
      return %new : i32
    }}"""
    circuit = Simulated(text, 9, integers(4), *range(1, 9))
    assert circuit().results == [4]
    assert re.search(r"input +wire \[31:0\] a_b,.*\n.* a_b_1,", circuit.verilog)


def test_no_name_is_hidden_by_one_inside_an_operator():
    text = """
    func.func @a(%k: f32, %state: f32, %bits: f32, %trial: f32, %octet: f32, %search: f32) -> f32 {
      %result = arith.addf %k, %state : f32
      %q = arith.divf %result, %bits : f32
      %next_digit = math.sqrt %q : f32
      return %next_digit : f32
    }"""
    assert Simulated(text, 30.0, 2.0, 2.0, 0.0, 0.0, 0.0)().results == [4]


def test_the_lint_that_these_tests_rely_on_finds_a_bit_that_is_not_read():
    verilog = Simulated(PRODUCTS).verilog
    assert "UNUSED" in lint(verilog.replace("wire [31:0] a = A_rdata;", "wire [31:0] a = 0;"))
    assert set(re.findall(r"lint_off (\w+)", verilog)) == {"DECLFILENAME"}


def test_verilator_gives_what_icarus_does():
    circuit = Simulated(TRIANGLE)
    assert circuit(simulator="verilator").cycles == circuit().cycles
