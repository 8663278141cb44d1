"""Coalescing, normalizing and peeling keep the iterations and their order."""

from itertools import product

import nests
import pytest
from rewrites import Rewrite, ranges, rewrite, traced

from loopwright.dialects import parse, verify
from loopwright.dialects.loops import ForLoop
from loopwright.transforms.normalize import normalize
from loopwright.transforms.refusal import ScheduleError

CLIPPED = "max affine_map<()[a] -> (a, 1)>()[%a] to min affine_map<()[b] -> (b, 15)>()[%b] step 2"
COALESCE = "affine-loop-coalescing"

# Narrow types, where every limit is near


def every_range(signedness):
    """Of three-bit integers, which are held signed."""
    numbers = range(-4, 4)
    steps = [step for step in numbers if step > 0 or (step and signedness)]
    return list(product(numbers, numbers, steps))


@pytest.mark.parametrize("signedness", ["", "unsigned"])
@pytest.mark.parametrize("step", ["%s", "%c1"])
@pytest.mark.parametrize(
    "pipeline",
    [
        "scf-for-loop-unroll{unroll-factor=2}",
        "scf-for-loop-unroll{unroll-factor=3}",
        "scf-for-loop-peeling{peel-front}",
        "scf-for-loop-peeling",
        COALESCE,
    ],
)
def test_nothing_overflows_in_any_range_of_a_narrow_type(pipeline, step, signedness):
    outer = f"scf.for {signedness} %i = %a to %b step {step}"
    inner = f"scf.for {signedness} %j = %a to %b step %c3"
    done = rewrite(traced(outer, inner, type_="i3", constants=[1, 3]), pipeline)
    done.keeps(*(each for each in every_range(signedness) if step == "%s" or each[2] == 1))


@pytest.mark.parametrize("signedness", ["", "unsigned"])
@pytest.mark.parametrize(
    "pipeline",
    [
        "scf-for-loop-unroll{unroll-factor=2}",
        "scf-for-loop-peeling{peel-front}",
        "scf-for-loop-peeling",
    ],
)
def test_nor_does_it_when_the_range_is_constant(pipeline, signedness):
    fired = 0
    for lower, upper, step in every_range(signedness)[::2]:
        header = f"scf.for {signedness} %i = %c{lower} to %c{upper} step %c{step}"
        done = rewrite(traced(header, type_="i3", constants={lower, upper, step}), pipeline)
        fired += done.fired and bool(done.keeps((0, 0, 0)))
    assert fired >= 3


# Coalescing


@pytest.mark.parametrize(
    "headers",
    [
        ("affine.for %i = 1 to 8 step 3", "affine.for %j = 2 to 11 step 4"),
        ("affine.for %i = %a to %b", "affine.for %j = %a to %b step 2", "affine.for %k = 0 to 2"),
        ("affine.for %i = %a to %b", "affine.for %j = 4 to 4"),
        (f"affine.for %i = {CLIPPED}", f"affine.for %j = {CLIPPED}"),
        ("scf.for %i = %a to %b step %s", "scf.for %j = %a to %b step %s"),
        ("affine.for %i = %a to %b step 2", "scf.for %j = %a to %b step %s"),
    ],
)
def test_nested_loops_become_one(headers):
    text = rewrite(traced(*headers), COALESCE).keeps(*ranges(1, 3)).text
    assert text.count(".for") == 1
    assert ("scf.for" in text) == ("scf.for" in headers[-1])


def test_the_band_under_a_loop_that_it_depends_on_is_coalesced():
    inner = [f"affine.for %{iv} = %a to affine_map<(i) -> (i)>(%i)" for iv in "jk"]
    done = rewrite(traced("affine.for %i = %a to %b step 3", *inner), COALESCE)
    assert done.keeps(*ranges()).text.count(".for") == 2
    assert "range changes with a loop around it" in done.remarks


def test_an_inner_step_of_zero_is_harmless_if_the_outer_loop_never_runs():
    source = traced("affine.for %i = %a to %b", "scf.for %j = %b to %a step %s")
    rewrite(source, COALESCE).keeps((5, 2, 0))


def test_arithmetic_between_the_loops_moves_and_subscripts_stay_affine():
    body = """affine.for %i = 0 to %n {
      %end = affine.apply affine_map<()[m] -> (m + 1)>()[%m]
      %row = affine.apply affine_map<(i) -> (i + 2)>(%i)
      %same = affine.for %j = 0 to %end iter_args(%X = %A) -> !M {
        %v = affine.load %X[%row, %j] : !M
        affine.store %v, %B[%j, %i] : !M
        affine.yield %X : !M
      }
    }"""
    text = rewrite(nests.function(body), COALESCE).keeps_arrays().text
    assert text.count("affine.for") == text.count("affine.load") == 1


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("arith.muli %h2", "arith.muli %h1", "used as it stood before the inner loop"),
        ("%h2 = %h1", "%h2 = %h0", "do not carry the same values"),
        ("%r1 =", '"test.effect"() : () -> ()\n%r1 =', "'test.effect' stands between"),
        ("%j = %a to %b step %s", "%j = %a to %b step %c0", "step is not positive"),
        ("%a to %b step %s", f"%c0 to %c{2**40} step %c1", "more iterations than an index"),
    ],
)
def test_loops_that_cannot_be_coalesced_stay(old, new, reason):
    loops = [f"scf.for %{iv} = %a to %b step %s" for iv in "ij"]
    source = traced(*loops, constants=[0, 1, 2**40]).replace(old, new)
    assert rewrite(source, COALESCE).is_refused(reason)


# Normalizing


@pytest.mark.parametrize(
    "inner",
    [
        "%a to %b step 3",
        CLIPPED,
        "affine_map<(i) -> (i)>(%i) to min affine_map<(i)[b] -> (i + 4, b)>(%i)[%b]",
        "2 to affine_map<()[b, s] -> (b floordiv s)>()[%b, %s]",
    ],
)
def test_normal_loops_count_from_zero_by_one(inner):
    source = traced("affine.for %i = %a to %b step 4", f"affine.for %j = {inner}")
    text = rewrite(source, "affine-loop-normalize").keeps(*ranges(1, 2)).text
    assert text.count(" = 0 to ") == text.count("affine.for") == 2
    assert "step" not in text


def test_a_parallel_loop_is_normalized_with_its_reductions():
    source = """func.func @f(%a: index, %b: index, %s: index) -> i64 {
      %r = affine.parallel (%i, %j) = (max(%a, 1), 2) to (%b, min(%b, 9)) step (3, 2)
          reduce ("addi") -> i64 {
        %product = arith.muli %i, %j : index
        %v = arith.index_cast %product : index to i64
        affine.yield %v : i64
      }
      return %r : i64
    }"""
    assert "= (0, 0) to" in rewrite(source, "affine-loop-normalize").keeps(*ranges()).text


def test_normalizing_promotes_a_single_iteration_only_if_asked():
    source = traced("affine.for %i = 3 to 4")
    assert "0 to 1" in rewrite(source, "affine-loop-normalize").keeps((0, 0, 1)).text
    done = rewrite(source, "affine-loop-normalize{promote-single-iter}")
    assert "affine.for" not in done.keeps((0, 0, 1)).text


def test_a_start_that_would_not_be_affine_is_not_normalized():
    inner = "affine.for %j = max affine_map<(i) -> (i - 2, 0)>(%i) to %b"
    done = rewrite(traced("affine.for %i = 0 to %b", inner), "affine-loop-normalize")
    assert done.is_refused("would no longer be affine")


def normalized(header):
    source = traced(header, type_="i3", constants=[1])
    module = parse(source)
    normalize(next(op for op in module.walk() if isinstance(op, ForLoop)))
    verify(module)
    return Rewrite(parse(source), module, "")


def test_a_narrow_loop_is_normalized_if_its_count_fits():
    normalized("scf.for unsigned %i = %a to %b step %s").keeps(*every_range("unsigned"))
    normalized("scf.for %i = %c1 to %b step %s").keeps(*every_range(""))
    with pytest.raises(ScheduleError, match="may not fit the type"):
        normalized("scf.for %i = %a to %b step %s")


# Peeling


@pytest.mark.parametrize(
    ("options", "loops"), [("", 5), ("skip-partial=false", 6), ("peel-front", 6)]
)
def test_nested_loops_are_peeled(options, loops):
    source = traced(*(f"scf.for %{iv} = %a to %b step %s" for iv in "ij"))
    done = rewrite(source, f"scf-for-loop-peeling{{{options}}}")
    assert done.keeps(*ranges(1, 2, 5)).text.count("scf.for") == loops


@pytest.mark.parametrize(
    "clamp",
    [
        "affine.min affine_map<(i, b)[s] -> (s, b - i)>(%i, %b)[%s]",
        "affine.min affine_map<(i, b)[s] -> (b - i + 1, s + 1)>(%i, %b)[%s]",
        "affine.max affine_map<(i, b)[s] -> (-s, i - b)>(%i, %b)[%s]",
        "arith.minsi %left, %s : index",
    ],
)
def test_peeling_settles_the_clamp_on_a_step(clamp):
    use = f"%left = arith.subi %b, %i : index\n%size = {clamp}\n%i.wide = arith.index_cast %size"
    source = traced("scf.for %i = %a to %b step %s").replace("%i.wide = arith.index_cast %i", use)
    text = rewrite(source, "scf-for-loop-peeling,canonicalize").keeps(*ranges(1, 4)).text
    assert clamp.split()[0] not in text


def test_a_clamp_that_may_go_either_way_stays():
    use = (
        "%size = affine.min affine_map<(i, b)[s] -> (s, b - i - 1)>(%i, %b)[%s]\n"
        "%i.wide = arith.index_cast %size"
    )
    source = traced("scf.for %i = %a to %b step %s").replace("%i.wide = arith.index_cast %i", use)
    text = rewrite(source, "scf-for-loop-peeling,canonicalize").keeps(*ranges(1, 4)).text
    assert text.count("affine.min") == 1


@pytest.mark.parametrize(
    ("range_", "reason"),
    [
        ("%a to %b step %c1", "the step divides the range"),
        ("%c0 to %c8 step %c4", "the step divides the range"),
        ("%c0 to %c1 step %c4", "runs once at most"),
        ("%a to %b step %c0", "step is not positive"),
    ],
)
def test_a_loop_with_no_partial_step_is_not_peeled(range_, reason):
    source = traced(f"scf.for %i = {range_}", constants=[0, 1, 4, 8])
    assert rewrite(source, "scf-for-loop-peeling").is_refused(reason)
