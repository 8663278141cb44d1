"""What campaigns have found, each made small."""

import subprocess

import numpy as np
import pytest
from oracles import tool

import loopwright as lw
from loopwright.backends.verilog.netlist import first_of
from loopwright.dialects import parse, verify


@pytest.mark.parametrize("type_", ["i32", "i64"])
def test_a_narrow_parameter_that_is_in_no_subscript_or_bound_is_widened_too(type_):
    text = f"""
    func.func @f(%A: memref<9xi64>, %k: {type_}) {{
      %offset = arith.index_cast %k : {type_} to index
      affine.for %i = 0 to 9 {{
        %sum = arith.addi %i, %offset : index
        %x = arith.index_cast %sum : index to i64
        affine.store %x, %A[%i] : memref<9xi64>
      }}
      return
    }}"""
    function, a = lw.compile(text, optimize=False).reverse("i"), np.zeros(9, np.int64)
    verify(parse(function.mlir))
    function(a, -3)
    assert a.tolist() == list(range(-3, 6))


@pytest.mark.parametrize(
    ("first", "operator", "cause"),
    [
        (("vectorize", "i", 2), "muli", "does not fit in a lane"),
        (("reverse", "i"), "divsi", "fail"),
    ],
)
def test_a_mark_on_a_sum_that_cannot_be_written_out_is_refused_at_once(first, operator, cause):
    text = f"""
    func.func @f(%A: memref<64x64xi32>, %y: memref<64xi32>) {{
      %zero = arith.constant 0 : i32
      affine.for %i = 0 to 64 {{
        %total = affine.for %j = 0 to 64 iter_args(%sum = %zero) -> i32 {{
          %x = affine.load %A[%i, %j] : memref<64x64xi32>
          %term = arith.{operator} %x, %x : i32
          %new = arith.addi %sum, %term : i32
          affine.yield %new : i32
        }}
        affine.store %total, %y[%i] : memref<64xi32>
      }}
      return
    }}"""
    function = getattr(lw.compile(text, optimize=False), first[0])(*first[1:])
    with pytest.raises(lw.ScheduleError, match=cause):
        function.vectorize_reduction("j", 4)


def test_icarus_compiles_a_choice_among_hundreds_and_takes_the_first_that_holds(tmp_path):
    chain = first_of([(f"x <= {n}", str(n)) for n in range(700)], "999")
    shown = "".join(f'x = {x}; #1 $display("%0d", y);' for x in (0, 349, 350, 699, 700))
    module = (
        f"module m; integer x, y; always @* y = {chain}; initial begin #1 {shown} end endmodule"
    )
    (tmp_path / "m.v").write_text(module)
    subprocess.run([tool("iverilog"), "m.v"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tool("vvp"), "a.out"], cwd=tmp_path, text=True)
    assert printed.split() == ["0", "349", "350", "699", "999"]


def test_a_maximum_in_a_bound_is_not_opened_up_inside_a_quotient():
    text = """
    func.func @f(%A: memref<40xi64>, %m: index) {
      %one = arith.constant 1 : i64
      %s = affine.max affine_map<()[m] -> (0, m floordiv 4 * 4)>()[%m]
      affine.for %i = affine_map<()[s, m] -> (s + (m - s) floordiv 6 * 6)>()[%s, %m] to %m {
        affine.store %one, %A[%i] : memref<40xi64>
      }
      return
    }"""
    function = lw.compile(text, optimize=False).reverse("i")
    for m in range(30):
        a = np.zeros(40, np.int64)
        function(a, m)
        assert np.flatnonzero(a).tolist() == list(range(m // 4 * 4, m))


REPEATED_OPERANDS = """
func.func @f(%A: memref<9xi64>, %S: memref<1xi64>) {
  affine.for %i = 0 to 9 {
    %s = affine.load %S[0] : memref<1xi64>
    %twice = arith.addi %s, %s : i64
    affine.store %twice, %S[0] : memref<1xi64>
    %a = affine.load %A[%i] : memref<9xi64>
    %is_less = arith.cmpi slt, %a, %a : i64
    %same = arith.select %is_less, %a, %a : i64
    %t = affine.load %S[0] : memref<1xi64>
    %sum = arith.addi %t, %same : i64
    affine.store %sum, %S[0] : memref<1xi64>
  }
  return
}"""


def test_doubling_a_total_is_not_adding_a_term_to_it():
    with pytest.raises(lw.ScheduleError):
        lw.compile(REPEATED_OPERANDS, optimize=False).reverse("i")


def test_an_operand_that_repeats_is_spelled_each_time():
    assert "S[0] + S[0]" in str(lw.compile(REPEATED_OPERANDS, optimize=False).loops)


@pytest.mark.parametrize("right", ["%key", "%zero"])
def test_a_comparison_sees_a_sum_wrap_round(right):
    text = f"""
    func.func @f(%B: memref<600xi64>, %key: index) {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : i64
      affine.for %i = 0 to 600 {{
        %sum = arith.addi %key, %i : index
        %holds = arith.cmpi sge, %sum, {right} : index
        scf.if %holds {{ affine.store %one, %B[%i] : memref<600xi64> }}
      }}
      return
    }}"""
    b = np.zeros(600, np.int64)
    lw.compile(text, threads=1)(b, 2**63 - 100)
    assert b.sum() == 100
