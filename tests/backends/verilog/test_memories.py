"""Buffers, globals, views and banks, as circuits that are linted and simulated."""

import re

import numpy as np
import pytest
from circuits import Simulated, integers

from loopwright.backends.calling import SubscriptError


def test_a_buffer_is_zero_each_time_that_it_is_allocated():
    text = """
    func.func @f(%A: memref<5xi32>) {
      affine.for %i = 0 to 5 {
        %t = memref.alloc() : memref<3xi32>
        %a = affine.load %A[%i] : memref<5xi32>
        affine.store %a, %t[%i mod 3] : memref<3xi32>
        %b = affine.load %t[1] : memref<3xi32>
        affine.store %b, %A[%i] : memref<5xi32>
        memref.dealloc %t : memref<3xi32>
      }
      affine.for %i = 0 to 5 {
        %t = memref.alloca() : memref<i32>
        %a = affine.load %A[%i] : memref<5xi32>
        %b = affine.load %t[] : memref<i32>
        %c = arith.muli %a, %a : i32
        %d = arith.addi %b, %c : i32
        affine.store %d, %t[] : memref<i32>
        %e = affine.load %t[] : memref<i32>
        affine.store %e, %A[%i] : memref<5xi32>
      }
      return
    }"""
    circuit = Simulated(text, integers(5))
    assert np.count_nonzero(circuit().arrays["A"]) == 2
    assert (circuit.cost.local_bits, circuit.cost.external_bits) == (4 * 32, 5 * 32)


@pytest.mark.parametrize(
    ("loop", "between", "cycles"),
    [
        ("1 to 6", "", 6),
        ("2 to 6", "", 12),
        ("1 to %n", "", 13),
        (
            "1 to 6",
            "%y = affine.load %t[1] : memref<6xi32> affine.store %y, %A[] : memref<i32>",
            15,
        ),
    ],
    ids=["filled", "one is left", "may be filled", "read too soon"],
)
def test_a_buffer_is_cleared_unless_it_is_filled_before_it_is_read(loop, between, cycles):
    text = f"""
    func.func @f(%x: i32, %n: index, %A: memref<i32>) -> memref<6xi32> {{
      %t = memref.alloc() : memref<6xi32>
      affine.store %x, %t[0] : memref<6xi32>
      {between}
      affine.for %i = {loop} {{ affine.store %x, %t[%i] : memref<6xi32> }}
      return %t : memref<6xi32>
    }}"""
    circuit = Simulated(text, 3, 6, np.array(1, np.int32))
    assert circuit().cycles == cycles


def test_globals_start_with_their_contents():
    text = """
    memref.global "private" constant @table : memref<2x3xf32> = dense<[[1., -0., 3.], [4., 5., 6.]]>
    memref.global "private" @total : memref<2xf32> = dense<0.25>
    memref.global "private" @blank : memref<2xf32> = uninitialized
    func.func @f(%i: index, %j: index) -> (f32, f32) {
      %table = memref.get_global @table : memref<2x3xf32>
      %total = memref.get_global @total : memref<2xf32>
      %again = memref.get_global @total : memref<2xf32>
      %blank = memref.get_global @blank : memref<2xf32>
      %x = memref.load %table[%i, %j] : memref<2x3xf32>
      memref.store %x, %total[%i] : memref<2xf32>
      %y = affine.load %again[1] : memref<2xf32>
      %z = memref.load %blank[%i] : memref<2xf32>
      return %y, %z : f32, f32
    }"""
    circuit = Simulated(text, 0, 0)
    assert [circuit(i, 2).results for i in (0, 1)] == [[0.25, 0], [6, 0]]


def test_views_copies_and_returned_buffers_keep_their_meaning():
    text = """
    func.func @f(%A: memref<?x6xi32>, %n: index, %k: index) -> memref<?xi32> {
      %all = memref.collapse_shape %A [[0, 1]] : memref<?x6xi32> into memref<?xi32>
      %head = memref.subview %all[0] [9] [1] : memref<?xi32> to memref<9xi32, strided<[1]>>
      %tail = memref.subview %all[%k] [9] [1]
          : memref<?xi32> to memref<9xi32, strided<[1], offset: ?>>
      memref.copy %head, %tail
          : memref<9xi32, strided<[1]>> to memref<9xi32, strided<[1], offset: ?>>
      %out = memref.alloc(%n) : memref<?xi32>
      %column = memref.subview %A[0, 2] [%n, 1] [1, 1]
          : memref<?x6xi32> to memref<?xi32, strided<[6], offset: 2>>
      memref.copy %column, %out : memref<?xi32, strided<[6], offset: 2>> to memref<?xi32>
      return %out : memref<?xi32>
    }"""
    circuit = Simulated(text, integers(4, 6), 3, 2)
    assert circuit().results[0].shape == (3,)
    assert isinstance(circuit(integers(4, 6), 3, 16).error, SubscriptError)
    assert "must be 3" in str(circuit.hardware.simulate([integers(4, 6), 2, 2]).error)


def test_a_shape_passes_through_casts_and_reshapes():
    text = """
    func.func @f(%U: memref<*xi32>) -> i32 {
      %c0 = arith.constant 0 : index
      %A = memref.cast %U : memref<*xi32> to memref<?x?xi32>
      %flat = memref.collapse_shape %A [[0, 1]] : memref<?x?xi32> into memref<?xi32>
      %n = memref.dim %flat, %c0 : memref<?xi32>
      %x = affine.load %flat[symbol(%n) - 2] : memref<?xi32>
      return %x : i32
    }"""
    assert Simulated(text, integers(3, 4))().results == [integers(3, 4)[2, 2]]


@pytest.mark.parametrize("optimize", [False, True])
def test_a_subscript_that_is_hashed_from_data_wraps_round(optimize):
    text = """
    func.func @f(%A: memref<7xi32>, %keys: memref<4xindex>, %B: memref<4xi32>) {
      %c7 = arith.constant 7 : index
      %c14 = arith.constant 14 : index
      affine.for %i = 0 to 4 {
        %key = affine.load %keys[%i] : memref<4xindex>
        %h = arith.muli %key, %c14 : index
        %q = arith.floordivsi %h, %c7 : index
        %m = arith.muli %q, %c7 : index
        %r = arith.subi %h, %m : index
        %x = memref.load %A[%r] : memref<7xi32>
        affine.store %x, %B[%i] : memref<4xi32>
      }
      return
    }"""
    arguments = np.arange(7, dtype=np.int32), np.array([2**62 + 1, 1, 2, 3]), integers(4)
    assert Simulated(text, *arguments, optimize=optimize)().arrays["B"].tolist() == [6, 0, 0, 0]


WRAPPING = {
    "a scaled dividend": """
      affine.for %i = 0 to 8 {
        %sum = arith.addi %scaled, %i : index
        %s = affine.apply affine_map<(d) -> (d mod 7)>(%sum)""",
    "a sum that is divided": """
      affine.for %i = 0 to 8 {
        %sum = arith.addi %key, %i : index
        %q = arith.floordivsi %sum, %c7 : index
        %m = arith.muli %q, %c7 : index
        %s = arith.subi %sum, %m : index""",
    "a sum that is compared": """
      affine.for %i = 0 to 8 {
        %sum = arith.addi %key, %i : index
        %is_later = arith.cmpi sge, %sum, %key : index
        %s = scf.if %is_later -> index {
          affine.store %one, %A[9] : memref<10xi32>
          scf.yield %i : index
        } else {
          scf.yield %c7 : index
        }""",
    "a scaled bound": """
      affine.for %i = %scaled to affine_map<()[s] -> (s + 2)>()[%scaled] {
        %s = affine.apply affine_map<(d) -> (d mod 7)>(%i)""",
}


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("case", WRAPPING)
def test_arithmetic_on_a_large_argument_wraps_round(case, optimize):
    text = f"""
    func.func @f(%A: memref<10xi32>, %key: index) {{
      %one = arith.constant 1 : i32
      %c7 = arith.constant 7 : index
      %c14 = arith.constant 14 : index
      %scaled = arith.muli %key, %c14 : index
      {WRAPPING[case]}
        %x = memref.load %A[%s] : memref<10xi32>
        %y = arith.addi %x, %one : i32
        memref.store %y, %A[%s] : memref<10xi32>
      }}
      return
    }}"""
    circuit = Simulated(text, integers(10), 3, optimize=optimize)
    for key in 2**62 + 5, 2**63 - 3:
        assert circuit(integers(10), key).error is None


def banked(views):
    declared = [
        f"%b{n} = memref.subview %A[{row}, {column}] [{rows}, {columns}] [{down}, {across}]"
        f" {{loopwright.bank = {n}}} : memref<5x7xi32> to {type_}\n"
        f"%x{n} = affine.load %b{n}[1, 1] : {type_}\naffine.store %x{n}, %b{n}[0, 0] : {type_}"
        for n, (row, column, rows, columns, down, across) in enumerate(views)
        for type_ in [
            f"memref<{rows}x{columns}xi32, "
            f"strided<[{7 * down}, {across}], offset: {7 * row + column}>>"
        ]
    ]
    return f"""
    func.func @f(%A: memref<5x7xi32>, %k: index) {{
      {" ".join(declared)}
      affine.for %i = 0 to 5 {{
        affine.for %j = 1 to 7 {{
          %a = affine.load %A[%i, %j - 1] : memref<5x7xi32>
          %b = memref.load %A[%k, %j] : memref<5x7xi32>
          %c = arith.addi %a, %b : i32
          affine.store %c, %A[%i, %j] : memref<5x7xi32>
        }}
      }}
      return
    }}"""


@pytest.mark.parametrize(
    ("views", "rams"),
    [
        ([(0, 1, 5, 2, 1, 3)], 3),
        ([(0, 0, 3, 7, 1, 1), (3, 0, 2, 7, 1, 1)], 2),
        ([(1, 0, 2, 4, 2, 1)], 4),
        ([(0, 0, 5, 4, 1, 2), (0, 0, 5, 3, 1, 3), (0, 4, 5, 3, 1, 1)], 6),
    ],
    ids=["cyclic", "block", "both", "views that disagree"],
)
def test_each_bank_of_an_argument_has_its_own_port(views, rams):
    circuit = Simulated(banked(views), integers(5, 7), 2)
    assert not circuit().error
    assert len(re.findall(r"output wire A_bank\w+_re\b", circuit.verilog)) == rams
    assert isinstance(circuit(integers(5, 7), 5).error, SubscriptError)
