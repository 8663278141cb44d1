"""Jamming, tiling by run-time sizes and mapping onto processors reorder only what may be."""

import nests
import numpy as np
import pytest
from rewrites import ranges, rewrite, traced

from loopwright.dialects import parse, to_text
from loopwright.ir.diagnostics import LoopwrightError

JAM, TILE = "affine-loop-unroll-jam{unroll-jam-factor=2}", "affine-parametric-tile"
TILE_BY_N_AND_M = TILE + "{size-arguments=5,6}"


def stencil(read, outer="3 to %n", inner="1 to %m"):
    return nests.function(f"""affine.for %i = {outer} {{
      affine.for %j = {inner} {{
        %far = affine.load %A[{read}] : !M
        %near = affine.load %A[%i, %j] : !M
        %sum = arith.addf %far, %near : f64
        affine.store %sum, %A[%i, %j] : !M
      }}
    }}""")


def reduction(operation, type_="i32", is_nested=True):
    """A total from %start over a matrix. It passes through the inner loop, or gathers its sums."""
    cast = "sitofp" if type_ == "f32" else "trunci"
    inner, outer = ("%total", "%row") if is_nested else ("%start", "%next")
    return f"""func.func @f(%A: memref<9x4xi64>, %n: index, %start: {type_}) -> {type_} {{
      %r = affine.for %i = 0 to %n iter_args(%total = %start) -> {type_} {{
        %row = affine.for %j = 0 to 4 iter_args(%sum = {inner}) -> {type_} {{
          %wide = affine.load %A[%i, %j] : memref<9x4xi64>
          %term = arith.{cast} %wide : i64 to {type_}
          %more = arith.{operation.replace("_", " %sum, %term ")} : {type_}
          affine.yield %more : {type_}
        }}
        {"" if is_nested else f"%next = arith.subf %row, %total : {type_}"}
        affine.yield {outer} : {type_}
      }}
      return %r : {type_}
    }}"""


def totals(start):
    terms = np.random.default_rng(0).integers(-40, 40, (9, 4)) | 5
    return [(terms, n, start) for n in (-1, 0, 1, 2, 7, 8)]


# Unroll-and-jam


@pytest.mark.parametrize(
    ("read", "outer"),
    [
        ("%i - 1, %j", "3 to %n"),
        ("%i - 1, %j - 1", "3 to %n"),
        ("%i - 2, %j + 1", "3 to %n"),
        ("%i - 3, %j + 1", "3 to %n step 2"),
        ("%i - 2, %j + 1", "max affine_map<()[m] -> (m, 3)>()[%m] to %n"),
        ("%i - 1, %j", "3 to affine_map<()[n] -> (n * n mod 20)>()[%n]"),
        ("%i - %i mod 2 - 1, %j + 1", "2 to %n"),  # a distance of one, but never within a group
    ],
)
def test_jamming_is_done_if_it_reverses_no_dependence(read, outer):
    text = rewrite(stencil(read, outer), JAM).keeps_arrays().text
    assert (text.count("affine.for"), text.count("affine.store")) == (4, 3)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (stencil("%i - 1, %j + 1"), "a value would be read before it is written"),
        (stencil("%i + 1, %j - 1"), "a value would be overwritten before it is read"),
        (stencil("%i - %i mod 2 - 1, %j + 1", "3 to %n"), "read before it is written"),
        (stencil("%i, %j", inner="0 to affine_map<(i) -> (i)>(%i)"), "range of this inner loop"),
        (
            stencil("%i, %j", outer="0 to 1000000").replace("%sum =", '"a.b"() : () -> ()\n%sum ='),
            "might",
        ),
        (reduction("addf_", "f32"), "no reduction, or needs --fast-math"),
        (reduction("subi_"), "no reduction"),
        (reduction("addi_overflow<nsw>"), "no reduction"),
        (reduction("addi %sum, %sum"), "no reduction"),
    ],
    ids=range(9),
)
def test_a_loop_that_cannot_be_jammed_stays(source, reason):
    assert rewrite(source, JAM).is_refused(reason)


def test_a_nest_too_deep_to_analyse_stays():
    loops = "".join(f"affine.for %i{depth} = 0 to %n {{" for depth in range(40))
    source = nests.function(loops + '"a.b"() : () -> ()' + "}" * 40)
    assert rewrite(source, JAM).is_refused("more than 2000 ops or 12 levels")


def around_inner_loop(before, after):
    return nests.function(f"""affine.for %i = 1 to %n {{
      {before}
      %sum = affine.for %j = 0 to %m iter_args(%s = %first) -> f64 {{
        %v = affine.load %A[%i, %j] : !M
        %t = arith.addf %s, %v : f64
        affine.yield %t : f64
      }}
      {after}
      %new = arith.addf %sum, %last : f64
      affine.store %new, %x[%i] : !R
    }}""")


def test_what_counts_is_on_which_side_of_an_inner_loop_an_access_stands():
    early, late = "%first = affine.load %{} : !R", "%last = affine.load %{} : !R"
    rewrite(around_inner_loop(early.format("y[%i]"), late.format("x[%i - 1]")), JAM).keeps_arrays()
    both = around_inner_loop(early.format("x[%i - 1]"), late.format("x[%i - 1]"))
    assert rewrite(both, JAM).is_refused("read before it is written")


def test_each_copy_has_its_own_local_buffers():
    before = """%T = memref.alloc() : memref<2xf64>
      %first = affine.load %y[%i] : !R
      affine.store %first, %T[1] : memref<2xf64>"""
    after = "%last = affine.load %T[1] : memref<2xf64>\nmemref.dealloc %T : memref<2xf64>"
    rewrite(around_inner_loop(before, after), JAM).keeps_arrays()


@pytest.mark.parametrize("factor", [2, 3])
@pytest.mark.parametrize(
    "kind", ["addi", "muli", "minsi", "maxsi", "minui", "maxui", "andi", "ori", "xori"]
)
def test_an_integer_reduction_is_split_and_counts_its_start_once(kind, factor):
    done = rewrite(reduction(f"{kind}_"), f"affine-loop-unroll-jam{{unroll-jam-factor={factor}}}")
    assert f"-> ({', '.join(['i32'] * factor)})" in done.keeps(*totals(7), *totals(-99)).text


def test_a_float_reduction_is_split_only_with_leave_to_reassociate():
    exact = [*totals(-0.0), *totals(3.0)]  # small whole numbers add up alike in any order
    rewrite(reduction("addf_fastmath<reassoc>", "f32"), JAM).keeps(*exact)
    rewrite(reduction("addf_", "f32"), JAM, fast_math=True).keeps(*exact)
    rewrite(reduction("maxnumf_", "f32"), JAM, fast_math=True).keeps(*exact)


def test_a_reduction_may_pass_through_a_condition():
    guarded = """%more = affine.if affine_set<(i, j) : (i - j >= 0)>(%i, %j) -> i32 {
      %added = arith.addi %sum, %term : i32
      affine.yield %added : i32
    } else {
      affine.yield %sum : i32
    }"""
    source = reduction("addi_").replace("%more = arith.addi %sum, %term  : i32", guarded)
    assert "affine.if" in rewrite(source, JAM).keeps(*totals(7)).text


def test_any_other_carried_value_is_handed_from_copy_to_copy():
    rewrite(reduction("mulf_", "f32", is_nested=False), JAM).keeps(*totals(0.1))
    rewrite(traced("affine.for %i = %a to %b step 2"), JAM).keeps(*ranges())


def test_loops_in_a_gpu_function_are_jammed():
    source = """gpu.module @m { gpu.func @f() {
      affine.for %i = 0 to 8 { affine.for %j = 0 to 3 { "a.b"(%i, %j) : (index, index) -> () } }
      gpu.return
    } }"""
    done = rewrite(source, f"gpu.module(gpu.func({JAM}))", pure_unknown_ops=True)
    assert (done.text.count("affine.for"), done.text.count('"a.b"')) == (2, 2)


# Tiling by run-time sizes


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ("3 to 22", "1 to 23"),
        ("3 to %n step 2", "2 to %m step 3"),
        ("3 to 22", "1 to affine_map<(i) -> (i)>(%i)"),
        (
            "1 to 20",
            "max affine_map<(i) -> (12 - i, 1)>(%i) to min affine_map<(i) -> (i + 5, 21)>(%i)",
        ),
    ],
)
def test_tiles_of_any_size_cover_the_range_once(outer, inner):
    done = rewrite(stencil("%i - 1, %j - 1", outer, inner), TILE_BY_N_AND_M)
    assert done.keeps_arrays().text.count("affine.for") == 4


def test_a_size_may_be_huge_or_not_positive():
    source = traced("affine.for %i = %a to %b step 3")
    rewrite(source, TILE + "{size-arguments=2}").keeps(*ranges(-2, 0, 1, 2, 2**63 - 1))


def test_tiles_are_run_one_after_another():
    source = """func.func @f(%s: index, %t: index) {
      affine.for %i = 0 to 4 { affine.for %j = 0 to 4 { "a.b"(%i, %j) : (index, index) -> () } }
      return
    }"""
    done = rewrite(source, "test-affine-parametric-tile", pure_unknown_ops=True)
    loops = [line.split()[1] for line in done.text.splitlines() if "affine.for" in line]
    assert [name[:2] for name in loops] == ["%i", "%j", "%i", "%j"]


def test_only_a_reduction_is_carried_through_tiles():
    pipeline = TILE + "{size-arguments=1,1}"
    rewrite(reduction("xori_"), pipeline).keeps(*totals(7))
    assert rewrite(reduction("addf_", "f32"), pipeline).is_refused("no reduction")


def test_tiles_that_would_reverse_a_dependence_are_refused():
    done = rewrite(stencil("%i - 3, %j + 1"), TILE_BY_N_AND_M)
    assert done.is_refused("a value would be read before it is written")


@pytest.mark.parametrize(
    ("options", "message"), [("", "must be an index"), ("{size-arguments=9}", "too few tile sizes")]
)
def test_the_sizes_must_be_index_arguments(options, message):
    with pytest.raises(LoopwrightError, match=message):
        rewrite(stencil("%i, %j"), TILE + options)


# Processors

DOUBLING = """%v = memref.load %x[%i] : !R
  %twice = arith.addf %v, %v : f64
  memref.store %twice, %x[%i] : !R"""


@pytest.mark.parametrize(
    ("header", "grid"),
    [
        ("affine.for %i = 1 to %n step 2", "affine.parallel"),
        ("affine.for %i = max affine_map<()[m] -> (m, 0)>()[%m] to %n", "affine.parallel"),
        ("%c1 = arith.constant 1 : index\n%s = arith.maxsi %m, %c1 : index\n"
         "scf.for %i = %c1 to %n step %s", "scf.parallel"),
    ],
)  # fmt: skip
def test_a_grid_runs_each_iteration_once(header, grid):
    done = rewrite(
        nests.function(f"{header} {{ {DOUBLING} }}"), "map-loops-to-processors{grid=2,3}"
    )
    assert grid in done.keeps_arrays().text


def test_processors_with_given_ids_together_run_each_iteration_once():
    axis = '"new_processor_id_and_range"() : () -> (index, index)'
    body = f"%p:2 = {axis}\n%q:2 = {axis}\naffine.for %i = 1 to %n step 2 {{ {DOUBLING} }}"
    done = rewrite(nests.function(body), "test-mapping-to-processing-elements")
    actual, expected = nests.arguments(23, 0), nests.arguments(23, 0)
    for first, second in np.ndindex(2, 3):
        text = to_text(done.after)
        for id_, extent in (first, 2), (second, 3):
            text = text.replace(
                axis, f"func.call @at_{id_}_of_{extent}() : () -> (index, index)", 1
            )
            callee = f"""func.func @at_{id_}_of_{extent}() -> (index, index) {{
              %id = arith.constant {id_} : index
              %extent = arith.constant {extent} : index
              return %id, %extent : index, index
            }}"""
            text = text.replace("module {", f"module {{ {callee}")
        nests.outcome(parse(text), actual)
    expected[3][1:23:2] *= 2
    np.testing.assert_array_equal(actual[3], expected[3])


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (stencil("%i - 1, %j"), "iterations of this loop depend on each other"),
        (reduction("addi_"), "it carries a value"),
    ],
    ids=["memory", "value"],
)
def test_iterations_that_wait_for_each_other_stay_on_one_processor(source, reason):
    assert rewrite(source, "map-loops-to-processors").is_refused(reason)
