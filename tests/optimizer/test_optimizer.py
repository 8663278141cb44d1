from dataclasses import replace

import numpy as np
import pytest
import random_programs
from einsum import Einsum
from nests import SIZES, arguments, first_nest, function, outcome
from oracles import mlir_opt, shared_files

import loopwright as lw
from loopwright.dialects import parse, to_text, verify
from loopwright.optimizer import driver
from loopwright.optimizer.driver import Options, optimize, plan
from loopwright.targets.cpu import Cpu
from loopwright.transforms.schedule import replay

# So small that programs which the interpreter can run have several tiles at every level.
TOY = Cpu(vector_bytes=16, vector_registers=16, l1=1024, l2=2048)
PRODUCT = "i k, k j -> i j"
ODD = {"i": 21, "j": 27, "k": 17}

CONTRACTIONS = {
    "i-j-k": Einsum(PRODUCT, ODD),
    "k-j-i": Einsum(PRODUCT, dict(reversed(ODD.items()))),
    "transposed": Einsum("k i, j k -> i j", ODD),
    "transposed result": Einsum("i k, k j -> j i", ODD),
    "scf iter_args": Einsum(PRODUCT, ODD, dialect="scf", in_iter_args=True),
    "triangle": Einsum("k i, k j -> i j", ODD, starts={"j": "i"}),
    "sum from the row": Einsum(PRODUCT, ODD, starts={"k": "i"}),
    "sum from the column": Einsum(PRODUCT, ODD, starts={"k": "j"}),
    "widening": Einsum(PRODUCT, ODD, "i32", "i8"),
    "min-plus": Einsum(PRODUCT, ODD, "i32", semiring="min-plus"),
    "distances": Einsum("i k, j k -> i j", ODD, "f32", semiring="distance"),
    "batched": Einsum("b i k, b k j -> b i j", {"i": 13, "b": 2, "j": 11, "k": 9}),
    "two carried sums": Einsum(
        "a k l, l k b -> a b", {"a": 14, "b": 9, "k": 5, "l": 4}, in_iter_args=True
    ),
    "convolution": Einsum(
        "f c r s, c y+r x+s -> f y x", {"f": 13, "y": 3, "x": 9, "c": 9, "r": 2, "s": 3}, "f32"
    ),
    "FIR": Einsum("k, i+k -> i", {"i": 75, "k": 19}, "f32"),
}
each_contraction = pytest.mark.parametrize(
    "case",
    [
        pytest.param(replace(case, is_dynamic=is_dynamic), id=name + " dynamic" * is_dynamic)
        for name, case in CONTRACTIONS.items()
        for is_dynamic in (False, True)
    ],
)


def optimized(text, **options):
    module = parse(text)
    remarks = optimize(module, Options(**options))
    verify(module)
    return module, "\n".join(map(str, remarks))


@each_contraction
def test_a_contraction_gets_a_register_tile_and_keeps_its_result(case):
    module, _ = optimized(case.mlir(), cpu=TOY)
    assert "-> (vector<" in to_text(module)
    expected = outcome(parse(case.mlir()), case.arguments(), "kernel")
    assert outcome(module, case.arguments(), "kernel") == expected


@each_contraction
def test_native_contractions_are_exact_at_sizes_that_need_every_kind_of_tile(case):
    scale = {2: 30, 3: 17, 4: 6, 6: 3}[len(case.sizes)]
    large = replace(case, sizes={loop: size * scale + 1 for loop, size in case.sizes.items()})
    fast, plain = lw.compile(large.mlir(), threads=2), lw.compile(large.mlir(), optimize=False)
    others = [replace(case, sizes=dict.fromkeys(case.sizes, size)) for size in (1, 2, 33)]
    for each in [large, case, *others] if case.is_dynamic else [large]:
        actual, expected = each.arguments(), each.arguments()
        fast(*actual)
        plain(*expected)
        assert actual[2].tobytes() == expected[2].tobytes()


@pytest.mark.parametrize("seed", range(40))
def test_random_programs_keep_their_results(seed):
    text = random_programs.program(seed)
    module, _ = optimized(text, cpu=TOY, threads=2)
    native = lw.compile(text, threads=2)
    for sizes in random_programs.SIZES:
        expected = outcome(parse(text), random_programs.arguments(*sizes))
        assert outcome(module, random_programs.arguments(*sizes)) == expected
        values = random_programs.arguments(*sizes)
        assert [np.asarray(v).tobytes() for v in (native(*values), *values)] == expected


@pytest.mark.parametrize("path", shared_files("polygeist"))
def test_mlir_opt_reads_optimized_code(path):
    text = to_text(optimized(path.read_text(), threads=2)[0], keep_names=True)
    assert "loopwright." not in text
    assert "func.func" in mlir_opt(text)


def test_the_chosen_steps_replay_on_a_fresh_nest():
    text = Einsum(PRODUCT, ODD, is_dynamic=True).mlir()
    chosen = plan(first_nest(parse(text), "kernel"), Options(TOY, threads=2))
    again = replay(first_nest(parse(text), "kernel"), chosen.steps)
    assert again.loop("j.inner.inner").mode == chosen.nest.loop("j.inner.inner").mode is not None


def test_threads_are_used_only_where_there_is_work_for_them():
    def is_parallel(size):
        text = Einsum(PRODUCT, dict.fromkeys("ijk", size)).mlir()
        return "affine.parallel" in to_text(optimized(text, threads=2)[0])

    assert is_parallel(500)
    assert not is_parallel(16)


RECURRENCE = function("""
    affine.for %i = 1 to %n {
      %before = affine.load %x[%i - 1] : !R
      %twice = arith.addf %before, %before : f64
      affine.store %twice, %x[%i] : !R
    }""")


def test_a_loop_that_is_left_alone_is_untouched_and_has_a_reason():
    module, remarks = optimized(RECURRENCE)
    assert to_text(module) == to_text(parse(RECURRENCE))
    assert "cannot vectorize i: iterations of i depend on each other" in remarks
    assert "(i=1) writes x[1]" in remarks
    assert "then (i=2) reads x[1]" in remarks


def test_a_filter_that_is_clipped_at_the_edges_gets_a_register_tile_inside():
    text = function("""
    affine.for %i = 0 to %n {
      affine.for %j = 0 to %m {
        affine.for %s = 0 to 3 {
          affine.if affine_set<(j, s)[m] : (j + s - 1 >= 0, m - j - s >= 0)>(%j, %s)[%m] {
            %a = affine.load %A[%i, %j + %s - 1] : !M
            %w = affine.load %x[%s] : !R
            %term = arith.mulf %a, %w : f64
            %old = affine.load %B[%i, %j] : !M
            %new = arith.addf %old, %term : f64
            affine.store %new, %B[%i, %j] : !M
          }
        }
      }
    }""")
    module, remarks = optimized(text, cpu=TOY)
    assert 'trim("j")' in remarks
    assert "-> (vector<" in to_text(module)
    for sizes in [*SIZES, (3, 2)]:
        assert outcome(module, arguments(*sizes)) == outcome(parse(text), arguments(*sizes))


@pytest.mark.parametrize(
    "header",
    [
        "scf.forall (%i) in (%n)",
        "scf.parallel (%i) = (%c0) to (%n) step (%c1)",
        "affine.parallel (%i) = (0) to (%n)",
    ],
)
def test_a_loop_that_only_claims_to_be_parallel_runs_in_order(header):
    count = lw.compile(
        f"""
    func.func @f(%x: memref<?xindex>, %n: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      {header} {{
        %next = arith.addi %i, %c1 : index
        %before = memref.load %x[%i] : memref<?xindex>
        %after = arith.addi %before, %c1 : index
        memref.store %after, %x[%next] : memref<?xindex>
      }}
      return
    }}""",
        threads=2,
    )
    assert "parallel" not in count.mlir
    assert "forall" not in count.mlir
    count(values := np.zeros(100_001, np.int64), 100_000)
    assert values[-1] == 100_000


def test_an_analysis_that_runs_too_long_leaves_the_program_whole(monkeypatch):
    case = Einsum(PRODUCT, ODD, is_dynamic=True)
    expected = outcome(parse(case.mlir()), case.arguments(), "kernel")
    for limit in 100, 5_000, 30_000:
        monkeypatch.setattr(driver, "MAX_ISL_OPERATIONS", limit)
        module, remarks = optimized(case.mlir(), cpu=TOY)
        assert "analysing the loop takes too long" in remarks
        assert outcome(module, case.arguments(), "kernel") == expected


def test_loops_inside_one_with_bounds_from_memory_are_optimized():
    module, remarks = optimized("""
    func.func @f(%starts: memref<?xindex>, %x: memref<?xf32>, %n: index) {
      affine.for %row = 0 to %n {
        %first = affine.load %starts[%row] : memref<?xindex>
        %end = affine.load %starts[%row + 1] : memref<?xindex>
        %one = arith.constant 1 : index
        scf.for %at = %first to %end step %one {
          %v = memref.load %x[%at] : memref<?xf32>
          %w = arith.mulf %v, %v : f32
          memref.store %w, %x[%at] : memref<?xf32>
        }
      }
      return
    }""")
    assert 'vectorize("at"' in remarks
    values = np.arange(90, dtype=np.float32)
    outcome(module, [np.array([1, 1, 4, 77]), values, 3])
    assert values.tolist() == [i * i if 1 <= i < 77 else i for i in range(90)]
