"""`loopwright run`, as a user calls it."""

import re

import numpy as np
import pytest
from oracles import shared_files

from loopwright.api.run import Program
from loopwright.cli.main import main
from loopwright.dialects import arith
from loopwright.ir.attributes import FloatAttr
from loopwright.optimizer import driver

SCALE = """
func.func @scale(%factor: f32, %A: memref<?xf32>, %B: memref<?xf32>) -> (f32, index) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = memref.dim %A, %c0 : memref<?xf32>
  %sum = affine.for %i = 0 to %n iter_args(%partial = %zero) -> f32 {
    %a = affine.load %A[%i] : memref<?xf32>
    %b = arith.mulf %a, %factor : f32
    affine.store %b, %B[%i] : memref<?xf32>
    %next = arith.addf %partial, %b : f32
    affine.yield %next : f32
  }
  return %sum, %n : f32, index
}
"""
MODES = pytest.mark.parametrize("mode", ["--on=native", "-O0", "--on=interpreter"])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scale.mlir").write_text(SCALE)

    def run(*words, file="scale.mlir"):
        return (main(["run", str(file), *words]), *capsys.readouterr())

    return run


@MODES
def test_standard_output_holds_only_the_scalar_results(run, mode):
    status, out, err = run("-2", "[0.05,1]", mode, "--check")
    assert (status, out) == (0, "-2.1\n2\n")
    assert err == "made up: B=2\ncheck passed: 6 numbers match -O0 bit for bit\n"


@MODES
def test_an_access_out_of_range_names_its_place(run, mode):
    status, out, err = run("A=40", "B=30", mode)
    assert (status, out) == (1, "")
    assert "scale.mlir:9:5: error: subscript [30] is out of range for shape 30" in err


def test_results_and_changed_arrays_are_saved(run, tmp_path):
    np.save("a.npy", np.arange(3, dtype=">f4"))
    assert run("A=a.npy", "factor=2", "--save", "out")[0] == 0
    saved = {path.name: np.load(path).tolist() for path in (tmp_path / "out").iterdir()}
    assert saved == {"return0.npy": 6, "return1.npy": 3, "B.npy": [0, 2, 4]}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("two", "%factor of @scale must be a number, not 'two'"),
        ("1 2 3 4", "no argument to take '4'; it has %factor, %A, %B"),
        ("C=1", "no argument to take 'C=1'"),
        ("1 factor=2", "%factor of @scale is given twice"),
        ("A=3x4", "%A of @scale cannot have shape 3x4"),
        ("A=[1,[2]]", "%A of @scale has rows of different lengths"),
        ("A=[1,", "must be a .npy file, a shape like 4x5 or a list"),
        ("A=absent.npy", "cannot read absent.npy: No such file"),
        ("A=objects.npy", "cannot read objects.npy as an array of numbers"),
        ("A=doubles.npy", "%A of @scale must hold float32, not float64"),
        ("--entry other", "choose the entry from @scale"),
        ("--save scale.mlir", "cannot make the folder scale.mlir"),
    ],
)
def test_bad_input_is_explained(run, words, message):
    np.save("objects.npy", np.array([{}]))
    np.save("doubles.npy", np.zeros(3))
    status, _, err = run(*words.split())
    assert status == 1
    assert message in err


@pytest.mark.parametrize("words", ["--threads 0", "--seed -1", "--on gpu", "--chekc"])
def test_bad_usage_exits_2(run, words):
    with pytest.raises(SystemExit, match="2"):
        run(*words.split())


@pytest.fixture
def faulty_optimizer(monkeypatch):
    """One that starts sums from a ten-thousandth."""

    def optimize(module, options):
        for op in module.walk():
            if isinstance(op, arith.Constant) and isinstance(op.value, FloatAttr):
                op.properties["value"] = FloatAttr(2.0**-13, op.value.type)
        return []

    monkeypatch.setattr(driver, "optimize", optimize)


@pytest.mark.usefixtures("faulty_optimizer")
def test_a_check_fails_on_the_least_difference_unless_math_is_fast(run):
    words = "1", "[1]", "--on=interpreter", "--check"
    status, _, err = run(*words)
    assert status == 1
    assert "check failed: result 0 is 1.0001221, but 1.0 without optimization" in err
    status, _, err = run(*words, "--fast-math")
    assert status == 0
    assert "to within 0.001" in err


def test_a_check_names_the_first_element_that_differs(run, monkeypatch):
    outcomes, real_run = [], Program.run

    def run_with_wrong_zeros(program, arguments):
        outcomes.append(real_run(program, arguments))
        if len(outcomes) == 1:
            outcomes[0].arrays["B"][1:] = -0.0
        return outcomes[-1]

    monkeypatch.setattr(Program, "run", run_with_wrong_zeros)
    status, _, err = run("0", "3", "--check")
    assert status == 1
    assert "%B[1] is -0.0, but 0.0 without optimization (2 of 3 elements differ)" in err


def test_a_check_says_when_outputs_are_nan(run):
    status, _, err = run("nan", "3", "--check")
    assert status == 0
    assert "warning: %B holds 3 NaN" in err


def test_a_benchmark_reports_the_speed_up(run):
    assert re.search(r"bench: [\d.]+ .?s, [\d.]+x as fast as -O0", run("--bench")[2])


@MODES
@pytest.mark.parametrize("path", shared_files("traps"))
def test_each_trap_gives_its_expected_value(run, path, mode):
    expected = re.search(r"// EXPECT: (\S+)", path.read_text())[1]
    assert run(mode, file=path)[:2] == (0, f"{expected}\n")


@pytest.mark.parametrize("path", shared_files("polygeist"))
def test_what_polygeist_emits_passes_the_check_on_real_numbers(run, path):
    status, _, err = run("--check", file=path)
    assert status == 0, err
    assert "bit for bit" in err
    assert "NaN" not in err


@MODES
def test_a_vector_result_is_saved_as_an_array(run, mode, tmp_path):
    (tmp_path / "v.mlir").write_text("""func.func @f() -> vector<2xf32> {
      %v = arith.constant dense<[0.5, 2.0]> : vector<2xf32>
      return %v : vector<2xf32>
    }""")
    assert run(mode, "--check", "--save=out", file="v.mlir")[:2] == (0, "")
    assert np.load(tmp_path / "out/return0.npy").tolist() == [0.5, 2.0]


def test_a_c_compilers_levels_mean_optimize(run):
    assert run("-O3", "--remarks") == run("--remarks")
