"""Unrolling and promotion keep the iterations and their order."""

import pytest
from rewrites import ranges, rewrite, traced

from loopwright.ir.diagnostics import UsageError

AFFINE_LOOPS = [
    "affine.for %i = %a to %b",
    "affine.for %i = %a to %b step 3",
    "affine.for %i = 2 to 19 step 2",
    "affine.for %i = %a to affine_map<()[a] -> (a + 9)>()[%a]",
    "affine.for %i = max affine_map<()[a] -> (a, 1)>()[%a] "
    "to min affine_map<()[b] -> (b, 15)>()[%b] step 2",
    "affine.for %i = %a to affine_map<()[b, s] -> (b floordiv s)>()[%b, %s]",
]


@pytest.mark.parametrize("factor", [2, 3, 4])
@pytest.mark.parametrize("header", AFFINE_LOOPS)
def test_an_affine_loop_is_unrolled_and_stays_affine(header, factor):
    done = rewrite(traced(header), f"affine-loop-unroll{{unroll-factor={factor}}}")
    assert "scf.for" not in done.keeps(*ranges(1, 2)).text
    assert done.text.count("arith.muli") in (factor, factor + 1)


def test_a_window_clipped_by_an_outer_variable_is_unrolled():
    window = (
        "affine.for %j = max affine_map<(i) -> (i - 2, 0)>(%i) "
        "to min affine_map<(i)[b] -> (i + 3, b)>(%i)[%b]"
    )
    source = traced("affine.for %i = %a to %b", window)
    rewrite(source, "affine-loop-unroll{unroll-factor=2}").keeps(*ranges())


@pytest.mark.parametrize("step", ["%s", "%c1", "%c3"])
def test_an_scf_loop_is_unrolled_whatever_its_step(step):
    source = traced(f"scf.for %i = %a to %b step {step}", constants=[1, 3])
    rewrite(source, "scf-for-loop-unroll{unroll-factor=3}").keeps(*ranges(1, 2, 5, 2**62))


@pytest.mark.parametrize(
    ("options", "trips", "loops", "copies"),
    [
        ("unroll-factor=-1", 5, 0, 5),
        ("unroll-factor=-1", 0, 0, 0),
        ("unroll-factor=1", 1, 0, 1),
        ("unroll-factor=4", 8, 1, 4),
        ("unroll-factor=4", 9, 1, 5),
        ("unroll-factor=4", 11, 2, 5),
        ("unroll-factor=4", 5, 0, 5),
        ("unroll-factor=4 cleanup-unroll", 11, 1, 7),
        ("unroll-factor=4 cleanup-unroll", 3, 0, 3),
        ("unroll-factor=4 unroll-up-to-factor", 3, 0, 3),
        ("unroll-factor=2 unroll-num-reps=2", 16, 1, 4),
    ],
)
def test_constant_ranges_leave_only_the_loops_that_are_needed(options, trips, loops, copies):
    done = rewrite(traced(f"affine.for %i = 0 to {trips}"), f"affine-loop-unroll{{{options}}}")
    text = done.keeps((0, 0, 1)).text
    assert (text.count("affine.for"), text.count("arith.muli")) == (loops, copies)


def test_the_threshold_unrolls_short_loops_at_any_depth():
    source = traced("affine.for %i = 0 to 2", "affine.for %j = 0 to 3")
    done = rewrite(source, "affine-loop-unroll{unroll-factor=-1 unroll-full-threshold=2}")
    assert done.keeps((0, 0, 1)).text.count("= 0 to 3") == done.text.count("affine.for") == 2


def test_the_depth_picks_the_loop_and_copies_are_annotated():
    loops = [f"scf.for %{iv} = %a to %b step %s" for iv in "ij"]
    done = rewrite(traced(*loops), "test-loop-unrolling{unroll-factor=2 loop-depth=1 annotate}")
    assert done.keeps(*ranges(2)).text.count("scf.for") == 3
    assert done.text.count("arith.muli %h2, %prime {unrolled_iteration = 0 : ui32}") == 1
    assert "unrolled_iteration = 1 : ui32" in done.text


def test_carried_values_may_rotate_share_a_start_or_be_the_variable():
    source = """func.func @f(%a: index, %b: index, %s: index) -> (index, index, index) {
      %r:3 = affine.for %i = %a to %b iter_args(%x = %s, %y = %s, %z = %s)
          -> (index, index, index) {
        %sum = arith.addi %x, %z : index
        affine.yield %y, %sum, %i : index, index, index
      }
      return %r#0, %r#1, %r#2 : index, index, index
    }"""
    rewrite(source, "affine-loop-unroll{unroll-factor=3}").keeps(*ranges(5))


def test_loops_that_run_once_are_promoted():
    once = "affine.for %i = %a to affine_map<()[a] -> (a + 2)>()[%a] step 3"
    source = traced(once, "scf.for %j = %c1 to %c3 step %c3", constants=[1, 3])
    assert ".for" not in rewrite(source, "promote-single-iteration-loops").keeps(*ranges()).text


@pytest.mark.parametrize(
    ("header", "factor", "reason"),
    [
        ("affine.for %i = %a to %b", -1, "trip count is not a constant"),
        ("affine.for %i = 0 to 3", 4, "fewer than 4 iterations"),
        ("affine.for %i = 0 to 1000000000000", -1, "more than 50000 ops"),
        ("affine.for %i = %a to %b", 10**9, "more than 50000 ops"),
        (f"affine.for %i = %a to %b step {2**62}", 2, "do not fit the type"),
    ],
)
def test_a_loop_that_cannot_be_unrolled_stays(header, factor, reason):
    done = rewrite(traced(header), f"affine-loop-unroll{{unroll-factor={factor}}}")
    assert done.is_refused(reason)


def test_endless_repetition_ends(monkeypatch):
    for module in ("transforms.remainder", "passes.ranges"):
        monkeypatch.setattr(f"loopwright.{module}.MAX_COPIED_OPS", 300)
    pipeline = f"affine-loop-unroll{{unroll-num-reps={10**18}}}"
    rewrite(traced("affine.for %i = %a to %b"), pipeline).keeps(*ranges())


@pytest.mark.parametrize("factor", ["0", "-2", "many"])
def test_a_bad_factor_is_an_error(factor):
    with pytest.raises(UsageError, match="expected a positive integer, or -1"):
        rewrite("", f"affine-loop-unroll{{unroll-factor={factor}}}")
