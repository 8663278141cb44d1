"""Steps on a nest. `rescheduled` runs the program before and after, on many ranges."""

import pytest
from nests import nest_of, rescheduled

from loopwright.ir.diagnostics import LoopwrightError
from loopwright.transforms.distribute import distribute
from loopwright.transforms.expand import expand
from loopwright.transforms.index_sets import separate
from loopwright.transforms.interchange import interchange, permute, reverse
from loopwright.transforms.pack import pack
from loopwright.transforms.refusal import ScheduleError
from loopwright.transforms.schedule import Step, replay
from loopwright.transforms.side_by_side import jam, parallelize, vectorize
from loopwright.transforms.tile import strip_mine, tile

FROM_I = "affine_map<(i) -> (i)>(%i)"


def update(read="%B[%j, %i]", inner="0 to %m", outer="0 to %n"):
    return f"""
    affine.for %i = {outer} {{
      affine.for %j = {inner} {{
        %old = affine.load %A[%i, %j] : !M
        %other = affine.load {read} : !M
        %new = arith.subf %other, %old : f64
        affine.store %new, %A[%i, %j] : !M
      }}
    }}"""


def product(columns="0 to %m", steps="0 to %m", right="%B"):
    return f"""
    affine.for %i = 0 to %n {{
      affine.for %j = {columns} {{
        affine.for %k = {steps} {{
          %a = affine.load %A[%i, %k] : !M
          %b = affine.load {right}[%j, %k] : !M
          %twice = arith.addf %b, %b : f64
          %term = arith.mulf %a, %twice : f64
          %old = affine.load %C[%i, %j] : !M
          %new = arith.addf %old, %term : f64
          affine.store %new, %C[%i, %j] : !M
        }}
      }}
    }}"""


SMEAR = update("%A[%i - 1, %j + 1]", outer="1 to %n")
ROW_SUMS = """
    %zero = arith.constant 0.0 : f64
    affine.for %i = 0 to %n {
      %sum = affine.for %j = 0 to %m iter_args(%part = %zero) -> f64 {
        %v = affine.load %A[%j, %i] : !M
        %next = arith.addf %part, %v : f64
        affine.yield %next : f64
      }
      affine.store %sum, %x[%i] : !R
    }"""
SCRATCH = """
    affine.for %i = 0 to %n {
      affine.for %j = 0 to %m {
        %v = affine.load %A[%i, %j] : !M
        affine.store %v, %x[%j] : !R
      }
      affine.for %k = 0 to %m {
        %v = affine.load %x[symbol(%m) - %k - 1] : !R
        affine.store %v, %A[%i, %k] : !M
      }
    }"""
RANGES = ["0 to %m", f"{FROM_I} to %m", f"{FROM_I} to %m step 3", f"0 to {FROM_I}", "2 to 3"]


@pytest.mark.parametrize("inner", RANGES[:-1])
def test_interchange_puts_the_inner_loop_outside(inner):
    text = rescheduled(update(inner=inner), lambda nest: interchange(nest, "i", "j"))
    assert text.index("for %j") < text.index("for %i")


def test_interchange_refuses_to_reverse_a_dependence():
    with pytest.raises(ScheduleError, match="read before it is written") as caught:
        interchange(nest_of(SMEAR), "i", "j")
    assert caught.value.refusal.dependence.vector == (1, -1)
    assert "(i=1, j=1) writes A[1, 1]" in str(caught.value)
    assert "then (i=2, j=0) reads A[1, 1]" in str(caught.value)


def test_interchange_refuses_an_imperfect_nest():
    with pytest.raises(ScheduleError, match="j is not all that is directly inside i"):
        interchange(nest_of(ROW_SUMS), "i", "j")


def test_an_unknown_loop_is_an_error_that_lists_the_loops():
    with pytest.raises(LoopwrightError, match="there is no loop z; the nest has i, j"):
        reverse(nest_of(SMEAR), "z")


def test_reversing_the_inner_loop_makes_the_interchange_legal():
    rescheduled(SMEAR, lambda nest: interchange(reverse(nest, "j"), "i", "j"))
    with pytest.raises(ScheduleError, match="cannot reverse i"):
        reverse(nest_of(SMEAR), "i")


@pytest.mark.parametrize("inner", RANGES)
def test_tiling_keeps_results(inner):
    assert "for %i.outer" in rescheduled(
        update(inner=inner), lambda nest: tile(nest, {"i": 4, "j": 3})
    )


def test_tiling_is_refused_where_strip_mining_is_not():
    rescheduled(SMEAR, lambda nest: strip_mine(strip_mine(nest, "i", 4), "j", 3))
    with pytest.raises(ScheduleError, match="read before it is written"):
        tile(nest_of(SMEAR), {"i": 4, "j": 3})
    with pytest.raises(ScheduleError, match="tile size must be at least 1"):
        strip_mine(nest_of(SMEAR), "i", 0)


def test_a_carried_value_comes_back_as_one():
    text = rescheduled(ROW_SUMS, lambda nest: strip_mine(nest, "i", 4))
    assert "iter_args" in text
    assert "alloc" not in text


def test_a_distributed_carried_value_takes_room_for_one_tile():
    def schedule(nest):
        nest = distribute(strip_mine(nest, "i", 4), "i.inner", ["S0"], ["S1"], ["S2"])
        return interchange(nest, "i.inner", "j")

    assert "memref.alloca() {loopwright.scratch} : memref<4xf64>" in rescheduled(ROW_SUMS, schedule)


def test_distribution_refuses_to_break_a_cycle_or_lose_a_statement():
    with pytest.raises(ScheduleError, match="cannot distribute i: a value would be overwritten"):
        distribute(nest_of(SCRATCH), "i", ["S0"], ["S1"])
    with pytest.raises(ScheduleError, match="must hold each of S0, S1 once"):
        distribute(nest_of(SCRATCH), "i", ["S0"])


def test_expansion_breaks_the_cycle_and_keeps_the_last_values():
    text = rescheduled(
        SCRATCH, lambda nest: distribute(expand(nest, "i", "S0"), "i", ["S0"], ["S1", "S2"])
    )
    assert "memref<?x?xf64>" in text


def test_expansion_refuses_a_buffer_that_carries_values():
    with pytest.raises(ScheduleError, match="reads a value from before its iteration"):
        expand(nest_of(SCRATCH.replace("- %k - 1", "- %k")), "i", "S0")


@pytest.mark.parametrize("columns", RANGES[:2])
def test_packing_computes_an_operand_once_for_a_tile(columns):
    def schedule(nest):
        nest = permute(strip_mine(nest, "j", 4), "j.outer", "i")
        return pack(nest, "i", ["k", "j.inner"], pad=True)

    text = rescheduled(product(columns), schedule)
    assert "memref<?x4xf64>" in text
    assert text.index("arith.addf") < text.index("for %i ")


def test_packing_refuses_an_operand_that_the_loop_writes():
    with pytest.raises(ScheduleError, match="read before it is written"):
        pack(nest_of(product(right="%C")), "i", ["k", "j"])


@pytest.mark.parametrize("steps", [f"{FROM_I} to %m", f"0 to {FROM_I}"])
def test_separation_lets_the_rows_of_a_triangle_be_jammed(steps):
    def schedule(nest):
        return jam(separate(strip_mine(nest, "i", 3), "k"), "i.inner", 3)

    assert "-> (f64, f64, f64)" in rescheduled(product(steps=steps), schedule)


@pytest.mark.parametrize("inner", RANGES)
@pytest.mark.parametrize("factor", [2, 5])
def test_jamming_keeps_results(inner, factor):
    text = rescheduled(update(inner=inner), lambda nest: jam(nest, "i", factor))
    assert text.count("arith.subf") == factor + 1


@pytest.mark.parametrize("inner", [*RANGES[:2], RANGES[3], "0 to 3", "0 to 8"])
def test_an_inner_loop_vectorizes(inner):
    text = rescheduled(update("%B[%i, %j]", inner), lambda nest: vectorize(nest, "j", 4))
    assert "arith.subf" in text
    assert all("vector<4xf64>" in line for line in text.splitlines() if "arith.subf" in line)


def test_an_outer_loop_vectorizes_with_its_sums_in_lanes():
    assert "-> (vector<4xf64>)" in rescheduled(ROW_SUMS, lambda nest: vectorize(nest, "i", 4))


def test_a_condition_on_data_becomes_a_mask():
    body = """
    affine.for %i = 0 to %n {
      %a = affine.load %x[%i] : !R
      %b = affine.load %y[%i] : !R
      %less = arith.cmpf olt, %a, %b : f64
      scf.if %less { affine.store %a, %y[%i] : !R } else { affine.store %b, %x[%i] : !R }
    }"""
    assert "scf.if" not in rescheduled(body, lambda nest: vectorize(nest, "i", 4))


def test_a_dependence_limits_how_many_iterations_run_side_by_side():
    body = update("%A[%i, %j - 4]", "4 to %m")
    rescheduled(body, lambda nest: vectorize(nest, "j", 4))
    for step in Step(vectorize, ("j", 5)), Step(jam, ("j", 5)), Step(parallelize, ("j",)):
        with pytest.raises(ScheduleError, match="iterations of j depend on each other"):
            step.apply(nest_of(body))


def test_a_later_step_may_not_spoil_an_earlier_one():
    body = update("%A[%i - 1, %j - 1]", "1 to %m", "1 to %n")
    assert "affine.parallel (%j)" in rescheduled(body, lambda nest: parallelize(nest, "j"))
    with pytest.raises(ScheduleError, match="iterations of j depend on each other"):
        interchange(parallelize(nest_of(body), "j"), "i", "j")


def test_steps_print_as_python_and_replay():
    steps = [Step(strip_mine, ("i", 4)), Step(interchange, ("i.inner", "j"))]
    assert list(map(str, steps)) == ['strip_mine("i", 4)', 'interchange("i.inner", "j")']
    text = rescheduled(update(), lambda nest: replay(nest, steps))
    assert text.index("for %i.outer") < text.index("for %j") < text.index("for %i.inner")


def test_a_strided_loop_that_has_moved_outwards_is_strip_mined_in_order():
    body = """
    affine.for %i = 0 to 2 {
      affine.for %j = affine_map<(i) -> (1 - i)>(%i) to %m step 2 {
        %a = affine.load %A[%i, %j] : !M
        affine.store %a, %B[%i, %j] : !M
      }
    }"""
    assert interchange(nest_of(body), "i", "j").loop("j").step == 1
    rescheduled(body, lambda nest: strip_mine(interchange(nest, "i", "j"), "j", 2))
