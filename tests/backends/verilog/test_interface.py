"""The handshake as a user's own test bench sees it, the commands, and `lw.circuit`."""

import re
import subprocess

import numpy as np
import pytest
from circuits import lint
from oracles import ROOT, shared_files, tool

import loopwright as lw
from loopwright.backends.verilog import expressions
from loopwright.cli.main import main

SHIFT = """
func.func @shift(%A: memref<3xi8>, %B: memref<3xi8>, %n: i8) {
  affine.for %i = 0 to 3 {
    %a = affine.load %A[%i] : memref<3xi8>
    %b = arith.addi %a, %n : i8
    affine.store %b, %B[%i] : memref<3xi8>
  }
  return
}"""

BENCH = """
module bench;
  reg clk = 0, rst = 1, start = 0;
  reg [7:0] n = 0, A_rdata;
  wire busy, done, error, A_re, B_we;
  wire [1:0] A_addr, B_addr;
  wire [7:0] B_wdata;
  shift dut (.*);
  always #1 clk = ~clk;
  integer cycle = -1;
  always @(posedge clk) begin
    if (A_re) A_rdata <= 10 * A_addr;
    if (!rst || cycle > 0) $display("%b%b%b%b %0d", busy, done, A_re, B_we, B_we ? B_wdata : 0);
    cycle <= cycle + 1;
    n <= cycle + 2;
    start <= STARTS;
    rst <= RESETS;
    if (cycle == 13) $finish;
  end
endmodule
"""


def trace(folder, starts, resets="0"):
    """The waves of `busy`, `done`, `A_re` and `B_we`, and what was written. `n` is cycle + 1."""
    (folder / "shift.v").write_text(lw.circuit(SHIFT, optimize=False).verilog)
    (folder / "bench.v").write_text(BENCH.replace("STARTS", starts).replace("RESETS", resets))
    subprocess.run([tool("iverilog"), "-g2012", "bench.v", "shift.v"], cwd=folder, check=True)
    printed = subprocess.check_output([tool("vvp"), "-n", "a.out"], cwd=folder, text=True)
    rows = re.findall(r"^(\w{4}) (\w+)$", printed, re.MULTILINE)
    waves = ["".join(bits[signal] for bits, _ in rows) for signal in range(4)]
    return waves, [int(word) for bits, word in rows if bits[3] == "1"]


def test_a_run_keeps_to_the_timing_diagram(tmp_path):
    waves, written = trace(tmp_path, "cycle == -1")
    assert [wave[:8] for wave in waves] == ["01111100", "00000010", "00111000", "00011100"]
    assert written == [1, 11, 21]


def test_start_is_ignored_while_busy_and_taken_along_with_done(tmp_path):
    (busy, done, *_), written = trace(tmp_path, "cycle < 6")
    assert (busy, done) == ("01111101111100", "00000010000010")
    assert written == [1, 11, 21, 7, 17, 27]


def test_reset_stops_a_run_and_the_next_starts_afresh(tmp_path):
    (busy, done, *_), written = trace(tmp_path, "cycle == -1 || cycle == 4", "cycle == 2")
    assert (busy, done) == ("01110011111000", "00000000000100")
    assert written == [1, 6, 16, 26]


# The commands


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shift.mlir").write_text(SHIFT)
    return lambda *words: (main(list(map(str, words))), *capsys.readouterr())


def test_run_prints_cycles_and_writes_a_waveform(command, tmp_path):
    tool("iverilog")
    words = "run shift.mlir --on verilog -O0 --check --waveform w.vcd --save out [1,2,3] _ 4"
    status, _, said = command(*words.split())
    assert status == 0
    assert "cycles: 5 (5 predicted)\ncheck passed" in said
    assert re.search(r"\$var \w+ 8 \S+ B_wdata", (tmp_path / "w.vcd").read_text())
    assert np.load(tmp_path / "out/B.npy").tolist() == [5, 6, 7]


def test_the_check_finds_a_circuit_that_is_wrong(command, monkeypatch):
    tool("iverilog")
    monkeypatch.setitem(expressions._RULES, "arith.addi", expressions._RULES["arith.subi"])
    status, _, said = command("run", "shift.mlir", "--on", "verilog", "-O0", "--check")
    assert status == 1
    assert "check failed: %B[0]" in said


def test_without_a_simulator_run_says_how_to_install_one_and_emit_still_works(command, monkeypatch):
    monkeypatch.setenv("PATH", "")
    status, _, said = command("run", "shift.mlir", "--on", "verilog", "-O0")
    assert status == 1
    assert "no Verilog simulator is on the PATH" in said
    assert "apt-get install iverilog" in said
    assert "module shift (" in command("emit", "verilog", "shift.mlir", "-O0")[1]


def test_emit_takes_the_shapes_that_are_given_and_infers_the_others(command):
    status, text, said = command("emit", "verilog", ROOT / "examples/dot.mlir", "x=37", "-O0")
    assert (status, said) == (0, "inferred: y=37\n")
    assert "[5:0] y_addr" in text


def test_an_error_leaves_an_existing_file_whole(command, tmp_path):
    (tmp_path / "old.v").write_text("kept")
    (tmp_path / "quick.toml").write_text("[operators.load]\nlatency = 0")
    status, _, said = command("emit", "verilog", "shift.mlir", "--library=quick.toml", "-o=old.v")
    assert (status, (tmp_path / "old.v").read_text()) == (1, "kept")
    assert "a RAM is synchronous" in said


@pytest.mark.parametrize(
    "words",
    ["run shift.mlir --waveform w", "run shift.mlir --on verilog --bench", "emit asm shift.mlir 3"],
)
def test_an_option_for_another_back_end_is_bad_usage(command, words):
    with pytest.raises(SystemExit, match="2"):
        command(*words.split())


@pytest.mark.parametrize("path", shared_files("polygeist"))
def test_each_polybench_kernel_has_a_clean_circuit_unless_it_calls_exp(path):
    if "math.exp" in (text := path.read_text()):
        with pytest.raises(lw.LoopwrightError, match="no circuit"):
            lw.circuit(text, optimize=False)
    else:
        circuit = lw.circuit(text, optimize=False)
        assert circuit.cost.cycles
        assert lint(circuit.verilog) == ""


# Python

WEIGHTS = np.array([0.25, 0.5, 0.25], np.float32)


@lw.jit
def smooth(a, out, rows=2):
    totals = np.zeros(rows, np.float32)
    for i in range(rows):
        for j in range(1, a.shape[1] - 1):
            out[i, j] = a[i, j - 1] * WEIGHTS[0] + a[i, j] * WEIGHTS[1] + a[i, j + 1] * WEIGHTS[-1]
            totals[i] += out[i, j]
    if totals[0] < 0:
        raise ValueError("negative")
    return totals, out


def image():
    return np.random.default_rng(0).random((3, 6), np.float32)


@pytest.fixture(scope="module")
def smoother():
    tool("iverilog")
    return lw.circuit(smooth, image(), image(), multipliers=3)


def test_a_circuit_is_called_like_its_function(smoother):
    expected, actual = np.zeros((3, 6), np.float32), np.zeros((3, 6), np.float32)
    totals, same = smoother(image(), out=actual)
    np.testing.assert_array_equal(totals, smooth.py_func(image(), expected)[0], strict=True)
    np.testing.assert_array_equal(actual, expected)
    assert same is actual
    assert smoother.last_run.cycles == smoother.cost.cycles
    assert smoother.cost.operators["mulf f32"] <= 3
    with pytest.raises(ValueError, match="negative"):
        smoother(-image(), actual)


def test_a_circuit_refuses_what_it_was_not_made_for(smoother):
    a = image()
    for arguments, message in [
        ((a, a), "overlap"),
        ((a[:2], image()), "must have shape 3x6, which the circuit was made for"),
        ((a.astype(float), a), "types differ"),
    ]:
        with pytest.raises(lw.ArgumentError, match=message):
            smoother(*arguments)


def test_fast_math_gives_exp_a_circuit():
    text = "func.func @f(%x: f32) -> f32 { %y = math.exp %x : f32 return %y : f32 }"
    tool("iverilog")
    assert lw.circuit(text, fast_math=True)(1.5) == pytest.approx(np.exp(1.5), rel=1e-6)


def test_a_circuit_follows_the_steps_of_its_function():
    @lw.jit
    def fill(a):
        for i in range(2):
            for j in range(30):
                a[i, j] = i + j

    a = np.zeros((2, 30), np.int64)
    swapped = lw.circuit(fill.interchange("i", "j"), a)
    assert swapped.cost.cycles > lw.circuit(fill, a, optimize=False).cost.cycles
    tool("iverilog")
    swapped(a)
    np.testing.assert_array_equal(a, np.add.outer(range(2), range(30)))


def test_a_flat_array_may_have_rows_whose_length_is_an_argument():
    @lw.jit
    def transpose(a, b, n, m):
        for i in range(n):
            for j in range(m):
                b[j * n + i] = a[i * m + j]

    a, b = np.arange(12), np.zeros(12, np.int64)
    assert lw.circuit(transpose.unroll("j", 2), a, b, 3, 4).cost.cycles
    circuit = lw.circuit(transpose, a, b, 3, 4)
    tool("iverilog")
    circuit(a, b, 2, 6)
    np.testing.assert_array_equal(b, a.reshape(2, 6).T.ravel())
