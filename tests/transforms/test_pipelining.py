import random
import re
from itertools import product

import numpy as np
import pytest
from nests import outcome

from loopwright.analysis.alias import MemoryModel
from loopwright.dialects import parse, to_text, verify
from loopwright.dialects.loops import ForLoop
from loopwright.transforms.canonicalize import fold_constants
from loopwright.transforms.legalize import legalize
from loopwright.transforms.pipelining.check import check_stages
from loopwright.transforms.pipelining.expand import pipeline
from loopwright.transforms.pipelining.stages import depth_of, staged_ops, uses
from loopwright.transforms.refusal import ScheduleError

MEMORY = MemoryModel(disjoint_arguments=True)
ROW = "memref<64xi64>"
PAIR = "memref<2xi64, strided<[1], offset: ?>>"
MODES = pytest.mark.parametrize("peel", [True, False], ids=["peeled", "predicated"])


def function(loop, type_="index", results=0):
    """`loop` runs over %lb, %ub and %step, and its results are %r."""
    types = ", ".join(["i64"] * results)
    returned = ", ".join(f"%r#{i}" for i in range(results)) + f" : {types}" * bool(results)
    return f"""
    func.func @f(%A: {ROW}, %B: {ROW}, %C: {ROW}, %lb: {type_}, %ub: {type_}, %step: {type_})
        -> ({types}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %k = arith.constant 7 : i64
      %l = arith.constant -3 : i64
      {f"%r:{results} =" * bool(results)} {loop}
      return {returned}
    }}"""


def run(module, *range_):
    rows = np.random.default_rng(0).integers(-99, 99, (3, 64))
    return outcome(module, [*(row.copy() for row in rows), *range_])


def first_loop(module):
    return next(op for op in module.walk() if isinstance(op, ForLoop))


def pipelined(text, times, peel=True):
    """`times` are the stage and the order of each op."""
    module = parse(text)
    loop = first_loop(module)
    ops = sorted(zip(staged_ops(loop), times, strict=True), key=lambda pair: pair[1][1])
    pipeline(loop, {op: stage for op, (stage, _) in ops}, MEMORY, peel)
    legalize(module)
    verify(module)
    fold_constants(module)
    verify(module)
    return module


# Random bodies, with random legal stages


def random_body(draw, dialect="scf"):
    """The text from `iter_args` on, and how many values are carried. The variable is %i."""
    carried = [f"%a{n}" for n in range(draw.randint(0, 3))]
    values, lines = ["%k", "%number", *carried], ["%number = arith.index_cast %i : index to i64"]
    for n in range(draw.randint(2, 6)):
        x, y = draw.choice(values[-3:]), draw.choice(values)
        at = f"%j{n} = arith.addi %i, %c{draw.randint(0, 2)} : index\n"
        line = draw.choice(
            [
                f"{at} %v{n} = memref.load %{draw.choice('AAB')}[%j{n}] : {ROW}",
                f"{at} memref.store {x}, %{draw.choice('BC')}[%j{n}] : {ROW}",
                f"%v{n} = arith.{draw.choice(['addi', 'subi', 'muli', 'xori'])} {x}, {y} : i64",
                f"%n{n} = arith.constant {n + 2} : i64\n %v{n} = arith.remsi {x}, %n{n} : i64",
                f"""%w{n} = memref.subview %A[%i] [2] [1] : {ROW} to {PAIR}
                %v{n} = memref.load %w{n}[%c1] : {PAIR}""",
                f"""%t{n} = arith.cmpi slt, {x}, {y} : i64
                %v{n} = scf.if %t{n} -> i64 {{
                  memref.store {y}, %C[%i] : {ROW}
                  scf.yield {x} : i64
                }} else {{ scf.yield {y} : i64 }}""",
                f"""%v{n} = scf.execute_region -> i64 {{
                  %inner = arith.subi {y}, {x} : i64
                  scf.yield %inner : i64
                }}""",
            ]
        )
        lines.append(line)
        values += [f"%v{n}"] * (f"%v{n} =" in line)
    lines.append(f"memref.store {values[-1]}, %C[%i] : {ROW}")
    if not carried:
        return "{\n" + "\n".join(lines) + "\n}", 0
    types = ", ".join(["i64"] * len(carried))
    lines.append(f"{dialect}.yield {', '.join(draw.choices(values, k=len(carried)))} : {types}")
    inits = ", ".join(f"{name} = {draw.choice(['%k', '%l'])}" for name in carried)
    return f"iter_args({inits}) -> ({types}) {{\n" + "\n".join(lines) + "\n}", len(carried)


def random_legal_times(draw, text):
    """A random walk through the legal stages and orders, from those of the source."""
    loop = first_loop(parse(text))
    ops, depth = staged_ops(loop), draw.randint(1, 4)
    stages = dict.fromkeys(ops, 0)
    for _ in range(4 * len(ops)):
        trial, op = dict(stages), draw.choice(ops)
        if draw.random() < 0.5:
            trial[op] = trial.pop(op)  # now the last in its beat
        else:
            trial[op] = min(depth, trial[op] + draw.randint(1, 2))
            for use in uses(loop):
                trial[use.user] = max(trial[use.user], trial[use.producer] - use.distance)
        if check_stages(loop, trial, MEMORY) is None:
            stages = trial
    return [(stages[op], list(stages).index(op)) for op in ops], depth_of(stages)


def check_random_loop(seed):
    """Returns the depth of the pipeline."""
    draw = random.Random(seed)
    dialect = "affine" if seed % 4 == 3 else "scf"
    (body, results), start, step = random_body(draw, dialect), draw.randint(0, 5), 1 + seed % 3

    def text(lower, upper, by):
        constants = "".join(f"%n{n}_ = arith.constant {n} : index\n" for n in range(40))
        loop = f"{dialect}.for %i = {lower} to {upper} step {by} {body}"
        return function(loop, results=results).replace("%c0 =", f"{constants} %c0 =")

    fixed = step if dialect == "affine" else f"%n{step}_"
    symbolic = text("%lb", "%ub", draw.choice(["%step", fixed]) if dialect == "scf" else step)
    times, depth = random_legal_times(draw, symbolic)
    source, modules = parse(symbolic), [pipelined(symbolic, times, peel) for peel in (True, False)]
    for trips in range(-1, depth + 5):
        stop = max(0, start + trips * step - draw.randrange(step))
        static = text(f"%n{start}_", f"%n{stop}_", fixed)
        expected = run(source, start, stop, step)
        for module in *modules, *(pipelined(static, times, peel) for peel in (True, False)):
            assert run(module, start, stop, step) == expected, (seed, trips)
    return depth


@pytest.mark.parametrize("seeds", [range(n, n + 8) for n in range(0, 24, 8)], ids=str)
def test_random_legal_stages_keep_results_in_every_mode_and_at_every_length(seeds):
    assert max(check_random_loop(seed) for seed in seeds) >= 3


# Ranges


def summing(type_, sign="", range_="%lb to %ub step %step"):
    widen = {"index": "index_cast", "i64": "bitcast"}.get(type_, "extsi")
    loop = f"""scf.for {sign} %i = {range_} iter_args(%s = %k) -> (i64) : {type_} {{
      %wide = arith.{widen} %i : {type_} to i64
      %scaled = arith.muli %s, %l : i64
      %t = arith.addi %scaled, %wide : i64
      scf.yield %t : i64
    }}"""
    return function(loop, type_, results=1)


@MODES
@pytest.mark.parametrize(
    ("type_", "sign"),
    [("i8", ""), ("i8", "unsigned"), ("i64", ""), ("index", "unsigned")],
)
def test_a_range_at_the_limits_of_its_type_does_not_wrap(type_, sign, peel):
    half = 1 << (63 if type_ == "index" else int(type_[1:]) - 1)
    text = summing(type_, sign)
    source, module = parse(text), pipelined(text, [(0, 0), (3, 1), (3, 2)], peel)
    low, high = (0, -1) if sign else (-half, half - 1)
    ranges = [(low, low + n, 1) for n in range(4)] + [(high - n, high, 2) for n in range(4)]
    for range_ in *ranges, (low, high, half // 4), (low, high, half - 1), (high, low, 1):
        assert run(module, *range_) == run(source, *range_), range_


@MODES
def test_huge_constant_bounds_do_not_wrap(peel):
    text = summing("index", range_="%c0 to %top step %quarter").replace(
        "%k =",
        f"%top = arith.constant {2**63 - 1} : index %quarter = arith.constant {2**61} : index %k =",
    )
    module = pipelined(text, [(0, 0), (5, 1), (5, 2)], peel)
    assert run(module, 0, 0, 0) == run(parse(text), 0, 0, 0)


@MODES
def test_the_variable_can_be_yielded(peel):
    loop = """scf.for %i = %lb to %ub step %step iter_args(%a = %k, %b = %l) -> (i64, i64) : i64 {
      %at = arith.index_cast %i : i64 to index
      memref.store %b, %B[%at] : memref<64xi64>
      scf.yield %i, %a : i64, i64
    }"""
    text = function(loop, "i64", results=2)
    for stage, stop in product(range(3), range(7)):
        module = pipelined(text, [(0, 0), (stage, 1)], peel)
        assert run(module, 1, stop, 1) == run(parse(text), 1, stop, 1)


def test_a_loop_that_surely_fills_the_pipeline_needs_no_guards():
    text = summing("index", range_="%c0 to %c2 step %c1")
    assert "scf.if" not in to_text(pipelined(text, [(0, 0), (2, 1), (2, 2)]))
    assert "scf.if" in to_text(pipelined(text, [(0, 0), (3, 1), (3, 2)]))


# Refusals


def refusal(body, times, step="%c1"):
    """The error, having checked that the loop is as it was."""
    module = parse(function(f"scf.for %i = %lb to %ub step {step} {{\n{body}\n}}"))
    loop, before = first_loop(module), to_text(module)
    ops = sorted(zip(staged_ops(loop), times, strict=False), key=lambda pair: pair[1][1])
    with pytest.raises(ScheduleError) as caught:
        pipeline(loop, {op: stage for op, (stage, _) in ops}, MEMORY)
    assert to_text(module) == before
    return str(caught.value)


COPY = f"%x = memref.load %A[%i] : {ROW}\nmemref.store %x, %B[%i] : {ROW}"


def shift(distance):
    return f"""%x = memref.load %A[%i] : {ROW}
    %j = affine.apply affine_map<(i) -> (i + {distance})>(%i)
    memref.store %x, %A[%j] : {ROW}"""


@pytest.mark.parametrize("times", [[(1, 0), (0, 1)], [(0, 1), (0, 0)]])
def test_a_value_cannot_be_used_before_it_exists(times):
    assert re.search("scheduled before its operands: .* ahead of %x", refusal(COPY, times))


def test_a_broken_dependence_names_both_accesses_in_iterations_that_collide():
    message = refusal(shift(2), [(0, 0), (2, 1), (2, 2)])
    assert "a value would be read before it is written" in message
    assert re.search(r"\(i=0\) writes A\[2\]\n *memref.store", message)
    assert re.search(r"then \(i=2\) reads A\[2\].*\n *%x = memref.load", message)


@pytest.mark.parametrize(
    "times", [[(0, 0), (1, 1), (1, 2)], [(0, 2), (2, 0), (2, 1)]], ids=["stage", "order"]
)
def test_a_dependence_leaves_room_up_to_its_distance(times):
    text = function(f"scf.for %i = %lb to %ub step %c1 {{ {shift(2)} }}")
    assert run(pipelined(text, times), 0, 9, 1) == run(parse(text), 0, 9, 1)


def test_with_a_run_time_step_any_gap_may_be_one_iteration():
    assert "might be read before" in refusal(shift(4), [(0, 0), (1, 1), (1, 2)], step="%step")


def test_stores_to_one_element_keep_their_order():
    body = f"memref.store %k, %A[%i] : {ROW}\nmemref.store %l, %A[%i] : {ROW}"
    assert "two writes to one element would change places" in refusal(body, [(1, 0), (0, 1)])


def test_a_copy_between_views_is_seen_element_by_element():
    body = f"""%from = memref.subview %A[%i] [2] [1] : {ROW} to {PAIR}
    %to = memref.subview %B[%i] [2] [1] : {ROW} to {PAIR}
    memref.copy %from, %to : {PAIR} to {PAIR}
    %x = memref.load %B[%i] : {ROW}
    %j = arith.addi %i, %c1 : index
    %y = memref.load %B[%j] : {ROW}"""
    times = [(0, 0), (0, 1), (0, 2), (1, 3), (1, 4), (1, 5)]
    assert "a value would be overwritten before it is read" in refusal(body, times)
    text = function(f"scf.for %i = %lb to %ub step %c2 {{ {body} }}")
    assert run(pipelined(text, times), 0, 9, 2) == run(parse(text), 0, 9, 2)


@MODES
def test_a_buffer_that_each_iteration_allocates_carries_nothing(peel):
    loop = f"""scf.for %i = %lb to %ub step %step {{
      %t = memref.alloc() : memref<i64>
      %x = memref.load %A[%i] : {ROW}
      memref.store %x, %t[] : memref<i64>
      %y = memref.load %t[] : memref<i64>
      memref.store %y, %B[%i] : {ROW}
      memref.dealloc %t : memref<i64>
    }}"""
    text = function(loop)
    module = pipelined(text, [(stage, n) for n, stage in enumerate([0, 0, 0, 2, 2, 2])], peel)
    for stop in range(6):
        assert run(module, 0, stop, 1) == run(parse(text), 0, stop, 1)


@pytest.mark.parametrize(
    ("body", "times", "step", "cause"),
    [
        (COPY, [(0, 0)], "%c1", "this op has no stage"),
        (COPY, [(-1, 0), (0, 1)], "%c1", "a stage must be from 0 to 63"),
        (COPY, [(0, 0), (10**9, 1)], "%c1", "a stage must be from 0 to 63"),
        (COPY, [(0, 0), (1, 1)], "%c0", "its step is not positive"),
        ("%t = memref.alloca() : memref<i64>", [(0, 0)], "%c1", "until the loop goes round"),
        (f'{COPY}\n"some.op"() : () -> ()', [(0, 0), (1, 1), (1, 2)], "%c1", "any memory"),
    ],
)
def test_what_cannot_be_pipelined_is_refused_with_its_reason(body, times, step, cause):
    assert cause in refusal(body, times, step)
