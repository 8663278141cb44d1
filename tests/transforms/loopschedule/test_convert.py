import random
import re

import pytest
import random_programs
from nests import outcome
from oracles import circt_generic, shared_files
from pipelines import ALL_REWRITES, function, pipelined, random_loop, run

from loopwright.api.samples.data import complete_arguments
from loopwright.backends.calling import find_entry
from loopwright.dialects import affine, parse, to_text
from loopwright.targets.operators import parse_library
from loopwright.transforms.loopschedule.banks import Banking


def loop(body, header="affine.for %i = 2 to 30"):
    return f"{header} {{\n{body}\n}}"


def scaled(target, source):
    return f"""
    %x = affine.load %A[{source}] : !R
    %y = arith.muli %x, %k : i32
    affine.store %y, %A[{target}] : !R"""


FIR = loop(
    "\n".join(
        [
            "%s0 = arith.constant 0 : i32",
            *(
                f"""%a{n} = affine.load %A[%i + {n}] : !R
                %b{n} = affine.load %B[{n}] : !R
                %m{n} = arith.muli %a{n}, %b{n} : i32
                %s{n + 1} = arith.addi %s{n}, %m{n} : i32"""
                for n in range(4)
            ),
            "affine.store %s4, %C[%i] : !R",
        ]
    ),
    "affine.for %i = 0 to %n",
)
STENCIL = loop("""
    %a = affine.load %A[%i - 1] : !R
    %b = affine.load %A[%i] : !R
    %c = affine.load %A[%i + 1] : !R
    %d = arith.subi %a, %b : i32
    %e = arith.xori %d, %c : i32
    affine.store %e, %B[%i] : !R""")
ACCUMULATE = loop("""
    %a = affine.load %A[%i] : !R
    %c = affine.load %C[0] : !R
    %s = arith.addi %c, %a : i32
    affine.store %s, %C[0] : !R""")


def pair(first, second, header="affine.for %i = 0 to 20"):
    body = f"""
    %a = affine.load %A[{first}] : !R
    %b = affine.load %A[{second}] : !R
    %c = arith.subi %a, %b : i32
    affine.store %c, %B[%i] : !R"""
    return loop(body, header)


@pytest.mark.parametrize(
    ("target", "source", "ii"),
    [
        ("%i", "%i - 1", 5),  # load, multiply and store, all in one iteration's time
        ("%i", "%i - 2", 3),
        ("%i", "%i + 1", 2),  # only the port
        ("%i * 2", "%i * 2 - 1", 2),  # even and odd never meet
        ("%i + 30", "%i", 2),  # further apart than the loop is long
        ("0", "0", 5),
        ("%i floordiv 2", "%i floordiv 2", 5),
        ("%i + symbol(%n)", "%i", 5),
    ],
)
def test_the_interval_follows_the_exact_distance(target, source, ii):
    assert pipelined(loop(scaled(target, source))).intervals == [ii]


def test_distances_count_iterations_not_steps():
    assert pipelined(loop(scaled("%i + 6", "%i"), "affine.for %i = 0 to 30 step 3")).intervals == [
        3
    ]


def test_a_distance_is_found_among_quotients_steps_and_symbols():
    body = loop(scaled("18 - %i", "%i floordiv 2 + 4"), "affine.for %i = %n to 12 step 2")
    assert pipelined(body).intervals == [5]


def test_a_dependence_of_an_outer_loop_does_not_slow_the_inner():
    body = """
    %x = affine.load %M[%i, %j + 1] : !M
    %y = arith.muli %x, %k : i32
    affine.store %y, %M[%i + 1, %j] : !M"""
    nest = loop(loop(body, "affine.for %j = 0 to 7"), "affine.for %i = 0 to 7")
    assert pipelined(nest).intervals == [2]


def test_a_condition_that_parts_two_accesses_is_taken_into_account():
    guarded = f"affine.if affine_set<(i) : (i - 7 == 0)>(%i) {{ {scaled('%i', '%i - 1')} }}"
    assert pipelined(loop(guarded)).intervals == [2]


def test_arguments_that_a_caller_overlaps_are_kept_in_order():
    text = function(loop(scaled("%i", "%i - 1").replace("load %A", "load %B")))
    caller = """func.func @g(%A: !R, %M: !M, %k: i32, %n: index) {
      call @f(%A, %A, %A, %M, %k, %n) : (!R, !R, !R, !M, i32, index) -> ()
      return }"""
    assert run(parse(text)).intervals == [1]
    assert run(parse(text + caller)).intervals == [5]


def test_pure_branches_become_selects_and_the_rest_is_predicated():
    done = pipelined(
        loop("""
        %a = affine.load %A[%i] : !R
        %zero = arith.constant 0 : i32
        %can = arith.cmpi ne, %a, %zero : i32
        %r = scf.if %can -> i32 {
          %q = arith.divsi %k, %a : i32
          %s = arith.addi %q, %k : i32
          scf.yield %s : i32
        } else {
          affine.store %k, %C[%i] : !R
          scf.yield %a : i32
        }
        affine.store %r, %B[%i] : !R""")
    )
    guarded = re.findall(r"scf\.if .*\n\s*(?:%\w+ = )?(\S+)", done.text)
    assert (done.intervals, sorted(guarded)) == ([1], ["arith.divsi", "memref.store"])
    assert "arith.select" in done.text


@pytest.mark.parametrize(
    ("bounds", "test", "is_guarded"),
    [
        ("0 to 8", "ult", False),
        ("0 to %n", "ult", True),
        ("-4 to 4", "slt", False),
        ("%n to 20", "slt", True),
        ("5 to -5", "ult", True),
    ],
)
def test_the_loop_test_is_unsigned_only_where_that_is_safe(bounds, test, is_guarded):
    text = pipelined(loop("affine.store %k, %A[%i + 4] : !R", f"affine.for %i = {bounds}")).text
    assert re.search(rf"pipeline .*\n.*cmpi {test}", text)
    assert ("scf.if" in text) == is_guarded


def test_carried_values_may_chain_swap_repeat_and_stay():
    done = pipelined(
        """
    %one = arith.constant 1 : i32
    %r:6 = affine.for %i = 0 to %n
        iter_args(%a = %k, %b = %one, %c = %k, %d = %one, %e = %k, %f = %one)
        -> (i32, i32, i32, i32, i32, i32) {
      %x = affine.load %A[%i] : !R
      %y = arith.muli %x, %b : i32
      %z = arith.addi %y, %d : i32
      affine.yield %z, %a, %d, %c, %z, %k : i32, i32, i32, i32, i32, i32
    }
    """
        + "\n".join(f"affine.store %r#{n}, %C[{n}] : !R" for n in range(6))
    )
    assert done.intervals == [2]  # a multiply of 3 cycles, over 2 iterations


def test_floats_math_and_ops_of_two_results_are_scheduled():
    done = pipelined(
        loop("""
        %a = affine.load %A[%i] : !R
        %low, %high = arith.mulsi_extended %a, %k : i32
        %f = arith.sitofp %high : i32 to f32
        %g = math.exp %f : f32
        %h = arith.mulf %g, %g : f32
        %b = arith.bitcast %h : f32 to i32
        %c = arith.addi %b, %low : i32
        affine.store %c, %B[%i] : !R""")
    )
    assert done.remarks == ["pipelined with II 1 (optimal), latency 41 (optimal)"]


def test_a_value_passes_through_every_stage_that_it_crosses():
    (pipeline,) = pipelined(FIR).pipelines
    for stage in pipeline.stages:
        for value in stage.inputs():
            assert value.op is None or value.op.parent is not pipeline or value.op is stage.previous
            assert value is not pipeline.body.arguments[0] or stage.start == 0


def test_the_remark_names_what_bounds_the_interval():
    assert pipelined(loop(scaled("%i", "%i - 2"))).remarks == [
        "pipelined with II 3 (optimal), latency 5 (optimal); the recurrence "
        "load %A -> muli -> store %A -> load %A (latency 5, distance 2) needs II 3"
    ]
    assert "the resource 'port of %A' (demand 3, limit 1)" in pipelined(STENCIL).remarks[0]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("memref.copy %A, %B : !R to !R", "nothing for 'memref.copy'"),
        ("scf.for %j = %i to %n step %i { }", "only affine loops are converted"),
        (
            """%c = arith.cmpi slt, %i, %n : index
            %X = arith.select %c, %A, %B : !R
            memref.store %k, %X[%i] : !R""",
            "which memory this accesses changes",
        ),
    ],
)
def test_a_loop_that_cannot_be_pipelined_is_left_alone_with_a_reason(body, reason):
    done = pipelined(loop(body), **ALL_REWRITES)
    assert done.text == to_text(parse(function(loop(body))))
    assert reason in done.remarks[0]


@pytest.mark.parametrize(
    ("toml", "ii"),
    [
        ("", 4),
        ("ports = 2", 2),
        ("ports = 4\noperators.muli.limit = 1", 4),
        ("ports = 4\noperators.muli = {limit = 2, occupancy = 3}", 6),
        ("ports = 4\nresources.alu = 2\n[operators]\nmuli.uses = ['alu']\naddi.uses = ['alu']", 6),
    ],
)
def test_the_library_sets_ports_and_units(toml, ii):
    assert pipelined(FIR, library=parse_library(toml)).intervals == [ii]


def test_the_clock_period_breaks_chains():
    adds = "\n".join(f"%s{n + 1} = arith.addi %s{n}, %k : i32" for n in range(5))
    body = f"""%r = affine.for %i = 0 to 9 iter_args(%s0 = %k) -> i32 {{
      {adds}
      affine.yield %s5 : i32 }}
    affine.store %r, %A[0] : !R"""
    library = parse_library("clock_period = 5\noperators.addi.delay = 2.5")
    assert pipelined(body, library=library).intervals == [3]


FORWARD = loop("""
    affine.store %k, %A[%i] : !R
    %a = affine.load %A[%i] : !R
    affine.store %a, %B[%i] : !R""")


@pytest.mark.parametrize(
    ("body", "options", "before", "after", "remark"),
    [
        (FORWARD, {"forward_stores": True}, 2, 1, "forwarded stores to loads"),
        (ACCUMULATE, {"keep_accumulators": True}, 2, 1, "kept accumulators in registers"),
        (FIR, {"reuse_loads": True}, 4, 1, "went from 9 to 2"),
        (loop(scaled("%i", "%i - 2")), {"reuse_loads": True}, 3, 2, "reused loads"),
        (STENCIL, {"banking": Banking("cyclic", 3)}, 3, 1, "split %A into 3 cyclic banks"),
        (STENCIL, {"banking": Banking("cyclic", 4)}, 3, 1, "split %A into 4 cyclic banks"),
        (STENCIL, {"banking": Banking("cyclic", 2)}, 3, 2, "split %A into 2 cyclic banks"),
        (pair("%i * 2", "%i * 2 + 1"), {"banking": Banking("cyclic", 2)}, 2, 1, "2 cyclic banks"),
        (pair("%i", "%i + 40"), {"banking": Banking("block", 2)}, 2, 1, "2 block banks"),
    ],
    ids=lambda value: "" if isinstance(value, str) else None,
)
def test_each_option_lowers_the_interval_and_says_so(body, options, before, after, remark):
    done = pipelined(body, **options)
    assert (pipelined(body).intervals, done.intervals) == ([before], [after])
    assert remark in done.remarks[0]


def test_a_load_is_not_reused_across_a_store_that_may_change_it():
    body = pair("%i", "%i + 2").replace("%B[%i]", "%A[symbol(%n) + 4]")
    assert len(pipelined(body, reuse_loads=True).remarks) == 1


@pytest.mark.parametrize("upper", ["8", "%n"])
def test_flattening_fills_the_pipeline_once(upper):
    body = """
    %x = affine.load %M[%i, %j mod 8] : !M
    %y = arith.muli %x, %k : i32
    %z = arith.muli %y, %y : i32
    affine.store %z, %A[%j] : !R"""
    nest = loop(loop(body, f"affine.for %j = 0 to {upper}"), "affine.for %i = 0 to 8")
    flat = pipelined(nest, flatten=True)
    assert flat.remarks[0] == "flattened 2 loops into one"
    assert "affine.for" not in flat.text
    assert flat.cycles < pipelined(nest).cycles


LIBRARIES = [
    "",
    "ports = 2\n[operators]\nload.latency = 2\nstore.latency = 3\naddi = {latency = 1, limit = 2}",
    "clock_period = 4\n[operators]\naddi.delay = 3\nselect.delay = 2\nload.outgoing_delay = 2",
    "ports = 3\n[operators]\nload.latency = 0\nmuli = {limit = 1, occupancy = 2}",
]


def random_options(draw):
    options = {name: draw.random() < 0.5 for name in ALL_REWRITES}
    banking = Banking(draw.choice(["cyclic", "block"]), draw.randint(2, 4))
    library = parse_library(draw.choice(LIBRARIES))
    return {**options, "library": library, "banking": draw.choice([None, banking])}


@pytest.mark.parametrize("seed", range(100))
def test_random_loops_keep_their_results(seed):
    draw = random.Random(seed)
    assert pipelined(random_loop(draw), **random_options(draw)).pipelines


@pytest.mark.parametrize("seed", range(15))
def test_random_nests_keep_their_results(seed):
    source, module = (parse(random_programs.program(seed)) for _ in range(2))
    run(module, **random_options(random.Random(seed)))
    for sizes in (6, 4), (-2, 3):
        expected = outcome(source, random_programs.arguments(*sizes))
        assert outcome(module, random_programs.arguments(*sizes)) == expected


@pytest.mark.parametrize("path", shared_files("polygeist"))
def test_every_innermost_loop_of_a_real_kernel_is_pipelined(path):
    # Some hundred thousand iterations show no more than a few thousand, so the outer loops are cut.
    outermost = re.compile(r"^(    affine.for %\w+ = [01] to )\d\d+", re.MULTILINE)
    text = outermost.sub(r"\g<1>5", path.read_text())
    source, module = parse(text), parse(text)
    loops = [op for op in source.walk() if isinstance(op, affine.For)]
    innermost = [op for op in loops if not any(inner in loops for inner in op.walk()[1:])]
    assert len(run(module).pipelines) == len(innermost)
    entry = find_entry(source, None)
    expected, actual = (
        outcome(each, complete_arguments(source, entry, {}, 0), entry.symbol)
        for each in (source, module)
    )
    assert actual == expected


def test_a_body_of_a_thousand_ops_is_pipelined():
    steps = (
        f"""%x{n} = affine.load %A[%i + {n % 50}] : !R
        %y{n} = arith.muli %x{n}, %z{n} : i32
        %z{n + 1} = arith.addi %y{n}, %x{n} : i32
        affine.store %y{n}, %{"ABC"[n % 3]}[%i + {n * 7 % 50}] : !R"""
        for n in range(250)
    )
    body = loop("\n".join(["%z0 = arith.constant 1 : i32", *steps]), "affine.for %i = 0 to 4")
    assert pipelined(body).pipelines


def test_circt_reads_our_pipelines():
    draw = random.Random(0)
    bodies = [FIR, STENCIL, *(random_loop(draw) for _ in range(6))]
    modules = [pipelined(body, banking=Banking("cyclic", 4)).text for body in bodies]
    assert circt_generic("\n".join(modules)).count('"loopschedule.pipeline"') == len(bodies)


@pytest.mark.parametrize("options", [{}, ALL_REWRITES])
def test_an_affine_parallel_is_pipelined_with_its_reductions(options):
    body = """
    %r:2 = affine.parallel (%i, %j) = (0, 1) to (min(8, symbol(%n)), 8) step (1, 2)
        reduce ("addi", "maxs") -> (i32, i32) {
      %x = affine.load %M[%i, %j] : !M
      affine.store %x, %A[%i * 8 + %j] : !R
      affine.yield %x, %x : i32, i32
    }
    affine.store %r#0, %B[0] : !R
    affine.store %r#1, %B[1] : !R"""
    assert pipelined(body, **options).intervals == [1]
