"""Tiling, permuting, skewing, shifting, sinking and distributing, as passes."""

import re

import pytest
from nests import function
from rewrites import ranges, rewrite, traced

from loopwright.ir.diagnostics import UsageError


def update(source, target, outer="1 to %n", inner="1 to %m"):
    return function(f"""
    affine.for %i = {outer} {{
      affine.for %j = {inner} {{
        %a = affine.load {source} : !M
        %b = affine.load {target} : !M
        %c = arith.subf %a, %b : f64
        affine.store %c, {target} : !M
      }}
    }}""")


TRANSPOSE = "%A[%j, %i]", "%B[%i, %j]"
DIAGONAL = update("%A[%i - 1, %j + 1]", "%A[%i, %j]")
INNER_RANGES = [
    "0 to %m",
    "0 to affine_map<(i) -> (i + 1)>(%i)",
    "affine_map<(i) -> (i)>(%i) to %m step 2",
    "max affine_map<(i) -> (i - 2, 0)>(%i) to min affine_map<(i)[m] -> (i + 3, m)>(%i)[%m]",
]
IMPERFECT = function("""
    %zero = arith.constant 0.0 : f64
    affine.for %i = 0 to %n {
      affine.store %zero, %x[%i] : !R
      affine.for %j = 0 to %m {
        %a = affine.load %A[%j, %i] : !M
        %s = affine.load %x[%i] : !R
        %t = arith.addf %s, %a : f64
        affine.store %t, %x[%i] : !R
      }
    }""")


def two_stores(offset, header="1 to %n"):
    return function(f"""
    affine.for %i = {header} {{
      %a = affine.load %A[0, %i] : !M
      affine.store %a, %x[%i] : !R
      %b = affine.load %x[%i + {offset}] : !R
      affine.store %b, %y[%i] : !R
    }}""")


def loop_order(done):
    return re.findall(r"affine\.for %([\w.]+)", done.text)


# Tiling


@pytest.mark.parametrize("options", ["tile-size=4", "tile-sizes=3,5", "tile-size=4 separate"])
@pytest.mark.parametrize("inner", INNER_RANGES)
def test_a_band_is_tiled_whatever_its_shape(inner, options):
    done = rewrite(update(*TRANSPOSE, inner=inner), f"affine-loop-tile{{{options}}}").keeps_arrays()
    assert loop_order(done)[:4] == ["i.outer", "j.outer", "i.inner", "j.inner"]


def test_full_tiles_get_constant_bounds():
    source = update(*TRANSPOSE, "0 to %n", "0 to affine_map<(i) -> (i + 1)>(%i)")
    text = rewrite(source, "affine-loop-tile{tile-size=4 separate}").keeps_arrays().text
    full, partial = text.split("} else {")
    assert "%i.inner = 0 to 4 {" in full
    assert "%j.inner = 0 to 4 {" in full
    assert "to min" in partial


@pytest.mark.parametrize(("kib", "size"), [(1, 8), (4, 16), (15, 16), (16, 32)])
def test_the_data_of_a_tile_fits_in_the_cache(kib, size):
    source = update(*TRANSPOSE, "0 to 512", "0 to 512").replace("24x24", "512x512")
    assert (
        f"%j.inner = 0 to {size} {{"
        in rewrite(source, f"affine-loop-tile{{cache-size={kib}}}").text
    )


def test_a_bound_that_is_not_linear_is_computed_ahead_of_the_tiles():
    source = traced("affine.for %i = %a to affine_map<()[b, s] -> (b * s)>()[%b, %s]")
    rewrite(source, "affine-loop-tile{tile-size=4}").keeps(*ranges(1, 2))
    assert rewrite(source, "affine-loop-permute{permutation-map=1,0}").is_refused("")


def test_tiles_that_would_reverse_a_dependence_are_refused_with_two_iterations():
    done = rewrite(DIAGONAL, "affine-loop-tile{tile-size=4}")
    assert done.is_refused("read before it is written")
    assert re.search(r"\(i=\d+, j=\d+\) writes A", done.remarks)


def summed(op, type_, flags=""):
    return f"""
    func.func @f(%a: index, %b: index, %s: index) -> {type_} {{
      %start = arith.constant {"3.0" if type_ == "f64" else "3"} : {type_}
      %r = affine.for %i = %a to %b iter_args(%p = %start) -> {type_} {{
        %t = affine.for %j = 0 to 7 iter_args(%q = %p) -> {type_} {{
          %k = affine.apply affine_map<(i, j) -> (3 * i + j)>(%i, %j)
          %w = arith.index_cast %k : index to i32
          %v = arith.{"sitofp" if type_ == "f64" else "extsi"} %w : i32 to {type_}
          %u = arith.{op} %q, %v {flags} : {type_}
          affine.yield %u : {type_}
        }}
        affine.yield %t : {type_}
      }}
      return %r : {type_}
    }}"""


@pytest.mark.parametrize(
    "source",
    [summed("addi", "i64"), summed("maxsi", "i64"), summed("addf", "f64", "fastmath<reassoc>")],
    ids=["addi", "maxsi", "addf"],
)
def test_a_reduction_that_may_be_reordered_is_tiled_and_stays_in_iter_args(source):
    done = rewrite(source, "affine-loop-tile{tile-size=4}").keeps(*ranges())
    assert done.text.count("iter_args") == 4
    assert "memref" not in done.text


@pytest.mark.parametrize(
    "source",
    [
        summed("addf", "f64"),
        summed("subi", "i64"),
        summed("addi", "i64", "overflow<nsw>"),
        traced("affine.for %i = %a to %b", "affine.for %j = 0 to 9"),
    ],
    ids=["addf", "subi", "nsw", "hash"],
)
def test_a_carried_value_that_depends_on_the_order_forbids_tiles(source):
    assert rewrite(source, "affine-loop-tile{tile-size=4}").is_refused("would")


def test_a_pass_keeps_attributes_and_unused_ops_and_adds_none_of_its_own():
    source = function("""
    %zero = arith.constant 0.0 : f64
    affine.for %i = 0 to %n {
      affine.for %j = 0 to %m {
        %unused = affine.load %A[%i, %j] {on_load} : !M
        %made = "some.op"(%i) : (index) -> f64
        affine.if affine_set<(i) : (i >= 2)>(%j) {
          affine.store %made, %B[%i, %j] {on_store} : !M
        } {on_if}
        affine.for %k = 0 to 1 {
        } {on_empty}
      } {on_loop}
    }""")
    assert rewrite(source, "affine-loop-tile{tile-size=4}").is_refused("might")
    text = rewrite(source, "affine-loop-tile{tile-size=4}", pure_unknown_ops=True).text
    assert "%j.inner" in text
    for kept in ("on_load", "on_store", "on_if", "on_empty", "on_loop", "some.op"):
        assert text.count(kept) == 1
    assert "loopwright" not in text


def test_a_value_that_two_statements_use_is_still_computed_once():
    source = DIAGONAL.replace(
        "%c, %A[%i, %j] : !M", "%c, %A[%i + 1, %j] : !M\naffine.store %c, %B[%i, %j] : !M"
    )
    assert rewrite(source, "affine-loop-skew").keeps_arrays().text.count("arith.subf") == 1


def test_an_outermost_loop_is_tiled_though_a_part_of_its_min_is_not_linear():
    outer = "0 to min affine_map<()[n, m] -> (n, n * m, 20)>()[%n, %m]"
    done = rewrite(update(*TRANSPOSE, outer=outer), "affine-loop-tile{tile-size=4}")
    assert "i.inner" in loop_order(done.keeps_arrays())


def test_a_loop_that_allocates_an_array_is_left_alone():
    source = function("""
    affine.for %i = 0 to %n {
      %t = memref.alloc() : !R
      memref.copy %x, %t : !R to !R
    }""")
    assert rewrite(source, "affine-loop-tile").is_refused("'memref.alloc' cannot be moved")


def test_a_nest_past_the_limit_of_depth_is_left_alone():
    source = function("".join(f"affine.for %i{d} = 0 to %n {{" for d in range(13)) + "}" * 13)
    assert rewrite(source, "affine-loop-tile").is_refused("12 levels")


def test_strip_mining_and_sinking_tiles_an_imperfect_nest():
    done = rewrite(IMPERFECT, "affine-loop-strip-mine-and-sink{size=4}").keeps_arrays()
    assert loop_order(done) == ["i.outer", "i.inner", "j", "i.inner_1"]


def test_sinking_past_a_dependence_is_refused():
    done = rewrite(DIAGONAL, "affine-loop-strip-mine-and-sink{size=4}")
    assert done.is_refused("read before it is written")


# Permuting and skewing


@pytest.mark.parametrize("inner", INNER_RANGES)
def test_loops_are_interchanged_whatever_their_bounds(inner):
    done = rewrite(update(*TRANSPOSE, inner=inner), "affine-loop-permute{permutation-map=1,0}")
    assert loop_order(done.keeps_arrays()) == ["j", "i"]


def test_the_map_gives_the_new_place_of_each_loop():
    source = function("""
    affine.for %i = 0 to %n { affine.for %j = 0 to %m { affine.for %k = 0 to 3 {
      %a = affine.load %A[%i, %j] : !M
      affine.store %a, %B[%i, %j] : !M
    } } }""")
    done = rewrite(source, "test-loop-permutation{permutation-map=1,2,0}").keeps_arrays()
    assert loop_order(done) == ["k", "i", "j"]


def test_skewing_makes_an_interchange_and_tiles_legal():
    permute = "affine-loop-permute{permutation-map=1,0}"
    assert rewrite(DIAGONAL, permute).is_refused("read before it is written")
    assert loop_order(rewrite(DIAGONAL, f"affine-loop-skew,{permute}").keeps_arrays()) == ["j", "i"]
    tiled = rewrite(DIAGONAL, "affine-loop-skew,affine-loop-tile{tile-size=4}").keeps_arrays()
    assert "j.inner" in loop_order(tiled)


def test_a_loop_that_carries_a_dependence_sinks_below_one_that_does_not():
    done = rewrite(update("%A[%i - 1, %j]", "%A[%i, %j]"), "affine-loop-sink-sequential")
    assert loop_order(done.keeps_arrays()) == ["j", "i"]
    assert not rewrite(DIAGONAL, "affine-loop-sink-sequential").fired


# Shifting and distributing


@pytest.mark.parametrize("header", ["1 to %n", "1 to 20", "2 to %n step 3", "%m to %m"])
@pytest.mark.parametrize("shifts", ["0,1", "0,3", "-2,0"])
def test_a_shifted_body_keeps_results(header, shifts):
    done = rewrite(two_stores(0, header), f"affine-loop-body-skew{{shifts={shifts}}}")
    assert done.is_refused("does nothing") if header == "%m to %m" else done.keeps_arrays()


def test_a_shifted_body_has_a_prologue_an_epilogue_and_no_tests():
    text = rewrite(two_stores(0, "0 to 20"), "affine-loop-body-skew{shifts=0,2}").text
    assert re.findall(r"= (\d+) to (\d+)", text) == [("0", "2"), ("2", "20"), ("20", "22")]
    assert "affine.if" not in text


def test_a_value_that_a_store_overtakes_reaches_its_delayed_user():
    source = function("""
    affine.for %i = 0 to %n {
      %old = affine.load %x[%i] : !R
      %new = affine.load %A[0, %i] : !M
      affine.store %new, %x[%i] : !R
      affine.store %old, %y[%i] : !R
    }""")
    rewrite(source, "affine-loop-body-skew{shifts=0,2}").keeps_arrays()


def test_a_body_that_carries_values_is_shifted():
    source = function("""
    %zero = arith.constant 0.0 : f64
    %last = affine.for %i = 0 to %n iter_args(%before = %zero) -> f64 {
      %a = affine.load %A[0, %i] : !M
      affine.store %a, %x[%i] : !R
      affine.store %before, %y[%i] : !R
      affine.yield %a : f64
    }
    affine.store %last, %B[0, 0] : !M""")
    rewrite(source, "affine-loop-body-skew{shifts=0,2}").keeps_arrays()


def test_a_nest_with_no_body_for_the_shifts_gets_a_remark():
    assert rewrite(two_stores(0), "affine-loop-body-skew{shifts=0,1,2}").is_refused("just 3 ops")


def test_a_shift_past_a_dependence_is_refused():
    done = rewrite(two_stores(1), "affine-loop-body-skew{shifts=0,2}")
    assert done.is_refused("overwritten before it is read")


def test_distribution_orders_the_loops_by_their_dependences():
    text = rewrite(two_stores(1), "affine-loop-distribute").keeps_arrays().text
    assert text.count("affine.for") == 2
    assert text.index("%y[") < text.index("%A[")


def test_distribution_makes_perfect_nests():
    done = rewrite(IMPERFECT, "affine-loop-distribute,affine-loop-permute{permutation-map=1,0}")
    assert [name[0] for name in loop_order(done.keeps_arrays())] == ["i", "j", "i"]


@pytest.mark.parametrize(
    ("pipeline", "option"),
    [
        ("affine-loop-tile{tile-size=0}", "tile-size"),
        ("affine-loop-tile{tile-sizes=4,99999999999}", "tile-sizes"),
        ("affine-loop-permute{permutation-map=0,0}", "permutation-map"),
        ("affine-loop-permute", "permutation-map"),
        ("affine-loop-skew{depth=1 by=1}", "by"),
        ("affine-loop-body-skew", "shifts"),
        ("affine-loop-fusion{compute-tolerance=-1}", "compute-tolerance"),
    ],
)
def test_a_bad_option_is_an_error_that_names_it(pipeline, option):
    with pytest.raises(UsageError, match=f"option '{option}'"):
        rewrite(DIAGONAL, pipeline)
