"""Made-up arguments fit the function's subscripts and give it real work."""

import numpy as np
import pytest

from loopwright.api.samples.data import complete_arguments
from loopwright.api.samples.sizes import MODERATE, SMALL
from loopwright.backends.calling import ArgumentError, find_entry
from loopwright.backends.interpreter import interpret
from loopwright.dialects import parse

V, M = "memref<?xf64>", "memref<?x?xf64>"
CONSTANTS = "%c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index"


def make_up(signature, body="", beside="", seed=0, **given):
    """The arguments by name, once a run on them has raised no error."""
    module = parse(f"func.func @f({signature}) {{ {CONSTANTS} {body}\nreturn }} {beside}")
    function = find_entry(module, "f")
    parameters = {parameter.name: parameter for parameter in function.body.arguments}
    given = {parameters[name]: item for name, item in given.items()}
    arguments = complete_arguments(module, function, given, seed)
    interpret(module, "f", arguments)
    return dict(zip(parameters, arguments, strict=True))


def sizes(*args, **kwargs):
    return [getattr(x, "shape", x) for x in make_up(*args, **kwargs).values()]


def test_an_extent_covers_the_subscripts_of_a_triangular_nest_exactly():
    body = f"""affine.for %i = 0 to 10 {{ affine.for %j = affine_map<(i) -> (i)>(%i) to 10 {{
      %x = affine.load %A[%j - %i + 2, %i mod 4] : {M} }} }}"""
    assert sizes(f"%A: {M}", body) == [(12, 4)]


def test_an_extent_ends_with_the_last_vector_of_a_stepped_loop():
    body = f"""affine.for %i = 0 to 10 step 4 {{
      %x = affine.vector_load %A[%i] : {V}, vector<4xf64> }}"""
    assert sizes(f"%A: {V}", body) == [(12,)]


def test_a_condition_narrows_a_subscript():
    body = f"""affine.for %i = 0 to 10 {{ affine.if affine_set<(i) : (8 - i >= 0)>(%i) {{
      %x = affine.load %A[%i + 1] : {V} }} }}"""
    assert sizes(f"%A: {V}", body) == [(10,)]


def test_each_size_grows_until_it_meets_a_static_extent():
    body = """%n = arith.index_cast %k : i32 to index
      affine.for %i = 0 to %m { affine.for %j = 0 to %n {
        %x = affine.load %A[%i, %j + 1] : memref<?x250xf64> } }"""
    assert sizes("%m: index, %k: i32, %A: memref<?x250xf64>", body) == [100, 249, (100, 250)]


LINEARIZED = f"""scf.for %i = %c0 to %m step %c1 {{ scf.for %j = %c0 to %n step %c1 {{
  %row = arith.muli %i, %n : index
  %k = arith.addi %row, %j : index
  %x = memref.load %A[%k] : {V} }} }}"""


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"m": 3, "n": 5}, [3, 5, (15,)]),
        ({"A": np.zeros(49)}, [7, 7, (49,)]),
        ({"A": (60,), "n": 5}, [12, 5, (60,)]),
        ({"m": 0, "n": 5}, [0, 5, (SMALL,)]),
    ],
)
def test_sizes_agree_with_what_is_given(given, expected):
    assert sizes(f"%m: index, %n: index, %A: {V}", LINEARIZED, **given) == expected


def test_extents_that_bound_loops_agree_with_each_other():
    body = f"""%m = memref.dim %A, %c0 : {M}  %n = memref.dim %x, %c0 : {V}
      affine.for %i = 0 to %m {{ affine.for %j = 0 to %n {{
        %a = affine.load %A[%i, %j] : {M}
        affine.store %a, %y[%i] : {V} }} }}"""
    signature = f"%A: {M}, %x: {V}, %y: {V}"
    assert sizes(signature, body, y=np.zeros(7), x=(5,)) == [(7, 5), (5,), (7,)]


def test_extents_are_followed_through_views_and_calls():
    row = "memref<8xf64, strided<[2], offset: ?>>"
    body = f"""%R = memref.subview %A[4, 1] [1, 8] [1, 2] : {M} to {row}
      func.call @g(%B, %c1) : ({V}, index) -> ()"""
    beside = f"""func.func @g(%B: {V}, %k: index) {{
      %x = affine.load %B[symbol(%k) + 20] : {V}
      return }}"""
    assert sizes(f"%A: {M}, %B: {V}", body, beside) == [(5, 16), (22,)]


def test_a_start_and_a_step_stay_small():
    body = f"scf.for %i = %low to %high step %by {{ %x = memref.load %A[%i] : {V} }}"
    low, high, by, _ = sizes(f"%low: index, %high: index, %by: index, %A: {V}", body)
    assert (low, high, by) == (SMALL, MODERATE, SMALL)


def test_a_deep_nest_gets_small_sizes():
    body = "".join(f"affine.for %i{depth} = 0 to %n {{" for depth in range(8)) + "}" * 8
    assert sizes("%n: index", body) == [4]


def test_a_while_loop_is_bounded_by_its_condition():
    body = f"""scf.while (%i = %c0) : (index) -> index {{
      %go = arith.cmpi slt, %i, %n : index
      scf.condition(%go) %i : index
    }} do {{ ^bb0(%i: index):
      %x = memref.load %A[%i] : {V}
      %next = arith.addi %i, %c1 : index
      scf.yield %next : index }}"""
    assert sizes(f"%n: index, %A: {V}", body, n=500) == [500, (500,)]


def test_a_sparse_matrix_has_sorted_row_pointers_and_columns_in_range():
    body = """affine.for %i = 0 to 6 {
      %from = affine.load %rows[%i] : memref<?xindex>
      %to = affine.load %rows[%i + 1] : memref<?xindex>
      scf.for %k = %from to %to step %c1 {
        %column = memref.load %columns[%k] : memref<?xi32>
        %j = arith.index_cast %column : i32 to index
        %a = memref.load %x[%j] : memref<4xf64> } }"""
    made = make_up("%rows: memref<?xindex>, %columns: memref<?xi32>, %x: memref<4xf64>", body)
    assert list(made["rows"]) == sorted(made["rows"])
    assert set(made["columns"]) == {0, 1, 2, 3}


def test_a_subscript_that_also_divides_is_never_zero():
    body = """affine.for %i = 0 to 50 {
      %k = affine.load %K[%i] : memref<50xindex>
      %x = memref.load %A[%k] : memref<3xindex>
      %y = arith.divui %x, %k : index }"""
    assert set(make_up("%K: memref<50xindex>, %A: memref<3xindex>", body)["K"]) == {1, 2}


def test_either_triangle_of_a_square_matrix_is_positive_definite():
    matrix = make_up("%A: memref<30x30xf64>")["A"]
    assert (2 * matrix.diagonal() > matrix.sum(axis=1)).all()
    assert min(np.linalg.eigvalsh(matrix, triangle).min() for triangle in "LU") > 0


def test_the_seed_decides_the_data():
    first, again, other = (make_up("%x: f32", seed=seed)["x"] for seed in (1, 1, 2))
    assert first == again != other


def test_an_array_that_is_too_large_is_refused():
    with pytest.raises(ArgumentError, match="%A of @f is too large to make up, at 99999x99999"):
        make_up("%A: memref<99999x99999xf64>")


def test_an_offset_with_no_room_is_zero():
    body = "affine.for %i = 0 to 8 { %x = affine.load %A[%i + symbol(%k)] : memref<8xf64> }"
    assert sizes("%k: index, %A: memref<8xf64>", body) == [0, (8,)]


def test_extents_are_followed_through_mixed_radix_indices():
    body = f"""affine.for %k = 0 to 40 {{
      %i, %j = affine.delinearize_index %k into (8) : index, index
      %t = affine.linearize_index [%j, %i] by (10) : index
      %x = memref.load %A[%i, %j] : {M}
      memref.store %x, %B[%t] : {V} }}"""
    assert sizes(f"%A: {M}, %B: {V}", body) == [(5, 8), (75,)]


def test_imprecision_does_not_shrink_a_size_to_nothing():
    body = """affine.for %i = 0 to %n {
      %k = affine.apply affine_map<(i) -> (i mod 4 + 9)>(%i)
      %never = arith.cmpi eq, %k, %c0 : index
      scf.if %never { %x = memref.load %A[%k] : memref<8xf64> } }"""
    assert sizes("%n: index, %A: memref<8xf64>", body) == [MODERATE, (8,)]
