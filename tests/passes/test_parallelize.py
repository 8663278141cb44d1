"""A loop becomes parallel only if its iterations are independent, or merely accumulate."""

import pytest
from nests import function
from rewrites import ranges, rewrite

REDUCE = "affine-parallelize{parallel-reductions}"
VIEW = "memref<23x24xf64, strided<[24, 1], offset: 24>>"


def kinds(done):
    words = done.text.split()
    return [word[len("affine.") :] for word in words if word in ("affine.for", "affine.parallel")]


def copying(source, outer="1 to %n"):
    return function(f"""
    %V = memref.subview %A[1, 0] [23, 24] [1, 1] : !M to {VIEW}
    affine.for %i = {outer} {{
      affine.for %j = 1 to 9 {{
        %a = affine.load {source}
        affine.store %a, %A[%i, %j] : !M
      }} {{mine}}
    }}""")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("%B[%j, %i] : !M", ["parallel", "parallel"]),
        ("%A[%i - 1, %j + 1] : !M", ["for", "parallel"]),
        ("%A[%i, %j - 1] : !M", ["parallel", "for"]),
        (f"%V[%i, %j] : {VIEW}", ["for", "parallel"]),
        ("%A[%i, %i + 8] : !M", ["parallel", "parallel"]),  # i is at least 1
    ],
)
def test_just_the_loops_that_carry_no_dependence_become_parallel(source, expected):
    done = rewrite(copying(source, "1 to 14"), "affine-parallelize").keeps_arrays()
    assert kinds(done) == expected
    assert "{mine}" in done.text
    assert ("depend on each other" in done.remarks) == ("for" in expected)


def test_no_more_loops_are_nested_than_asked_for():
    once = "affine-parallelize{max-nested=1}"
    assert kinds(rewrite(copying("%B[%i, %j] : !M"), f"{once},{once}")) == ["parallel", "for"]


def test_a_buffer_that_each_iteration_allocates_is_no_obstacle():
    source = function("""
    affine.for %i = 0 to %n {
      %t = memref.alloc() : !R
      memref.copy %x, %t : !R to !R
      %v = affine.load %t[%i] : !R
      affine.store %v, %y[%i] : !R
      memref.dealloc %t : !R
    }""")
    assert kinds(rewrite(source, "affine-parallelize").keeps_arrays()) == ["parallel"]


def reduction(step, type_="i64"):
    start, cast = ("5.0", "sitofp") if type_ == "f64" else ("5", "extsi")
    return f"""
    func.func @f(%a: index, %b: index, %s: index) -> {type_} {{
      %start = arith.constant {start} : {type_}
      %r = affine.for %i = %a to %b iter_args(%p = %start) -> {type_} {{
        %t = affine.for %j = 1 to 3 iter_args(%q = %p) -> {type_} {{
          %k = affine.apply affine_map<(i, j) -> (2 * i + 8 * j + 1)>(%i, %j)
          %w = arith.index_cast %k : index to i32
          %v = arith.{cast} %w : i32 to {type_}
          %u = arith.{step} : {type_}
          affine.yield %u : {type_}
        }}
        affine.yield %t : {type_}
      }}
      return %r : {type_}
    }}"""


@pytest.mark.parametrize(
    ("step", "type_"),
    [
        *((f"{kind} %q, %v", "i64") for kind in ("addi", "muli", "andi", "ori")),
        ("maximumf %v, %q", "f64"),
        ("addf %q, %v fastmath<reassoc>", "f64"),
    ],
)
def test_a_reduction_takes_in_its_initial_value_once(step, type_):
    assert kinds(rewrite(reduction(step, type_), REDUCE).keeps(*ranges())) == ["parallel"] * 2
    assert rewrite(reduction(step, type_), "affine-parallelize").is_refused("not asked for")


@pytest.mark.parametrize(
    ("step", "type_", "reason"),
    [
        ("addf %q, %v", "f64", "in any order"),
        ("subi %v, %q", "i64", "in any order"),
        ("addi %q, %q", "i64", "in any order"),
        ("maxsi %q, %v", "i64", "cannot reduce"),
    ],
)
def test_other_carried_values_keep_a_loop_sequential(step, type_, reason):
    assert rewrite(reduction(step, type_), REDUCE).is_refused(reason)


def total_in_memory(extra=""):
    return f"""
    func.func @f(%a: index, %b: index, %s: index) -> i64 {{
      %S = memref.alloca() : memref<2xi64>
      affine.for %i = %a to %b {{
        %v = arith.index_cast %i : index to i64
        %old = affine.load %S[0] : memref<2xi64>
        %new = arith.addi %old, %v : i64
        affine.store %new, %S[0] : memref<2xi64>
        {extra}
      }}
      %r = affine.load %S[0] : memref<2xi64>
      return %r : i64
    }}"""


def test_a_total_in_memory_becomes_a_reduction():
    assert 'reduce ("addi")' in rewrite(total_in_memory(), REDUCE).keeps(*ranges()).text


def test_a_total_whose_partial_values_are_seen_stays_sequential():
    source = total_in_memory("affine.store %new, %S[1] : memref<2xi64>")
    assert rewrite(source, REDUCE).is_refused("depend on each other")
