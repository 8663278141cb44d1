"""Splitting and unswitching keep results and remove branches, or say why they cannot."""

import numpy as np
import pytest
from nests import SIZES, arguments, function, outcome
from oracles import ROOT, mlir_opt
from random_splits import Program

from loopwright.backends.interpreter import interpret
from loopwright.dialects import parse, to_text, verify
from loopwright.dialects.control import Conditional
from loopwright.dialects.loops import ForLoop
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.transforms.split.split import Policy, split_loops
from loopwright.transforms.split.unswitch import unswitch_loops

CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(4))
STORE = "%v = memref.load %x[%i] : !R\nmemref.store %v, %y[%i] : !R"
OTHER = "%w = memref.load %y[%i] : !R\nmemref.store %w, %x[%i] : !R"
EITHER = f"scf.if %c {{ {STORE} }} else {{ {OTHER} }}"
LOOPS = ["scf.for %i = %c0 to %n step %c1", "scf.for %i = %c1 to %n step %c3"]
LOOPS += ["affine.for %i = 0 to %n", "affine.for %i = 1 to %n step 3"]


def count(module, kind):
    return sum(isinstance(op, kind) for op in module.walk())


def changed(body, rewrite=lambda module: split_loops(module, Policy())):
    """The module after the rewrite, having checked that results stay."""
    before, after = (parse(function(CONSTANTS + body)) for _ in range(2))
    rewrite(after)
    verify(after)
    for sizes in [*SIZES, (20, 7), (20, 8), (9, 0)]:
        assert outcome(after, arguments(*sizes)) == outcome(before, arguments(*sizes)), sizes
    return after


def refusals(text, policy):
    module = parse(text)
    remarks = split_loops(module, policy)
    assert to_text(module) == to_text(parse(text))
    return " ".join(remark.message for remark in remarks.refused)


# Random programs


@pytest.mark.parametrize("first_seed", [0, 1000])
@pytest.mark.parametrize("dialect", ["scf", "affine", "cuda_tile", "cuda_tile, not extended"])
def test_random_conditions_steps_bounds_and_widths_keep_results(dialect, first_seed):
    name, is_basic = dialect.partition(",")[0], "," in dialect
    fired = 0
    for seed in range(first_seed, first_seed + 50):
        program = Program(seed, name, is_simple=is_basic)
        before, after = parse(program.text), parse(program.text)
        fired += bool(split_loops(after, Policy(is_extended=not is_basic)).done)
        verify(after)
        for inputs in (program.inputs() for _ in range(5)):
            assert program.run(after, inputs) == program.run(before, inputs), (seed, inputs)
    assert fired >= 35


@pytest.mark.parametrize("dialect", ["scf", "affine"])
def test_mlir_opt_reads_what_splitting_writes(dialect):
    modules = [parse(Program(seed, dialect).text) for seed in range(25)]
    for module in modules:
        split_loops(module, Policy())
    printed = mlir_opt("// -----\n".join(map(to_text, modules)), "--split-input-file")
    assert printed.count("func.func") == len(modules)


@pytest.mark.parametrize("sign", ["s", "u"])
@pytest.mark.parametrize("relation", ["lt", "le", "gt", "ge"])
def test_every_cut_of_every_range_is_right_in_three_bits(sign, relation):
    casts = "".join(f"%{name} = arith.trunci %{name}8 : i8 to i3\n" for name in "absp")
    text = f"""func.func @f(%a8: i8, %b8: i8, %s8: i8, %p8: i8) -> i32 {{
      {casts} %one = arith.constant 1 : i32
      %r = scf.for {"unsigned" * (sign == "u")} %i = %a to %b step %s
          iter_args(%seen = %one) -> i32 : i3 {{
        %c = arith.cmpi {sign}{relation}, %i, %p : i3
        %wide = arith.extui %i : i3 to i32
        %flipped = arith.subi %one, %wide : i32
        %term = arith.select %c, %wide, %flipped : i32
        %prime = arith.constant 31 : i32
        %moved = arith.muli %seen, %prime : i32
        %next = arith.addi %moved, %term : i32
        scf.yield %next : i32
      }}
      return %r : i32 }}"""
    before, after = parse(text), parse(text)
    split_loops(after, Policy())
    assert "select" not in to_text(after)
    for a, b, step, point in np.ndindex(8, 8, 2, 8):
        inputs = [a, b, 2 + step, point]
        assert interpret(after, "f", inputs) == interpret(before, "f", inputs), inputs


# What is split


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize(
    ("condition", "pieces"),
    [
        ("%c = arith.cmpi slt, %i, %m : index", 2),
        ("%c = arith.cmpi slt, %m, %i : index", 2),
        ("%c = arith.cmpi eq, %i, %m : index", 3),
        ("%k = arith.muli %i, %c3 : index\n%c = arith.cmpi sle, %k, %m : index", 2),
        ("%k = arith.subi %m, %i : index\n%c = arith.cmpi sgt, %k, %c2 : index", 2),
        (
            """%a = arith.cmpi sge, %i, %c3 : index
            %b = arith.cmpi slt, %i, %m : index
            %c = arith.andi %a, %b : i1""",
            3,
        ),
    ],
)
def test_the_pieces_have_no_branch(loop, condition, pieces):
    module = changed(f"{loop} {{ {condition}\n{EITHER} }}")
    assert (count(module, ForLoop), count(module, Conditional)) == (pieces, 0)
    assert to_text(module).count(loop.split()[0]) == pieces


def test_an_affine_if_keeps_the_constraints_that_no_cut_decides():
    set_ = "affine_set<(i)[m] : (i - m >= 0, i mod 2 == 0)>(%i)[%m]"
    text = to_text(changed(f"affine.for %i = 0 to %n {{ affine.if {set_} {{ {STORE} }} }}"))
    assert text.count("affine.if") == 1
    assert "affine_set<(d0) : (d0 mod 2 == 0)>" in text


def test_an_inner_loop_is_cut_at_an_outer_variable():
    module = changed(f"""affine.for %j = 0 to %m {{ affine.for %i = 0 to %n {{
      %k = arith.addi %j, %c1 : index
      %c = arith.cmpi sle, %i, %k : index
      {EITHER} }} }}""")
    assert to_text(module).count("affine.for") == 3
    assert not count(module, Conditional)


@pytest.mark.parametrize("predicate", ["slt", "sge", "eq"])
@pytest.mark.parametrize("scale", ["%c1", "%c3"])
def test_a_window_leaves_the_branch_only_where_it_straddles_the_edge(predicate, scale):
    body = f"""affine.for %i = 0 to %n {{ affine.for %k = -1 to 3 {{
      %scaled = arith.muli %i, {scale} : index
      %moved = arith.subi %scaled, %k : index
      %c = arith.cmpi {predicate}, %moved, %m : index
      {EITHER} }} }}"""
    module = changed(body, lambda m: split_loops(m, Policy(min_trips=8, max_window=4)))
    first, *_, last = (op for op in module.lookup("f").body if isinstance(op, ForLoop))
    assert not count(first, Conditional) + count(last, Conditional)


def test_a_test_that_the_range_decides_needs_no_cut():
    module = changed(f"{LOOPS[0]} {{ %c = arith.cmpi slt, %i, %n : index\n{EITHER} }}")
    assert (count(module, ForLoop), count(module, Conditional)) == (1, 0)


@pytest.mark.parametrize(("upper", "copies"), [("20", 0), ("%n", 1)])
def test_arithmetic_that_may_wrap_is_tested_ahead_of_the_loop(upper, copies):
    module = changed(f"""affine.for %i = 0 to {upper} {{
      %narrow = arith.index_cast %i : index to i8
      %nine = arith.constant {9 if copies else 3} : i8
      %k = arith.muli %narrow, %nine : i8
      %c = arith.cmpi sgt, %k, %nine : i8
      {EITHER} }}""")
    assert (count(module, ForLoop), count(module, Conditional)) == (2 + copies, 2 * copies)


def test_many_cut_points_stop_at_a_limit():
    tests = "".join(
        f"""%p{k} = arith.divsi %m, %d{k} : index
        %t{k} = arith.cmpi slt, %i, %p{k} : index
        scf.if %t{k} {{ {STORE} }}\n"""
        for k in range(12)
    )
    divisors = "".join(f"%d{k} = arith.constant {k + 1} : index\n" for k in range(12))
    remarks = []
    module = changed(
        f"{divisors}{LOOPS[0]} {{ {tests} }}",
        lambda m: remarks.extend(split_loops(m, Policy()).refused),
    )
    assert count(module, ForLoop) == 32
    assert "more than 32 pieces" in remarks[0].message


def test_causal_attention_masks_only_in_its_second_loop():
    module = parse((ROOT / "examples/causal_attention.mlir").read_text())
    split_loops(module, Policy())
    verify(module)
    loops = [to_text(op) for op in module.walk() if isinstance(op, ForLoop)]
    assert ["select" in loop for loop in loops] == [False, True]
    assert not count(module, Conditional)


# What is left alone


@pytest.mark.parametrize(
    ("condition", "reason"),
    [
        ("%c = arith.cmpi ult, %i, %m : index", "differ in signedness"),
        ("%c = arith.cmpi slt, %n, %m : index", "does not depend on the induction variable"),
        ("%k = arith.muli %i, %i : index\n%c = arith.cmpi slt, %k, %m : index", "affine function"),
        ("%k = arith.divsi %m, %n : index\n%c = arith.cmpi slt, %i, %k : index", "loop-invariant"),
    ],
)
def test_a_condition_that_no_cut_decides_is_refused(condition, reason):
    assert reason in refusals(
        function(f"{CONSTANTS}{LOOPS[0]} {{ {condition}\n{EITHER} }}"), Policy()
    )


def tile_loop(relation="less_than", arm="", hints=("", "", "")):
    on_if, on_loop, on_entry = (hint and f"{{cuda_tile.loop_split = {hint}}}" for hint in hints)
    return f"""cuda_tile.module @m {{ entry @k(%n: tile<i32>, %p: tile<ptr<i32>>) {{
      for %i in (%n to %n, step %n) : tile<i32> {{
        %c = cmpi {relation} %i, %n, signed : tile<i32> -> tile<i1>
        if %c {{ {arm} }} {on_if}
      }} {on_loop}
    }} {on_entry} }}"""


def is_split(text, policy):
    return bool(split_loops(parse(text), policy).done)


def test_cuda_tile_goes_beyond_inequalities_only_if_extended():
    assert "'extended'" in refusals(tile_loop("equal"), Policy())
    assert is_split(tile_loop("equal"), Policy(is_extended=True))


def test_a_branch_pays_with_enough_ops_or_a_heavy_one():
    light = "%a = addi %i, %i : tile<i32>\n%b = addi %a, %a : tile<i32>"
    heavy = "store_ptr_tko weak %p, %i : tile<ptr<i32>>, tile<i32> -> token"
    assert is_split(tile_loop(arm=light), Policy(threshold=2))
    assert "fewer than 3 ops" in refusals(tile_loop(arm=light), Policy(threshold=3))
    assert is_split(tile_loop(arm=heavy), Policy(threshold=99))
    assert "turned off" in refusals(tile_loop(arm=heavy), Policy(threshold=0))


@pytest.mark.parametrize(
    ("hints", "splits"),
    [
        (("1", "0", "0"), True),
        (("0", "1", "1"), False),
        (("", "1", "0"), True),
        (("", "0", "1"), False),
        (("", "", "1"), True),
        (("", "", "5"), False),
    ],
)
def test_the_nearest_hint_wins(hints, splits):
    assert is_split(tile_loop(hints=hints), Policy(threshold=int(not splits))) == splits


def test_a_hint_must_be_an_integer():
    with pytest.raises(LoopwrightError, match="to be an integer"):
        is_split(tile_loop(hints=('"yes"', "", "")), Policy())


# Unswitching


def branch_depths(module):
    branches = [op for op in module.walk() if isinstance(op, Conditional)]
    return [sum(isinstance(outer, ForLoop) for outer in op.ancestors()) for op in branches]


@pytest.mark.parametrize(
    ("branch", "depths"),
    [
        (f"%c = arith.cmpi slt, %n, %m : index\n{EITHER}\n{EITHER}", [0]),
        (f"%c = arith.cmpi slt, %j, %c2 : index\n{EITHER}", [1]),
        (f"%c = arith.cmpi slt, %i, %c2 : index\n{EITHER}", [2]),
        (f"affine.if affine_set<(i, j) : (j - 2 >= 0)>(%i, %j) {{ {STORE} }}", [1]),
        (f"%k = arith.divsi %n, %m : index\n%c = arith.cmpi slt, %k, %c2 : index\n{EITHER}", [2]),
    ],
)
def test_an_if_leaves_the_loops_that_it_does_not_depend_on(branch, depths):
    nest = f"affine.for %j = 0 to %m {{ affine.for %i = 0 to %n {{ {branch} }} }}"
    assert branch_depths(changed(nest, unswitch_loops)) == depths


def test_unswitching_passes_on_carried_values():
    body = """%zero = arith.constant 0.0 : f64
      %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> f64 {
        %c = arith.cmpi slt, %n, %m : index
        %v = memref.load %x[%i] : !R
        %t = scf.if %c -> f64 { %a = arith.addf %s, %v : f64
          scf.yield %a : f64 } else { scf.yield %v : f64 }
        scf.yield %t : f64
      }
      memref.store %sum, %y[%c0] : !R"""
    assert branch_depths(changed(body, unswitch_loops)) == [0]


def test_unswitching_stops_at_a_limit():
    tests = "".join(
        f"affine.if affine_set<()[m] : (m - {k} >= 0)>()[%m] {{ {STORE} }}\n" for k in range(30)
    )
    remarks = []
    module = changed(f"{LOOPS[2]} {{ {tests} }}", lambda m: remarks.extend(unswitch_loops(m)))
    assert len(module.walk()) < 6000
    assert any("grow by more than" in remark.message for remark in remarks)
