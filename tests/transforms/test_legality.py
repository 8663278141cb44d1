"""Programs that tempt one legality check each. `campaign.mutants` shows that they would notice."""

import numpy as np
import pass_rows
import pytest
from nests import outcome

import loopwright as lw
from loopwright.analysis.alias import MemoryModel
from loopwright.dialects import parse
from loopwright.optimizer.driver import Options, optimize
from loopwright.targets.cpu import Cpu

ROWS, COLUMNS = 11, 60


def table(body, element="i32"):
    """`body` for each i and j that leave a border, with two tables A and B."""
    return f"""!T = memref<{ROWS}x{COLUMNS}x{element}>
    func.func @f(%A: !T, %B: !T) {{
      affine.for %i = 1 to {ROWS - 1} {{
        affine.for %j = 1 to {COLUMNS - 10} {{
          {body}
        }}
      }}
      return
    }}"""


def tables():
    return list(np.random.default_rng(0).integers(0, 99, (2, ROWS, COLUMNS)).astype(np.int32))


def recurrence(first, second, target):
    return table(
        f"""%x = affine.load {first} : !T
        %y = affine.load {second} : !T
        %z = arith.addi %x, %y : i32
        affine.store %z, {target} : !T"""
    )


def as_written(text):
    return lw.compile(text, optimize=False).as_written()


def assert_keeps_results(text, function):
    assert outcome(parse(function.mlir), tables()) == outcome(parse(text), tables())


def test_a_wave_keeps_the_results_of_a_recurrence():
    text = recurrence("%A[%i - 1, %j + 1]", "%A[%i, %j - 1]", "%A[%i, %j]")
    function = as_written(text).wavefront("i", 4)
    assert "vector.shuffle" in function.mlir
    assert_keeps_results(text, function)


@pytest.mark.parametrize(
    ("places", "cause"),
    [
        (("%A[%i - 1, 0]", "%B[%i, %j]", "%A[%i, 0]"), "an element of its own"),
        (("%A[%i - 1, %j]", "%A[%i, 1]", "%A[%i, %j]"), "loads at fixed distances"),
        (("%A[%i - 1, %j]", "%B[%i, %j mod 3]", "%A[%i, %j]"), "a rectangle of plain arithmetic"),
    ],
)
def test_a_wave_is_refused_unless_its_lanes_move_evenly(places, cause):
    with pytest.raises(lw.ScheduleError, match=cause):
        as_written(recurrence(*places)).wavefront("i", 4)


def test_columns_are_not_read_together_across_a_store_to_one_of_them():
    loads = [f"%x{k} = affine.load %A[%i, {k}] : !T" for k in range(4)]
    stores = [f"affine.store %x{k}, %B[%i, {k}] : !T" for k in range(4)]
    text = f"""!T = memref<{ROWS}x{COLUMNS}xi32>
    func.func @f(%A: !T, %B: !T, %k: index) {{
      affine.for %i = 0 to 8 {{
        {loads[0]}
        %sum = arith.addi %x0, %x0 : i32
        affine.store %sum, %A[%i, symbol(%k)] : !T
        {" ".join(loads[1:] + stores)}
      }}
      return
    }}"""
    changed = parse(as_written(text).vectorize("i", 4).mlir)
    assert outcome(changed, [*tables(), 2]) == outcome(parse(text), [*tables(), 2])


def test_booleans_are_not_loaded_as_a_vector_whose_lanes_are_bits():
    text = table("%x = affine.load %A[%i, %j] : !T\naffine.store %x, %B[%i, %j] : !T", "i1")
    with pytest.raises(lw.ScheduleError, match="not neighbours in memory"):
        as_written(text).vectorize("j", 8)


def test_a_load_that_only_a_test_on_data_keeps_in_range_stays_under_it():
    text = table(
        """%x = affine.load %A[%i, %j] : !T
        %k = arith.index_cast %x : i32 to index
        %end = arith.constant 60 : i32
        %fits = arith.cmpi ult, %x, %end : i32
        %z = scf.if %fits -> i32 {
          %y = memref.load %A[%i, %k] : !T
          scf.yield %y : i32
        } else {
          scf.yield %x : i32
        }
        affine.store %z, %B[%i, %j] : !T"""
    )
    optimize(module := parse(text), Options(Cpu()))
    assert outcome(module, tables()) == outcome(parse(text), tables())


def test_a_sum_and_a_maximum_into_one_element_keep_their_order():
    steps = (
        f"""%x{k} = affine.load %A[%i, %j] : !T
        %old{k} = affine.load %B[%i, 0] : !T
        %new{k} = arith.{name} %old{k}, %x{k} : i32
        affine.store %new{k}, %B[%i, 0] : !T"""
        for k, name in enumerate(["addi", "maxsi"])
    )
    with pytest.raises(lw.ScheduleError, match="cannot reverse j"):
        as_written(table("\n".join(steps))).reverse("j")


def test_a_strided_range_that_starts_at_an_outer_variable_is_not_tiled_by_arguments():
    text = f"""!T = memref<{ROWS}x{COLUMNS}xi32>
    func.func @f(%A: !T, %B: !T, %size: index) {{
      affine.for %i = 0 to {ROWS} {{
        affine.for %j = affine_map<(i) -> (i)>(%i) to {COLUMNS} step 3 {{
          %x = affine.load %A[%i, %j] : !T
          affine.store %x, %B[%i, %j] : !T
        }}
      }}
      return
    }}"""
    pass_rows.run("affine-parametric-tile{size-arguments=2,2}", module := parse(text))
    assert outcome(module, [*tables(), 4]) == outcome(parse(text), [*tables(), 4])


@pytest.mark.parametrize(("pitch", "is_distinct"), [(3, False), (4, True)])
def test_rows_that_overlap_in_memory_are_not_distinct_elements(pitch, is_distinct):
    text = f"func.func @f(%A: memref<4x4xf32, strided<[{pitch}, 1]>>) {{ return }}"
    (array,) = parse(text).lookup("f").body.arguments
    assert MemoryModel().has_distinct_elements(array) == is_distinct


def test_a_python_subscript_that_changes_sign_still_counts_from_the_end():
    @lw.jit
    def rotate(a, b):
        for i in range(len(a)):
            b[i] = a[i - 2]

    rotate(np.arange(5), b := np.zeros(5, int))
    assert b.tolist() == [3, 4, 0, 1, 2]
