"""The cuda_tile dialect: its syntax, its rules, and what its scalar ops compute."""

import random
import re

import numpy as np
import pytest
from oracles import ROOT, shared_files

from loopwright.backends.interpreter.cuda_tile import launch
from loopwright.dialects import parse, to_text
from loopwright.ir.diagnostics import ExecutionError, LoopwrightError
from loopwright.transforms.canonicalize import canonicalize

TENSOR = "tensor_view<?x64xf32, strides=[64,1]>"
PARTITION = f"partition_view<tile=(4x4), padding_value = nan, {TENSOR}, dim_map=[1, 0]>"
STRIDED = f"strided_view<tile=(4x4), traversal_strides=[2,2], {TENSOR}>"
GATHERED = f"gather_scatter_view<tile=(4x4), {TENSOR}, sparse_dim=0>"
ARGUMENTS = {
    "i": "tile<i32>",
    "b": "tile<i1>",
    "is": "tile<4xi32>",
    "bs": "tile<4xi1>",
    "x": "tile<4xf32>",
    "m": "tile<4x4xf32>",
    "p": "tile<ptr<f32>>",
    "ps": "tile<4xptr<f32>>",
    "t": "token",
    "tensor": TENSOR,
    "view": PARTITION,
    "gathered": GATHERED,
}
# Each is printed just as it is written here.
SPELLINGS = [
    "%r = constant <i32: [[1, 2], [3, -4]]> : tile<2x2xi32>",
    "%r = constant <i1: true> : tile<i1>",
    "%r = constant <f8E4M3FN: [1.0, 2.0]> : tile<2xf8E4M3FN>",
    "%r = addi %i, %i overflow<no_signed_wrap> : tile<i32>",
    "%r = divi %is, %is unsigned rounding<positive_inf> {note} : tile<4xi32>",
    "%r = fma %x, %x, %x rounding<zero> flush_to_zero : tile<4xf32>",
    "%r = maxf %x, %x flush_to_zero propagate_nan : tile<4xf32>",
    "%r = itof %is signed : tile<4xi32> -> tile<4xf16>",
    "%r = cmpi not_equal %is, %is, unsigned : tile<4xi32> -> tile<4xi1>",
    "%r = cmpf less_than unordered %x, %x : tile<4xf32> -> tile<4xi1>",
    "%r = select %bs, %x, %x : tile<4xi1>, tile<4xf32>",
    "%r = offset %ps, %is : tile<4xptr<f32>>, tile<4xi32> -> tile<4xptr<f32>>",
    "%r = extract %m[%i, %i] : tile<4x4xf32> -> tile<2x4xf32>",
    "%r = cat %m, %m dim = 1 : tile<4x4xf32>, tile<4x4xf32> -> tile<4x8xf32>",
    "%r = mmaf %m, %m, %m fast_acc : tile<4x4xf32>, tile<4x4xf32>, tile<4x4xf32>",
    "%r = assume bounded<0, ?>, %i : tile<i32>",
    'assert %b, "why" : tile<i1>',
    '%r = print_tko "%d", %i token=%t : tile<i32> -> token',
    "%r = alloca num_elem = 8, alignment = 16 global : tile<ptr<f32>>",
    "%r = join_tokens %t, %t : token",
    "%r:2 = load_ptr_tko acquire device %ps, %bs, %x token=%t"
    " : tile<4xptr<f32>>, tile<4xi1>, tile<4xf32> -> tile<4xf32>, token",
    "%r = store_ptr_tko weak %ps, %x optimization_hints=<sm_100 = {latency = 3}>"
    " : tile<4xptr<f32>>, tile<4xf32> -> token",
    "%r:2 = atomic_rmw_tko relaxed sys %ps, addf, %x"
    " : tile<4xptr<f32>>, tile<4xf32> -> tile<4xf32>, token",
    f"%r = make_tensor_view %p, shape = [%i, 64], strides = [64, 1] : tile<i32> -> {TENSOR}",
    f"%r = make_strided_view %tensor : {STRIDED}",
    f"%r:2 = get_index_space_shape %view : {PARTITION} -> tile<i64>",
    f"%r = store_view_tko weak %m, %view[%i, %i] : tile<4x4xf32>, {PARTITION}, tile<i32> -> token",
    f"%r:2 = load_view_tko weak %gathered[%is, %i] : {GATHERED}, tile<4xi32>, tile<i32>"
    " -> tile<4x4xf32>, token",
    "%r = scan %x dim=0 reverse=true identities=[0.000000e+00 : f32] : tile<4xf32> -> tile<4xf32>"
    " (%u: tile<f32>, %v: tile<f32>) { yield %u : tile<f32> }",
    "for unsigned %j in (%i to %i, step %i) : tile<i32> { if %b { continue } } {note}",
    "%r = loop iter_values(%u = %i) : tile<i32> -> tile<i1> { break %b : tile<i1> }",
    "if %b { return } else { }",
]


def kernel(body, arguments=ARGUMENTS):
    parameters = ", ".join(f"%{name}: {type_}" for name, type_ in arguments.items())
    return f"cuda_tile.module @m {{ entry @k({parameters}) {{\n{body}\n}} }}"


def assert_round_trips(module):
    text = to_text(module)
    assert to_text(parse(text)) == text
    assert to_text(parse(to_text(module, generic=True))) == text


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_op_is_printed_as_it_is_written(spelling):
    module = parse(kernel(spelling))
    assert spelling in " ".join(to_text(module, keep_names=True).split())
    assert_round_trips(module)


def test_prefixes_and_defaults_may_be_spelled_out():
    long = "%r = cuda_tile.addf %x, %x rounding<nearest_even> : !cuda_tile.tile<4xf32>"
    assert to_text(parse(kernel(long))) == to_text(parse(kernel("%r = addf %x, %x : tile<4xf32>")))


def test_a_global_is_found_by_name():
    text = """cuda_tile.module @m {
      global private constant @g alignment = 64 <i32: [1, 2]> : tile<2xi32>
      entry @k() { %p = get_global @g : tile<ptr<i32>> }
    }"""
    assert_round_trips(parse(text))
    with pytest.raises(LoopwrightError, match="'h' does not name a global"):
        parse(text.replace("get_global @g", "get_global @h"))


def test_the_attention_example_round_trips():
    assert_round_trips(parse((ROOT / "examples/causal_attention.mlir").read_text()))


@pytest.mark.parametrize("path", shared_files("upstream/cuda-tile"))
def test_nvidias_programs_round_trip(path):
    for text in path.read_text().split("// -----"):
        assert_round_trips(parse(text))


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("%r = iota : tile<3xi32>", "powers of two"),
        ("%r = constant <i8: 1> : tile<i32>", "elements of this type"),
        ("%r = addi %x, %x : tile<4xf32>", "must be a tile of integers"),
        ("%r = exti %i signed : tile<i32> -> tile<i8>", "wider than"),
        ("%r = reshape %x : tile<4xf32> -> tile<8xf32>", "result of this shape"),
        ("%r = mmaf %m, %m, %x : tile<4x4xf32>, tile<4x4xf32>, tile<4xf32>", "two axes or three"),
        ("%r:2 = load_ptr_tko weak %p : tile<ptr<f32>> -> tile<i32>, token", "must have types"),
        ("%r:2 = load_ptr_tko acquire %p : tile<ptr<f32>> -> tile<f32>, token", "needs a scope"),
        ("for %j in (%i to %i, step %i) : tile<i32> { if %b { break } }", "'cuda_tile.loop'"),
        ("loop { if %b { continue %i : tile<i32> } }", "operands must have types"),
        ("%r = if %b -> (tile<i32>) { yield %i : tile<i32> }", "must have an else"),
        ("scf.execute_region { scf.yield }", "cannot lie in a 'cuda_tile.entry'"),
    ],
)
def test_a_broken_rule_is_named(body, complaint):
    with pytest.raises(LoopwrightError, match=complaint):
        parse(kernel(body))


@pytest.mark.parametrize("generic", [False, True])
def test_a_mistyped_op_is_read_or_refused_but_never_crashes(generic):
    draw, refused = random.Random(0), 0
    for spelling in SPELLINGS:
        text = to_text(parse(kernel(spelling)), generic=generic)
        words = re.findall(r"[%@#!]?[\w.]+|\s+|.", text)
        for _ in range(25):
            changed = list(words)
            changed[draw.randrange(len(words) // 2, len(words))] = draw.choice(["", *words])
            try:
                to_text(parse("".join(changed)))
            except LoopwrightError:
                refused += 1
    assert refused > len(SPELLINGS)


def computed(body, element="i32", dtype=np.int32, **inputs):
    """What `body` leaves in %r, given integers."""
    store = f"store_ptr_tko weak %out, %r : tile<ptr<{element}>>, tile<{element}> -> token"
    types = dict.fromkeys(inputs, "tile<i32>") | {"out": f"tile<ptr<{element}>>"}
    out = np.zeros(1, dtype)
    launch(parse(kernel(f"{body}\n{store}", types)), "k", [*inputs.values(), out])
    return out[0]


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("divi %a, %b signed", -3),
        ("divi %a, %b signed rounding<negative_inf>", -4),
        ("divi %a, %b unsigned rounding<positive_inf>", 2**31 - 3),
        ("remi %a, %b signed", -1),
        ("mini %a, %b unsigned", 2),
        ("shri %a, %b signed", -2),
        ("mulhii %a, %b", 1),
        ("negi %a", 7),
        ("absi %a", 7),
    ],
)
def test_integer_ops_heed_signedness_and_rounding(op, expected):
    assert computed(f"%r = {op} : tile<i32>", a=-7, b=2) == expected


def test_floats_round_to_their_type():
    body = """
      %x = itof %a signed : tile<i32> -> tile<f32>
      %y = sqrt %x : tile<f32>
      %small = cmpf less_than ordered %y, %x : tile<f32> -> tile<i1>
      %z = select %small, %y, %x : tile<i1>, tile<f32>
      %r = ftof %z : tile<f32> -> tile<f64>"""
    assert computed(body, "f64", np.float64, a=2) == np.sqrt(np.float32(2))


COUNT_TO_N = """
  %one = constant <i32: 1> : tile<i32>
  %r = loop iter_values(%count = %one, %unused = %one) : tile<i32>, tile<i32> -> tile<i32> {
    %next = addi %count, %one : tile<i32>
    %is_below = cmpi less_than %count, %n, signed : tile<i32> -> tile<i1>
    if %is_below { continue %next, %one : tile<i32>, tile<i32> }
    break %count : tile<i32>
  }"""


def test_a_continue_inside_an_if_starts_the_next_iteration():
    assert computed(COUNT_TO_N, n=9) == 9


def test_cleaning_up_keeps_an_if_that_only_leaves():
    arguments = {"n": "tile<i32>"}
    module = parse(kernel(f'{COUNT_TO_N}\nprint_tko "", %r : tile<i32> -> token', arguments))
    before = to_text(module)
    canonicalize(module)
    assert to_text(module) == before


def test_each_block_of_the_grid_runs_and_pointers_are_checked():
    body = """
      %x, %y, %z = get_tile_block_id : tile<i32>
      %q = offset %out, %x : tile<ptr<i32>>, tile<i32> -> tile<ptr<i32>>
      store_ptr_tko weak %q, %x : tile<ptr<i32>>, tile<i32> -> token"""
    module, out = parse(kernel(body, {"out": "tile<ptr<i32>>"})), np.zeros(3, np.int32)
    launch(module, "k", [out], grid=(3, 1, 1))
    assert out.tolist() == [0, 1, 2]
    with pytest.raises(ExecutionError, match="outside the arrays"):
        launch(module, "k", [out], grid=(4, 1, 1))


def test_whole_tiles_are_not_run():
    with pytest.raises(ExecutionError, match="no scalar"):
        launch(parse(kernel("%r = iota : tile<4xi32>", {})), "k", [])
