"""Code motion and scalar replacement."""

import pytest
from nests import function
from rewrites import rewrite

HOIST, SCALREP = "affine-loop-invariant-code-motion", "affine-scalrep"
RANGES = ["0 to 9", "0 to %m", "%n to %m", "1 to min affine_map<()[m] -> (m, 7)>()[%m] step 2"]


def in_loop(body, range_="0 to %m"):
    return function(
        f"%one = arith.constant 1.0 : f64\naffine.for %i = 0 to %n {{\n"
        f"affine.for %j = {range_} {{\n{body}\n}}\n}}"
    )


def innermost(done):
    """The names of the ops in the last loop."""
    *_, loop = (op for op in done.after.walk() if op.name.endswith(".for"))
    return [op.name.partition(".")[2] for op in loop.body.without_terminator()]


SCALE = """
%s = affine.load %x[%i] : !R
%t = arith.mulf %s, %s : f64
affine.store %t, %A[%i, %j] : !M"""


@pytest.mark.parametrize("range_", RANGES)
def test_an_invariant_load_and_its_arithmetic_leave_the_loop(range_):
    done = rewrite(in_loop(SCALE, range_), HOIST).keeps_arrays()
    assert innermost(done) == ["store"]
    assert ("affine.if" in done.text) == (range_ != "0 to 9")


def test_a_load_that_the_type_shows_in_range_needs_no_test():
    done = rewrite(in_loop(SCALE.replace("%x[%i]", "%x[3]")), HOIST).keeps_arrays()
    assert innermost(done) == ["store"]
    assert "affine.if" not in done.text


def test_a_load_out_of_range_in_an_empty_loop_stays_unexecuted():
    body = SCALE.replace("%x[%i]", "%x[%i + 100]")
    done = rewrite(in_loop(body, "%n to 0"), HOIST)
    assert done.is_refused("the loop may not run")


def test_a_store_leaves_only_a_loop_that_surely_runs():
    body = "affine.store %one, %x[%i] : !R\naffine.store %one, %A[%i, %j] : !M"
    assert innermost(rewrite(in_loop(body, "0 to 9"), HOIST).keeps_arrays()) == ["store"]
    assert rewrite(in_loop(body), HOIST).is_refused("the loop may not run")


def test_a_load_passes_stores_to_other_elements_of_its_row():
    body = "%p = affine.load %A[%i, 0] : !M\naffine.store %p, %A[%i, %j] : !M"
    assert innermost(rewrite(in_loop(body, "1 to 9"), HOIST).keeps_arrays()) == ["store"]
    assert rewrite(in_loop(body, "0 to 9"), HOIST).is_refused("may write its memory")


def test_a_whole_inner_loop_moves_unless_it_reads_what_it_writes():
    inner = """affine.for %k = 0 to 5 {{
      %v = affine.load {}[%k] : !R
      affine.store %v, %x[%k + 1] : !R }}"""
    done = rewrite(in_loop(inner.format("%y"), "0 to 9"), HOIST).keeps_arrays()
    assert "%j = 0 to 9 {\n    }" in done.text
    assert rewrite(in_loop(inner.format("%x")), HOIST).is_refused("may read what it wrote")


def test_a_store_does_not_pass_an_earlier_load():
    body = """%v = affine.load %x[%j] : !R
      affine.store %v, %A[%i, %j] : !M
      affine.store %one, %x[0] : !R"""
    assert rewrite(in_loop(body, "0 to 9"), HOIST).is_refused("may read its memory")


def test_a_division_runs_only_if_the_scf_loop_would():
    text = """func.func @f(%a: i64, %b: i64, %n: i64) -> i64 {
      %c0 = arith.constant 0 : i64
      %c1 = arith.constant 1 : i64
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c0) -> i64 : i64 {
        %q = arith.divsi %a, %b : i64
        %t = arith.addi %s, %q : i64
        scf.yield %t : i64
      }
      return %r : i64 }"""
    assert innermost(rewrite(text, HOIST).keeps((7, 0, 0), (7, 0, -2), (7, 2, 3))) == ["addi"]


def test_an_unknown_op_holds_loads_back_unless_it_is_pure():
    text = in_loop(SCALE + '\n"some.op"() : () -> ()')
    assert rewrite(text, HOIST).is_refused("'some.op' in the loop may write")
    assert innermost(rewrite(text, HOIST, pure_unknown_ops=True)) == ["store", "op"]


SUM = """
%s = affine.load %x[%i] : !R
%a = affine.load %A[%i, %j] : !M
%t = arith.addf %s, %a : f64
affine.store %t, %x[%i] : !R"""


@pytest.mark.parametrize("lowering", ["", "lower-affine,"])
@pytest.mark.parametrize("range_", RANGES)
def test_an_accumulator_becomes_a_carried_value(range_, lowering):
    done = rewrite(in_loop(SUM, range_), lowering + SCALREP).keeps_arrays()
    assert innermost(done) == ["load", "addf"]


def test_an_accumulator_takes_its_address_along_and_leaves_two_loops():
    body = "%k = affine.apply affine_map<() -> (3)>()" + SUM.replace("%x[%i]", "%x[%k]")
    done = rewrite(in_loop(body, "0 to 9"), SCALREP).keeps_arrays()
    assert done.text.count("iter_args") == 2


def test_an_accumulator_that_another_access_may_reach_stays_in_memory():
    done = rewrite(in_loop(SUM.replace("%A[%i, %j] : !M", "%x[%j] : !R")), SCALREP)
    assert done.is_refused("may touch it too")


def test_a_store_is_forwarded_through_a_view_and_into_a_loop():
    view = "memref<8xf64, strided<[1], offset: 2>>"
    text = function(f"""
      %V = memref.subview %x[2] [8] [1] : !R to {view}
      %a = affine.load %y[0] : !R
      affine.store %a, %V[1] : {view}
      affine.for %i = 4 to %n {{
        %b = affine.load %x[3] : !R
        affine.store %b, %x[%i] : !R
      }}""")
    assert innermost(rewrite(text, SCALREP).keeps_arrays()) == ["store"]
    assert not rewrite(text.replace("4 to", "3 to"), SCALREP).fired


def test_dead_stores_and_the_buffers_that_nobody_reads_go():
    text = function("""
      %t = memref.alloc() : !R
      affine.for %i = 0 to %n {
        %a = affine.load %x[%i] : !R
        affine.store %a, %y[%i] : !R
        affine.store %a, %t[%i] : !R
        %b = affine.load %t[%i] : !R
        %c = arith.addf %b, %b : f64
        affine.store %c, %y[%i] : !R
      }
      memref.dealloc %t : !R""")
    done = rewrite(text, SCALREP).keeps_arrays()
    assert innermost(done) == ["load", "addf", "store"]
    assert "alloc" not in done.text


@pytest.mark.parametrize(("offset", "is_forwarded"), [(3, False), (4, True), (-1, True)])
def test_a_vector_is_forwarded_past_a_store_outside_its_lanes(offset, is_forwarded):
    text = function(f"""
      %v = affine.vector_load %x[5] : !R, vector<4xf64>
      %a = affine.load %y[0] : !R
      affine.store %a, %x[5 + {offset}] : !R
      %w = affine.vector_load %x[5] : !R, vector<4xf64>
      affine.vector_store %w, %y[1] : !R, vector<4xf64>""")
    done = rewrite(text, SCALREP)
    assert done.keeps_arrays() if is_forwarded else not done.fired


def test_arguments_that_a_caller_overlaps_are_not_taken_apart():
    caller = """func.func @g(%A: !M, %x: !R, %n: index) {
      call @f(%A, %A, %A, %x, %x, %n, %n) : (!M, !M, !M, !R, !R, index, index) -> ()
      return }"""
    body = "%v = affine.load %x[0] : !R\naffine.store %v, %y[%j] : !R"
    assert rewrite(in_loop(body), f"func.func({HOIST})").fired
    assert rewrite(in_loop(body) + caller, f"func.func({HOIST})").is_refused("may write")
