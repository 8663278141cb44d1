import numpy as np
import pytest
from cleanup import Case
from oracles import mlir_opt

from loopwright.backends.interpreter import interpret
from loopwright.dialects import affine, parse, to_text, verify
from loopwright.dialects.reductions import REDUCTIONS
from loopwright.ir.builder import Builder
from loopwright.ir.diagnostics import VerifyError
from loopwright.ir.linear import Linear
from loopwright.transforms.lower_affine import lower_affine, lower_op, materialize

NUMBERS = [-(2**63), -13, -12, -1, 0, 1, 12, 13, 2**63 - 1]


def lowered(text):
    module = parse(text)
    lower_affine(module)
    verify(module)
    assert "affine" not in to_text(module)
    return module


@pytest.mark.parametrize("divisor", [1, 3, 4, "s0"])
def test_division_rounds_as_python_does_on_both_sides_of_zero(divisor):
    applies = [
        f"%{name} = affine.apply affine_map<(d0)[s0] -> (d0 {name} {divisor})>(%a)[%b]"
        for name in ("floordiv", "ceildiv", "mod")
    ]
    module = lowered(f"""
        func.func @f(%a: index, %b: index) -> (index, index, index) {{
          {" ".join(applies)}
          return %floordiv, %ceildiv, %mod : index, index, index
        }}""")
    b = 6 if divisor == "s0" else divisor
    for a in NUMBERS:
        assert interpret(module, "f", [a, b]) == [a // b, -(-a // b), a % b]


def test_digits_are_split_and_joined():
    module = lowered("""
        func.func @f(%a: index, %b: index) -> (index, index, index, index) {
          %d:3 = affine.delinearize_index %a into (2, %b, 4) : index, index, index
          %joined = affine.linearize_index [%d#0, %d#1, %d#2] by (%b, 4) : index
          return %d#0, %d#1, %d#2, %joined : index, index, index, index
        }""")
    for a in NUMBERS:
        assert interpret(module, "f", [a, 3]) == [a // 12, a // 4 % 3, a % 4, a]


@pytest.mark.parametrize("kind", REDUCTIONS)
def test_a_parallel_reduction_keeps_its_result_even_over_an_empty_range(kind):
    type_, dtype = ("f32", np.float32) if kind.endswith("f") else ("i32", np.int32)
    text = f"""
        func.func @f(%A: memref<3x4x{type_}>, %n: index) -> {type_} {{
          %r = affine.parallel (%i, %j) = (0, max(1, symbol(%n) - 9)) to (min(3, symbol(%n)), 4)
              step (1, 2) reduce ("{kind}") -> {type_} {{
            %a = affine.load %A[%i, %j] : memref<3x4x{type_}>
            affine.yield %a : {type_}
          }}
          return %r : {type_}
        }}"""
    values = (np.arange(12).reshape(3, 4) * 3 - 14).astype(dtype)
    for n in (0, 2, 11):
        expected = interpret(parse(text), "f", [values, n])
        np.testing.assert_array_equal(interpret(lowered(text), "f", [values, n]), expected)


def test_a_reduction_that_arith_cannot_spell_is_refused():
    with pytest.raises(VerifyError, match="cannot be lowered"):
        lowered("""
            func.func @f(%a: ui8) -> ui8 {
              %r = affine.parallel (%i) = (0) to (4) reduce ("maxu") -> ui8 {
                affine.yield %a : ui8
              }
              return %r : ui8
            }""")


def test_a_parallel_loop_of_no_dimensions_runs_once():
    module = lowered("""
        func.func @f(%a: i32) -> i32 {
          %r = affine.parallel () = () to () reduce ("addi") -> i32 { affine.yield %a : i32 }
          return %r : i32
        }""")
    assert interpret(module, "f", [7]) == [7]


def test_memory_ops_keep_their_operands_and_attributes():
    types = "memref<8xf32>, memref<8xf32>, memref<i32>"
    Case(
        f"""
        %tag = memref.alloc() : memref<i32>
        %v = affine.vector_load %A[%n] {{kept}} : memref<8xf32>, vector<2xf32>
        affine.vector_store %v, %B[%n] : memref<8xf32>, vector<2xf32>
        affine.prefetch %A[%n], write, locality<2>, data : memref<8xf32>
        affine.dma_start %A[%n], %B[0], %tag[], %n, %n, %n : {types}
        affine.dma_wait %tag[], %n : memref<i32>""",
        f"""
        %tag = memref.alloc() : memref<i32>
        %v = vector.load %A[%n] {{kept}} : memref<8xf32>, vector<2xf32>
        vector.store %v, %B[%n] : memref<8xf32>, vector<2xf32>
        memref.prefetch %A[%n], write, locality<2>, data : memref<8xf32>
        %zero = arith.constant 0 : index
        memref.dma_start %A[%n], %B[%zero], %n, %tag[], %n, %n : {types}
        memref.dma_wait %tag[], %n : memref<i32>""",
        runs=False,
    ).check(lower_affine)


def test_one_op_is_lowered_alone_and_keeps_its_place_names_and_attributes():
    module = parse("""
        func.func @f(%A: memref<8xf32>, %x: f32) {
          %last = affine.for %i = 0 to 8 iter_args(%s = %x) -> f32 {
            %a = affine.load %A[%i] : memref<8xf32>
            affine.yield %a : f32
          } {kept}
          return
        }""")
    loop = next(op for op in module.walk() if isinstance(op, affine.For))
    following = loop.next
    lower_op(loop)
    new = following.previous
    assert (new.name, new.location, new.attributes) == ("scf.for", loop.location, loop.attributes)
    assert (new.result.name, new.iv.name, new.body.first.name) == ("last", "i", "affine.load")


def test_a_form_is_materialized_as_arithmetic():
    module = parse("func.func @f(%a: index) -> index { return %a : index }")
    end = module.lookup("f").body.terminator
    a = Linear.of(end.operands[0])
    end.set_operands([materialize(Builder.before(end), (a * 2 + 1) % 3 - a // 5)])
    assert [interpret(module, "f", [a]) for a in range(-9, 9)] == [
        [(a * 2 + 1) % 3 - a // 5] for a in range(-9, 9)
    ]


def test_upstreams_usual_passes_take_the_output_to_llvm():
    module = lowered("""
        func.func @f(%a: index) -> index {
          %r = affine.min affine_map<(d0) -> (d0 floordiv 3, d0 ceildiv 5, d0 mod 7)>(%a)
          return %r : index
        }""")
    assert "arith." not in mlir_opt(to_text(module), "--convert-to-llvm")
