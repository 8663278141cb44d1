"""How the vectorizer reaches memory: strides, columns, waves, and the errors of masked lanes."""

import numpy as np
import pytest
from agreement import Both

import loopwright as lw

SIDE = 96
TABLE = f"memref<{SIDE}x{SIDE}xf32>"


def function(body):
    return f"""!T = {TABLE}
    !R = memref<{4 * SIDE}xf32>
    func.func @f(%A: !T, %B: !T, %x: !R, %y: !R, %n: index, %m: index) {{
      {body}
      return
    }}"""


def arguments(n, m):
    draw = np.random.default_rng(0)
    shapes = [(SIDE, SIDE)] * 2 + [4 * SIDE] * 2
    return [*(draw.uniform(-1, 1, shape).astype(np.float32) for shape in shapes), n, m]


def scheduled(text, schedule):
    both = Both(text)
    both.native = schedule(both.native)
    return both


def assert_keeps_results(both, sizes):
    for each in sizes:
        assert not isinstance(both(*arguments(*each)), str), each


@pytest.mark.parametrize(
    ("read", "written", "op"),
    [
        ("%i * 3 + 1", "%i", "vector.shuffle"),
        ("200 - %i * 2", "%i", "vector.shuffle"),
        ("%i * 5", "%i", "vector.gather"),
        ("%i", "%i * 2", "vector.shuffle"),
        ("%i", "250 - %i * 3", "vector.shuffle"),
        ("%i", "%i * 5", "vector.scatter"),
    ],
)
def test_lanes_may_lie_apart_in_a_row(read, written, op):
    body = f"""affine.for %i = %n to %m {{
      %v = affine.load %x[{read}] : !R
      affine.store %v, %y[{written}] : !R
    }}"""
    both = scheduled(function(body), lambda f: f.vectorize("i", 8))
    assert op in both.native.mlir
    assert_keeps_results(both, [(0, 0), (9, 2), (3, 4), (0, 8), (5, 76)])


@pytest.mark.parametrize("column", ["%j", "90 - %j"])
def test_rows_in_lanes_are_read_and_written_in_transposed_blocks(column):
    body = f"""affine.for %i = 0 to %n {{
      affine.for %j = 1 to %m {{
        %a = affine.load %A[%i, {column}] : !T
        %left = affine.load %B[%i, %j - 1] : !T
        %sum = arith.addf %a, %left : f32
        affine.store %sum, %B[%i, %j] : !T
      }}
    }}"""
    both = scheduled(function(body), lambda f: f.vectorize("i", 8))
    assert "vector.shuffle" in both.native.mlir
    assert_keeps_results(both, [(0, 9), (4, -1), (1, 2), (8, 9), (3, 20), (19, 27)])


def test_a_masked_column_that_leaves_its_array_is_an_error():
    body = """affine.for %k = 0 to 2 {
      %square = arith.muli %k, %k : index
      affine.for %i = %n to %m {
        %row = arith.subi %i, %square : index
        %v = memref.load %A[%row, %k] : !T
        memref.store %v, %y[%i] : !R
      }
    }"""
    both = scheduled(function(body), lambda f: f.vectorize("i", 8))
    assert "vector.transfer_read" in both.native.mlir
    assert_keeps_results(both, [(SIDE - 3, SIDE)])
    assert f"{SIDE}, 0" in both(*arguments(SIDE - 3, SIDE + 1))


@pytest.mark.parametrize(
    "places",
    [
        ["%A[%i - 1, %j]", "%A[%i, %j - 1]", "%x[%i + %j]", "%y[%j * 2]"],
        ["%A[%i - 1, %j + 2]", "%A[%i + 1, %j - 3]", "%B[%j, %i]", "%y[%i]"],
        ["%A[%i - 1, %j - 35]", "%A[%i, %j - 32]", "%A[%i, %j - 31]", "%x[200 - %j]"],
    ],
    ids=["near", "ahead and below", "far behind"],
)
def test_a_wave_keeps_results_whatever_it_reads(places):
    lines = ["%s0 = arith.constant 0.5 : f32"]
    for k, place in enumerate(places):
        lines.append(f"%v{k} = affine.load {place} : {'!T' if ',' in place else '!R'}")
        lines.append(f"%s{k + 1} = arith.subf %v{k}, %s{k} : f32")
    body = f"""affine.for %i = 1 to %n {{
      affine.for %j = 35 to %m {{
        {" ".join(lines)}
        affine.store %s{len(places)}, %A[%i, %j] : !T
      }}
    }}"""
    both = scheduled(function(body), lambda f: f.wavefront("i", 4))
    assert "vector.shuffle" in both.native.mlir
    assert_keeps_results(both, [(0, 90), (6, 0), (2, 36), (5, 40), (5, 79), (11, 93)])


def test_a_block_of_loads_does_not_pass_a_block_of_stores():
    # With 0 <= k <= 1, only the last load may read what a store wrote, and only the first store.
    accesses = [
        "affine.store %one, %A[%i, %k + 3] : !T",
        "%v0 = affine.load %A[%i, 0] : !T",
        *(f"affine.store %one, %A[%i, %k + {column}] : !T" for column in (4, 5, 6)),
        *(f"%v{column} = affine.load %A[%i, {column}] : !T" for column in (1, 2, 3)),
        *(f"affine.store %v{column}, %B[%i, {column}] : !T" for column in range(4)),
    ]
    body = f"""%one = arith.constant 1.0 : f32
    affine.for %k = 0 to 2 {{
      affine.for %i = 0 to %n {{ {" ".join(accesses)} }}
      %kept = affine.load %B[0, 3] : !T
      affine.store %kept, %y[%k] : !R
    }}"""
    assert_keeps_results(scheduled(function(body), lambda f: f.vectorize("i", 4)), [(9, 0)])


def test_a_block_is_checked_if_any_of_its_columns_must_be():
    loads = [f"%v{k} = affine.load %A[%i, {SIDE - 3 + k}] : !T" for k in range(4)]
    stores = [f"affine.store %v{k}, %B[%i, {k}] : !T" for k in range(4)]
    body = f"""%first = affine.load %x[0] : !R
    %is_number = arith.cmpf oeq, %first, %first : f32
    affine.for %i = 0 to %n {{ scf.if %is_number {{ {" ".join(loads + stores)} }} }}"""
    with pytest.raises(lw.ExecutionError, match=f"0, {SIDE}"):
        lw.compile(function(body), optimize=False).vectorize("i", 4)(*arguments(4, 0))
