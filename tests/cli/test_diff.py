"""`loopwright diff` and `opt --verify-results`."""

import re
import shlex

import pytest
from oracles import ROOT, SHARED, mlir_opt

from loopwright.cli.main import main
from loopwright.passes import cleanup

SUM = """
func.func @sum(%A: memref<?xi32>, %n: index) -> i32 {
  %zero = arith.constant 0 : i32
  %total = affine.for %i = 0 to %n iter_args(%s = %zero) -> i32 {
    %a = affine.load %A[%i] : memref<?xi32>
    %t = arith.addi %s, %a : i32
    affine.yield %t : i32
  }
  return %total : i32
}
"""
PRINT = "func.func @f() { %x = arith.constant 1 : i32\n vector.print %x : i32\n return }"
GLOBAL = """
memref.global @g : memref<i32> = dense<0>
func.func @f() {
  %g = memref.get_global @g : memref<i32>
  %x = arith.constant 1 : i32
  memref.store %x, %g[] : memref<i32>
  return
}
"""


@pytest.fixture
def diff(tmp_path, monkeypatch, capsys):
    def run(original, changed, *flags):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "a").write_text(original)
        (tmp_path / "b").write_text(changed)
        return main(["diff", "a", "b", *flags]), "".join(capsys.readouterr())

    return run


def test_other_names_and_ops_with_the_same_results_agree(diff):
    changed = SUM.replace("%A", "%B").replace("%s, %a", "%a, %s")
    assert diff(SUM, changed) == (0, "@sum agrees on 6 inputs\n")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("to %n", "to affine_map<()[n] -> (n + 1)>()[%n]", "n=0"),
        ("to %n", "to min affine_map<()[n] -> (n, 64)>()[%n]", "n=100"),
        ("%t = arith.addi %s, %a", "%b = math.absi %a : i32\n%t = arith.addi %s, %b", "signed"),
        ("%A[%i]", "%A[%i - 1]", "it fails, but not in a"),
    ],
)
def test_a_difference_is_shown_with_the_first_input_that_has_it(old, new, said, diff):
    status, text = diff(SUM, SUM.replace(old, new))
    assert status == 1
    assert "error: @sum differs in b: " in text
    assert said in text


@pytest.mark.parametrize(
    ("text", "said"), [(PRINT, "what it prints is '2', but '1' in a"), (GLOBAL, "@g[0] is 2")]
)
def test_printed_text_and_globals_are_results_too(text, said, diff):
    assert diff(text, text)[0] == 0
    assert said in diff(text, text.replace("constant 1", "constant 2"))[1]


@pytest.mark.parametrize(
    ("changed", "why"),
    [
        (SUM.replace("@sum", "@other"), "b does not define it"),
        (SUM.replace("i32", "i64"), "different types"),
        (SUM.replace("  return", '"x.y"() : () -> ()\nreturn'), "cannot run 'x.y'"),
    ],
)
def test_comparing_nothing_is_no_success(changed, why, diff):
    status, text = diff(SUM, changed)
    assert status == 1
    assert why in text
    assert "no function could be compared" in text


def test_mlir_opt_is_caught_tiling_across_a_dependence(diff):
    text = (ROOT / "examples" / "diagonal.mlir").read_text()
    assert diff(text, mlir_opt(text, "--lower-affine"))[0] == 0
    assert "%A[2, 2] is " in diff(text, mlir_opt(text, "--affine-loop-tile=tile-size=3"))[1]


@pytest.mark.parametrize("name", ["fuse-war", "unroll-rotate", "unroll-empty"])
def test_a_trap_catches_mlir_opt_and_not_us(name, diff):
    if not (path := SHARED / "data" / "traps" / f"{name}.mlir").exists():
        pytest.skip("no shared data")
    text = path.read_text()
    flags = shlex.split(re.search("PASSES:(.*)", text)[1])
    assert "@kernel differs" in diff(text, mlir_opt(text, *flags))[1]
    assert main(["opt", str(path), *flags, "--verify-results"]) == 0


def test_the_first_pass_that_changes_a_result_is_named(tmp_path, monkeypatch, capsys):
    def faulty(root, context):
        next(op for op in root.walk() if op.name == "arith.addi").name = "arith.subi"

    (tmp_path / "a").write_text(SUM)
    argv = ["opt", str(tmp_path / "a"), "--lower-affine", "--cse", "-O", "--verify-results"]
    assert main(argv) == 0
    assert not capsys.readouterr().err
    monkeypatch.setattr(cleanup, "cse", faulty)
    assert main(argv) == 1
    out, err = capsys.readouterr()
    assert not out
    assert "the pass 'cse' changed what @sum does" in err
    assert "the input is A=1 n=1" in err
