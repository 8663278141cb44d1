"""Each case is a function and the one that it must become. Names and map spellings are free."""

import pytest
from cleanup import Case, normal_text

from loopwright.dialects import affine, arith, parse, to_text
from loopwright.transforms.canonicalize import canonicalize

CASES = {
    "constants fold, and each is kept once at the top": Case(
        """
        affine.for %i = 0 to 8 {
          %two = arith.constant 2.0 : f32
          %four = arith.addf %two, %two : f32
          %also = arith.constant 4.0 : f32
          affine.store %four, %A[%i] : memref<8xf32>
          affine.store %also, %B[%i] : memref<8xf32>
        }""",
        """
        %four = arith.constant 4.0 : f32
        affine.for %i = 0 to 8 {
          affine.store %four, %A[%i] : memref<8xf32>
          affine.store %four, %B[%i] : memref<8xf32>
        }""",
    ),
    "float ops that only look idle stay, and so do both zeros": Case(
        """
        %zero = arith.constant 0.0 : f32
        %minus = arith.constant -0.0 : f32
        %a = arith.addf %x, %zero : f32
        %b = arith.mulf %a, %minus : f32
        %d = arith.subf %b, %b : f32
        affine.store %d, %A[0] : memref<8xf32>"""
    ),
    "applies and constants are composed into their users": Case(
        """
        %one = arith.constant 1 : index
        %last = affine.apply affine_map<()[s0, s1] -> (s0 * s1 - 1)>()[%n, %one]
        affine.for %i = %one to %last {
          %up = affine.apply affine_map<(d0)[s0] -> (d0 * 2 + s0)>(%i)[%one]
          %half = affine.apply affine_map<(d0) -> (d0 floordiv 2 + 1)>(%up)
          affine.store %x, %A[%half] {kept} : memref<8xf32>
        } {also_kept}""",
        """
        affine.for %i = 1 to affine_map<()[s0] -> (s0 - 1)>()[%n] {
          affine.store %x, %A[%i + 1] {kept} : memref<8xf32>
        } {also_kept}""",
    ),
    "a semi-affine map stays": Case(
        """
        affine.for %i = 0 to 8 {
          %j = affine.apply affine_map<(d0)[s0] -> (d0 mod s0)>(%i)[%n]
          affine.store %x, %A[%j] : memref<8xf32>
        }"""
    ),
    "of bounds a constant apart only the tightest stays": Case(
        """
        %m = affine.min affine_map<()[s0] -> (s0 + 1, s0 - 1)>()[%n] {kept}
        memref.store %x, %A[%m] : memref<8xf32>
        affine.for %i = max affine_map<() -> (0, 2)>()
            to min affine_map<()[s0] -> (8, s0, 7, s0 + 1)>()[%n] {
          affine.store %x, %B[%i] : memref<8xf32>
        }""",
        """
        %m = affine.apply affine_map<()[s0] -> (s0 - 1)>()[%n] {kept}
        memref.store %x, %A[%m] : memref<8xf32>
        affine.for %i = 2 to min affine_map<()[s0] -> (7, s0)>()[%n] {
          affine.store %x, %B[%i] : memref<8xf32>
        }""",
    ),
    "constant loop bounds decide minima, quotients and conditions": Case(
        """
        affine.for %t = 0 to 8 step 4 {
          affine.for %i = 0 to min affine_map<(d0) -> (d0 + 4, 8)>(%t) {
            affine.if affine_set<(d0) : (d0 >= 0)>(%i) {
              affine.store %x, %A[%i + %t floordiv 8] : memref<8xf32>
            }
          }
          affine.for %i = 0 to min affine_map<(d0) -> (d0 + 4, 7)>(%t) {
            affine.store %x, %B[%i mod 8] : memref<8xf32>
          }
        }""",
        """
        affine.for %t = 0 to 8 step 4 {
          affine.for %i = 0 to affine_map<(d0) -> (d0 + 4)>(%t) {
            affine.store %x, %A[%i] : memref<8xf32>
          }
          affine.for %i = 0 to min affine_map<(d0) -> (d0 + 4, 7)>(%t) {
            affine.store %x, %B[%i] : memref<8xf32>
          }
        }""",
    ),
    "a region of one block is inlined": Case(
        """
        %y = scf.execute_region -> f32 { scf.yield %x : f32 }
        affine.store %y, %A[0] : memref<8xf32>""",
        "affine.store %x, %A[0] : memref<8xf32>",
    ),
    "parallel bounds are composed too": Case(
        """
        %two = arith.constant 2 : index
        affine.parallel (%i, %j) = (0, max(1, %two)) to (%two, min(symbol(%n), 4)) {
          affine.store %x, %A[%i * 4 + %j] : memref<8xf32>
        }
        affine.parallel (%i) = (2) to (%two) {
          affine.store %x, %B[%i] : memref<8xf32>
        }""",
        """
        affine.parallel (%i, %j) = (0, 2) to (2, min(symbol(%n), 4)) {
          affine.store %x, %A[%i * 4 + %j] : memref<8xf32>
        }""",
    ),
    "an if with a known condition becomes its branch": Case(
        """
        %true = arith.constant true
        %two = arith.constant 2 : index
        %i = scf.if %true -> index {
          affine.store %x, %A[0] : memref<8xf32>
          scf.yield %two : index
        } else {
          scf.yield %n : index
        }
        affine.if affine_set<(d0)[s0] : (d0 - 3 >= 0, s0 >= 0)>(%i)[%n] {
          affine.store %x, %A[1] : memref<8xf32>
        }
        affine.if affine_set<(d0)[s0] : (d0 - 2 == 0, s0 - 2 >= 0)>(%i)[%n] {
          affine.store %x, %A[%i] : memref<8xf32>
        } else {
          %unused = affine.load %A[0] : memref<8xf32>
        }""",
        """
        affine.store %x, %A[0] : memref<8xf32>
        affine.if affine_set<()[s0] : (s0 - 2 >= 0)>()[%n] {
          affine.store %x, %A[2] : memref<8xf32>
        }""",
    ),
    "an if loses the results that are unused or the same in both branches": Case(
        """
        %r:3 = scf.if %c -> (f32, f32, f32) {
          %a = affine.load %A[0] : memref<8xf32>
          %b = affine.load %A[1] : memref<8xf32>
          scf.yield %a, %x, %b : f32, f32, f32
        } else {
          scf.yield %x, %x, %x : f32, f32, f32
        }
        affine.store %r#1, %B[0] : memref<8xf32>
        affine.store %r#2, %B[1] : memref<8xf32>""",
        """
        %r = scf.if %c -> f32 {
          %b = affine.load %A[1] : memref<8xf32>
          scf.yield %b : f32
        } else {
          scf.yield %x : f32
        }
        affine.store %x, %B[0] : memref<8xf32>
        affine.store %r, %B[1] : memref<8xf32>""",
    ),
    "a loop that never runs gives its initial values": Case(
        """
        %r = affine.for %i = %n to %n iter_args(%s = %x) -> f32 {
          %t = arith.addf %s, %s : f32
          affine.store %t, %A[0] : memref<8xf32>
          affine.yield %t : f32
        }
        affine.store %r, %B[0] : memref<8xf32>""",
        "affine.store %x, %B[0] : memref<8xf32>",
    ),
    "unsigned bounds are compared as unsigned": Case(
        """
        %one = arith.constant 1 : i8
        %top = arith.constant -1 : i8
        scf.for unsigned %i = %one to %top step %one : i8 {
          affine.store %x, %A[0] : memref<8xf32>
        }"""
    ),
    "an scf loop that runs once is its body": Case(
        """
        %two = arith.constant 2 : index
        %four = arith.constant 4 : index
        %r = scf.for %i = %two to %four step %two iter_args(%s = %x) -> f32 {
          memref.store %s, %A[%i] : memref<8xf32>
          %t = arith.addf %s, %s : f32
          scf.yield %t : f32
        }
        affine.store %r, %B[0] : memref<8xf32>""",
        """
        %two = arith.constant 2 : index
        memref.store %x, %A[%two] : memref<8xf32>
        %t = arith.addf %x, %x : f32
        affine.store %t, %B[0] : memref<8xf32>""",
    ),
    "carried values that never change or feed only themselves go": Case(
        """
        %r:3 = affine.for %i = 0 to %n iter_args(%dead = %x, %fixed = %x, %sum = %x)
            -> (f32, f32, f32) {
          %d = arith.mulf %dead, %sum : f32
          %s = arith.addf %sum, %fixed : f32
          affine.yield %d, %fixed, %s : f32, f32, f32
        } {kept}
        affine.store %r#2, %A[0] : memref<8xf32>""",
        """
        %r = affine.for %i = 0 to %n iter_args(%sum = %x) -> f32 {
          %s = arith.addf %sum, %x : f32
          affine.yield %s : f32
        } {kept}
        affine.store %r, %A[0] : memref<8xf32>""",
    ),
    "rotating values stay though only one result is used": Case(
        """
        %y = affine.load %A[0] : memref<8xf32>
        %r:2 = affine.for %i = 0 to %n iter_args(%a = %x, %b = %y) -> (f32, f32) {
          affine.yield %b, %a : f32, f32
        }
        affine.store %r#0, %B[0] : memref<8xf32>"""
    ),
    "a result from outside bypasses only a loop that surely runs": Case(
        """
        %y = affine.load %A[0] : memref<8xf32>
        %r = affine.for %i = 0 to 4 iter_args(%a = %x) -> f32 { affine.yield %y : f32 }
        %s = affine.for %i = 0 to %n iter_args(%a = %x) -> f32 { affine.yield %r : f32 }
        affine.store %s, %B[0] : memref<8xf32>""",
        """
        %y = affine.load %A[0] : memref<8xf32>
        %s = affine.for %i = 0 to %n iter_args(%a = %x) -> f32 { affine.yield %y : f32 }
        affine.store %s, %B[0] : memref<8xf32>""",
    ),
    "a buffer that nothing else depends on goes, with the loops that fill it": Case(
        """
        %T = memref.alloc() : memref<8xf32>
        memref.copy %A, %T : memref<8xf32> to memref<8xf32>
        affine.for %i = 1 to 8 {
          %t = affine.load %T[%i - 1] : memref<8xf32>
          affine.store %t, %T[%i] : memref<8xf32>
        }
        memref.dealloc %T : memref<8xf32>""",
        "",
    ),
    "a buffer that is read through a view keeps its stores": Case(
        """
        %T = memref.alloc() : memref<8xf32>
        %V = memref.subview %T[0] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1]>>
        affine.store %x, %T[0] : memref<8xf32>
        %v = affine.load %V[0] : memref<4xf32, strided<[1]>>
        affine.store %v, %A[0] : memref<8xf32>
        memref.dealloc %T : memref<8xf32>"""
    ),
    "a transfer that is needed keeps its wait": Case(
        """
        %size = arith.constant 8 : index
        %tag = memref.alloc() : memref<1xi32>
        affine.dma_start %A[0], %B[0], %tag[0], %size : memref<8xf32>, memref<8xf32>, memref<1xi32>
        affine.dma_wait %tag[0], %size : memref<1xi32>"""
    ),
    "unknown ops stay, with their loops, their buffers and their own constants": Case(
        """
        %T = memref.alloc() : memref<8xf32>
        affine.store %x, %T[0] : memref<8xf32>
        affine.for %i = 0 to 8 {
          %unused = "other.op"(%T) : (memref<8xf32>) -> f32
        }
        "other.scope"() ({
          %one = arith.constant 1 : index
          "other.end"(%one) : (index) -> ()
        }) : () -> ()""",
        runs=False,
    ),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_canonicalize(case):
    case.check(canonicalize)


def test_given_a_loop_only_its_inside_changes():
    module = parse("""
        func.func @f(%A: memref<8xi32>) {
          %T = memref.alloc() : memref<8xi32>
          affine.for %i = 0 to 0 {
            affine.for %j = 0 to 8 {
              %one = arith.constant 1 : i32
              %dead = arith.addi %one, %one : i32
              affine.store %one, %T[%j] : memref<8xi32>
            }
          }
          return
        }""")
    loop = next(op for op in module.walk() if isinstance(op, affine.For))
    canonicalize(loop)
    assert isinstance(loop.body.first, arith.Constant)
    assert "affine.store" in to_text(module)
    assert "arith.addi" not in to_text(module)


def test_a_long_chain_of_applies_does_not_grow_without_bound():
    step = "%v{} = affine.apply affine_map<(d0) -> ((d0 * 3 + 1) mod 7)>(%v{})"
    chain = "\n".join(step.format(i + 1, i) for i in range(300))
    module = parse(f"func.func @f(%v0: index) -> index {{ {chain} return %v300 : index }}")
    before = len(normal_text(module))
    canonicalize(module)
    assert len(normal_text(module)) < 20 * before


def test_deeply_nested_remainders_are_left_as_written():
    expression = "d0"
    for divisor in range(101, 141, 2):
        expression = f"({expression} * 3 + d1) mod {divisor}"
    Case(f"""
        %i = affine.apply affine_map<(d0, d1) -> ({expression} mod 8)>(%n, %n)
        memref.store %x, %A[%i] : memref<8xf32>""").check(canonicalize)
