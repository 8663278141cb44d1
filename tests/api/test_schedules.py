"""Steps as methods: what they do, how they are named, and how they print and travel."""

import ast
import inspect
import pickle
import re
from contextlib import suppress
from importlib import import_module

import numpy as np
import polybench
import pytest
from oracles import ROOT

import loopwright as lw
from loopwright.api.steps import StepMethod, StepMethods

SOURCES = ROOT / "src" / "loopwright"
METHODS = {name: it for name, it in vars(StepMethods).items() if isinstance(it, StepMethod)}
SHAPES = [(0, 4), (1, 1), (3, 7), (19, 37)]
MATMUL = (ROOT / "examples" / "matmul.mlir").read_text()


@lw.jit(threads=2)
def gemm(c, a, b):
    for i in range(c.shape[0]):
        for j in range(c.shape[1]):
            c[i, j] *= 2
        for k in range(a.shape[1]):
            for j in range(c.shape[1]):
                c[i, j] += a[i, k] * b[k, j]


@lw.jit(threads=2)
def add(c, a, b):
    for i in range(c.shape[0]):
        for j in range(c.shape[1]):
            c[i, j] = a[i, j] + 2 * b[j, i]


@lw.jit(threads=1)
def sweeps(c, a, b):
    for t in range(5):
        for i in range(1, c.shape[0] - 1):
            b[0, i] = a[0, i - 1] + a[0, i + 1]
        for i in range(1, c.shape[0] - 1):
            a[0, i] = b[0, i] / 2 + t


@lw.jit(threads=1)
def two_passes(c, a, b):
    for i in range(c.shape[0]):
        a[0, i] = 2 * a[1, i]
    for i in range(c.shape[0] - 1):
        b[0, i] = a[0, i] + a[0, i + 1]


@lw.jit(threads=1)
def branches(c, a, b):
    is_large = a[0, 0] > 0.5
    for i in range(c.shape[0]):
        for j in range(c.shape[1]):
            if j == 0 or a[i, j] > 0.5:
                c[i, j] = 1
    for k in range(c.shape[0]):
        if is_large:
            b[0, k] = k // (c.shape[1] + k)


@lw.jit(threads=1)
def triangle(c, a, b):
    for i in range(c.shape[0]):
        for k in range(i, c.shape[1]):
            c[i, 0] += a[i, k]


@lw.jit(threads=1)
def window(c, a, b):
    for x in range(c.shape[1]):
        for s in range(3):
            if 1 <= x + s <= c.shape[1]:
                b[0, x] += a[0, x + s - 1]


@lw.jit(threads=1)
def pivoting(c, a, b):
    for k in range(c.shape[1]):
        for j in range(c.shape[1]):
            a[0, j] += a[0, k] / 64


@lw.jit(threads=1)
def scratch(c, a, b):
    for i in range(c.shape[0]):
        b[0, 0] = a[i, 0]
        a[i, 1] = b[0, 0] * b[0, 0]


@lw.jit(threads=1)
def columns(c, a, b):
    for k in range(c.shape[0]):
        for i in range(c.shape[1]):
            b[0, i] += a[k, i]


@lw.jit(threads=1)
def counting(c, a, b):
    count = 0
    for j in range(c.shape[1]):
        count += int(100 * a[0, j])
    b[0, 0] = count


@lw.jit(threads=1)
def table(c, a, b):
    for i in range(1, 7 + c.shape[0]):
        for j in range(1, a.shape[1]):
            a[i, j] = a[i - 1, j] - a[i - 1, j - 1] * b[i, j]


@lw.jit(threads=2)
def halving(c, a, b):
    for i in range(c.shape[0]):
        while a[i, 0] > 0.01:
            a[i, 0] /= 2


SCHEDULES = [
    'add.reindex("j", by="i", factor=-2)',
    'counting.precompute("j").distribute_fully("j").strip_mine("j", 4)',
    'table.wavefront("i", 4)',
    "halving.parallelize_irregular()",
    'counting.vectorize_reduction("j", 4)',
    'add.interchange("i", "j")',
    'add.permute("j", "i")',
    'add.reverse("i")',
    'add.skew("j", by="i", factor=2)',
    'add.strip_mine("i", 4)',
    'add.tile(i=4, j=8).separate_full_tiles("i.inner")',
    'add.parallelize("i")',
    'add.vectorize("j", 4)',
    'add.jam("i", 3)',
    'add.unroll("j", 3)',
    'add.tile({"j": 4}).separate_full_tiles("j.inner").unroll("j.inner")',
    'add.peel("j")',
    'add.coalesce("i", "j")',
    'add.pipeline("j", 3)',
    'add.tile_elements("i", [4, -4])',
    'gemm.sink("i", "k")',
    'gemm.strip_mine_and_sink("i", 4, "k")',
    'gemm.distribute("i", ["S0"], ["S1"])',
    'gemm.distribute_fully("i").pack("i", ["j_1", "k"])',
    'columns.sink_sequential("k")',
    'sweeps.tile_time("t", 3, [4])',
    'two_passes.fuse("i", "i_1")',
    'scratch.expand("i", "S0").shift("i", S1=1)',
    'triangle.strip_mine("i", 4).separate("k")',
    'window.trim("x")',
    'pivoting.split_at_pivot("j")',
    'branches.split("j")',
    'branches.unswitch("k")',
    "branches.clear_boundaries()",
]


def arguments(shape, dtype=np.float64):
    draw = np.random.default_rng(0)
    return [draw.uniform(0, 1, size).astype(dtype) for size in (shape, (40, 40), (40, 40))]


def assert_keeps_results(function, dtype=np.float64):
    for shape in SHAPES:
        expected, actual = arguments(shape, dtype), arguments(shape, dtype)
        function.py_func(*expected)
        function(*actual)
        assert [each.tobytes() for each in actual] == [each.tobytes() for each in expected]


def replayed(function, start):
    return eval(str(function.schedule), {function.schedule.function: start})


@pytest.mark.parametrize("text", SCHEDULES)
def test_a_step_changes_the_code_keeps_the_results_and_replays(text):
    function = eval(text)
    assert_keeps_results(function)
    assert function.mlir != function.as_written().mlir
    assert replayed(function, function.as_written()).mlir == function.mlir


def test_every_method_is_tried_above_and_is_in_the_manual():
    manual = (ROOT / "docs" / "python.md").read_text()
    assert set(METHODS) <= set(re.findall(r"\.(\w+)\(", " ".join(SCHEDULES)))
    assert set(METHODS) <= set(re.findall(r"^\| `(\w+)\(", manual, re.MULTILINE))


def test_every_step_that_the_optimizer_can_take_is_a_method():
    taken = set()
    for path in (SOURCES / "optimizer").rglob("*.py"):
        module = import_module(".".join(path.relative_to(SOURCES.parent).with_suffix("").parts))
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Call(ast.Attribute(attr="apply"), [ast.Name(name), _, *_]):
                    taken.add(getattr(module, name))
    assert len(taken) > 10
    assert taken <= {method.transformation for method in METHODS.values()}


@pytest.mark.parametrize(
    "step",
    ['reverse("j")', 'skew("j", by="i", factor=-2)', 'interchange("i", "j")', 'strip_mine("j", 8)'],
)
def test_a_later_step_cannot_break_what_a_wave_rests_on(step):
    with suppress(lw.ScheduleError):
        assert_keeps_results(eval(f'table.wavefront("i", 4).{step}'))
    assert_keeps_results(eval(f"table.{step}"))


def test_a_method_has_the_help_of_its_transformation():
    assert list(inspect.signature(add.skew).parameters) == ["loop", "by", "factor"]
    assert add.interchange.__doc__.startswith("Swap two directly nested loops")


def test_a_step_leaves_its_function_as_it_was():
    before = add.mlir
    assert add.reverse("i").mlir != before
    assert add.mlir == before


def test_loops_of_one_name_are_numbered_in_the_order_of_the_text():
    assert re.findall(r"for (\S+)", gemm.loops) == ["i", "j", "k", "j_1"]
    tiled = gemm.strip_mine("j_1", 8).strip_mine("j_1.inner", 2)
    assert re.findall(r"for (j_\S+)", tiled.loops) == [
        "j_1.outer",
        "j_1.inner.outer",
        "j_1.inner.inner",
    ]


def test_a_copy_for_negative_subscripts_takes_no_name():
    @lw.jit
    def shifted(a, start):
        for i in range(start, len(a)):
            a[i] += 1
        for i in range(len(a)):
            a[i] *= 2

    assert re.findall(r"for (.*):", shifted.loops)[-1].startswith("i_1 in range(a.shape[0])")
    for start in (-3, 2):
        expected, actual = np.arange(7.0), np.arange(7.0)
        shifted.py_func(expected, start)
        shifted.reverse("i").vectorize("i_1", 4)(actual, start)
        np.testing.assert_array_equal(actual, expected)


def test_optimize_goes_on_from_the_steps_so_far():
    function = gemm.reverse("j").optimize()
    first, *others = map(str, function.schedule.steps)
    assert first == 'reverse("j")'
    assert any(step.startswith("vectorize") for step in others)
    assert len(gemm.reverse("j").schedule.steps) == 1
    assert_keeps_results(function)


def test_optimize_gives_up_a_plan_that_would_undo_a_mark():
    function = lw.compile(MATMUL, optimize=False).coalesce("i", "j").optimize()
    assert str(function.schedule) == 'matmul.coalesce("i", "j")'


@pytest.mark.parametrize("function", [gemm, sweeps, branches, pivoting], ids=repr)
def test_the_optimizers_schedule_replays_to_the_same_code(function):
    assert function.schedule.steps
    assert replayed(function, function).mlir == function.mlir


@pytest.mark.parametrize("name", ["syrk", "bicg", "jacobi-2d", "floyd-warshall"])
def test_the_schedules_of_benchmarks_replay_before_any_call(name):
    function, fresh = (lw.jit(polybench.KERNELS[name], threads=2) for _ in range(2))
    function.specialize(*polybench.inputs(name, "tiny"))
    assert replayed(function, fresh).mlir == function.mlir


def test_the_schedule_of_a_function_from_mlir_replays_and_pickles():
    function = lw.compile(MATMUL, threads=2)
    again = replayed(function, function)
    assert again.mlir == function.mlir != function.as_written().mlir
    assert pickle.loads(pickle.dumps(again)).mlir == function.mlir


def test_no_steps_at_all_replay_too():
    plain = gemm.as_written()
    assert str(plain.schedule) == "gemm.as_written()"
    assert replayed(plain, gemm).mlir == plain.mlir != gemm.mlir


def test_a_schedule_serves_each_type_and_survives_pickling():
    function = pickle.loads(pickle.dumps(add.tile(i=4, j=8).vectorize("j.inner", 8)))
    assert_keeps_results(function, np.float32)
    assert "vector<8xf32>" in function.mlir
    assert "<8 x float>" in function.llvm
    assert "loopwright" in function.asm


def test_the_disk_cache_tells_schedules_and_names_apart():
    def steps_run(function):
        return function.remarks[0].message  # which come from the cache, along with the code

    swapped = MATMUL.replace("%i", "%was_i").replace("%j", "%i").replace("%was_i", "%j")
    functions = [lw.compile(text, optimize=False) for text in (MATMUL, swapped)]
    assert steps_run(functions[0].unroll("j", 2)).endswith('.unroll("j", 2)')
    assert steps_run(functions[0].unroll("j", 4)).endswith('.unroll("j", 4)')
    assert len({each.unroll("j", 2).prepared.built().object_code for each in functions}) == 2


def test_overlapping_arguments_keep_the_source_order_under_a_schedule():
    expected, actual = arguments((40, 40))[0], arguments((40, 40))[0]
    add.py_func(expected, expected, expected)
    add.interchange("i", "j")(actual, actual, actual)
    np.testing.assert_array_equal(actual, expected)
